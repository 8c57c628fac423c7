"""The pane that previews a handoff as it would be copied."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QLineEdit, QStackedWidget, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.settings import MAX_BUDGET, MIN_BUDGET
from pantheon_desktop.handoff.state.items import MAX_TYPED_BYTES
from pantheon_desktop.handoff.targets import TARGETS
from pantheon_desktop.query.views import WorkingState
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.window import font_scales, widgets
from pantheon_desktop.ui.window.handoff.item_list import ItemList
from pantheon_desktop.ui.window.handoff.item_toolbar import ItemToolbar
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

# A handoff can take a second to prepare, so a burst of changes waits to be loaded together.
_NO_DELAY_MS = 0
_BUSY_DELAY_MS = 200
_BUDGET_DELAY_MS = 200
_TYPING_DELAY_MS = 400
_NEW_TURNS_DELAY_MS = 1000

_BUDGET_STEP_TOKENS = 250
_MAX_NEXT_STEP_CHARS = MAX_TYPED_BYTES // 4  # A character takes up to four bytes.

_HEADER_MARGINS_PX = (16, 12, 12, 10)
_BANNER_MARGINS_PX = (10, 2, 2, 2)
_CHECKBOX_GAP_PX = 14
_FOOTER_MARGINS_PX = (8, 6, 8, 10)
_FOOTER_ROW_MARGINS_PX = (8, 0, 4, 0)
_FOOTER_GAP_PX = 6


class HandoffPane(widgets.Pane):
    """Shows a session's handoff, as items or as text, for the target and budget that the user chooses."""

    citation_requested = Signal(str)
    """The user asked to see the turn with this citation."""
    message_posted = Signal(str)
    """Carries a message for the status bar."""
    close_requested = Signal()

    def __init__(self, app: Pantheon, controller: Controller, theme: Theme) -> None:
        super().__init__()
        self._app = app
        self._controller = controller
        self.reference = ""
        """The session's id, or the citation of a turn if the handoff is made as of that turn."""
        self.state: WorkingState | None = None
        """The handoff on display, or None if it is still being prepared or could not be made."""
        self._listed_reference = ""
        """The reference whose items are in the list. It lags behind `reference` during a load."""
        self._chosen_budget: int | None = None
        """The budget that the user set, or None for the target's default."""

        self._loader = TaskRunner(self)
        self._loader.failed.connect(self._show_failure)
        self._load_timer = QTimer(self, singleShot=True)
        self._load_timer.timeout.connect(self._load)

        self._build_pages(theme)
        widgets.fill(self, self._build_header(theme), self._pages, self._build_footer(), grows=self._pages)
        self.focus_target = self.target_box

    def _build_pages(self, theme: Theme) -> None:
        self._placeholder = widgets.Placeholder()
        self.item_list = ItemList(theme)
        self._text_view = widgets.read_only_text_box("The handoff's text", font_scales.HANDOFF_TEXT)
        self._text_view.setStyleSheet("border: 0; border-radius: 0; background: transparent")

        self._pages = QStackedWidget()
        for page in (self._placeholder, self.item_list, self._text_view):
            self._pages.addWidget(page)

    def _build_header(self, theme: Theme) -> QFrame:
        title = widgets.label("Handoff", scale=font_scales.TITLE, bold=True)
        close_button = widgets.IconButton(theme, "close", "Close the preview", self.close_requested.emit)
        self._earlier_turn_banner = self._build_earlier_turn_banner()
        return widgets.column(
            widgets.row(title, 1, close_button),
            self._earlier_turn_banner,
            self._build_target_row(),
            self._build_view_options(),
            margins=_HEADER_MARGINS_PX,
            name="header",
        )

    def _build_earlier_turn_banner(self) -> QFrame:
        turn_link = widgets.button(
            "As of an earlier turn", lambda: self.citation_requested.emit(self.reference), "link"
        )
        turn_link.setToolTip("Show that turn")
        latest_button = widgets.button("Use the latest turn", self._open_at_latest_turn, "quiet")
        return widgets.row(turn_link, 1, latest_button, margins=_BANNER_MARGINS_PX, name="banner")

    def _build_target_row(self) -> QFrame:
        self.target_box = widgets.named(QComboBox(), "Hand off for")
        self.target_box.addItem("For any agent")
        for target in TARGETS:
            self.target_box.addItem(f"For {target.label}", target.name)
        self.target_box.insertSeparator(self.target_box.count())  # Profiles are added below the separator.
        self.target_box.activated.connect(self._on_target_changed)

        self._budget_box = widgets.NumberBox("Budget in tokens", MIN_BUDGET, MAX_BUDGET, _BUDGET_STEP_TOKENS, " tokens")
        self._budget_box.valueChanged.connect(self._on_budget_changed)
        return widgets.stretch(widgets.row(self.target_box, self._budget_box), self.target_box)

    def _build_view_options(self) -> QFrame:
        self._exact_text_checkbox = QCheckBox("E&xact text")
        self._left_out_checkbox = QCheckBox("Show left-o&ut items")
        for checkbox in (self._exact_text_checkbox, self._left_out_checkbox):
            checkbox.toggled.connect(lambda: self._show_state(self.state))
        return widgets.row(self._exact_text_checkbox, self._left_out_checkbox, 1, gap=_CHECKBOX_GAP_PX)

    def _build_footer(self) -> QFrame:
        self.toolbar = ItemToolbar(self._app, self.item_list)
        self.toolbar.citation_requested.connect(self.citation_requested)
        self.toolbar.message_posted.connect(self.message_posted)
        self.toolbar.items_changed.connect(self._on_items_changed)
        return widgets.column(
            self.toolbar,
            self._build_next_step_row(),
            self._build_copy_row(),
            margins=_FOOTER_MARGINS_PX,
            gap=_FOOTER_GAP_PX,
            name="footer",
        )

    def _build_next_step_row(self) -> QFrame:
        box = QLineEdit(placeholderText="What comes next? (optional)", maxLength=_MAX_NEXT_STEP_CHARS)
        self._next_step_box = widgets.named(box, "What comes next")
        self._next_step_box.textEdited.connect(lambda: self._load_timer.start(_TYPING_DELAY_MS))
        self._next_step_box.returnPressed.connect(self.copy_handoff)
        return widgets.row(self._next_step_box, margins=_FOOTER_ROW_MARGINS_PX)

    def _build_copy_row(self) -> QFrame:
        self._size_label = widgets.ElidedLabel(tone="muted")
        self._copy_button = widgets.button("&Copy handoff", self.copy_handoff, "primary")
        row = widgets.row(self._size_label, self._copy_button, margins=_FOOTER_ROW_MARGINS_PX)
        return widgets.stretch(row, self._size_label)

    def add_profiles(self, names: list[str]) -> None:
        """Add the profiles that are not yet listed to the box of targets."""
        for name in names:
            # The general profile is already listed, as "For any agent".
            if name != "general" and self.target_box.findData(name) < 0:
                label = "As a pointer" if name == "pointer" else f"With the profile “{name}”"
                self.target_box.addItem(label, name)

    def open(self, reference: str) -> None:
        """Load the handoff of a session. If `reference` cites a turn, the handoff leaves out all later turns."""
        if reference != self.reference:
            self.reference = reference
            self.toolbar.set_reference(reference)
            self._next_step_box.clear()
            self._earlier_turn_banner.setVisible(self._is_at_earlier_turn())
            self._loader.cancel()
            self._placeholder.show_message("", "Preparing the handoff…")
            self._show_state(None)
        self._load_timer.start(_BUSY_DELAY_MS if self._loader.is_busy else _NO_DELAY_MS)

    def refresh(self) -> None:
        """Load the handoff again soon, because its session has changed. A handoff of an earlier turn is left alone."""
        follows_session = bool(self.reference) and not self._is_at_earlier_turn()
        if follows_session and self.isVisible() and not self._load_timer.isActive():
            self._load_timer.start(_NEW_TURNS_DELAY_MS)

    def copy_item(self) -> None:
        """Copy the selected item's text and citation to the clipboard."""
        if item := self.item_list.selected_item:
            text = f"{item.text} [{item.citation}]" if item.citation else item.text
            QGuiApplication.clipboard().setText(text)
            self.message_posted.emit("Copied the item.")

    def copy_handoff(self) -> None:
        """Make the handoff with the pane's target, budget and next step, and copy it to the clipboard."""
        self._budget_box.interpretText()  # A budget that is still being typed counts too.
        target = self.target_box.currentData()
        self._controller.hand_off(self.reference, target, self._chosen_budget, self._next_step_box.text())

    def _is_at_earlier_turn(self) -> bool:
        return Citation.parse(self.reference).turn is not None

    # Loading and showing the handoff

    def _load(self) -> None:
        prepare = partial(
            self._app.state,
            self.reference,
            target=self.target_box.currentData(),
            budget=self._chosen_budget,
            next_step=self._next_step_box.text(),
        )
        self._loader.run_latest(prepare, self._show_state)

    def _show_state(self, state: WorkingState | None) -> None:
        """Show a handoff. With None, show the placeholder and whatever message it has been given."""
        self.state = state
        has_content = state is not None and _has_content(state)
        for control in (self._copy_button, self.toolbar.add_button, self._next_step_box):
            control.setEnabled(has_content)
        self._left_out_checkbox.setEnabled(not self._exact_text_checkbox.isChecked())
        self._size_label.setText(f"{state.tokens:,} of {state.budget:,} tokens" if state and has_content else "")
        self._pages.setCurrentWidget(self._chosen_view() if has_content else self._placeholder)

        if state:
            self._placeholder.show_message("Nothing to hand off", "Nothing has been said in this session yet.")
            self._show_budget(state.budget)
            self._fill_views(state)
        self.toolbar.update_buttons()

    def _chosen_view(self) -> QWidget:
        return self._text_view if self._exact_text_checkbox.isChecked() else self.item_list

    def _show_budget(self, budget: int) -> None:
        """Put the budget in force into its box, unless the user is in the box. This does not count as a choice."""
        if not self._budget_box.hasFocus():
            with QSignalBlocker(self._budget_box):
                self._budget_box.setValue(budget)

    def _fill_views(self, state: WorkingState) -> None:
        is_same_handoff = self._listed_reference == self.reference
        self.item_list.show_state(state, with_left_out=self._left_out_checkbox.isChecked(), keep_place=is_same_handoff)
        self._listed_reference = self.reference

        # Setting the same text again would lose the scroll position.
        if self._exact_text_checkbox.isChecked() and self._text_view.toPlainText() != state.text:
            self._text_view.setPlainText(state.text)

    def _show_failure(self, message: str) -> None:
        self._show_state(None)
        self._placeholder.show_message("The handoff could not be made", message, "Try again", self._load)

    # Responding to the user

    def _open_at_latest_turn(self) -> None:
        self.open(Citation.parse(self.reference).session)

    def _on_target_changed(self) -> None:
        self._chosen_budget = None  # Each target has a default budget of its own.
        self._load_timer.start(_NO_DELAY_MS)

    def _on_budget_changed(self, budget: int) -> None:
        self._chosen_budget = budget
        self._load_timer.start(_BUDGET_DELAY_MS)

    def _on_items_changed(self) -> None:
        self._controller.commit_soon()
        self._load_timer.start(_NO_DELAY_MS)


def _has_content(state: WorkingState) -> bool:
    """Return whether a state has any item, struck or not, other than the name of the git branch."""
    return bool(state.struck) or any(item.role != "branch" for item in state.items)
