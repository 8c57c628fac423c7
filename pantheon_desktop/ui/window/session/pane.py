"""The open session."""

import bisect
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QDialog, QFrame, QMenu, QStackedWidget, QToolButton

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.query.browse.chart import Chart
from pantheon_desktop.query.browse.transcript import Outline
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.find_bar import FindBar
from pantheon_desktop.ui.window.session.cards import whole_text
from pantheon_desktop.ui.window.session.header import SessionHeader
from pantheon_desktop.ui.window.session.transcript_view import TranscriptView
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

_LONGEST_VIEWED = 2_000_000
_LONGEST_LINE = 2000  # Qt wraps a line in one go.


class SessionPane(widgets.Pane):
    said = Signal(str)
    tools_needed = Signal()
    """A turn has to be shown that is hidden with the tool calls."""

    def __init__(self, app: Pantheon, theme: Theme, menu: QMenu) -> None:
        """`menu` has what can be done with a session and with a turn."""
        super().__init__()
        self._app = app
        self.session: str | None = None
        self._spoken_only = self._is_stale = False
        self._wanted: tuple[str | None] | None = None
        """The turn to go to once the outline is in. None in it means the end."""
        self._lane, self._chart_lane, self._jobs = TaskRunner(self), TaskRunner(self), TaskRunner(self)
        self._lane.failed.connect(self._show_failure)
        self._jobs.failed.connect(self.said)

        more = widgets.IconButton(theme, "more", "More")
        more.setMenu(menu)
        more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.find_bar = FindBar(app, theme)
        self.header = SessionHeader(
            theme,
            widgets.IconButton(theme, "up", "Previous prompt (Alt+Up)", lambda: self.step_prompt(-1)),
            widgets.IconButton(theme, "down", "Next prompt (Alt+Down)", lambda: self.step_prompt(1)),
            widgets.IconButton(theme, "search", "Find in this session (Ctrl+F)", self.find_bar.open),
            more,
        )
        self.view = TranscriptView(app, theme)
        self.view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.view.customContextMenuRequested.connect(lambda at: menu.popup(self.view.viewport().mapToGlobal(at)))
        self.view.moved.connect(self.header.chart.mark)
        self.view.whole_wanted.connect(self.view_whole)
        self.view.failed.connect(self._show_failure)
        self.header.cited.connect(self.go_to)
        self.header.chart.picked.connect(lambda turn: self.go_to(turn, unfold=False))
        self.find_bar.found.connect(self.view.mark)
        self.find_bar.found.connect(lambda match: self.go_to(match.turn))
        self.find_bar.sought.connect(self.view.seek)
        self.find_bar.closed.connect(self.view.setFocus)
        self.placeholder = widgets.Placeholder()
        self.placeholder.say("", "Choose a session to read it.")
        self._content = QFrame()
        widgets.fill(self._content, self.header, self.find_bar, self.view, grows=self.view)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.placeholder)
        self._stack.addWidget(self._content)
        widgets.fill(self, self._stack)
        self.entrance = self.view

    @property
    def outline(self) -> Outline | None:
        outline = self.view.outline
        return outline if outline and outline.session.id == self.session else None

    @property
    def citation(self) -> str | None:
        """Of the turn that the user is at."""
        outline = self.outline
        return (
            str(Citation(outline.session.id, outline.slots[self.view.here].id)) if outline and outline.slots else None
        )

    def open(self, session: str, turn: str | None = None, seek: str = "") -> None:
        self.view.seek(seek)
        if session != self.session or self._stack.currentWidget() is self.placeholder:
            self.session, self._wanted = session, (turn,)
            self.find_bar.look_in(session)
            self._chart_lane.cancel()
            if self._stack.currentWidget() is self.placeholder:
                self.placeholder.say("", "Opening…")
            self._load(None)
        elif turn:
            self.go_to(turn)
        self.find_bar.offer(seek)

    def refresh(self) -> None:
        if self._lane.is_busy or self._chart_lane.is_busy:
            self._is_stale = True
        elif self.session:
            self._load(self.outline)

    def show_forgotten(self) -> None:
        self.session = None
        self._lane.cancel()
        self._chart_lane.cancel()
        self.placeholder.say("This session was forgotten")
        self._stack.setCurrentWidget(self.placeholder)

    def show_only_speech(self, spoken_only: bool) -> None:
        self._spoken_only = spoken_only
        if self.session:
            is_on_the_way = bool(self._wanted)
            self._wanted = self._wanted or (Citation.parse(self.citation or "").turn,)
            self._load(None, unfold=is_on_the_way)

    def go_to(self, turn: str, *, unfold: bool = True) -> None:
        outline = self.outline
        if outline and turn in outline.position and not (unfold and turn in outline.hidden):
            self.view.go_to(outline.position[turn], unfold=unfold)
        elif outline and turn in outline.hidden:
            self._wanted = (turn,)
            self.tools_needed.emit()
        else:
            self._wanted = (turn,)
            self.refresh()

    def show_chart(self, shown: bool) -> None:
        self.header.details.setVisible(shown)

    def step_prompt(self, way: int) -> None:
        if outline := self.outline:
            here = self.view.here
            at = (
                bisect.bisect_right(outline.prompts, here) if way > 0 else bisect.bisect_left(outline.prompts, here) - 1
            )
            if 0 <= at < len(outline.prompts):
                self.view.go_to(outline.prompts[at])
            else:
                self.said.emit(f"There is no {'later' if way > 0 else 'earlier'} prompt.")

    def copy_citation(self) -> None:
        if cited := self.citation:
            self._copy(cited, f"Copied the citation {cited}.")

    def copy_text(self) -> None:
        if selected := self.view.selected_text():
            self._copy(selected, "Copied the selection.")
        else:
            self._with_whole_text(lambda text: self._copy(text, "Copied the turn."))

    def view_whole(self) -> None:
        self._with_whole_text(self._show_whole, prepare=_for_viewing)

    def export(self, path: Path) -> None:
        session = self.session or ""

        def write() -> None:
            with path.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(self._app.export(session))

        self.said.emit("Exporting…")
        self._jobs.order(write, lambda _: self.said.emit(f"Exported to {path}."))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.header.set_compact(self.height() < 32 * widgets.line_height())

    def _with_whole_text(self, use: Callable[[str], None], prepare: Callable[[str], str] = str) -> None:
        if (outline := self.outline) and outline.slots:
            slot = outline.slots[self.view.here]
            self._jobs.order(lambda: prepare(whole_text(self._app.browser.blocks([slot], whole=True)[0])), use)

    def _show_whole(self, text: str) -> None:
        dialog, viewer = QDialog(self), widgets.text_box("The whole turn")
        dialog.setWindowTitle(f"Turn {self.citation}")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        viewer.setPlainText(text)
        widgets.fill(dialog, widgets.column(viewer, margins=(10, 10, 10, 10)))
        dialog.resize(self.window().size() * 0.8)
        dialog.show()

    def _copy(self, text: str, message: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.said.emit(message)

    def _load(self, before: Outline | None, *, unfold: bool = True) -> None:
        session, spoken_only = self.session or "", self._spoken_only

        def work() -> tuple[Outline, list[int] | None]:
            outline = self._app.browser.outline(session, spoken_only=spoken_only)
            pairs = list(zip(before.slots, outline.slots, strict=False)) if before else []
            if not before or len(pairs) < len(before.slots) or any(old.id != new.id for old, new in pairs):
                return outline, None
            return outline, [at for at, (old, new) in enumerate(pairs) if old != new]

        self._is_stale = False
        self._lane.ask(work, lambda result: self._show(*result, unfold=unfold))

    def _show(self, outline: Outline, changed: list[int] | None, *, unfold: bool) -> None:
        if not self.outline:
            self.header.chart.show_chart(None)
        wanted, self._wanted = self._wanted, None
        self.header.show_session(outline.session)
        self.view.show_outline(outline, changed)
        self._stack.setCurrentWidget(self._content)
        if wanted and wanted[0] in outline.position:
            self.go_to(wanted[0] or "", unfold=unfold)
        elif wanted or changed is None:
            self.view.go_to_end()
        self.find_bar.refresh()
        self._chart_lane.ask(lambda: self._app.browser.chart(outline.session), self._show_chart)

    def _show_chart(self, chart: Chart) -> None:
        self.header.chart.show_chart(chart)
        if self._is_stale:
            self.refresh()

    def _show_failure(self, message: str) -> None:
        session = self.session or ""
        self.placeholder.say("This session could not be read", message, "Try again", lambda: self.open(session))
        self._stack.setCurrentWidget(self.placeholder)


def _for_viewing(text: str) -> str:
    lines = text[:_LONGEST_VIEWED].split("\n")
    broken = (line[at : at + _LONGEST_LINE] for line in lines for at in range(0, len(line) or 1, _LONGEST_LINE))
    return "\n".join(broken) + "\n\n[There is more. Copy the turn, or export the session.]" * (
        len(text) > _LONGEST_VIEWED
    )
