"""Secrets live in the system's keyring. Where there is none, an environment variable stands in, and never a file."""

import contextlib
import os

from pantheon_desktop.errors import PantheonError

_SERVICE = "pantheon"


def load_secret(name: str, variable: str) -> str | None:
    """Can block on the keyring's own prompt."""
    import keyring.errors

    with contextlib.suppress(keyring.errors.KeyringError):
        return os.environ.get(variable) or keyring.get_password(_SERVICE, name)
    return None


def store_secret(name: str, secret: str, variable: str) -> None:
    import keyring.errors

    with contextlib.suppress(keyring.errors.KeyringError):
        keyring.set_password(_SERVICE, name, secret)
        if keyring.get_password(_SERVICE, name) == secret:  # One backend accepts anything and keeps nothing.
            return
    raise PantheonError(
        f"The system's keyring is missing or locked, so the key was not saved.\nSet {variable} instead."
    )
