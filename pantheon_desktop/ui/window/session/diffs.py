"""Converts the archived text of an edit to a diff."""

import difflib

from pantheon_desktop.core.records import Turn

_PATCH_START = "*** Begin Patch"
_PATCH_END = "*** End Patch"
_PATCH_START_WITHIN_CHARS = 200
_HUNK_MARK = "@@"
_LARGE_HUNK_LINES = 400  # Above this, difflib may ignore very common lines, which is much faster.


def diff_of(edit: Turn) -> str:
    """Return the change that an editing tool call made, as lines that start with "+", "-" or a space.

    An edit is archived in one of three forms: a patch, a path followed by a whole new file, or a path followed by
    hunks of replaced text.
    """
    if _PATCH_START in edit.text[:_PATCH_START_WITHIN_CHARS]:
        return "\n".join(line for line in edit.text.split("\n") if line not in (_PATCH_START, _PATCH_END))

    _path, *hunks = edit.text.split(f"\n{_HUNK_MARK}\n")
    if not hunks:
        _path, *new_lines = edit.text.rstrip("\n").split("\n")
        return "\n".join(f"+{line}" for line in new_lines)

    lines: list[str] = []
    for hunk in hunks:
        if lines:
            lines.append(_HUNK_MARK)
        lines.extend(_compare_hunk(hunk))
    return "\n".join(lines)


def count_changes(diff: str) -> tuple[int, int]:
    """Return the numbers of added and of removed lines in a diff."""
    signs = [line[:1] for line in diff.split("\n")]
    return signs.count("+"), signs.count("-")


def _compare_hunk(hunk: str) -> list[str]:
    """Return a hunk's lines, with only the lines that differ marked as removed or added.

    A hunk is archived as all the old lines and then all the new lines, most of which are usually the same.
    """
    hunk_lines = hunk.split("\n")
    old = [line[1:] for line in hunk_lines if line.startswith("-")]
    new = [line[1:] for line in hunk_lines if line.startswith("+")]
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _LARGE_HUNK_LINES)

    lines: list[str] = []
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if change == "equal":
            lines.extend(f" {line}" for line in old[old_start:old_end])
        else:
            lines.extend(f"-{line}" for line in old[old_start:old_end])
            lines.extend(f"+{line}" for line in new[new_start:new_end])
    return lines
