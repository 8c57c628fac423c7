"""What each kind of item claims of a handoff's room. This file is a handoff's order of precedence.

A claim is a number of bytes and a weight. Most items make several, from a short excerpt that weighs most up to the
whole text, and a handoff grants the weightiest first until it is full. As a guide:

- 50 to 100 is the task and where it stopped, which even the smallest handoff has.
- 10 to 50 is the user's words and the latest outcomes, which fill about 2,000 tokens.
- 1 to 10 is detail, for a handoff of the usual size.

The weights were set by judging handoffs of real sessions. `docs/handoffs.md` has the method.

`said_since` counts the user's requests after an item. `freshness` is 1 for the latest exchange, and falls towards 0.
"""

from typing import NamedTuple

ESSENTIAL = 50
"""From this weight up, a profile's emphasis changes nothing, unless it is 0."""
WORTH_SHOWING = 1
"""Below this weight, a claim gets no room in a handoff of the usual size, even if there is some to spare."""
WHOLE = 48_000
"""The most bytes that any item is shown with."""


class Claim(NamedTuple):
    """A wish to show so many bytes of an item."""

    size: int
    weight: float


Claims = tuple[Claim, ...]
"""From the smallest to the largest."""


def _of(*steps: tuple[int, float]) -> Claims:
    return tuple(Claim(*step) for step in steps)


# What the user or an agent put in

PINNED = _of((300, 1000), (2000, 66), (WHOLE, 40))
MEMORY = _of((400, 48))


def account(said_since: int) -> Claims:
    """A sentence of the agent's own account."""
    return _of((500, 37 * max(0.2, 0.8**said_since)))


def pasted_section(*, still_holds: bool) -> Claims:
    """A section of a pasted handoff whose own session is not in the archive."""
    weight = 60 if still_holds else 24
    return _of((600, weight), (3000, weight / 4), (WHOLE, 1.5))


# The objective

OPEN_REQUEST = _of((300, 100), (2000, 60), (6000, 15), (WHOLE, 3))
FINISHED_REQUEST = _of((300, 100), (1500, 35), (4000, 4), (WHOLE, 0.5))
OVERTAKEN_REQUEST = _of((300, 62), (2000, 22), (6000, 3))
RECAP = _of((800, 55))
PROPOSAL_IN_HAND = _of((600, 85), (2500, 40), (8000, 9), (WHOLE, 1))
"""The agent's message that an open request answers. It may be the plan that the user agreed to."""
EARLIER_PROPOSAL = _of((600, 30), (2500, 16), (8000, 4))
ANSWERED_MESSAGE = _of((400, 40), (1000, 12), (2500, 2), (WHOLE, 0.4))
FOLLOWED_UP_REQUEST = _of((300, 30))
COMMAND_BODY = _of((800, 13), (3000, 1.4), (WHOLE, 0.3))

# Where the agent stopped, and what comes next

STOP = _of((240, 96))
NEXT_STEP = _of((0, 94))
LAST_REPLY = _of((450, 90), (1600, 42), (3200, 24), (6000, 8), (WHOLE, 1.5))
CLOSING_QUESTION = _of((400, 45))
COMPACTION_SUMMARY = _of((1500, 20), (4000, 0.9), (WHOLE, 0.3))
NOTICE = _of((700, 18), (2500, 3))
REPORT_BEFORE_THE_LAST_REPLY = _of((400, 14), (1500, 4), (4000, 0.8))


def narration(age: int) -> Claims:
    """A short message of an agent that is still at work. `age` counts its later messages."""
    return _of((300, 80 * 0.45**age))


def working_note(age: int, *, is_a_report: bool) -> Claims:
    """A longer message of an agent that is still at work."""
    weight = max(80 * 0.75**age, 20 if is_a_report else 0)
    return _of((450, weight), (1500, weight / 3), (4000, weight / 12))


def step(age: int) -> Claims:
    """One of the agent's last tool calls. `age` counts the later ones."""
    return _of((220, 24 / age**2 if age else 58))


# Dialogs, plans and to-do lists

