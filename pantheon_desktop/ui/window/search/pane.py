"""The pane of search results, which takes the timeline's place while the search box has a query."""

from functools import partial
from typing import Literal, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.query.browse import search_results
from pantheon_desktop.query.browse.search_results import SearchResult
from pantheon_desktop.query.browse.timeline import Timeline
from pantheon_desktop.query.views import Hits
from pantheon_desktop.ui.window import font_scales, lists, widgets
from pantheon_desktop.ui.window.search.rows import ResultDelegate, result_row_height
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

_HITS_PER_PAGE = 60
_PAGE_TIME_LIMIT_SECONDS = 2
_MAX_PASSAGES = 10
_PASSAGES_BUDGET_TOKENS = 2000
_MAX_ROWS_ON_FIRST_PAGE = _HITS_PER_PAGE + 20
"""One page of hits, with room for the titles, passages and headings. A longer list has had more pages loaded."""

_SCOPE_BAR_MARGINS_PX = (16, 4, 8, 4)

_GroupName = Literal["titles", "hits", "passages"]
# Text that exists exactly as typed is most likely what was meant, unless the query ends in a question mark.
_USUAL_ORDER: tuple[_GroupName, ...] = ("titles", "hits", "passages")
_QUESTION_ORDER: tuple[_GroupName, ...] = ("passages", "titles", "hits")


class _Group(NamedTuple):
    """The results under one heading."""

    heading: str
    results: list[SearchResult]


class _FirstPage(NamedTuple):
    """The sessions whose titles match a query, and the first page of the turns that contain it."""

    titles: list[SearchResult]
    hits: Hits


