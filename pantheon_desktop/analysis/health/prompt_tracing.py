"""Notes what prompts, replies and summaries say: corrections, instructions, changes of mind and repeated questions."""

import re

from pantheon_desktop.analysis.health.traces import (
    MAX_ENTRIES,
    AskedQuestion,
    Instruction,
    Stretch,
    Traces,
    append_bounded,
)
from pantheon_desktop.analysis.language import conflicts, cues
from pantheon_desktop.analysis.language.prompts import Prompt, read_prompt
from pantheon_desktop.analysis.language.terms import Terms, jaccard, terms, whole_terms
from pantheon_desktop.core.records import Turn

# Two questions are the same if they have enough terms, and enough of those in common.
_MIN_QUESTION_TERMS = 3
_SAME_QUESTION_SIMILARITY = 0.75
_REPEATED_QUESTION_WEIGHT = 2
_KEPT_RULE_SHARE = 0.7  # A summary keeps an instruction if it has this share of the instruction's terms.
_MAX_GIVEN_UP_TERMS = 3  # A longer phrase is a description, and not a name that the agent could go back to.

_PROMPT_SUBJECT_CHARACTERS = 2000
_REPLY_ENDING_CHARACTERS = 320
_MAX_SENTENCES = 60
_MAX_STRETCH_TERMS = 80

_MAX_STRETCHES = 120
_MAX_USER_QUESTIONS = 12
_MAX_AGENT_QUESTIONS = 20
_MAX_GIVEN_UP = 10

_CLOSING_QUESTION = re.compile(r"[^.!?\n]{12,300}\?(?=[\s*)]*$)")


def trace_prompt(traces: Traces, turn: Turn, text: str) -> bool:
    """Note a prompt, and return whether the findings may have changed. A Context Zen command is ignored."""
    if cues.zen_command(text):
        return False
    prompt = read_prompt(text, was_asked=traces.asked_yes_or_no)
    is_the_first = traces.prompts == 0
    traces.prompts += 1
    traces.prompts_in_context += 1

    if prompt.corrects and not is_the_first:
        traces.record(traces.corrections, turn.id)
    replaces_an_instruction = _trace_instructions(traces, turn, prompt)
    if (prompt.reverses or replaces_an_instruction) and not is_the_first:
        traces.record(traces.reversals, turn.id)

    if traces.open_question and "?" not in text and not prompt.corrects:  # The prompt answers the question.
        append_bounded(traces.questions, traces.open_question, _MAX_AGENT_QUESTIONS)
    subject = terms(text[:_PROMPT_SUBJECT_CHARACTERS])
    _trace_user_question(traces, AskedQuestion(turn.id, subject), prompt)

    stretch_terms = sorted(prompt.terms or subject)[:_MAX_STRETCH_TERMS]
    append_bounded(traces.stretches, Stretch(turn.id, frozenset(stretch_terms)), _MAX_STRETCHES)
    traces.has_replied = False
    traces.open_question = None
    traces.asked_yes_or_no = False
    return True


def trace_reply(traces: Traces, turn: Turn, text: str) -> bool:
    """Note the question that ends a reply, and return whether the user has answered that question before."""
    traces.has_replied = True
    traces.asked_yes_or_no = cues.asks_yes_or_no(text)
    traces.open_question = _closing_question(turn, text)
    if traces.open_question is None:
        return False

    earlier_turn = _first_asking(traces.questions, traces.open_question.terms)
    if earlier_turn is None:
        return False
    traces.record(traces.repeats, earlier_turn, turn.id, weight=_REPEATED_QUESTION_WEIGHT)
    return True


def trace_summary(traces: Traces, turn: Turn, summary: str) -> None:
    """Note which instructions a compaction's summary leaves out. Nothing is known of an encrypted or cut summary."""
    if turn.cut or not summary:
        return
    summary_terms = whole_terms(summary)
    for instruction in traces.instructions:
        subject = instruction.stance.subject
        is_kept = len(subject & summary_terms) >= _KEPT_RULE_SHARE * len(subject)
        instruction.omitted_by = "" if is_kept else turn.id


