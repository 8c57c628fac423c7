"""The window's menus. Everything that the window can do is in one of them, with its keys."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu

from pantheon_desktop.ui.continue_menu import fill_continue_menu
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.submenus import add_submenu
from pantheon_desktop.ui.window import widgets

if TYPE_CHECKING:
    from pantheon_desktop.ui.window.main import MainWindow


class Commands:
    def __init__(self, window: "MainWindow", controller: Controller, context_menu: QMenu) -> None:
        self._window = window
        self._controller = controller
        self._has_session = False
        space, bar = window.workspace, window.menuBar()
        reader = space.reader

        menu = add_submenu(bar, "&File")
        cite = _add(menu, "&Open a Citation…", "Ctrl+O", self._ask_for_a_citation)
        _add(menu, "&Import…", "Ctrl+I", window.importer.choose_files)
        _add(menu, "Import a Copied Con&versation…", "Ctrl+Shift+V", window.importer.paste)
        export = _add(menu, "&Export as Markdown…", "Ctrl+E", self._ask_where_to_export)
        menu.addSeparator()
        self.sync = _add(menu, "Sync &Now", "F5", controller.sync_now)
        self.pause = _add(menu, "Pause &Archiving", "", lambda: controller.pause(self.pause.isChecked()))
        self.pause.setCheckable(True)
        _add(menu, "&Settings", "Ctrl+,", lambda: window.show_page("settings"))
        _add(menu, "&Problems", "Ctrl+Shift+M", lambda: window.show_page("problems"))
        menu.addSeparator()
        _add(menu, "&Close the Window", "Ctrl+W", window.close)
        _add(menu, "&Quit Pantheon", "Ctrl+Q", QCoreApplication.quit)

        menu = add_submenu(bar, "&Session")
        self.preview = _add(
            menu, "&Preview the Handoff", "Ctrl+J", lambda: space.show_handoff(self.preview.isChecked())
        )
        self.preview.setCheckable(True)
        hand_off = _add(menu, "Copy the &Handoff", "Ctrl+Shift+H", window.hand_off)
        from_here = _add(
            menu, "Hand Off from This &Turn", "Ctrl+Shift+J", lambda: space.show_handoff(True, reader.citation)
        )
        self.continue_in = add_submenu(menu, "C&ontinue in")
        self.continue_in.aboutToShow.connect(lambda: self._list_clients(controller))
        self.monitoring = _add(menu, "&Notify Me When It Needs a Handoff", "", window.switch_monitoring)
        self.monitoring.setCheckable(True)
        menu.addSeparator()
        copy = _add(menu, "&Copy the Text", "Ctrl+C", space.copy_text)
        copy_citation = _add(menu, "Copy the C&itation", "Ctrl+Shift+C", reader.copy_citation)
        whole = _add(menu, "Open the &Whole Turn", "Ctrl+Return", reader.view_whole)
        menu.addSeparator()
        rename = _add(menu, "Rena&me…", "Ctrl+R", self._ask_for_a_title)
        move = _add(menu, "Move to Another S&pace…", "", self._ask_for_a_space)
        self.detach = _add(menu, "&Detach from Its Lineage", "", self._switch_lineage)
        for holder in (menu, context_menu):
            holder.aboutToShow.connect(self._describe_lineage)
        restore = _add(menu, "&Restore Its Deleted Files", "", lambda: controller.restore(reader.session or ""))
        forget = _add(menu, "&Forget…", "", window.forget)

        menu = add_submenu(bar, "&View")
        self.tools = _add(menu, "&Tool Calls and Notices", "Ctrl+T", lambda: None)
        self.chart = _add(menu, "Context &Chart", "Ctrl+Shift+T", lambda: None)
        for switch in (self.tools, self.chart):
            switch.setCheckable(True)
            switch.setChecked(True)
        self.tools.toggled.connect(lambda shown: reader.show_only_speech(not shown))
        self.chart.toggled.connect(reader.show_chart)
        self._are_tools_lent = False
        self.tools.triggered.connect(lambda: setattr(self, "_are_tools_lent", False))
        reader.tools_needed.connect(self._lend_tools)
        reader.find_bar.closed.connect(self._take_tools_back)

        menu = add_submenu(bar, "&Go")
        _add(menu, "&Search Everything", "Ctrl+K", window.focus_search)
        find = _add(menu, "&Find in This Session", "Ctrl+F", reader.find_bar.open)
        steps = [
            _add(menu, "Next &Match", "F3", lambda: reader.find_bar.step(1)),
            _add(menu, "Previous M&atch", "Shift+F3", lambda: reader.find_bar.step(-1)),
            menu.addSeparator(),
            _add(menu, "&Previous Prompt", "Alt+Up", lambda: reader.step_prompt(-1)),
            _add(menu, "&Next Prompt", "Alt+Down", lambda: reader.step_prompt(1)),
        ]
        menu.addSeparator()
        _add(menu, "&List", "Ctrl+1", self._at_work(space.focus_list))
        _add(menu, "&Transcript", "Ctrl+2", self._at_work(reader.setFocus))
        _add(menu, "Memor&y, Skills and Threads", "Ctrl+3", lambda: window.show_page("memory"))

        of_a_turn = [copy, copy_citation, whole, from_here]
        for group in (of_a_turn, [self.tools, self.chart], [rename, self.detach], [cite, export]):
            context_menu.addActions(group)
            context_menu.addSeparator()
        self._of_a_session = [export, hand_off, from_here, self.monitoring, copy, copy_citation, whole, find, *steps]
        self._of_a_session += [self.continue_in.menuAction(), rename, move, restore, forget]

    def enable(self, *, has_session: bool) -> None:
        for action in self._of_a_session:
            action.setEnabled(has_session)
        self._has_session = has_session
        self._describe_lineage()

    @property
    def wants_tools(self) -> bool:
        """Showing them for the sake of one match is not the user's choice."""
        return self.tools.isChecked() and not self._are_tools_lent

    def _list_clients(self, controller: Controller) -> None:
        space = self._window.workspace
        if brief := space.timeline.brief(space.reader.session or ""):
            fill_continue_menu(self.continue_in, controller, brief.id, brief.client)

    def _ask_for_a_title(self) -> None:
        if outline := self._window.workspace.reader.outline:
            session = outline.session
            question = "The session's title. Leave it empty to go back to the one that it had:"
            rename = partial(self._controller.rename, session.id)
            widgets.ask(self._window, "Rename the session", question, "Rename", rename, session.title)

    def _ask_for_a_space(self) -> None:
        if outline := self._window.workspace.reader.outline:
            session = outline.session
            question = "The space that it belongs to, with its subagents and forks. A new name makes a new space:"
            move = partial(self._controller.move_session, session.id)
            widgets.ask(self._window, "Move the session", question, "Move", move, session.space)

    def _describe_lineage(self) -> None:
        """Offer to detach a session that continues another, and to undo that for one that is detached."""
        outline = self._window.workspace.reader.outline
        is_detached = bool(outline and outline.session.detached)
        is_joined = bool(outline and outline.session.continues)
        self.detach.setText("Re&join Its Lineage" if is_detached else "&Detach from Its Lineage")
        self.detach.setEnabled(self._has_session and (is_detached or is_joined))

    def _switch_lineage(self) -> None:
        if outline := self._window.workspace.reader.outline:
            self._controller.detach(outline.session.id, undo=outline.session.detached)

    def _lend_tools(self) -> None:
        self._are_tools_lent = True
        self.tools.setChecked(True)

    def _take_tools_back(self) -> None:
        self.tools.setChecked(self.wants_tools)
        self._are_tools_lent = False

    def _ask_for_a_citation(self) -> None:
        question = "A citation such as pn2qg2btkl#7yv2nbsb43, or a session's id:"
        widgets.ask(self._window, "Open a citation", question, "Open", self._window.follow)

    def _at_work(self, then: Callable[..., Any]) -> Callable[..., None]:
        def run(*arguments: str) -> None:
            self._window.show_page("work")
            then(*arguments)

        return run

    def _ask_where_to_export(self) -> None:
        reader = self._window.workspace.reader
        name = "-".join(re.findall(r"\w+", reader.header.title.text().lower()))[:60] or "session"
        dialog = QFileDialog(self._window, "Export as Markdown", str(Path.home() / f"{name}.md"), "Markdown (*.md)")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("md")
        dialog.fileSelected.connect(lambda path: reader.export(Path(path)))
        dialog.open()


def _add(menu: QMenu, text: str, keys: str, run: Callable[[], Any]) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: run())
    return action
