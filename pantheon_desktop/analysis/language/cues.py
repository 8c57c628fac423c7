"""The wording by which a sentence shows what it does: sets a rule, gives an order, objects, or takes something back."""

import re
from typing import Literal

from pantheon_desktop.analysis.language.prefiltered_regex import PrefilteredRegex

DOCUMENT_TAGS = ("file", "document", "attachment")
"""Clients put an attached file's text inside one of these."""

_FILLER = (
    r"(?:ok(?:ay)?|alright|all right|right|so+|and|but|also|then|now|next|first|well|oh|ah|hm+|yes|yeah|yep|no|nah|"
    r"great|cool|good|nice|thanks|please|pls|just|actually|wait|btw|maybe|hey|hi|instead|rather)"
)
_OPENING = rf"^\W*(?:{_FILLER}\b\W+)*"
_CLAUSE = rf"(?:{_OPENING}|[,:;(] ?|[-–—] |\b(?:and|but|please|just|also|so|then|let'?s) )"
VERBS = (
    "add|adjust|analy[sz]e|apply|audit|avoid|build|bump|call|change|check|clean|commit|compare|convert|copy|create|"
    "debug|delete|deploy|design|disable|do|document|draft|drop|enable|ensure|explain|export|extract|figure|find|finish|"
    "fix|generate|get|give|go|handle|help|implement|improve|include|install|investigate|keep|leave|list|look|make|"
    "merge|migrate|move|name|open|optimi[sz]e|pick|pin|plan|port|print|push|put|read|refactor|release|remember|remove|"
    "rename|replace|research|restore|return|revert|review|rework|rewrite|run|save|search|send|set|ship|show|simplify|"
    "skip|split|start|stick|stop|store|suggest|summari[sz]e|support|switch|take|tell|test|treat|try|turn|undo|update|"
    "upgrade|use|verify|write"
)


def _pattern(*alternatives: str) -> PrefilteredRegex:
    """People type an apostrophe straight, curly or not at all."""
    return PrefilteredRegex("|".join(alternatives).replace("'", "['’]?"))


