"""Remembers why archiving failed, so that `doctor`, which runs in another process, can say so."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations

_NOTE_PREFIX = "failed-"


class _HasLocations(Protocol):
    locations: Locations


_Service = TypeVar("_Service", bound=_HasLocations)
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def remember_failure(
    method: Callable[Concatenate[_Service, _Arguments], _Result],
) -> Callable[Concatenate[_Service, _Arguments], _Result]:
    """Decorate a method so that the cause of its failure is kept until the method, or a method named `scan`, works."""

    @functools.wraps(method)
    def call(service: _Service, /, *arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        try:
            result = method(service, *arguments, **options)
        except Exception as error:
            _write_note(service.locations, method.__name__, error)
            raise
        _delete_notes(service.locations, method.__name__)
        return result

    return call


def remembered_failures(locations: Locations) -> Iterator[str]:
    """Yield the cause of each failure that is not known to be over."""
    for note in sorted(locations.run.glob(f"{_NOTE_PREFIX}*")):
        with contextlib.suppress(FileNotFoundError):
            # On a full disk, the note can be created but not written.
            yield note.read_text(encoding="utf-8") or "The disk was full."


def _write_note(locations: Locations, operation: str, error: Exception) -> None:
    cause = _cause_of(error)
    if cause:
        with contextlib.suppress(OSError):
            (locations.run / f"{_NOTE_PREFIX}{operation}").write_text(cause, encoding="utf-8", errors="replace")


def _delete_notes(locations: Locations, operation: str) -> None:
    """Delete the note of an operation that has worked. A full scan that works shows that every failure is over."""
    pattern = "*" if operation == "scan" else operation
    with contextlib.suppress(OSError):
        for note in locations.run.glob(f"{_NOTE_PREFIX}{pattern}"):
            note.unlink()


def _cause_of(error: Exception) -> str | None:
    """Return what to tell the user about an error, or None if the error needs no note."""
    if isinstance(error, OSError):
        return str(error)
    if isinstance(error, PantheonError):  # `doctor` looks for these problems itself, and so knows when they are over.
        return None
    return f"Unexpected {type(error).__name__}."  # The error's message could quote a transcript.
