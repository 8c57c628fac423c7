"""Questions for the person at the terminal."""

import sys

import click

from pantheon_desktop.core.errors import PantheonError

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_LONGEST_INPUT = 100_000


def has_terminal() -> bool:
    if sys.platform == "win32" and sys.stdin.isatty():  # It says so of NUL too, which is what a script often gives.
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return sys.stdin.isatty()


def may_ask(yes: bool) -> bool:
    return not yes and has_terminal()


def confirm(question: str) -> None:
    if not click.confirm(question, err=True):
        raise PantheonError("Nothing was changed.")


def read_secret(name: str) -> str:
    text = click.prompt(name, hide_input=True, err=True) if has_terminal() else sys.stdin.read(_LONGEST_INPUT)
    if not (secret := str(text).removeprefix("\ufeff").strip()):
        raise PantheonError(f"No {name.lower()} was given on standard input.")
    return secret
