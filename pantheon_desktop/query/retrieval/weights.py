"""Names the weights and thresholds of retrieval, in the order of its stages.

They were tuned on the benchmarks in `docs/benchmarks.md`, so run those after a change.
"""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class TermWeights:
    """Factors for the rarity of a question's term."""

    everyday_word: float = 0.3
    repaired_typo: float = 0.8


@dataclass(frozen=True)
class PostingWeights:
    """How turns, exchanges and sessions are scored from the index alone, before any text is read."""

    tool_turn: float = 0.35
    """What a term counts for outside speech. What was said tells more about a session than what its tools printed."""
    typical_turn_bytes: int = 1500
    turn_length_penalty: float = 0.15
    """A long turn holds many words by chance. The penalty is gentle, as one line of it may be all that is wanted."""
    exchange_length_penalty: float = 0.3
    """The same penalty, for what a turn adds to its exchange."""
    session_saturation: float = 0.6
    session_saturation_by_length: float = 0.6
    """Added to `session_saturation` for a session of average length, and in proportion for the others."""


@dataclass(frozen=True)
class SeedCounts:
    """How many turns each way of searching puts forward to be read."""

    spoken: int = 100
    other: int = 60
    in_period: int = 20
    per_phrase: int = 10
    by_meaning: int = 80


class Tie(NamedTuple):
    """How much of each other's terms two neighbouring turns count as their own."""

    forward: float
    """What the later turn takes from the earlier turn."""
    backward: float


class NeighbourWeights(NamedTuple):
    """The ties between each kind of neighbours."""

    next: Tie = Tie(forward=0.3, backward=0.15)
    next_but_one: Tie = Tie(forward=0.15, backward=0.15)
    prompt_and_answer: Tie = Tie(forward=0.5, backward=0.15)
    call_and_result: Tie = Tie(forward=0.6, backward=0.15)
    same_turn: float = 0.2
    """What a passage takes for a term that only another passage of its turn has."""


@dataclass(frozen=True)
class TextWeights:
    """The parameters of a passage's text score, which is BM25 with additions for exact wording."""

    k1: float = 0.7
    b: float = 0.3
    typical_passage_characters: int = 300
    adjacent_terms: float = 0.2
    """Multiplies the rarity of two terms that stand together as they do in the question."""
    literal: float = 0.3
    """Multiplies the rarest term's rarity, for each name or quotation that is there to the letter."""


@dataclass(frozen=True)
class VectorWeights:
    """How embeddings are mixed with the text score."""

    share: float = 0.65
    unembedded_factor: float = 0.9
    """Multiplies the text score of a passage that has no vector."""
    nearest_in_exchange: float = 0.3


@dataclass(frozen=True)
class Boosts:
    """Added to a passage's text score, which runs from 0 to 1."""

    relevant_session: float = 0.4
    relevant_exchange: float = 0.3
    output_of_best_exchange: float = 0.15
    best_exchange_power: int = 3
    """The exchange's score is raised to this power first, so that only the very best exchanges gain."""
    project_in_question: float = 0.2
    date_in_question: float = 0.3


@dataclass(frozen=True)
class SpeakerFactors:
    """Multiply a passage's score, by who or what it comes from."""

    speech: float = 1
    tool_result: float = 0.85
    tool_call: float = 0.55
    other_kind: float = 0.6
    not_the_user: float = 0.4
    """For a question about "I" or the user."""
    failure: float = 1.4
    """For a failed call, if the question is about a failure."""
    another_name: float = 0.65
    """For a turn that starts with another speaker's name than the question has."""


@dataclass(frozen=True)
class Priors:
    """Adjust a passage's score whatever the question is."""

    rewound_factor: float = 0.5
    typical_turn_bytes: int = 2000
    turn_length_penalty: float = 0.3
    latest_turn_bonus: float = 0.03


@dataclass(frozen=True)
class ConfidenceThresholds:
    """When the evidence is called strong."""

    best_passages: int = 15
    best_passages_by_terms: int = 5
    """With embeddings, this many more passages count, chosen by their terms alone."""
    strong_coverage: float = 0.72
    """The share of the question's terms, by rarity, that those passages must hold between them."""


@dataclass(frozen=True)
class GraphWeights:
    """How relevance spreads between passages."""

    nearest_neighbours: int = 3
    copy_similarity: float = 0.9
    steps: int = 3
    spread: float = 0.15
    """About how much of the gap to its best neighbour a passage closes, over all the steps."""


@dataclass(frozen=True)
class PackingWeights:
    """How passages are chosen to fill the budget."""

    min_share_of_best_score: float = 0.15
    """Below this, a passage is not worth its tokens even if there is room."""
    length_power: float = 0.1
    overhead_characters: int = 60
    redundancy_penalty: float = 0.7
    redundant_output_similarity: float = 0.4
    redundant_speech_similarity: float = 0.9
    """Speech must repeat nearly exactly, as two statements that differ in a word may be a fact and its correction."""


TERMS = TermWeights()
POSTINGS = PostingWeights()
SEEDS = SeedCounts()
TIES = NeighbourWeights()
TEXT = TextWeights()
VECTORS = VectorWeights()
BOOSTS = Boosts()
SPEAKER_FACTORS = SpeakerFactors()
PRIORS = Priors()
CONFIDENCE = ConfidenceThresholds()
GRAPH = GraphWeights()
PACKING = PackingWeights()

EPSILON = 1e-9
"""The least divisor, for when every score is zero."""
