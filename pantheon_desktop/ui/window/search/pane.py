"""The search box's results, which take the timeline's place while there is a query."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QPointF, QRect, Signal
from PySide6.QtGui import QColor, QPainter, QTextCharFormat, QTextLayout, QTextLine, QTextOption
from PySide6.QtWidgets import QStackedWidget, QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.query.browse import search_results
from pantheon_desktop.query.browse.search_results import Result
from pantheon_desktop.query.browse.timeline import Timeline
from pantheon_desktop.query.views import Hits
from pantheon_desktop.ui.window import lists, times, widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme, font

_PAGE, _SECONDS = 60, 2
_PASSAGES, _PASSAGES_BUDGET = 10, 2000


class _Delegate(QStyledItemDelegate):
    def __init__(
        self, parent: QObject, theme: Theme, row_at: Callable[[int], Result | str], name: Callable[[str], str]
    ) -> None:
        super().__init__(parent)
        self._theme, self._row_at, self._name = theme, row_at, name

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: lists.Index) -> None:
        row, colours, rect = self._row_at(index.row()), self._theme.colours, option.rect.adjusted(16, 0, -14, 0)
        painter.save()
        if isinstance(row, str):
            widgets.draw_line(painter, rect.adjusted(0, 8, 0, 0), row, font(0.9, bold=True), colours.muted)
        else:
            lists.draw_selection(painter, option, colours)
            top = QRect(rect.x(), rect.y() + 7, rect.width(), widgets.line_height())
            day = times.short_time(row.time).partition(",")[0]
            top.adjust(0, 0, -widgets.draw_line(painter, top, day, font(0.88), colours.muted, right=True) - 10, 0)
            widgets.draw_line(painter, top, f"{row.speaker} · {self._name(row.session)}", font(0.88), colours.muted)
            self._draw_text(painter, row, QPointF(rect.x(), top.bottom() + 2), rect.width())
        painter.restore()

    def _draw_text(self, painter: QPainter, result: Result, origin: QPointF, width: int) -> None:
        layout, marked = QTextLayout(result.text, font()), QTextCharFormat()
        wrapping = QTextOption()
        wrapping.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout.setTextOption(wrapping)
        marked.setBackground(QColor(self._theme.colours.match))
        ranges = []
        for span in result.marks:
            start, end = (len(result.text[:at].encode("utf-16-le")) // 2 for at in span)  # As Qt counts.
            ranges.append(part := QTextLayout.FormatRange())
            part.start, part.length, part.format = start, end - start, marked
        layout.setFormats(ranges)
        layout.beginLayout()
        lines: list[QTextLine] = []
        while len(lines) < 2 and (line := layout.createLine()).isValid():
            line.setLineWidth(width - widgets.line_height() * len(lines))  # The last leaves room for an ellipsis.
            line.setPosition(QPointF(0, len(lines) * widgets.line_height()))
            lines.append(line)
        layout.endLayout()
        painter.setPen(QColor(self._theme.colours.text))
        for line in lines:
            line.draw(painter, origin)
        if lines and lines[-1].textStart() + lines[-1].textLength() < len(result.text.encode("utf-16-le")) // 2:
            painter.setFont(font())
            painter.drawText(origin + QPointF(lines[-1].naturalTextWidth(), lines[-1].y() + lines[-1].ascent()), "…")


class SearchPane(widgets.Pane):
    chosen = Signal(str, object, str)
    """The session, the turn if any, and the text to highlight."""
    entered = Signal()
    widened = Signal()

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__()
        self._app = app
        self._timeline = Timeline()
        self._query = ""
        self._space: str | None = None
        self._cursor: str | None = None
        self._failure = ""
        self._groups: dict[str, tuple[str, list[Result]]] = {}
        self.rows: list[Result | str] = []
        self._exact, self._ranked = TaskRunner(self), TaskRunner(self)
        for lane in (self._exact, self._ranked):
            lane.failed.connect(self._fail)
        self._model = lists.Rows(self, self._describe, lambda at: isinstance(self.rows[at], str))
        self.list = lists.LongList("Search results", 3 * widgets.line_height() + 17)
        self.list.setModel(self._model)
        self.list.setItemDelegate(_Delegate(self, theme, lambda at: self.rows[at], self._name))
        self.list.selectionModel().currentChanged.connect(self._on_current)
        self.list.clicked.connect(self._on_current)
        self.list.activated.connect(self.entered)
        self.list.verticalScrollBar().valueChanged.connect(self._load_more)
        self._is_updating = self._is_outdated = self._wants_first = False
        self.scope = widgets.OneLine(tone="muted", scale=0.92)
        self._everywhere = widgets.button("Search all spaces", self.widened.emit, "quiet")
        self._top = widgets.stretch(
            widgets.row(self.scope, self._everywhere, margins=(16, 4, 8, 4), name="header"), self.scope
        )
        self.placeholder = widgets.Placeholder()
        self._stack = QStackedWidget()
        self._stack.addWidget(self.placeholder)
        self._stack.addWidget(self.list)
        widgets.fill(self, self._top, self._stack, grows=self._stack)
        self.entrance = self.list

    @property
    def is_busy(self) -> bool:
        return self._exact.is_busy or self._ranked.is_busy

    def search(self, query: str, space: str | None, timeline: Timeline) -> None:
        self._query, self._space, self._timeline = query, space, timeline
        self._groups, self._cursor, self._failure = {}, None, ""
        self._is_outdated, self._wants_first = True, False
        self.stop()
        self.scope.setText(f"In {space}")
        self._top.setVisible(bool(space))
        if cited := search_results.citation_in(query):
            self._exact.ask(lambda: self._app.browser.locate(cited), lambda found: self._open_citation(*found))
        else:
            self._exact.ask(
                lambda: (search_results.sessions_titled(query, timeline.sessions, space), self._hits(query, None)),
                self._show_exact,
            )
            if search_results.is_a_question(query):
                self._ask_for_passages()
        if not self.rows:  # Otherwise the last results stay until the new ones come, so that typing does not flicker.
            self._show()

    def stop(self) -> None:
        self._exact.cancel()
        self._ranked.cancel()

    def clear(self) -> None:
        self.stop()
        self._groups, self._wants_first = {}, False
        self._show()

    def choose_first(self) -> None:
        """As soon as the query as it now stands has a result."""
        self._wants_first = self.is_busy and (self._is_outdated or not self.rows)
        if not self._wants_first and self.list.current < 0 and self.rows:
            self.list.select(1)

    def _hits(self, query: str, cursor: str | None) -> Hits:
        return self._app.search(query, self._space, limit=_PAGE, cursor=cursor, seconds=_SECONDS)

    def _ask_for_passages(self) -> None:
        query, space = self._query, self._space

        def work() -> tuple[str, list[Result]]:
            evidence = self._app.retrieve(query, space, budget=_PASSAGES_BUDGET)
            best = sorted(evidence.spans, key=lambda span: span.rank)[:_PASSAGES]
            found = [
                search_results.of_a_passage(span.citation, span.speaker, span.time, span.text, query) for span in best
            ]
            return "Best passages" if evidence.confidence == "strong" else "Possibly related", found

        self._ranked.ask(work, lambda group: self._show(passages=group))

    def _show_exact(self, found: tuple[list[Result], Hits]) -> None:
        self._groups["titles"] = ("Sessions", found[0])
        if not found[1].hits and not found[1].more and not search_results.is_a_question(self._query):
            self._ask_for_passages()  # It may be a typo.
        self._add_hits(found[1])

    def _add_hits(self, found: Hits) -> None:
        self._cursor = found.cursor
        earlier = self._groups.get("hits", ("", []))[1]
        self._show(
            hits=("Exact matches", [*earlier, *(search_results.of_a_hit(hit, self._query) for hit in found.hits)])
        )
        self._load_more()

    def _load_more(self) -> None:
        bar, query, cursor = self.list.verticalScrollBar(), self._query, self._cursor
        if cursor and not self._exact.is_busy and bar.value() >= bar.maximum() - bar.pageStep():
            self._exact.ask(lambda: self._hits(query, cursor), self._add_hits)

    def _open_citation(self, session: str, turn: str | None) -> None:
        self._show(hits=("Citation", [Result(session, turn, "Turn", None, str(Citation(session, turn)), (), "")]))
        self.choose_first()

    def _fail(self, message: str) -> None:
        self._failure = message
        self._show()

    def _show(self, **groups: tuple[str, list[Result]]) -> None:
        self._groups |= groups
        selected = self.rows[self.list.current] if self.list.current >= 0 else None
        offset = self.list.verticalScrollBar().value()
        # A question's passages come first. Text that exists as typed is most likely what was meant.
        order = ("passages", "titles", "hits") if self._query.rstrip().endswith("?") else ("titles", "hits", "passages")
        shown = [self._groups[name] for name in order if name in self._groups]
        self._is_updating = True
        self._model.reset(0)
        self.rows = lists.under_headings(shown)
        self._model.reset(len(self.rows))
        for at in (at for at, row in enumerate(self.rows) if isinstance(row, str)):
            self.list.setRowHeight(at, widgets.line_height() + 16)
        self.list.updateGeometries()
        if kept := [at for at, row in enumerate(self.rows) if row is selected]:
            self.list.select(kept[0])
        self.list.verticalScrollBar().setValue(offset if kept or len(self.rows) > _PAGE + 20 else 0)
        self._is_updating = self._is_outdated = False
        self._stack.setCurrentWidget(self.list if self.rows else self.placeholder)
        if self._wants_first:
            self.choose_first()
            self.list.setFocus()
        if self._failure:
            self.placeholder.say(
                "That could not be opened" if search_results.citation_in(self._query) else "The search failed",
                self._failure,
            )
        elif self.is_busy:
            self.placeholder.say("", "Searching…")
        else:
            self.placeholder.say("Nothing found", "Try other words, or ask it as a question.")

    def _on_current(self) -> None:
        if not self._is_updating and self.list.current >= 0 and isinstance(row := self.rows[self.list.current], Result):
            self.chosen.emit(row.session, row.turn, row.seek)

    def _name(self, session: str) -> str:
        brief = self._timeline.sessions.get(session)
        return f"{brief.space} · {brief.title}" if brief else session

    def _describe(self, at: int) -> str:
        row = self.rows[at]
        return row if isinstance(row, str) else f"{row.text}, {row.speaker}, {self._name(row.session)}"