_ORDER = _pattern(rf"{_OPENING}(?:(?:{VERBS})\b(?! (?:you|we|i)\b|:)|never\b|always\b|do not\b|don't\b)")
_REQUEST = _pattern(
    rf"{_CLAUSE}(?:{VERBS})(?: (?!(?:you|we|i|is|are|was)\b)|\W*$)",
    r"\b(?:(?:can|could|would|will) you|(?:can|could|should|shall) we|let's|please|how about|what about|what if)\b",
    r"\b(?:i|we)(?:'d| would)?(?: \w+)? (?:want|need|wish|like to|like you|go with|have to|should|wonder if|are going)",
    r"\b(?:i|we) (?:wonder|was thinking|am thinking)\b|\b(?:should|needs? to|has to|ought to)\b",
)
_FIRM_RULE = _pattern(
    r"\b(?:must(?:n't)?|at all times|from now on|going forward|in (?:the )?future|make sure|be sure to|remember to|"
    r"keep in mind|no need to|not allowed|forbidden|off[ -]limits|under no circumstances|on purpose|non-negotiable|"
    r"(?:i|we)(?:'d| would)? (?:\w+ly )?(?:prefer|rather)|(?:should|shall)(?: not|n't| never| always| only)|"
    r"(?:i|we) (?:do not|don't) (?:want|need|like)|(?:i|we)(?:'d| would)? only (?:want|need|use|support)|"
    r"we (?:never|always)|(?:has|have|needs?|should) (?:to )?(?:stay|remain)|"
    r"(?:has|have|needs?) to (?:be|work|run|match|pass)|(?:is|are) final|not (?:open|subject|up) (?:to|for)|as[ -]is|"
    r"without (?:asking|changing|touching|breaking|adding))\b",
    r"\b(?:ask|check with) (?:me )?(?:before|first)\b|\bhands off\b|\b(?:can't|cannot|may not) (?:change|break)\b",
    r"\b(?:constraint|requirement|rule|important)s?:|^.{0,60}\b(?:stays|remains) .{1,40}$",
    # Orders, which start their clause.
    rf"{_CLAUSE}(?:(?:never|always)(?! \w+[^s]s\b| \w+ed\b)|do not|don't|(?<!and )avoid|stop \w+ing|keep|use only|"
    rf"only (?:{VERBS}|the|ever|if|when)|prefer|(?<!s )stick (?:to|with)|leave \S+(?: \S+){{0,3}} (?:alone|untouched)|"
    r"no (?:new|more|extra|other))\b(?! (?:know|think|see|understand|get|going|worry|mind|care|you|we|have|seem)\b)",
    rf"{_OPENING}no (?!(?:this|thanks|worries|its|lets|thats)\b)(?:\w+ )?\w+s(?: \S+){{0,5}}$",
)
_PREFERENCE = _pattern(
    r"\b(?:i|we)(?:'d| would| just| really| also)* (?:want|need|like|expect|hate|dislike) "
    r"(?:it|them|this|these|that|everything|all|to be able)\b",
    r"\b(?:it|they|this|that|everything|all|each|every)(?: \w+)? (?:should|needs? to)\b.{0,80}$",
    r"\btoo (?:much|many|long|verbose|complex|complicated|formal|technical|wordy|big|small)\b|\bnot enough\b",
    r"\b(?:at most|at least|no more than|no longer than|up to|under|within|max(?:imum)?) \d|\blooking for\b",
    r"\b(?:before|after) (?:you|each|every|any)\b(?! are done)|\b(?:every time you|whenever you|as you go)\b",
    r"\buntil done\b|\b(?:when|where|as|if) (?:necessary|needed|possible)\b",
    r"\b(?:we|you) (?:can |should )?keep\b(?! \w+ing)",
    r"\b(?:just|only) for (?:me|us)\b|\b(?:is|are) still (?:called|named)\b|\bneeds? no\b|\bit's fine (?:that|to|if)\b",
    rf"\b(?:{VERBS}) (?:\w+ )?(?:first|only)\W*$|\byou (?:can|may) (?:now )?(?:{VERBS})\b",
    r"^(?!it\b|this\b|that\b|there\b)(?:\w+ ){1,4}are (?:always|never)\b|^(?:\w+ ){1,3}in \w+,? (?:please|only)\W*$",
)
_INTERJECTION = r"^\W*(?:(?:oh|ok(?:ay)?|hm+|ugh|well|ah)\W+)?"
_NO = rf"{_INTERJECTION}(?:no+|nope|nah|wrong|not quite|not like)\b(?! (?:problem|need|idea|rush|new|more|\w+s)\b)\W+\w"
_PROTEST = _pattern(
    _NO,
    rf"{_INTERJECTION}(?:but |(?:wait|stop|hold on)\b(?! (?:for|until|the|all|it)\b)|i mean\b)",
    r"^\W*(?:isn't|doesn't|shouldn't|aren't|wouldn't|didn't) (?:that|this|it|we|you|your|the)\b",
)
_OBJECTION = _pattern(
    r"\b(?:that|this|it)(?:'s| is| was) (?:\w+ly |still )?(?:wrong|incorrect|worse|broken)",
    r"\b(?:that|this|it)(?:'s not| is not| isn't) (?:\w+ly |quite )?(?:right|correct|it|good|true)\b",
    r"\bnot what (?:i|we)\b|\bi (?:\w+ )?(?:said|told you|asked|meant|thought (?:we|you|the))\b",
    r"\byou (?:\w+ly |just )?(?:didn't|did not|haven't|have not|forgot|missed|broke|ignored|keep \w+ing|removed|"
    r"deleted|should have|shouldn't have|were supposed|misunderstood|made (?:it|that) up)",
    r"\bwhy (?:did|would|are|were|didn't|don't|aren't|haven't) (?:you|we)\b|\bwhy do you\b",
    rf"{_CLAUSE}(?:isn't|doesn't|can't|shouldn't|aren't|wouldn't|didn't) (?:that|this|it|we|you|your|the)\b.*\?",
    r"\bno\?\s*$|\bstill (?:not|no|fails?|failing|broken|wrong|doesn't|isn't|get(?:ting)?|see(?:ing)?|the same)\b",
    r"\b(?:doesn't|does not|didn't|isn't|is not|aren't) (?:really|even|actually|work|working|look right|what)\b",
    r"\btoo (?:much|many|long|verbose|complex|complicated)\b|\bi (?:do not|don't) (?:want|like) (?:that|this|it)\b",
    rf"{_CLAUSE}(?:revert|undo|roll back)\b|\bcan you (?:revert|undo)\b|\bwtf\b|\bsame (?:error|problem|issue)\b",
    r"\b(?:in circles|(?:we|you)(?: have|'ve)? (?:already tried|tried (?:that|this|it)))\b|^\W*still \w+\W*$",
    r"\b(?:that|this)(?:'s| is) (?:horrible|terrible|awful|ugly|bad|a mess)\b",
)
_TAKING_BACK = _pattern(
    r"\b(?:scratch that|scrap|never ?mind|change (?:of|in) plans?|changed my mind|on second thoughts?|new plan|"
    r"(?:forget|ignore|disregard) (?:that|this|it|about|what|my)|start over|after all|"
    r"(?:go|switch|move|change it|put it) back)\b",
    rf"(?:{_CLAUSE}|\b(?:you|we) )(?:revert|undo|roll(?: it)? back)\b",
)
_REPLACING = _pattern(
    rf"{_CLAUSE}switch(?: \w+)? (?:to|from|over)\b|\b(?:let's|we'll) stick (?:to|with)\b|\bthrow (?:out|away)\b",
    r"\b(?:renam|chang|mov|migrat|switch)(?:e|ed)?\b.{0,60}\bfrom\b.{1,80}\bto\b",
    rf"{_OPENING}(?:i |we )?actually\b|\bdon't think (?:i|we) (?:want|need|should)\b",
    r"\bmake (?:that|it) \d|\b(?:rip|tear)(?: \w+){0,3} out\b|^(?:\w+ ){0,2}use .{1,40}, not \w",
    r"\b(?:i|we) no longer\b|\b(?:i|we) (?:do not|don't)\b.*\bany ?more\b",
    rf"^\W*(?:no+|nope|nah)\W+(?:just|let's|we want|i want|we need|we should|{VERBS})\b",
)
_YES_OR_NO = _pattern(
    r"(?:^|[.!?:\n] *)\W*(?:anything|any|want|need|do|does|did|is|are|should|shall|would|can|could|will|have)\b"
    r"(?!.*\b(?:proceed|go ahead|(?:look|sound)s? (?:good|right|ok)|agree|makes? sense)\b)[^\n]{0,300}\?[\s*)]*$"
)
NEGATED = _pattern(r"\b(?:never|not|(?:do|does|did|should|must|ca|wo|would)n't)(?: \w+){0,2} $")
"""At the end of what comes before a verb."""
_INSTEAD = _pattern(r"\b(?:instead(?!,)|rather than)\b")
_QUOTED = re.compile(r'`[^`]*`|"[^"]{12,}"|“[^”]{12,}”')
_CHOOSING = _pattern(
    r"\b(?:let's|go(?:ing)? with|went with|stick (?:to|with)|decided|settled on|we(?:'ll| will| want| are going| use)|"
    r"fine with|i (?:\w+ )?(?:liked?|choose|pick)|is now|are now|renamed?|option \w)\b",
    rf"{_CLAUSE}(?:use|call it|name it|move|put|store|switch|replace|drop|remove|delete|pick|make it|set)\b",
    r"\b(?:can|could) we (?:just |also |maybe )?(?:use|have|call|move|put|store|switch|replace|drop|remove|change)\b",
    r"\bshould (?:also )?(?:be|use|go|live|say|print|return|have)\b",
)
_QUESTION_WORD = _pattern(rf"{_OPENING}(?:what|why|how|where|when|who|which|is|are|does|did|do (?:i|we|you)|will)\b")
_POLITE_ORDER = _pattern(r"\b(?:(?:can|could|would) (?:you|we)|how about|what if|please)\b")
_ZEN = _pattern(
    r"\W*(?:please\W+)?(?:(enable|disable) |turn )?context[ -]zen\b\W*(on|off|status|hand-?off\b.{0,60})?\W*"
)
_BARE_HANDOFF = _pattern(r"\W*hand[- ]?off(?: (?:for|to)(?: [\w.-]+){1,3})?\W*")

