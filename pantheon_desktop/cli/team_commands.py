"""The commands for sharing one Pantheon with other machines."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.output import local_time, print_result
from pantheon_desktop.cli.signals import stop_on_signal
from pantheon_desktop.core.text import printable

if TYPE_CHECKING:
    from pantheon_desktop.app.pairing.tokens import Allowance, Grant


@click.command()
@click.argument("name")
@click.option("--space", "spaces", multiple=True, metavar="NAME", help="Let the token use this space. Repeatable.")
@click.option("--create", is_flag=True, help="Create each of those spaces that does not exist yet.")
@click.option(
    "--write", is_flag=True, help="Let the token hand off, change memories and propose skills. Otherwise it only reads."
)
@click.option(
    "--allow",
    multiple=True,
    type=click.Choice(["files", "models", "embeddings", "metrics"]),
    help=(
        "Let the token do more. files: read its projects' files on this machine. models: consult your providers. "
        "embeddings: use your embeddings endpoint. metrics: see the figures of all spaces. Repeatable."
    ),
)
@json_option
def pair(
    name: str, spaces: tuple[str, ...], create: bool, write: bool, allow: "tuple[Allowance, ...]", as_json: bool
) -> None:
    """Issue a token for using this Pantheon from another machine.

    NAME is a short word for the device or agent, such as ci-bot. The token is shown only once.
    """
    app = open_app()
    listen = app.settings().team.listen
    token = app.tokens.pair(name, spaces, write=write, allow=allow, create=create)
    print_result({"name": name, "token": token}, [token], as_json=as_json)

    advice = "This token is not shown again. Have the client send it as `Authorization: Bearer TOKEN`"
    if listen:
        click.echo(f"{advice} to /mcp on {listen}, or to your proxy.", err=True)
    else:
        click.echo(f"{advice} once `listen` is set under [team] in the settings.", err=True)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def tokens(context: click.Context, as_json: bool) -> None:
    """List the paired devices and agents, or revoke a token.

    With no command, list each token's name, spaces and rights.
    """
    if not context.invoked_subcommand:
        grants = open_app().tokens.all()
        print_result(grants, _describe_grants(grants), as_json=as_json)


@tokens.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Refuse the token called NAME from its next request on."""
    open_app().tokens.revoke(name)
    click.echo(f"Revoked {name}.")


@click.command()
def worker() -> None:
    """Consolidate memory until stopped.

    With a Kafka queue, start as many workers as you need.
    """
    from pantheon_desktop.app.daemon.log import log_to_standard_error

    app = open_app()
    stop = stop_on_signal()
    log_to_standard_error()
    logging.getLogger(__name__).info("Working on %s.", app.settings().team.queue or "this machine's queue")
    app.memory.run_worker(stop)


def _describe_grants(grants: "list[Grant]") -> Iterator[str]:
    if not grants:
        yield "Nothing is paired. `pantheon pair NAME --space SPACE` issues a token."
    for grant in grants:
        access = "read and write" if grant.write else "read"
        rights = ", ".join([access, *grant.allow])
        spaces = ", ".join(grant.spaces) or "no space"
        yield printable(f"{grant.name}  {spaces}  {rights}  paired {local_time(grant.paired)}")


COMMANDS = [pair, tokens, worker]
