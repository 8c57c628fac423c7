"""Lists the wordings that show what a sentence does. `cues.py` draws the conclusions.

To add a wording, add a `Cue` to its list, with sentences that it matches and near misses that it ignores. The tests run
every example. Health is worked out from the cues and kept in the index, so also raise the index's `VERSION`.
"""

import re
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pantheon_desktop.analysis.language.prefiltered_regex import PrefilteredRegex


class Cue(NamedTuple):
    """One wording, with the examples that test it."""

    name: str
    pattern: str
    """A pattern of `re`, which ignores case. An apostrophe stands for a straight one, a curly one, or none."""
    matches: list[str]
    ignores: list[str]


class CueList:
    """The cues for one meaning, which are searched for together."""

    def __init__(self, *cues: Cue) -> None:
        self.cues = cues

    @cached_property
    def regex(self) -> "PrefilteredRegex":
        """One pattern for all the cues."""
        # Hooks load this table, and seldom search with it.
        from pantheon_desktop.analysis.language.prefiltered_regex import PrefilteredRegex

        return PrefilteredRegex("|".join(cue.pattern for cue in self.cues).replace("'", "['’]?"))

    def search(self, text: str) -> re.Match[str] | None:
        """Return the first match of any cue in the text."""
        return self.regex.search(text)

    def match(self, text: str) -> re.Match[str] | None:
        """Return the match of any cue at the start of the text."""
        return self.regex.exact.match(text)


_FILLER = (
    r"(?:ok(?:ay)?|alright|all right|right|so+|and|but|also|then|now|next|first|well|oh|ah|hm+|yes|yeah|yep|no|nah|"
    r"great|cool|good|nice|thanks|please|pls|just|actually|wait|btw|maybe|hey|hi|instead|rather)"
)
# The start of a sentence, with any words such as "ok, so" that come before its point.
_OPENING = rf"^\W*(?:{_FILLER}\b\W+)*"
# The start of a sentence or of a later clause.
_CLAUSE = rf"(?:{_OPENING}|[,:;(] ?|[-–—] |\b(?:and|but|please|just|also|so|then|let'?s) )"
# The start of a sentence, with at most one sound such as "hmm". Unlike `_OPENING`, it does not skip "no" or "wait".
_INTERJECTION = r"^\W*(?:(?:oh|ok(?:ay)?|hm+|ugh|well|ah)\W+)?"
# What follows "don't" or "keep" when that is no order: "don't know", "keep going".
_UNLESS_AN_IDIOM = r"\b(?! (?:know|think|see|understand|get|going|worry|mind|care|you|we|have|seem)\b)"
_VERBS = (
    "add|adjust|analy[sz]e|apply|audit|avoid|build|bump|call|change|check|clean|commit|compare|convert|copy|create|"
    "debug|delete|deploy|design|disable|do|document|draft|drop|enable|ensure|explain|export|extract|figure|find|finish|"
    "fix|generate|get|give|go|handle|help|implement|improve|include|install|investigate|keep|leave|list|look|make|"
    "merge|migrate|move|name|open|optimi[sz]e|pick|pin|plan|port|print|push|put|read|refactor|release|remember|remove|"
    "rename|replace|research|restore|return|revert|review|rework|rewrite|run|save|search|send|set|ship|show|simplify|"
    "skip|split|start|stick|stop|store|suggest|summari[sz]e|support|switch|take|tell|test|treat|try|turn|undo|update|"
    "upgrade|use|verify|write"
)

# Imperatives at the start of a sentence.
ORDERS = CueList(
    Cue(
        "verb first",
        rf"{_OPENING}(?:(?:{_VERBS})\b(?! (?:you|we|i)\b|:)|never\b|always\b|do not\b|don't\b)",
        matches=["Ok, add a flag.", "Never force-push."],
        ignores=["Do you agree?", "Plan: three steps."],
    ),
)

