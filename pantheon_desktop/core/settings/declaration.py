"""How a setting is declared, and how the checks, the window's form and the reference read that declaration."""

import functools
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec


class Section(msgspec.Struct, frozen=True):
    """A table of the settings file. Each field is annotated with `setting(...)`."""


@dataclass(frozen=True)
class Declaration:
    """All that is known about one setting."""

    key: str
    type: Any
    default: Any
    """`msgspec.NODEFAULT` for a setting that must be given."""
    title: str
    help: str
    limits: tuple[int, int] | None
    step: int
    unit: str
    example: str
    check: Callable[[Any], None] | None


def setting(
    title: str,
    help: str = "",
    *,
    limits: tuple[int, int] | None = None,
    step: int = 1,
    unit: str = "",
    example: str = "",
    check: Callable[[Any], None] | None = None,
) -> msgspec.Meta:
    """Describe a setting, for use in its field's annotation.

    `title` labels its control in the window, and `help` is whole sentences that follow the title. A number needs
    `limits`, and its control moves by `step`. `check` raises InvalidSettingError for a value of the right type that is
    still wrong.
    """
    low, high = limits or (None, None)
    extra = {"limits": limits, "step": step, "unit": unit, "example": example, "check": check}
    return msgspec.Meta(title=title, description=help, ge=low, le=high, extra=extra)


@functools.cache
def declarations(section: type[Section]) -> dict[str, Declaration]:
    """Return a section's settings by key, in the order of their fields."""
    declared = {}
    for field in msgspec.structs.fields(section):
        _, meta = typing.get_args(field.type)
        default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        declared[field.name] = Declaration(field.name, field.type, default, meta.title, meta.description, **meta.extra)
    return declared