Firmness = Literal["firm", "soft"]


def is_order(sentence: str) -> bool:
    return bool(_ORDER.match(sentence))


def is_question(sentence: str) -> bool:
    """One that wants an answer. "Can you fix it?" wants a deed."""
    asks = sentence.rstrip("\"')").endswith(("?", "？")) or bool(_QUESTION_WORD.match(sentence))
    return asks and not _POLITE_ORDER.search(sentence)


def is_request(sentence: str) -> bool:
    return not is_question(sentence) and bool(_REQUEST.search(sentence))


def rule_in(sentence: str) -> Firmness | None:
    """Whether it says how things are to be done, and not only what to do next."""
    if (is_question(sentence) and sentence.endswith("?")) or " " not in sentence:
        return None
    own = _QUOTED.sub("X", sentence)
    return "firm" if _FIRM_RULE.search(own) else "soft" if _PREFERENCE.search(own) else None


def objects(sentence: str) -> bool:
    """It finds fault with what the agent did or said."""
    return bool(_OBJECTION.search(sentence))


def protests(opening: str) -> bool:
    """A message that starts so contradicts the one before it."""
    return bool(_PROTEST.match(opening))


def takes_back(sentence: str) -> bool:
    """It withdraws what came just before, without having to name it."""
    match = _TAKING_BACK.search(sentence)
    return bool(match and not is_question(sentence) and not NEGATED.search(sentence[: match.start()]))


def asks_yes_or_no(reply: str) -> bool:
    """It ends in a question that "no" simply answers. To "shall I proceed?", a "no" turns the plan down."""
    return "?" in reply[-8:] and bool(_YES_OR_NO.search(reply[-400:]))


def reverses(sentence: str) -> bool:
    if is_question(sentence):
        return False
    asks_for_another = (
        _INSTEAD.search(sentence) and len(sentence) < 140 and (is_request(sentence) or len(sentence) < 40)
    )
    return takes_back(sentence) or bool(asks_for_another or _REPLACING.search(sentence))


def chooses(sentence: str) -> bool:
    return not is_question(sentence) and bool(_CHOOSING.search(sentence))


def zen_command(prompt: str) -> str | None:
    """`on`, `off`, `status` or `handoff`, if the prompt is a Context Zen command and nothing else."""
    match = _ZEN.fullmatch(prompt) if len(prompt) < 120 else None
    if not match or not (match[1] or match[2]):
        return "handoff" if _BARE_HANDOFF.fullmatch(prompt) else None
    word = (match[1] or match[2]).lower()
    return {"enable": "on", "disable": "off"}.get(word, "handoff" if word.startswith("hand") else word)
