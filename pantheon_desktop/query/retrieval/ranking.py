"""Scores passages. Each function is one stage, and returns a figure for every passage."""

import re
from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike
from rapidfuzz.distance import OSA

from pantheon_desktop.core.records import Kind
from pantheon_desktop.query.embeddings.provider import Vectors
from pantheon_desktop.query.retrieval.neighbours import NeighbourLink
from pantheon_desktop.query.retrieval.passages import Passage
from pantheon_desktop.query.retrieval.postings import Floats, Place
from pantheon_desktop.query.retrieval.question import Question
from pantheon_desktop.storage.index.database import Flag

_K1, _B = 0.7, 0.3
_TYPICAL_PASSAGE = 300
_SAME_TURN = 0.2
_PAIR, _LITERAL = 0.2, 0.3
_VECTOR_SHARE, _UNEMBEDDED, _NEAR_EXCHANGE = 0.65, 0.9, 0.3
_KINDS: dict[Kind, float] = {"prompt": 1, "reply": 1, "tool_result": 0.85, "tool_call": 0.55}
_OTHER_KINDS, _NOT_THE_USER, _FAILURE, _REWOUND = 0.6, 0.4, 1.4, 0.5
_LABEL, _ANOTHER_NAME = re.compile(r"([A-Z][a-z]{2,20}): "), 0.65
_BULK, _TYPICAL_TURN = 0.3, 2000
_LATER = 0.03


def borrowed_counts(passages: list[Passage], links: list[NeighbourLink]) -> Floats:
    """An answer seldom repeats its question's words, so a passage counts a little of what is said around it."""
    row_of = {row: at for at, row in enumerate(dict.fromkeys(passage.turn.row for passage in passages))}
    turn_of = np.array([row_of[passage.turn.row] for passage in passages])
    own = np.array([passage.counts for passage in passages]) > 0
    in_turn = np.zeros((len(row_of), own.shape[1]))
    np.maximum.at(in_turn, turn_of, own)
    ends = [link for link in links if link.earlier.row in row_of and link.later.row in row_of]
    earlier, later = [row_of[link.earlier.row] for link in ends], [row_of[link.later.row] for link in ends]
    forward, backward = np.array([link.tie.forward for link in ends]), np.array([link.tie.backward for link in ends])
    borrowed = np.zeros_like(in_turn)
    np.add.at(borrowed, later, forward[:, None] * in_turn[earlier])
    np.add.at(borrowed, earlier, backward[:, None] * in_turn[later])
    return borrowed[turn_of] + _SAME_TURN * in_turn[turn_of] * ~own


def lexical(passages: list[Passage], counts: Floats, idf: Floats) -> Floats:
    """BM25."""
    lengths = np.array([len(passage.text) for passage in passages])
    saturation = _K1 * (1 - _B + _B * lengths / _TYPICAL_PASSAGE)
    return (idf * counts * (1 + _K1) / (counts + saturation[:, None])).sum(axis=1)


def exact(passages: list[Passage], idf: Floats, literals: list[str]) -> Floats:
    """Words that stand together as they do in the question, and names or quotations to the letter."""
    pairs = [sum(idf[term] + idf[term + 1] for term in passage.pairs) for passage in passages]
    quoted = [sum(literal in passage.text.lower() for literal in literals) for passage in passages]
    return _PAIR * np.array(pairs) + _LITERAL * idf.max() * np.array(quoted)


def verbatim(passages: list[Passage], phrases: set[str]) -> Floats:
    """1 for a passage that has the whole question in it."""
    keys = {phrase: max(phrase.split(" "), key=len) for phrase in phrases}

    def quotes(text: str) -> bool:
        return any(key in text and phrase in " ".join(text.split()) for phrase, key in keys.items())

    return np.array([quotes(passage.text.lower()) for passage in passages], float)


def with_meaning(scores: Floats, passages: list[Passage], nearness: Vectors, embedded: ArrayLike) -> Floats:
    """Output has no vectors, so it keeps its own score and shares in that of what was said around it."""
    nearest: dict[Place, float] = defaultdict(float)
    for passage, near in zip(passages, nearness.tolist(), strict=True):
        nearest[passage.place] = max(nearest[passage.place], near)
    blended = np.where(embedded, (1 - _VECTOR_SHARE) * scores + _VECTOR_SHARE * nearness, _UNEMBEDDED * scores)
    return blended + _NEAR_EXCHANGE * np.array([nearest[passage.place] for passage in passages])


def speaker_weights(passages: list[Passage], question: Question) -> Floats:
    """What was said beats what was printed, unless the question is about a failure. "I" asks for the user's words."""

    def weight(passage: Passage) -> float:
        turn = passage.turn
        not_the_user = _NOT_THE_USER if question.about_the_user and turn.kind != "prompt" else 1
        failure = _FAILURE if question.about_a_failure and turn.flags & Flag.FAILED else 1
        return _KINDS.get(turn.kind, _OTHER_KINDS) * not_the_user * failure

    return np.array(list(map(weight, passages))) * _named_speaker(passages, question)


def _named_speaker(passages: list[Passage], question: Question) -> Floats:
    """In a chat between people, turns start with a name. A question that names one of them asks for their words."""
    labels = [_LABEL.match(p.text) if not p.start and p.turn.kind in ("prompt", "reply") else None for p in passages]
    names = [label[1].lower() if label else None for label in labels]
    asked = {
        name
        for name in set(names)
        if name and any(OSA.distance(name, word) <= (len(name) > 4) for word in question.words)
    }
    return np.array([_ANOTHER_NAME if len(asked) == 1 and name and name not in asked else 1 for name in names])


def priors(passages: list[Passage]) -> Floats:
    """Against rewound turns, and long ones, which have many chances to match. A near tie goes to the later."""
    turns = [passage.turn for passage in passages]
    lateness = np.argsort(np.argsort([turn.seq for turn in turns])) / len(turns)
    bulk = np.log1p(np.array([turn.length for turn in turns]) / _TYPICAL_TURN)
    rewound = np.where([turn.abandoned for turn in turns], _REWOUND, 1)
    return rewound * (1 + _LATER * lateness) / (1 + _BULK * bulk)
