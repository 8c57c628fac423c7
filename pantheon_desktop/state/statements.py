"""Takes what was said apart into sentences, and says what each is and how much it tells."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.language import choices, cues, reports
from pantheon_desktop.language.conflicts import Stance, may_give_up, stance_of
from pantheon_desktop.language.prose import Sentence, sentences
from pantheon_desktop.language.terms import Terms, names, terms
from pantheon_desktop.records import Quote
from pantheon_desktop.state.items import quote
from pantheon_desktop.state.thread import Exchange, Message

Act = Literal[
    # The user's.
    "rule", "preference", "choice", "request", "remark", "question", "deferral", "pasted",
    # The agent's.
    "decision", "result", "finding", "proposal", "loose end", "dead end", "offer", "narration",
]  # fmt: skip
_WORTH: dict[Act, float] = {
    "rule": 9,
    "preference": 8,
    "choice": 8,
    "request": 6,
    "remark": 4.5,
    "question": 3.5,
    "deferral": 7,
    "pasted": 1.5,
    "decision": 5,
    "result": 4.5,
    "finding": 3.2,
    "proposal": 2.2,
    "loose end": 5.5,
    "dead end": 7,
    "offer": 3,
    "narration": 1,
}
_QUOTED_LETTERS = 50
_MOST_OF_A_REPLY = 60
_OFFERS_STAY_OPEN = 6
_REPLIES_READ = 80
"""Of the exchanges before these, only the user's side could still earn room in a handoff."""


@dataclass(eq=False)
class Statement:
    sentence: Sentence
    number: int
    """Its place among the sentences of its turn."""
    source: Pointer
    exchange: int
    act: Act
    by_user: bool
    worth: float = 0
    """How much it would tell a colleague if it had just been said."""
    weight: float = 0
    """How much it adds to the rest."""
    agreed: bool = False
    """The agent said it, and the user then agreed."""
    beside: list[Quote] = field(default_factory=list)
    outdated: bool = False
    """Something later says the same, or otherwise."""
    replaced_by: "Statement | None" = None
    """Set where the next agent should know that this was given up."""
    doubt: bool = False
    picks: tuple[str, ...] = ()
    """The options that it chooses. They are part of what it says."""

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def speaker(self) -> str:
        return "user" if self.by_user else "agent"

    @cached_property
    def terms(self) -> Terms:
        return terms(" ".join([self.text, *self.picks]))

    @cached_property
    def stance(self) -> Stance:
        return stance_of(" ".join([self.text, *self.picks]))

    @property
    def asks(self) -> bool:
        """It says what to do, even if it also says how."""
        return self.act in ("request", "choice") or (self.act == "preference" and cues.is_order(self.text))

    @cached_property
    def drops(self) -> bool:
        return may_give_up(self.text) and bool(self.stance.dropped)

    @property
    def constrains(self) -> bool:
        return self.act in ("rule", "preference")

    @property
    def directs(self) -> bool:
        return self.act in ("rule", "preference", "choice", "request")


CHOSEN = "Chose"
ASKED = "Asked"


def statements_of(exchanges: list[Exchange]) -> list[list[Statement]]:
    """For each exchange, the user's and then the agent's."""
    found: list[list[Statement]] = []
    not_the_users: set[str] = set()
    for at, exchange in enumerate(exchanges):
        said = list(_from_the_user(exchange, at, not_the_users))
        if at and said:
            _attach_question(said, exchange, exchanges[at - 1], found[-1])
            _attach_earlier_option(said, exchanges[max(0, at - _OFFERS_STAY_OPEN) : at - 1])
        said += _from_dialogs(exchange, at)
        if at < 3 or at >= len(exchanges) - _REPLIES_READ:
            said += _from_the_agent(exchange, at)
        quotable = (s for s in said if (s.act == "pasted" or not s.by_user) and len(s.text) > _QUOTED_LETTERS)
        not_the_users.update(statement.text for statement in quotable)
        found.append(said)
    return found


