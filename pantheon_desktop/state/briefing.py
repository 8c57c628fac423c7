"""Gives each statement that still holds its section, and its claim to room."""

from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.language import reports
from pantheon_desktop.language.terms import terms
from pantheon_desktop.state import objective
from pantheon_desktop.state.items import (
    CONSTRAINTS,
    DECISIONS,
    ESSENTIAL,
    HISTORY,
    NEXT,
    OBJECTIVE,
    OPEN,
    PREFERENCE,
    REJECTED,
    RULE,
    STATE,
    Ranked,
    item,
    item_id,
    quote,
)
from pantheon_desktop.state.statements import CHOSEN, Statement
from pantheon_desktop.state.thread import Exchange
from pantheon_desktop.state.weighing import freshness
from pantheon_desktop.text import one_line

_SENTENCE_BYTES = 340
_RULE_BYTES = 600
_INDEX_BYTES = 80
_INDEXED = 200


class _Place(NamedTuple):
    section: str
    role: str
    label: str
    weight: float
    doubt: bool = False


class Briefing:
    def __init__(self, exchanges: list[Exchange], said: list[list[Statement]], *, carries_on: bool) -> None:
        """`carries_on` says that the objective was set before the first of these exchanges."""
        self._exchanges = exchanges
        self._said = said
        self._last = len(exchanges) - 1
        self._opening = None if carries_on else objective.opening(exchanges, said)
        self._task = objective.present_task(exchanges, said)
        self._request = objective.last_request(exchanges, said)
        self._outcome = max((at for at, exchange in enumerate(exchanges) if exchange.replies), default=None)
        self._last_edit = max((at for at, exchange in enumerate(exchanges) if exchange.edited), default=-1)

    def items(self) -> list[Ranked]:
        items: list[Ranked] = []
        for at, statements in enumerate(self._said):
            standing = [statement for statement in statements if not statement.outdated]
            users = list(self._place_users(at, [statement for statement in standing if statement.by_user]))
            agents = list(self._place_agents(at, [statement for statement in standing if not statement.by_user]))
            items += self._pasted_request(at)
            items += [self._item(*placed, users, agents) for placed in (*users, *agents)]
            items += self._rejected(statements)
        return [*items, *self._unfinished(), *self._index()]

    def _place_users(self, at: int, statements: list[Statement]) -> Iterator[tuple[Statement, _Place]]:
        asked = self._exchanges[at].asked
        frames_the_work = at in (self._opening, self._task, self._request)
        typed = [statement for statement in statements if asked and statement.source == asked.pointer]
        lead = max(typed, key=lambda s: (s.asks, not s.constrains and bool(s.terms), s.weight), default=None)
        for statement in statements:
            weight = statement.weight * freshness(self._last - at, floor=0.6, half_life=6)
            if statement.constrains:
                rank = RULE if statement.act == "rule" else PREFERENCE
                yield statement, _Place(CONSTRAINTS, "rule", "", rank + weight)
                if statement is not lead or at not in (self._opening, self._request):
                    continue
            if frames_the_work and statement in typed:
                weight = ESSENTIAL + (at == self._opening) if statement is lead else 1.5 + statement.weight * 1.6
                yield statement, self._place_of_a_request(at, weight)
                if statement.act == "choice" and at == self._request and self._exchanges[at].prompt.reverses:
                    yield statement, _Place(DECISIONS, "decision", "User", statement.weight, statement.doubt)
            elif statement.act == "deferral":
                yield statement, _Place(OPEN, "open", "User", weight)
            elif self._decides(at):
                label = "User's correction" if self._exchanges[at].prompt.corrects and statement in typed else "User"
                yield statement, _Place(DECISIONS, "decision", label, weight, statement.doubt and at > self._last_edit)
            else:
                yield statement, _Place(HISTORY, "earlier", "User", weight)

    def _place_of_a_request(self, at: int, weight: float) -> _Place:
        if at in (self._opening, self._task):
            return _Place(OBJECTIVE, "objective", "First request" if at == self._opening else "Present task", weight)
        return _Place(STATE, "request", "Last request", weight)

    def _pasted_request(self, at: int) -> Iterator[Ranked]:
        """One that is nothing but a log."""
        asked = self._exchanges[at].asked
        if asked and not self._exchanges[at].prompt.sentences and at in (self._opening, self._request):
            section, role, label, weight, _ = self._place_of_a_request(at, ESSENTIAL)
            yield item(section, role, f"{label}, pasted", one_line(asked.text, 300), asked.pointer, weight)

    def _decides(self, at: int) -> bool:
        return any(statement.act == "choice" for statement in self._said[at] if not statement.outdated)

    def _place_agents(self, at: int, statements: list[Statement]) -> Iterator[tuple[Statement, _Place]]:
        exchange, age = self._exchanges[at], self._last - at
        latest = [s for s in statements if at == self._outcome and s.source == exchange.replies[-1].pointer]
        claims = [statement for statement in latest if statement.act not in ("offer", "loose end")]
        lead = max(claims, key=lambda statement: statement.weight, default=None)
        offers = [statement for statement in latest if statement.act == "offer" and exchange.finished and not age]
        offers = [statement for statement in offers if not reports.SIGN_OFF.match(statement.text)]
        has_decided = at != self._opening and (self._decides(at) or any(s.constrains for s in self._said[at]))
        for statement in statements:
            weight, doubt = statement.weight * freshness(age, floor=0.6, half_life=4), statement.doubt
            if statement.act == "offer" and reports.SIGN_OFF.match(statement.text):
                continue
            if statement in offers:
                place = _Place(NEXT, "next", "Agent", ESSENTIAL if statement is offers[-1] else 12)
            elif statement.act in ("loose end", "offer") and exchange.handed_off and at >= self._last_edit:
                place = _Place(OPEN, "open", "Agent, at an earlier handoff", 3 + statement.weight, doubt)
            elif statement.act == "offer" and age > 2 and statement.text.endswith("?"):
                continue  # The user has let it pass.
            elif statement.act in ("loose end", "offer"):
                weight = 5 + weight if statement in latest else weight * freshness(age, floor=0.7, half_life=3)
                place = _Place(OPEN, "open", "Agent", weight, doubt or at < self._last_edit)
            elif statement in latest:
                label = "Agent's last reply" if exchange.finished else "Agent, in mid-task"
                weight = ESSENTIAL if statement is lead else 2 + weight * 2
                place = _Place(STATE, "outcome", "Agent, before that request" if age else label, weight, doubt)
            elif statement.act == "dead end":
                place = _Place(REJECTED, "rejected", "Agent", weight)
            elif statement.agreed:
                place = _Place(DECISIONS, "decision", "Agent, and the user agreed", weight)
            elif statement.act == "narration" or not statement.terms or reports.ALL_CLEAR.match(statement.text):
                continue
            elif statement.act == "decision" or has_decided:
                place = _Place(DECISIONS, "result", "Agent", weight * 1.2, doubt)
            else:
                place = _Place(HISTORY, "result" if exchange.edited else "finding", "Agent", weight, doubt)
            yield statement, place

    def _item(
        self,
        statement: Statement,
        place: _Place,
        users: list[tuple[Statement, _Place]],
        agents: list[tuple[Statement, _Place]],
    ) -> Ranked:
        sentence = statement.sentence
        peers = users if statement.by_user else agents
        needed = self._needed(statement, place, peers, agents)
        is_telling = place.section in (OPEN, CONSTRAINTS) or len(terms(sentence.under)) >= 2
        needs_its_heading = sentence.listed and is_telling and len(sentence.under) <= 60
        return item(
            place.section,
            place.role,
            f"{place.label}, pasted" if statement.act == "pasted" else place.label,
            _shown(statement, place),
            statement.source,
            place.weight,
            speaker=statement.speaker,
            under=sentence.under if needs_its_heading else "",
            place=(statement.exchange, sentence.line, statement.number),
            needs=item_id(needed[1].role, _shown(*needed), needed[0].source) if needed else "",
            beside=tuple(statement.beside),
            unconfirmed=place.doubt,
        )

    def _needed(
        self,
        statement: Statement,
        place: _Place,
        peers: list[tuple[Statement, _Place]],
        agents: list[tuple[Statement, _Place]],
    ) -> tuple[Statement, _Place] | None:
        """What it makes no sense without: the sentence that "it" points to, its message's point, or its answer."""
        same_turn = [peer for peer in peers if peer[0].source == statement.source]
        before = [peer for peer in same_turn if peer[0].number == statement.number - 1]
        if before and reports.POINTS_BACK.search(statement.text) and not statement.beside:
            return before[-1]
        if place.weight >= PREFERENCE:
            return None
        lead = max((peer for peer in same_turn if peer[1].section == place.section), key=lambda peer: peer[1].weight)
        if lead[0] is not statement:
            return lead if statement.by_user else None
        answers = [answer for answer in agents if answer[1].section == place.section]
        is_a_question = statement.by_user and statement.text.endswith("?") and statement.act == "question"
        return max(answers, key=lambda answer: answer[1].weight) if is_a_question and answers else None

    def _rejected(self, statements: list[Statement]) -> Iterator[Ranked]:
        replaced = [statement for statement in statements if statement.replaced_by]
        for statement in replaced:
            new = statement.replaced_by
            # Of several sentences that fell together, the most telling one stands for all.
            fellows = [other for other in replaced if other.replaced_by is new]
            if new and (statement.by_user or statement is max(fellows, key=lambda s: (s.by_user, s.worth))):
                label = "Replaced by" if statement.by_user or not new.by_user else "The user"
                weight = (9 if statement.by_user else 6) * freshness(self._last - new.exchange, floor=0.55, half_life=5)
                yield item(
                    *(REJECTED, "rejected", "User" if statement.by_user else "Agent"),
                    one_line(statement.text, 150),
                    statement.source,
                    weight,
                    speaker=statement.speaker,
                    beside=(*statement.beside[-1:], quote(label, new.text, new.source, 110)),
                    unconfirmed=statement.doubt and statement.by_user,
                )

    def _unfinished(self) -> Iterator[Ranked]:
        for at, exchange in enumerate(self._exchanges[:-1]):
            if exchange.handed_off and not exchange.finished and at >= self._last_edit and exchange.asked:
                stopped = [quote("It stopped at", reply.text, reply.pointer) for reply in exchange.replies[-1:]]
                text, source = one_line(exchange.asked.text, 160), exchange.asked.pointer
                yield item(OPEN, "open", "Unfinished at an earlier handoff", text, source, 12, beside=tuple(stopped))
        if self._request is None or self._exchanges[-1].finished:
            return
        last, asked = self._exchanges[-1], self._exchanges[self._request].asked
        said = [statement for statement in self._said[self._request] if statement.by_user]
        if asked:
            text = max(said, key=lambda statement: statement.worth).text if said else asked.text
            label = "Finish this request" if last.calls or last.replies else "Not yet answered"
            yield item(NEXT, "next", label, one_line(text, 120), asked.pointer, ESSENTIAL)

    def _index(self) -> Iterator[Ranked]:
        """The start of every prompt, for the pointer."""
        for at, exchange in list(enumerate(self._exchanges))[-_INDEXED:]:
            said = [statement for statement in self._said[at] if statement.by_user]
            if exchange.asked and not exchange.prompt.says_little and at not in (self._opening, self._request):
                first = next((s for s in said if len(s.terms) >= 2), said[0] if said else None)
                text = one_line(first.text if first else exchange.asked.text, _INDEX_BYTES)
                picked = tuple(quote for quote in first.beside if quote.label == CHOSEN)[:1] if first else ()
                section = REJECTED if first and first.replaced_by else HISTORY
                weight = 1 + freshness(self._last - at, floor=0, half_life=20)
                yield item(section, "prompt", "", text, exchange.asked.pointer, weight, beside=picked)


def _shown(statement: Statement, place: _Place) -> str:
    return one_line(statement.text, _RULE_BYTES if place.role == "rule" else _SENTENCE_BYTES)
