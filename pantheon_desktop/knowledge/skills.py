"""Stores skills and the user's approvals of them. This is `Pantheon().skills`.

A skill gives orders to an agent, so a person must have read it. An approval is of one version, and stays on this
machine, because anyone who can write to a vault could forge an approval there.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pantheon_desktop.capture.target_space import resolve_target_space
from pantheon_desktop.clients.registry import CLIENTS, client_named
from pantheon_desktop.core import records
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import SKILL_NAME, Skill, Space
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import one_line, size_in_bytes, visible
from pantheon_desktop.masking import Masker
from pantheon_desktop.query.literal_search import resolve_citation
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild, unrepeatable_write

# The limits on a proposal.
_MAX_NAME_CHARACTERS = 64
_MAX_BODY_BYTES = 12_000
_MAX_DESCRIPTION_CHARACTERS = 500
_MAX_TRIGGER_CHARACTERS = 100
_MAX_TRIGGERS = 10
_MAX_CITATIONS = 10

# What is stored may be longer than what was proposed, because masking can lengthen a text.
_MAX_STORED_DESCRIPTION_CHARACTERS = 2000
_MAX_STORED_TRIGGER_CHARACTERS = 400

# The limits on what is shown. A skill that arrives by sync has not been checked as a proposal.
_MAX_SHOWN_LINE_CHARACTERS = 2000
_MAX_SHOWN_AUTHOR_CHARACTERS = 60
_MAX_FRONT_MATTER_DESCRIPTION_CHARACTERS = 1024
_MAX_SKILLS_IN_SECTION = 10
_MAX_SECTION_TRIGGERS_CHARACTERS = 110

_VERSION_CHARACTERS = 32
_TICK = timedelta(milliseconds=1)
_RESERVED_PREFIX = "pantheon-"
_TURN_CITATION = re.compile(r"[a-z2-7#]{21}")
"""Two ids of ten characters, joined by `#`."""


@dataclass(frozen=True, kw_only=True)
class SkillView:
    """The latest version of a skill, as people and agents read it."""

    name: str
    space: str | None
    """The space's name, or None for a skill of the user's own, which applies in every space."""
    promoted: bool
    description: str
    triggers: list[str]
    evidence: list[str]
    author: str
    time: datetime
    version: str
    body: str
    markdown: str
    """The whole skill in the format of a SKILL.md."""

    @property
    def byline(self) -> str:
        """Return a line that says whether the skill is promoted, where it applies, and who wrote it when."""
        state = "promoted" if self.promoted else "draft"
        where = f"in {self.space}" if self.space else "in every space"
        return f"{state}, {where}, by {self.author} on {self.time.astimezone():%Y-%m-%d}"


class _StoredSkill(NamedTuple):
    """A skill's record in the vault, together with its view."""

    record: Skill
    view: SkillView


