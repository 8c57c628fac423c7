"""Finds the statements that no longer hold. The user's latest word wins."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from pantheon_desktop.language import conflicts, cues, reports
from pantheon_desktop.language.terms import likeness, names, shared
from pantheon_desktop.state.items import quote
from pantheon_desktop.state.statements import Statement
from pantheon_desktop.state.thread import Exchange

_REACH = 3
"""How many exchanges back a change of mind reaches, unless it names what it gives up."""
_CONSEQUENCES = 40
_MOST_PER_TERM = 25


def settle(
    exchanges: list[Exchange], said: list[list[Statement]], removed: dict[str, int], inherited: list[Statement]
) -> None:
    """Mark what later statements replaced. `removed` has the exchange in which each file was deleted or renamed."""
    standing = _Standing()
    standing.add(inherited)
    failing: list[Statement] = []
    for at, (exchange, statements) in enumerate(zip(exchanges, said, strict=True)):
        users = [statement for statement in statements if statement.by_user and statement.act != "pasted"]
        recent = range(max(0, at - _REACH), at)
        if at and users:
            _challenge(said[at - 1], users, exchange)
            if exchange.calls or not exchanges[at - 1].handed_off:
                _take_up(said[at - 1], users, exchange)
        for statement in statements:
            if statement.act not in ("pasted", "question", "narration", "offer") and statement.terms:
                (_users_word if statement.by_user else _agents_word)(
                    statement, standing.related_to(statement), exchange
                )
        if users and exchange.prompt.reverses:
            _change_of_mind(users, [said[before] for before in recent] if at else [inherited])
        for before in recent:
            _rework(said[before], exchanges[before], statements, exchange)
        if failing and exchange.ends_in_a_pass:
            for statement in failing:
                statement.outdated = True
            failing.clear()
        failing += [s for s in statements if s.act == "loose end" and "fail" in s.text]
        standing.add(statements)
    for statement in (statement for statements in said for statement in statements if statement.by_user):
        _outdate_consequences(statement, said)
    gone = {posixpath.basename(path).lower(): at for path, at in removed.items()}
    for statement in (s for statements in said for s in statements if gone and not s.by_user):
        mentioned = (posixpath.basename(name) for name in names(statement.text))
        statement.outdated |= any(gone.get(name, -1) > statement.exchange for name in mentioned)


class _Standing:
    """The statements so far, by their terms, so that a long session does not compare every pair."""

    def __init__(self) -> None:
        self._by_term: dict[str, list[Statement]] = defaultdict(list)
        self._orders_by_term: dict[str, list[Statement]] = defaultdict(list)

    def add(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            for term in statement.terms:
                (self._orders_by_term if statement.directs else self._by_term)[term].append(statement)

    def related_to(self, later: Statement) -> list[Statement]:
        tables = (self._by_term, self._orders_by_term)
        found = Counter(chain(*(table[term][-_MOST_PER_TERM:] for term in later.terms for table in tables)))
        # A word or two in common is chance, unless it is the very thing that one of them is against, or is for.
        directs = later.directs
        stance = later.stance if directs or later.drops else None
        crux = stance.dropped | stance.forbidden | stance.purpose if stance else frozenset()
        least = min(len(later.terms), max(2, len(later.terms) // 4))
        return [
            old
            for old, common in found.items()
            if not old.outdated
            and (
                common >= least
                or common >= len(old.terms)
                or (stance and ((directs and old.constrains) or not crux.isdisjoint(old.terms)))
            )
        ]


def _replace(old: Statement, new: Statement, *, doubt: bool = False) -> None:
    old.outdated, old.replaced_by, old.doubt = True, new, doubt


def _outdate_consequences(old: Statement, said: list[list[Statement]]) -> None:
    """What the agent reported of a choice goes with the choice."""
    if new := old.replaced_by:
        particular = old.terms - new.stance.wanted
        for at in range(old.exchange, min(new.exchange, old.exchange + _CONSEQUENCES)):
            for report in (statement for statement in said[at] if not statement.by_user):
                report.outdated |= len(report.terms & particular) >= (
                    1 if at == old.exchange else max(2, len(particular))
                )


def _challenge(before: list[Statement], users: list[Statement], exchange: Exchange) -> None:
    """Once the user has objected to a reply, nothing in it can be taken as settled."""
    prompt = exchange.prompt
    points_at_it = prompt.protests or any(cues.takes_back(statement.text) for statement in users)
    if not (points_at_it or prompt.corrects):
        return
    agents = [statement for statement in before if not statement.by_user and not statement.outdated]
    for statement in agents:
        statement.outdated = True
    approaches = [s for s in agents if s.act not in ("finding", "loose end", "offer") and len(s.terms) >= 2]
    approaches += [s for s in agents if s.act == "offer" and len(s.terms) >= 3 and not s.text.startswith("Which")]
    if approaches and cues.refuses(users[0].text, prompt.reverses):
        target = max(approaches, key=lambda claim: (claim.worth + 2) * (0.3 + shared(claim.terms, prompt.terms)))
        _replace(target, next((statement for statement in users if statement.terms), users[0]))


def _take_up(before: list[Statement], users: list[Statement], exchange: Exchange) -> None:
    """What the agent offered, or said was left, is no longer open once the user has answered it or had it done."""
    answers = exchange.prompt.assents or any(statement.beside for statement in users) or exchange.prompt.corrects
    picks_some = any(statement.picks for statement in users)
    goes_ahead = exchange.edited and not picks_some and (answers or len(exchange.prompt.terms) <= 4)
    for statement in before:
        is_meant = len(statement.terms & exchange.prompt.terms) >= min(2, len(statement.terms) - 1)
        if statement.act == "offer":
            statement.outdated |= answers or is_meant or len(statement.terms) < 3
        elif statement.act == "loose end":
            statement.outdated |= goes_ahead


def _users_word(new: Statement, related: list[Statement], exchange: Exchange) -> None:
    is_an_order = new.directs and not cues.is_question(new.text)
    for old in related:
        if not old.by_user:
            overrules = new.directs and not old.agreed and len(old.terms & new.terms) >= 2
            is_same_matter = overrules and shared(old.terms, new.terms) >= 0.5
            old.outdated = is_same_matter or (new.drops and conflicts.gives_up(new.stance, old.stance))
        elif not (old.directs or old.act == "remark"):
            old.outdated = likeness(old.terms, new.terms) >= 0.8
        elif conflicts.gives_up(new.stance, old.stance):
            _replace(old, new)
        elif is_an_order and old.directs and _contradicts(old, new):
            is_narrower = len(new.stance.subject) > len(old.stance.subject)
            is_a_one_off = new.act != "rule" and reports.FOR_EVER.search(old.text)
            if old.act == "rule" and (is_narrower or is_a_one_off) and not exchange.prompt.reverses:
                # It may be only an exception, and a rule is not dropped on a guess.
                old.beside = [quote("But later", new.text, new.source)]
            else:
                _replace(old, new, doubt=not exchange.prompt.reverses)
        elif likeness(old.terms, new.terms) >= 0.8 and (new.act == "rule" or old.act != "rule"):
            old.outdated = new.stance.forbidden == old.stance.forbidden  # Said again, it takes its latest place.


def _contradicts(old: Statement, new: Statement) -> bool:
    is_a_setting = "request" not in (old.act, new.act)  # "Fix issue 12" is not replaced by "Fix issue 13".
    return conflicts.contradicts(new.stance, old.stance) or (
        is_a_setting and conflicts.revalues(new.stance, old.stance)
    )


def _agents_word(new: Statement, related: list[Statement], exchange: Exchange) -> None:
    """An agent can outdate its own words. Of the user's it can only cast doubt on a choice."""
    # "Understood, dropping the cache" names what the user has just turned down without naming it.
    speaks_for_the_user = exchange.prompt.reverses and new.number <= 1
    gives_something_up = (exchange.edited or speaks_for_the_user) and new.drops
    for old in related:
        if gives_something_up and conflicts.gives_up(new.stance, old.stance):
            if not old.by_user:
                old.outdated = True
                old.replaced_by = new if old.act in ("result", "decision") else None
            elif old.act == "choice" and speaks_for_the_user:
                _replace(old, new, doubt=True)
            elif old.act == "choice" and not old.beside and new.exchange - old.exchange <= _REACH:
                old.beside = [quote("But later, the agent", new.text, new.source, 120)]
        elif old.act in ("loose end", "offer") and (exchange.edited or new.act == "loose end"):
            old.outdated = shared(old.terms, new.terms) >= 0.5 and len(old.terms & new.terms) >= 2
        elif not old.by_user and new.worth >= old.worth / 2:
            old.outdated = likeness(old.terms, new.terms) >= 0.4 and not _name_different_things(old, new)


