"""Resolves and checks the arguments that several services take: a space, a session and a budget."""

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import MAX_BUDGET, MIN_BUDGET
from pantheon_desktop.query import literal_search
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.space_catalog import NO_SPACE


def find_space_id(reader: Reader, space: str | None) -> str | None:
    """Return the id of the space with this name. None, which means all spaces, stays None."""
    if space is None:
        return None
    return reader.spaces.resolve_name(space)


def choose_session(reader: Reader, reference: str | None, space: str | None) -> tuple[SessionRow, str | None]:
    """Return the cited session and the cited turn's id, if any. With no reference, return the latest session."""
    if reference:
        return literal_search.resolve_reference(reader, reference)
    return latest_session(reader, space), None


def latest_session(reader: Reader, space: str | None) -> SessionRow:
    """Return the session that a person last typed in, or raise PantheonError if there is none."""
    rows = reader.catalog.last_typed_in(find_space_id(reader, space), 1)
    if rows:
        return rows[0]
    if space == NO_SPACE:
        raise PantheonError(
            "Nothing of this project is archived.\nFor a session of another project, give --space or --everywhere."
        )
    raise PantheonError("There is no session yet. Start one in a coding agent, then try again.")


def check_budget(budget: int | None) -> None:
    """Raise PantheonError if a budget is given and is out of range."""
    if budget is not None and not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise PantheonError(f"A budget must be from {MIN_BUDGET} to {MAX_BUDGET:,} tokens.")
