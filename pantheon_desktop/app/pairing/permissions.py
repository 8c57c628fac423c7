"""Turns a paired token's grant into the archive, the settings and the checks that apply to its holder."""

from collections.abc import Callable

from msgspec.structs import replace

from pantheon_desktop.app.pairing.tokens import Allowance, Grant
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import EmbeddingSettings, Settings
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.archive.scoped import ScopedArchive


class RemotePermissions:
    """The limits of one token, as they are at the start of a call."""

    def __init__(self, grant: Grant, locations: Locations, owner_settings: Callable[[], Settings]) -> None:
        self._grant = grant
        self._owner_settings = owner_settings
        embeddings = owner_settings().embeddings
        uses_endpoint = embeddings.enabled and bool(embeddings.url)
        self._may_embed = not uses_endpoint or "embeddings" in grant.allow

        self.author = f"@{grant.name}"
        """The name on everything that the token's holder stores."""
        self.archive = self._open_archive(locations)
        """The archive with only the token's spaces in it."""

    @property
    def only_space(self) -> str | None:
        """The name of the token's space, if it has exactly one."""
        names = self._space_names()
        return names[0] if len(names) == 1 else None

    def settings(self) -> Settings:
        """Return the owner's settings without the embeddings endpoint and the providers that the token may not use."""
        settings = self._owner_settings()
        return replace(
            settings,
            embeddings=settings.embeddings if self._may_embed else EmbeddingSettings(),
            providers=settings.providers if "models" in self._grant.allow else {},
        )

    def require(self, allowance: Allowance) -> None:
        """Raise PantheonError unless the token was paired with this allowance."""
        if allowance not in self._grant.allow:
            raise PantheonError(f"This token was not paired with `--allow {allowance}`, so nothing was done.")

    @retry_after_index_rebuild
    def space_to_write(self, space: str | None) -> str:
        """Return the id of the named space, or else of the token's only space, if the token may write there.

        The space must exist, because a token never makes a new one.
        """
        self.archive.check_writing()
        name = space or self.only_space
        if not name:
            names = ", ".join(self._space_names()) or "this token has none left"
            raise PantheonError(f"Name a space: {names}.")
        with self.archive.reading() as reader:
            space_id = reader.spaces.resolve_name(name)
        self.archive.check_writing(space_id)
        return space_id

    @retry_after_index_rebuild
    def _open_archive(self, locations: Locations) -> ScopedArchive:
        sees_files = "files" in self._grant.allow
        return ScopedArchive(locations, self._grant.spaces, refusal=self._write_refusal(), sees_files=sees_files)

    def _write_refusal(self) -> str:
        """Return why the token may not write, or an empty string if it may."""
        if not self._grant.write:
            return "This token can only read."
        if not self._may_embed:
            return "What is written here is sent to an embeddings endpoint, which this token may not use."
        return ""

    def _space_names(self) -> list[str]:
        return list(self.archive.space_names.values())
