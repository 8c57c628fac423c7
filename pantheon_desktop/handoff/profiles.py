"""Profiles: templates that choose a handoff's emphasis. Pantheon's own are files like the user's."""

import difflib
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import resource
from pantheon_desktop.core.settings import MAX_BUDGET, MIN_BUDGET
from pantheon_desktop.handoff.state.items import HEADINGS, ROLES

MAX_FILE_BYTES = 20_000
PLACEHOLDER = re.compile(r"\{\{\s*([^{}\n]*?)\s*\}\}")
_FILE_NAME = re.compile(r"(?i)(\w[^.]*)(?:\.md|\.txt|\.md\.txt)")  # Notepad adds an ending of its own.
_FRONT_MATTER = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Profile:
    name: str
    path: Path
    template: str
    budget: int | None = None
    emphasis: dict[str, float] = field(default_factory=dict)
    """By role. It multiplies an item's weight, and 0 leaves the item out."""

    def weight_of(self, role: str) -> float:
        return self.emphasis.get(role, 0 if role == "prompt" else 1)


def profile_files(folder: Path) -> dict[str, Path]:
    """By name. One of the user's replaces Pantheon's of the same name."""
    paths = (path for place in (resource("profiles"), folder) for path in sorted(place.glob("*")))
    return {match[1].lower(): path for path in paths if (match := _FILE_NAME.fullmatch(path.name))}


def start_profile(name: str, folder: Path) -> Path:
    if not re.fullmatch(r"[^\W_][\w-]{0,39}", name):
        raise PantheonError("Name the profile with up to 40 letters, digits and hyphens.")
    files = profile_files(folder)
    model = files.get(name.lower(), files["general"])
    if name.lower() in files and model.parent == folder:
        raise PantheonError(f"{model} is there already. Edit it, or choose another name.")
    path = folder / f"{name.lower()}.md"
    write_atomic(path, model.read_bytes())
    return path


def read_profile(path: Path) -> Profile:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PantheonError(f"{path} is over {MAX_FILE_BYTES // 1000} KB, too large for a profile. Shorten it.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        front = _FRONT_MATTER.match(text)
        options = tomllib.loads("\n" * text.count("\n", 0, front.start(1)) + front[1]) if front else {}
        template = text[front.end() if front else 0 :].strip()
        _check_template(template)
        _check_options(options)
    except UnicodeDecodeError:
        raise PantheonError(f"{path} is not UTF-8 text. Use Save As, and choose the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise PantheonError(f"{path}: {error}.\nBetween the +++ lines, write `name = number`.") from None
    except ValueError as error:
        raise PantheonError(f"{path}: {error}.") from None
    emphasis = options.get("emphasis", {})
    named = {name.lower() for name in PLACEHOLDER.findall(template)}
    # The user's rules are in these two sections. Leaving them out takes `rule = 0`.
    if "constraints" not in named:
        template += "\n{{constraints}}"
    if "history" not in named and emphasis.get("rule") != 0:
        template += "\n{{history}}"
        emphasis = {"result": 0, "finding": 0} | emphasis
    return Profile(path.name.partition(".")[0].lower(), path, template, options.get("budget"), emphasis)


def _check_template(template: str) -> None:
    if template.startswith("+++"):
        raise ValueError("the options have no closing +++ line")
    names = [name.lower() for name in PLACEHOLDER.findall(template)]
    for name in names:
        _check_name(name, list(HEADINGS), "a section")
        if names.count(name) > 1:
            raise ValueError(f"{{{{{name}}}}} is there twice. Keep one")
    if not names:
        raise ValueError("it has no section. Put in those that you want, such as {{objective}}")
    if re.search("^(?:budget *[=:]|emphasis:|\\[emphasis\\])", template, re.MULTILINE):
        raise ValueError("options go at the top, between two +++ lines")


def _check_options(options: dict[str, object]) -> None:
    for name in options:
        _check_name(name, ["budget", "emphasis"], "an option")
    budget, emphasis = options.get("budget", MIN_BUDGET), options.get("emphasis", {})
    if type(budget) is not int or not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise ValueError(f"`budget` must be a whole number from {MIN_BUDGET} to {MAX_BUDGET:_}, without quotes")
    if not isinstance(emphasis, dict):
        raise ValueError("`emphasis` is a section. Write it as [emphasis]")
    for role, factor in emphasis.items():
        if role == "budget":
            raise ValueError("`budget` belongs above [emphasis]. Move it there")
        _check_name(role, list(ROLES), "a role")
        if type(factor) not in (int, float) or not 0 <= factor <= 10:
            raise ValueError(f"`{role}` must be a number from 0 to 10, without quotes")


def _check_name(name: str, known: list[str], what: str) -> None:
    if name not in known:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        raise ValueError(f"`{name}` is not {what}. " + (f"Write `{close[0]}`" if close else f"Use: {', '.join(known)}"))
