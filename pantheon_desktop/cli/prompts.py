"""Asks the person at the terminal for a confirmation or a secret."""

import sys

import click

from pantheon_desktop.core.errors import PantheonError

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")

_MAX_SECRET_CHARACTERS = 100_000


def has_terminal() -> bool:
    """Return whether standard input is a terminal, at which a person can answer."""
    if sys.platform == "win32" and sys.stdin.isatty():  # That is also true of NUL, which scripts often give as input.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return sys.stdin.isatty()


def should_ask(yes: bool) -> bool:
    """Return whether to ask for confirmation: only at a terminal, and only without `--yes`."""
    return not yes and has_terminal()


def confirm(question: str) -> None:
    """Ask a yes-or-no question, and raise PantheonError unless the answer is yes."""
    if not click.confirm(question, err=True):
        raise PantheonError("Nothing was changed.")


def read_secret(label: str) -> str:
    """Ask for a secret without showing what is typed, or read it from standard input if that is no terminal."""
    text = click.prompt(label, hide_input=True, err=True) if has_terminal() else sys.stdin.read(_MAX_SECRET_CHARACTERS)
    secret = str(text).removeprefix("\ufeff").strip()  # PowerShell starts piped text with a byte order mark.
    if not secret:
        raise PantheonError(f"No {label.lower()} was given on standard input.")
    return secret
