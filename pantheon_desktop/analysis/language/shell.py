"""What a command line does, as far as its words say. Nothing here runs it."""

import functools
import posixpath
import re
from collections.abc import Iterator

_CHECK = re.compile(
    r"(?:\w+=\S+ |timeout \S+ |rtk |env |(?:mise|direnv|nix) .*?(?:--|-c|\.) )*"
    r"(?:(?:uv|poetry|pipenv|bundle|npx|pnpm|bunx|time) (?:run |exec )?)?(?:python[\d.]* -m )?"
    r"(?P<program>pytest|unittest|tox|nox|mypy|pyright|ruff|eslint|tsc|jest|vitest|rspec|phpunit|ctest|golangci-lint|make"
    r"|(?:npm|yarn|pnpm|bun|deno|go|cargo|dotnet|mvn|\S*gradlew?|mise|just|swift|mix|bazel) (?:run )?"
    r"(?:test|check|lint|build|vet|clippy|typecheck|verify|ci)\S*)(?: |$)"
)
_RUNS_NOTHING = re.compile(r" --(?:collect-only|co|help|version|list|listTests|dry-run|no-run)(?: |$)")
# These exit with 1 to say "no", which is an answer and not a failure.
_LOOK_UP = re.compile(
    r"(?:git )?(?:e?grep|rg|diff|test|which|command|ls|find|cat|head|tail|sed|wc|echo|stat|show|log|status|"
    r"pgrep|jq|nl)\b"
)
_READ = re.compile(r"(?:cat|head|nl|sed -n|Get-Content) ")
_TIDYING = re.compile(r"^git |\b(?:rm|mv|remove|uninstall|stop|kill)\b")
_GIT = re.compile(r"(?:\w+=\S+ |rtk |command )*git (?:-[Cc] \S+ |--no-pager )*(.+)")
_HERE_DOCUMENT = re.compile(r"""<<-? ?['"]?(\w+)['"]?[^\n]*\n.*?^\s*\1\b""", re.DOTALL | re.MULTILINE)
_FOLDER = re.compile(r"(?:(?:^|&& |; )cd|\bgit -C) (\S+)", re.MULTILINE)
_DELIVERY = re.compile(r"git (?:-C \S+ )?(?:commit|push|merge)\b|gh (?:pr (?:create|merge)|release create)\b")
_REMOVAL = re.compile(r"(?:git )?(rm|mv) (.+)")


@functools.lru_cache(maxsize=4096)
def steps(command: str) -> tuple[str, ...]:
    """What it runs, apart from where it runs and where the output goes."""
    found = (re.split(r"\s\d?>|\||<<", step)[0].strip(" ()") for step in re.split(r"&&|\|\||;|\n", command))
    return tuple(step for step in found if step and not step.startswith("cd "))


@functools.lru_cache(maxsize=4096)
def checks(command: str) -> tuple[str, ...]:
    """Its steps that test, lint or build."""
    return tuple(step for step in steps(command) if _CHECK.match(step) and not _RUNS_NOTHING.search(step))


def only_looks(command: str) -> bool:
    return not checks(command) and all(_LOOK_UP.match(step) for step in steps(command)[-1:])


def only_reads(command: str) -> bool:
    """It prints a file, as agents with no tool for that do."""
    return bool(_READ.match(command)) and ">" not in command and "&&" not in command


def tidies(step: str) -> bool:
    """It looks for something or takes it away, which is no use of it."""
    return bool(_LOOK_UP.match(step) or _TIDYING.search(step))


def git_steps(command: str) -> list[str]:
    """Return its git commands, each from its subcommand on. The text of a here-document is no command."""
    outside = _HERE_DOCUMENT.sub("", command).replace("| git ", "; git ")
    return [found[1] for step in steps(outside) if (found := _GIT.fullmatch(step))]


def folder_of(command: str) -> str:
    """Return the folder that it changes to, or tells git to work in, or else nothing."""
    found = _FOLDER.search(command)
    return found[1].strip("'\"") if found else ""


def delivers(command: str) -> bool:
    """It commits, pushes, merges or opens a pull request."""
    return any(map(_DELIVERY.match, steps(command)))


def covers(passed: str, failed: str) -> bool:
    """Whether a step that passed includes one that failed: the same, or the same with fewer things picked out."""
    bare = (step[found.start("program") :] if (found := _CHECK.match(step)) else step for step in (passed, failed))
    wider, narrower = ([word for word in step.split() if not word.startswith("-")] for step in bare)
    if not wider or wider[0] != "".join(narrower[:1]) or (len(wider) < len(narrower) and not _CHECK.match(passed)):
        return False
    if wider == ["make"] != narrower:
        return False
    return all(any(other.startswith(word.removesuffix("...")) for other in narrower) for word in wider)


def removals(command: str) -> Iterator[tuple[str, str]]:
    """The paths that it deletes or moves, each with where it goes, if anywhere."""
    for step in steps(command):
        if match := _REMOVAL.fullmatch(step):
            paths = [word.strip("'\"").replace("\\", "/") for word in match[2].split() if not word.startswith("-")]
            target = paths.pop() if match[1] == "mv" and paths else ""
            for path in paths:
                is_a_folder = target.endswith("/") or ("." in posixpath.basename(path) and "." not in target[-8:])
                moved = posixpath.join(target, posixpath.basename(path)) if target and is_a_folder else target
                yield posixpath.normpath(path), moved and posixpath.normpath(moved)
