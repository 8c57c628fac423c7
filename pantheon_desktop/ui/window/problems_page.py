"""Everything that is wrong, in one place."""

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame

from pantheon_desktop.desktop.doctor import all_problems
from pantheon_desktop.facade.whole import Pantheon
from pantheon_desktop.text import counted
from pantheon_desktop.ui.window import parts
from pantheon_desktop.ui.window.lanes import Lane
from pantheon_desktop.upkeep import Problem
from pantheon_desktop.vault.verify import Verification

_TONES = {"error": "handoff", "warning": "watch", "note": "muted"}


class ProblemsPage(parts.Pane):
    tallied = Signal(int)
    """Those that need the user, which notes do not."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self.problems: list[Problem] | None = None
        self._lane, self._checks = Lane(self), Lane(self)
        self.cards = parts.column(parts.label("Checking…", tone="muted"), gap=10)
        self.result = parts.label(tone="muted")
        for lane in (self._lane, self._checks):
            lane.failed.connect(self.result.setText)
        log = QUrl.fromLocalFile(app.paths()["log"][0])
        again = parts.button("Check again", self.refresh)
        tools = [
            again,
            parts.button("Verify the vault", self._verify),
            parts.button("Open the log", lambda: QDesktopServices.openUrl(log)),
        ]
        heading = parts.column(
            parts.label("Problems", scale=1.5, bold=True),
            parts.label("The command “pantheon doctor” prints the same list.", tone="muted"),
            gap=2,
        )
        parts.fill(self, parts.scrolling_page(heading, self.cards, parts.row(*tools, 1), self.result))
        self.entrance = again

    def refresh(self) -> None:
        self._lane.ask(lambda: all_problems(self._app), self._show)

    def _show(self, problems: list[Problem]) -> None:
        if problems != self.problems:
            self.problems = problems
            fine = [
                parts.label("No problems found", bold=True, tone="healthy"),
                parts.label("The settings, the vault, the disk and your agents' folders are in order.", tone="muted"),
            ]
            parts.refill(
                self.cards,
                *map(_card, problems)
                if problems
                else [parts.column(*fine, margins=(16, 12, 16, 12), gap=4, name="card")],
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
    severity = parts.label(problem.severity.capitalize(), tone=_TONES[problem.severity], scale=0.88, bold=True)
    texts = [parts.label(problem.title, bold=True), parts.label(problem.advice)]
    for text in texts:
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    details = [parts.OneLine(tone="muted", scale=0.88) for _ in problem.details]
    for line, detail in zip(details, problem.details, strict=True):
        line.setText(detail)
    return parts.column(severity, *texts, *details, margins=(16, 12, 16, 12), gap=4, name="card")
