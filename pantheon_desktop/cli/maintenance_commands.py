"""The commands that say where Pantheon's files are, find what is wrong, and repair it."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.output import print_result
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import counted, printable

if TYPE_CHECKING:
    from pantheon_desktop.app.diagnostics.problems import Problem
    from pantheon_desktop.storage.vault.verify import Verification

_SEVERITY_COLOURS = {"error": "red", "warning": "yellow"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """List what is wrong, and what to do about it.

    The exit status is 1 if any problem is an error.
    """
    from pantheon_desktop.app.desktop.doctor import all_problems

    problems = all_problems(open_app())
    print_result(problems, _describe_problems(problems), as_json=as_json)
    if any(problem.severity == "error" for problem in problems):
        raise PantheonError("Fix the errors, then run `pantheon doctor` again.")


@click.command()
@click.option("--no-repair", is_flag=True, help="Only report damaged files. Do not restore them.")
@json_option
def verify(no_repair: bool, as_json: bool) -> None:
    """Check every file of the vault, and restore damaged files.

    Each file is checked against its name, the vault's format and git's history, and is restored from git. The exit
    status is 1 if any damage is left.
    """
    with progress_line("Checking") as progress:
        result = open_app().verify(progress, restore=not no_repair)
    print_result(result, _describe_verification(result), as_json=as_json)
    if not result.faults:
        return
    if no_repair:
        raise PantheonError("The vault is damaged. Run `pantheon verify` without --no-repair.")
    raise PantheonError(
        "The vault is damaged, and git has no good copy here. `pantheon sync` fetches one if a remote has it."
    )


@click.command()
@json_option
def reindex(as_json: bool) -> None:
    """Rebuild the index from the vault.

    The index is only a cache, so nothing is lost.
    """
    app = open_app()
    with progress_line("Indexing") as progress:
        app.reindex(progress)
    totals = app.totals()
    summary = f"Indexed {counted(totals.turns, 'turn')} in {counted(totals.sessions, 'session')}."
    print_result(totals, [summary], as_json=as_json)


@click.command()
@json_option
def where(as_json: bool) -> None:
    """Show where Pantheon's files and the clients' sessions are."""
    paths = open_app().paths()
    print_result(paths, _describe_paths(paths), as_json=as_json)


def _describe_problems(problems: "list[Problem]") -> Iterator[str]:
    if not problems:
        yield "No problems found."
    for problem in problems:
        severity = click.style(problem.severity, fg=_SEVERITY_COLOURS.get(problem.severity))
        yield f"{severity}: {printable(problem.title)}"
        for line in problem.advice.splitlines():
            yield f"  {printable(line)}"
        for line in problem.details:
            yield f"    {printable(line)}"


def _describe_verification(result: "Verification") -> Iterator[str]:
    for fault in result.repaired:
        yield f"Repaired: {fault.path} {fault.problem}"
    for fault in result.faults:
        yield printable(f"{fault.path} {fault.problem}")
    yield f"Checked {counted(result.files, 'file')}: {counted(len(result.faults), 'fault')}."


def _describe_paths(paths_by_name: dict[str, list[Path]]) -> Iterator[str]:
    for name, paths in paths_by_name.items():
        for path in paths:
            line = f"{name:<12} {path}"
            yield line if path.exists() else f"{line}  (not there yet)"


COMMANDS = [doctor, verify, reindex, where]