class SearchPane(widgets.Pane):
    """Searches the archive, and lists matching titles, exact matches and ranked passages as each group arrives."""

    result_selected = Signal(str, object, str)
    """The user selected a result. Carries the session's id, the turn's id or None, and the text to highlight."""
    activated = Signal()
    """The user activated the selected result, as by pressing Enter."""
    all_spaces_requested = Signal()
    """The user asked to search all spaces."""

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__()
        self._app = app
        self._timeline = Timeline()
        self._query = ""
        self._space: str | None = None
        self._next_page_cursor: str | None = None
        self._failure = ""
        self._groups: dict[_GroupName, _Group] = {}
        self.rows: list[SearchResult | str] = []
        """The listed results, with each group's heading as a string."""
        self._is_updating = False
        """The pane itself is changing the selection, so `result_selected` must not be emitted."""
        self._shows_previous_query = False
        self._should_select_first = False

        self._exact_search = TaskRunner(self)
        self._exact_search.failed.connect(self._show_failure)
        self._passage_search = TaskRunner(self)
        self._passage_search.failed.connect(self._show_failure)

        self._build_list(theme)
        self._build_scope_bar()
        self._build_pages()
        widgets.fill(self, self._scope_bar, self._pages, grows=self._pages)
        self.focus_target = self._list

    def _build_list(self, theme: Theme) -> None:
        self._model = lists.RowModel(
            self, describe=self._describe_row, is_heading=lambda number: isinstance(self.rows[number], str)
        )
        self._list = lists.VirtualList("Search results", result_row_height())
        self._list.setModel(self._model)
        self._list.setItemDelegate(ResultDelegate(self, theme, lambda number: self.rows[number], self._session_name))

        self._list.selectionModel().currentChanged.connect(self._emit_selected_result)
        self._list.clicked.connect(self._emit_selected_result)
        self._list.activated.connect(self.activated)
        self._list.verticalScrollBar().valueChanged.connect(self._load_next_page_if_near_end)

    def _build_scope_bar(self) -> None:
        """Build the bar that says which space the search is limited to."""
        self._scope_label = widgets.ElidedLabel(tone="muted", scale=font_scales.SECONDARY)
        all_spaces = widgets.button("Search all spaces", self.all_spaces_requested.emit, "quiet")
        self._scope_bar = widgets.row(self._scope_label, all_spaces, margins=_SCOPE_BAR_MARGINS_PX, name="header")
        widgets.stretch(self._scope_bar, self._scope_label)

    def _build_pages(self) -> None:
        self._placeholder = widgets.Placeholder()
        self._pages = QStackedWidget()
        self._pages.addWidget(self._placeholder)
        self._pages.addWidget(self._list)

    @property
    def is_busy(self) -> bool:
        """Whether a search is still running."""
        return self._exact_search.is_busy or self._passage_search.is_busy

    def search(self, query: str, space: str | None, timeline: Timeline) -> None:
        """Start a search of one space, or of all spaces if `space` is None. `timeline` supplies the titles."""
        self._cancel()
        self._query = query
        self._space = space
        self._timeline = timeline
        self._failure = ""
        self._shows_previous_query = True
        self._scope_label.setText(f"In {space}")
        self._scope_bar.setVisible(bool(space))

        if citation := search_results.parse_citation_query(query):
            self._exact_search.run_latest(partial(self._app.browser.locate, citation), self._show_citation)
        else:
            self._search_exact_text()
            if search_results.suits_ranked_search(query):
                self._search_passages()

        # Any earlier results stay until the new results arrive, so that the list does not flicker during typing.
        if not self.rows:
            self._update_view()

    def clear(self) -> None:
        """Stop searching and empty the list."""
        self._cancel()
        self._update_view()

    def select_first(self) -> None:
        """Select the first result of the current query, now or when it arrives. An existing selection is kept."""
        has_current_results = bool(self.rows) and not self._shows_previous_query
        self._should_select_first = self.is_busy and not has_current_results
        if not self._should_select_first and self.rows and self._list.current_row < 0:
            self._list.select(lists.FIRST_ROW_UNDER_HEADING)

    # Searching

    def _cancel(self) -> None:
        """Stop the running searches and drop their results, without changing what is listed."""
        self._exact_search.cancel()
        self._passage_search.cancel()
        self._groups = {}
        self._next_page_cursor = None  # Emptying the list scrolls it, which would otherwise load another page.
        self._should_select_first = False

    def _search_exact_text(self) -> None:
        query = self._query
        space = self._space
        sessions = self._timeline.sessions

        def find() -> _FirstPage:
            titles = search_results.title_results(query, sessions, space)
            return _FirstPage(titles, self._find_hits(query, space, cursor=None))

        self._exact_search.run_latest(find, self._show_first_page)

    def _load_next_page_if_near_end(self) -> None:
        bar = self._list.verticalScrollBar()
        is_near_end = bar.value() >= bar.maximum() - bar.pageStep()
        if is_near_end and self._next_page_cursor and not self._exact_search.is_busy:
            find = partial(self._find_hits, self._query, self._space, self._next_page_cursor)
            self._exact_search.run_latest(find, self._append_hits)

    def _search_passages(self) -> None:
        find = partial(self._find_passages, self._query, self._space)
        self._passage_search.run_latest(find, partial(self._show_group, "passages"))

    def _find_hits(self, query: str, space: str | None, cursor: str | None) -> Hits:
        """Return one page of exact matches. Runs in the background."""
        return self._app.search(query, space, limit=_HITS_PER_PAGE, cursor=cursor, seconds=_PAGE_TIME_LIMIT_SECONDS)

    def _find_passages(self, query: str, space: str | None) -> _Group:
        """Return the passages that best answer a query, best first. Runs in the background."""
        evidence = self._app.retrieve(query, space, budget=_PASSAGES_BUDGET_TOKENS)
        best = sorted(evidence.spans, key=lambda span: span.rank)[:_MAX_PASSAGES]
        results = [
            search_results.passage_result(span.citation, span.speaker, span.time, span.text, query) for span in best
        ]
        heading = "Best passages" if evidence.confidence == "strong" else "Possibly related"
        return _Group(heading, results)

    # Receiving results

    def _show_first_page(self, page: _FirstPage) -> None:
        self._groups["titles"] = _Group("Sessions", page.titles)
        has_no_hits = not page.hits.hits and not page.hits.more
        if has_no_hits and not search_results.suits_ranked_search(self._query):
            self._search_passages()  # The query may have a typo, which the search for passages forgives.
        self._append_hits(page.hits)

    def _append_hits(self, page: Hits) -> None:
        self._next_page_cursor = page.cursor
        earlier = self._groups["hits"].results if "hits" in self._groups else []
        added = [search_results.hit_result(hit, self._query) for hit in page.hits]
        self._show_group("hits", _Group("Exact matches", earlier + added))
        self._load_next_page_if_near_end()

    def _show_citation(self, location: tuple[str, str | None]) -> None:
        """List the cited turn as the only result, and select it so that it opens."""
        session_id, turn_id = location
        citation = str(Citation(session_id, turn_id))
        result = SearchResult(
            session_id, turn_id, speaker="Turn", time=None, text=citation, highlight_spans=(), transcript_highlight=""
        )
        self._show_group("hits", _Group("Citation", [result]))
        self.select_first()

    def _show_group(self, name: _GroupName, group: _Group) -> None:
        self._groups[name] = group
        self._update_view()

    def _show_failure(self, message: str) -> None:
        self._failure = message
        self._update_view()

    # Showing the list

    def _update_view(self) -> None:
        """Show the groups that have arrived, or else say why there are no results."""
        self._rebuild_list()
        self._shows_previous_query = False
        self._pages.setCurrentWidget(self._list if self.rows else self._placeholder)
        if self._should_select_first:
            self.select_first()
            self._list.setFocus()
        self._update_placeholder()

    def _rebuild_list(self) -> None:
        """Replace the rows. The scroll position is kept if the selected result remains or a page was appended."""
        selected = self._selected_result()
        scroll_offset = self._list.verticalScrollBar().value()
        order = _QUESTION_ORDER if self._query.rstrip().endswith("?") else _USUAL_ORDER

        self._is_updating = True
        self._model.clear()
        self.rows = lists.flatten_groups(self._groups[name] for name in order if name in self._groups)
        self._model.reset(len(self.rows))

        selected_number = None
        for number, row in enumerate(self.rows):
            if isinstance(row, str):
                self._list.setRowHeight(number, lists.heading_height())
            elif row is selected:
                selected_number = number
        self._list.updateGeometries()

        if selected_number is not None:
            self._list.select(selected_number)
        elif len(self.rows) <= _MAX_ROWS_ON_FIRST_PAGE:
            scroll_offset = 0
        self._list.verticalScrollBar().setValue(scroll_offset)
        self._is_updating = False

    def _update_placeholder(self) -> None:
        """Set the explanation that is shown while the list is empty."""
        if self._failure and search_results.parse_citation_query(self._query):
            self._placeholder.show_message("The citation could not be opened", self._failure)
        elif self._failure:
            self._placeholder.show_message("The search failed", self._failure)
        elif self.is_busy:
            self._placeholder.show_message("", "Searching…")
        else:
            self._placeholder.show_message("Nothing found", "Try other words, or ask a question.")

    def _selected_result(self) -> SearchResult | None:
        if self._list.current_row < 0:
            return None
        row = self.rows[self._list.current_row]
        return row if isinstance(row, SearchResult) else None

    def _emit_selected_result(self) -> None:
        if self._is_updating:
            return
        if result := self._selected_result():
            self.result_selected.emit(result.session, result.turn, result.transcript_highlight)

    def _session_name(self, session_id: str) -> str:
        """Return a session's space and title, or its id if the timeline does not have the session."""
        session = self._timeline.sessions.get(session_id)
        return f"{session.space} · {session.title}" if session else session_id

    def _describe_row(self, number: int) -> str:
        """Return what a screen reader says of a row."""
        row = self.rows[number]
        if isinstance(row, str):
            return row
        return f"{row.text}, {row.speaker}, {self._session_name(row.session)}"
