"""Every problem that the user can put right. The window and `pantheon doctor` show this same list."""

from pantheon_desktop.app.desktop import clipboard
from pantheon_desktop.app.diagnostics import Problem
from pantheon_desktop.app.pantheon import Pantheon


def all_problems(app: Pantheon) -> list[Problem]:
    found = app.problems()
    if package := clipboard.missing_package():
        advice = (
            f"Install {package} with your package manager. Until then, one that cannot be copied is saved in a file."
        )
        notes = next((at for at, problem in enumerate(found) if problem.severity == "note"), len(found))
        found.insert(notes, Problem("warning", "Handoffs may not reach the clipboard", advice))
    return found
