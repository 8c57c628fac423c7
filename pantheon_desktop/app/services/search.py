"""Finds turns by their exact text, and passages that answer a question."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pantheon_desktop.app.services.arguments import check_budget, find_space_id
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Kind
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.views import Hits
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.index.search import MAX_QUERY_CHARACTERS, Pattern, SearchScope

if TYPE_CHECKING:
    from pantheon_desktop.query.retrieval.retriever import Evidence
    from pantheon_desktop.query.retrieval.service import RetrievalService

_DEFAULT_BUDGET_TOKENS = 2000


class SearchService:
    """Searches what is archived now. It never writes, and loads numpy only for a question."""

    def __init__(
        self, archive: Archive, settings: Callable[[], Settings], retrieval: Callable[[], "RetrievalService"]
    ) -> None:
        self._archive = archive
        self._settings = settings
        self._retrieval = retrieval

    @retry_after_index_rebuild
    def search(
        self,
        text: str | None,
        space: str | None,
        *,
        regex: bool,
        kinds: Sequence[Kind],
        session: str | None,
        limit: int,
        cursor: str | None,
        seconds: float | None,
    ) -> Hits:
        """Find the turns that contain `text`, newest first. With None, list the latest turns."""
        pattern = None if text is None else Pattern(text, regex=regex)
        with self._archive.reading() as reader:
            session_id = reader.catalog.session(session).header.id if session else None
            scope = SearchScope(find_space_id(reader, space), session_id, kinds)
            return literal_search.search(reader, pattern, literal_search.apply_cursor(scope, cursor), limit, seconds)

    @retry_after_index_rebuild
    def retrieve(self, question: str, space: str | None, *, budget: int | None) -> "Evidence":
        """Return the passages that best answer a question, within a budget of tokens."""
        if not question.strip() or len(question) > MAX_QUERY_CHARACTERS:
            raise PantheonError(f"Ask a question of at most {MAX_QUERY_CHARACTERS:,} characters.")
        settings = self._settings()
        check_budget(budget)
        with self._archive.reading() as reader:
            space_id = find_space_id(reader, space)
            return self._retrieval().answer(reader, question, space_id, budget or _DEFAULT_BUDGET_TOKENS, settings)