# Requests for an action, in any form.
REQUESTS = CueList(
    Cue(
        "verb starts a clause",
        rf"{_CLAUSE}(?:{_VERBS})(?: (?!(?:you|we|i|is|are|was)\b)|\W*$)",
        matches=["It is slow, so add a cache."],
        ignores=["Support is missing."],
    ),
    Cue(
        "polite request",
        r"\b(?:(?:can|could|would|will) you|(?:can|could|should|shall) we|let's|please|"
        r"how about|what about|what if)\b",
        matches=["Could you look?", "Lets merge."],
        ignores=["You can look."],
    ),
    Cue(
        "wish",
        r"\b(?:i|we)(?:'d| would)?(?: \w+)? "
        r"(?:want|need|wish|like to|like you|go with|have to|should|wonder if|are going)",
        matches=["I really want a cache."],
        ignores=["They want a cache."],
    ),
    Cue(
        "musing",
        r"\b(?:i|we) (?:wonder|was thinking|am thinking)\b",
        matches=["I was thinking of Redis."],
        ignores=["No wonder it failed."],
    ),
    Cue(
        "obligation",
        r"\b(?:should|needs? to|has to|ought to)\b",
        matches=["It needs to retry."],
        ignores=["It needs a retry."],
    ),
)

# Wordings that make an order out of what looks like a question.
POLITE_ORDERS = CueList(
    Cue(
        "can you",
        r"\b(?:(?:can|could|would) (?:you|we)|how about|what if|please)\b",
        matches=["Can you fix it?"],
        ignores=["Can it be fixed?"],
    ),
)

# Words that start a question, even one with no question mark.
QUESTION_OPENINGS = CueList(
    Cue(
        "question word",
        rf"{_OPENING}(?:what|why|how|where|when|who|which|is|are|does|did|do (?:i|we|you)|will)\b",
        matches=["so why is it slow"],
        ignores=["Do the tests.", "That is why."],
    ),
)

# An agent's closing questions that "no" simply answers.
YES_OR_NO_QUESTIONS = CueList(
    Cue(
        "closing offer",
        r"(?:^|[.!?:\n] *)\W*(?:anything|any|want|need|do|does|did|is|are|should|shall|would|can|could|will|have)\b"
        r"(?!.*\b(?:proceed|go ahead|(?:look|sound)s? (?:good|right|ok)|agree|makes? sense)\b)"
        r"[^\n]{0,300}\?[\s*)]*$",
        matches=["Done. Do you want a JSON export too?"],
        ignores=["Shall I proceed?", "Which format do you want?"],
    ),
)