class SkillService:
    """Lists, stores, promotes and exports skills."""

    def __init__(self, archive: Archive, locations: Locations, settings: Callable[[], Settings]) -> None:
        self._archive = archive
        self._settings = settings
        self._approvals_path = locations.data / "promoted.json"

    @retry_after_index_rebuild
    def all(self, space: str | None = None) -> list[SkillView]:
        """Return the skills of a space and the user's own, or with None of all spaces. Drafts are included."""
        with self._archive.reading() as reader:
            return [skill.view for skill in self._list(reader, space)]

    def get(self, name: str, space: str | None = None) -> SkillView:
        """Return a skill, whether it is promoted or a draft."""
        return self._find(name, space).view

    def get_promoted(self, name: str, space: str | None) -> SkillView:
        """Return a promoted skill. A space's draft does not hide the user's own promoted skill of the same name."""
        view = self.get(name, space)
        if view.promoted:
            return view

        for other in self.all(space):
            if other.name == name and not other.space and other.promoted:
                return other
        raise PantheonError(f"{view.name} is a draft, which only the user can promote.")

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
        """Store a new skill, or a new version of a skill. Either is a draft until the user promotes it."""
        triggers = [trigger for trigger in triggers if trigger.strip()]
        _check_name(name)
        _check_proposal(description, body, triggers, evidence)

        settings = self._settings()
        mask = Masker(settings.capture.mask).mask
        with self._archive.reading() as reader:
            if space:
                space = reader.spaces.resolve_name(space)  # A proposal never creates a space by naming it.
            space_id, new_place = resolve_target_space(reader, settings, space, folder)
            skill = Skill(
                name=name,
                space=space_id,
                time=datetime.now(UTC),
                description=one_line(mask(description), _MAX_STORED_DESCRIPTION_CHARACTERS),
                triggers=tuple(one_line(mask(trigger), _MAX_STORED_TRIGGER_CHARACTERS) for trigger in triggers),
                body=mask(body.replace("\r\n", "\n")).strip(),
                evidence=tuple(resolve_citation(reader, citation) for citation in evidence),
                author=author,
            )

        with unrepeatable_write(self._archive, "The skill"):
            self._write(skill, new_place)
        return self._find(name, None, space_id=skill.space).view

    def promote(self, name: str, space: str | None = None, *, version: str | None = None) -> SkillView:
        """Approve a skill's latest version for agents to use. Only a person may do this.

        `version` is the version that the person read. If the skill has changed since, it is not promoted.
        """
        skill = self._find(name, space)
        if version and version != skill.view.version:
            raise PantheonError(f"{name} has changed since it was shown. Read it again.")
        self._save_approval(skill.record, skill.view.version)
        return self.get(name, space)

    def demote(self, name: str, space: str | None = None) -> None:
        """Withdraw the approval of a skill, which makes it a draft again."""
        self._save_approval(self._find(name, space).record, version="")

    def delete(self, name: str, space: str | None = None) -> None:
        """Delete a skill with its versions. History and remotes are cleaned as they are of a deleted memory."""
        record = self._find(name, space).record
        self._write(replace(record, description="", triggers=(), body="", deleted=True))

    def export(self, name: str, client: str, space: str | None = None) -> Path:
        """Write a promoted skill into a client's own folder, and return the file. Later versions are not exported."""
        skill = self._find(name, space)
        adapter = client_named(client)
        if not skill.view.promoted:
            raise PantheonError(f"{name} is a draft. Read it, then promote it.")

        folder = adapter.skills_folder()
        if not folder:
            supported = ", ".join(other.name for other in CLIENTS.values() if other.skills_folder())
            raise PantheonError(
                f"{adapter.label} has no folder of skills that Pantheon knows.\nThese clients have one: {supported}."
            )

        path = folder / skill.view.name / "SKILL.md"
        signature = f"# Exported by `pantheon skills export`, from space {skill.record.space}."
        if path.exists() and signature.encode() not in path.read_bytes():
            raise PantheonError(f"{path} is a skill of your own, or another space's, so it was left alone.")
        signed_markdown = skill.view.markdown.replace("---\n", f"---\n{signature}\n", 1)
        write_atomic(path, signed_markdown.encode())
        return path

    def format_section(self, space: str | None) -> str:
        """Return the section of a space's map that lists the promoted skills' triggers, or "" if there are none.

        With no space, only the user's own skills are listed.
        """
        promoted = [view for view in self.all(space) if view.promoted]
        if not space:
            promoted = [view for view in promoted if not view.space]
        if not promoted:
            return ""

        lines = ["## Skills, and when to get one with pantheon_skill"]
        for view in promoted[:_MAX_SKILLS_IN_SECTION]:
            triggers = one_line("; ".join(view.triggers), _MAX_SECTION_TRIGGERS_CHARACTERS)
            lines.append(f"- {view.name}: {triggers}")
        if len(promoted) > _MAX_SKILLS_IN_SECTION:
            lines.append(f"- And {len(promoted) - _MAX_SKILLS_IN_SECTION} more, which pantheon_skill lists.")
        return "\n".join(lines)

    def _list(self, reader: Reader, space: str | None) -> list[_StoredSkill]:
        """Return the undeleted skills of a space and the user's own, or with None of all spaces."""
        skills = [skill for skill in reader.memories.skills() if not skill.deleted]
        if space:
            space_ids = {*reader.spaces.members(reader.spaces.resolve_name(space)), USER_SPACE}
            skills = [skill for skill in skills if skill.space in space_ids]

        space_names = reader.spaces.names()
        approvals = self._load_approvals()
        return [
            _StoredSkill(skill, _skill_view(skill, space_names.get(skill.space), approvals.get(_approval_key(skill))))
            for skill in skills
        ]

    @retry_after_index_rebuild
    def _find(self, name: str, space: str | None, *, space_id: str = "") -> _StoredSkill:
        """Return the skill that a name stands for. `space_id` admits only a skill recorded under exactly that id.

        A named space's skill comes before the user's own. With no space named, the user's own comes first.
        """
        with self._archive.reading() as reader:
            matches = [skill for skill in self._list(reader, space) if skill.record.name == name]
        if space_id:
            matches = [skill for skill in matches if skill.record.space == space_id]
        if not matches:
            raise PantheonError(f"No skill is called {name[:_MAX_NAME_CHARACTERS]!r}. `pantheon skills` lists them.")

        if space:
            preferred = [skill for skill in matches if skill.record.space != USER_SPACE]
        else:
            preferred = [skill for skill in matches if skill.record.space == USER_SPACE]
        candidates = preferred or matches
        if len({skill.view.space for skill in candidates}) > 1:
            raise PantheonError(f"More than one space has a skill called {name}. Name the space.")
        return max(candidates, key=lambda skill: skill.record.time)

    @retry_after_index_rebuild
    def _write(self, skill: Skill, new_place: Space | None = None) -> None:
        """Store a version of a skill. This is safe to retry, because only the latest version counts."""
        with self._archive.writing() as writer:
            if new_place:
                writer.add_place(new_place)

            # The version must be the latest even if the clock went back. One space can have several ids, so it is
            # dated after every skill of the same name.
            time = datetime.now(UTC)
            for other in writer.memories.skills():
                if other.name == skill.name:
                    time = max(time, other.time + _TICK)
            writer.add_knowledge([replace(skill, time=time)])

    def _load_approvals(self) -> dict[str, str]:
        """Return the approved version of each skill. A missing or damaged file approves nothing."""
        try:
            return msgspec.json.decode(self._approvals_path.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, ValueError):
            return {}

    def _save_approval(self, skill: Skill, version: str) -> None:
        """Record the approved version of a skill. An empty version approves nothing."""
        with self._archive.lock("skills"):
            approvals = self._load_approvals()
            approvals[_approval_key(skill)] = version
            write_atomic(self._approvals_path, msgspec.json.encode(approvals))


