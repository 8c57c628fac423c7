"""Tells what a command line does, as far as its words say. Nothing here runs a command.

A step is one simple command of a command line: `cd app && make test | tail` has the one step `make test`.
"""

import functools
import posixpath
import re
from collections.abc import Iterator

_CACHED_COMMANDS = 4096
_EXTENSION_CHARACTERS = 8  # A path with no dot this near its end is taken for a folder.

_BETWEEN_STEPS = re.compile(r"&&|\|\||;|\n")
_REDIRECTION = re.compile(r"\s\d?>|\||<<")
_CHECK = re.compile(
    # Variables and wrappers: CI=1 timeout 60 uv run python -m
    r"(?:\w+=\S+ |timeout \S+ |rtk |env |(?:mise|direnv|nix) .*?(?:--|-c|\.) )*"
    r"(?:(?:uv|poetry|pipenv|bundle|npx|pnpm|bunx|time) (?:run |exec )?)?(?:python[\d.]* -m )?"
    # A program that only checks.
    r"(?P<program>pytest|unittest|tox|nox|mypy|pyright|ruff|eslint|tsc|jest|vitest|rspec|phpunit|ctest|golangci-lint"
    r"|make"
    # A build tool with a task that checks: npm run test:unit
    r"|(?:npm|yarn|pnpm|bun|deno|go|cargo|dotnet|mvn|\S*gradlew?|mise|just|swift|mix|bazel) (?:run )?"
    r"(?:test|check|lint|build|vet|clippy|typecheck|verify|ci)\S*)(?: |$)"
)
_RUNS_NOTHING = re.compile(r" --(?:collect-only|co|help|version|list|listTests|dry-run|no-run)(?: |$)")
# These programs exit with 1 to say "no", which is an answer and not a failure.
_LOOK_UP = re.compile(
    r"(?:git )?(?:e?grep|rg|diff|test|which|command|ls|find|cat|head|tail|sed|wc|echo|stat|show|log|status|"
    r"pgrep|jq|nl)\b"
)
_PRINTS_A_FILE = re.compile(r"(?:cat|head|nl|sed -n|Get-Content) ")
_CLEAN_UP = re.compile(r"^git |\b(?:rm|mv|remove|uninstall|stop|kill)\b")
_GIT = re.compile(r"(?:\w+=\S+ |rtk |command )*git (?:-[Cc] \S+ |--no-pager )*(?P<subcommand>.+)")
# From <<EOF to the line EOF.
_HERE_DOCUMENT = re.compile(r"""<<-? ?['"]?(\w+)['"]?[^\n]*\n.*?^\s*\1\b""", re.DOTALL | re.MULTILINE)
_WORKING_FOLDER = re.compile(r"(?:(?:^|&& |; )cd|\bgit -C) (?P<folder>\S+)", re.MULTILINE)
_DELIVERY = re.compile(r"git (?:-C \S+ )?(?:commit|push|merge)\b|gh (?:pr (?:create|merge)|release create)\b")
_REMOVAL = re.compile(r"(?:git )?(?P<program>rm|mv) (?P<arguments>.+)")


@functools.lru_cache(maxsize=_CACHED_COMMANDS)
def steps(command: str) -> tuple[str, ...]:
    """Return the command's steps, without any `cd`, and without pipes and redirections."""
    all_steps = (_REDIRECTION.split(part)[0].strip(" ()") for part in _BETWEEN_STEPS.split(command))
    return tuple(step for step in all_steps if step and not step.startswith("cd "))


@functools.lru_cache(maxsize=_CACHED_COMMANDS)
def check_steps(command: str) -> tuple[str, ...]:
    """Return the command's steps that test, lint or build."""
    return tuple(step for step in steps(command) if _CHECK.match(step) and not _RUNS_NOTHING.search(step))


def is_look_up(command: str) -> bool:
    """Return whether the command runs no check and ends in a look-up such as `grep`, whose failure only means "no"."""
    if check_steps(command):
        return False
    all_steps = steps(command)
    return not all_steps or bool(_LOOK_UP.match(all_steps[-1]))


def prints_a_file(command: str) -> bool:
    """Return whether the command only prints a file, which is how agents with no tool for reading read."""
    return bool(_PRINTS_A_FILE.match(command)) and ">" not in command and "&&" not in command


def is_clean_up(step: str) -> bool:
    """Return whether a step only looks for, removes or commits what it names, and so does not use it."""
    return bool(_LOOK_UP.match(step) or _CLEAN_UP.search(step))


def git_steps(command: str) -> list[str]:
    """Return the command's git steps, each from its subcommand on. The text of a here-document is not searched."""
    without_documents = _HERE_DOCUMENT.sub("", command)
    with_piped_git = without_documents.replace("| git ", "; git ")
    matches = map(_GIT.fullmatch, steps(with_piped_git))
    return [match["subcommand"] for match in matches if match]


def working_folder(command: str) -> str:
    """Return the folder that the command changes to, or tells git to work in, or else ""."""
    match = _WORKING_FOLDER.search(command)
    return match["folder"].strip("'\"") if match else ""


def delivers(command: str) -> bool:
    """Return whether the command commits, pushes or merges, or makes a pull request or a release."""
    if "git " not in command and "gh " not in command:
        return False
    return any(map(_DELIVERY.match, steps(command)))


def covers(passed: str, failed: str) -> bool:
    """Return whether a step that passed includes a step that failed, as `pytest` includes `pytest tests/test_a.py`."""
    passed_words = _program_and_targets(passed)
    failed_words = _program_and_targets(failed)
    if not passed_words or passed_words[:1] != failed_words[:1]:
        return False
    # Only a check does more when it is given fewer targets, and a bare `make` builds just its default target.
    if len(passed_words) < len(failed_words) and (not _CHECK.match(passed) or passed_words == ["make"]):
        return False

    prefixes = (word.removesuffix("...") for word in passed_words)  # Go writes ./... for every package.
    return all(any(word.startswith(prefix) for word in failed_words) for prefix in prefixes)


def removals(command: str) -> Iterator[tuple[str, str]]:
    """Yield each path that the command deletes or moves, with its new path, which is "" for a deletion."""
    if "rm " not in command and "mv " not in command:
        return
    for step in steps(command):
        match = _REMOVAL.fullmatch(step)
        if not match:
            continue
        paths = [word.strip("'\"").replace("\\", "/") for word in _without_flags(match["arguments"])]
        target = paths.pop() if match["program"] == "mv" and paths else ""
        for path in paths:
            yield posixpath.normpath(path), _path_after_move(path, target) if target else ""


def _program_and_targets(step: str) -> list[str]:
    """Return a step's words without its flags, and without the wrappers before a check."""
    if check := _CHECK.match(step):
        step = step[check.start("program") :]
    return _without_flags(step)


def _without_flags(arguments: str) -> list[str]:
    return [word for word in arguments.split() if not word.startswith("-")]


def _path_after_move(path: str, target: str) -> str:
    """Return where `mv path target` puts the file, guessing from the names whether the target is a folder."""
    name = posixpath.basename(path)
    would_lose_its_extension = "." in name and "." not in target[-_EXTENSION_CHARACTERS:]
    if target.endswith("/") or would_lose_its_extension:
        target = posixpath.join(target, name)
    return posixpath.normpath(target)
