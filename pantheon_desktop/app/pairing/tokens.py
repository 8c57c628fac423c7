"""Issues and checks the tokens of paired devices and agents. This is `Pantheon().tokens`.

Only a token's hash is stored, and never in the vault.
"""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec

from pantheon_desktop.capture.file_import import destination_named
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import SHORT_NAME
from pantheon_desktop.masking import Masker
from pantheon_desktop.storage.archive import Archive

Allowance = Literal["files", "models", "embeddings", "metrics"]
"""Something that a token may be allowed to use, besides reading and writing its spaces."""

TOKEN_PREFIX = "pantheon_"
_TOKEN_RANDOM_BYTES = 32
_MAX_QUOTED_NAME_CHARACTERS = 40


@dataclass(frozen=True, kw_only=True)
class Grant:
    """What the holder of a token may do."""

    name: str
    """The name of the device or agent."""
    spaces: list[str]
    """The ids of the spaces, so that renaming a space changes nobody's access. `Tokens.all` gives their names."""
    write: bool
    allow: list[str]
    """The token's allowances. Each is a value of `Allowance`."""
    paired: datetime


class Tokens:
    """Pairs devices and agents, revokes their tokens, and finds the grant that goes with a request."""

    def __init__(self, archive: Archive, locations: Locations) -> None:
        self._archive = archive
        self._path = locations.tokens

    def pair(
        self,
        name: str,
        spaces: Sequence[str],
        *,
        write: bool = False,
        allow: Sequence[Allowance] = (),
        create: bool = False,
    ) -> str:
        """Pair a device or an agent, and return its token, which cannot be shown again.

        With `create`, any of the spaces that does not exist yet is created.
        """
        _check_pairing_arguments(name, spaces, allow)
        with self._archive.lock("tokens"):
            grants = self._read_grants()
            if any(grant.name == name for grant in grants.values()):
                raise PantheonError(f"{name} is paired already. Revoke it first, or choose another name.")

            space_ids = sorted({self._resolve_space(space, create=create) for space in spaces})
            token = TOKEN_PREFIX + secrets.token_hex(_TOKEN_RANDOM_BYTES)
            grants[_hash_token(token)] = Grant(
                name=name, spaces=space_ids, write=write, allow=sorted(set(allow)), paired=datetime.now(UTC)
            )
            self._write_grants(grants)
        return token

    def all(self) -> list[Grant]:
        """Return every grant for display, with the names of its spaces in the place of their ids."""
        with self._archive.reading() as reader:
            names = reader.spaces.names()

        grants = []
        for grant in self._read_grants().values():
            space_names = {names[space_id] for space_id in grant.spaces if space_id in names}
            grants.append(replace(grant, spaces=sorted(space_names)))
        return grants

    def revoke(self, name: str) -> None:
        """Revoke the token of a device or an agent. Its next request is refused."""
        with self._archive.lock("tokens"):
            grants = self._read_grants()
            remaining = {token_hash: grant for token_hash, grant in grants.items() if grant.name != name}
            if len(remaining) == len(grants):
                raise PantheonError(
                    f"Nothing is paired as {name[:_MAX_QUOTED_NAME_CHARACTERS]!r}. `pantheon tokens` lists the names."
                )
            self._write_grants(remaining)

    def any_paired(self) -> bool:
        """Return whether any device or agent is paired."""
        return bool(self._read_grants())

    def find_grant(self, authorization: str) -> Grant | None:
        """Return the grant for the value of an Authorization header, or None if it holds no valid bearer token."""
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return None
        return self._read_grants().get(_hash_token(token.strip()))

    def _resolve_space(self, space: str, *, create: bool) -> str:
        """Return the id of the space with a name. With `create`, a space that does not exist is created."""
        with self._archive.writing() as writer:
            reader = self._archive.reader_in(writer)
            if create and (new_place := destination_named(reader, space, Masker()).place):
                writer.add_place(new_place)
                return new_place.id
            try:
                return reader.spaces.resolve_name(space)
            except PantheonError as error:
                raise PantheonError(f"{error} To start a new space, add --create.") from None

    def _read_grants(self) -> dict[str, Grant]:
        """Return the stored grants, by the hashes of their tokens."""
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, Grant])
        except FileNotFoundError:
            return {}
        except ValueError:
            raise PantheonError(f"{self._path} is damaged. Delete it, and pair each device again.") from None

    def _write_grants(self, grants: dict[str, Grant]) -> None:
        write_atomic(self._path, msgspec.json.encode(grants))


def _check_pairing_arguments(name: str, spaces: Sequence[str], allow: Sequence[Allowance]) -> None:
    if not SHORT_NAME.fullmatch(name):
        raise PantheonError("Name the device or agent with a short word in lower case, such as ci-bot.")

    allowances = get_args(Allowance)
    if isinstance(spaces, str) or not set(allow) <= set(allowances):
        raise PantheonError(f"Give a list of spaces, and allow any of {', '.join(allowances)}.")

    grants_nothing = not spaces and "metrics" not in allow  # Metrics are the only thing that needs no space.
    has_blank_space = any(not space.strip() for space in spaces)
    if grants_nothing or has_blank_space:
        raise PantheonError("Name the spaces that the device or agent may use.")


def _hash_token(token: str) -> str:
    """Return a token's hash. A token has 256 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
