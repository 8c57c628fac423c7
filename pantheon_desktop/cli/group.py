"""The `pantheon` group, which lists every subcommand and imports only the one that is run."""

import importlib
import os

import click

_COMMANDS_BY_MODULE = {
    "archive_commands": ("scan", "import", "restore"),
    "session_commands": ("sessions", "show", "rename", "detach"),
    "search_commands": ("search", "retrieve", "embeddings"),
    "handoff_commands": ("handoff", "resume", "continue", "profiles"),
    "state_commands": ("state",),
    "health_commands": ("health",),
    "space_commands": ("spaces",),
    "memory_commands": ("memory",),
    "skill_commands": ("skills",),
    "model_commands": ("providers", "consult", "threads"),
    "client_commands": ("connect", "disconnect"),
    "vault_commands": ("vault", "sync"),
    "removal_commands": ("forget", "redact"),
    "team_commands": ("pair", "tokens", "worker"),
    "process_commands": ("serve", "mcp", "demo", "quit"),
    "install_commands": ("autostart", "add-to-path", "uninstall", "upgraded"),
    "maintenance_commands": ("doctor", "verify", "reindex", "where"),
}
"""Each module of this package that defines commands, with the names of the commands in its `COMMANDS`."""


class _LazyGroup(click.Group):
    """A group that imports a command's module when the command is first asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in _COMMANDS_BY_MODULE.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = [module for module, names in _COMMANDS_BY_MODULE.items() if cmd_name in names]
        if not modules:  # Load everything, so that click can suggest a command with a similar name.
            modules = list(_COMMANDS_BY_MODULE)
        for module in modules:
            for command in importlib.import_module(f"{__package__}.{module}").COMMANDS:
                self.add_command(command)
        return super().get_command(ctx, cmd_name)


@click.group(cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pantheon-desktop", message="pantheon %(version)s")
@click.option("--home", metavar="FOLDER", help="Keep all of Pantheon's own files in FOLDER, as PANTHEON_HOME does.")
@click.pass_context
def pantheon(context: click.Context, home: str | None) -> None:
    """Archive your sessions with coding agents, and hand the work off to the next agent.

    With no command, start the tray. Every command works whether or not the tray is running.

    A space is one project. A SESSION is a session's id, its client's own id, or a unique prefix of either.
    SESSION#TURN cites one turn of a session.
    """
    if home:
        os.environ["PANTHEON_HOME"] = home
    if not context.invoked_subcommand:
        from pantheon_desktop.cli.launch import launch

        launch(with_tray=True)