WAITING_QUESTION = _of((500, 88), (3000, 20))
PLAN_IN_HAND = _of((1200, 75), (3500, 38), (WHOLE, 12))
WAITING_PLAN = _of((1200, 70), (3500, 25), (WHOLE, 10))
REFUSED_PLAN = _of((1200, 70), (3500, 25), (WHOLE, 3))
OPEN_LIST = _of((900, 72), (WHOLE, 24))
EARLIER_LIST = _of((900, 8), (WHOLE, 2.7))
FINISHED_LIST = _of((900, 2), (WHOLE, 0.7))


def earlier_plan(said_since: int, *, is_the_latest: bool) -> Claims:
    """An approved plan that nobody is working on."""
    freshness = 0.7**said_since if is_the_latest else 0.005
    return _of((500, 0.7 + 27 * freshness), (1800, 7 * freshness), (5000, 1.2 * freshness))


def dialog_answer(said_since: int) -> Claims:
    """What the user chose or typed in a dialog."""
    weight = 13 + 23 * 0.8**said_since
    return _of((300, weight), (1500, weight / 4))


# Git, checks and files

BRANCH = _of((200, 68))
LAST_COMMIT = _of((140, 52))
UNCOMMITTED_FILES = _of((1200, 51))
UNCOMMITTED_EDITS = _of((0, 34))
PULL_REQUEST = _of((200, 32))
UNTESTED_EDITS = _of((0, 19))
GIT_FAILURE = _of((20, 10))


def failed_check(said_since: int) -> Claims:
    """A test, linter or build that failed when it was last run."""
    return _of((200, 64 * 0.4**said_since))


def last_check(said_since: int) -> Claims:
    """The last check that was run, if it did not fail."""
    return _of((200, 20 * 0.6**said_since))


def edited_file(rank: int, said_since: int, emphasis: float, *, is_uncommitted: bool) -> Claims:
    """An edited file. `rank` counts the files that were edited later."""
    weight = (0.6 + 22 * 0.65**said_since) * emphasis
    return _of((300, max(weight, 8 if is_uncommitted else 0) / (1 + rank / 2)))


def source(rank: int, *, has_edits: bool) -> Claims:
    """A file or a page that was only read. It tells more where nothing was edited."""
    return _of((200, (0.9 if has_edits else 2) / (1 + rank / 8)))


# The history

OPENING_SUMMARY = _of((1200, 28), (4000, 7), (WHOLE, 1))
ASIDE = _of((240, 20))


def earlier_request(freshness: float, *, is_first: bool, is_a_document: bool) -> Claims:
    """Any of the user's own words may hold a rule, so they keep a claim however old they are."""
    lasting = 44 if is_first else 14 + 14 * freshness
    whole = 5 * freshness if is_a_document else 1.5 + 5 * freshness
    return _of((240, lasting), (700, 8 + 9 * freshness), (2000, whole), (WHOLE, freshness))


def routine_request(freshness: float, *, changed_something: bool) -> Claims:
    """A nod, a repeat or pasted output, which cannot hold a rule."""
    return _of((140, (12 if changed_something else 0.9) * freshness), (700, 0.9 * freshness))


def explained_question(freshness: float) -> Claims:
    """A question that changed nothing. Once its answer has faded, it gets only room that is to spare."""
    return _of((240, WORTH_SHOWING + 24 * freshness))


def bare_answer(freshness: float) -> Claims:
    """An answer such as "the second". With its question it takes more room, so it goes earlier than a request."""
    return _of((100, 7 + 18 * freshness))


def outcome(freshness: float) -> Claims:
    """What the agent said came of an earlier request."""
    return _of((240, 0.1 + 24 * freshness), (650, 5 * freshness), (1800, 1.6 * freshness))


def answered_outcome(freshness: float) -> Claims:
    """An outcome whose end the user's next words answer."""
    return _of((260, 24 * freshness), (800, 6 * freshness), (2000, 1.6 * freshness))


def stopped_step(freshness: float) -> Claims:
    """What the agent was doing when the user stopped it with a short correction."""
    return _of((200, 12 * freshness))
