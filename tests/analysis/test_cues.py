"""Runs the examples in the table of cues."""

import pytest

from pantheon_desktop.analysis.language import cue_table
from pantheon_desktop.analysis.language.cue_table import CueList

CUE_LISTS = {name: value for name, value in vars(cue_table).items() if isinstance(value, CueList)}
CUES = [
    pytest.param(cue_list, cue, id=f"{name}: {cue.name}")
    for name, cue_list in CUE_LISTS.items()
    for cue in cue_list.cues
]


@pytest.mark.parametrize(("cue_list", "cue"), CUES)
def test_a_cue_matches_its_examples_and_its_list_ignores_the_near_misses(cue_list, cue):
    assert cue.matches
    assert cue.ignores
    alone = CueList(cue)
    for sentence in cue.matches:
        assert alone.search(sentence), sentence
        assert cue_list.search(sentence), sentence
    for sentence in cue.ignores:
        assert not cue_list.search(sentence), sentence
