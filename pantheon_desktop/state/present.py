"""What holds now: the request in hand, where and why the agent stopped, and what comes next."""

import re
from collections.abc import Iterator

from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.records import DetailType
from pantheon_desktop.state.history import SHORT_REQUEST_BYTES, reports_of, request_label
from pantheon_desktop.state.items import NEXT, OBJECTIVE, STATE, WHOLE, Ranked, claims, item, quote
from pantheon_desktop.state.thread import Call, Exchange, Thread
from pantheon_desktop.text import one_line, size

_MOST_REQUESTS_IN_HAND = 5
_FOLLOW_UP_BYTES = 24
_LEAST_TASK_BYTES = 50
_NOTES_SHOWN = 12
_ENOUGH_TO_GO_ON_FROM = 3000
"""Bytes of the agent's own messages."""
_STEPS_SHOWN = 4
_LONGEST_NARRATION = 300
_LONGEST_REMARK = 800
_CLOSING_QUESTION = re.compile(r"(?:(?![.!] )[^\n。！])*[?？][^\n?？]{0,80}\Z")
_STOPPED = {
    DetailType.LIMIT: "Stopped by a usage limit",
    DetailType.ERROR: "Stopped by an error of the model's service",
    DetailType.INTERRUPTION: "The user interrupted the agent, and has said nothing since",
    DetailType.REFUSAL: "The user refused the agent's last step, and has said nothing since",
}


