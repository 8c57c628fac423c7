"""The words that say what a sentence is about."""

import functools
import re
from itertools import chain

Terms = frozenset[str]

_EMPTY_WORDS = frozenset(
    """a able about above actually add after again all almost already alright also always am an and another any
    anymore anything are aren around as at away back bad basically be because been before being best better
    between bit both btw but by can cannot cant change check continue cool correct could couldn current
    currently did didn didnt do does doesn doesnt doing don done dont down each either else enough etc even ever
    every everything exactly far feel few fine first fix for from get give go goes going gonna good got great
    had has have haven having he hello help her here hey hi him his hmm how i idea if im in instead into is isn
    isnt it its just keep kind kinda know last least less let lets like little ll longer look lot made make many
    may maybe me mean might more most much must my need never new next nice no nope nor not nothing now of off
    oh ok okay on once one only onto or other our out over own perfect please pretty probably proceed put quite
    rather re really right said same say see seem shall she should shouldn since so some something sound still
    stuff such sure take tell than thank that thats the their them then there these they thing think this those
    though thought through to too try under until up us use used using ve very via wait want was wasn way we
    well were what whatever when where whether which while who why will wish with without won wonder work would
    wouldn wow yeah yep yes yet yo you your""".split()
)
_TOKEN = re.compile(r"[^\W_]++(?:[_./:-]++[^\W_]++)*+")
_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_NAME = re.compile(r"\w[_./:-]+\w|[a-z][A-Z]|\d")
_ENDING = re.compile(r"(?:(?<![su])s|(?<=[^aeiou])ies)$")
_TENSE = re.compile(r"(?<=\w{3})(?:ed|ing|e|(?<![aeiou])y)$")


def terms(text: str) -> Terms:
    """Stems in lower case. A name in code counts whole, and by its parts."""
    return frozenset(chain.from_iterable(map(_terms_of, _TOKEN.findall(text))))


def whole_terms(text: str) -> Terms:
    """As `terms`, but a name in code counts only whole."""
    return frozenset(found[0] for token in _TOKEN.findall(text) if (found := _terms_of(token)))


def shared(some: Terms, others: Terms) -> float:
    """The share of the smaller set that is in the other too."""
    return len(some & others) / min(len(some), len(others)) if some and others else 0


def likeness(some: Terms, others: Terms) -> float:
    """The share of both sets together that is in each."""
    return len(some & others) / len(some | others) if some and others else 0


@functools.lru_cache(maxsize=20_000)
def _terms_of(token: str) -> tuple[str, ...]:
    if len(token) > 100:
        return ()
    if _NAME.search(token):
        return (token.lower(), *filter(None, map(_stem, _PART.findall(token))))
    return (stem,) if (stem := _stem(token)) else ()


def _stem(word: str) -> str:
    word = word.lower()
    singular = _ENDING.sub("", word) if len(word) > 3 else word
    if len(word) < 2 or word in _EMPTY_WORDS or singular in _EMPTY_WORDS:
        return ""
    stem = _TENSE.sub("", singular)
    if stem in _EMPTY_WORDS or f"{stem}e" in _EMPTY_WORDS:
        return "" if stem != singular and not singular.endswith(("e", "y")) else singular
    return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem
