"""Finds sentences in what people and agents write, and passes over what they paste."""

import re
from collections.abc import Iterator

_FENCE = re.compile(r"^\s*(?:```|~~~)")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])")
_MACHINE_LINE = re.compile(
    r"^(?:\s{4}|\t|\s*(?:[$>|│⎿●⏺+#@]|//|={3}|-{3}|\[?\d{2,4}[-:/]\d\d|[\w./\\-]+:\d+|\d+[:→\t]))"
    r"|^\W*(?i:error|warning|fatal|panic|traceback|hint|remote|npm err|failed)\b\S*[:!]"
    r"|^\w+(?:Error|Exception|Warning)\b|[;{}]\s*$"
)
_LONGEST_LINE = 4000
_CLAUSE_START = r"(?:^|[,:;(] ?|- |\b(?:and|but|please|just|also|so|then|let'?s) )"
_RULE = re.compile(
    r"\b(?:must(?:n't)?|at all times|from now on|going forward|make sure|be sure to|remember to|keep in mind|"
    r"no need to|constraint|requirement|rule:|not allowed|forbidden|off limits|prefer|i'd rather|"
    r"(?:should|shall)(?: not|n't| never| always| only)|(?:i|we) (?:do not|don'?t) (?:want|need|like)(?! that\W*$)|"
    r"(?:you|we) (?:never|always)|(?:has|have|needs?) to (?:stay|remain|be|work)|"
    r"without (?:asking|changing|touching|breaking|adding))\b"
    # Orders, which start their clause.
    rf"|{_CLAUSE_START}(?:never|always|do not|don'?t|avoid|stop \w+ing|keep|only (?:use|change|touch|edit|run)|"
    r"use only|stick (?:to|with)|leave \S+(?: \S+){0,3} (?:alone|as is)|no (?:new|more|extra))\b"
    r"(?! (?:know|think|see|understand|get|going|worry|mind))",
    re.IGNORECASE,
)
_NEXT_STEP = re.compile(
    r"\b(?:next(?: steps?| up)?\b ?(?:[:,]|is\b|i'll|would)|still (?:to do|needs?|open|missing)|remaining|"
    r"(?:is|are) left|left to do|to-?do\b|want me to|shall i|should i|would you like|if you want)",
    re.IGNORECASE,
)


def sentences(text: str) -> Iterator[str]:
    """The sentences of the text's prose: not its code blocks, quotations or logs."""
    fenced = False
    for line in text.splitlines():
        if _FENCE.match(line):
            fenced = not fenced
        elif not fenced:
            bare = _BULLET.sub("", line[:_LONGEST_LINE])
            if not _MACHINE_LINE.search(bare):
                yield from filter(None, map(str.strip, _SENTENCE_END.split(bare)))


def states_a_rule(sentence: str) -> bool:
    asks_why = sentence.endswith("?") and not re.match(r"(?i)\W*(?:\w+,? )?(?:can|could|would) (?:you|we)\b", sentence)
    return not asks_why and len(sentence.split()) >= 3 and bool(_RULE.search(sentence.replace("’", "'")))


def names_a_next_step(sentence: str) -> bool:
    return sentence.endswith(("?", "？")) or bool(_NEXT_STEP.search(sentence))


def is_brief(text: str) -> bool:
    """Too short to mean anything without what it answers: "yes", "2", "do the second one"."""
    return len(text.strip().encode()) <= 24
