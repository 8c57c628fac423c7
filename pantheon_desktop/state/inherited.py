"""State that the archive has only at second hand: from a pasted handoff or a summary, without the turns behind it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.ids import ID_PATTERN
from pantheon_desktop.language import cues, reports
from pantheon_desktop.language.patterns import Wording
from pantheon_desktop.language.prose import Sentence, plain, sentences
from pantheon_desktop.language.terms import Terms, shared, terms
from pantheon_desktop.state import items
from pantheon_desktop.state.items import Ranked
from pantheon_desktop.state.statements import Act, Statement
from pantheon_desktop.state.thread import Message
from pantheon_desktop.text import one_line

_CITATION = re.compile(rf" ?\[{ID_PATTERN}#{ID_PATTERN}\]")
_OWN_LABEL = re.compile(r'(?:Pinned: |Unconfirmed: )*(?:From the pasted handoff: )?"(.*)"')
_PLACES: dict[str, tuple[str, Act, float]] = {
    items.OBJECTIVE: ("objective", "remark", items.ESSENTIAL),
    items.STATE: ("outcome", "remark", 6),
    items.DECISIONS: ("decision", "choice", 8),
    items.CONSTRAINTS: ("rule", "rule", items.RULE),
    items.REJECTED: ("rejected", "pasted", 6),
    items.ARTIFACTS: ("file", "pasted", 5),
    items.OPEN: ("open", "remark", 5),
    items.NEXT: ("next", "remark", 10),
    items.HISTORY: ("earlier", "remark", 2),
}
_SUMMARY_HEADINGS = {
    items.OBJECTIVE: Wording(r"\b(?:goal|intent|objective)"),
    items.CONSTRAINTS: reports.RULES_HEADING,
    items.DECISIONS: Wording(r"\bdecisions"),
    items.OPEN: Wording(r"\b(?:pending|next steps?|blocked|in progress)"),
}
_SECTIONS = {heading: section for section, heading in items.HEADINGS.items()}
_MOST_ENTRIES = 300
_SUMMARY_RULES_HELD = 4


class Inherited(NamedTuple):
    """Its statement comes before the first exchange, so what is said later can replace it."""

    section: str
    label: str
    statement: Statement

    def item(self, *, moved_on: bool) -> Ranked | None:
        statement = self.statement
        text = one_line(statement.text, 600)
        if new := statement.replaced_by:
            beside = (items.quote("Replaced by", new.text, new.source),)
            return items.item(items.REJECTED, "rejected", self.label, text, statement.source, 7, beside=beside)
        is_past = moved_on and self.section in (items.STATE, items.OPEN, items.NEXT)
        return (
            None
            if statement.outdated
            else items.item(
                *(self.section, _PLACES[self.section][0], self.label, text, statement.source),
                weight=statement.worth / (4 if is_past else 1),
                place=(0, statement.number, 2 * statement.number),
                beside=tuple(statement.beside),
                unconfirmed=statement.doubt or is_past,
            )
        )


def from_handoff(handoff: Message) -> Iterator[Inherited]:
    """One from another machine, or from another tool that writes the Context Zen format."""
    for number, (section, entry) in enumerate(_entries(handoff.text)[:_MOST_ENTRIES]):
        _, act, worth = _PLACES[section]
        own = _OWN_LABEL.fullmatch(entry)
        statement = Statement(Sentence(own[1] if own else entry, number), number, handoff.pointer, 0, act, True, worth)
        statement.doubt = entry.startswith("Unconfirmed: ")
        yield Inherited(section, "From the pasted handoff", statement)


def from_summary(summary: Message) -> Iterator[Inherited]:
    """The transcript starts at a compaction, so this is all that is left of the user's earlier rules."""
    counts = dict.fromkeys(_PLACES, 0)
    seen: list[Terms] = []
    for number, sentence in enumerate(sentences(summary.text)[1:]):
        text = sentence.text.strip('"“”')
        headed = next((name for name, words in _SUMMARY_HEADINGS.items() if words.search(sentence.under)), None)
        is_the_users = sentence.text.startswith(('"', "“")) or re.search(r"(?i)\buser\b", text)
        is_a_rule = is_the_users and reports.LASTING.search(text) and cues.rule_in(text) == "firm"
        section = items.CONSTRAINTS if is_a_rule else headed or items.HISTORY
        subject = terms(text[:220])
        is_a_repeat = section != items.HISTORY and any(shared(subject, other) > 0.6 for other in seen)
        if is_a_repeat or text.endswith(":") or (section == items.OBJECTIVE and counts[section]):
            continue
        seen += [subject] * (section != items.HISTORY)
        counts[section] += 1
        worth = {items.OBJECTIVE: 9, items.CONSTRAINTS: 7, items.HISTORY: 1.5}.get(section, 5)
        if section == items.CONSTRAINTS and counts[section] <= _SUMMARY_RULES_HELD:
            worth = items.PREFERENCE
        sentence = sentence._replace(text=one_line(text, 220))
        statement = Statement(sentence, number, summary.pointer, 0, _PLACES[section][1], True, worth, doubt=True)
        yield Inherited(section, "From the client's summary", statement)


def _entries(text: str) -> list[tuple[str, str]]:
    entries: list[tuple[str, str]] = []
    section = ""
    for line in text.splitlines():
        bare = plain(_CITATION.sub("", line)).lstrip("-*• ")
        if line.startswith(("#", "[End of")) or bare in _SECTIONS:
            section = _SECTIONS.get(bare.lstrip("# "), "")
        elif section and line.startswith("  > "):
            entries.append((section, bare.lstrip("> ")))
        elif section and bare and not line.startswith(">") and not (bare.endswith(":") and _CITATION.search(line)):
            if line.startswith("  ") and not line.lstrip().startswith(("-", "*")) and entries:
                entries[-1] = (entries[-1][0], f"{entries[-1][1]} {bare}")
            else:
                entries.append((section, bare))
    return entries
