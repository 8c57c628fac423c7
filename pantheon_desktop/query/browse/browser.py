"""The facade's part for browsing."""

from collections.abc import Callable, Iterator, Sequence

from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.browse import chart, export, matches, timeline, transcript
from pantheon_desktop.query.views import SessionView, session_view
from pantheon_desktop.storage.archive import Archive


class Browser:
    def __init__(self, archive: Archive, settings: Callable[[], Settings]) -> None:
        self._archive = archive
        self._settings = settings

    def timeline(self, before: timeline.Timeline) -> timeline.Timeline:
        with self._archive.reading() as reader:
            return timeline.refreshed(reader, self._settings(), before)

    def locate(self, reference: str) -> tuple[str, str | None]:
        """The ids that `SESSION` or `SESSION#TURN` stands for."""
        with self._archive.reading() as reader:
            session, turn = literal_search.session_and_turn(reader, reference, artifacts=True)
            return session.header.id, turn

    def outline(self, session: str, *, spoken_only: bool = False) -> transcript.Outline:
        with self._archive.reading() as reader:
            row = reader.catalog.session(session)
            view = session_view(row, self._settings(), reader.catalog.files_edited(row.header.id))
            return transcript.outline_of(reader, view, spoken_only=spoken_only)

    def blocks(self, slots: Sequence[transcript.Slot], *, whole: bool = False) -> list[transcript.TurnBlock]:
        with self._archive.reading() as reader:
            return transcript.blocks_of(reader, slots, whole=whole)

    def find(self, session: str, text: str) -> list[tuple[str, int]]:
        """The ids of the session's turns that contain the text, in order, each with how many times."""
        with self._archive.reading() as reader:
            return list(matches.count_matches(reader.turns, session, text))

    def chart(self, session: SessionView) -> chart.Chart:
        with self._archive.reading() as reader:
            return chart.chart_of(reader, session, self._settings())

    def markdown(self, session: str) -> Iterator[str]:
        outline = self.outline(session)
        with self._archive.reading() as reader:
            blocks = (transcript.blocks_of(reader, [slot], whole=True)[0] for slot in outline.slots)
            yield from export.markdown(outline.session, blocks)
