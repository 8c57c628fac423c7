"""A call may run again after the index is rebuilt, so each write is marked as unrepeatable or is listed here."""

import ast
from pathlib import Path

import pantheon_desktop

PACKAGE = Path(pantheon_desktop.__file__).parent

STORES_NOTHING = {"_check_writing", "plan_to_redact", "_clean_everywhere", "discover"}
SKIPS_WHAT_IS_STORED = {
    "_promote_short_term",
    "_read_files",
    "_record_context_window",
    "_resolve_space",
    "follow_departures",
    "store_handoff",
    "store_note",
}
ONLY_THE_LATEST_COUNTS = {"_place_spaces", "_store_namings", "_write", "_write_notes"}
MARKED_BY_ITS_CALLER = {"_delete_from_vault", "_write_to_vault", "_write_tombstones_for_secret", "forget"}
ADDS_ONLY_A_SPACE = {"add"}


def unmarked_writes():
    """Return the functions outside the storage package that write to the archive with no `unrepeatable_write`."""
    names = []
    for path in PACKAGE.rglob("*.py"):
        if path.is_relative_to(PACKAGE / "storage"):
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            code = ast.unparse(node) if isinstance(node, ast.FunctionDef) else ""
            if "archive.writing(" in code and "unrepeatable_write(" not in code:
                names.append(node.name)
    return sorted(names)


def test_every_write_is_marked_or_known_to_be_safe_to_repeat():
    safe = STORES_NOTHING | SKIPS_WHAT_IS_STORED | ONLY_THE_LATEST_COUNTS | MARKED_BY_ITS_CALLER | ADDS_ONLY_A_SPACE
    assert unmarked_writes() == sorted(safe)
