"""Tells what a sentence does by its wording: sets a rule, gives an order, objects, or takes something back.

The wordings themselves are in `cue_table.py`.
"""

import re

from pantheon_desktop.analysis.language import cue_table

DOCUMENT_TAGS = ("file", "document", "attachment")
"""The tags inside which clients put the text of an attached file."""

# "Instead" reverses a decision only in a short request, or in a fragment such as "Postgres instead."
_MAX_REQUEST_CHARACTERS = 139
_MAX_FRAGMENT_CHARACTERS = 39
_QUESTION_MARK_CHARACTERS = 8  # A closing question has its mark this near the end, before any emphasis or bracket.
_CLOSING_QUESTION_CHARACTERS = 400
_MAX_COMMAND_CHARACTERS = 119

# Code, or a quotation that is longer than a name.
_QUOTED = re.compile(r'`[^`]*`|"[^"]{12,}"|“[^”]{12,}”')
# "context zen on", "please enable context-zen", "context zen handoff for codex"
_ZEN_COMMAND = re.compile(
    r"(?i)\W*(?:please\W+)?(?:(?P<verb>enable|disable) |turn )?context[ -]zen\b"
    r"\W*(?P<argument>on|off|status|hand-?off\b.{0,60})?\W*"
)
# "handoff", "hand off to Claude Code"
_BARE_HANDOFF = re.compile(r"(?i)\W*hand[- ]?off(?: (?:for|to)(?: [\w.-]+){1,3})?\W*")


def is_order(sentence: str) -> bool:
    """Return whether the sentence starts with an imperative."""
    return bool(cue_table.ORDERS.match(sentence))


def is_question(sentence: str) -> bool:
    """Return whether the sentence asks for an answer. "Can you fix it?" asks for an action, and does not count."""
    has_question_mark = sentence.rstrip("\"')").endswith(("?", "？"))
    if not has_question_mark and not cue_table.QUESTION_OPENINGS.match(sentence):
        return False
    return not cue_table.POLITE_ORDERS.search(sentence)


def is_request(sentence: str) -> bool:
    """Return whether the sentence asks for an action, in any form."""
    return not is_question(sentence) and bool(cue_table.REQUESTS.search(sentence))


def sets_rule(sentence: str) -> bool:
    """Return whether the sentence says how things are to be done, and not only what to do next."""
    if " " not in sentence or (sentence.endswith("?") and is_question(sentence)):
        return False
    own_words = _QUOTED.sub("X", sentence)
    return bool(cue_table.RULES.search(own_words))


def makes_choice(sentence: str) -> bool:
    """Return whether the sentence settles on a tool, a name or a design."""
    return not is_question(sentence) and bool(cue_table.CHOICES.search(sentence))


def objects(sentence: str) -> bool:
    """Return whether the sentence finds fault with what the agent did or said."""
    return bool(cue_table.OBJECTIONS.search(sentence))


def protests(first_sentence: str) -> bool:
    """Return whether a message that starts with this sentence contradicts the message before it."""
    return bool(cue_table.PROTESTS.match(first_sentence))


def reverses(sentence: str) -> bool:
    """Return whether the sentence withdraws an earlier decision, or puts another in its place."""
    if is_question(sentence):
        return False
    return _takes_back(sentence) or _asks_for_another(sentence) or bool(cue_table.REPLACEMENTS.search(sentence))


def is_negated(sentence: str, position: int) -> bool:
    """Return whether the verb at this position follows a negation, as in "do not revert"."""
    return bool(cue_table.NEGATIONS.search(sentence[:position]))


def ends_with_a_question(reply: str) -> bool:
    """Return whether the last thing in a reply is a question."""
    return "?" in reply[-_QUESTION_MARK_CHARACTERS:]


def asks_yes_or_no(reply: str) -> bool:
    """Return whether a reply ends in a question that "no" simply answers.

    "Shall I proceed?" does not count, since there a "no" turns the agent's plan down.
    """
    if not ends_with_a_question(reply):
        return False
    return bool(cue_table.YES_OR_NO_QUESTIONS.search(reply[-_CLOSING_QUESTION_CHARACTERS:]))


def zen_command(prompt: str) -> str | None:
    """Return `on`, `off`, `status` or `handoff` if the prompt is that Context Zen command and nothing else."""
    if _BARE_HANDOFF.fullmatch(prompt):
        return "handoff"
    if len(prompt) > _MAX_COMMAND_CHARACTERS:
        return None
    command = _ZEN_COMMAND.fullmatch(prompt)
    if not command:
        return None

    if command["verb"]:
        return "on" if command["verb"].lower() == "enable" else "off"
    if not command["argument"]:
        return None
    argument = command["argument"].lower()
    return "handoff" if argument.startswith("hand") else argument


def _takes_back(sentence: str) -> bool:
    """Return whether the sentence withdraws what came just before, without having to name it."""
    match = cue_table.RETRACTIONS.search(sentence)
    return match is not None and not is_negated(sentence, match.start())


def _asks_for_another(sentence: str) -> bool:
    """Return whether the sentence asks for one thing instead of another."""
    if len(sentence) > _MAX_REQUEST_CHARACTERS or not cue_table.ALTERNATIVES.search(sentence):
        return False
    return len(sentence) <= _MAX_FRAGMENT_CHARACTERS or is_request(sentence)
