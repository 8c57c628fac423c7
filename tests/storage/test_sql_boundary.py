"""SQL on the index stays in the storage package. Other code calls the named queries of `Reader` and `Writer`."""

import ast
import functools
import re
from pathlib import Path

import pytest

import pantheon_desktop
from pantheon_desktop.storage.index.table_access import TABLES

PACKAGE = Path(pantheon_desktop.__file__).parent

HOT_PATHS = ("capture/", "query/retrieval/")
WITH_THEIR_OWN_DATABASE = (
    "clients/adapters/",
    "clients/parsing/documents.py",
    "knowledge/memory/metrics.py",
    "knowledge/memory/sqlite_stores.py",
    "query/embeddings/store.py",
)
ALLOWED = (*HOT_PATHS, *WITH_THEIR_OWN_DATABASE)

DRIVERS = {"apsw", "sqlite3"}
SQL_ATTRIBUTES = {"db", "_db", "pointers", "transaction"}
SQL_FRAGMENTS = {
    "ARTIFACT",
    "FIRST_FOLDER",
    "WITHDRAWN_TURNS",
    "IN_SPACE",
    "IS_JOURNAL",
    "LANDMARK",
    "LONG",
    "MAY_QUOTE",
    "ORIGIN_COLUMNS",
    "POINTER_COLUMNS",
    "POINTER_TABLES",
    "SESSION_ROW",
    "SPOKEN",
    "places_in",
}
_TABLE = "|".join(TABLES)
SQL_ON_THE_INDEX = re.compile(rf"\b(?:FROM|JOIN|INTO|UPDATE) (?:main\.)?(?:{_TABLE})\b")
AROUND_THE_VIEWS = re.compile(rf"\bmain\.(?:(?:{_TABLE})\b|$)")


@functools.cache
def modules():
    """Return each module's syntax tree, by its path within the package."""
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}


def is_string_with(pattern, node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str) and bool(pattern.search(node.value))


def uses_sql(node):
    """Return whether a node reaches a connection, imports a piece of SQL, or is SQL."""
    match node:
        case ast.Import(names=aliases):
            return any(alias.name in DRIVERS for alias in aliases)
        case ast.ImportFrom(module=str(module), names=aliases):
            is_from_storage = module.startswith("pantheon_desktop.storage")
            return module in DRIVERS or (is_from_storage and any(alias.name in SQL_FRAGMENTS for alias in aliases))
        case ast.Call(func=ast.Attribute(attr="execute" | "executemany"), args=[_, *_]):
            return True
        case ast.Attribute(value=ast.Attribute(attr="memories"), attr="select"):
            return True
        case ast.Attribute(value=ast.Name(id="Flag")):  # Some flags have the same name as a fragment.
            return False
        case ast.Attribute(attr=name):
            return name in SQL_ATTRIBUTES or name in SQL_FRAGMENTS
        case _:
            return is_string_with(SQL_ON_THE_INDEX, node)


def lines_with_sql(tree):
    return sorted({node.lineno for node in ast.walk(tree) if uses_sql(node)})


@functools.cache
def sql_outside_storage():
    """Return the lines that use SQL, by the path of each module outside the storage package that has any."""
    lines = {path: lines_with_sql(tree) for path, tree in modules().items() if not path.startswith("storage/")}
    return {path: numbers for path, numbers in lines.items() if numbers}


def test_no_sql_is_outside_storage():
    assert {path: lines for path, lines in sql_outside_storage().items() if not path.startswith(ALLOWED)} == {}


@pytest.mark.parametrize("allowed", ALLOWED)
def test_each_exception_is_still_needed(allowed):
    assert any(path.startswith(allowed) for path in sql_outside_storage())


def test_no_query_goes_around_a_paired_callers_views():
    def goes_around(tree):
        return any(is_string_with(AROUND_THE_VIEWS, node) for node in ast.walk(tree))

    assert [path for path, tree in modules().items() if goes_around(tree)] == ["storage/index/table_access.py"]


@pytest.mark.parametrize(
    "code",
    [
        "Placements(reader.db, machine)",
        "connection.execute(sql)",
        "reader.turns.pointers('t.id = ?', turn)",
        "reader.memories.select('durable')",
        "sql = f'SELECT {column} FROM sessions'",
        "import apsw",
        "from sqlite3 import connect",
        "from pantheon_desktop.storage.index.database import LANDMARK, Flag",
        "where = database.SPOKEN",
    ],
)
def test_sql_is_recognised(code):
    assert lines_with_sql(ast.parse(code)) == [1]


@pytest.mark.parametrize("code", ["reader.spaces.names()", "flags & Flag.ARTIFACT", "'SELECT * FROM outbox'"])
def test_other_code_is_not_taken_for_sql(code):
    assert lines_with_sql(ast.parse(code)) == []
