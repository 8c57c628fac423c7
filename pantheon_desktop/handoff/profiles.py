"""Reads profiles: the templates that choose a handoff's sections and emphasis.

Pantheon's own profiles are files of the same form as the user's.
"""

import difflib
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import resource
from pantheon_desktop.core.settings import MAX_BUDGET, MIN_BUDGET
from pantheon_desktop.handoff.state.items import CONSTRAINTS, HEADINGS, HISTORY, ROLES

PLACEHOLDER = re.compile(r"\{\{\s*([^{}\n]*?)\s*\}\}")
"""Matches the place of a section in a template, such as {{objective}}, with the section's name as group 1."""

_MAX_FILE_BYTES = 20_000
_MAX_EMPHASIS = 10
_NEW_PROFILE_NAME = re.compile(r"[^\W_][\w-]{0,39}")
_FILE_NAME = re.compile(r"(?i)(\w[^.]*)(?:\.md|\.txt|\.md\.txt)")  # Notepad adds an ending of its own.
# The options, as group 1, between two lines of "+++".
_FRONT_MATTER = re.compile(r"\s*\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
# A line that sets an option, in TOML or YAML.
_OPTION_LINE = re.compile(r"^(?:budget *[=:]|emphasis:|\[emphasis\])", re.MULTILINE)


@dataclass(frozen=True)
class Profile:
    """A handoff's template, with its options."""

    name: str
    path: Path
    template: str
    budget: int | None = None
    emphasis: dict[str, float] = field(default_factory=dict)
    """The factor that multiplies an item's weight, by role. A factor of 0 leaves the item out."""

    def emphasis_of(self, role: str) -> float:
        """Return a role's factor. The default is 1, except that "prompt", the index of requests, is off."""
        default = 0 if role == "prompt" else 1
        return self.emphasis.get(role, default)


def profile_files(folder: Path) -> dict[str, Path]:
    """Return each profile's file, by name. A profile in the user's `folder` replaces Pantheon's of the same name."""
    files = {}
    for source in (resource("profiles"), folder):
        for path in sorted(source.glob("*")):
            if match := _FILE_NAME.fullmatch(path.name):
                files[match[1].lower()] = path
    return files


def create_profile(name: str, folder: Path) -> Path:
    """Create a profile for the user to edit, as a copy of Pantheon's of that name or else of the general profile."""
    if not _NEW_PROFILE_NAME.fullmatch(name):
        raise PantheonError("Name the profile with up to 40 letters, digits and hyphens.")

    name = name.lower()
    files = profile_files(folder)
    original = files.get(name, files["general"])
    if name in files and original.parent == folder:
        raise PantheonError(f"{original} is there already. Edit it, or choose another name.")

    path = folder / f"{name}.md"
    write_atomic(path, original.read_bytes())
    return path


def read_profile(path: Path) -> Profile:
    """Read and check a profile.

    Raises:
        PantheonError: The file is not a valid profile. The message says what to change.
    """
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise PantheonError(f"{path} is over {_MAX_FILE_BYTES // 1000} KB, too large for a profile. Shorten it.")
    try:
        options, template = _split_front_matter(path.read_text(encoding="utf-8-sig"))
        _check_template(template)
        _check_options(options)
    except UnicodeDecodeError:
        raise PantheonError(f"{path} is not UTF-8 text. Use Save As, and choose the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise PantheonError(f"{path}: {error}.\nBetween the +++ lines, write `name = number`.") from None
    except ValueError as error:
        raise PantheonError(f"{path}: {error}.") from None

    # The user's rules are in these two sections, so both are added. Leaving the rules out takes `rule = 0`.
    emphasis = options.get("emphasis", {})
    sections = sections_in(template)
    if CONSTRAINTS not in sections:
        template += "\n{{constraints}}"
    if HISTORY not in sections and emphasis.get("rule") != 0:
        template += "\n{{history}}"
        emphasis = {"result": 0, "finding": 0} | emphasis

    name = path.name.partition(".")[0].lower()
    return Profile(name, path, template, options.get("budget"), emphasis)


def sections_in(template: str) -> list[str]:
    """Return the name in each of a template's placeholders, in order."""
    return [name.lower() for name in PLACEHOLDER.findall(template)]


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return a profile's options and its template."""
    front_matter = _FRONT_MATTER.match(text)
    if not front_matter:
        return {}, text.strip()

    # The blank lines make a TOML error give the line's number in the file.
    blank_lines = "\n" * text.count("\n", 0, front_matter.start(1))
    return tomllib.loads(blank_lines + front_matter[1]), text[front_matter.end() :].strip()


def _check_template(template: str) -> None:
    if template.startswith("+++"):
        raise ValueError("the options have no closing +++ line")

    sections = sections_in(template)
    for section in sections:
        _check_name(section, list(HEADINGS), "a section")
        if sections.count(section) > 1:
            raise ValueError("{{" + section + "}} is there twice. Keep one")
    if not sections:
        raise ValueError("it has no section. Add the sections that you want, such as {{objective}}")
    if _OPTION_LINE.search(template):
        raise ValueError("options go at the top, between two +++ lines")


def _check_options(options: dict[str, object]) -> None:
    for name in options:
        _check_name(name, ["budget", "emphasis"], "an option")

    budget = options.get("budget", MIN_BUDGET)
    if type(budget) is not int or not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise ValueError(f"`budget` must be a whole number from {MIN_BUDGET} to {MAX_BUDGET:_}, without quotes")

    emphasis = options.get("emphasis", {})
    if not isinstance(emphasis, dict):
        raise ValueError("`emphasis` is a section. Write it as [emphasis]")
    for role, factor in emphasis.items():
        if role == "budget":
            raise ValueError("`budget` belongs above [emphasis]. Move it there")
        _check_name(role, list(ROLES), "a role")
        if type(factor) not in (int, float) or not 0 <= factor <= _MAX_EMPHASIS:
            raise ValueError(f"`{role}` must be a number from 0 to {_MAX_EMPHASIS}, without quotes")


def _check_name(name: str, known_names: list[str], kind: str) -> None:
    """Raise ValueError for an unknown name, suggesting the closest known name or else listing them all."""
    if name in known_names:
        return
    closest = difflib.get_close_matches(name.lower(), known_names, n=1)
    advice = f"Write `{closest[0]}`" if closest else f"Use: {', '.join(known_names)}"
    raise ValueError(f"`{name}` is not {kind}. {advice}")
