"""Lists every problem that the user can fix. The window and `pantheon doctor` both show this list."""

from pantheon_desktop.app.desktop import clipboard
from pantheon_desktop.app.diagnostics.problems import Problem
from pantheon_desktop.app.pantheon import Pantheon


def all_problems(app: Pantheon) -> list[Problem]:
    """Return the app's own problems and any problem with the clipboard, with notes last."""
    problems = app.problems()
    package = clipboard.missing_package()
    if not package:
        return problems

    advice = f"Install {package} with your package manager. Until then, a handoff that cannot be copied goes to a file."
    warning = Problem("warning", "Handoffs may not reach the clipboard", advice)
    first_note = next((index for index, problem in enumerate(problems) if problem.severity == "note"), len(problems))
    problems.insert(first_note, warning)
    return problems
