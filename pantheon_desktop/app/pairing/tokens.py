"""The tokens of paired devices and agents: `Pantheon().tokens`. Only their hashes are kept, and never in the vault."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec

from pantheon_desktop.capture.file_import import destination
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import SHORT_NAME
from pantheon_desktop.masking import Masker
from pantheon_desktop.storage.archive import Archive

Allowance = Literal["files", "models", "embeddings", "metrics"]
TOKEN_PREFIX = "pantheon_"


@dataclass(frozen=True, kw_only=True)
class Grant:
    name: str
    spaces: list[str]
    """Ids as it is stored, so that renaming a space moves no access. Names in a listing."""
    write: bool
    allow: list[str]
    paired: datetime


class Tokens:
    def __init__(self, archive: Archive, locations: Locations) -> None:
        self._archive, self._path = archive, locations.tokens

    def pair(
        self,
        name: str,
        spaces: Sequence[str],
        *,
        write: bool = False,
        allow: Sequence[Allowance] = (),
        create: bool = False,
    ) -> str:
        """The new token, which cannot be shown again. `create` makes any space that does not exist yet."""
        if not SHORT_NAME.fullmatch(name):
            raise PantheonError("Name the device or agent with a short word in lower case, such as ci-bot.")
        if isinstance(spaces, str) or not set(allow) <= set(get_args(Allowance)):
            raise PantheonError(f"Give a list of spaces, and allow any of {', '.join(get_args(Allowance))}.")
        if not (spaces or "metrics" in allow) or not all(map(str.strip, spaces)):
            raise PantheonError("Name the spaces that it may use.")
        with self._archive.lock("tokens"):
            if any(grant.name == name for grant in self._read().values()):
                raise PantheonError(f"{name} is paired already. Revoke it first, or choose another name.")
            ids = sorted({self._id_of(space, create=create) for space in spaces})
            token = TOKEN_PREFIX + secrets.token_hex(32)
            grant = Grant(name=name, spaces=ids, write=write, allow=sorted(set(allow)), paired=datetime.now(UTC))
            write_atomic(self._path, msgspec.json.encode(self._read() | {_digest(token): grant}))
        return token

    def all(self) -> list[Grant]:
        with self._archive.reading() as reader:
            names = reader.spaces.names()
        return [
            msgspec.convert(vars(grant) | {"spaces": sorted({names[s] for s in grant.spaces if s in names})}, Grant)
            for grant in self._read().values()
        ]

    def revoke(self, name: str) -> None:
        """It holds from the next request."""
        with self._archive.lock("tokens"):
            grants = self._read()
            if (left := {digest: grant for digest, grant in grants.items() if grant.name != name}) == grants:
                raise PantheonError(f"Nothing is paired as {name[:40]!r}. `pantheon tokens` lists what is.")
            write_atomic(self._path, msgspec.json.encode(left))

    def exist(self) -> bool:
        return bool(self._read())

    def grant_of(self, authorization: str) -> Grant | None:
        """For the value of an Authorization header. With 256 random bits, a plain hash is enough."""
        scheme, _, token = authorization.partition(" ")
        return self._read().get(_digest(token.strip())) if scheme.lower() == "bearer" else None

    def _id_of(self, space: str, *, create: bool) -> str:
        with self._archive.writing() as writer:
            reader = self._archive.reader_in(writer)
            if create and (place := destination(reader, space, Masker()).place):
                writer.add_place(place)
                return place.id
            try:
                return reader.spaces.resolve_name(space)
            except PantheonError as error:
                raise PantheonError(f"{error} To start a new one, add --create.") from None

    def _read(self) -> dict[str, Grant]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, Grant])
        except FileNotFoundError:
            return {}
        except ValueError:
            raise PantheonError(f"{self._path} is damaged. Delete it, and pair each device again.") from None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
