"""Runs a command, and turns its failure into a line or two."""

import io
import os
import sys

import click

from pantheon_desktop.cli.commands import pantheon
from pantheon_desktop.core.errors import PantheonError


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would use the ANSI code page for a pipe.
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Bytes that are not UTF-8 arrive as lone surrogates, which nothing further on accepts.
    arguments = [argument.encode(errors="replace").decode() for argument in sys.argv[1:]]
    try:
        sys.exit(pantheon.main(arguments, "pantheon", standalone_mode=False, windows_expand_args=False))
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "pantheon"
        _fail(f"{error.format_message()}\nSee `{command} --help`.", status=2)
    except click.Abort:
        _fail("Interrupted. The next run carries on from here.", status=130)
    except PantheonError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.strerror or error}: {os.fsdecode(error.filename)}" if error.filename else str(error))


def _fail(message: str, status: int = 1) -> None:
    click.echo(message, err=True)
    sys.exit(status)
