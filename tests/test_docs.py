"""The generated pages are current, and the docs point only at things that exist."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
GENERATORS = runpy.run_path(str(ROOT / "scripts/generate_docs.py"))["PAGES"]


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("name", GENERATORS)
def test_a_generated_page_is_current(name):
    on_disk = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert on_disk == GENERATORS[name](), "Run `.venv/bin/python scripts/generate_docs.py`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_architecture_names_only_files_that_exist():
    names = re.findall(r"`([\w./-]+(?:\.py|/))`", prose_of(ROOT / "docs/architecture.md"))
    assert len(names) > 50
    assert [
        name for name in names if not (ROOT / name).exists() and not (ROOT / "pantheon_desktop" / name).exists()
    ] == []
