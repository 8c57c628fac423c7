"""Words, terms and sentences, which retrieval, health and memory share."""

import pytest

from pantheon_desktop.analysis.language import fact_changes
from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.analysis.language.sentences import split_sentences
from pantheon_desktop.analysis.language.terms import split_words, terms, whole_terms


@pytest.mark.parametrize(
    "forms",
    ["encrypt encrypted encryption", "validate validating validation", "retry retries retried", "cache caching"],
)
def test_the_forms_of_a_word_are_one_term(forms):
    assert len(terms(forms)) == 1


def test_chat_and_the_words_of_any_request_are_no_terms():
    assert terms("Ok thanks, I was thinking you'd fixed those things, so please keep going") == set()


@pytest.mark.parametrize("word", ["note", "theme", "user", "worker", "basic", "continuous", "correction", "end"])
def test_a_word_that_resembles_a_stop_word_is_a_term(word):
    assert terms(word)


def test_a_name_from_code_counts_whole_and_by_its_parts():
    assert terms("orderStore") == {"orderstore", "order", "store"}
    assert whole_terms("orderStore") == {"orderstore"}
    assert split_words("The orderStore") == ["the", "orderstore", "order", "store"]


@pytest.mark.parametrize("text", ["注文の", "ｶﾀｶ", "주문은", "𠮷野家"])
def test_questions_and_memories_split_unspaced_text_alike(text):
    assert split_words(text) == [text[:2], text[1:]]
    assert features(text) == {text[:2], text[1:]}


def test_abbreviations_and_quotations_do_not_end_a_sentence():
    line = 'Use a queue, e.g. Redis. It said "Stop. Now." twice! 好。完了'
    assert split_sentences(line) == ["Use a queue, e.g. Redis.", 'It said "Stop. Now." twice!', "好。", "完了"]


def test_a_memory_that_may_hold_two_statements_is_not_outdated():
    assert fact_changes.outdates("Drop Python.", "Use Python 3.")
    assert not fact_changes.outdates("Drop Python.", "Use Python 3. Never log card numbers.")


def test_a_long_text_with_no_sentence_still_has_a_short_gist():
    assert 0 < len(fact_changes.gist("-" * 1000).encode()) <= fact_changes.GIST_BYTES
