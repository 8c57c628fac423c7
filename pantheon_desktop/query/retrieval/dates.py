"""Finds the period of time that an English question names."""

import calendar
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_DAY = timedelta(days=1)
# Closeness fades over a sixth of a period's length, and no faster than over a day.
_FADES_PER_PERIOD = 6
_SLOWER_FADE_AFTERWARDS = 3  # Things are often told after they happened.

_MONTHS = "january february march april may june july august september october november december".split()
_SHORT_MONTHS = [month[:3] for month in _MONTHS]
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_VAGUE_NUMBERS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3, "several": 4}
_DAYS_PER_UNIT = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}

_MONTH_NAMES = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in _MONTHS)
_NUMBER_WORDS = "|".join([*sorted(_VAGUE_NUMBERS, key=len, reverse=True), *_NUMBERS])
_MONTH = f"(?P<month>{_MONTH_NAMES})"
_WEEKDAY = f"(?P<weekday>{'|'.join(_WEEKDAYS)})"
_COUNT = f"(?P<count>[0-9]{{1,3}}|{_NUMBER_WORDS})"
_UNIT = f"(?P<unit>{'|'.join(_DAYS_PER_UNIT)})s?"
_DAY_OF_MONTH = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?:,? ?(?P<year>20[0-9]{2}))"
_POSSIBLE_DATE_WORD = re.compile("[A-Za-z]{5,9}")

_Fields = dict[str, str]
"""The named groups that took part in a match, in lower case."""


class Period(NamedTuple):
    """A span of time."""

    start: datetime
    end: datetime

    def closeness(self, milliseconds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return, for each time, 1 inside the period, and less the further outside the time is."""
        seconds = milliseconds / 1000
        start = self.start.timestamp()
        end = self.end.timestamp()
        fade_seconds = max(_DAY.total_seconds(), (end - start) / _FADES_PER_PERIOD)

        early = np.maximum(start - seconds, 0) / fade_seconds
        late = np.maximum(seconds - end, 0) / (_SLOWER_FADE_AFTERWARDS * fade_seconds)
        return np.exp(-early - late)


def period_in(question: str, now: datetime) -> tuple[Period | None, str]:
    """Return the period that the question names, if any, and the question without the words that name it."""
    question = _POSSIBLE_DATE_WORD.sub(_repair_date_word, question)
    for pattern, read_period in _FORMS:
        match = re.search(rf"\b(?:{pattern})\b", question, re.IGNORECASE)
        if not match:
            continue
        fields = {name: value.lower() for name, value in match.groupdict().items() if value}
        try:
            period = read_period(fields, now)
        except (ValueError, OverflowError):  # A date such as the 31st of February.
            continue
        return period, f"{question[: match.start()]} {question[match.end() :]}"
    return None, question


def _anagram_key(word: str) -> str:
    """Return a key that stays the same when any letters of a word but its first are swapped."""
    return word[0].lower() + "".join(sorted(word[1:].lower()))


_DATE_WORDS_BY_KEY = {_anagram_key(word): word for word in (*_MONTHS, *_WEEKDAYS, "yesterday")}


def _repair_date_word(word: re.Match[str]) -> str:
    """Return "december" for "Decmeber", and any word that is not about dates as it is."""
    return _DATE_WORDS_BY_KEY.get(_anagram_key(word[0]), word[0])


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def _duration(fields: _Fields) -> timedelta:
    """Return the length of "3 days", "a few weeks" or just "month"."""
    count = fields.get("count", "1")
    if count.isdigit():
        number = int(count)
    elif count in _VAGUE_NUMBERS:
        number = _VAGUE_NUMBERS[count]
    else:
        number = _NUMBERS.index(count)
    return number * _DAYS_PER_UNIT[fields["unit"]] * _DAY


def _on_the_calendar(fields: _Fields, now: datetime) -> Period:
    """Return a day, a month or a year. If no year is given, return the latest such day or month that has begun."""
    month_name = fields.get("month", "1")
    month = int(month_name) if month_name.isdigit() else _SHORT_MONTHS.index(month_name[:3]) + 1
    start = _midnight(now).replace(year=int(fields.get("year", now.year)), month=month, day=int(fields.get("day", 1)))
    if "year" not in fields and start > now:
        start = start.replace(year=start.year - 1)

    if "day" in fields:
        return Period(start, start + _DAY)
    if "month" in fields:
        _, days_in_month = calendar.monthrange(start.year, month)
        return Period(start, start + days_in_month * _DAY)
    return Period(start, start + _DAYS_PER_UNIT["year"] * _DAY)


def _ago(fields: _Fields, now: datetime) -> Period:
    """Return the period of "two weeks ago", which reaches half a unit to each side."""
    middle = now - _duration(fields)
    leeway = _DAYS_PER_UNIT[fields["unit"]] * _DAY / 2
    return Period(middle - leeway, middle + leeway)


def _last_weekday(fields: _Fields, now: datetime) -> Period:
    """Return the latest such day before today. With no weekday in the fields, return the latest weekend."""
    weekday = _WEEKDAYS.index(fields.get("weekday", "saturday"))
    days_ago = (now.weekday() - weekday) % 7 or 7
    start = _midnight(now) - days_ago * _DAY
    days = 1 if "weekday" in fields else 2
    return Period(start, start + days * _DAY)


def _up_to_now(fields: _Fields, now: datetime) -> Period:
    return Period(now - _duration(fields), now)


def _previous_unit(fields: _Fields, now: datetime) -> Period:
    """Return the period of "last week", which can mean anything from yesterday to two weeks ago. Other units scale."""
    unit = _duration(fields)
    return Period(now - 2 * unit, now - unit / 7)


def _yesterday(_fields: _Fields, now: datetime) -> Period:
    return Period(_midnight(now) - _DAY, _midnight(now))


def _today(_fields: _Fields, now: datetime) -> Period:
    return Period(_midnight(now), now)


# The first form that gives a valid period counts.
_FORMS: list[tuple[str, Callable[[_Fields, datetime], Period]]] = [
    ("(?P<year>20[0-9]{2})-(?P<month>[0-9]{2})-(?P<day>[0-9]{2})", _on_the_calendar),  # 2026-03-04
    (f"{_DAY_OF_MONTH} (?:of )?{_MONTH}{_YEAR}?", _on_the_calendar),  # 4th of March
    (f"{_MONTH} {_DAY_OF_MONTH}{_YEAR}?", _on_the_calendar),  # March 4
    (f"{_MONTH}{_YEAR}", _on_the_calendar),  # March 2026
    (f"(?:in|during|of|last|early|late) {_MONTH}", _on_the_calendar),  # in March, but not a bare "march" or "may"
    ("(?:in|during) (?P<year>20[0-9]{2})", _on_the_calendar),  # in 2026
    (f"{_COUNT} {_UNIT} ago", _ago),  # two weeks ago
    (f"(?:last|on|this past) (?:{_WEEKDAY}|weekend)", _last_weekday),  # last Friday
    (f"(?:the last|past|this) (?:{_COUNT} )?{_UNIT}", _up_to_now),  # the past 3 days
    (f"last {_UNIT}", _previous_unit),  # last week
    ("yesterday|last night", _yesterday),
    ("today|this morning|this afternoon", _today),
]
