"""The commands for sharing one Pantheon."""

import logging
import signal
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.core.text import printable

if TYPE_CHECKING:
    from pantheon_desktop.app.tokens import Grant


@click.command()
@click.argument("name")
@click.option("--space", "spaces", multiple=True, metavar="NAME", help="A space that it may use. Repeatable.")
@click.option("--create", is_flag=True, help="Make any of those that does not exist yet.")
@click.option("--write", is_flag=True, help="Let it hand off and remember too. Otherwise it only reads.")
@click.option(
    "--allow",
    multiple=True,
    type=click.Choice(["files", "models", "embeddings", "metrics"]),
    help="Let it read its projects' files here, spend a key, or see the figures. Repeatable.",
)
@json_option
def pair(name: str, spaces: tuple[str, ...], create: bool, write: bool, allow: tuple[Any, ...], as_json: bool) -> None:
    """Issue a token for the device or agent NAME, to use this Pantheon from another machine."""
    app = open_app()
    listen = app.settings().team.listen
    token = app.tokens.pair(name, spaces, write=write, allow=allow, create=create)
    output.emit({"name": name, "token": token}, as_json, lambda _: [token])
    advice = "It is not shown again. Have the client send it as `Authorization: Bearer TOKEN`"
    where = (
        f"to /mcp on {listen}, or to your proxy." if listen else "once `listen` is set under [team] in the settings."
    )
    click.echo(f"{advice} {where}", err=True)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def tokens(context: click.Context, as_json: bool) -> None:
    """List what is paired, or revoke it."""
    if not context.invoked_subcommand:
        output.emit(open_app().tokens.all(), as_json, _grants)


@tokens.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Refuse NAME's token from its next request on."""
    open_app().tokens.revoke(name)
    click.echo(f"Revoked {name}.")


@click.command()
def worker() -> None:
    """Consolidate memory until stopped. With a Kafka queue, start as many as you need."""
    from pantheon_desktop.app.daemon.log import log_to_standard_error

    app, stop = open_app(), threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    log_to_standard_error()
    logging.getLogger(__name__).info("Working on %s.", app.settings().team.queue or "this machine's queue")
    app.memory.work(stop)


def _grants(grants: "list[Grant]") -> Iterator[str]:
    for grant in grants:
        rights = ", ".join(["read and write" if grant.write else "read", *grant.allow])
        spaces = ", ".join(grant.spaces) or "no space"
        yield printable(f"{grant.name}  {spaces}  {rights}  paired {output.local_time(grant.paired)}")
    if not grants:
        yield "Nothing is paired. `pantheon pair NAME --space SPACE` issues a token."


COMMANDS = [pair, tokens, worker]