def _closing_question(turn: Turn, reply: str) -> AskedQuestion | None:
    if not cues.ends_with_a_question(reply):
        return None
    question = _CLOSING_QUESTION.search(reply[-_REPLY_ENDING_CHARACTERS:])
    return AskedQuestion(turn.id, terms(question[0])) if question else None


def _trace_user_question(traces: Traces, question: AskedQuestion, prompt: Prompt) -> None:
    """Note a question or a correction, and record a repeat if the user has had to say it before."""
    if len(question.terms) < _MIN_QUESTION_TERMS:
        return
    # An order can be given again as a matter of course. A question is repeated for want of an answer.
    if not prompt.corrects and any(map(cues.is_order, prompt.own_sentences)):
        return

    earlier_turn = _first_asking(traces.requests, question.terms)
    # With no reply in between, the user is only sending the prompt again.
    if earlier_turn and traces.has_replied:
        traces.record(traces.repeats, earlier_turn, question.turn, weight=_REPEATED_QUESTION_WEIGHT)
    append_bounded(traces.requests, question, _MAX_USER_QUESTIONS)


def _first_asking(questions: list[AskedQuestion], subject: Terms) -> str | None:
    """Return the turn of the first question that has nearly the same terms."""
    if len(subject) < _MIN_QUESTION_TERMS:
        return None
    for question in questions:
        if jaccard(question.terms, subject) >= _SAME_QUESTION_SIMILARITY:
            return question.turn
    return None


def _trace_instructions(traces: Traces, turn: Turn, prompt: Prompt) -> bool:
    """Note the prompt's instructions, and return whether any of them replaces an earlier instruction."""
    has_replaced = False
    for sentence in prompt.own_sentences[:_MAX_SENTENCES]:
        is_rule = cues.sets_rule(sentence)
        if not (is_rule or cues.makes_choice(sentence) or cues.reverses(sentence) or cues.is_order(sentence)):
            continue
        instruction = Instruction(turn.id, conflicts.stance_of(sentence), is_rule, traces.size)
        if instruction.stance.is_empty:
            continue

        if _compare_with_earlier(traces, instruction, is_a_reversal=prompt.reverses):
            has_replaced = True
        _update_given_up(traces, instruction)
        _add_instruction(traces, instruction)
    return has_replaced


def _compare_with_earlier(traces: Traces, new: Instruction, *, is_a_reversal: bool) -> bool:
    """Drop the instructions that a new one replaces or repeats, and record those that it collides with.

    Return whether it replaces any. `is_a_reversal` means that its prompt announces a change of mind.
    """
    has_replaced = False
    earlier = [instruction for instruction in traces.instructions if instruction.turn != new.turn]
    for old in earlier:
        clashes = _clashes(new, old)
        # "Remove the cache" is just the next step after "add a cache". Only standing orders collide.
        is_standing = old.is_rule or bool(old.stance.purpose and new.stance.purpose)
        overrides = clashes and (is_a_reversal or not is_standing)

        if overrides or conflicts.gives_up(new.stance, old.stance):
            traces.instructions.remove(old)
            traces.collisions = [event for event in traces.collisions if old.turn not in event.turns]
            has_replaced = True
        elif clashes:
            traces.record(traces.collisions, old.turn, new.turn)
        elif conflicts.repeats(new.stance, old.stance):
            traces.instructions.remove(old)
    return has_replaced


def _clashes(new: Instruction, old: Instruction) -> bool:
    if conflicts.contradicts(new.stance, old.stance):
        return True
    return old.is_rule and new.is_rule and conflicts.changes_a_number(new.stance, old.stance)


def _update_given_up(traces: Traces, new: Instruction) -> None:
    """Forget whatever the instruction takes up again, and remember what it gives up."""
    traces.given_up = [old for old in traces.given_up if not old.stance.dropped <= new.stance.wanted]
    if 0 < len(new.stance.dropped) <= _MAX_GIVEN_UP_TERMS:
        append_bounded(traces.given_up, new, _MAX_GIVEN_UP)


def _add_instruction(traces: Traces, instruction: Instruction) -> None:
    """Add an instruction. If there are too many, drop the oldest that is not a rule, or else the oldest rule."""
    traces.instructions.append(instruction)
    if len(traces.instructions) > MAX_ENTRIES:
        traces.instructions.remove(min(traces.instructions, key=lambda old: old.is_rule))
