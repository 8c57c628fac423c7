"""What was settled through the client's own dialogs: answers, approved plans, and the agent's to-do list."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pantheon_desktop.core.records import Detail, DetailType, StepStatus
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation, Noted
from pantheon_desktop.handoff.state.items import ASKED, DECISIONS, HISTORY, OPEN, STATE, Ranked, item, quote
from pantheon_desktop.handoff.state.present import Present
from pantheon_desktop.storage.index.turns import Pointer

TO_DO_LIST = "The agent's to-do list"
_BOXES: dict[str, str] = {StepStatus.DONE: "[x]", StepStatus.ACTIVE: "[in progress]", StepStatus.PENDING: "[ ]"}
_REQUESTS_THAT_A_PLAN_OUTLASTS = 3
"""While the agent is at work. Once it has finished, any later request puts a plan in the history."""
_REQUESTS_THAT_A_LIST_OUTLASTS = 5
"""While the agent is at work. Once it has finished, an open list outlasts one."""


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
    """Reads a thread's typed details. An answer or a plan is a decision in force only until the user says more."""

    def __init__(self, thread: Conversation, present: Present) -> None:
        self._thread, self._present = thread, present
        self._noted = [noted for exchange in thread.exchanges for noted in exchange.noted]
        self._plans = _plans_in(self._noted)

    def items(self) -> list[Ranked]:
        """Return the answers, the approved plans and the to-do list."""
        return [*self._approved_plans(), *self._answers(), *self._to_do_list()]

    def pending(self) -> list[Ranked]:
        """Return the questions and the plan that the agent put to the user last, if no answer has come."""
        last = self._thread.exchanges[-1]
        found = []
        last_call = last.calls[-1] if last.calls and not last.is_finished else None
        for noted in last.noted:
            if last_call and noted.pointer == last_call.pointer and (last_call.refused or not last_call.result):
                label = "The user dismissed this question" if last_call.refused else "The agent asked"
                found += [_question(noted, label, question.key) for question in noted.of_type(DetailType.QUESTION)]
        for plan in self._plans[-1:]:
            if not plan.approval and plan.pointer.kind != "reply" and plan.pointer in last.turns:
                label = "A plan that the user did not approve" if plan.is_refused else "A plan that awaits approval"
                wanted = claims.REFUSED_PLAN if plan.is_refused else claims.WAITING_PLAN
                found.append(item(OPEN, "open", label, plan.text, plan.pointer, wanted, speaker="agent", cut="outline"))
        return found

    def _approved_plans(self) -> Iterator[Ranked]:
        approved = [(plan, plan.approval) for plan in self._plans if plan.approval]
        for plan, approval in approved:
            yield self._approved_plan(plan, approval, is_the_latest=plan is approved[-1][0])

    def _approved_plan(self, plan: _Plan, approval: Pointer, *, is_the_latest: bool) -> Ranked:
        said_since = self._thread.requests_since(approval)
        is_recent = said_since <= _REQUESTS_THAT_A_PLAN_OUTLASTS and not self._was_committed_since(approval)
        is_at_work = not self._present.is_finished
        is_in_hand = is_the_latest and is_at_work and (is_recent or not said_since or self._present.has_turn(approval))
        wanted = claims.PLAN_IN_HAND if is_in_hand else claims.earlier_plan(said_since, is_the_latest=is_the_latest)
        section, label = HISTORY, "The agent's plan, which the user approved"
        if is_the_latest and not said_since:
            section = DECISIONS
        elif is_in_hand:  # What they have said since may change it, or drop it.
            section, label = STATE, f"{label} before their later messages"
        shown = item(section, "decision", label, plan.text, plan.pointer, wanted, speaker="agent", cut="outline")
        shown.code = "dropped" if section == HISTORY else "kept"
        shown.place = self._thread.place(approval.id) or 0
        return shown

    def _was_committed_since(self, turn: Pointer) -> bool:
        """Say whether work after a turn ended in a commit before the request in hand, as a finished task does."""
        return any(
            exchange.commits
            for exchange in self._present.past
            if exchange.calls and exchange.calls[-1].pointer.seq > turn.seq
        )

    def _answers(self) -> Iterator[Ranked]:
        calls = {noted.pointer.call: noted for noted in self._noted if noted.pointer.kind == "tool_call"}
        for noted in self._noted:
            if noted.pointer.kind != "prompt":  # That is quoted whole, as any prompt is.
                for answer in noted.of_type(DetailType.ANSWER):
                    yield self._answer(answer, noted, calls.get(noted.pointer.call, noted))

    def _answer(self, answer: Detail, answered: Noted, asked: Noted) -> Ranked:
        pointer = answered.pointer
        said_since = self._thread.requests_since(pointer)
        section = HISTORY if said_since else DECISIONS
        text = answer.text if said_since > 2 else _with_its_description(answer.text, asked)
        wanted = claims.dialog_answer(said_since)
        shown = item(section, "decision", "User, in a dialog", text, pointer, wanted, speaker="user", cut="start")
        shown.place = self._thread.place(pointer.id) or 0
        questions = (*answered.of_type(DetailType.QUESTION), *asked.of_type(DetailType.QUESTION))
        if question := next((one.text for one in questions if one.key == answer.key), ""):
            shown.beside = (quote(ASKED, question, pointer),)
        return shown

    def _to_do_list(self) -> Iterator[Ranked]:
        """Yield the list if work on it may be going on. Agents leave lists behind without ticking them off."""
        steps, source = _to_do_list_in(self._noted)
        if not (steps and source):
            return
        said_since = self._thread.requests_since(source)
        is_open = any(step.status != StepStatus.DONE for step in steps)
        if self._present.has_turn(source) or not said_since:
            label, wanted = TO_DO_LIST, claims.OPEN_LIST if is_open else claims.FINISHED_LIST
        elif is_open and said_since <= (1 if self._present.is_finished else _REQUESTS_THAT_A_LIST_OUTLASTS):
            label, wanted = f"{TO_DO_LIST}, not updated since an earlier request", claims.EARLIER_LIST
        else:
            return
        text = "\n".join(f"{_BOXES[step.status]} {' '.join(step.text.split())}" for step in steps)
        yield item(STATE, "open", label, text, source, wanted, speaker="agent", cut="end")


