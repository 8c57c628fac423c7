"""Splits text into words, and reduces words to terms. Retrieval, the index, health and memory all use these rules.

A term is the stem of a word that says what a text is about, or a name from code in lower case.
"""

import functools
import re
from itertools import chain

Terms = frozenset[str]

STOP_WORDS = frozenset(
    """a about after again ago all also am an and any are as at be because been before being between both but by
    can could d did didn do does doesn doing don done during each else ever for from had has have having he her
    here him his how i if in into is isn it its just ll m many me mine more most much my no nor not of off on
    once only or other our out over own re s same shall she should so some such t than that the their them then
    there these they this those through to too under until up us ve very was wasn we were what when where
    whether which while who whom whose why will with would you your""".split()
)
"""Words of grammar, which say nothing about any subject. Retrieval leaves them out of a question."""

EVERYDAY_WORDS = frozenset(
    """actually already ask asked became become came come decide decided end ended even first get give gave go
    going got happen happened keep kept kind last like made make mean need new one put really said say still
    take tell thing things told took tried try use used want wanted way went""".split()
)
"""Words that are common in speech and rare in code and logs, where rarity would make them seem important.

Retrieval searches for them, but gives them little weight.
"""

# Terms are compared as sets, in which every word counts the same. So they leave out more than retrieval does: the
# everyday words, and the words with which people chat and give any order at all.
_CHAT_WORDS = frozenset(
    """able above almost alright always another anymore anything aren around away back bad basically best better
    btw cannot cant continue continued continues continuing cool correct corrected correcting corrects couldn
    current currently didnt doesnt dont down either enough etc every everything exactly far few fine goes gonna
    good great haven hello heres hey hi hmm im instead isnt kinda least less little longer may maybe might must
    never next nice nope nothing now oh ok okay onto others ours perfect please pretty probably quite rather
    right shouldn since something stuff sure thats theres though thought thoughts via well whatever whats
    without won wouldn wow yeah yep yes yet yo yours""".split()
)
# Any form of these words is left out too: "fixes", "fixed", "fixing".
_WORDS_OF_ANY_REQUEST = frozenset(
    """add become bit change check come decide feel fix get give go happen help idea keep kind know let like look lot
    make mean need one proceed put say see seem sound take tell thank thing think try use wait want way wish wonder
    work""".split()
)
# These everyday words can be the subject of an instruction: "always ask first", "the front end".
_EVERYDAY_SUBJECTS = frozenset({"ask", "asked", "end", "ended"})
_NOT_TERMS = (STOP_WORDS | EVERYDAY_WORDS | _CHAT_WORDS) - _EVERYDAY_SUBJECTS

UNSPACED_CHARACTERS = (
    "\u1100-\u11ff\u3130-\u318f\uac00-\ud7af"  # Hangul
    "\u3040-\u30ff\uff66-\uff9f"  # Kana
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"  # Han
)
"""The inside of a character class for scripts that put no spaces between words, or glue particles to words."""
LOWEST_UNSPACED_CHARACTER = "\u1100"
UNSPACED_RUN = re.compile(f"[{UNSPACED_CHARACTERS}]+")

WORD = re.compile(r"[^\W_]+")
"""A run of letters and digits, in any script."""
CAMEL_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
"""A word inside a name: `parse`, `HTTP` and `Header` in `parseHTTPHeader`."""

# A word, or words joined as in a name from code: retry_limit, src/app.py
_WORD_OR_NAME = re.compile(r"[^\W_]++(?:[_./:-]++[^\W_]++)*+")
_SIGN_OF_A_NAME = re.compile(r"\w[_./:-]+\w|[a-z][A-Z]|\d")
_MAX_TERM_CHARACTERS = 100
_CACHED_WORDS = 20_000


@functools.lru_cache(maxsize=_CACHED_WORDS)
def stem(word: str) -> str:
    """Return the Snowball stem of an English word in lower case."""
    import Stemmer  # Hooks load this module, and seldom stem anything.

    # A stemmer must not be shared between threads, and takes only a microsecond to make.
    return str(Stemmer.Stemmer("english").stemWord(word))


def stem_prefix(word_stem: str) -> str:
    """Return the stem without a last letter that its words may lack: "study" gives "studi", and "piping" "pipe"."""
    return word_stem[:-1] if word_stem.endswith(("i", "e")) else word_stem


def character_pairs(run: str) -> list[str]:
    """Return the overlapping pairs of characters that serve as the words of unspaced text, or its only character."""
    return [run[start : start + 2] for start in range(max(1, len(run) - 1))]


def split_words(text: str) -> list[str]:
    """Return the text's words in order and in lower case, not stemmed, and with stop words.

    A camelCase name is followed by its parts. Unspaced text gives its pairs of characters.
    """
    words: list[str] = []
    for word in WORD.findall(UNSPACED_RUN.sub(r" \g<0> ", text)):
        if UNSPACED_RUN.match(word):
            words += character_pairs(word)
            continue
        words.append(word.lower())
        parts = CAMEL_PART.findall(word)
        if len(parts) > 1:
            words += [part.lower() for part in parts]
    return words


def terms(text: str) -> Terms:
    """Return the text's terms. A name from code counts whole, and also by its parts."""
    return frozenset(chain.from_iterable(map(_terms_of, _WORD_OR_NAME.findall(text))))


def whole_terms(text: str) -> Terms:
    """Return the text's terms. A name from code counts only whole."""
    terms_by_word = map(_terms_of, _WORD_OR_NAME.findall(text))
    return frozenset(word_terms[0] for word_terms in terms_by_word if word_terms)


def term_overlap(first: Terms, second: Terms) -> float:
    """Return the overlap coefficient: the share of the smaller set that is in the other set too."""
    if not first or not second:
        return 0
    return len(first & second) / min(len(first), len(second))


def jaccard(first: Terms, second: Terms) -> float:
    """Return the Jaccard index: the share of all the terms that is in both sets."""
    if not first or not second:
        return 0
    return len(first & second) / len(first | second)


@functools.lru_cache(maxsize=_CACHED_WORDS)
def _terms_of(word: str) -> tuple[str, ...]:
    """Return a word's term, if it has one. For a name from code, return the whole name and then its parts' terms."""
    if len(word) > _MAX_TERM_CHARACTERS:
        return ()
    if _SIGN_OF_A_NAME.search(word):
        return (word.lower(), *_stems_of_subjects(CAMEL_PART.findall(word)))
    return tuple(_stems_of_subjects([word]))


def _stems_of_subjects(words: list[str]) -> list[str]:
    """Return the stems of the words that can say what a text is about."""
    stems = (stem(word) for word in map(str.lower, words) if len(word) > 1 and word not in _NOT_TERMS)
    return [word_stem for word_stem in stems if word_stem not in _stems_of_any_request()]


@functools.cache
def _stems_of_any_request() -> frozenset[str]:
    return frozenset(map(stem, _WORDS_OF_ANY_REQUEST))
