"""Finds the requests that frame the work: the first, the one that the present work began with, and the last."""

from pantheon_desktop.language.terms import Terms
from pantheon_desktop.state.statements import Statement
from pantheon_desktop.state.thread import Exchange

_PRESENT = 3
"""How many of the latest exchanges say what the work is about now."""
_LOOK_BACK = 30


def opening(exchanges: list[Exchange], said: list[list[Statement]]) -> int | None:
    """The first prompt that says something. If the user replaced all of it, the one that did."""
    asked = [at for at, exchange in enumerate(exchanges) if exchange.asked]
    first = next((at for at in asked[:3] if not exchanges[at].prompt.says_little), asked[0] if asked else None)
    while first is not None:
        typed = [statement for statement in said[first] if statement.by_user]
        later = [statement.replaced_by.exchange for statement in typed if statement.replaced_by]
        if not later or not all(statement.outdated for statement in typed):
            break
        first = max(later)
    return first


def last_request(exchanges: list[Exchange], said: list[list[Statement]]) -> int | None:
    """ "Carry on" is not what the agent is working on, but "yes" to a question is."""
    asked = [at for at, exchange in enumerate(exchanges) if exchange.asked]
    telling = [at for at in asked if not exchanges[at].prompt.says_little or any(s.beside for s in said[at])]
    return max(telling or asked, default=None)


def present_task(exchanges: list[Exchange], said: list[list[Statement]]) -> int | None:
    """The request that brought in most of the words and files that the latest exchanges still deal with."""
    subjects = [_subject(*pair) for pair in zip(exchanges, said, strict=True)]
    known: set[str] = set()
    scores: dict[int, float] = {}
    for at, (exchange, subject) in enumerate(zip(exchanges[:-1], subjects, strict=False)):
        fresh = subject - known
        known |= subject
        standing = [statement for statement in said[at] if statement.by_user and not statement.outdated]
        asks = len(exchange.prompt.terms) >= 3 and any(
            s.act in ("request", "choice") and not s.beside for s in standing
        )
        reacts = exchange.prompt.corrects or exchange.prompt.reverses
        if asks and not reacts and at >= len(exchanges) - _LOOK_BACK and len(fresh & subjects[-1]) >= 2:
            later = subjects[max(at + 1, len(subjects) - _PRESENT) :]
            scores[at] = sum(len(fresh & other) for other in later) / len(later) * 0.9 ** (len(exchanges) - at)
    best = max(scores, key=lambda at: scores[at], default=None)
    return best if best is not None and scores[best] >= 1 else None


def _subject(exchange: Exchange, said: list[Statement]) -> Terms:
    telling = sorted(said, key=lambda statement: -statement.worth)[:10]
    # A file that is still being worked on says more than a word that is still being used.
    weighted = {f"{path} {copy}" for path in exchange.files for copy in range(4)}
    return exchange.prompt.terms.union(weighted, *(statement.terms for statement in telling))
