"""Everything that is wrong, in one place."""

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame

from pantheon_desktop.app.desktop.doctor import all_problems
from pantheon_desktop.app.diagnostics import Problem
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import counted
from pantheon_desktop.storage.vault.verify import Verification
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner

_TONES = {"error": "handoff", "warning": "watch", "note": "muted"}


class ProblemsPage(widgets.Pane):
    tallied = Signal(int)
    """Those that need the user, which notes do not."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self.problems: list[Problem] | None = None
        self._lane, self._checks = TaskRunner(self), TaskRunner(self)
        self.cards = widgets.column(widgets.label("Checking…", tone="muted"), gap=10)
        self.result = widgets.label(tone="muted")
        for lane in (self._lane, self._checks):
            lane.failed.connect(self.result.setText)
        log = QUrl.fromLocalFile(app.paths()["log"][0])
        again = widgets.button("Check again", self.refresh)
        tools = [
            again,
            widgets.button("Verify the vault", self._verify),
            widgets.button("Open the log", lambda: QDesktopServices.openUrl(log)),
        ]
        heading = widgets.column(
            widgets.label("Problems", scale=1.5, bold=True),
            widgets.label("The command “pantheon doctor” prints the same list.", tone="muted"),
            gap=2,
        )
        widgets.fill(self, widgets.scrolling_page(heading, self.cards, widgets.row(*tools, 1), self.result))
        self.entrance = again

    def refresh(self) -> None:
        self._lane.ask(lambda: all_problems(self._app), self._show)

    def _show(self, problems: list[Problem]) -> None:
        if problems != self.problems:
            self.problems = problems
            fine = [
                widgets.label("No problems found", bold=True, tone="healthy"),
                widgets.label("The settings, the vault, the disk and your agents' folders are in order.", tone="muted"),
            ]
            widgets.refill(
                self.cards,
                *map(_card, problems)
                if problems
                else [widgets.column(*fine, margins=(16, 12, 16, 12), gap=4, name="card")],
            )
            self.tallied.emit(sum(problem.severity != "note" for problem in problems))

    def _verify(self) -> None:
        def show(result: Verification) -> None:
            faults = [f"{fault.path} {fault.problem}" for fault in result.faults[:20]]
            self.result.setText(
                "\n".join(
                    [f"Checked {counted(result.files, 'file')}: {counted(len(result.faults), 'fault')}.", *faults]
                )
            )

        self.result.setText("Reading every file of the vault…")
        self._checks.ask(self._app.verify, show)


def _card(problem: Problem) -> QFrame:
    severity = widgets.label(problem.severity.capitalize(), tone=_TONES[problem.severity], scale=0.88, bold=True)
    texts = [widgets.label(problem.title, bold=True), widgets.label(problem.advice)]
    for text in texts:
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    details = [widgets.OneLine(tone="muted", scale=0.88) for _ in problem.details]
    for line, detail in zip(details, problem.details, strict=True):
        line.setText(detail)
    return widgets.column(severity, *texts, *details, margins=(16, 12, 16, 12), gap=4, name="card")
