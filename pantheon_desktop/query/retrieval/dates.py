"""Finds the period that an English question names."""

import calendar
import contextlib
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_VAGUE = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3, "several": 4}
_UNIT_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}
_MONTH = "(?P<month>{})".format("|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS))
_COUNT = "(?P<count>[0-9]{{1,3}}|{})".format("|".join([*sorted(_VAGUE, key=len, reverse=True), *_NUMBERS]))
_UNIT = f"(?P<unit>{'|'.join(_UNIT_DAYS)})s?"
_DAY_OF_MONTH = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?:,? ?(?P<year>20[0-9]{2}))"
_DAY = timedelta(days=1)


class Period(NamedTuple):
    start: datetime
    end: datetime

    def closeness(self, milliseconds: NDArray[np.float64]) -> NDArray[np.float64]:
        """1 inside it, fading outside. More slowly after it, since things are often told afterwards."""
        times, start, end = milliseconds / 1000, self.start.timestamp(), self.end.timestamp()
        scale = max(_DAY.total_seconds(), (end - start) / 6)
        return np.exp(-np.maximum(start - times, 0) / scale - np.maximum(times - end, 0) / (3 * scale))


def period_in(question: str, now: datetime) -> tuple[Period | None, str]:
    """The period, and the question without the words that name it."""
    question = re.sub("[A-Za-z]{5,9}", lambda word: _BY_LETTERS.get(_letters(word[0]), word[0]), question)
    for pattern, read in _FORMS:
        if match := re.search(rf"\b(?:{pattern})\b", question, re.IGNORECASE):
            with contextlib.suppress(ValueError, OverflowError):  # The 31st of February.
                fields = {name: value.lower() for name, value in match.groupdict().items() if value}
                return read(fields, now), f"{question[: match.start()]} {question[match.end() :]}"
    return None, question


def _letters(word: str) -> str:
    """The same for a word with two of its later letters swapped."""
    return word[0].lower() + "".join(sorted(word[1:].lower()))


_BY_LETTERS = {_letters(name): name for name in (*_MONTHS, *_WEEKDAYS, "yesterday")}


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def _on_the_calendar(fields: dict[str, str], now: datetime) -> Period:
    """A day, a month or a year. Without a year, the latest one that has begun."""
    name = fields.get("month", "1")
    month = int(name) if name.isdigit() else [known[:3] for known in _MONTHS].index(name[:3]) + 1
    start = _midnight(now).replace(year=int(fields.get("year", now.year)), month=month, day=int(fields.get("day", 1)))
    if "year" not in fields and start > now:
        start = start.replace(year=start.year - 1)
    days = 1 if "day" in fields else calendar.monthrange(start.year, month)[1] if "month" in fields else 365
    return Period(start, start + days * _DAY)


def _span(fields: dict[str, str]) -> timedelta:
    count = fields.get("count", "1")
    number = int(count) if count.isdigit() else _VAGUE.get(count) or _NUMBERS.index(count)
    return number * _UNIT_DAYS[fields["unit"]] * _DAY


def _ago(fields: dict[str, str], now: datetime) -> Period:
    leeway = _UNIT_DAYS[fields["unit"]] * _DAY / 2
    return Period(now - _span(fields) - leeway, now - _span(fields) + leeway)


def _weekday(fields: dict[str, str], now: datetime) -> Period:
    name = fields.get("weekday", "saturday")
    start = _midnight(now) - ((now.weekday() - _WEEKDAYS.index(name)) % 7 or 7) * _DAY
    return Period(start, start + (1 if "weekday" in fields else 2) * _DAY)


_FORMS: list[tuple[str, Callable[[dict[str, str], datetime], Period]]] = [
    ("(?P<year>20[0-9]{2})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})", _on_the_calendar),
    (f"{_DAY_OF_MONTH} (?:of )?{_MONTH}{_YEAR}?", _on_the_calendar),
    (f"{_MONTH} {_DAY_OF_MONTH}{_YEAR}?", _on_the_calendar),
    (f"{_MONTH}{_YEAR}", _on_the_calendar),
    (f"(?:in|during|of|last|early|late) {_MONTH}", _on_the_calendar),  # Not a bare "may" or "march".
    ("(?:in|during) (?P<year>20[0-9]{2})", _on_the_calendar),
    (f"{_COUNT} {_UNIT} ago", _ago),
    (f"(?:last|on|this past) (?:(?P<weekday>{'|'.join(_WEEKDAYS)})|weekend)", _weekday),
    (f"(?:the last|past|this) (?:{_COUNT} )?{_UNIT}", lambda fields, now: Period(now - _span(fields), now)),
    (f"last {_UNIT}", lambda fields, now: Period(now - 2 * _span(fields), now - _span(fields) / 7)),
    ("yesterday|last night", lambda _, now: Period(_midnight(now) - _DAY, _midnight(now))),
    ("today|this morning|this afternoon", lambda _, now: Period(_midnight(now), now)),
]
