"""The part of the facade that is about skills: `Pantheon().skills`.

A skill is orders to an agent, so a person must have read it. That approval is of one version and stays on this machine:
anyone who can write to a vault could forge one there.
"""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pantheon_desktop.capture.target_space import resolve_space
from pantheon_desktop.clients.registry import CLIENTS, client_named
from pantheon_desktop.core import records
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import SKILL_NAME, Skill, Space
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import one_line, size, visible
from pantheon_desktop.masking import Masker
from pantheon_desktop.query.literal_search import checked_citation
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, unrepeatable_write

MAX_BODY_BYTES, _MOST_LISTED = 12_000, 10


@dataclass(frozen=True, kw_only=True)
class SkillView:
    name: str
    space: str | None
    """None: it is the user's, for every space."""
    promoted: bool
    description: str
    triggers: list[str]
    evidence: list[str]
    author: str
    time: datetime
    version: str
    body: str
    markdown: str
    """As a SKILL.md."""

    @property
    def byline(self) -> str:
        home = f"in {self.space}" if self.space else "in every space"
        state = "promoted" if self.promoted else "draft"
        return f"{state}, {home}, by {self.author} on {self.time.astimezone():%Y-%m-%d}"


class Skills:
    def __init__(self, archive: Archive, locations: Locations, settings: Callable[[], Settings]) -> None:
        self._archive, self._settings = archive, settings
        self._approvals = locations.data / "promoted.json"

    @retry_after_index_rebuild
    def all(self, space: str | None = None) -> list[SkillView]:
        with self._archive.reading() as reader:
            return [view for view, _ in self._listed(reader, space)]

    def get(self, name: str, space: str | None = None) -> SkillView:
        return self._named(name, space)[0]

    def for_an_agent(self, name: str, space: str | None) -> SkillView:
        """A space's draft does not hide the user's promoted skill of that name."""
        view = self.get(name, space)
        others = (one for one in self.all(space) if one.name == name and not one.space)
        if not (promoted := next((one for one in (view, *others) if one.promoted), None)):
            raise PantheonError(f"{view.name} is a draft, which only the user can promote.")
        return promoted

    @retry_after_index_rebuild
    def propose(
        self,
        name: str,
        description: str,
        body: str,
        *,
        triggers: Sequence[str],
        evidence: Sequence[str],
        space: str | None = None,
        folder: str = "",
        author: str = "user",
    ) -> SkillView:
        """A draft, or a new version of one, which is a draft again."""
        if not SKILL_NAME.fullmatch(name) or name.startswith("pantheon-"):
            raise PantheonError("A skill's name is up to 64 small letters, digits and hyphens, such as release-check.")
        triggers = [trigger for trigger in triggers if trigger.strip()]
        if not (description.strip() and body.strip() and 0 < len(triggers) <= _MOST_LISTED >= len(evidence) > 0):
            raise PantheonError(
                f"A skill needs a description, a body, and 1 to {_MOST_LISTED} each of triggers and citations."
            )
        if size(body) > MAX_BODY_BYTES or len(description) > 500 or max(map(len, triggers)) > 100:
            raise PantheonError(
                f"A body has at most {MAX_BODY_BYTES:,} bytes, a description 500 characters and a trigger 100."
            )
        mask = Masker(self._settings().capture.mask).mask
        with self._archive.reading() as reader:
            home, place = resolve_space(reader, self._settings(), space and reader.spaces.resolve_name(space), folder)
            skill = Skill(
                name=name,
                space=home,
                time=datetime.now(UTC),
                description=one_line(mask(description), 2000),
                triggers=tuple(one_line(mask(trigger), 400) for trigger in triggers),
                body=mask(body.replace("\r\n", "\n")).strip(),
                evidence=tuple(checked_citation(reader, cited) for cited in evidence),
                author=author,
            )
        with unrepeatable_write(self._archive, "The skill"):
            self._write(skill, place)
        return self._named(name, None, exactly=skill.space)[0]

    def promote(self, name: str, space: str | None = None, *, version: str | None = None) -> SkillView:
        """Only for a person. With `version`, only if it is still the one that they read."""
        view, skill = self._named(name, space)
        if version and version != view.version:
            raise PantheonError(f"{name} has changed since it was shown. Read it again.")
        self._approve(skill, view.version)
        return self.get(name, space)

    def demote(self, name: str, space: str | None = None) -> None:
        self._approve(self._named(name, space)[1], "")

    def delete(self, name: str, space: str | None = None) -> None:
        """Delete a skill with its versions. History and remotes are cleaned as they are of a deleted memory."""
        self._write(replace(self._named(name, space)[1], description="", triggers=(), body="", deleted=True))

    def export(self, name: str, client: str, space: str | None = None) -> Path:
        """Write a promoted skill into a client's own folder. A later version is not exported by itself."""
        (view, skill), chosen = self._named(name, space), client_named(client)
        if not view.promoted:
            raise PantheonError(f"{name} is a draft. Read it, then promote it.")
        if not (folder := chosen.skills_folder()):
            others = ", ".join(one.name for one in CLIENTS.values() if one.skills_folder())
            raise PantheonError(f"{chosen.label} has no folder of skills that Pantheon knows.\nThese have: {others}.")
        path = folder / view.name / "SKILL.md"
        signature = f"# Exported by `pantheon skills export`, from space {skill.space}."
        if path.exists() and signature.encode() not in path.read_bytes():
            raise PantheonError(f"{path} is a skill of your own, or another space's, so it was left alone.")
        write_atomic(path, view.markdown.replace("---\n", f"---\n{signature}\n", 1).encode())
        return path

    def as_section(self, space: str | None) -> str:
        """For a space's map: the triggers of those that are promoted."""
        promoted = [view for view in self.all(space) if view.promoted and (space or not view.space)]
        lines = [f"- {view.name}: {one_line('; '.join(view.triggers), 110)}" for view in promoted[:_MOST_LISTED]]
        lines += [f"- And {len(promoted) - len(lines)} more, which pantheon_skill lists."] * (
            len(promoted) > len(lines)
        )
        return "\n".join(["## Skills, and when to get one with pantheon_skill", *lines]) if lines else ""

    def _listed(self, reader: Reader, space: str | None) -> list[tuple[SkillView, Skill]]:
        spaces = [*reader.spaces.members(reader.spaces.resolve_name(space)), USER_SPACE] if space else None
        names = reader.spaces.names()
        approved = self._approved()
        skills = (one for one in reader.memories.skills() if not one.deleted and (not spaces or one.space in spaces))
        return [(_view(skill, names.get(skill.space), approved.get(_key(skill))), skill) for skill in skills]

    @retry_after_index_rebuild
    def _named(self, name: str, space: str | None, exactly: str = "") -> tuple[SkillView, Skill]:
        with self._archive.reading() as reader:
            found = [
                pair for pair in self._listed(reader, space) if pair[1].name == name and exactly in ("", pair[1].space)
            ]
        if not found:
            raise PantheonError(f"No skill is called {name[:64]!r}. `pantheon skills` lists them.")
        # A space's own comes before the user's. With no space named, the user's does.
        preferred = [pair for pair in found if (pair[1].space != USER_SPACE) == bool(space)] or found
        if len({view.space for view, _ in preferred}) > 1:
            raise PantheonError(f"More than one space has a skill called {name}. Name the space.")
        return max(preferred, key=lambda pair: pair[1].time)

    @retry_after_index_rebuild
    def _write(self, skill: Skill, place: Space | None = None) -> None:
        """Store a version of a skill. This is safe to retry, because only the latest version counts."""
        with self._archive.writing() as writer:
            if place:
                writer.add_place(place)
            # After every skill of that name, as one space can have several ids, and even if the clock went back.
            namesakes = (one for one in writer.memories.skills() if one.name == skill.name)
            earlier = (one.time + timedelta(milliseconds=1) for one in namesakes)
            writer.add_knowledge([replace(skill, time=max([datetime.now(UTC), *earlier]))])

    def _approved(self) -> dict[str, str]:
        with contextlib.suppress(FileNotFoundError, ValueError):
            return msgspec.json.decode(self._approvals.read_bytes(), type=dict[str, str])
        return {}

    def _approve(self, skill: Skill, version: str) -> None:
        with self._archive.lock("skills"):
            write_atomic(self._approvals, msgspec.json.encode(self._approved() | {_key(skill): version}))


def _key(skill: Skill) -> str:
    return f"{skill.space}/{skill.name}"


def _view(skill: Skill, space: str | None, approved: str | None) -> SkillView:
    """Without characters that a person cannot see, so that an agent gets just what they read."""
    version = hashlib.sha256(records.encode(skill)).hexdigest()[:32]
    description, *triggers = (one_line(visible(text), 2000) for text in (skill.description, *skill.triggers))
    body, cited = visible(skill.body), [one for one in skill.evidence if re.fullmatch(r"[a-z2-7#]{21}", one)]
    about = json.dumps(f"{description} Use when: {'; '.join(triggers)}"[:1024], ensure_ascii=False)
    front = f"name: {skill.name}\ndescription: {about}\nmetadata:\n  evidence: {json.dumps(' '.join(cited))}"
    return SkillView(
        name=skill.name,
        space=space,
        promoted=version == approved,
        description=description,
        triggers=triggers,
        evidence=cited,
        author=one_line(skill.author, 60),
        time=skill.time,
        version=version,
        body=body,
        markdown=f"---\n{front}\n---\n{body}\n",
    )
