"""Reads changes to Copilot CLI's to-do list, which its agent keeps by writing SQL.

The SQL comes from a transcript, so it is never run. Only statements that spell out their rows and values are read.
"""

import re

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.core.records import Detail, DetailType

_FLAGS = re.IGNORECASE | re.DOTALL

# 'It''s done'
_LITERAL = r"'(?:[^']|'')*+'"
# Everything up to a semicolon that is outside a literal.
_STATEMENT = re.compile(rf"(?:{_LITERAL}|[^;'])+")
# WHERE id = 'a', or WHERE id IN ('a', 'b')
_WHERE_ID = rf"WHERE\s+id\s*(?:=|IN)\s*(?P<ids>(?:{_LITERAL}|[\s,()])+)"

# INSERT INTO todos (id, title) VALUES ('a', 'Build'), ('b', 'Test')
_INSERT = re.compile(r"INSERT (?:OR REPLACE )?INTO todos\s*\((?P<columns>[\w\s,]+)\)\s*VALUES(?P<rows>.+)", _FLAGS)
# ('a', 'Build', datetime('now'))
_ROW = re.compile(rf"\(((?:{_LITERAL}|\([^()]*\)|[^()'])++)\)")
# Everything up to a comma that is outside a literal.
_VALUE = re.compile(rf"(?:{_LITERAL}|[^,'])+")

# UPDATE todos SET status = 'done' WHERE id = 'a'
_UPDATE = re.compile(rf"UPDATE\s+todos\s+SET\s(?P<assignments>.+)\s{_WHERE_ID}", _FLAGS)
# status = 'done'
_ASSIGNMENT = re.compile(rf"(\w+)\s*=\s*({_LITERAL})")

# DELETE FROM todos, with or without WHERE id = 'a'
_DELETE = re.compile(rf"DELETE\s+FROM\s+todos(?:\s+{_WHERE_ID})?", _FLAGS)


def steps_in(query: str) -> details.Details:
    """Return the steps that a query adds, changes or deletes."""
    steps: list[Detail] = []
    for statement in map(str.strip, _STATEMENT.findall(query)):
        if insert := _INSERT.match(statement):
            steps += _inserted_steps(insert["columns"], insert["rows"])
        elif update := _UPDATE.fullmatch(statement):
            steps += _updated_steps(update["assignments"], update["ids"])
        elif delete := _DELETE.fullmatch(statement):
            if delete["ids"]:
                steps += [details.step(key, status="deleted") for key in _literals_in(delete["ids"])]
            else:
                steps = [Detail(type=DetailType.TODO_LIST)]  # A new, empty list.
    return tuple(steps)


def _inserted_steps(column_list: str, rows: str) -> list[Detail]:
    columns = column_list.lower().replace(",", " ").split()
    steps = []
    for row_text in _ROW.findall(rows):
        values = [_unquote(value) for value in _VALUE.findall(row_text)]
        row = dict(zip(columns, values, strict=False))
        if row.get("id") and row.get("title"):
            steps.append(details.step(row["id"], row["title"], row.get("status", "pending")))
    return steps


def _updated_steps(assignments: str, ids: str) -> list[Detail]:
    changes = {column.lower(): _unquote(value) for column, value in _ASSIGNMENT.findall(assignments)}
    title = changes.get("title", "")
    status = changes.get("status", "")
    return [details.step(key, title, status) for key in _literals_in(ids)]


def _literals_in(sql: str) -> list[str]:
    return [_unquote(literal) for literal in re.findall(_LITERAL, sql)]


def _unquote(value: str) -> str:
    return value.strip().removeprefix("'").removesuffix("'").replace("''", "'")