def _from_the_user(exchange: Exchange, at: int, not_the_users: set[str]) -> Iterator[Statement]:
    if not exchange.asked:
        return
    prompt = exchange.prompt
    reacts = at > 0 and (prompt.corrects or prompt.reverses)
    last = len(prompt.sentences) - 1
    for number, sentence in enumerate(prompt.sentences):
        act = "pasted" if sentence.pasted or sentence.text in not_the_users else _users_act(sentence, reacts)
        statement = Statement(sentence, number, exchange.asked.pointer, at, act, by_user=True)
        statement.doubt = act == "choice" and cues.hedges(sentence.text)
        from_an_end = min(number, last - number + 1)
        statement.worth = _WORTH[act] * _substance(statement, 3) / (1 + 0.12 * min(from_an_end, 8))
        yield statement


def _users_act(sentence: Sentence, reacts: bool) -> Act:
    text = sentence.text
    if firmness := cues.rule_in(text):
        return "rule" if firmness == "firm" else "preference"
    if sentence.listed and reports.RULES_HEADING.search(sentence.under):
        return "rule"
    if cues.chooses(text) or cues.reverses(text):
        return "choice"
    if cues.defers(text):
        return "deferral"
    if cues.is_question(text):
        return "choice" if reacts and cues.objects(text) else "question"
    return "choice" if reacts else "request" if cues.is_request(text) else "remark"


def _attach_question(said: list[Statement], exchange: Exchange, before: Exchange, earlier: list[Statement]) -> None:
    """A short answer means nothing without what it answers."""
    if not (before.replies and exchange.asked):
        return
    offer = before.replies[-1]
    offered = [statement for statement in earlier if statement.source == offer.pointer]
    questions = [statement for statement in offered if statement.text.rstrip(")").endswith(("?", "？"))]
    for at, statement in enumerate(said[:3]):
        if picked := choices.chosen(statement.text, offer.text):
            said[at] = _picking(statement, picked, offer)
            for option in offered:  # Those that were passed over are no part of the work, unless it is a list of jobs.
                is_picked = any(option.text in line for line in picked)
                option.outdated = is_picked or (
                    option.act != "loose end" and choices.is_option(option.text, offer.text)
                )
            if questions and len(statement.text) < 25:
                question = max(questions, key=lambda question: min(len(question.terms), 5))
                said[at].beside[:0] = [quote(ASKED, question.text, offer.pointer, 140)] * bool(question.terms)
            return
    first = said[0]
    is_short = len(exchange.asked.text) < 40 and len(exchange.prompt.terms) <= 2
    questions = [question for question in questions if not reports.SIGN_OFF.match(question.text)]
    if (
        questions
        and questions[-1] in offered[-3:]
        and (is_short or exchange.prompt.assents or exchange.prompt.declines)
    ):
        question = questions[-1]
        if is_short or first.act == "remark":
            first.beside = [quote(ASKED, question.text, offer.pointer)]
        if is_short and first.act in ("remark", "request"):
            first.act, first.worth = "choice", _WORTH["remark"] * _substance(question, 5)
        if exchange.prompt.assents and not before.edited and len(offered) > 3:
            for proposal in offered:
                if proposal.act in ("proposal", "finding"):
                    proposal.agreed = True
                    proposal.worth *= 1.8


def _attach_earlier_option(said: list[Statement], earlier: list[Exchange]) -> None:
    """Such as "take that out and do 3", some prompts after the options were given."""
    offers = [e.replies[-1] for e in reversed(earlier) if e.replies and "?" in e.replies[-1].text[-300:]]
    for at, statement in enumerate(said[:3]):
        for offer in offers if statement.asks and not statement.beside and len(statement.text) > 12 else ():
            if picked := choices.chosen(statement.text, offer.text):
                said[at] = _picking(statement, picked, offer)
                break