def _check_name(name: str) -> None:
    """Raise PantheonError unless a proposed skill may have this name."""
    if not SKILL_NAME.fullmatch(name):
        raise PantheonError(
            f"A skill's name is up to {_MAX_NAME_CHARACTERS} small letters, digits and hyphens, such as release-check."
        )
    if name.startswith(_RESERVED_PREFIX):
        raise PantheonError(f"A skill's name cannot start with {_RESERVED_PREFIX!r}. Choose another name.")


def _check_proposal(description: str, body: str, triggers: Sequence[str], evidence: Sequence[str]) -> None:
    """Raise PantheonError if a part of a proposed skill is missing or too large."""
    if not description.strip() or not body.strip():
        raise PantheonError("A skill needs a description and a body.")
    if not 1 <= len(triggers) <= _MAX_TRIGGERS:
        raise PantheonError(f"A skill needs 1 to {_MAX_TRIGGERS} triggers.")
    if not 1 <= len(evidence) <= _MAX_CITATIONS:
        raise PantheonError(f"A skill needs 1 to {_MAX_CITATIONS} citations as its evidence.")

    if size_in_bytes(body) > _MAX_BODY_BYTES:
        raise PantheonError(f"A skill's body has at most {_MAX_BODY_BYTES:,} bytes.")
    if len(description) > _MAX_DESCRIPTION_CHARACTERS:
        raise PantheonError(f"A skill's description has at most {_MAX_DESCRIPTION_CHARACTERS} characters.")
    if any(len(trigger) > _MAX_TRIGGER_CHARACTERS for trigger in triggers):
        raise PantheonError(f"A skill's trigger has at most {_MAX_TRIGGER_CHARACTERS} characters.")


def _approval_key(skill: Skill) -> str:
    return f"{skill.space}/{skill.name}"


def _skill_view(skill: Skill, space_name: str | None, approved_version: str | None) -> SkillView:
    """Return a skill's view. Invisible characters are removed, so that an agent gets only what a person has read."""
    version = hashlib.sha256(records.encode(skill)).hexdigest()[:_VERSION_CHARACTERS]
    description = one_line(visible(skill.description), _MAX_SHOWN_LINE_CHARACTERS)
    triggers = [one_line(visible(trigger), _MAX_SHOWN_LINE_CHARACTERS) for trigger in skill.triggers]
    evidence = [citation for citation in skill.evidence if _TURN_CITATION.fullmatch(citation)]
    body = visible(skill.body)
    return SkillView(
        name=skill.name,
        space=space_name,
        promoted=version == approved_version,
        description=description,
        triggers=triggers,
        evidence=evidence,
        author=one_line(skill.author, _MAX_SHOWN_AUTHOR_CHARACTERS),
        time=skill.time,
        version=version,
        body=body,
        markdown=f"{_front_matter(skill.name, description, triggers, evidence)}\n{body}\n",
    )


def _front_matter(name: str, description: str, triggers: list[str], evidence: list[str]) -> str:
    """Return the YAML block that starts a SKILL.md. Its texts are quoted as JSON, which is also valid YAML."""
    summary = f"{description} Use when: {'; '.join(triggers)}"[:_MAX_FRONT_MATTER_DESCRIPTION_CHARACTERS]
    lines = [
        "---",
        f"name: {name}",
        f"description: {json.dumps(summary, ensure_ascii=False)}",
        "metadata:",
        f"  evidence: {json.dumps(' '.join(evidence))}",
        "---",
    ]
    return "\n".join(lines)
