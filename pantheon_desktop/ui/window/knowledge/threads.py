"""The page that lists the threads with other models, and starts or continues them."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QApplication, QComboBox, QFrame, QLineEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import clip, counted
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import ListPage, ListRow
from pantheon_desktop.ui.window.page_parts import heading
from pantheon_desktop.ui.window.theme import font
from pantheon_desktop.ui.window.times import date_and_time

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.consult.service import ModelAnswer
    from pantheon_desktop.knowledge.consult.threads import ThreadView

_ABOUT = "Conversations with other models. Any agent can continue one by its id, even after losing its own context."
_MAX_PROMPT_CHARACTERS = 400_000  # The longest prompt that `consult` accepts.
_MAX_TURN_CHARACTERS = 6000
_LINK_GAP_PX = 16


class _Listing(NamedTuple):
    """The threads, and the models that are set up."""

    models: list[str]
    threads: "list[ThreadView]"


class ThreadsPage(ListPage["ThreadView"]):
    """Lists the threads, beside the selected thread's text and a box for the next prompt."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, "Threads")
        self._changes.failed.connect(lambda: self._set_waiting(False))
        self._new_button = widgets.button("New…", self._ask_for_first_prompt)
        self._lay_out(heading("Threads", _ABOUT, self._new_button), details=self._build_details())

    def refresh(self) -> None:
        self._list_reads.run_latest(self._read_listing, self._show_listing)

    def _build_details(self) -> QFrame:
        self._text = widgets.read_only_text_box("The thread")
        self._text.setFont(font())
        transcript_link = widgets.button("Open its transcript", self._open_transcript, "link")
        copy_link = widgets.button("Copy its id", self._copy_id, "link")
        links = widgets.row(transcript_link, copy_link, 1, gap=_LINK_GAP_PX)

        self._prompt = widgets.named(QLineEdit(maxLength=_MAX_PROMPT_CHARACTERS), "Prompt")
        self._prompt.returnPressed.connect(self._send)
        self._model = widgets.named(QComboBox(), "Model")
        self._model.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._send_button = widgets.button("Send", self._send, "primary")
        send_row = widgets.stretch(widgets.row(self._model, self._send_button), self._model)

        return widgets.stretch(widgets.column(self._text, links, self._prompt, send_row), self._text)

    # Reading

    def _read_listing(self) -> _Listing:
        return _Listing(self._app.settings().models, self._app.models.threads())

    def _show_listing(self, listing: _Listing) -> None:
        self._model.clear()
        self._model.addItems(listing.models)
        self._set_waiting(self._changes.is_busy)

        if listing.models:
            self._placeholder.show_message("No threads yet", "Ask an agent to consult another model.")
        else:
            self._placeholder.show_message("No threads yet", "First add a model, in Settings > Models.")
        self._show_items(listing.threads)

    def _row_for(self, item: "ThreadView") -> ListRow:
        facts = (item.state.capitalize(), counted(item.turns, "turn"), item.space, date_and_time(item.updated))
        return ListRow(item.id, item.title, " · ".join(facts))

    def _open_item(self, item: "ThreadView") -> None:
        is_live = item.state == "live"
        self._prompt.setPlaceholderText("Continue this thread" if is_live else "Start a new thread from this one")
        self._model.setCurrentText(item.model or "")
        self._detail_reads.run_latest(partial(self._read_text, item.id), self._show_text)

    def _read_text(self, thread_id: str) -> str:
        """Return a thread's questions and answers, without attached files. A turn's `tool` names its speaker."""
        messages = [turn for turn in self._app.show(thread_id).turns if turn.tool and not turn.artifact]
        return "\n\n".join(f"{turn.tool}:\n{clip(turn.text, _MAX_TURN_CHARACTERS)}" for turn in messages)

    def _show_text(self, text: str) -> None:
        self._text.setPlainText(text)
        self._text.moveCursor(QTextCursor.MoveOperation.End)

    def _open_transcript(self) -> None:
        if thread := self._selected_item():
            self.citation_chosen.emit(thread.id)

    def _copy_id(self) -> None:
        if thread := self._selected_item():
            QApplication.clipboard().setText(thread.id)
            self.message_posted.emit(f"Copied {thread.id}. Give it to an agent as the continuation_id.")

    # Asking a model

    def _ask_for_first_prompt(self) -> None:
        widgets.ask_for_line(self, "New thread", "Your question:", "Send", lambda prompt: self._consult(prompt))

    def _send(self) -> None:
        """Continue the selected thread, or start a new thread from it if it is full or has expired."""
        thread = self._selected_item()
        if not thread or not self._send_button.isEnabled():
            return
        if thread.state == "live":
            self._consult(self._prompt.text(), continuation_id=thread.id)
        else:
            self._consult(self._prompt.text(), from_session=thread.id)

    def _consult(self, prompt: str, *, continuation_id: str | None = None, from_session: str | None = None) -> None:
        consult = partial(
            self._app.models.consult,
            prompt,
            model=self._model.currentText() or None,
            continuation_id=continuation_id,
            from_session=from_session,
        )
        self._set_waiting(True)
        self._apply_change(consult, self._on_answer)

    def _on_answer(self, answer: "ModelAnswer") -> None:
        self._key_to_select = answer.continuation_id
        self._prompt.clear()

    def _set_waiting(self, is_waiting: bool) -> None:
        """Lock the controls while a model is answering. The buttons also stay disabled while there is no model."""
        can_send = not is_waiting and self._model.count() > 0
        self._send_button.setText("Waiting…" if is_waiting else "Send")
        self._send_button.setEnabled(can_send)
        self._new_button.setEnabled(can_send)
        self._prompt.setReadOnly(is_waiting)
