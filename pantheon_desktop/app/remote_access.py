"""The facade as a paired caller gets it, for the length of one call."""

from dataclasses import replace
from typing import Any

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.app.tokens import Grant
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.capture.report import ScanReport
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Embeddings, Settings
from pantheon_desktop.query.views import Handoff
from pantheon_desktop.storage.archive.scoped import ScopedArchive


class Guest(Pantheon):
    """It has its token's spaces. It reads no client's files, and leaves nothing for this machine's next session."""

    def __init__(self, host: Pantheon, grant: Grant) -> None:
        self.grant, self.locations, self._settings, self._host = grant, host.locations, host._settings, host
        embeddings = host.settings().embeddings
        self._is_kept_from_embedding = embeddings.enabled and bool(embeddings.url) and "embeddings" not in grant.allow
        refusal = "" if grant.write else "This token can only read."
        if grant.write and self._is_kept_from_embedding:
            refusal = "What is written here is sent to an embeddings endpoint, which this token may not use."
        fenced = ScopedArchive(self.locations, grant.spaces, refusal=refusal, sees_files="files" in grant.allow)
        self._archive, self._wholes = fenced, fenced.wholes
        self.only_space = next(iter(self._wholes.values())) if len(self._wholes) == 1 else None

    def require(self, allowance: str) -> None:
        if allowance not in self.grant.allow:
            raise PantheonError(f"This token was not paired with `--allow {allowance}`, so nothing was done.")

    def space_to_write(self, space: str | None) -> str:
        """Its id. A guest makes no new space."""
        self._archive.check_writing()
        if not (space := space or self.only_space):
            raise PantheonError(f"Name a space: {', '.join(self._wholes.values()) or 'this token has none left'}.")
        with self._archive.reading() as reader:
            chosen = reader.catalog.space_named(space)
        self._archive.check_writing(chosen)
        return chosen

    def settings(self) -> Settings:
        settings = self._settings.load()
        return replace(
            settings,
            embeddings=Embeddings() if self._is_kept_from_embedding else settings.embeddings,
            providers=settings.providers if "models" in self.grant.allow else {},
        )

    def catch_up(self, *_: Any, **__: Any) -> ScanReport:
        return ScanReport()

    def calling_session(self, caller: Caller, tool: str) -> None:
        return None

    def handoff(self, *arguments: Any, **options: Any) -> Handoff:
        """With a token that only reads, it is made and not stored."""
        if options.get("artifacts"):
            self.require("files")
        options.update(deliver=False, commit=False)
        return super().handoff(*arguments, **options)
