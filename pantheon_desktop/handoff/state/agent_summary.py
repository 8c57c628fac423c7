"""Checks and shows an account: the working state in an agent's own words.

An account is kept beside the extracted state, and never replaces it.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from pantheon_desktop.analysis.language.terms import term_overlap, terms
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Account, Item, Note
from pantheon_desktop.core.text import one_line, size_in_bytes
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.items import (
    BINDING_SECTIONS,
    HEADINGS,
    HISTORY,
    NEXT,
    STATE,
    RankedItem,
    make_item,
    to_ranked,
    to_stored,
)
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_MAX_SENTENCES = 40
_MAX_SENTENCE_BYTES = 500
_MIN_TERM_OVERLAP = 0.3
_CITED_CHARACTERS_COMPARED = 200_000
_LABEL = "The agent's own account"
_TRAILING_CITATION = re.compile(
    r"""
    \[? \b(\w{4,40}) \# (\w{4,40})\b \]?   # session#turn, with or without brackets,
    (?= (?:\s*\[\w+\#\w+\])* \W*$ )        # followed only by more citations and by punctuation
    """,
    re.VERBOSE,
)


def make_account(
    reader: Reader, session: SessionRow, state: Mapping[str, Sequence[str]], mask: Callable[[str], str]
) -> tuple[Account, list[str]]:
    """Make an account from an agent's sentences by section. Return it with a message for each bad citation.

    A bad citation is dropped. A sentence that has no good citation is marked as unconfirmed.
    """
    items = []
    problems = []
    for section, sentence in _validated_sentences(state):
        item, item_problems = _checked_item(reader, section, sentence, mask)
        items.append(item)
        problems += item_problems

    account_id = derive_id("account", session.header.id, session.head, repr(items))
    return Account(id=account_id, time=datetime.now(UTC), turn=session.head, items=tuple(items)), problems


def account_items(notes: list[Note], conversation: Conversation) -> Iterator[RankedItem]:
    """Yield the sentences of the latest account in the lineage.

    Once the user has said more, every sentence moves to the history. So does an unconfirmed sentence of a binding
    section. After two more requests, what the account said of the current state and the next step is left out.
    """
    accounts = []
    for note in notes:
        if isinstance(note, Account) and (position := conversation.position(note.turn)) is not None:
            accounts.append((position, note))
    if not accounts:
        return

    position, account = max(accounts, key=lambda pair: (pair[0], pair[1].time))
    later_requests = conversation.requests_since(conversation.turns[position])
    for stored in account.items:
        is_outdated = later_requests > 1 and stored.section in (STATE, NEXT)
        if stored.section not in HEADINGS or is_outdated:
            continue

        item = to_ranked(stored, claims.account(later_requests), text=conversation.mask(stored.text), position=position)
        if later_requests > 0 or (stored.unconfirmed and stored.section in BINDING_SECTIONS):
            item.section = HISTORY
            item.label = f"{stored.label}, under {HEADINGS[stored.section]}"
        yield item


def _validated_sentences(state: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
    """Return each section's name with each of its sentences, in a handoff's order. Raise if the account is invalid."""
    if unknown := state.keys() - HEADINGS.keys():
        raise PantheonError(f"{one_line(min(unknown), 40)!r} is not a section. Use: {', '.join(HEADINGS)}.")
    if any(isinstance(value, str) for value in state.values()):
        raise PantheonError("Give each section as a list of sentences.")

    sentences = []
    for section in HEADINGS:
        sentences += [(section, sentence) for sentence in state.get(section, ()) if sentence.strip()]
    if len(sentences) > _MAX_SENTENCES or any(
        size_in_bytes(sentence) > _MAX_SENTENCE_BYTES for _, sentence in sentences
    ):
        raise PantheonError(
            f"An account has at most {_MAX_SENTENCES} items, of at most {_MAX_SENTENCE_BYTES} bytes each. Shorten it."
        )
    return sentences


def _checked_item(reader: Reader, section: str, sentence: str, mask: Callable[[str], str]) -> tuple[Item, list[str]]:
    """Make the item for a sentence, with its first good citation. Return it with a message for each bad citation."""
    uncited = _TRAILING_CITATION.sub("", sentence)
    text = one_line(mask(uncited), _MAX_SENTENCE_BYTES).removesuffix(" .")

    source = None
    problems = []
    for session_id, turn_id in _TRAILING_CITATION.findall(sentence):
        turn = reader.turns.find(session_id, turn_id)
        if problem := _citation_problem(reader, turn, text):
            problems.append(f"The citation {Citation(session_id, turn_id)} {problem}.")
        elif not source:
            source = turn

    if source:
        label = _LABEL
    elif problems:
        label = f"{_LABEL} (its citation failed the check)"
    else:
        label = f"{_LABEL} (uncited)"
    item = make_item(section, "account", label, text, source, claims=(), speaker="agent", unconfirmed=not source)
    return to_stored(item), problems


def _citation_problem(reader: Reader, turn: Pointer | None, sentence: str) -> str | None:
    """Return why a cited turn does not support a sentence, or None if it does."""
    if not turn:
        return "opens no turn"
    if turn.abandoned or turn.flags & Flag.ECHO:
        return "is of a rewound turn or of Pantheon's own output"
    cited_text = reader.turns.read_full(turn).text[:_CITED_CHARACTERS_COMPARED]
    if term_overlap(terms(sentence), terms(cited_text)) < _MIN_TERM_OVERLAP:
        return "is of a turn that has little in common with the claim"
    return None
