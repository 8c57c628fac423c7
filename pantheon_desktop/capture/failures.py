"""Remembers why archiving failed, so that `doctor`, which runs in another process, can say so."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations

_PREFIX = "failed-"


class _HasLocations(Protocol):
    locations: Locations


_App = TypeVar("_App", bound=_HasLocations)
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def remembering_failure(
    method: Callable[Concatenate[_App, _Arguments], _Result],
) -> Callable[Concatenate[_App, _Arguments], _Result]:
    """Keep the cause of a method's failure until it works again, or until a whole scan does."""

    @functools.wraps(method)
    def call(app: _App, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        try:
            result = method(app, *arguments, **options)
        except Exception as error:
            if cause := _cause_of(error):
                with contextlib.suppress(OSError):
                    note = app.locations.run / f"{_PREFIX}{method.__name__}"
                    note.write_text(cause, encoding="utf-8", errors="replace")
            raise
        mended = "*" if method.__name__ == "scan" else method.__name__
        with contextlib.suppress(OSError):
            for note in app.locations.run.glob(f"{_PREFIX}{mended}"):
                note.unlink()
        return result

    return call


def remembered_failures(locations: Locations) -> Iterator[str]:
    for note in sorted(locations.run.glob(f"{_PREFIX}*")):
        with contextlib.suppress(FileNotFoundError):
            yield note.read_text(encoding="utf-8") or "The disk was full."


def _cause_of(error: Exception) -> str | None:
    if isinstance(error, OSError):
        return str(error)
    if isinstance(error, PantheonError):  # `doctor` looks for these itself, and so knows when they are over.
        return None
    return f"Unexpected {type(error).__name__}."  # Its message could quote a transcript.
