"""The working state as an agent puts it. It is kept beside the extracted one, and never in its place."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from pantheon_desktop.analysis.language.terms import term_overlap, terms
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Account, Note
from pantheon_desktop.core.text import one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation
from pantheon_desktop.handoff.state.items import (
    HEADINGS,
    HISTORY,
    NEXT,
    STATE,
    VOUCHING_SECTIONS,
    Ranked,
    for_storing,
    item,
    ranked,
)
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

MOST_ITEMS = 40
MOST_BYTES = 500
_CITATION = re.compile(r"\[?\b(\w{4,40})#(\w{4,40})\b\]?(?=(?:\s*\[\w+#\w+\])*\W*$)")
_LABEL = "The agent's own account"


def checked_account(
    reader: Reader, session: SessionRow, state: Mapping[str, Sequence[str]], mask: Callable[[str], str]
) -> tuple[Account, list[str]]:
    """The account, and what was wrong with its citations. A citation that fails is dropped, and its claim doubted."""
    if unknown := state.keys() - HEADINGS.keys():
        raise PantheonError(f"{one_line(min(unknown), 40)!r} is not a section. Use: {', '.join(HEADINGS)}.")
    if any(isinstance(sentences, str) for sentences in state.values()):
        raise PantheonError("Give each section as a list of sentences.")
    stated = [(name, claim) for name in HEADINGS for claim in state.get(name, ()) if claim.strip()]
    if len(stated) > MOST_ITEMS or any(len(claim.encode()) > MOST_BYTES for _, claim in stated):
        raise PantheonError(
            f"An account has at most {MOST_ITEMS} items, of at most {MOST_BYTES} bytes each. Shorten it."
        )
    items, problems = [], []
    for name, claim in stated:
        text = one_line(mask(_CITATION.sub("", claim)), MOST_BYTES).removesuffix(" .")
        source, note = None, "uncited"
        for session_id, turn_id in _CITATION.findall(claim):
            found, problem = _check(reader, session_id, turn_id, text)
            source = source or found
            if problem:
                note = "its citation failed the check"
                problems.append(f"The citation {Citation(session_id, turn_id)} {problem}.")
        label = _LABEL if source else f"{_LABEL} ({note})"
        claimed = item(name, "account", label, text, source, (), speaker="agent", unconfirmed=not source)
        items.append(for_storing(claimed))
    account_id = derive_id("account", session.header.id, session.head, repr(items))
    return Account(id=account_id, time=datetime.now(UTC), turn=session.head, items=tuple(items)), problems


def _check(reader: Reader, session_id: str, turn_id: str, claim: str) -> tuple[Pointer | None, str]:
    pointer = reader.turns.find(session_id, turn_id)
    if not pointer:
        return None, "opens no turn"
    if pointer.abandoned or pointer.flags & Flag.ECHO:
        return None, "is of a rewound turn or of Pantheon's own output"
    if term_overlap(terms(claim), terms(reader.turns.whole(pointer).text[:200_000])) < 0.3:
        return None, "is of a turn that has little in common with the claim"
    return pointer, ""


def account_items(notes: list[Note], thread: Conversation) -> Iterator[Ranked]:
    """Yield the claims of the latest account on this line of work.

    Once the user has said more, a claim takes its place in the history. So does one with no citation, if its heading
    would vouch for it.
    """
    accounts = [
        (place, note) for note in notes if isinstance(note, Account) and (place := thread.place(note.turn)) is not None
    ]
    if not accounts:
        return
    place, account = max(accounts, key=lambda placed: (placed[0], placed[1].time))
    said_since = thread.requests_since(thread.turns[place])
    wanted = claims.account(said_since)
    for claim in account.items:
        is_outdated = said_since > 1 and claim.section in (STATE, NEXT)
        if claim.section not in HEADINGS or is_outdated:
            continue
        shown = ranked(claim, wanted, text=thread.mask(claim.text), place=place)
        if said_since or (claim.unconfirmed and claim.section in VOUCHING_SECTIONS):
            shown.section, shown.label = HISTORY, f"{claim.label}, under {HEADINGS[claim.section]}"
        yield shown
