"""Dates and times as the window writes them."""

from datetime import date, datetime


def day_name(day: date | None) -> str:
    today = datetime.now().astimezone().date()
    if not day:
        return "Undated"
    recent = {0: "Today", 1: "Yesterday"}.get((today - day).days)
    return recent or f"{day:%A} {day.day} {day:%B}" + (f" {day.year}" if day.year != today.year else "")


def short_time(time: datetime | None, *, with_day: bool = True) -> str:
    if not time:
        return ""
    local = time.astimezone()
    year = f" {local.year}" if local.year != datetime.now().astimezone().year else ""
    return f"{local.day} {local:%b}{year}, {local:%H:%M}" if with_day else f"{local:%H:%M}"
