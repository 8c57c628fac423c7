"""The handoff as it would be copied, and the means to correct it."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QLineEdit, QMenu, QStackedWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.records import Action
from pantheon_desktop.core.settings import MAX_BUDGET, MIN_BUDGET
from pantheon_desktop.handoff.state.amendments import ADDED, EDITED
from pantheon_desktop.handoff.state.items import CONSTRAINTS, DECISIONS, MOST_TYPED_BYTES, OPEN, REJECTED
from pantheon_desktop.handoff.targets import TARGETS
from pantheon_desktop.query.views import WorkingState
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.handoff.item_list import ItemList
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

_ADDITIONS = {CONSTRAINTS: "A rule", DECISIONS: "A decision", REJECTED: "Something rejected", OPEN: "An open question"}


class HandoffPane(widgets.Pane):
    cited = Signal(str)
    said = Signal(str)
    closed = Signal()

    def __init__(self, app: Pantheon, controller: Controller, theme: Theme) -> None:
        super().__init__()
        self._app, self._controller = app, controller
        self.reference = ""
        """The session, with the turn at which to hand off if that is not the latest."""
        self.state: WorkingState | None = None
        self._chosen_budget: int | None = None
        self._shown = ""
        self._struck: list[str] = []
        self._lane, self._changes = TaskRunner(self), TaskRunner(self)
        self._lane.failed.connect(self._show_failure)
        self._changes.failed.connect(self.said)
        self._pause = QTimer(self, singleShot=True, interval=200)
        self._pause.timeout.connect(self._load)
        self.items = ItemList(theme)
        self.items.selectionModel().currentChanged.connect(self._enable_buttons)
        self.items.activated.connect(self._follow)
        self.items.pressed_key.connect(self._on_key)
        self.text = widgets.text_box("The handoff's text", 0.88)
        self.text.setStyleSheet("border: 0; border-radius: 0; background: transparent")
        self.placeholder = widgets.Placeholder()
        self._stack = QStackedWidget()
        for page in (self.placeholder, self.items, self.text):
            self._stack.addWidget(page)
        widgets.fill(self, self._make_top(theme), self._stack, self._make_bottom(), grows=self._stack)
        self._enable_buttons()
        self.entrance = self.target

    def _make_top(self, theme: Theme) -> QFrame:
        self.target = widgets.named(QComboBox(), "Hand off for")
        self.target.addItem("For any agent")
        for target in TARGETS:
            self.target.addItem(f"For {target.label}", target.name)
        self.target.insertSeparator(self.target.count())
        self.target.activated.connect(self._on_target)
        self.budget = widgets.NumberBox("Budget in tokens", MIN_BUDGET, MAX_BUDGET, 250, " tokens")
        self.budget.valueChanged.connect(self._on_budget)
        self.as_text = QCheckBox("E&xact text")
        self.everything = QCheckBox("Show what was c&ut")
        for box in (self.as_text, self.everything):
            box.toggled.connect(lambda: self._show(self.state))
        latest = widgets.button("Use the latest", lambda: self.open(Citation.parse(self.reference).session), "quiet")
        turn = widgets.button("As of an earlier turn", lambda: self.cited.emit(self.reference), "link")
        turn.setToolTip("Show that turn")
        self.earlier = widgets.row(turn, 1, latest, margins=(10, 2, 2, 2), name="banner")
        title = widgets.row(
            widgets.label("Handoff", scale=1.2, bold=True),
            1,
            widgets.IconButton(theme, "close", "Close the handoff", self.closed.emit),
        )
        choices = widgets.stretch(widgets.row(self.target, self.budget), self.target)
        views = widgets.row(self.as_text, self.everything, 1, gap=14)
        return widgets.column(title, self.earlier, choices, views, margins=(16, 12, 12, 10), name="header")

    def _make_bottom(self) -> QFrame:
        self.source = widgets.button("Source", self._follow, "quiet")
        self.pin = widgets.button("Pin", self._toggle_pin, "quiet")
        self.edit = widgets.button("Edit…", self._ask_for_an_edit, "quiet")
        self.strike = widgets.button("Strike", self._toggle_strike, "quiet")
        tips = {
            self.source: "Show the turn that it quotes (Enter)",
            self.pin: "Keep it in every handoff of this lineage (P)",
            self.edit: "Put your own words in its place (F2)",
            self.strike: "Leave it out of every handoff of this lineage (Delete)",
        }
        for button, tip in tips.items():
            button.setToolTip(tip)
        self.add = widgets.button("Add", lambda: None, "quiet")
        self.add.setToolTip("Add an item in your own words")
        self.add.setMenu(additions := QMenu(self.add))
        for section, name in _ADDITIONS.items():
            additions.addAction(f"{name}…", partial(self._ask_for_an_addition, section))
        self.next_step = widgets.named(QLineEdit(placeholderText="What comes next? (optional)"), "What comes next")
        self.next_step.setMaxLength(MOST_TYPED_BYTES // 4)
        self.next_step.textEdited.connect(lambda: self._pause.start(400))
        self.next_step.returnPressed.connect(self.copy_handoff)
        self.size_label = widgets.OneLine(tone="muted")
        self.copy = widgets.button("&Copy handoff", self.copy_handoff, "primary")
        end = widgets.stretch(widgets.row(self.size_label, self.copy, margins=(8, 0, 4, 0)), self.size_label)
        return widgets.column(
            widgets.row(*tips, 1, self.add, gap=2),
            widgets.row(self.next_step, margins=(8, 0, 4, 0)),
            end,
            margins=(8, 6, 8, 10),
            gap=6,
            name="footer",
        )

    def offer_profiles(self, names: list[str]) -> None:
        for name in names:
            if name != "general" and self.target.findData(name) < 0:
                self.target.addItem("As a pointer" if name == "pointer" else f"With the profile “{name}”", name)

    def open(self, reference: str) -> None:
        if reference != self.reference:
            self.reference, self.state, self._struck = reference, None, []
            self.next_step.clear()
            self.earlier.setVisible(Citation.parse(reference).turn is not None)
            self._lane.cancel()
            self.placeholder.say("", "Working out what still holds…")
            self._show(None)
        self._pause.start(0 if not self._lane.is_busy else 200)

    def refresh(self) -> None:
        if (
            self.isVisible()
            and self.reference
            and Citation.parse(self.reference).turn is None
            and not self._pause.isActive()
        ):
            self._pause.start(1000)

    def copy_item(self) -> None:
        if item := self.items.item:
            QGuiApplication.clipboard().setText(f"{item.text} [{item.citation}]" if item.citation else item.text)
            self.said.emit("Copied the item.")

    def copy_handoff(self) -> None:
        self.budget.interpretText()
        self._controller.hand_off(self.reference, self.target.currentData(), self._chosen_budget, self.next_step.text())

    def _load(self) -> None:
        reference, target, budget = self.reference, self.target.currentData(), self._chosen_budget
        ask = partial(self._app.state, reference, target=target, budget=budget, next_step=self.next_step.text())
        self._lane.ask(ask, self._show)

    def _show(self, state: WorkingState | None) -> None:
        self.state = state
        has_items = bool(state and (state.struck or any(item.role != "branch" for item in state.items)))
        for control in (self.copy, self.add, self.next_step):
            control.setEnabled(has_items)
        self.everything.setEnabled(not self.as_text.isChecked())
        self.size_label.setText(f"{state.tokens:,} of {state.budget:,} tokens" if state and has_items else "")
        if state:
            self.budget.blockSignals(True)
            if not self.budget.hasFocus():
                self.budget.setValue(state.budget)
            self.budget.blockSignals(False)
            self.placeholder.say("Nothing to hand off", "Nothing has been said in this session yet.")
            self._stack.setCurrentWidget(self.text if self.as_text.isChecked() else self.items)
            self.items.show_state(
                state, everything=self.everything.isChecked(), keep_place=self._shown == self.reference
            )
            if self.as_text.isChecked() and self.text.toPlainText() != state.text:
                self.text.setPlainText(state.text)
            self._shown = self.reference
        if not has_items:
            self._stack.setCurrentWidget(self.placeholder)
        self._enable_buttons()

    def _show_failure(self, message: str) -> None:
        self._show(None)
        self.placeholder.say("The handoff could not be made", message, "Try again", self._load)

    def _on_target(self) -> None:
        self._chosen_budget = None  # Each target has a size of its own.
        self._pause.start(0)

    def _on_budget(self, budget: int) -> None:
        self._chosen_budget = budget
        self._pause.start(200)

    def _enable_buttons(self) -> None:
        item = self.items.item if self._stack.currentWidget() is self.items else None
        is_struck = bool(item and item.id in self.items.struck)
        self.source.setEnabled(bool(item and item.citation))
        self.strike.setEnabled(bool(item))
        for button in (self.pin, self.edit):
            button.setEnabled(bool(item) and not is_struck)
        undo = {EDITED: "Undo the edit", ADDED: "Remove"}.get(item.label if item else "", "Unpin")
        self.pin.setText(undo if item and item.pinned and not is_struck else "Pin")
        self.strike.setText("Restore" if is_struck else "Strike")

    def _on_key(self, key: Qt.Key) -> None:
        buttons = {Qt.Key.Key_P: self.pin, Qt.Key.Key_F2: self.edit}
        if key != Qt.Key.Key_Undo:
            buttons.get(key, self.strike).click()
        elif self._struck:
            self._amend(self._struck.pop(), "restore")

    def _follow(self) -> None:
        if (item := self.items.item) and item.citation:
            self.cited.emit(item.citation)

    def _toggle_pin(self) -> None:
        if item := self.items.item:
            self._amend(item.id, "restore" if item.pinned else "pin")

    def _toggle_strike(self) -> None:
        if item := self.items.item:
            if item.id in self.items.struck:
                self._amend(item.id, "restore")
            else:
                self._amend(item.id, "strike")
                self._struck.append(item.id)
                self.said.emit("Struck from the handoffs of this lineage. Ctrl+Z brings it back.")

    def _ask_for_an_edit(self) -> None:
        if item := self.items.item:
            question = "Your words take its place, in this handoff and in later ones."
            widgets.ask_for_prose(
                self, "Edit the item", question, "Save", partial(self._amend, item.id, "edit"), item.text
            )

    def _ask_for_an_addition(self, section: str) -> None:
        def add(text: str) -> None:
            self._changes.order(partial(self._app.add_item, self.reference, section, text), self._after_a_change)

        question = "It stands in this handoff and in later ones, in your words."
        widgets.ask_for_prose(self, _ADDITIONS[section], question, "Add", add)

    def _amend(self, item: str, action: Action, text: str = "") -> None:
        self._changes.order(partial(self._app.amend, self.reference, item, action, text), self._after_a_change)

    def _after_a_change(self, _item: object) -> None:
        self._controller.commit_soon()
        self._pause.start(0)
