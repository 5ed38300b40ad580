"""Finding the word that was probably meant."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

_LONGEST_WORD = 400


def closest(word: str, known: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The known word most like this one, if any is near enough to be a slip. Never the word itself."""
    return _closest(word, frozenset(known), cutoff)


@lru_cache(maxsize=4096)
def _closest(word: str, known: frozenset[str], cutoff: float) -> str | None:
    matcher = SequenceMatcher(b=word[:_LONGEST_WORD].lower(), autojunk=False)
    best, best_ratio = None, cutoff
    for candidate in sorted(known - {word}):
        matcher.set_seq1(candidate[:_LONGEST_WORD].lower())
        if matcher.quick_ratio() >= best_ratio:
            ratio = matcher.ratio()
            if ratio > best_ratio or (best is None and ratio == best_ratio):
                best, best_ratio = candidate, ratio
    return best


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing."""
    return f" Did you mean {meant}?" if (meant := closest(word, known)) else ""
