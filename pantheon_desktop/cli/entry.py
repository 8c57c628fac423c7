"""Runs a click command, and turns its failure into a line or two and an exit status."""

import io
import os
import sys
from typing import NoReturn

import click

from pantheon_desktop.cli.group import pantheon
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import replace_surrogates

_FAILURE_STATUS = 1
_USAGE_STATUS = 2
_INTERRUPTED_STATUS = 130


def run() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would use the ANSI code page for a pipe.
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Bytes that are not UTF-8 arrive as lone surrogates, which nothing further on accepts.
    arguments = [replace_surrogates(argument) for argument in sys.argv[1:]]

    try:
        sys.exit(pantheon.main(arguments, "pantheon", standalone_mode=False, windows_expand_args=False))
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "pantheon"
        _fail(f"{error.format_message()}\nSee `{command} --help`.", _USAGE_STATUS)
    except click.Abort:
        _fail("Interrupted. The next run carries on from here.", _INTERRUPTED_STATUS)
    except PantheonError as error:
        _fail(str(error), _FAILURE_STATUS)
    except OSError as error:
        _fail(_describe_os_error(error), _FAILURE_STATUS)


def _describe_os_error(error: OSError) -> str:
    if error.filename:
        return f"{error.strerror or error}: {os.fsdecode(error.filename)}"
    return str(error)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(message, err=True)
    sys.exit(status)
