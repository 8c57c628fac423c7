"""A change to the rules must come with a new revision, or archives would not be masked again."""

import ast
import hashlib
from pathlib import Path

from pantheon_desktop import masking
from pantheon_desktop.masking.masker import RULES_REVISION

DIGEST_BY_REVISION = {1: "f40b1736e224", 2: "87e8ae76c59e"}
ADVICE = (
    "The code of the rules has changed. If they now find anything different, raise RULES_REVISION and add a row for "
    "it here. If they find exactly the same, update the digest in the last row."
)


def outline(node):
    """Return a syntax tree as nested lists, without docstrings, imports and positions.

    `ast.dump` would not do, as its text differs between Python's versions. They also add fields, which are empty in
    code that does not use them, and put empty strings in f-strings, so whatever is empty is left out.
    """
    if isinstance(node, list):
        return [outline(item) for item in node if not is_ignored(item)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return ["f-string", *(outline(part) for part in node.values if getattr(part, "value", None) != "")]
    if isinstance(node, ast.AST):
        fields = [[name, outline(value)] for name, value in sorted(ast.iter_fields(node)) if value not in (None, [])]
        return [type(node).__name__, *fields]
    return node


def is_ignored(node):
    is_a_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_a_docstring or isinstance(node, ast.Import | ast.ImportFrom)


def digest_of(*sources):
    outlines = [outline(ast.parse(source)) for source in sources]
    return hashlib.sha256(ascii(outlines).encode()).hexdigest()[:12]


def test_the_revision_is_raised_when_the_rules_change():
    package = Path(masking.__file__).parent
    paths = [package / "known.py", package / "names.py", package / "values.py"]
    paths += sorted((package / "rules").glob("*.py"), key=lambda path: path.name)
    digest = digest_of(*(path.read_text(encoding="utf-8") for path in paths))
    assert DIGEST_BY_REVISION.get(RULES_REVISION) == digest, ADVICE


def test_the_digest_follows_the_code_and_not_its_comments_or_layout():
    source = 'def check(value):\n    return match(rf"{START}key=", value)'
    explained = '''
"""A module."""
def check(value):
    """A function."""
    return match(  # A comment.
        rf"{START}"
        r"key=",
        value,
    )
'''
    assert digest_of(explained) == digest_of(source)
    assert digest_of(source.replace("key", "pin")) != digest_of(source)
    assert digest_of(source.replace("match", "search")) != digest_of(source)
