"""Scores passages. Each public function is one stage, and returns a figure for every passage."""

import re
from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike
from rapidfuzz.distance import OSA

from pantheon_desktop.core.records import Kind
from pantheon_desktop.query.embeddings.provider import Vectors
from pantheon_desktop.query.retrieval.neighbours import NeighbourLink
from pantheon_desktop.query.retrieval.passages import Passage
from pantheon_desktop.query.retrieval.postings import ExchangeId, Floats
from pantheon_desktop.query.retrieval.question import Question
from pantheon_desktop.query.retrieval.weights import PRIORS, SPEAKER_FACTORS, TEXT, TIES, VECTORS
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_FACTORS_BY_KIND: dict[Kind, float] = {
    "prompt": SPEAKER_FACTORS.speech,
    "reply": SPEAKER_FACTORS.speech,
    "tool_result": SPEAKER_FACTORS.tool_result,
    "tool_call": SPEAKER_FACTORS.tool_call,
}
_SPEAKER_LABEL = re.compile(r"([A-Z][a-z]{2,20}): ")  # "Maria: "
_MIN_LETTERS_FOR_A_TYPO = 5  # A question may misspell a speaker's name of this length by one edit.


def borrowed_counts(passages: list[Passage], links: list[NeighbourLink]) -> Floats:
    """Return, by passage and term, the counts that a passage takes from its neighbours and the rest of its turn.

    An answer seldom repeats its question's words, so a passage counts a little of what is said around it.
    """
    rows = dict.fromkeys(passage.turn.row for passage in passages)
    turn_of_row = {row: index for index, row in enumerate(rows)}
    turn_of_passage = np.array([turn_of_row[passage.turn.row] for passage in passages])

    passage_has_term = np.array([passage.counts for passage in passages]) > 0
    turn_has_term = np.zeros((len(rows), passage_has_term.shape[1]))
    np.maximum.at(turn_has_term, turn_of_passage, passage_has_term)

    links = [link for link in links if link.earlier.row in rows and link.later.row in rows]
    earlier = [turn_of_row[link.earlier.row] for link in links]
    later = [turn_of_row[link.later.row] for link in links]
    forward = np.array([link.tie.forward for link in links])
    backward = np.array([link.tie.backward for link in links])
    from_neighbours = np.zeros_like(turn_has_term)
    np.add.at(from_neighbours, later, forward[:, None] * turn_has_term[earlier])
    np.add.at(from_neighbours, earlier, backward[:, None] * turn_has_term[later])

    from_own_turn = np.where(passage_has_term, 0, TIES.same_turn * turn_has_term[turn_of_passage])
    return from_neighbours[turn_of_passage] + from_own_turn


def bm25(passages: list[Passage], counts: Floats, idf: Floats) -> Floats:
    """Return the BM25 scores for the counts, which are by passage and term."""
    lengths = np.array([len(passage.text) for passage in passages])
    saturation = TEXT.k1 * (1 - TEXT.b + TEXT.b * lengths / TEXT.typical_passage_characters)
    return (idf * counts * (1 + TEXT.k1) / (counts + saturation[:, None])).sum(axis=1)


def exact_wording(passages: list[Passage], idf: Floats, literals: list[str]) -> Floats:
    """Return the gain for terms that stand together as in the question, and for names and quotations to the letter."""
    pair_rarities = [sum(idf[term] + idf[term + 1] for term in passage.pairs) for passage in passages]
    literal_counts = [sum(literal in passage.text.lower() for literal in literals) for passage in passages]
    return TEXT.adjacent_terms * np.array(pair_rarities) + TEXT.literal * idf.max() * np.array(literal_counts)


def has_phrase(passages: list[Passage], phrases: set[str]) -> Floats:
    """Return 1 for a passage that has one of the phrases, whatever its case and spacing, and 0 for the others."""
    # Most passages lack a phrase's longest word, and need not have their spacing normalised.
    longest_words = {phrase: max(phrase.split(" "), key=len) for phrase in phrases}

    def has_any(text: str) -> bool:
        return any(word in text and phrase in " ".join(text.split()) for phrase, word in longest_words.items())

    return np.array([has_any(passage.text.lower()) for passage in passages], float)


def blend_with_vectors(scores: Floats, passages: list[Passage], nearness: Vectors, is_embedded: ArrayLike) -> Floats:
    """Return the text scores mixed with each passage's nearness to the question.

    Tool output has no vectors, so it keeps its own score, and shares in the nearness of what was said around it.
    """
    mixed = (1 - VECTORS.share) * scores + VECTORS.share * nearness
    blended = np.where(is_embedded, mixed, VECTORS.unembedded_factor * scores)

    best_in_exchange: dict[ExchangeId, float] = defaultdict(float)
    for passage, passage_nearness in zip(passages, nearness.tolist(), strict=True):
        best_in_exchange[passage.exchange] = max(best_in_exchange[passage.exchange], passage_nearness)
    exchange_nearness = np.array([best_in_exchange[passage.exchange] for passage in passages])
    return blended + VECTORS.nearest_in_exchange * exchange_nearness


def speaker_factors(passages: list[Passage], question: Question) -> Floats:
    """Return factors that favour speech over output, and the speaker or the failure that the question asks about."""
    by_turn = np.array([_factor_for(passage.turn, question) for passage in passages])
    return by_turn * _named_speaker_factors(passages, question)


def priors(passages: list[Passage]) -> Floats:
    """Return factors against rewound turns and long turns, which have many chances to match, and for later turns."""
    turns = [passage.turn for passage in passages]
    rank_in_time = np.argsort(np.argsort([turn.seq for turn in turns]))
    lateness = rank_in_time / len(turns)
    log_length = np.log1p(np.array([turn.length for turn in turns]) / PRIORS.typical_turn_bytes)
    rewound = np.where([turn.abandoned for turn in turns], PRIORS.rewound_factor, 1)
    return rewound * (1 + PRIORS.latest_turn_bonus * lateness) / (1 + PRIORS.turn_length_penalty * log_length)


def _factor_for(turn: Pointer, question: Question) -> float:
    factor = _FACTORS_BY_KIND.get(turn.kind, SPEAKER_FACTORS.other_kind)
    if question.is_about_the_user and turn.kind != "prompt":
        factor *= SPEAKER_FACTORS.not_the_user
    if question.is_about_a_failure and turn.flags & Flag.FAILED:
        factor *= SPEAKER_FACTORS.failure
    return factor


def _named_speaker_factors(passages: list[Passage], question: Question) -> Floats:
    """Return factors against the other speakers, if turns start with names and the question has just one of them."""
    speakers = [_speaker_name(passage) for passage in passages]
    named = {speaker for speaker in set(speakers) if speaker and _is_named_in(question, speaker)}
    if len(named) != 1:
        return np.ones(len(passages))
    is_another_speaker = [speaker is not None and speaker not in named for speaker in speakers]
    return np.where(is_another_speaker, SPEAKER_FACTORS.another_name, 1)


def _speaker_name(passage: Passage) -> str | None:
    """Return the name with which a turn starts, as in a chat between people, if the passage is the turn's first."""
    if passage.start or not passage.is_speech:
        return None
    label = _SPEAKER_LABEL.match(passage.text)
    return label[1].lower() if label else None


def _is_named_in(question: Question, name: str) -> bool:
    max_edits = 1 if len(name) >= _MIN_LETTERS_FOR_A_TYPO else 0
    return any(OSA.distance(name, word) <= max_edits for word in question.words)
