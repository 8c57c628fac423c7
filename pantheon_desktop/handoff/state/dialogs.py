"""Reports what went through the client's own dialogs: questions and answers, plans, and the agent's to-do list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pantheon_desktop.core.records import Detail, DetailType, StepStatus
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.current_work import CurrentWork
from pantheon_desktop.handoff.state.exchanges import DetailedTurn
from pantheon_desktop.handoff.state.items import (
    DECISIONS,
    HISTORY,
    OPEN,
    QUESTION_LABEL,
    STATE,
    RankedItem,
    make_item,
    make_quote,
)
from pantheon_desktop.storage.index.turns import Pointer

TO_DO_LIST_LABEL = "The agent's to-do list"

_CHECKBOXES: dict[str, str] = {StepStatus.DONE: "[x]", StepStatus.ACTIVE: "[in progress]", StepStatus.PENDING: "[ ]"}

# These limits apply while the agent is at work.
_MAX_REQUESTS_SINCE_A_PLAN = 3  # Once the agent has finished, any later request puts a plan in the history.
_MAX_REQUESTS_SINCE_A_LIST = 5

_MAX_REQUESTS_SINCE_A_LIST_WHEN_FINISHED = 1
_MAX_REQUESTS_SINCE_A_DESCRIBED_ANSWER = 2  # An older answer is shown without its option's description.


@dataclass
class _Plan:
    pointer: Pointer
    text: str
    approval: Pointer | None = None
    is_refused: bool = False


class _Step(NamedTuple):
    text: str
    status: str


class Dialogs:
    """Makes items from a conversation's details.

    An answer or an approved plan is a decision in force only until the user says more.
    """

    def __init__(self, conversation: Conversation, work: CurrentWork) -> None:
        self._conversation = conversation
        self._work = work
        self._turns = conversation.detailed_turns()
        self._plans = _find_plans(self._turns)

    def settled_items(self) -> list[RankedItem]:
        """Return the approved plans, the user's answers and the to-do list."""
        return [*self._approved_plans(), *self._answers(), *self._to_do_list()]

    def pending_items(self) -> list[RankedItem]:
        """Return the questions and the plan that the agent put to the user last, if no answer has come."""
        return [*self._pending_questions(), *self._pending_plan()]

    def _pending_questions(self) -> Iterator[RankedItem]:
        exchange = self._work.last_exchange
        if exchange.is_finished or not exchange.calls:
            return
        call = exchange.calls[-1]
        if call.result and not call.refused:
            return

        label = "The user dismissed this question" if call.refused else "The agent asked"
        for turn in exchange.detailed_turns:
            if turn.pointer == call.pointer:
                for question in turn.of_type(DetailType.QUESTION):
                    yield _question_item(turn, label, question.key)

    def _pending_plan(self) -> Iterator[RankedItem]:
        if not self._plans:
            return
        plan = self._plans[-1]
        if plan.approval or plan.pointer.kind == "reply" or plan.pointer not in self._work.last_exchange.turns:
            return

        label = "A plan that the user did not approve" if plan.is_refused else "A plan that awaits approval"
        plan_claims = claims.REFUSED_PLAN if plan.is_refused else claims.WAITING_PLAN
        yield make_item(OPEN, "open", label, plan.text, plan.pointer, plan_claims, speaker="agent", cut="outline")

    def _approved_plans(self) -> Iterator[RankedItem]:
        approved = [plan for plan in self._plans if plan.approval]
        for plan in approved:
            yield self._approved_plan_item(plan, is_latest=plan is approved[-1])

    def _approved_plan_item(self, plan: _Plan, *, is_latest: bool) -> RankedItem:
        assert plan.approval
        later_requests = self._conversation.requests_since(plan.approval)
        is_current = is_latest and self._is_being_worked_on(plan.approval, later_requests)

        label = "The agent's plan, which the user approved"
        if is_latest and later_requests == 0:
            section = DECISIONS
        elif is_current:  # What the user has said since may change the plan, or drop it.
            section = STATE
            label += " before their later messages"
        else:
            section = HISTORY

        return make_item(
            section,
            "decision",
            label,
            plan.text,
            plan.pointer,
            claims.CURRENT_PLAN if is_current else claims.earlier_plan(later_requests, is_latest=is_latest),
            speaker="agent",
            cut="outline",
            code="dropped" if section == HISTORY else "kept",
            position=self._conversation.position(plan.approval.id) or 0,
        )

    def _is_being_worked_on(self, approval: Pointer, later_requests: int) -> bool:
        """Return whether the agent is still at work on the plan that was approved in this turn."""
        if self._work.is_finished:
            return False
        if later_requests == 0 or self._work.has_turn(approval):
            return True
        return later_requests <= _MAX_REQUESTS_SINCE_A_PLAN and not self._was_committed_since(approval)

    def _was_committed_since(self, turn: Pointer) -> bool:
        """Return whether work after a turn, and before the current work, made a commit, as a finished task does."""
        return any(
            exchange.has_commit
            for exchange in self._work.earlier_exchanges
            if exchange.calls and exchange.calls[-1].pointer.seq > turn.seq
        )

    def _answers(self) -> Iterator[RankedItem]:
        calls = {turn.pointer.call: turn for turn in self._turns if turn.pointer.kind == "tool_call"}
        for turn in self._turns:
            if turn.pointer.kind == "prompt":  # An answer in a prompt is quoted whole, as any prompt is.
                continue
            question_turn = calls.get(turn.pointer.call, turn)
            for answer in turn.of_type(DetailType.ANSWER):
                yield self._answer_item(answer, turn, question_turn)

    def _answer_item(self, answer: Detail, answer_turn: DetailedTurn, question_turn: DetailedTurn) -> RankedItem:
        pointer = answer_turn.pointer
        later_requests = self._conversation.requests_since(pointer)
        text = answer.text
        if later_requests <= _MAX_REQUESTS_SINCE_A_DESCRIBED_ANSWER:
            text = _with_option_description(text, question_turn)

        questions = answer_turn.of_type(DetailType.QUESTION) + question_turn.of_type(DetailType.QUESTION)
        question = next((question.text for question in questions if question.key == answer.key), "")
        return make_item(
            DECISIONS if later_requests == 0 else HISTORY,
            "decision",
            "User, in a dialog",
            text,
            pointer,
            claims.dialog_answer(later_requests),
            speaker="user",
            cut="start",
            position=self._conversation.position(pointer.id) or 0,
            beside=(make_quote(QUESTION_LABEL, question, pointer),) if question else (),
        )

    def _to_do_list(self) -> Iterator[RankedItem]:
        """Yield the to-do list if work on it may be going on. Agents leave lists behind without ticking them off."""
        steps, last_change = _find_to_do_list(self._turns)
        if not steps or not last_change:
            return

        later_requests = self._conversation.requests_since(last_change)
        is_open = any(step.status != StepStatus.DONE for step in steps)
        limit = _MAX_REQUESTS_SINCE_A_LIST_WHEN_FINISHED if self._work.is_finished else _MAX_REQUESTS_SINCE_A_LIST
        if later_requests == 0 or self._work.has_turn(last_change):
            label = TO_DO_LIST_LABEL
            list_claims = claims.OPEN_LIST if is_open else claims.FINISHED_LIST
        elif is_open and later_requests <= limit:
            label = f"{TO_DO_LIST_LABEL}, not updated since an earlier request"
            list_claims = claims.EARLIER_LIST
        else:
            return

        text = "\n".join(f"{_CHECKBOXES[step.status]} {' '.join(step.text.split())}" for step in steps)
        yield make_item(STATE, "open", label, text, last_change, list_claims, speaker="agent", cut="end")


