"""Secrets live in the system's keyring. Where there is none, an environment variable stands in, and never a file."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pantheon_desktop.core.errors import PantheonError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_SERVICE = "pantheon"


class KeyringError(PantheonError):
    """It is missing or locked."""


def load_secret(name: str, variable: str) -> str | None:
    """Can block on the keyring's own prompt."""
    if secret := os.environ.get(variable, "").strip():
        return secret
    with _keyring(f"Unlock it, or set {variable}.") as keyring:
        return keyring.get_password(_SERVICE, name)


def store_secret(name: str, secret: str, variable: str) -> None:
    from keyring.errors import PasswordSetError

    with _keyring(f"Nothing was saved. Set {variable} instead.") as keyring:
        keyring.set_password(_SERVICE, name, secret)
        if keyring.get_password(_SERVICE, name) != secret:  # One backend accepts anything and keeps nothing.
            raise PasswordSetError


def delete_secret(name: str) -> None:
    with contextlib.suppress(KeyringError), _keyring("") as keyring:
        keyring.delete_password(_SERVICE, name)


@contextlib.contextmanager
def _keyring(advice: str) -> Iterator["KeyringBackend"]:
    import keyring.errors

    try:
        chosen = keyring.get_keyring()
        # Where the package keyrings.alt is installed, the library falls back to its plain files by itself.
        safe = [one for one in getattr(chosen, "backends", [chosen]) if not one.__module__.startswith("keyrings.alt")]
        if not safe:
            raise keyring.errors.NoKeyringError
        yield safe[0]
    except keyring.errors.KeyringError:
        raise KeyringError(f"The system's keyring is missing or locked.\n{advice}") from None
