"""Offers the window's queries as one service, which is `Pantheon.browser`."""

from collections.abc import Callable, Iterator, Sequence

from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.browse.chart import Chart, build_chart
from pantheon_desktop.query.browse.export import render_markdown
from pantheon_desktop.query.browse.matches import count_matches
from pantheon_desktop.query.browse.timeline import Timeline, refresh_timeline
from pantheon_desktop.query.browse.transcript import Outline, Slot, TurnBlock, build_outline, read_block
from pantheon_desktop.query.views import SessionView, session_view
from pantheon_desktop.storage.archive import Archive


class Browser:
    """Reads the archive in pieces that are small enough for a window to show at once."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings]) -> None:
        self._archive = archive
        self._settings = settings

    def timeline(self, previous: Timeline) -> Timeline:
        """Return the timeline as it is now, which is `previous` itself if nothing has changed."""
        with self._archive.reading() as reader:
            return refresh_timeline(reader, self._settings(), previous)

    def locate(self, reference: str) -> tuple[str, str | None]:
        """Return the full session id and turn id that `SESSION#TURN` names. For `SESSION`, the turn id is None."""
        with self._archive.reading() as reader:
            session, turn_id = literal_search.resolve_reference(reader, reference, artifacts=True)
            return session.header.id, turn_id

    def outline(self, session: str, *, spoken_only: bool = False) -> Outline:
        """Return a session's outline. `spoken_only` keeps only prompts, replies, compactions and pasted handoffs."""
        with self._archive.reading() as reader:
            row = reader.catalog.session(session)
            view = session_view(row, self._settings(), reader.catalog.files_edited(row.header.id))
            return build_outline(reader, view, spoken_only=spoken_only)

    def blocks(self, slots: Sequence[Slot], *, whole: bool = False) -> list[TurnBlock]:
        """Read the turns of some of an outline's slots. Unless `whole` is true, very long texts are cut short."""
        with self._archive.reading() as reader:
            return [read_block(reader, slot, whole=whole) for slot in slots]

    def find(self, session_id: str, text: str) -> list[tuple[str, int]]:
        """Return the id of each of a session's turns that contains a text, in order, with its number of matches."""
        with self._archive.reading() as reader:
            return list(count_matches(reader.turns, session_id, text))

    def chart(self, session: SessionView) -> Chart:
        """Return the chart of how a session's context filled."""
        with self._archive.reading() as reader:
            return build_chart(reader, session, self._settings())

    def markdown(self, session: str) -> Iterator[str]:
        """Yield a whole session as Markdown, piece by piece, so that a long session is never all in memory."""
        outline = self.outline(session)
        with self._archive.reading() as reader:
            blocks = (read_block(reader, slot, whole=True) for slot in outline.slots)
            yield from render_markdown(outline.session, blocks)
