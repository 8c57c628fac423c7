"""The Memory tab, with a list of its pages at the side."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.dashboard import DashboardPage
from pantheon_desktop.ui.window.knowledge.list_page import ListPage
from pantheon_desktop.ui.window.knowledge.memories import MemoriesPage
from pantheon_desktop.ui.window.knowledge.skills import SkillsPage
from pantheon_desktop.ui.window.knowledge.suggestions import SuggestionsPage
from pantheon_desktop.ui.window.knowledge.threads import ThreadsPage

_SIDEBAR_WIDTH_PX = 180
_SIDEBAR_MARGINS = (8, 12, 8, 10)


class KnowledgePages(widgets.Pane):
    """Shows one page at a time, and passes on the signals that `ListPage` documents."""

    changed = Signal()
    message_posted = Signal(str)
    citation_chosen = Signal(str)

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._pages: dict[str, ListPage[Any] | DashboardPage] = {
            "Memories": MemoriesPage(app),
            "Suggested memories": SuggestionsPage(app),
            "Dashboard": DashboardPage(app),
            "Skills": SkillsPage(app),
            "Threads": ThreadsPage(app),
        }
        self._stack = QStackedWidget()
        for page in self._pages.values():
            self._add_page(page)

        self._titles = widgets.short_list("Memory pages")
        self._titles.addItems(list(self._pages))
        self._titles.setCurrentRow(0)
        self._titles.currentRowChanged.connect(self.refresh)
        self.focus_target = self._titles

        sidebar = widgets.column(self._titles, margins=_SIDEBAR_MARGINS, name="side")
        sidebar.setFixedWidth(_SIDEBAR_WIDTH_PX)
        widgets.fill(self, widgets.stretch(widgets.row(sidebar, self._stack, gap=0), self._stack))

    def refresh(self) -> None:
        """Show and refresh the page whose title is selected."""
        page = self._pages[self._titles.currentItem().text()]
        self._stack.setCurrentWidget(page)
        page.refresh()

    def _add_page(self, page: ListPage[Any] | DashboardPage) -> None:
        self._stack.addWidget(page)
        if isinstance(page, ListPage):
            page.changed.connect(self.changed)
            page.message_posted.connect(self.message_posted)
            page.citation_chosen.connect(self.citation_chosen)
