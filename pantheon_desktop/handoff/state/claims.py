"""Lists how much of a handoff's room each kind of item claims. This file is a handoff's order of precedence.

A claim is a number of bytes and a weight. Most items make several claims, from a short excerpt that weighs most up to
the whole text. A handoff grants the heaviest claims first, until it is full. As a guide to the weights:

- 50 to 100 is the task and where it stopped, which even the smallest handoff has.
- 10 to 50 is the user's words and the latest outcomes, which fill about 2,000 tokens.
- 1 to 10 is detail, for a handoff of the default size.

The weights were set by judging handoffs of real sessions. `docs/benchmarks.md` has the method.

Two arguments recur. `later_requests` counts the user's requests after an item. `freshness` is 1 for the latest
exchange, and falls towards 0 for older exchanges.
"""

from typing import NamedTuple

ESSENTIAL_WEIGHT = 50
"""From this weight up, a profile's emphasis changes nothing, unless the emphasis is 0."""

MIN_SHOWN_WEIGHT = 1
"""Below this weight, a claim gets no room in a handoff of the default size, even if there is room to spare."""

MAX_ITEM_BYTES = 48_000
"""The most that is shown of any item. A claim of this size asks for the whole text."""


class Claim(NamedTuple):
    """A request to show `size` bytes of an item's text. Claims with more weight are granted first."""

    size: int
    weight: float


Claims = tuple[Claim, ...]
"""An item's claims, from the smallest to the largest."""


# What the user or an agent put in

PINNED = (Claim(300, 1000), Claim(2000, 66), Claim(MAX_ITEM_BYTES, 40))
MEMORY = (Claim(400, 48),)


def account(later_requests: int) -> Claims:
    """Return the claims of a sentence of the agent's own account."""
    return (Claim(500, 37 * max(0.2, 0.8**later_requests)),)


def pasted_section(*, still_holds: bool) -> Claims:
    """Return the claims of a section of a pasted handoff whose own session is not in the archive."""
    weight = 60 if still_holds else 24
    return (Claim(600, weight), Claim(3000, weight / 4), Claim(MAX_ITEM_BYTES, 1.5))


# The objective

OPEN_REQUEST = (Claim(300, 100), Claim(2000, 60), Claim(6000, 15), Claim(MAX_ITEM_BYTES, 3))
FINISHED_REQUEST = (Claim(300, 100), Claim(1500, 35), Claim(4000, 4), Claim(MAX_ITEM_BYTES, 0.5))
SUPERSEDED_REQUEST = (Claim(300, 62), Claim(2000, 22), Claim(6000, 3))
RECAP = (Claim(800, 55),)
CURRENT_PROPOSAL = (Claim(600, 85), Claim(2500, 40), Claim(8000, 9), Claim(MAX_ITEM_BYTES, 1))
"""The agent's message that an open request answers. It may be the plan that the user agreed to."""
EARLIER_PROPOSAL = (Claim(600, 30), Claim(2500, 16), Claim(8000, 4))
ANSWERED_MESSAGE = (Claim(400, 40), Claim(1000, 12), Claim(2500, 2), Claim(MAX_ITEM_BYTES, 0.4))
FOLLOWED_UP_REQUEST = (Claim(300, 30),)
COMMAND_BODY = (Claim(800, 13), Claim(3000, 1.4), Claim(MAX_ITEM_BYTES, 0.3))

# Where the agent stopped, and what comes next

STOP = (Claim(240, 96),)
NEXT_STEP = (Claim(0, 94),)
LAST_REPLY = (Claim(450, 90), Claim(1600, 42), Claim(3200, 24), Claim(6000, 8), Claim(MAX_ITEM_BYTES, 1.5))
CLOSING_QUESTION = (Claim(400, 45),)
COMPACTION_SUMMARY = (Claim(1500, 20), Claim(4000, 0.9), Claim(MAX_ITEM_BYTES, 0.3))
NOTICE = (Claim(700, 18), Claim(2500, 3))
REPORT_BEFORE_THE_LAST_REPLY = (Claim(400, 14), Claim(1500, 4), Claim(4000, 0.8))


def narration(age: int) -> Claims:
    """Return the claims of a short message of an agent that is still at work. `age` counts the later messages."""
    return (Claim(300, 80 * 0.45**age),)


def working_note(age: int, *, is_report: bool) -> Claims:
    """Return the claims of a longer message of an agent that is still at work. `age` counts the later messages."""
    weight = 80 * 0.75**age
    if is_report:
        weight = max(weight, 20)
    return (Claim(450, weight), Claim(1500, weight / 3), Claim(4000, weight / 12))


def step(age: int) -> Claims:
    """Return the claims of one of the agent's last tool calls. `age` counts the later calls."""
    weight = 24 / age**2 if age else 58
    return (Claim(220, weight),)


# Dialogs, plans and to-do lists

