"""Words, and the passages that a long text is cut into."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from absa.text.sentences import sentence_starts

Spans = NDArray[np.int64]  # [N, 2]

# Treebank conventions, as the parser and GloVe know them: "do|n't", "it|'s", "3.5".
_WORD = re.compile(
    r"""[^\W_]{1,20}?(?=n['\u2019]t\b) | n['\u2019]t\b | ['\u2019](?:s|re|ve|ll|d|m)\b
      | \d{1,12}(?:[.,:]\d{1,12}){1,4} | (?:[^\W_][\u0300-\u036f]{0,4}){1,40} | \.{2,9} | \S""",
    re.VERBOSE | re.IGNORECASE,
)
DANGLING = frozenset(["a", "an", "the", "i", "and", "but"])  # words that no phrase ends in
_CLAUSE_END = re.compile(r"[,;:]\s|\.\.\.")
_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    """The text, of the same length, without the halves of emoji that tokenizers refuse."""
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def find_words(text: str) -> Spans:
    """Each word's start and end in the text. Every character but white space is in one word."""
    return np.array([match.span() for match in _WORD.finditer(text)], dtype=np.int64).reshape(-1, 2)


def spell(text: str, words: Spans) -> list[str]:
    return [text[start:end] for start, end in words.tolist()]


def overlapping(units: Spans, spans: Spans) -> Spans:
    """For each span, the first and the last of the ordered `units` that it touches, else the next one."""
    first = np.searchsorted(units[:, 1], spans[:, 0], side="right").clip(max=len(units) - 1)
    last = np.searchsorted(units[:, 0], spans[:, 1], side="left") - 1
    return np.stack([first, np.maximum(first, last)], axis=1)


def cut_passages(
    text: str,
    words: Spans,
    aspects: Spans,
    fits: Callable[[int, int], bool],
    by_sentence: bool,
    keeps_all: bool,
) -> Iterator[tuple[int, int]]:
    """Ranges of words, end excluded, that fit and, unless it `keeps_all`, hold the start of an aspect.

    A text or sentence that fits stays whole. Else it is halved, again and again: at a sentence's end if
    there is one, and outside the aspects (first and last word, [A, 2]) if that can be done.
    """
    starts = np.sort(aspects[:, 0])
    costs = _cut_costs(text, words, aspects) if by_sentence else None
    cuts = [0] if costs is None else np.flatnonzero(costs == 0).tolist()
    pending = list(pairwise([*cuts, len(words)]))[::-1]
    while pending:
        first, end = pending.pop()
        if not keeps_all and np.searchsorted(starts, first) == np.searchsorted(starts, end):
            continue
        if end - first == 1 or fits(first, end):
            yield first, end
            continue
        if costs is None:
            costs = _cut_costs(text, words, aspects)
        # Cuts stay off the edges, so that each makes headway and leaves both sides some context.
        margin = max(1, (end - first) // 8)
        places = np.arange(first + margin, end - margin + 1)
        cut = int(places[np.argmin(costs[places] + np.abs(places - (first + end) / 2) / (end - first))])
        pending += [(cut, end), (first, cut)]


def _cut_costs(text: str, words: Spans, aspects: Spans) -> NDArray[np.float64]:
    """The harm of cutting before each word: none after a sentence, more near an aspect, most inside one."""
    costs = np.ones(len(words) + 1)
    costs[np.searchsorted(words[:, 0], [match.end() for match in _CLAUSE_END.finditer(text)])] = 0.75
    for first, last in aspects:
        near = slice(max(0, first - 8), last + 9)
        costs[near] = np.maximum(costs[near], 2)
    costs[np.searchsorted(words[:, 0], [0, *sentence_starts(text)])] = 0
    for first, last in aspects:
        costs[first + 1 : last + 1] = 3
    return costs[:-1]
