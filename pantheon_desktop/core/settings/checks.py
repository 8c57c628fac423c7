"""Checks a setting's value, and tells the user what to write instead."""

import re
import typing
from collections.abc import Callable
from typing import Any

import msgspec

from pantheon_desktop.core.settings.declaration import Declaration

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
_ADDRESS = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[^\s@?#]*)?")
_LOGIN_IN_REMOTE = re.compile(r"\s*(?:https?://[^/]*|\w+://[^/]*:[^/]*)@", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^/]*:[^/]*@|[?&]password=")
_LIST_ADVICE = "must be a list of texts that are not empty, such as ['one', 'two']"


class InvalidSettingError(Exception):
    """Says what is wrong with one value. `advice` follows the key's name, and `entry` is a list's wrong entry."""

    def __init__(self, advice: str, entry: str = "") -> None:
        super().__init__(advice)
        self.advice = advice
        self.entry = entry


def check_value(declaration: Declaration, value: Any) -> None:
    """Raise InvalidSettingError unless a value has its setting's type, is within its limits and passes its check."""
    try:
        msgspec.convert(value, declaration.type)
    except msgspec.ValidationError:
        raise InvalidSettingError(f"must be {allowed_values(declaration)}") from None
    if declaration.check:
        declaration.check(value)


def allowed_values(declaration: Declaration) -> str:
    """Describe the values that a setting's type and limits allow, as "true or false, without quotes" does."""
    plain_type = typing.get_args(declaration.type)[0]
    if declaration.limits:
        low, high = declaration.limits
        return f"a whole number from {low:_} to {high:_}, without quotes"
    if plain_type is bool:
        return "true or false, without quotes"
    if plain_type is str:
        return "some text in quotes"
    if typing.get_origin(plain_type) is list:
        return _LIST_ADVICE.removeprefix("must be ")
    return f"one of {', '.join(map(repr, typing.get_args(plain_type)))}"


def not_blank(value: str) -> None:
    """Refuse a text of nothing but spaces."""
    if not value.strip():
        raise InvalidSettingError("must be some text in quotes")


def entries(values: list[str]) -> None:
    """Refuse a list with a blank entry, or with one that a backslash has changed."""
    for value in values:
        if not value.strip():
            raise InvalidSettingError(_LIST_ADVICE)
        _refuse_escapes(value)


def mask_patterns(patterns: list[str]) -> None:
    """Refuse a list with a regular expression that cannot be used for masking."""
    entries(patterns)
    for pattern in patterns:
        from pantheon_desktop.masking import Masker  # Most people have no patterns, and need not load RE2 to read.

        try:
            Masker([pattern])
        except ValueError as error:
            raise InvalidSettingError(f"has a pattern to correct or remove: {error}", pattern) from None


def http_address(value: str) -> None:
    """Refuse anything but an empty text or an HTTP address without credentials."""
    if value and not _ADDRESS.fullmatch(value):
        raise InvalidSettingError(
            "must be an address such as 'https://api.openai.com/v1', with no key or password in it"
        )


def vault_remote(value: str) -> None:
    """Refuse a remote that is blank or holds a login."""
    not_blank(value)
    _refuse_escapes(value)
    if _LOGIN_IN_REMOTE.match(value):
        raise InvalidSettingError("must have no token or password in it. Give that to `pantheon vault connect --token`")


def shaped(pattern: str, example: str) -> Callable[[str], None]:
    """Return a check that a text is empty or matches a pattern, and holds no password."""

    def check(value: str) -> None:
        if value and not re.fullmatch(pattern, value):
            raise InvalidSettingError(f"must be like '{example}'")
        if _PASSWORD_IN_URL.search(value):
            raise InvalidSettingError(
                "must have no password in it. Give that in a variable, such as PANTHEON_REDIS_PASSWORD"
            )

    return check


def _refuse_escapes(value: str) -> None:
    # "C:\new" and "\bword" are valid TOML, but mean a line break and a backspace.
    if _CONTROL_CHARACTER.search(value):
        raise InvalidSettingError("has a backslash inside double quotes. Use 'single quotes'")
