"""Formats dates and times for the window, in the local time zone."""

from datetime import date, datetime, timedelta


def day_name(day: date | None) -> str:
    """Return "Today", "Yesterday" or a date such as "Monday 3 March", with the year if it is not this year."""
    if not day:
        return "Undated"

    today = _today()
    if day == today:
        return "Today"
    if day == today - timedelta(days=1):
        return "Yesterday"
    name = f"{day:%A} {day.day} {day:%B}"
    return name if day.year == today.year else f"{name} {day.year}"


def short_date(time: datetime | None) -> str:
    """Return a date such as "3 Mar", with the year if it is not this year, or "" for an unknown time."""
    if not time:
        return ""
    day = time.astimezone().date()
    return day_and_month(day, with_year=day.year != _today().year)


def day_and_month(day: date, *, with_year: bool) -> str:
    """Return a date such as "3 Mar" or "3 Mar 2025"."""
    text = f"{day.day} {day:%b}"
    return f"{text} {day.year}" if with_year else text


def time_of_day(time: datetime | None) -> str:
    """Return a time such as "14:05", or "" for an unknown time."""
    return f"{time.astimezone():%H:%M}" if time else ""


def date_and_time(time: datetime | None) -> str:
    """Return a date and time such as "3 Mar, 14:05", or "" for an unknown time."""
    return f"{short_date(time)}, {time_of_day(time)}" if time else ""


def _today() -> date:
    return datetime.now().astimezone().date()