WAITING_QUESTION = (Claim(500, 88), Claim(3000, 20))
CURRENT_PLAN = (Claim(1200, 75), Claim(3500, 38), Claim(MAX_ITEM_BYTES, 12))
WAITING_PLAN = (Claim(1200, 70), Claim(3500, 25), Claim(MAX_ITEM_BYTES, 10))
REFUSED_PLAN = (Claim(1200, 70), Claim(3500, 25), Claim(MAX_ITEM_BYTES, 3))
OPEN_LIST = (Claim(900, 72), Claim(MAX_ITEM_BYTES, 24))
EARLIER_LIST = (Claim(900, 8), Claim(MAX_ITEM_BYTES, 2.7))
FINISHED_LIST = (Claim(900, 2), Claim(MAX_ITEM_BYTES, 0.7))


def earlier_plan(later_requests: int, *, is_latest: bool) -> Claims:
    """Return the claims of an approved plan that nobody is working on."""
    freshness = 0.7**later_requests if is_latest else 0.005
    return (Claim(500, 0.7 + 27 * freshness), Claim(1800, 7 * freshness), Claim(5000, 1.2 * freshness))


def dialog_answer(later_requests: int) -> Claims:
    """Return the claims of what the user chose or typed in a dialog."""
    weight = 13 + 23 * 0.8**later_requests
    return (Claim(300, weight), Claim(1500, weight / 4))


# Git, checks and files

BRANCH = (Claim(200, 68),)
LAST_COMMIT = (Claim(140, 52),)
UNCOMMITTED_FILES = (Claim(1200, 51),)
UNCOMMITTED_EDITS = (Claim(0, 34),)
PULL_REQUEST = (Claim(200, 32),)
UNTESTED_EDITS = (Claim(0, 19),)
GIT_FAILURE = (Claim(20, 10),)


def failed_check(later_requests: int) -> Claims:
    """Return the claims of a test, linter or build that failed when it was last run."""
    return (Claim(200, 64 * 0.4**later_requests),)


def last_check(later_requests: int) -> Claims:
    """Return the claims of the last check that was run, if it did not fail."""
    return (Claim(200, 20 * 0.6**later_requests),)


def edited_file(rank: int, later_requests: int, emphasis: float, *, is_uncommitted: bool) -> Claims:
    """Return the claims of an edited file. `rank` counts the files that were edited later."""
    weight = (0.6 + 22 * 0.65**later_requests) * emphasis
    if is_uncommitted:
        weight = max(weight, 8)
    return (Claim(300, weight / (1 + rank / 2)),)


def source(rank: int, *, has_edits: bool) -> Claims:
    """Return the claims of a file or a page that was only read. It matters more if nothing was edited."""
    weight = 0.9 if has_edits else 2
    return (Claim(200, weight / (1 + rank / 8)),)


# The history

OPENING_SUMMARY = (Claim(1200, 28), Claim(4000, 7), Claim(MAX_ITEM_BYTES, 1))
HANDOFF_REQUEST = (Claim(240, 20),)


def earlier_request(freshness: float, *, is_first: bool, is_document: bool) -> Claims:
    """Return the claims of an earlier request. It may hold a rule, so it keeps some weight however old it is."""
    short_weight = 44 if is_first else 14 + 14 * freshness
    long_weight = 5 * freshness if is_document else 1.5 + 5 * freshness
    return (
        Claim(240, short_weight),
        Claim(700, 8 + 9 * freshness),
        Claim(2000, long_weight),
        Claim(MAX_ITEM_BYTES, freshness),
    )


def routine_request(freshness: float, *, changed_something: bool) -> Claims:
    """Return the claims of an acknowledgement, a repeat or pasted output, none of which can hold a rule."""
    weight = 12 if changed_something else 0.9
    return (Claim(140, weight * freshness), Claim(700, 0.9 * freshness))


def explained_question(freshness: float) -> Claims:
    """Return the claims of a question that changed nothing. An old question gets only room that is to spare."""
    return (Claim(240, MIN_SHOWN_WEIGHT + 24 * freshness),)


def bare_answer(freshness: float) -> Claims:
    """Return the claims of an answer such as "the second".

    The answer and its question take more room than a request, so they are left out sooner.
    """
    return (Claim(100, 7 + 18 * freshness),)


def outcome(freshness: float) -> Claims:
    """Return the claims of the agent's report on an earlier request."""
    return (Claim(240, 0.1 + 24 * freshness), Claim(650, 5 * freshness), Claim(1800, 1.6 * freshness))


def answered_outcome(freshness: float) -> Claims:
    """Return the claims of a report whose ending the user's next message answers."""
    return (Claim(260, 24 * freshness), Claim(800, 6 * freshness), Claim(2000, 1.6 * freshness))


def stopped_step(freshness: float) -> Claims:
    """Return the claims of what the agent was doing when the user stopped it with a short correction."""
    return (Claim(200, 12 * freshness),)