# Wordings that say how things are to be done from now on.
RULES = CueList(
    Cue(
        "must",
        r"\b(?:must(?:n't)?|(?:should|shall)(?: not|n't| never| always| only))\b",
        matches=["It must be fast.", "You shouldn’t log it."],
        ignores=["It should work now."],
    ),
    Cue(
        "for all time",
        r"\b(?:at all times|from now on|going forward|in (?:the )?future|we (?:never|always))\b",
        matches=["From now on, tabs.", "We never squash."],
        ignores=["It never ends."],
    ),
    Cue(
        "reminder",
        r"\b(?:make sure|be sure to|remember to|keep in mind)\b",
        matches=["Make sure it builds."],
        ignores=["I am sure it builds."],
    ),
    Cue(
        "ban",
        r"\b(?:no need to|not allowed|forbidden|off[ -]limits|under no circumstances|hands off)\b",
        matches=["The schema is off limits."],
        ignores=["The limits are off."],
    ),
    Cue(
        "settled",
        r"\b(?:on purpose|non-negotiable|(?:is|are) final|not (?:open|subject|up) (?:to|for)|as[ -]is)\b",
        matches=["The names are final.", "That is not up for debate."],
        ignores=["The final test fails."],
    ),
    Cue(
        "preference",
        r"\b(?:i|we)(?:(?:'d| would)? (?:(?:\w+ly )?(?:prefer|rather)|only (?:want|need|use|support))"
        r"| (?:do not|don't) (?:want|need|like))\b",
        matches=["I'd rather wait.", "We only support Linux.", "I don't want mocks."],
        ignores=["I want mocks."],
    ),
    Cue(
        "has to stay",
        r"\b(?:(?:has|have|needs?|should) (?:to )?(?:stay|remain)|(?:has|have|needs?) to (?:be|work|run|match|pass))\b",
        matches=["The URL should stay.", "It has to work offline."],
        ignores=["I have to leave."],
    ),
    Cue(
        "without changing",
        r"\bwithout (?:asking|changing|touching|breaking|adding)\b",
        matches=["Fix it without touching the API."],
        ignores=["It fails without a key."],
    ),
    Cue(
        "ask first",
        r"\b(?:ask|check with) (?:me )?(?:before|first)\b",
        matches=["Ask before you push."],
        ignores=["I asked before."],
    ),
    Cue(
        "cannot change",
        r"\b(?:can't|cannot|may not) (?:change|break)\b",
        matches=["The schema cannot change."],
        ignores=["The schema changed."],
    ),
    Cue(
        "labelled as a rule",
        r"\b(?:constraint|requirement|rule|important)s?:",
        matches=["Important: Python 3.11."],
        ignores=["The rule fired."],
    ),
    Cue(
        "stays",
        r"^.{0,60}\b(?:stays|remains) .{1,40}$",
        matches=["The port stays 8080."],
        ignores=["One failure remains."],
    ),
    Cue(
        "standing order",
        rf"{_CLAUSE}(?:(?:never|always)(?! \w+[^s]s\b| \w+ed\b)|do not|don't|(?<!and )avoid|stop \w+ing|keep|use only|"
        rf"only (?:{_VERBS}|the|ever|if|when)|prefer|(?<!s )stick (?:to|with)|"
        rf"leave \S+(?: \S+){{0,3}} (?:alone|untouched)|no (?:new|more|extra|other)){_UNLESS_AN_IDIOM}",
        matches=["Never log card numbers.", "Fix it, but leave the tests alone.", "No new dependencies."],
        ignores=["Never finishes on Windows.", "Don't worry.", "Keep going."],
    ),
    Cue(
        "no such things",
        rf"{_OPENING}no (?!(?:this|thanks|worries|its|lets|thats)\b)(?:\w+ )?\w+s(?: \S+){{0,5}}$",
        matches=["No emojis in commits."],
        ignores=["No worries"],
    ),
)

# Wordings that settle on a tool, a name or a design.
CHOICES = CueList(
    Cue(
        "decision",
        r"\b(?:let's|go(?:ing)? with|went with|stick (?:to|with)|decided|settled on|we(?:'ll| will| want|"
        r" are going| use)|"
        r"fine with|i (?:\w+ )?(?:liked?|choose|pick)|is now|are now|renamed?|option \w)\b",
        matches=["Go with SQLite.", "Option B."],
        ignores=["The options are unclear."],
    ),
    Cue(
        "order that chooses",
        rf"{_CLAUSE}(?:use|call it|name it|move|put|store|switch|replace|drop|remove|delete|pick|make it|set)\b",
        matches=["Ok, call it orders."],
        ignores=["They use Redis."],
    ),
    Cue(
        "proposal",
        r"\b(?:can|could) we (?:just |also |maybe )?(?:use|have|call|move|put|store|switch|replace|drop|"
        r"remove|change)\b",
        matches=["Can we just use JSON?"],
        ignores=["Can we talk?"],
    ),
    Cue(
        "should be",
        r"\bshould (?:also )?(?:be|use|go|live|say|print|return|have)\b",
        matches=["It should return a list."],
        ignores=["It should work."],
    ),
)