def _picking(statement: Statement, picked: list[str], offer: Message) -> Statement:
    beside = [quote(CHOSEN, line, offer.pointer, 130) for line in picked[:3]]
    return replace(statement, act="choice", worth=_WORTH["choice"], beside=beside, picks=tuple(q.text for q in beside))


def _from_dialogs(exchange: Exchange, at: int) -> Iterator[Statement]:
    for number, (question, answer) in enumerate(exchange.answers):
        statement = Statement(Sentence(answer.text, 2 * number), 2 * number, answer.pointer, at, "choice", by_user=True)
        statement.worth, statement.beside = _WORTH["choice"], [quote(ASKED, question.text, question.pointer)]
        yield statement


def _from_the_agent(exchange: Exchange, at: int) -> Iterator[Statement]:
    if exchange.plan:
        for statement in _from_a_reply(exchange.plan, at, acted=False):
            statement.agreed = True
            yield statement
    # After a pasted report or an objection, the reply is the one account of what now holds.
    speaks_for_both = not any(map(cues.is_request, exchange.prompt.own)) or exchange.prompt.corrects
    for reply in exchange.replies:
        for statement in _from_a_reply(reply, at, acted=exchange.edited):
            statement.worth *= (1 if reply is exchange.replies[-1] else 0.6) * (1.25 if speaks_for_both else 1)
            yield statement


def _from_a_reply(reply: Message, at: int, *, acted: bool) -> Iterator[Statement]:
    said = list(enumerate(sentences(reply.text)))
    told = 0
    for number, sentence in said if len(said) <= _MOST_OF_A_REPLY else [*said[: _MOST_OF_A_REPLY - 15], *said[-15:]]:
        if sentence.text.endswith(":") and len(terms(sentence.text)) < 4 and len(said) > 1:
            continue  # It only leads in to a list or to code.
        act = _agents_act(sentence, acted, is_last=number >= len(said) - 3)
        statement = Statement(sentence, number, reply.pointer, at, act, by_user=False)
        statement.doubt = act != "offer" and bool(reports.DOUBT.search(sentence.text))
        worth = (
            _WORTH[act] * _substance(statement, 2 if act == "dead end" else 5) * (1.25 if names(sentence.text) else 1)
        )
        worth *= _form(sentence)
        # A reply leads with its point, and ends with what is left.
        statement.worth = worth * (1 if act in ("loose end", "offer") else 0.62 + 0.7 / (1 + told))
        told += len(statement.terms) >= 3
        yield statement


def _form(sentence: Sentence) -> float:
    """A whole sentence reads better out of its place than a lead-in or a label, and agents stress their point."""
    text = sentence.text
    stands_alone = reports.CLAUSE.search(text) and not (text.endswith(":") and len(text) < 90)
    return (
        (1 if stands_alone else 0.55) * (0.6 if reports.COURTESY.match(text) else 1) * (1.4 if sentence.stressed else 1)
    )


def _agents_act(sentence: Sentence, acted: bool, *, is_last: bool) -> Act:
    text = sentence.text
    if reports.NEXT_STEP.search(text) or (text.endswith(("?", "？")) and (is_last or not sentence.listed)):
        return "offer"
    if reports.NARRATION.match(text):
        return "narration"
    if reports.DEAD_END.search(text):
        return "dead end"
    if reports.LOOSE_END.search(text) or (sentence.listed and reports.LOOSE_ENDS_HEADING.search(sentence.under)):
        return "loose end"
    if reports.DECISION.search(text):
        return "decision" if acted else "finding"
    if reports.RESULT.search(text) and (acted or reports.RESULT.match(text)):
        return "result"
    return "finding" if acted or reports.FINDING.search(text) else "proposal"


def _substance(statement: Statement, enough: int) -> float:
    """From near 0 for "Sounds good" to 1."""
    return max(0.1, min(1, len(statement.terms) / enough))
