"""The commands that set other models up, and ask them."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import everywhere_option, json_option, open_app, scope_of, space_option
from pantheon_desktop.cli.prompts import read_secret
from pantheon_desktop.core.settings import ModelProvider
from pantheon_desktop.core.text import counted, one_line, printable, short_number

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.consult.threads import ThreadView


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def providers(context: click.Context, as_json: bool) -> None:
    """List the models that agents may consult, or add one."""
    if not context.invoked_subcommand:
        output.emit(open_app().settings().providers, as_json, _providers)


@providers.command()
@click.argument("name")
@click.option("--model", default="", help="The model's id, as the provider spells it.")
@click.option("--url", default="", help="For a name that Pantheon does not know.")
@click.option("--kind", type=click.Choice(["openai", "anthropic"]), help="Its API. The default is OpenAI's.")
@click.option("--window", type=int, metavar="TOKENS", help="The model's context window.")
@click.option("--key", "with_key", is_flag=True, help="Ask for a key, or read it from standard input.")
def add(name: str, model: str, url: str, kind: str | None, window: int | None, with_key: bool) -> None:
    """Add or change a provider. NAME is openai, anthropic, openrouter, gemini, ollama, or your own with --url."""
    app, key = open_app(), read_secret("Key") if with_key else None
    app.models.add_provider(name, model, url=url, kind=kind or "", window=window, key=key)
    click.echo("\n".join(_providers({name: app.settings().providers[name]})))
    click.echo("Your agents can now send it prompts and project files.")


@providers.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a provider and its key."""
    open_app().models.remove_provider(name)
    click.echo(f"Removed {name}.")


@click.command()
@click.argument("prompt")
@click.option("--continue", "thread", metavar="ID", help="Continue this thread.")
@click.option("--from", "session", metavar="SESSION", help="Start from a session, or from a thread that has ended.")
@click.option(
    "--model", metavar="NAME", help="A provider, or PROVIDER/MODEL. The default is the thread's, or the first."
)
@click.option("--file", "files", multiple=True, metavar="PATH", help="A file of this project to send. Repeatable.")
@json_option
def consult(
    prompt: str, thread: str | None, session: str | None, model: str | None, files: tuple[str, ...], as_json: bool
) -> None:
    """Ask another model, in a thread that any agent can continue."""
    app, folder = open_app(), str(Path.cwd())
    answer = app.models.consult(
        prompt, continuation_id=thread, model=model, files=files, from_session=session, folder=folder
    )
    output.emit(answer, as_json, lambda _: [printable(answer.text)])
    if not as_json:
        footer = f"{answer.model}, {counted(answer.turns_left, 'turn')} left: --continue {answer.continuation_id}"
        click.echo(printable("\n".join(["", *answer.notes, footer])), err=True)
    app.commit()


@click.command()
@space_option
@everywhere_option
@json_option
def threads(space: str | None, everywhere: bool, as_json: bool) -> None:
    """List the threads with other models, newest first."""
    app = open_app()
    output.emit(app.models.threads(scope_of(app, space, everywhere)), as_json, _threads)


def _providers(known: dict[str, ModelProvider]) -> Iterator[str]:
    for name, one in known.items():
        yield printable(f"{name}  {', '.join([one.model, *one.also])}  {short_number(one.window)} tokens  {one.url}")
    if not known:
        yield "No model is set up. For example: pantheon providers add openai --model MODEL --key"


def _threads(found: "list[ThreadView]") -> Iterator[str]:
    for view in found:
        when, turns = output.local_time(view.updated), counted(view.turns, "turn")
        yield f"{view.id}  {when}  {view.state:<7}  {turns:>8}  {one_line(view.title, 60)}"
    if not found:
        yield "No threads yet. `pantheon consult` starts one."


COMMANDS = [providers, consult, threads]
