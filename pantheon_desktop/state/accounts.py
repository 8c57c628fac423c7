"""The working state as an agent puts it. It is kept beside the extracted one, and never in its place."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from pantheon_desktop.archive import Reader
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.ids import derive_id
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.language import conflicts
from pantheon_desktop.language.terms import shared, terms
from pantheon_desktop.records import Account, Item, Note
from pantheon_desktop.state.items import NEXT, REJECTED, SECTIONS, STATE, item
from pantheon_desktop.state.statements import Statement
from pantheon_desktop.text import one_line

MOST_ITEMS = 40
MOST_BYTES = 500
_CITATION = re.compile(r"\[?\b(\w{4,40})#(\w{4,40})\b\]?(?=(?:\s*\[\w+#\w+\])*\W*$)")
_LABEL = "The agent's own account"


def checked_account(
    reader: Reader, session: SessionRow, state: Mapping[str, Sequence[str]], mask: Callable[[str], str]
) -> tuple[Account, list[str]]:
    """The account, and what was wrong with its citations. A citation that fails is dropped, and its claim doubted."""
    if unknown := state.keys() - SECTIONS.keys():
        raise PantheonError(f"{one_line(min(unknown), 40)!r} is not a section. Use: {', '.join(SECTIONS)}.")
    if any(isinstance(claims, str) for claims in state.values()):
        raise PantheonError("Give each section as a list of sentences.")
    claims = [(name, claim) for name in SECTIONS for claim in state.get(name, ()) if claim.strip()]
    if len(claims) > MOST_ITEMS or any(len(claim.encode()) > MOST_BYTES for _, claim in claims):
        raise PantheonError(f"A state has at most {MOST_ITEMS} items, of at most {MOST_BYTES} bytes each. Shorten it.")
    items, problems = [], []
    for number, (name, claim) in enumerate(claims):
        text = one_line(mask(_CITATION.sub("", claim)), MOST_BYTES).removesuffix(" .")
        source, note = None, "uncited"
        for session_id, turn_id in _CITATION.findall(claim):
            found, problem = _check(reader, session_id, turn_id, text)
            source = source or found
            if problem:
                note = "its citation failed the check"
                problems.append(f"The citation {session_id}#{turn_id} {problem}.")
        label = _LABEL if source else f"{_LABEL} ({note})"
        items.append(
            item(SECTIONS[name], "account", label, text, source, 14, place=(0, number, 2 * number), doubt=not source)
        )
    account_id = derive_id("account", session.header.id, session.head, repr(items))
    return Account(id=account_id, time=datetime.now(UTC), turn=session.head, items=tuple(items)), problems


def _check(reader: Reader, session_id: str, turn_id: str, claim: str) -> tuple[Pointer | None, str]:
    found = reader.turns.pointers("t.id = ? AND s.id = ?", turn_id, session_id)
    if not found:
        return None, "opens no turn"
    if found[0].abandoned or found[0].flags & Flag.ECHO:
        return None, "is of a rewound turn or of Pantheon's own output"
    if shared(terms(claim), terms(reader.turns.whole(found[0]).text[:200_000])) < 0.3:
        return None, "is of a turn that has little in common with the claim"
    return found[0], ""


def account_items(
    notes: list[Note], turns: list[Pointer], said: list[Statement], mask: Callable[[str], str]
) -> Iterator[Item]:
    """Those of the latest account on this line of work. They count for less once the user has said more."""
    position = {turn.id: at for at, turn in enumerate(turns)}
    accounts = [note for note in notes if isinstance(note, Account) and note.turn in position]
    if not accounts:
        return
    account = max(accounts, key=lambda account: (position[account.turn], account.time))
    later = [s for s in said if s.by_user and position[s.source.id] > position[account.turn]]
    since = len({statement.exchange for statement in later})
    replaced = [statement for statement in said if statement.replaced_by in later]
    for claim in account.items:
        is_past = since > 1 and claim.section in (STATE, NEXT)
        if claim.section in SECTIONS.values() and not is_past and not _is_overruled(claim, later, replaced):
            label = claim.label.replace("own", "earlier") if since else claim.label
            weight = round(claim.weight * max(0.3, 0.85**since), 3)
            yield replace(claim, text=mask(claim.text), label=label, weight=weight, doubt=claim.doubt or since > 0)


def _is_overruled(claim: Item, later: list[Statement], replaced: list[Statement]) -> bool:
    stance, subject = conflicts.stance_of(claim.text), terms(claim.text)
    orders = (statement.stance for statement in later if statement.directs)
    return claim.section != REJECTED and (
        any(conflicts.gives_up(order, stance) or conflicts.opposed(stance, order) for order in orders)
        or any(shared(subject, old.terms) >= 0.6 for old in replaced)
    )
