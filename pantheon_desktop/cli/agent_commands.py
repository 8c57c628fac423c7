"""The commands that agents use to pick up work, and that serve them."""

import sys

import click
import msgspec

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import checkout_for, everywhere_option, json_option, open_app, scope_of, space_option
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.cli.prompts import has_terminal
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.text import counted


@click.command()
@click.argument("space", required=False)
@click.option("--space", "named", hidden=True)
@everywhere_option
@click.option("--page", type=click.IntRange(min=1), default=1, help="Later pages list older sessions.")
@json_option
def resume(space: str | None, named: str | None, everywhere: bool, page: int, as_json: bool) -> None:
    """Print a space's map for a new agent."""
    app = open_app()
    with progress_line("Archiving") as progress:
        app.catch_up(progress=progress)
    scope = scope_of(app, space or named, everywhere)
    result = app.resume(scope, page=page, checkout=checkout_for(app, scope))
    output.emit(result, as_json, lambda _: [result.text, *[f"\nThere is more on --page {page + 1}."] * result.more])


@click.command()
@click.argument("question")
@space_option
@everywhere_option
@click.option("--budget", type=int, default=2000, show_default=True, metavar="TOKENS", help="The most it may take.")
@json_option
def retrieve(question: str, space: str | None, everywhere: bool, budget: int, as_json: bool) -> None:
    """Find the passages that answer QUESTION."""
    app = open_app()
    evidence = app.retrieve(question, scope_of(app, space, everywhere), budget=budget)
    output.emit(evidence, as_json, lambda _: [evidence.text])


@click.command()
@click.option("--http", is_flag=True, help="Instead, print the running app's address and token for an MCP client.")
def mcp(http: bool) -> None:
    """Serve MCP on standard input and output."""
    from pantheon_desktop.server import address, stdio

    if not http:
        stdio.serve_stdio()
    elif found := address.running(Locations.find().run):
        entry = {"type": "http", "url": found.url, "headers": {"Authorization": f"Bearer {found.token}"}}
        click.echo(msgspec.json.encode(entry))
    else:
        raise PantheonError("Pantheon is not running. Start it with `pantheon` or `pantheon serve`.")


@click.command()
def serve() -> None:
    """Archive and serve MCP over HTTP, with no tray."""
    from pantheon_desktop.cli.launch import launch

    launch(tray=False)


@click.group(no_args_is_help=False)
def embeddings() -> None:
    """Learned embeddings, which help retrieval with paraphrases."""


@embeddings.command()
@click.option("--model", help="A model on Hugging Face with an ONNX build, a folder with one, or the endpoint's model.")
@click.option("--url", default="", help="An OpenAI-compatible endpoint. What was said in your sessions is sent to it.")
@click.option("--key", "with_key", is_flag=True, help="Ask for the endpoint's key, or read it from standard input.")
@click.pass_context
def on(context: click.Context, model: str | None, url: str, with_key: bool) -> None:
    """Turn them on, and embed what is archived."""
    if with_key and not url:
        raise click.UsageError("--key is for an endpoint. Give its --url.")
    key = None
    if with_key:
        key = click.prompt("Key", hide_input=True) if has_terminal() else sys.stdin.readline().strip()
    open_app().enable_embeddings(model, url=url, key=key)
    click.echo("Embeddings are on.")
    context.invoke(update)


@embeddings.command()
def off() -> None:
    """Turn them off."""
    open_app().disable_embeddings()
    click.echo("Embeddings are off.")


@embeddings.command()
@json_option
@click.option("--progress-lines", is_flag=True, hidden=True)
def update(as_json: bool = False, progress_lines: bool = False) -> None:
    """Embed what is new. The tray and `scan` do this by themselves."""
    app = open_app()
    if not app.settings().embeddings.enabled:
        raise PantheonError("Embeddings are off. Run `pantheon embeddings on`.")
    with progress_line("Embedding", as_lines=progress_lines) as progress:
        turns = app.embed(progress)
    output.emit({"turns": turns}, as_json, lambda _: [f"Embedded {counted(turns, 'turn')}."])


COMMANDS = [resume, retrieve, mcp, serve, embeddings]
