"""The page where the user reads, promotes, exports and deletes skills."""

from functools import partial

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.knowledge.skills import SkillView
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import ListPage, ListRow
from pantheon_desktop.ui.window.page_parts import heading

_ABOUT = "Procedures that your agents propose. No agent sees a draft until you promote it on this machine."
_EVIDENCE_GAP_PX = 10


class SkillsPage(ListPage[SkillView]):
    """Lists the skills, beside the selected skill's text and links to its evidence."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, "Skills")
        self._text = widgets.read_only_text_box("The skill's text")
        self._evidence = widgets.row(gap=_EVIDENCE_GAP_PX)
        self._promote_button = widgets.button("Promote", self._toggle_promoted)
        self._export_button = widgets.button("Export…", self._ask_for_client)
        delete_button = widgets.button("Delete…", self._delete)

        buttons = widgets.row(self._promote_button, self._export_button, 1, delete_button)
        details = widgets.column(self._text, self._evidence, buttons)
        self._lay_out(heading("Skills", _ABOUT), details=widgets.stretch(details, self._text))

    def refresh(self) -> None:
        advice = "When a procedure has worked, ask a connected agent to propose it as a skill."
        self._placeholder.show_message("No skills yet", advice)
        self._list_reads.run_latest(self._app.skills.all, self._show_items)

    def _row_for(self, item: SkillView) -> ListRow:
        byline = item.byline[0].upper() + item.byline[1:]  # `capitalize` would lower the case of names.
        return ListRow(f"{item.space}/{item.name}", item.name, byline)

    def _open_item(self, item: SkillView) -> None:
        triggers = "".join(f"\n- {trigger}" for trigger in item.triggers)
        self._text.setPlainText(f"{item.description}\n\nUse when:{triggers}\n\n{item.body}")
        self._show_evidence(item)

        self._promote_button.setText("Make it a draft" if item.promoted else "Promote")
        widgets.set_look(self._promote_button, "" if item.promoted else "primary")
        self._export_button.setEnabled(item.promoted)

    def _show_evidence(self, skill: SkillView) -> None:
        title = widgets.label("Evidence", tone="muted", wraps=False)
        links = [
            widgets.button(f"[{number}]", partial(self.citation_chosen.emit, citation), "link")
            for number, citation in enumerate(skill.evidence, start=1)
        ]
        spacer = widgets.row(1)
        widgets.replace_children(self._evidence, title, *links, spacer)

    def _toggle_promoted(self) -> None:
        skill = self._selected_item()
        if not skill:
            return
        if skill.promoted:
            self._apply_change(partial(self._app.skills.demote, skill.name, skill.space))
        else:
            # Naming the version promotes only the text that the user has read.
            self._apply_change(partial(self._app.skills.promote, skill.name, skill.space, version=skill.version))

    def _ask_for_client(self) -> None:
        if skill := self._selected_item():
            question = "Write the skill to the skills folder of:"
            clients = [client.label for client in CLIENTS.values() if client.skills_folder()]
            widgets.ask_for_choice(self, "Export the skill", question, "Export", partial(self._export, skill), clients)

    def _export(self, skill: SkillView, client_label: str) -> None:
        export = partial(self._app.skills.export, skill.name, client_label, skill.space)
        self._apply_change(export, lambda path: self.message_posted.emit(f"Wrote {path}"))

    def _delete(self) -> None:
        if skill := self._selected_item():
            consequence = "The skill will be deleted from every machine. Copies that you exported are kept."
            delete = partial(self._app.skills.delete, skill.name, skill.space)
            self._confirm_deleting(f"Delete {skill.name}?", consequence, delete)
