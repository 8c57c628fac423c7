"""The window's menus. Every command of the window is in one of them, with its keys."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.continue_menu import fill_continue_menu
from pantheon_desktop.ui.controller import Controller, Snapshot
from pantheon_desktop.ui.submenus import add_submenu
from pantheon_desktop.ui.window import widgets

if TYPE_CHECKING:
    from pantheon_desktop.ui.window.main import MainWindow

_DETACH = "&Detach from Its Lineage"
_REJOIN = "Re&join Its Lineage"
_RESTORE = "&Restore Session to {client}"
_MAX_FILE_NAME_CHARACTERS = 60


class Menus:
    """Fills the menu bar and the transcript's context menu, and carries out their commands."""

    def __init__(self, window: "MainWindow", controller: Controller, context_menu: QMenu) -> None:
        self._window = window
        self._controller = controller
        self._workspace = window.workspace
        self._reader = window.workspace.session_pane
        self._has_session = False
        self._session_actions: list[QAction] = []
        """The actions that are enabled only while a session is open."""
        self._tools_shown_for_match = False
        """Whether tool calls are shown only because a match was found in one."""

        menu_bar = window.menuBar()
        self._fill_file_menu(add_submenu(menu_bar, "&File"))
        self._fill_session_menu(add_submenu(menu_bar, "&Session"))
        self._fill_view_menu(add_submenu(menu_bar, "&View"))
        self._fill_go_menu(add_submenu(menu_bar, "&Go"))
        self._fill_context_menu(context_menu)

    @property
    def user_wants_tools(self) -> bool:
        """Return whether the user has chosen to see tool calls. Showing them for a match does not count."""
        return self.show_tools.isChecked() and not self._tools_shown_for_match

    def enable_session_actions(self, *, has_session: bool) -> None:
        """Enable or disable the actions that need an open session."""
        self._has_session = has_session
        for action in self._session_actions:
            action.setEnabled(has_session)
        self._update_session_labels()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Update the actions that reflect the state of sync, archiving and monitoring."""
        self._sync.setEnabled(bool(snapshot.status.syncs))
        self.pause.setChecked(snapshot.status.paused)
        self._monitor.setChecked(self._reader.session_id in snapshot.monitored)

    # Building the menus

    def _fill_file_menu(self, menu: QMenu) -> None:
        window = self._window
        self._open_citation = _add_action(menu, "&Open a Citation…", self._ask_for_citation, "Ctrl+O")
        _add_action(menu, "&Import…", window.importer.choose_files, "Ctrl+I")
        _add_action(menu, "Import a Copied Con&versation…", window.importer.import_clipboard, "Ctrl+Shift+V")
        self._export = self._add_session_action(menu, "&Export as Markdown…", self._ask_where_to_export, "Ctrl+E")
        menu.addSeparator()

        self._sync = _add_action(menu, "Sync &Now", self._controller.sync_now, "F5")
        self.pause = _add_action(menu, "Pause &Archiving", self._toggle_pause)
        self.pause.setCheckable(True)
        _add_action(menu, "&Settings", partial(window.show_page, "settings"), "Ctrl+,")
        _add_action(menu, "&Problems", partial(window.show_page, "problems"), "Ctrl+Shift+M")
        menu.addSeparator()

        _add_action(menu, "&Close the Window", window.close, "Ctrl+W")
        _add_action(menu, "&Quit Pantheon", QCoreApplication.quit, "Ctrl+Q")

    def _fill_session_menu(self, menu: QMenu) -> None:
        add = partial(self._add_session_action, menu)
        menu.aboutToShow.connect(self._update_session_labels)

        self.preview = _add_action(menu, "&Preview the Handoff", self._toggle_preview, "Ctrl+J")
        self.preview.setCheckable(True)
        add("Copy the &Handoff", self._window.hand_off, "Ctrl+Shift+H")
        self._hand_off_from_turn = add("Hand Off from This &Turn", self._preview_from_turn, "Ctrl+Shift+J")
        self.continue_in = add_submenu(menu, "C&ontinue in")
        self.continue_in.aboutToShow.connect(self._list_clients)
        self._session_actions.append(self.continue_in.menuAction())
        self._monitor = add("&Notify Me When It Needs a Handoff", self._toggle_monitoring)
        self._monitor.setCheckable(True)
        menu.addSeparator()

        self._copy_text = add("&Copy the Text", self._workspace.copy_text, "Ctrl+C")
        self._copy_citation = add("Copy the C&itation", self._reader.copy_citation, "Ctrl+Shift+C")
        self._open_turn = add("Open the &Whole Turn", self._reader.open_whole_turn, "Ctrl+Return")
        menu.addSeparator()

        self._rename = add("Rena&me…", self._ask_for_title, "Ctrl+R")
        add("Move to Another S&pace…", self._ask_for_space)
        self.detach = _add_action(menu, _DETACH, self._toggle_detached)
        self._restore = add(_RESTORE.format(client="Its Client"), self._restore_session)
        add("&Forget…", self._window.forget_session)

    def _fill_view_menu(self, menu: QMenu) -> None:
        self.show_tools = _add_ticked_option(menu, "&Tool Calls and Notices", "Ctrl+T")
        self.show_tools.toggled.connect(lambda shown: self._reader.set_tools_hidden(not shown))
        self.show_tools.triggered.connect(self._on_tools_chosen)
        self._reader.tools_needed.connect(self._show_tools_for_match)
        self._reader.find_bar.closed.connect(self._restore_tools_choice)

        self.show_chart = _add_ticked_option(menu, "Context &Chart", "Ctrl+Shift+T")
        self.show_chart.toggled.connect(self._reader.set_chart_visible)

    def _fill_go_menu(self, menu: QMenu) -> None:
        add = partial(self._add_session_action, menu)
        find_bar = self._reader.find_bar

        _add_action(menu, "&Search Everything", self._window.focus_search, "Ctrl+K")
        add("&Find in This Session", find_bar.open, "Ctrl+F")
        add("Next &Match", partial(find_bar.step, 1), "F3")
        add("Previous M&atch", partial(find_bar.step, -1), "Shift+F3")
        menu.addSeparator()

        add("&Previous Prompt", partial(self._reader.step_prompt, -1), "Alt+Up")
        add("&Next Prompt", partial(self._reader.step_prompt, 1), "Alt+Down")
        menu.addSeparator()

        _add_action(menu, "&List", self._go_to_list, "Ctrl+1")
        _add_action(menu, "&Transcript", self._go_to_transcript, "Ctrl+2")
        _add_action(menu, "Memor&y, Skills and Threads", partial(self._window.show_page, "memory"), "Ctrl+3")

    def _fill_context_menu(self, menu: QMenu) -> None:
        menu.aboutToShow.connect(self._update_session_labels)
        groups = [
            [self._copy_text, self._copy_citation, self._open_turn, self._hand_off_from_turn],
            [self.show_tools, self.show_chart],
            [self._rename, self.detach],
            [self._open_citation, self._export],
        ]
        for actions in groups:
            menu.addActions(actions)
            menu.addSeparator()

    def _add_session_action(self, menu: QMenu, text: str, run: Callable[[], Any], keys: str = "") -> QAction:
        """Add an action that is enabled only while a session is open."""
        action = _add_action(menu, text, run, keys)
        self._session_actions.append(action)
        return action

    # The File menu

    def _ask_for_citation(self) -> None:
        question = "A citation such as pn2qg2btkl#7yv2nbsb43, or a session's id:"
        widgets.ask_for_line(self._window, "Open a citation", question, "Open", self._window.open_citation)

    def _ask_where_to_export(self) -> None:
        words = re.findall(r"\w+", self._reader.header.title_label.text().lower())
        name = "-".join(words)[:_MAX_FILE_NAME_CHARACTERS] or "session"

        dialog = QFileDialog(self._window, "Export as Markdown", str(Path.home() / f"{name}.md"), "Markdown (*.md)")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("md")
        dialog.fileSelected.connect(lambda path: self._reader.export(Path(path)))
        dialog.open()

    def _toggle_pause(self) -> None:
        self._controller.pause(self.pause.isChecked())

    # The Session menu

    def _loaded_session(self) -> SessionView | None:
        """Return the open session, or None until a session has loaded."""
        outline = self._reader.outline
        return outline.session if outline else None

    def _update_session_labels(self) -> None:
        """Name the open session's client, and offer to detach the session or to rejoin its lineage."""
        session = self._loaded_session()
        client = labels.escape_for_menu(label_of(session.client)) if session else "Its Client"
        self._restore.setText(_RESTORE.format(client=client))

        is_detached = bool(session and session.detached)
        is_joined = bool(session and session.continues)
        self.detach.setText(_REJOIN if is_detached else _DETACH)
        self.detach.setEnabled(self._has_session and (is_detached or is_joined))

    def _toggle_preview(self) -> None:
        self._workspace.show_handoff(self.preview.isChecked())

    def _preview_from_turn(self) -> None:
        self._workspace.show_handoff(True, self._reader.citation)

    def _list_clients(self) -> None:
        """Fill the "Continue in" menu for the open session."""
        if entry := self._workspace.timeline_pane.find_entry(self._reader.session_id or ""):
            fill_continue_menu(self.continue_in, self._controller, entry.id, entry.client)

    def _toggle_monitoring(self) -> None:
        if self._reader.session_id:
            self._controller.set_monitoring(self._reader.session_id, self._monitor.isChecked())

    def _ask_for_title(self) -> None:
        if session := self._loaded_session():
            question = "New title. Leave it empty to go back to the original title:"
            rename = partial(self._controller.rename, session.id)
            widgets.ask_for_line(self._window, "Rename the session", question, "Rename", rename, session.title)

    def _ask_for_space(self) -> None:
        if session := self._loaded_session():
            question = "Move the session, with its subagents and forks, to this space. A new name creates a space:"
            move = partial(self._controller.move_session, session.id)
            widgets.ask_for_line(self._window, "Move the session", question, "Move", move, session.space)

    def _toggle_detached(self) -> None:
        if session := self._loaded_session():
            self._controller.detach(session.id, undo=session.detached)

    def _restore_session(self) -> None:
        if self._reader.session_id:
            self._controller.restore(self._reader.session_id)

    # The View menu

    def _show_tools_for_match(self) -> None:
        self._tools_shown_for_match = True
        self.show_tools.setChecked(True)

    def _on_tools_chosen(self) -> None:
        """Treat the option as the user's own choice, now that they have clicked it."""
        self._tools_shown_for_match = False

    def _restore_tools_choice(self) -> None:
        """Hide tool calls again if they were shown only for a match."""
        self.show_tools.setChecked(self.user_wants_tools)
        self._tools_shown_for_match = False

    # The Go menu

    def _go_to_list(self) -> None:
        self._window.show_page("work")
        self._workspace.focus_list()

    def _go_to_transcript(self) -> None:
        self._window.show_page("work")
        self._reader.setFocus()


def _add_action(menu: QMenu, text: str, run: Callable[[], Any], keys: str = "") -> QAction:
    """Add an action that calls `run` with no arguments."""
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: run())
    return action


def _add_ticked_option(menu: QMenu, text: str, keys: str) -> QAction:
    """Add an action that can be ticked, and that starts ticked."""
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.setCheckable(True)
    action.setChecked(True)
    return action
