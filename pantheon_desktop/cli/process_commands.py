"""The commands that start and stop Pantheon's long-running processes."""

import click
import msgspec

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations


@click.command()
def serve() -> None:
    """Run the app without a tray.

    It archives sessions as they are written, syncs, and serves MCP over HTTP, until you press Ctrl+C.
    """
    from pantheon_desktop.cli.launch import launch

    launch(with_tray=False)


@click.command()
@click.option(
    "--http",
    "print_address",
    is_flag=True,
    help="Do not serve. Print the running app's address and token, for the settings of an MCP client.",
)
def mcp(print_address: bool) -> None:
    """Serve MCP on standard input and output.

    An agent's client starts this command, and `pantheon connect` sets that up.
    """
    from pantheon_desktop.server.address import running_address
    from pantheon_desktop.server.stdio import serve_stdio

    if not print_address:
        serve_stdio()
        return
    address = running_address(Locations.find().run)
    if not address:
        raise PantheonError("Pantheon is not running. Start it with `pantheon` or `pantheon serve`.")
    entry = {"type": "http", "url": address.url, "headers": {"Authorization": f"Bearer {address.token}"}}
    click.echo(msgspec.json.encode(entry))


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def demo(command: tuple[str, ...]) -> int:
    """Try Pantheon on sample sessions.

    It runs the tray, or any COMMAND, in a throw-away home folder. Your own sessions are not read, and nothing is kept.
    """
    from pantheon_desktop.app.demo.run import run_demo

    return run_demo(command)


@click.command("quit")
def quit_() -> None:
    """Have the running app commit the newest turns and exit.

    The exit status is 1 if the app is not running.
    """
    from pantheon_desktop.app.desktop.single_instance import SingleInstance

    if not SingleInstance(Locations.find().run).ask_to_quit():
        raise PantheonError("Pantheon is not running.")
    click.echo("Pantheon has quit.")


COMMANDS = [serve, mcp, demo, quit_]
