"""The commands that search the archive, and that manage the embeddings which searching can use."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import (
    everywhere_option,
    json_option,
    open_app,
    progress_lines_option,
    resolve_space,
    space_option,
)
from pantheon_desktop.cli.output import local_time, print_result
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.cli.prompts import has_terminal
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.query.views import Hits

_MAX_LIMIT = 1_000_000
_HIT_BYTES = 1000


@click.command()
@click.argument("text")
@space_option
@everywhere_option
@click.option(
    "--limit",
    type=click.IntRange(1, _MAX_LIMIT),
    default=50,
    show_default=True,
    metavar="N",
    help="List at most N turns.",
)
@click.option("--regex", is_flag=True, help="Read TEXT as a regular expression, in RE2's syntax.")
@json_option
def search(text: str, space: str | None, everywhere: bool, regex: bool, limit: int, as_json: bool) -> None:
    """Find the turns that contain a text, newest first.

    TEXT must match exactly, apart from upper and lower case. For a question in your own words, use `pantheon retrieve`.
    """
    app = open_app()
    space = resolve_space(app, space, everywhere)
    result = app.search(text, space, regex=regex, limit=limit)
    print_result(result, _describe_hits(result, space), as_json=as_json)


@click.command()
@click.argument("question")
@space_option
@everywhere_option
@click.option(
    "--budget", type=int, default=2000, show_default=True, metavar="TOKENS", help="Print at most this many tokens."
)
@json_option
def retrieve(question: str, space: str | None, everywhere: bool, budget: int, as_json: bool) -> None:
    """Find the passages that answer a question.

    Put QUESTION in quotes. Names and dates in it help. Each passage cites its turn, which `pantheon show` opens.
    """
    app = open_app()
    evidence = app.retrieve(question, resolve_space(app, space, everywhere), budget=budget)
    print_result(evidence, [evidence.text], as_json=as_json)


@click.group(no_args_is_help=False)
def embeddings() -> None:
    """Turn embeddings on or off, or update them.

    With embeddings, `pantheon retrieve` also finds passages that say the same thing in other words.
    """


@embeddings.command("on")
@click.option(
    "--model",
    metavar="NAME",
    help="Use this model: one on Hugging Face that has an ONNX build, a folder with one, or the endpoint's model.",
)
@click.option(
    "--url",
    default="",
    metavar="URL",
    help="Use this OpenAI-compatible endpoint, not a local model. What was said in your sessions is sent to it.",
)
@click.option("--key", "with_key", is_flag=True, help="Ask for the endpoint's key, or read it from standard input.")
@click.pass_context
def turn_on(context: click.Context, model: str | None, url: str, with_key: bool) -> None:
    """Turn embeddings on, and embed the archived turns.

    By default, a small model is downloaded and runs on this machine.
    """
    if with_key and not url:
        raise click.UsageError("--key is for an endpoint. Give the endpoint's --url too.")
    key = _read_key() if with_key else None
    open_app().enable_embeddings(model, url=url, key=key)
    click.echo("Embeddings are on.")
    context.invoke(update, as_json=False, progress_lines=False)


@embeddings.command("off")
def turn_off() -> None:
    """Turn embeddings off."""
    open_app().disable_embeddings()
    click.echo("Embeddings are off.")


@embeddings.command()
@json_option
@progress_lines_option
def update(as_json: bool, progress_lines: bool) -> None:
    """Embed the turns that have no embedding yet.

    The running app and `pantheon scan` do this by themselves.
    """
    app = open_app()
    if not app.settings().embeddings.enabled:
        raise PantheonError("Embeddings are off. Run `pantheon embeddings on`.")
    with progress_line("Embedding", as_lines=progress_lines) as progress:
        turns = app.embed(progress)
    print_result({"turns": turns}, [f"Embedded {counted(turns, 'turn')}."], as_json=as_json)


def _read_key() -> str:
    if has_terminal():
        return str(click.prompt("Key", hide_input=True))
    return sys.stdin.readline().strip()


def _describe_hits(result: "Hits", space: str | None) -> Iterator[str]:
    if not result.hits:
        yield f"No matches in {printable(space)}. Add --everywhere to look in all spaces." if space else "No matches."
    for hit in result.hits:
        heading = f"{hit.citation}  {hit.kind} · {local_time(hit.time)}"
        if hit.abandoned:
            heading += " · rewound"
        yield click.style(heading, fg="cyan")
        yield f"  {one_line(hit.text, _HIT_BYTES)}"
    if result.more:
        yield "There are more matches. Raise --limit to see them."


COMMANDS = [search, retrieve, embeddings]
