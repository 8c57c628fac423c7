"""Questions for the person at the terminal."""

import sys

import click

from pantheon_desktop.errors import PantheonError

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
_LONGEST_INPUT = 100_000


def may_ask(yes: bool) -> bool:
    return not yes and sys.stdin.isatty()


def confirm(question: str) -> None:
    if not click.confirm(question, err=True):
        raise PantheonError("Nothing was changed.")


def read_secret(name: str) -> str:
    text = click.prompt(name, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read(_LONGEST_INPUT)
    if not (secret := str(text).removeprefix("\ufeff").strip()):
        raise PantheonError(f"No {name.lower()} was given on standard input.")
    return secret