# Openings that contradict the message before.
PROTESTS = CueList(
    Cue(
        "no",
        rf"{_INTERJECTION}(?:no+|nope|nah|wrong|not quite|not like)\b"
        r"(?! (?:problem|need|idea|rush|new|more|\w+s)\b)\W+\w",
        matches=["No, the other file."],
        ignores=["no", "No problem, go on."],
    ),
    Cue(
        "wait",
        rf"{_INTERJECTION}(?:but |(?:wait|stop|hold on)\b(?! (?:for|until|the|all|it)\b)|i mean\b)",
        matches=["Hmm, wait.", "But it is empty."],
        ignores=["Wait for the build."],
    ),
    Cue(
        "opens with a doubt",
        r"^\W*(?:isn't|doesn't|shouldn't|aren't|wouldn't|didn't) (?:that|this|it|we|you|your|the)\b",
        matches=["Isn't that slower"],
        ignores=["Doesn't matter."],
    ),
)

# Wordings that find fault with what the agent did or said.
OBJECTIONS = CueList(
    Cue(
        "that is wrong",
        r"\b(?:that|this|it)(?:'s| is| was) (?:\w+ly |still )?(?:wrong|incorrect|worse|broken)",
        matches=["That's completely wrong."],
        ignores=["Reject a wrong password."],
    ),
    Cue(
        "that is not right",
        r"\b(?:that|this|it)(?:'s not| is not| isn't) (?:\w+ly |quite )?(?:right|correct|it|good|true)\b",
        matches=["That isn't quite right."],
        ignores=["That is not urgent."],
    ),
    Cue(
        "that is awful",
        r"\b(?:that|this)(?:'s| is) (?:horrible|terrible|awful|ugly|bad|a mess)\b|\bwtf\b",
        matches=["This is a mess."],
        ignores=["Handle bad input."],
    ),
    Cue(
        "I said",
        r"\bnot what (?:i|we)\b|\bi (?:\w+ )?(?:said|told you|asked|meant|thought (?:we|you|the))\b",
        matches=["I said the header.", "Not what we agreed."],
        ignores=["The docs said so."],
    ),
    Cue(
        "you failed to",
        r"\byou (?:\w+ly |just )?(?:didn't|did not|haven't|have not|forgot|missed|broke|ignored|keep \w+ing|removed|"
        r"deleted|should have|shouldn't have|were supposed|misunderstood|made (?:it|that) up)",
        matches=["You forgot the tests."],
        ignores=["I forgot the tests."],
    ),
    Cue(
        "why did you",
        r"\bwhy (?:did|would|are|were|didn't|don't|aren't|haven't) (?:you|we)\b|\bwhy do you\b",
        matches=["Why did you delete it?"],
        ignores=["Why did it fail?"],
    ),
    Cue(
        "rhetorical question",
        rf"{_CLAUSE}(?:isn't|doesn't|can't|shouldn't|aren't|wouldn't|didn't) (?:that|this|it|we|you|your|the)\b.*\?"
        r"|\bno\?\s*$",
        matches=["Fine, but isn't that slower?", "That leaks, no?"],
        ignores=["Is that slower?"],
    ),
    Cue(
        "still failing",
        r"\bstill (?:not|no|fails?|failing|broken|wrong|doesn't|isn't|get(?:ting)?|see(?:ing)?|the same)\b"
        r"|^\W*still \w+\W*$|\bsame (?:error|problem|issue)\b",
        matches=["It still fails.", "Still red.", "Same error."],
        ignores=["We still need docs."],
    ),
    Cue(
        "does not work",
        r"\b(?:doesn't|does not|didn't|isn't|is not|aren't) (?:really|even|actually|work|working|look right|what)\b",
        matches=["That didn't work."],
        ignores=["It does not matter."],
    ),
    Cue(
        "too much",
        r"\btoo (?:much|many|long|verbose|complex|complicated)\b",
        matches=["Far too verbose."],
        ignores=["Add docs too."],
    ),
    Cue(
        "I do not want that",
        r"\bi (?:do not|don't) (?:want|like) (?:that|this|it)\b",
        matches=["I don't like it."],
        ignores=["I don't want tabs."],
    ),
    Cue(
        "undo",
        rf"{_CLAUSE}(?:revert|undo|roll back)\b|\bcan you (?:revert|undo)\b",
        matches=["Please revert that."],
        ignores=["Add an undo button."],
    ),
    Cue(
        "already tried",
        r"\b(?:in circles|(?:we|you)(?: have|'ve)? (?:already tried|tried (?:that|this|it)))\b",
        matches=["We already tried that."],
        ignores=["We tried Redis once."],
    ),
)

