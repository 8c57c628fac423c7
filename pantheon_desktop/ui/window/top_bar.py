"""The bar at the top of the window, with the tabs, the search box and the handoff buttons."""

from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu, QPushButton

from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.session.find_bar import MAX_QUERY_CHARS, TYPING_DELAY_MS
from pantheon_desktop.ui.window.theme import Theme

_TAB_TITLES = {"work": "Sessions", "memory": "Memory", "problems": "Problems", "settings": "Settings"}
_MARGINS = (10, 7, 12, 8)
_TAB_GAP_PX = 2
_MAX_SEARCH_WIDTH_PX = 560
_NARROW_BELOW_PX = 900


class TopBar(QFrame):
    """Holds the bar's controls. The window decides what they do."""

    page_chosen = Signal(str)
    """Carries the name of the page whose tab was clicked."""
    query_changed = Signal()
    """Emitted once the user pauses in typing a search."""
    handoff_requested = Signal()

    def __init__(self, theme: Theme, preview_action: QAction, continue_menu: QMenu) -> None:
        super().__init__()
        self.typing_timer = QTimer(self, singleShot=True, interval=TYPING_DELAY_MS)
        self.typing_timer.timeout.connect(self.query_changed)
        self.search_box = self._make_search_box(theme)
        self.tabs = {page: self._make_tab(page) for page in _TAB_TITLES}
        self.select_tab("work")

        self.continue_button = widgets.button("Continue in", lambda: None)  # A click opens its menu.
        self.continue_button.setMenu(continue_menu)
        self.preview_button = widgets.named(widgets.button("&Preview", preview_action.trigger), "Preview handoff")
        self.preview_button.setCheckable(True)
        self.preview_button.setToolTip("See and correct the handoff before you copy it (Ctrl+J)")
        self.handoff_button = widgets.button("&Hand off", self.handoff_requested.emit, "primary")
        self.handoff_button.setToolTip("Copy this session's handoff (Ctrl+Shift+H)")

        self._lay_out()

    def select_tab(self, page: str) -> None:
        """Mark the tab of the page that is shown."""
        for name, tab in self.tabs.items():
            tab.setChecked(name == page)

    def show_problem_count(self, count: int) -> None:
        """Show on the Problems tab how many problems need the user."""
        tab = self.tabs["problems"]
        tab.setText(f"Problems ({count})" if count else "Problems")
        widgets.set_tone(tab, widgets.ERROR_TONE if count else "")

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Shorten the longest button's label while the bar is narrow, to leave room for the search box."""
        super().resizeEvent(event)
        self.preview_button.setText("&Preview" if self.width() < _NARROW_BELOW_PX else "&Preview handoff")

    def _make_search_box(self, theme: Theme) -> QLineEdit:
        box = widgets.named(QLineEdit(clearButtonEnabled=True, maxLength=MAX_QUERY_CHARS), "Search all sessions")
        box.setPlaceholderText("Search, ask a question or paste a citation")
        box.setToolTip("Ctrl+K")
        box.setMaximumWidth(_MAX_SEARCH_WIDTH_PX)
        icon = box.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        icon.setText("Search")
        box.textChanged.connect(lambda: self.typing_timer.start())
        return box

    def _make_tab(self, page: str) -> QPushButton:
        tab = widgets.button(_TAB_TITLES[page], partial(self.page_chosen.emit, page), "quiet")
        tab.setCheckable(True)
        return tab

    def _lay_out(self) -> None:
        tabs = widgets.row(*self.tabs.values(), gap=_TAB_GAP_PX)
        buttons = widgets.row(self.continue_button, self.preview_button, self.handoff_button)
        bar = widgets.row(tabs, self.search_box, 0, buttons, margins=_MARGINS, name="bar")
        widgets.fill(self, widgets.stretch(bar, self.search_box))
