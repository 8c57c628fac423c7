"""Reads changes to Copilot CLI's to-do list, which its agent keeps by writing SQL.

The SQL is a transcript's, so it is never run. Only statements that name their rows and values outright are read.
"""

import re

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.core.records import Detail, DetailType

_STRING = r"'(?:[^']|'')*+'"
_FLAGS = re.IGNORECASE | re.DOTALL
_STATEMENT = re.compile(rf"(?:{_STRING}|[^;'])+")
_INSERT = re.compile(r"INSERT (?:OR REPLACE )?INTO todos\s*\(([\w\s,]+)\)\s*VALUES(.+)", _FLAGS)
_ROW = re.compile(rf"\(((?:{_STRING}|\([^()]*\)|[^()'])++)\)")
_VALUE = re.compile(rf"(?:{_STRING}|[^,'])+")
_WHERE_ID = rf"WHERE\s+id\s*(?:=|IN)\s*(?P<ids>(?:{_STRING}|[\s,()])+)"
_UPDATE = re.compile(rf"UPDATE\s+todos\s+SET\s(?P<changes>.+)\s{_WHERE_ID}", _FLAGS)
_CHANGE = re.compile(rf"(\w+)\s*=\s*({_STRING})")
_DELETE = re.compile(rf"DELETE\s+FROM\s+todos(?:\s+{_WHERE_ID})?", _FLAGS)


def steps_in(query: str) -> details.Details:
    """Return the steps that a query adds, changes or deletes."""
    found: list[Detail] = []
    for statement in map(str.strip, _STATEMENT.findall(query)):
        if insert := _INSERT.match(statement):
            found += _inserted(insert[1], insert[2])
        elif update := _UPDATE.fullmatch(statement):
            changes = {column.lower(): _unquoted(value) for column, value in _CHANGE.findall(update["changes"])}
            title, status = changes.get("title", ""), changes.get("status", "")
            found += [details.step(key, title, status) for key in _strings_in(update["ids"])]
        elif delete := _DELETE.fullmatch(statement):
            if delete["ids"]:
                found += [details.step(key, status="deleted") for key in _strings_in(delete["ids"])]
            else:
                found = [Detail(type=DetailType.TODO_LIST)]
    return tuple(found)


def _inserted(column_list: str, rows: str) -> list[Detail]:
    columns = column_list.lower().replace(",", " ").split()
    steps = []
    for values in _ROW.findall(rows):
        row = dict(zip(columns, map(_unquoted, _VALUE.findall(values)), strict=False))
        if row.get("id") and row.get("title"):
            steps.append(details.step(row["id"], row["title"], row.get("status", "pending")))
    return steps


def _strings_in(sql: str) -> list[str]:
    return [_unquoted(value) for value in re.findall(_STRING, sql)]


def _unquoted(value: str) -> str:
    return value.strip().removeprefix("'").removesuffix("'").replace("''", "'")
