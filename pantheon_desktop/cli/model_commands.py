"""The commands that set other models up, and ask them."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import everywhere_option, json_option, open_app, resolve_space, space_option
from pantheon_desktop.cli.output import TITLE_BYTES, local_time, print_result
from pantheon_desktop.cli.prompts import read_secret
from pantheon_desktop.core.text import counted, one_line, printable, short_number

if TYPE_CHECKING:
    from pantheon_desktop.core.settings import ProviderSettings
    from pantheon_desktop.knowledge.consult.threads import ThreadView


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def providers(context: click.Context, as_json: bool) -> None:
    """List, add or remove the models that agents can ask.

    With no command, list the providers and their models.
    """
    if not context.invoked_subcommand:
        configured = open_app().settings().providers
        print_result(configured, _describe_providers(configured), as_json=as_json)


@providers.command()
@click.argument("name")
@click.option("--model", default="", metavar="ID", help="Use this model, spelt as the provider spells it.")
@click.option(
    "--url", default="", metavar="URL", help="Send requests here. A provider with a NAME of your own needs it."
)
@click.option(
    "--kind", type=click.Choice(["openai", "anthropic"]), help="Say whose API the provider has. The default is openai."
)
@click.option("--window", type=int, metavar="TOKENS", help="Say how large the model's context window is.")
@click.option("--key", "with_key", is_flag=True, help="Ask for the provider's key, or read it from standard input.")
def add(name: str, model: str, url: str, kind: str | None, window: int | None, with_key: bool) -> None:
    """Add a provider, or change one.

    NAME is openai, anthropic, openrouter, gemini or ollama, or a name of your own together with --url. Your agents can
    then ask the model. Their prompts and files are sent to it, masked, and billed to you.
    """
    app = open_app()
    key = read_secret("Key") if with_key else None
    app.models.add_provider(name, model, url=url, kind=kind or "", window=window, key=key)
    click.echo(_describe_provider(name, app.settings().providers[name]))
    click.echo("Your agents can now send prompts and project files to this model.")


@providers.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a provider and its key."""
    open_app().models.remove_provider(name)
    click.echo(f"Removed {name}.")


@click.command()
@click.argument("prompt")
@click.option("--continue", "thread_id", metavar="ID", help="Continue this thread. The model is given all of it.")
@click.option(
    "--from", "session", metavar="SESSION", help="Start the thread from this session, or from a thread that has ended."
)
@click.option(
    "--model",
    metavar="NAME",
    help="Ask this provider, or PROVIDER/MODEL. The default is the thread's model, or else the first that you set up.",
)
@click.option("--file", "files", multiple=True, metavar="PATH", help="Send this file of the project too. Repeatable.")
@json_option
def consult(
    prompt: str, thread_id: str | None, session: str | None, model: str | None, files: tuple[str, ...], as_json: bool
) -> None:
    """Ask another model, in a thread that any agent can continue.

    Set a model up first, with `pantheon providers add`.
    """
    app = open_app()
    answer = app.models.consult(
        prompt, continuation_id=thread_id, model=model, files=files, from_session=session, folder=str(Path.cwd())
    )
    print_result(answer, [printable(answer.text)], as_json=as_json)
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
    views = app.models.threads(resolve_space(app, space, everywhere))
    print_result(views, _describe_threads(views), as_json=as_json)


def _describe_providers(configured: "dict[str, ProviderSettings]") -> Iterator[str]:
    if not configured:
        yield "No model is set up. For example: pantheon providers add openai --model MODEL --key"
    for name, provider in configured.items():
        yield _describe_provider(name, provider)


def _describe_provider(name: str, provider: "ProviderSettings") -> str:
    models = ", ".join([provider.model, *provider.also])
    return printable(f"{name}  {models}  {short_number(provider.window)} tokens  {provider.url}")


def _describe_threads(views: "list[ThreadView]") -> Iterator[str]:
    if not views:
        yield "No threads yet. `pantheon consult` starts one."
    for thread in views:
        turns = counted(thread.turns, "turn")
        title = one_line(thread.title, TITLE_BYTES)
        yield f"{thread.id}  {local_time(thread.updated)}  {thread.state:<7}  {turns:>8}  {title}"


COMMANDS = [providers, consult, threads]