def _find_plans(turns: list[DetailedTurn]) -> list[_Plan]:
    """Return the plans that the agent proposed, each with whether the user approved or refused it."""
    plans: list[_Plan] = []
    for turn in turns:
        call_id = turn.pointer.call
        is_about_last_plan = bool(plans and call_id and call_id == plans[-1].pointer.call)
        for detail in turn.of_type(DetailType.PLAN):
            if is_about_last_plan:  # The user may have edited the plan before approving it.
                plans.pop()
            plans.append(_Plan(turn.pointer, detail.text))
        if not plans:
            continue

        plan = plans[-1]
        if turn.of_type(DetailType.APPROVAL) and (is_about_last_plan or not plan.is_refused):
            if not plan.approval:
                plan.approval = turn.pointer
        elif is_about_last_plan and turn.of_type(DetailType.REFUSAL):
            plan.is_refused = True
    return plans


def _find_to_do_list(turns: list[DetailedTurn]) -> tuple[list[_Step], Pointer | None]:
    """Return the steps of the to-do list as it stands, and the turn that last changed the list."""
    steps: dict[str, _Step] = {}
    last_change = None
    for turn in turns:
        changes = turn.of_type(DetailType.STEP)
        adds_a_step = any(change.text and change.key not in steps for change in changes)
        is_all_done = all(step.status in (StepStatus.DONE, StepStatus.DROPPED) for step in steps.values())
        starts_new_list = turn.of_type(DetailType.TODO_LIST) or (adds_a_step and is_all_done)
        if starts_new_list:
            steps = {}

        for change in changes:
            previous = steps.get(change.key, _Step("", StepStatus.PENDING))
            steps[change.key] = _Step(change.text or previous.text, change.status or previous.status)
            last_change = turn.pointer
    return [step for step in steps.values() if step.text and step.status in _CHECKBOXES], last_change


def _question_item(turn: DetailedTurn, label: str, key: str) -> RankedItem:
    """Make the item for the question that has this key, with its options."""
    lines = [question.text for question in turn.of_type(DetailType.QUESTION) if question.key == key]
    lines += [f"- {option.text}" for option in turn.of_type(DetailType.OPTION) if option.key == key]
    text = "\n".join(lines)
    return make_item(OPEN, "open", label, text, turn.pointer, claims.WAITING_QUESTION, speaker="agent", cut="start")


def _with_option_description(answer: str, question_turn: DetailedTurn) -> str:
    """Add the description of the chosen option to an answer, which is often only a word or two."""
    prefix = f"{answer}: "
    options = question_turn.of_type(DetailType.OPTION)
    description = next((option.text.removeprefix(prefix) for option in options if option.text.startswith(prefix)), "")
    return f"{answer}\n(The option said: {description})" if description else answer
