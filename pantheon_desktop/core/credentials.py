"""Keeps keys and tokens in the system's keyring.

Where there is no keyring, the user sets an environment variable instead. A secret is never written to a file.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pantheon_desktop.core.errors import PantheonError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

_KEYRING_SERVICE = "pantheon"


class KeyringError(PantheonError):
    """The system's keyring is missing or locked."""


def load_secret(name: str, variable: str) -> str | None:
    """Return the secret in the environment variable, or else the keyring's secret of this name, or else None.

    This can block while the keyring asks the user to unlock it.
    """
    if secret := os.environ.get(variable, "").strip():
        return secret
    with _open_keyring(advice=f"Unlock it, or set {variable}.") as keyring:
        return keyring.get_password(_KEYRING_SERVICE, name)


def store_secret(name: str, secret: str, variable: str) -> None:
    """Save a secret in the keyring, or raise a KeyringError that tells the user to set `variable` instead."""
    from keyring.errors import PasswordSetError

    with _open_keyring(advice=f"Nothing was saved. Set {variable} instead.") as keyring:
        keyring.set_password(_KEYRING_SERVICE, name, secret)
        if keyring.get_password(_KEYRING_SERVICE, name) != secret:  # One backend accepts anything and keeps nothing.
            raise PasswordSetError


def delete_secret(name: str) -> None:
    """Remove a secret from the keyring. Do nothing if there is no such secret, or no usable keyring."""
    with contextlib.suppress(KeyringError), _open_keyring(advice="") as keyring:
        keyring.delete_password(_KEYRING_SERVICE, name)


@contextlib.contextmanager
def _open_keyring(advice: str) -> Iterator["KeyringBackend"]:
    """Yield the system's keyring, and turn the library's errors into a KeyringError that ends with `advice`."""
    import keyring.errors

    try:
        default = keyring.get_keyring()
        backends = getattr(default, "backends", [default])  # The default may be a chain of backends.
        # Where the package keyrings.alt is installed, the library falls back to its plain files by itself.
        safe_backends = [backend for backend in backends if not backend.__module__.startswith("keyrings.alt")]
        if not safe_backends:
            raise keyring.errors.NoKeyringError
        yield safe_backends[0]
    except keyring.errors.KeyringError:
        raise KeyringError(f"The system's keyring is missing or locked.\n{advice}") from None