def _name_different_things(one: Statement, other: Statement) -> bool:
    """The sentence "Fixed a.py" is not said again by "Fixed b.py", as "waits 30 s" is by "waits 60 s" later on."""
    some, others = ({name for name in names(s.text) if not name[0].isdigit()} for s in (one, other))
    return bool(some and others) and some.isdisjoint(others)


def _rework(earlier: list[Statement], then: Exchange, later: list[Statement], now: Exchange) -> None:
    """When the same files are changed again soon, the new account of a matter replaces the old one."""
    if then.files.isdisjoint(now.files):
        return
    accounts = [statement for statement in later if not statement.by_user and statement.act != "offer"]
    subject = frozenset().union(*(statement.terms for statement in accounts))
    for old in earlier:
        if old.act in ("result", "finding", "decision") and len(old.terms & subject) >= max(2, 0.4 * len(old.terms)):
            old.outdated = True


def _change_of_mind(users: list[Statement], recent: list[list[Statement]]) -> None:
    """Such as "actually, use Postgres", which replaces a recent choice without naming it."""
    turning = [statement for statement in users if cues.reverses(statement.text)]
    if not turning:
        return
    subject = frozenset().union(*(statement.terms for statement in users))
    new = max(users, key=lambda statement: (statement.act != "rule", statement.worth))
    withdraws = any(cues.takes_back(statement.text) for statement in turning)
    retracts = any(cues.retracts(statement.text) for statement in turning)
    for distance, statements in enumerate(reversed(recent)):
        if any(statement.by_user and statement.replaced_by in users for statement in statements):
            return  # It has been found by name.
        typed = [statement for statement in statements if statement.by_user and not statement.outdated]
        orders = [statement for statement in typed if statement.act in ("choice", "request")]
        alike = [old for old in orders if shared(old.terms, subject) >= 0.5 or _settles_the_same(old, new)]
        if retracts and not distance:
            alike += [old for old in typed if old.constrains and (len(typed) == 1 or old.terms & subject)]
        if withdraws and not distance and not alike:
            alike = [old for old in orders if old.beside or cues.chooses(old.text) or cues.is_order(old.text)]
            alike = [old for old in alike if old.act == "choice"]
        if alike:
            _replace(max(alike, key=lambda old: likeness(old.terms, subject)), new, doubt=not withdraws)
            return


def _settles_the_same(old: Statement, new: Statement) -> bool:
    """The new one gives only another choice or another number, and leaves the matter to be understood."""
    stance = new.stance
    if stance.dropped or (stance.purpose and stance.purpose.isdisjoint(old.terms)):
        return False
    if stance.values and old.stance.values and len(stance.wanted) <= 4:
        return True
    return len(stance.thing or stance.wanted) <= 2 and bool(cues.verb_of(new.text) & cues.verb_of(old.text))
