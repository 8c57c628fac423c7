"""Lists the threads with other models, and continues one."""

from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import clip, counted
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import BrowsingPage, heading
from pantheon_desktop.ui.window.theme import font
from pantheon_desktop.ui.window.times import short_time

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.consult.threads import ThreadView

_ABOUT = "Conversations with other models. Any agent can continue one by its id, even after losing its own context."


class ThreadsPage(BrowsingPage["ThreadView"]):
    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, "Threads")
        self.text = widgets.text_box("The thread")
        self.text.setFont(font())
        self.prompt, self.model = (
            widgets.named(QLineEdit(maxLength=400_000), "Prompt"),
            widgets.named(QComboBox(), "Model"),
        )
        self.model.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.prompt.returnPressed.connect(self._send)
        self.send = widgets.button("Send", self._send, "primary")
        self.new = widgets.button("New…", lambda: widgets.ask(self, "New thread", "Your question:", "Send", self._ask))
        self._changes.failed.connect(lambda: self._set_waiting(False))
        links = widgets.row(
            widgets.button(
                "Open its transcript", lambda: self.cited.emit(self.chosen.id) if self.chosen else None, "link"
            ),
            widgets.button("Copy its id", self._copy, "link"),
            1,
            gap=16,
        )
        sending = widgets.stretch(widgets.row(self.model, self.send), self.model)
        detail = widgets.column(self.text, links, self.prompt, sending)
        self._lay_out(heading("Threads", _ABOUT, self.new), widgets.stretch(detail, self.text))

    def refresh(self) -> None:
        def read() -> "tuple[list[str], list[ThreadView]]":
            return self._app.settings().models, self._app.models.threads()

        def show(found: "tuple[list[str], list[ThreadView]]") -> None:
            self.model.clear()
            self.model.addItems(found[0])
            self._set_waiting(self._changes.is_busy)
            advice = (
                "Ask an agent to consult another model." if found[0] else "First add a model, in Settings > Models."
            )
            self.placeholder.say("No threads yet", advice)
            self._show(found[1])

        self._listing.ask(read, show)

    def _describe(self, row: "ThreadView") -> tuple[str, str, str]:
        facts = (row.state.capitalize(), counted(row.turns, "turn"), row.space, short_time(row.updated))
        return row.id, row.title, " · ".join(facts)

    def _open(self, row: "ThreadView") -> None:
        def read() -> str:
            said = (turn for turn in self._app.show(row.id).turns if turn.tool and not turn.artifact)
            return "\n\n".join(f"{turn.tool}:\n{clip(turn.text, 6000)}" for turn in said)

        def show(text: str) -> None:
            self.text.setPlainText(text)
            self.text.moveCursor(QTextCursor.MoveOperation.End)

        self.prompt.setPlaceholderText("Continue it" if row.state == "live" else "Start a new thread from it")
        self.model.setCurrentText(row.model or "")
        self._reading.ask(read, show)

    def _send(self) -> None:
        if (thread := self.chosen) and self.send.isEnabled():
            self._ask(
                self.prompt.text(), **{"continuation_id" if thread.state == "live" else "from_session": thread.id}
            )

    def _ask(self, prompt: str, **thread: Any) -> None:
        def done(answer: Any) -> None:
            self._wanted = answer.continuation_id
            self.prompt.clear()

        self._set_waiting(True)
        self._change(partial(self._app.models.consult, prompt, model=self.model.currentText() or None, **thread), done)

    def _set_waiting(self, is_waiting: bool) -> None:
        self.send.setText("Waiting…" if is_waiting else "Send")
        self.prompt.setReadOnly(is_waiting)
        for control in (self.send, self.new):
            control.setEnabled(not is_waiting and bool(self.model.count()))

    def _copy(self) -> None:
        if thread := self.chosen:
            QApplication.clipboard().setText(thread.id)
            self.said.emit(f"Copied {thread.id}. Give it to an agent as the continuation_id.")