class Present:
    """The last exchanges of a thread: the last request, and those before it that the agent never got to finish."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        exchanges = thread.exchanges
        start = len(exchanges) - 1
        while start > 0 and _carries_on(exchanges[start], exchanges[start - 1]):
            if len(exchanges) - start >= _MOST_REQUESTS_IN_HAND:
                break
            start -= 1
        self.past, self.in_hand = exchanges[:start], exchanges[start:]
        self._last = exchanges[-1]
        self.is_finished = self._last.is_finished and not self._ends_in_a_lead_in()
        self._notice = _last_notice(self._last)

    def items(self) -> list[Ranked]:
        """Return the items of the objective, and those that say where the agent stopped."""
        return [*self._recap(), *self._requests(), *self._stop(), *self._agents_words(), *self._last_steps()]

    def _answered(self) -> Pointer | None:
        """Return the agent's message that the request in hand answers, if that is too short to stand alone."""
        request = self.in_hand[0].request
        if not (request and self.past and self.past[-1].is_finished) or self._notice:
            return None
        reply = self.past[-1].replies[-1]
        if size(request.text) > _LEAST_TASK_BYTES and self.past[-1].is_routine and reply.length < _LONGEST_REMARK:
            return None
        return reply if size(request.text) <= SHORT_REQUEST_BYTES else None

    def _has_said_enough(self, since: Pointer) -> bool:
        """Say whether the agent's messages after a turn are long enough to go on from without it."""
        replies = (reply for exchange in self.in_hand for reply in exchange.replies)
        return sum(reply.length for reply in replies if reply.seq > since.seq) >= _ENOUGH_TO_GO_ON_FROM

    def _command_body(self, exchange: Exchange) -> Iterator[Ranked]:
        """Yield what a command that is still being carried out told the agent. The client puts it beside the prompt."""
        if self.is_finished or not (exchange.request and exchange.request.text.startswith("/")):
            return
        prompt = exchange.request.pointer
        place = self._thread.place(prompt.id) or 0
        before = [turn for turn in self._thread.turns[max(0, place - 1) : place] if turn.time == prompt.time]
        for body in [turn for turn in (*exchange.turns[:1], *before) if turn.kind == "injected"][:1]:
            if not body.flags & Flag.ECHO:
                label, wanted = "The command's own instructions", claims((800, 13), (3000, 1.4), (WHOLE, 0.3))
                yield item(STATE, "finding", label, self._thread.text(body), body, wanted, cut="outline")

    def next_step(self, *, is_waiting: bool) -> Ranked:
        """Say what comes next. `is_waiting` says that a dialog or a plan awaits the user's answer."""
        last = self._last
        source = last.turns[-1] if last.turns else last.request.pointer if last.request else None
        if last.stop and last.stop[1].type in (DetailType.INTERRUPTION, DetailType.REFUSAL):
            label = "The user stopped the agent. Ask them whether and how to go on with the request in hand"
        elif is_waiting:
            label = "Get the user's answer to what stands under Open Questions"
        elif self._notice and not self.is_finished:
            label = "Carry on from the agent's last message and step, which follow up a background task"
        elif not self.is_finished:
            has_begun = any(exchange.has_activity for exchange in self.in_hand)
            label = "Carry on with the request in hand from where it stopped" if has_begun else "Begin on the request"
        elif question := _CLOSING_QUESTION.search(self._thread.text(last.replies[-1])[-600:]):
            wanted = claims((400, 45))
            return item(
                NEXT, "next", "The agent asked, with no answer yet", question[0].strip(".! "), last.replies[-1], wanted
            )
        else:
            label, source = "It is the user's turn. Anything still to do is in the agent's last reply", last.replies[-1]
        return item(NEXT, "next", label, "", source, claims((0, 94)))

    def _ends_in_a_lead_in(self) -> bool:
        """A client writes a reply before the call that it introduces."""
        return self._thread.text(self._last.replies[-1]).endswith((":", "："))

    def _recap(self) -> Iterator[Ranked]:
        """Yield the client's own recap, if nothing has been said or done since."""
        recaps = [(noted.pointer, recap) for noted in self._last.noted for recap in noted.of_type(DetailType.RECAP)]
        for pointer, recap in recaps[-1:]:
            if not any(turn.kind == "reply" and turn.seq > pointer.seq for turn in self._last.turns):
                yield item(OBJECTIVE, "objective", "The client's recap", recap.text, pointer, claims((800, 55)))

    def _requests(self) -> Iterator[Ranked]:
        """Yield the user's messages in order. A full one that followed an interruption takes over from the earlier."""
        requests = [(exchange, exchange.request) for exchange in self.in_hand if exchange.request]
        main = max((at for at, (exchange, _) in enumerate(requests) if _stands_alone(exchange)), default=0)
        is_open = not (self.is_finished or self._notice)
        for at, (exchange, request) in enumerate(requests):
            if at < main:
                label, wanted = "Earlier in this piece of work", claims((300, 62), (2000, 22), (6000, 3))
            elif is_open:
                label, wanted = "Request in hand", claims((300, 100), (2000, 60), (6000, 15), (WHOLE, 3))
            else:
                label, wanted = "Last request", claims((300, 100), (1500, 35), (4000, 4), (WHOLE, 0.5))
            if at > main:
                label = f"Then {request_label(exchange, self._thread).replace('User', 'the user', 1)}"
            if at in (0, main) or not exchange.is_routine:
                text, pointer = request.text, request.pointer
                yield item(
                    OBJECTIVE,
                    "request",
                    label,
                    text,
                    pointer,
                    wanted,
                    speaker="user",
                    code="kept" if at >= main else "folded",
                )
            if at == main:
                yield from self._command_body(exchange)
            if at == 0:
                yield from self._context(request.text)

    def _context(self, request: str) -> Iterator[Ranked]:
        """Yield what a short request makes no sense without."""
        if answered := self._answered():
            if self.is_finished or (size(request) > _LEAST_TASK_BYTES and self._has_said_enough(answered)):
                wanted = claims((400, 40), (1000, 12), (2500, 2), (WHOLE, 0.4))
            else:  # It may be the plan that the user agreed to.
                wanted = claims((600, 85), (2500, 40), (8000, 9), (WHOLE, 1))
            text, label = self._thread.text(answered), "Just before it, the agent had said"
            yield item(OBJECTIVE, "request", label, text, answered, wanted, speaker="agent", cut="end")
        if size(request) <= _FOLLOW_UP_BYTES:
            recent = reversed(self.past[-_MOST_REQUESTS_IN_HAND:])
            earlier = [exchange.request for exchange in recent if exchange.request and not exchange.is_routine]
            longer = [said for said in earlier if size(said.text) > _LEAST_TASK_BYTES]
            for said in (longer or earlier)[:1]:
                label, wanted = "An earlier request that it may follow up", claims((300, 30))
                yield item(OBJECTIVE, "objective", label, said.text, said.pointer, wanted, speaker="user")

    def _stop(self) -> Iterator[Ranked]:
        if self._last.stop:
            pointer, stop = self._last.stop
            text = "" if stop.type == DetailType.REFUSAL else stop.text
            yield item(STATE, "outcome", _STOPPED[DetailType(stop.type)], text, pointer, claims((240, 96)))

    def _agents_words(self) -> Iterator[Ranked]:
        """Yield the agent's last reply, after what else it said about the request in hand."""
        replies = [reply for exchange in self.in_hand for reply in exchange.replies]
        reports = {report for exchange in self.in_hand for report in reports_of(exchange)}
        last_reply = replies.pop() if self.is_finished else None
        for age, reply in reversed(list(enumerate(reversed(replies)))):
            is_recent = age < _NOTES_SHOWN and not self.is_finished
            if is_recent or (reply in reports and reply.length > _LONGEST_NARRATION):
                yield self._note(reply, age, is_a_report=reply in reports)
        if last_reply:
            text, wanted = (
                self._thread.text(last_reply),
                claims((450, 90), (1600, 42), (3200, 24), (6000, 8), (WHOLE, 1.5)),
            )
            yield item(STATE, "outcome", "The agent's last reply", text, last_reply, wanted, speaker="agent")
        elif self._notice and not any(
            reply.seq > self._notice.seq for reply in reports if reply.length > _LONGEST_REMARK
        ):
            label, wanted = "The notice that the agent was acting on", claims((700, 18), (2500, 3))
            yield item(STATE, "finding", label, self._thread.text(self._notice), self._notice, wanted, code="dropped")
        yield from self._compaction()

    def _note(self, reply: Pointer, age: int, *, is_a_report: bool) -> Ranked:
        """Make an item of something that the agent said on the way. The latest and the longest tell most."""
        text = self._thread.text(reply)
        if self.is_finished:
            wanted = claims((400, 14), (1500, 4), (4000, 0.8))
        elif size(text) <= _LONGEST_NARRATION:
            wanted = claims((_LONGEST_NARRATION, 80 * 0.45**age))
        else:
            weight = max(80 * 0.75**age, 20 if is_a_report else 0)
            wanted = claims((450, weight), (1500, weight / 3), (4000, weight / 12))
        return item(STATE, "outcome", "Agent, while working", text, reply, wanted, speaker="agent")

    def _compaction(self) -> Iterator[Ranked]:
        """Yield a summary that the client made during unfinished work. It knows what the tool output showed."""
        turns = (turn for exchange in self.in_hand for turn in exchange.turns)
        summaries = [turn for turn in turns if turn.kind == "summary" and not turn.flags & Flag.CUT]
        if summaries and not self.is_finished and not self._has_said_enough(summaries[-1]):
            label = "The client's summary, from before the agent's latest steps"
            wanted = claims((1500, 20), (4000, 0.9), (WHOLE, 0.3))
            yield item(STATE, "finding", label, self._thread.text(summaries[-1]), summaries[-1], wanted, cut="end")

    def _last_steps(self) -> Iterator[Ranked]:
        if self.is_finished:
            return
        calls = [
            call for exchange in self.in_hand for call in exchange.calls if call.turn.action not in ("plan", "ask")
        ]
        for age, call in reversed(list(enumerate(reversed(calls[-_STEPS_SHOWN:])))):
            if age == 0 or call.turn.action == "shell":
                yield self._step(call, age)

    def _step(self, call: Call, age: int) -> Ranked:
        notes = ["run by the user" if call.by_user else one_line(self._thread.mask(call.turn.tool), 40)]
        if call.refused:
            notes.append("refused by the user")
        elif call.failed:
            notes.append("failed")
        elif call.is_running:
            notes.append("left running")
        elif not call.result:
            notes.append("no result recorded")
        label = f"{'Step' if age else 'Last step'} ({', '.join(notes)})"
        paths = ", ".join(map(self._thread.relative, call.turn.files))
        text = paths or self._thread.mask(call.turn.subject) or self._thread.text(call.pointer)
        shows_output = not call.refused and (call.failed or (call.turn.action == "shell" and age < 3))
        output = "" if call.is_running else self._thread.output(call)
        beside = (quote("Output", output, call.result),) if call.result and output and shows_output else ()
        weight = 24 / age**2 if age else 58
        return item(STATE, "command", label, one_line(text, 220), call.pointer, claims((220, weight)), beside=beside)