def _plans_in(all_noted: list[Noted]) -> list[_Plan]:
    """Return the plans that the agent proposed, each with what the user made of it."""
    plans: list[_Plan] = []
    for noted in all_noted:
        is_about_the_last = bool(plans and noted.pointer.call and noted.pointer.call == plans[-1].pointer.call)
        for plan in noted.of_type(DetailType.PLAN):
            if is_about_the_last:  # The user may have edited it before approving.
                plans.pop()
            plans.append(_Plan(noted.pointer, plan.text))
        if plans and noted.of_type(DetailType.APPROVAL) and (is_about_the_last or not plans[-1].is_refused):
            plans[-1].approval = plans[-1].approval or noted.pointer
        elif is_about_the_last and noted.of_type(DetailType.REFUSAL):
            plans[-1].is_refused = True
    return plans


def _to_do_list_in(all_noted: list[Noted]) -> tuple[list[_Step], Pointer | None]:
    """Return the list as it stands, and the turn that last changed it."""
    steps: dict[str, _Step] = {}
    source = None
    for noted in all_noted:
        changes = noted.of_type(DetailType.STEP)
        adds_a_step = any(change.text and change.key not in steps for change in changes)
        is_all_done = all(step.status in (StepStatus.DONE, StepStatus.DROPPED) for step in steps.values())
        if noted.of_type(DetailType.TODO_LIST) or (adds_a_step and is_all_done):
            steps = {}
        for change in changes:
            before = steps.get(change.key, _Step("", StepStatus.PENDING))
            steps[change.key] = _Step(change.text or before.text, change.status or before.status)
            source = noted.pointer
    return [step for step in steps.values() if step.text and step.status in _BOXES], source


def _question(noted: Noted, label: str, key: str) -> Ranked:
    lines = [detail.text for detail in noted.of_type(DetailType.QUESTION) if detail.key == key]
    lines += [f"- {detail.text}" for detail in noted.of_type(DetailType.OPTION) if detail.key == key]
    wanted = claims.WAITING_QUESTION
    return item(OPEN, "open", label, "\n".join(lines), noted.pointer, wanted, speaker="agent", cut="start")


def _with_its_description(answer: str, asked: Noted) -> str:
    """Add what the chosen option said of itself, since its label is often only a word or two."""
    described = (option.text for option in asked.of_type(DetailType.OPTION) if option.text.startswith(f"{answer}: "))
    description = next(described, "").removeprefix(f"{answer}: ")
    return f"{answer}\n(The option said: {description})" if description else answer
