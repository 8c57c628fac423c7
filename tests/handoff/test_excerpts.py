"""Quotations are cut at whole sentences and list items, and every cut is marked."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pantheon_desktop.handoff.excerpts import Excerpts

SENTENCES = [
    "The cache is stale.",
    "See e.g. `a.py` for v1.2 of it.",
    "これは原因です。",
    "Is it worth it?",
    "Está pronto!",
]
LOG = "\n".join(f"2026-03-02 09:00:{second:02} INFO worker took a job from the queue" for second in range(40))


def within(text, limit, cut="ends", code="folded"):
    return Excerpts(text, cut, code).within(limit)


@given(
    st.lists(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=4), min_size=1, max_size=12),
    st.integers(80, 600),
    st.sampled_from(["start", "ends", "end", "outline"]),
)
def test_only_whole_sentences_are_kept_and_any_loss_is_marked(paragraphs, limit, cut):
    text = "\n\n".join(" ".join(paragraph) for paragraph in paragraphs)
    excerpt = within(text, limit, cut)
    kept = re.findall("|".join(map(re.escape, SENTENCES)), excerpt)
    assert "".join(excerpt.replace("[…]", "").split()) == "".join("".join(kept).split()) != ""
    assert ("[…]" in excerpt) == (len(kept) < sum(map(len, paragraphs)))
    assert len(excerpt.encode()) <= limit + 20


def test_a_lead_in_does_not_stand_without_what_it_leads_to():
    text = "It is fixed.\nThe changes are:\n- " + "one long item " * 15
    assert within(text, 100, "start") == "It is fixed. […]"


@pytest.mark.parametrize("paste", [LOG, f"```\n{LOG}\n```"])
def test_a_pasted_log_is_folded_and_the_words_around_it_stay(paste):
    text = f"It still hangs:\n\n{paste}\n\nNever restart production to fix it.\n\n{paste}\n\nAny idea?"
    lines = within(text, 700).splitlines()
    assert lines[::2] == ["It still hangs:", "Never restart production to fix it.", "Any idea?"]
    assert all(line.endswith("[… 40 lines of code or output]") for line in lines[1::2])
    assert within(text, 10_000, code="kept").count("INFO") == 80
    assert (
        within(text, 700, code="dropped") == "It still hangs: […]\nNever restart production to fix it. […]\nAny idea?"
    )


@pytest.mark.parametrize("rule", ["Never touch `src/billing/legacy_tables.py`", "不要改 src/billing/legacy_tables.py"])
def test_a_short_rule_that_names_a_path_is_not_taken_for_code(rule):
    text = f"<Container> <PagesDevOverlayBridge> <PathnameContext>\n{rule}\nThanks."
    assert within(text, 700, code="dropped") == f"[…]\n{rule}\nThanks."


def test_an_outline_keeps_every_step_of_a_long_plan():
    plan = "\n".join(f"## Step {number}\nChange part_{number}.\n" + "More detail. " * 30 for number in range(8))
    excerpt = within(plan, 500, "outline")
    assert all(f"## Step {number}\nChange part_{number}." in excerpt for number in range(8))


def test_text_with_no_sentences_is_cut_at_a_word_and_a_huge_one_keeps_its_ends():
    assert re.fullmatch(r"(word )+\[…\]", within("word " * 500, 100))
    huge = within("Look at this.\n" + "Some more of it.\n" * 100_000 + "What do you think?", 200)
    assert huge.startswith("Look at this.")
    assert huge.endswith("What do you think?")
