"""The working state as an agent puts it. It is kept beside the extracted one, and never in its place."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from pantheon_desktop.archive import Reader
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.ids import derive_id
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.language.terms import shared, terms
from pantheon_desktop.records import Account, Note
from pantheon_desktop.state.hindsight import Hindsight
from pantheon_desktop.state.items import HEADINGS, NEXT, STATE, Ranked, for_storing, item, ranked
from pantheon_desktop.text import one_line

MOST_ITEMS = 40
MOST_BYTES = 500
_CITATION = re.compile(r"\[?\b(\w{4,40})#(\w{4,40})\b\]?(?=(?:\s*\[\w+#\w+\])*\W*$)")
_WEIGHT = 14
_LABEL = "The agent's own account"


def checked_account(
    reader: Reader, session: SessionRow, state: Mapping[str, Sequence[str]], mask: Callable[[str], str]
) -> tuple[Account, list[str]]:
    """The account, and what was wrong with its citations. A citation that fails is dropped, and its claim doubted."""
    if unknown := state.keys() - HEADINGS.keys():
        raise PantheonError(f"{one_line(min(unknown), 40)!r} is not a section. Use: {', '.join(HEADINGS)}.")
    if any(isinstance(claims, str) for claims in state.values()):
        raise PantheonError("Give each section as a list of sentences.")
    claims = [(name, claim) for name in HEADINGS for claim in state.get(name, ()) if claim.strip()]
    if len(claims) > MOST_ITEMS or any(len(claim.encode()) > MOST_BYTES for _, claim in claims):
        raise PantheonError(
            f"An account has at most {MOST_ITEMS} items, of at most {MOST_BYTES} bytes each. Shorten it."
        )
    items, problems = [], []
    for name, claim in claims:
        text = one_line(mask(_CITATION.sub("", claim)), MOST_BYTES).removesuffix(" .")
        source, note = None, "uncited"
        for session_id, turn_id in _CITATION.findall(claim):
            found, problem = _check(reader, session_id, turn_id, text)
            source = source or found
            if problem:
                note = "its citation failed the check"
                problems.append(f"The citation {session_id}#{turn_id} {problem}.")
        label = _LABEL if source else f"{_LABEL} ({note})"
        claimed = item(name, "account", label, text, source, _WEIGHT, speaker="agent", unconfirmed=not source)
        items.append(for_storing(claimed))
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


def account_items(notes: list[Note], hindsight: Hindsight, mask: Callable[[str], str]) -> Iterator[Ranked]:
    """Those of the latest account on this line of work. They count for less once the user has said more."""
    accounts = [note for note in notes if isinstance(note, Account) and note.turn in hindsight.position]
    if not accounts:
        return
    account = max(accounts, key=lambda account: (hindsight.position[account.turn], account.time))
    since = len({statement.exchange for statement in hindsight.typed_after(account.turn)})
    for number, claim in enumerate(account.items):
        is_past = since > 1 and claim.section in (STATE, NEXT)
        if claim.section in HEADINGS and not is_past and not hindsight.overruling(claim, account.turn):
            yield ranked(
                claim,
                _WEIGHT * max(0.3, 0.85**since),
                text=mask(claim.text),
                label=claim.label.replace("own", "earlier") if since else claim.label,
                unconfirmed=claim.unconfirmed or since > 0,
                place=(0, number, 2 * number),
            )
