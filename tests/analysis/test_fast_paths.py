"""The quick forms of some hot functions give what the plain forms do."""

import base64
import hashlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pantheon_desktop.analysis.language import cue_table
from pantheon_desktop.analysis.language.prefiltered_regex import PrefilteredRegex
from pantheon_desktop.analysis.language.terms import CAMEL_PART, LOWEST_UNSPACED_CHARACTER, UNSPACED_RUN
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.storage.index.fulltext import indexable, text_to_index

WORDINGS = {name: value.regex for name, value in vars(cue_table).items() if isinstance(value, cue_table.CueList)}


@pytest.mark.parametrize("name", WORDINGS)
def test_the_first_pass_turns_away_no_sentence_that_matches(name):
    wording = WORDINGS[name]
    ascii_text = st.characters(min_codepoint=32, max_codepoint=126)
    phrases = re.findall(r"[a-z][a-z' ]+", wording.exact.pattern)
    pieces = st.sampled_from([*phrases, *phrases, " ", " ", ", ", "?", "tests", "3"]) | ascii_text

    @given(st.lists(st.lists(pieces, max_size=5).map("".join), min_size=30, max_size=30))
    def check(sentences):
        for sentence in sentences:
            assert bool(wording.search(sentence)) == bool(wording.exact.search(sentence))

    check()


def test_look_around_and_counts_still_decide():
    wording = PrefilteredRegex(r"(?<!and )avoid(?! (?:it|th(?:at|is)))\b.{0,5}$")
    sentences = ["Avoid tabs", "and avoid tabs", "avoid that", "avoid long words", "Évite, avoid ça"]
    assert [bool(wording.search(sentence)) for sentence in sentences] == [True, False, False, False, True]


@given(st.lists(st.text(), max_size=3))
def test_an_id_is_base_32(parts):
    digest = hashlib.sha256("\0".join(parts).encode()).digest()
    assert derive_id(*parts) == base64.b32encode(digest).decode()[:10].lower()


@given(st.text("abAB_1 é", max_size=40))
def test_the_parts_of_camel_case_names_are_indexed(text):
    names = {word for word in re.findall("[A-Za-z]{4,}", text) if not (word[1:].islower() or word.isupper())}
    assert sorted(text_to_index(text).rpartition("\n")[2].split()) == sorted(CAMEL_PART.findall(" ".join(names)))


def test_every_unspaced_character_becomes_a_word():
    characters = UNSPACED_RUN.findall(" ".join(map(chr, [*range(0xD800), *range(0xE000, 0x32000)])))
    assert {len(indexable(f"a{character}").split()) for character in characters} == {2}
    assert min(characters) == LOWEST_UNSPACED_CHARACTER