# Wordings that withdraw what came just before, without naming it.
RETRACTIONS = CueList(
    Cue(
        "change of mind",
        r"\b(?:scratch that|scrap|never ?mind|change (?:of|in) plans?|changed my mind|on second thoughts?|new plan|"
        r"start over|after all)\b",
        matches=["Scratch that.", "Change of plan."],
        ignores=["Change the plan's title."],
    ),
    Cue(
        "forget that",
        r"\b(?:forget|ignore|disregard) (?:that|this|it|about|what|my)\b",
        matches=["Forget what I said."],
        ignores=["Ignore warnings."],
    ),
    Cue(
        "go back",
        r"\b(?:go|switch|move|change it|put it) back\b",
        matches=["Go back to npm."],
        ignores=["Add a back button."],
    ),
    Cue(
        "revert",
        rf"(?:{_CLAUSE}|\b(?:you|we) )(?:revert|undo|roll(?: it)? back)\b",
        matches=["Can we roll it back?"],
        ignores=["Add an undo button."],
    ),
)

# Wordings that put a new decision in place of an old one.
REPLACEMENTS = CueList(
    Cue(
        "switch to",
        rf"{_CLAUSE}switch(?: \w+)? (?:to|from|over)\b|\b(?:let's|we'll) stick (?:to|with)\b",
        matches=["Switch to Postgres.", "Let's stick with npm."],
        ignores=["Add a switch to the form."],
    ),
    Cue(
        "from one to another",
        r"\b(?:renam|chang|mov|migrat|switch)(?:e|ed)?\b.{0,60}\bfrom\b.{1,80}\bto\b",
        matches=["Change the port from 80 to 8080."],
        ignores=["Count from 1 to 10."],
    ),
    Cue(
        "second thoughts",
        rf"{_OPENING}(?:i |we )?actually\b|\bdon't think (?:i|we) (?:want|need|should)\b",
        matches=["Actually, go with DynamoDB.", "I don't think we need it."],
        ignores=["It actually works."],
    ),
    Cue("another number", r"\bmake (?:that|it) \d", matches=["Make that 60."], ignores=["Make it faster."]),
    Cue(
        "rip out",
        r"\b(?:rip|tear)(?: \w+){0,3} out\b|\bthrow (?:out|away)\b",
        matches=["Rip the cache out.", "Throw away the draft."],
        ignores=["Throw an error."],
    ),
    Cue(
        "this and not that", r"^(?:\w+ ){0,2}use .{1,40}, not \w", matches=["Use pnpm, not npm."], ignores=["Use pnpm."]
    ),
    Cue(
        "no longer",
        r"\b(?:i|we) no longer\b|\b(?:i|we) (?:do not|don't)\b.*\bany ?more\b",
        matches=["We don't need Redis anymore."],
        ignores=["It no longer crashes."],
    ),
    Cue(
        "no, and a new order",
        rf"^\W*(?:no+|nope|nah)\W+(?:just|let's|we want|i want|we need|we should|{_VERBS})\b",
        matches=["No, use tabs."],
        ignores=["No, thanks."],
    ),
)

# Words that set one thing against another.
ALTERNATIVES = CueList(
    Cue(
        "instead",
        r"\b(?:instead(?!,)|rather than)\b",
        matches=["Use Postgres instead."],
        ignores=["Instead, it hangs."],
    ),
)

# Endings of the text before a verb that negate the verb.
NEGATIONS = CueList(
    Cue(
        "not",
        r"\b(?:never|not|(?:do|does|did|should|must|ca|wo|would)n't)(?: \w+){0,2} $",
        matches=["Do not ever "],
        ignores=["It is not fast, so "],
    ),
)
