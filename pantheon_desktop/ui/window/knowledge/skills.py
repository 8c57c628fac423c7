"""Where a person reads a skill, and promotes it."""

from functools import partial

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.knowledge.skills import SkillView
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import BrowsingPage, heading

_ABOUT = "Procedures that your agents propose. No agent sees a draft until you promote it on this machine."


class SkillsPage(BrowsingPage[SkillView]):
    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, "Skills")
        self.text = widgets.text_box("The skill's text")
        self._evidence = widgets.row(gap=10)
        self.promote = widgets.button("Promote", self._switch)
        self.export, self.delete = widgets.button("Export…", self._export), widgets.button("Delete…", self._delete)
        detail = widgets.column(self.text, self._evidence, widgets.row(self.promote, self.export, 1, self.delete))
        self._lay_out(heading("Skills", _ABOUT), widgets.stretch(detail, self.text))

    def refresh(self) -> None:
        self.placeholder.say("No skills yet", "When something has worked, ask a connected agent to propose it as one.")
        self._listing.ask(self._app.skills.all, self._show)

    def _describe(self, row: SkillView) -> tuple[str, str, str]:
        return f"{row.space}/{row.name}", row.name, row.byline[0].upper() + row.byline[1:]

    def _open(self, row: SkillView) -> None:
        triggers = "".join(f"\n- {trigger}" for trigger in row.triggers)
        self.text.setPlainText(f"{row.description}\n\nUse when:{triggers}\n\n{row.body}")
        cited = [
            widgets.button(f"[{at}]", partial(self.cited.emit, one), "link") for at, one in enumerate(row.evidence, 1)
        ]
        widgets.refill(self._evidence, widgets.label("Evidence", tone="muted", wraps=False), *cited, widgets.row(1))
        self.promote.setText("Make it a draft" if row.promoted else "Promote")
        widgets.set_style(self.promote, "look", "" if row.promoted else "primary")
        self.export.setEnabled(row.promoted)

    def _switch(self) -> None:
        if skill := self.chosen:
            promote = partial(self._app.skills.promote, version=skill.version)
            self._change(partial(self._app.skills.demote if skill.promoted else promote, skill.name, skill.space))

    def _export(self) -> None:
        def export(skill: SkillView, label: str) -> None:
            write = partial(self._app.skills.export, skill.name, label, skill.space)
            self._change(write, lambda path: self.said.emit(f"Wrote {path}"))

        if skill := self.chosen:
            clients = [client.label for client in CLIENTS.values() if client.skills_folder()]
            widgets.ask(self, "Export the skill", "To the skills folder of:", "Export", partial(export, skill), clients)

    def _delete(self) -> None:
        if skill := self.chosen:
            consequence = "It goes from every machine. A copy that you exported stays where it is."
            delete = partial(self._delete_for_good, partial(self._app.skills.delete, skill.name, skill.space))
            widgets.confirm(self, f"Delete {skill.name}?", consequence, "Delete", delete)