def _carries_on(exchange: Exchange, before: Exchange) -> bool:
    """Say whether an exchange is part of the same piece of work as the one before it."""
    if not exchange.request:
        return not any(turn.flags & Flag.PLAN for turn in exchange.turns) or not before.is_finished
    return not before.is_finished


def _stands_alone(exchange: Exchange) -> bool:
    """Say whether an exchange opens with a request of its own, and not an addition or a word like "continue"."""
    is_a_prompt = exchange.how in ("prompt", "handoff")
    return bool(is_a_prompt and exchange.request and size(exchange.request.text) > _FOLLOW_UP_BYTES)


def _last_notice(exchange: Exchange) -> Pointer | None:
    """Return what last set the agent going again after it had replied, such as the end of a background task."""
    notice = None
    since_the_reply: list[Pointer] | None = None
    for turn in exchange.turns:
        if turn.kind in ("reply", "tool_call"):
            notice = max(since_the_reply or (), key=lambda injected: injected.length, default=notice)
            since_the_reply = [] if turn.kind == "reply" else None
        elif turn.kind == "injected" and since_the_reply is not None and not turn.flags & (Flag.ECHO | Flag.DETAILED):
            since_the_reply.append(turn)
        elif turn.flags & Flag.COMPACTION:  # The context that a client adds after one is no notice.
            since_the_reply = None
    return notice
