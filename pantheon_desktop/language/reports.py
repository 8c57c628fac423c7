"""The wording by which an agent's sentence shows what it is: a result, a decision, a loose end or a next step."""

from pantheon_desktop.language.patterns import Wording


def _pattern(source: str) -> Wording:
    return Wording(source.replace("'", "['’]"))


NARRATION = _pattern(
    r"^\W*(?:(?:now|next|first|then|ok(?:ay)?|good|great|perfect|right|so)\W+)*"
    r"(?:let me(?! know)|let's|i'll|i will|i'm going to|i am going to|i need to|i'm \w+ing|now i (?:see|have|know)|"
    r"(?:writ|mov|check|updat|look|runn|read|add|fix|start)ing (?:the|a|at|with|it|all)\b)"
)
COURTESY = _pattern(
    r"^\W*(?:you're (?:\w+ )?right|good (?:call|catch|point|question|thinking|instinct)|here(?:'s| is| are)|sorry|"
    r"my (?:mistake|bad)|thanks|try (?:it|running)|(?:you can|now) run|run (?:it|this|the))\b"
)
CLAUSE = _pattern(r"[.!?]\W?$|\b(?:is|are|was|has|have|now|will|can|should|to|the|for|with|so|not|no|only)\b|^\w+ed\b")
POINTS_BACK = _pattern(
    r"^(?:it|it's|they|they're|that|that's|this is|this|these|those|both|so|but|previously|otherwise|doesn't|then)\b"
    r"(?! (?:time|project|repo|file|script|session|branch)\b)|\b(?:them|that|those|it)(?: now| too)?\?$"
)
RESULT = _pattern(
    r"^\W*(?:i(?:'ve| have)? |also |i also )?(?:added|built|changed|committed|created|deleted|fixed|implemented|kept|"
    r"left|made|merged|moved|opened|pushed|removed|renamed|replaced|reverted|rewrote|saved|switched|updated|wrote)\b"
    r"|\bnow\b|\b(?:pass(?:es|ed|ing)?|complete[d]?|committed|works|is in)\b"
)
SIGN_OFF = _pattern(
    r"\W*(?:(?:is there |need |want )?anything else|what(?:'s| is)? next|let me know if (?:you need|there))"
)
ALL_CLEAR = _pattern(r"(?=.{0,90}$).*\b(?:tests?|build|lint\w*|checks?)\b.*\b(?:pass(?:es|ed|ing)?|clean|green)\b")
DECISION = _pattern(
    r"\b(?:instead of|rather than|chose|decided|went with|going with|settled on|on purpose|deliberately|intentionally|"
    r"by design|now (?:use|live|run|go|come|default|point)s?|stays|switched|replaced|must|"
    r"(?:left|kept)\b.{0,60}\b(?:untouched|alone|as is|unchanged))\b"
)
FINDING = _pattern(
    r"\b(?:because|root cause|the (?:\w+ )?(?:cause|problem|issue|bug|reason|fix) (?:is|was)|turns out|found that|"
    r"cannot|can't|(?:does|do|did|would)(?: not|n't))\b"
)
LOOSE_END = _pattern(
    r"\b(?:still (?:to|needs?|open|missing|fails?|failing|points?|pending|broken|uncommitted)|not yet|left to do|"
    r"remains? (?:open|to)|to-?do:|out of scope|blocked (?:on|by)|unresolved|untested|unverified|"
    r"i (?:did|could|have)(?: not|n't)|(?:has|have)(?: not|n't) been|nothing (?:is|has been) \w+ed|"
    r"not (?:been )?(?:tested|verified|run|pushed|committed|merged|implemented)|known (?:issue|gap|limit)|"
    r"you(?:'ll| will) (?:need|want)|(?:once|when) you (?:go|are|have|make|want)|needs? (?:your|manual)|"
    r"manual (?:verif|test|check)\w*|deferred|open question)\b"
)
LOOSE_ENDS_HEADING = _pattern(
    r"^\W*(?:\w+ ){0,3}(?:remaining|left|open|to-?do|next steps?|follow[- ]ups?|not done|outstanding|pending|caveats?|"
    r"known issues|blockers?|still)\b"
)
RULES_HEADING = _pattern(r"\b(?:rules|constraints|requirements|conventions|guidelines|restrictions|don'ts|never)\b")
FOR_EVER = _pattern(r"\b(?:always|never|must)\b")
LASTING = _pattern(r"\b(?:always|never|must|do not|don't|from now on)\b")
NEXT_STEP = _pattern(
    r"\b(?:next(?: \w+)?(?: steps?| up)?\b ?(?:[:,]|is\b|i'll|would be)|want me to|shall i|should i|would you like|"
    r"if you want|let me know|say the word|i(?:'d| would) (?:recommend|suggest|start))"
)
DOUBT = _pattern(
    r"\b(?:probably|might|perhaps|possibly|likely|i (?:think|suspect|believe|guess|assume)|not sure|seems? to|"
    r"appears? to|should (?:now )?(?:work|fix|pass))\b"
)
DEAD_END = _pattern(
    r"\b(?:(?:i|we) tried|(?:did not|didn't|won't|will not|wouldn't) (?:work|help)|ruled out|dead end|reverted|"
    r"backed out|abandoned|scrap(?:ped)?|gave up on)\b"
)
