"""Chooses a session's own title. `Lineages.title` gives the one that it has along its lineage."""

from pantheon_desktop.core.records import DetailType
from pantheon_desktop.storage.index.database import LANDMARK, SPOKEN, Flag
from pantheon_desktop.storage.index.headlines import headline, is_a_phrase, plan_headline, telling_headline
from pantheon_desktop.storage.index.turns import NO_ORIGINAL, Pointer, TurnStore

_REQUESTS_READ = 6


def own_title(turns: TurnStore, session: int, clients_title: str, branch: str | None) -> str | None:
    """Return the title of a main session that the user has not named."""
    requests = _first_requests(turns, session)
    starts_from_a_plan = bool(requests and requests[0].flags & Flag.PLAN)
    if clients_title and not starts_from_a_plan and (title := _usable(clients_title)):
        return title
    passed_over = []
    for request in requests:
        turn = turns.beginning(request)
        if turn.text == NO_ORIGINAL:  # The loader looks for this, and asks again when the fork's source is in.
            return NO_ORIGINAL
        plan = turn.detail(DetailType.PLAN)
        if title := plan_headline(plan.text) if plan else telling_headline(turn.text):
            return title
        if request is requests[0] and is_a_phrase(turn.text) and _led_to_work(turns, session, requests):
            return headline(turn.text)
        passed_over.append(headline(turn.text))
    return _last_resort([text for text in passed_over if text], _first_reply(turns, session), branch)


def subagents_title(turns: TurnStore, session: int) -> str | None:
    """Return the start of a subagent's orders: the first text that is not boilerplate."""
    said = "t.session = ? AND t.kind IN ('injected', 'reply') AND NOT t.abandoned ORDER BY t.seq LIMIT 30"
    texts = (turns.beginning(pointer).text for pointer in turns.pointers(said, session))
    return next((headline(text) for text in texts if not text.startswith(("<", "# ", "["))), None)


def _usable(clients_title: str) -> str | None:
    """Some clients take the first prompt for a title, even if it is only a command or a mention."""
    if clients_title.startswith(("/", "@")):
        return telling_headline(clients_title)
    return headline(clients_title)


def _first_requests(turns: TurnStore, session: int) -> list[Pointer]:
    rows = (
        f"SELECT row FROM turns INDEXED BY landmarks WHERE session = ? AND {LANDMARK} "
        f"AND (kind = 'prompt' OR flags & {Flag.PLAN}) AND NOT abandoned ORDER BY seq LIMIT {_REQUESTS_READ}"
    )
    return turns.pointers(f"t.row IN ({rows}) ORDER BY t.seq", session)


def _led_to_work(turns: TurnStore, session: int, requests: list[Pointer]) -> bool:
    """Say whether the agent used a tool between the first two requests, which a greeting does not make it do."""
    if len(requests) < 2:
        return False
    between = "t.session = ? AND t.seq BETWEEN ? AND ? AND t.kind = 'tool_call' LIMIT 1"
    return bool(turns.pointers(between, session, requests[0].seq, requests[1].seq))


def _first_reply(turns: TurnStore, session: int) -> str:
    rows = f"SELECT row FROM turns WHERE session = ? AND {SPOKEN} AND kind = 'reply' AND NOT abandoned ORDER BY seq"
    replies = turns.pointers(f"t.row IN ({rows} LIMIT 1)", session)
    return turns.beginning(replies[0]).text if replies else ""


def _last_resort(prompts: list[str], reply: str, branch: str | None) -> str | None:
    """Make a title for a session in which no prompt says much, from the little that there is."""
    if phrase := next(filter(is_a_phrase, prompts), None):
        return phrase
    if reply == NO_ORIGINAL:
        return NO_ORIGINAL
    if not prompts:
        return headline(reply) or None
    context = headline(reply) or branch
    return headline(f"{prompts[0]} · {context}") if context else prompts[0]
