"""The page that lists everything that is wrong, with advice."""

from functools import partial

from PySide6.QtCore import QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFrame

from pantheon_desktop.app.desktop.doctor import all_problems
from pantheon_desktop.app.diagnostics.problems import Problem
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import counted
from pantheon_desktop.storage.vault.verify import Verification
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.page_parts import card, heading, selectable
from pantheon_desktop.ui.window.task_runner import TaskRunner

_ABOUT = "The command “pantheon doctor” prints the same list."
_SEVERITY_TONES = {"error": widgets.ERROR_TONE, "warning": widgets.WARNING_TONE, "note": "muted"}
_MAX_FAULTS_SHOWN = 20
_CARD_GAP_PX = 10
_SMALL_SCALE = 0.88


class ProblemsPage(widgets.Pane):
    """Shows a card for each problem, and verifies the vault on request."""

    count_changed = Signal(int)
    """Carries the number of problems that need the user, which leaves out notes."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self.problems: list[Problem] | None = None
        """The problems that are shown. None until the first check has ended."""
        self._cards = widgets.column(widgets.label("Checking…", tone="muted"), gap=_CARD_GAP_PX)
        self._result = widgets.label(tone="muted")

        self._checks = TaskRunner(self)
        self._checks.failed.connect(self._result.setText)
        self._verifications = TaskRunner(self)
        self._verifications.failed.connect(self._result.setText)

        check_button = widgets.button("Check again", self.refresh)
        verify_button = widgets.button("Verify the vault", self._verify_vault)
        log_button = widgets.button("Open the log", self._open_log)
        buttons = widgets.row(check_button, verify_button, log_button, 1)
        widgets.fill(self, widgets.scrolling_page(heading("Problems", _ABOUT), self._cards, buttons, self._result))
        self.focus_target = check_button

    def refresh(self) -> None:
        """Look for problems again, and redraw the cards if the list has changed."""
        self._checks.run_latest(partial(all_problems, self._app), self._show_problems)

    def _show_problems(self, problems: list[Problem]) -> None:
        if problems == self.problems:
            return
        self.problems = problems
        if problems:
            widgets.replace_children(self._cards, *map(_problem_card, problems))
        else:
            widgets.replace_children(self._cards, _no_problems_card())
        self.count_changed.emit(sum(problem.severity != "note" for problem in problems))

    def _verify_vault(self) -> None:
        self._result.setText("Reading every file of the vault…")
        self._verifications.run_latest(self._app.verify, self._show_verification)

    def _show_verification(self, verification: Verification) -> None:
        summary = f"Checked {counted(verification.files, 'file')}: {counted(len(verification.faults), 'fault')}."
        faults = [f"{fault.path} {fault.problem}" for fault in verification.faults[:_MAX_FAULTS_SHOWN]]
        self._result.setText("\n".join([summary, *faults]))

    def _open_log(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._app.paths()["log"][0]))


def _problem_card(problem: Problem) -> QFrame:
    tone = _SEVERITY_TONES[problem.severity]
    lines = [
        widgets.label(problem.severity.capitalize(), tone=tone, scale=_SMALL_SCALE, bold=True),
        selectable(widgets.label(problem.title, bold=True)),
        selectable(widgets.label(problem.advice)),
    ]
    for detail in problem.details:
        line = widgets.ElidedLabel(tone="muted", scale=_SMALL_SCALE)
        line.setText(detail)
        lines.append(line)
    return card(*lines)


def _no_problems_card() -> QFrame:
    return card(
        widgets.label("No problems found", bold=True, tone=widgets.SUCCESS_TONE),
        widgets.label("The settings, the vault, the disk and your clients' folders are in order.", tone="muted"),
    )
