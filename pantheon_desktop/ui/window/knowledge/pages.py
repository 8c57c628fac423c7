"""The Memory tab, which holds these pages."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.dashboard import DashboardPage
from pantheon_desktop.ui.window.knowledge.list_page import BrowsingPage
from pantheon_desktop.ui.window.knowledge.memories import MemoriesPage
from pantheon_desktop.ui.window.knowledge.skills import SkillsPage
from pantheon_desktop.ui.window.knowledge.suggestions import OffersPage
from pantheon_desktop.ui.window.knowledge.threads import ThreadsPage


class KnowledgePages(widgets.Pane):
    changed = Signal()
    said = Signal(str)
    cited = Signal(str)

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self.pages: dict[str, BrowsingPage[Any] | DashboardPage] = {
            "Memories": MemoriesPage(app),
            "Offers": OffersPage(app),
            "Dashboard": DashboardPage(app),
            "Skills": SkillsPage(app),
            "Threads": ThreadsPage(app),
        }
        self._stack = QStackedWidget()
        for page in self.pages.values():
            self._stack.addWidget(page)
            if isinstance(page, BrowsingPage):
                page.changed.connect(self.changed)
                page.said.connect(self.said)
                page.cited.connect(self.cited)
        self.entrance = self.contents = widgets.contents("Memory pages")
        self.contents.addItems([*self.pages])
        self.contents.setCurrentRow(0)
        self.contents.currentRowChanged.connect(self.refresh)
        side = widgets.column(self.contents, margins=(8, 12, 8, 10), name="side")
        side.setFixedWidth(140)
        widgets.fill(self, widgets.stretch(widgets.row(side, self._stack, gap=0), self._stack))

    def refresh(self) -> None:
        page = self.pages[self.contents.currentItem().text()]
        self._stack.setCurrentWidget(page)
        page.refresh()
