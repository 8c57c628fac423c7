"""Follows a session turn by turn, and notes what the signals need."""

import posixpath
import re
import zlib
from typing import Any, TypeVar

import msgspec

from pantheon_desktop.analysis.health.signals import Finding, findings_in
from pantheon_desktop.analysis.health.traces import Instruction, Stretch, Traces
from pantheon_desktop.analysis.language import conflicts, cues, shell
from pantheon_desktop.analysis.language.prompts import Prompt, read_prompt
from pantheon_desktop.analysis.language.terms import likeness, terms, whole_terms
from pantheon_desktop.core.records import DetailType, StepStatus, Turn

_T = TypeVar("_T")
_LONGEST_TURN = 40_000  # Clients cut what they give the model at about this many characters.
_STEP = 40_000
"""The signals are looked at again when something happens, or when the context has grown by this much."""
_KEPT = 60
_NUMBERS = re.compile(r"\d+")
_LAST_QUESTION = re.compile(r"[^.!?\n]{12,300}\?(?=[\s*)]*$)")
_decoder = msgspec.msgpack.Decoder(Traces)


class Tracer:
    def __init__(self, saved: bytes | None = None) -> None:
        self._traces = _decoder.decode(saved) if saved else Traces()

    def save(self) -> bytes:
        return msgspec.msgpack.encode(self._traces)

    def is_a_correction(self, turn_id: str) -> bool:
        """Of the turn that was fed last."""
        return any(event.turns == (turn_id,) for event in self._traces.corrections[-1:])

    def feed(self, turn: Turn) -> list[Finding] | None:
        """The findings as of this turn, unless it is one that cannot have changed them."""
        if turn.kind in ("thinking", "other") and not turn.compaction:
            return None
        traces = self._traces
        text = turn.text[:_LONGEST_TURN]
        if turn.compaction:
            self._compacted(turn)
        happened = turn.compaction
        if turn.echo:
            pass
        elif turn.kind == "prompt":
            happened = self._prompted(turn, text)
        elif turn.kind == "tool_call":
            happened = self._called(turn, text)
        elif turn.kind == "tool_result":
            happened = self._answered(turn, text)
        elif turn.kind == "reply":
            asked = _LAST_QUESTION.search(text[-320:]) if "?" in text[-8:] else None
            traces.open_question = (turn.id, terms(asked[0])) if asked else None
            traces.has_replied, traces.asked_yes_or_no = True, cues.asks_yes_or_no(text)
            happened = self._is_asked_again()
        elif turn.kind == "summary":
            happened = self._summarised(turn, text)
        steps = traces.size // _STEP
        traces.size += len(text)
        traces.last = turn.id
        if traces.stretches:
            traces.stretches[-1].size += len(text)
        return findings_in(traces) if happened or traces.size // _STEP != steps else None

    def _compacted(self, turn: Turn) -> None:
        traces = self._traces
        traces.compactions += 1
        _keep(traces.compacted_at, turn.id, 5)
        traces.size = traces.prompts_in_context = traces.output_size = 0
        traces.largest_outputs, traces.stretches, traces.reversals, traces.collisions = [], [], [], []
        traces.edited, traces.finished_at = {}, ""
        for instruction in traces.instructions:
            instruction.size = 0

    def _summarised(self, turn: Turn, summary: str) -> bool:
        """Nothing is known of a summary that the client encrypted."""
        if turn.cut or not summary:
            return True
        kept = whole_terms(summary)
        for instruction in self._traces.instructions:
            own = instruction.stance.subject
            instruction.lost_at = "" if len(own & kept) >= 0.7 * len(own) else turn.id
        return True

    def _prompted(self, turn: Turn, text: str) -> bool:
        if cues.zen_command(text):
            return False
        traces, prompt = self._traces, read_prompt(text, was_asked=self._traces.asked_yes_or_no)
        traces.prompts += 1
        traces.prompts_in_context += 1
        if traces.prompts > 1 and prompt.corrects:
            _keep(traces.corrections, traces.event(turn.id))
        replaced = self._instructed(turn, prompt)
        if traces.prompts > 1 and (prompt.reverses or replaced):
            _keep(traces.reversals, traces.event(turn.id))
        if traces.open_question and "?" not in text and not prompt.corrects:  # It was answered.
            _keep(traces.questions, traces.open_question, 20)
        is_a_retry, traces.has_replied, traces.open_question = not traces.has_replied, False, None
        traces.asked_yes_or_no = False
        # An order can be given again as a matter of course. A question is repeated for want of an answer.
        subject = terms(text[:2000])
        if len(subject) >= 3 and (prompt.corrects or not any(map(cues.is_order, prompt.own))):
            earlier = next((said for said, about in traces.requests if likeness(about, subject) >= 0.75), None)
            if earlier and not is_a_retry:
                _keep(traces.repeats, traces.event(earlier, turn.id, weight=2))
            _keep(traces.requests, (turn.id, subject), 12)
        _keep(traces.stretches, Stretch(turn.id, frozenset(sorted(prompt.terms or subject)[:80])), 2 * _KEPT)
        return True

    def _instructed(self, turn: Turn, prompt: Prompt) -> bool:
        """Returns whether it replaces an earlier instruction."""
        traces, replaced = self._traces, False
        for sentence in prompt.own[:_KEPT]:
            is_rule = cues.rule_in(sentence) == "firm"
            if not (is_rule or cues.chooses(sentence) or cues.reverses(sentence) or cues.is_order(sentence)):
                continue
            new = Instruction(turn.id, conflicts.stance_of(sentence), is_rule, traces.size)
            if not any(new.stance[:3]):
                continue
            traces.given_up = [old for old in traces.given_up if not old.stance.dropped <= new.stance.wanted]
            for old in [old for old in traces.instructions if old.turn != turn.id]:
                clashes = conflicts.contradicts(new.stance, old.stance) or (
                    old.is_rule and is_rule and conflicts.revalues(new.stance, old.stance)
                )
                # "Remove the cache" is just the next step after "add a cache". Only standing orders collide.
                is_standing = old.is_rule or (old.stance.purpose and new.stance.purpose)
                if conflicts.gives_up(new.stance, old.stance) or (clashes and (prompt.reverses or not is_standing)):
                    traces.instructions.remove(old)
                    traces.collisions = [event for event in traces.collisions if old.turn not in event.turns]
                    replaced = True
                elif clashes:
                    _keep(traces.collisions, traces.event(old.turn, turn.id))
                elif old.stance[:3] == new.stance[:3]:
                    traces.instructions.remove(old)
            if 0 < len(new.stance.dropped) <= 3:
                _keep(traces.given_up, new, 10)
            traces.instructions.append(new)
            if len(traces.instructions) > _KEPT:
                traces.instructions.remove(min(traces.instructions, key=lambda old: old.is_rule))
        return replaced

    def _is_asked_again(self) -> bool:
        traces = self._traces
        turn, subject = traces.open_question or ("", frozenset())
        earlier = [said for said, about in traces.questions if len(subject) >= 3 and likeness(about, subject) >= 0.75]
        if earlier:
            _keep(traces.repeats, traces.event(earlier[0], turn, weight=2))
        return bool(earlier)

    def _called(self, turn: Turn, text: str) -> bool:
        traces = self._traces
        traces.calls += 1
        _remember(traces.waiting, turn.call, (turn.id, turn.action, turn.subject))
        if traces.stretches and len(traces.stretches[-1].files) < _KEPT:
            traces.stretches[-1].files.update(turn.files)
        looks = turn.action == "read" or (turn.action == "shell" and shell.only_reads(turn.subject))
        if looks:
            return self._is_read_again(turn, text)
        happened = turn.action in ("edit", "shell") and bool(traces.given_up) and self._relapses(turn, text)
        if turn.action == "edit":
            happened |= bool(traces.finished_at) or not traces.edited.keys() >= set(turn.files)
            traces.finished_at = ""
            for path in turn.files:
                name = posixpath.basename(path.replace("\\", "/"))
                _remember(traces.edited, path, turn.id, 200)
                traces.reads = {key: turns for key, turns in traces.reads.items() if name not in key}
        elif turn.detail(DetailType.TODO_LIST) and _is_all_done(turn):
            traces.finished_at, happened = turn.id, True
        return happened

    def _is_read_again(self, turn: Turn, text: str) -> bool:
        """The very same read, for the third time, of a file that the agent has not edited meanwhile."""
        traces = self._traces
        key = turn.subject if turn.action == "shell" else f"{turn.subject} {zlib.crc32(text.encode())}"
        turns = [*traces.reads.get(key, ()), turn.id][-3:]
        _remember(traces.reads, key, turns)
        if len(turns) == 3:
            _keep(traces.repeats, traces.event(*turns))
        return len(turns) == 3

    def _relapses(self, turn: Turn, text: str) -> bool:
        """It writes or runs the thing that the user gave up, and not the one that took its place."""
        traces = self._traces
        if turn.action == "shell":
            done = " ".join(step for step in shell.steps(turn.subject) if not shell.tidies(step))
        else:
            lines = text[:8000].splitlines()[1:]
            is_a_diff = any(line.startswith(("@@", "*** ")) for line in lines)
            done = "\n".join(line for line in lines if line.startswith("+") or not is_a_diff)
        used = terms(done) if any(max(old.stance.dropped) in done.lower() for old in traces.given_up) else frozenset()
        for old in traces.given_up:
            if old.stance.dropped <= used and old.stance.wanted.isdisjoint(used):
                _keep(traces.relapses, traces.event(old.turn, turn.id))
                return True
        return False

    def _answered(self, turn: Turn, text: str) -> bool:
        traces = self._traces
        traces.output_size += len(text)
        if len(text) > 5000:
            traces.largest_outputs = sorted([*traces.largest_outputs, (len(text), turn.id)])[-3:]
        call, action, subject = traces.waiting.pop(turn.call, ("", "", ""))
        if turn.failed:
            return self._failed(turn, text, call, action, subject)
        if action == "edit" and traces.removed:  # It is there again.
            traces.removed = {gone: at for gone, at in traces.removed.items() if not _is_file(subject, gone)}
        if action != "shell":
            return False
        traces.failures = {key: turns for key, turns in traces.failures.items() if key.rpartition(" ")[0] != subject}
        for path, target in shell.removals(subject) if "rm " in subject or "mv " in subject else ():
            _remember(traces.removed, path, call)
            traces.removed.pop(target, None)
        if ("git " in subject or "gh " in subject) and shell.delivers(subject):
            traces.finished_at = call
        return traces.finished_at == call

    def _failed(self, turn: Turn, text: str, call: str, action: str, subject: str) -> bool:
        traces = self._traces
        removal = next((at for gone, at in traces.removed.items() if _is_file(subject, gone)), None)
        if removal and action in ("read", "edit"):
            _keep(traces.relapses, traces.event(removal, call))
            return True
        if action not in ("shell", "edit") or (action == "shell" and shell.only_looks(subject)):
            return False
        # Times and counts differ between two runs that fail alike.
        key = f"{subject} {zlib.crc32(_NUMBERS.sub('', text[-2000:]).encode())}"
        turns = [*traces.failures.get(key, ()), turn.id][-3:]
        _remember(traces.failures, key, turns)
        if len(turns) == 3:
            _keep(traces.repeats, traces.event(*turns, weight=2))
        return len(turns) == 3


def _is_all_done(to_do_list: Turn) -> bool:
    statuses = {detail.status for detail in to_do_list.details if detail.type == DetailType.STEP}
    return StepStatus.DONE in statuses and statuses <= {StepStatus.DONE, StepStatus.DROPPED}


def _is_file(path: str, named: str) -> bool:
    """A command may name a file from any folder above it."""
    return f"/{path}".replace("\\", "/").endswith(f"/{named.lstrip('/')}")


def _keep(entries: list[_T], entry: _T, most: int = _KEPT) -> None:
    entries.append(entry)
    del entries[:-most]


def _remember(entries: dict[str, Any], key: str, value: Any, most: int = _KEPT) -> None:
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > most:
        del entries[next(iter(entries))]
