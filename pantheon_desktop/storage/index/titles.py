"""Chooses a session's own title. `Lineages.title` gives the title that a session has along its lineage.

A request is a prompt, or a plan that the user approved.
"""

from pantheon_desktop.core.records import DetailType
from pantheon_desktop.storage.index.database import LANDMARK, SPOKEN, Flag
from pantheon_desktop.storage.index.headlines import headline, informative_headline, is_a_phrase, plan_headline
from pantheon_desktop.storage.index.turns import NO_ORIGINAL, Pointer, TurnStore

_MAX_REQUESTS_READ = 6
_MAX_SUBAGENT_TURNS_READ = 30
_BOILERPLATE_STARTS = ("<", "# ", "[")
_COMMAND_OR_MENTION_STARTS = ("/", "@")


def main_session_title(turns: TurnStore, session_row: int, client_title: str, branch: str | None) -> str | None:
    """Return the title of a session that the user has not named.

    This is the client's title, unless the session starts from a plan, or else the first request that says something.
    If the text for the title is in a fork's source that is not indexed, this is `NO_ORIGINAL`. The loader looks for
    that title, and asks again later.
    """
    requests = _first_requests(turns, session_row)
    starts_from_a_plan = bool(requests and requests[0].flags & Flag.PLAN)
    if client_title and not starts_from_a_plan and (title := _client_headline(client_title)):
        return title

    bare_headlines = []
    for request in requests:
        turn = turns.read_start(request)
        if turn.text == NO_ORIGINAL:
            return NO_ORIGINAL

        plan = turn.detail(DetailType.PLAN)
        title = plan_headline(plan.text) if plan else informative_headline(turn.text)
        if title:
            return title

        bare_headline = headline(turn.text)
        if request is requests[0] and is_a_phrase(turn.text) and _led_to_work(turns, session_row, requests):
            return bare_headline
        if bare_headline:
            bare_headlines.append(bare_headline)
    return _fallback_title(bare_headlines, _first_reply(turns, session_row), branch)


def subagent_title(turns: TurnStore, session_row: int) -> str | None:
    """Return the start of a subagent's instructions, which are its first text that is not boilerplate."""
    clauses = "t.session = ? AND t.kind IN ('injected', 'reply') AND NOT t.abandoned ORDER BY t.seq LIMIT ?"
    for pointer in turns.pointers(clauses, session_row, _MAX_SUBAGENT_TURNS_READ):
        text = turns.read_start(pointer).text
        if not text.startswith(_BOILERPLATE_STARTS):
            return headline(text)
    return None


def _client_headline(client_title: str) -> str | None:
    """Return the headline of a client's title, unless the title is a bare command or mention.

    Some clients take the first prompt for a title, whatever it is.
    """
    if client_title.startswith(_COMMAND_OR_MENTION_STARTS):
        return informative_headline(client_title)
    return headline(client_title)


def _first_requests(turns: TurnStore, session_row: int) -> list[Pointer]:
    rows = f"""
        SELECT row
        FROM turns INDEXED BY landmarks
        WHERE session = ? AND {LANDMARK} AND (kind = 'prompt' OR flags & {Flag.PLAN}) AND NOT abandoned
        ORDER BY seq
        LIMIT {_MAX_REQUESTS_READ}
    """
    return turns.pointers(f"t.row IN ({rows}) ORDER BY t.seq", session_row)


def _led_to_work(turns: TurnStore, session_row: int, requests: list[Pointer]) -> bool:
    """Return whether the agent used a tool between the first two requests. After a greeting it uses none."""
    if len(requests) < 2:
        return False
    clauses = "t.session = ? AND t.seq BETWEEN ? AND ? AND t.kind = 'tool_call' LIMIT 1"
    return bool(turns.pointers(clauses, session_row, requests[0].seq, requests[1].seq))


def _first_reply(turns: TurnStore, session_row: int) -> str:
    """Return the start of the session's first reply, or "" if it has none."""
    row = f"""
        SELECT row
        FROM turns
        WHERE session = ? AND {SPOKEN} AND kind = 'reply' AND NOT abandoned
        ORDER BY seq
        LIMIT 1
    """
    replies = turns.pointers(f"t.row IN ({row})", session_row)
    return turns.read_start(replies[0]).text if replies else ""


def _fallback_title(prompts: list[str], reply: str, branch: str | None) -> str | None:
    """Return a title for a session in which no prompt says much. `prompts` are the headlines of its first prompts."""
    for prompt in prompts:
        if is_a_phrase(prompt):
            return prompt
    if reply == NO_ORIGINAL:
        return NO_ORIGINAL
    if not prompts:
        return headline(reply) or None

    context = headline(reply) or branch
    return headline(f"{prompts[0]} · {context}") if context else prompts[0]
