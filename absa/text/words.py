"""Words, and the passages that a long text is cut into."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from absa.text.sentences import sentence_starts

Spans = NDArray[np.int64]  # [N, 2]
PieceStarts = Callable[[str], Iterable[int]]

# Scripts that put no space between words. The last two characters lengthen and repeat in Japanese.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc\uff70]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
# Accents, vowel signs and joiners belong to the letter before them. The marks of emoji do not.
_MARK = r"[[\p{M}\u200c\u200d]--[\ufe00-\ufe0f\u20e3]]"
# Treebank conventions, as the parser and GloVe know them: "do|n't", "it|'s", "3.5".
_WORD = regex.compile(
    rf"""{_LETTER}{{1,20}}?(?=[nN]['\u2019][tT]\b) | (?i-f:n['\u2019]t\b | ['\u2019](?:s|re|ve|ll|d|m)\b)
      | \d{{1,12}}(?:[.,:]\d{{1,12}}){{1,4}} | (?:{_LETTER}{_MARK}{{0,4}}){{1,40}}
      | ((?:{_UNSPACED}{_MARK}{{0,4}}){{1,100}}) | \.{{2,9}} | [^\s\x1c-\x1f]""",
    regex.VERBOSE | regex.V1,
)
_UNMARKED = regex.compile(rf"(?!{_MARK}).", regex.V1)
_IN_WORD = regex.compile(f"{_LETTER}|{_MARK}", regex.V1)
_NOT_ALPHABETIC = regex.compile(_UNSPACED, regex.V1)
_HANGUL = regex.compile(r"\p{Hangul}")
_PLURAL = re.compile("e?s", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:\u060c]\s|\.\.\.|[\uff0c\uff1b\u3001]|(?<=[\u0e00-\u0e7f])\s")
_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    """The text, of the same length, without the halves of emoji that tokenizers refuse."""
    return _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def find_words(text: str, piece_starts: PieceStarts | None = None) -> Spans:
    """Each word's start and end in the text. Every character but white space is in one word.

    In a script without spaces, a word is a letter with its marks or, if they are given, an encoder's piece:
    the model has one state for a piece, and so could not tell its letters apart.
    """
    spans: list[tuple[int, int]] = []
    for match in _WORD.finditer(text):
        if not match.lastindex:
            spans.append(match.span())
            continue
        run = match[0]
        starts = {letter.start() for letter in _UNMARKED.finditer(run)}
        starts = starts.intersection(piece_starts(run)) if piece_starts else starts
        spans += pairwise(match.start() + at for at in sorted({0, *starts, len(run)}))
    return np.array(spans, dtype=np.int64).reshape(-1, 2)


def count_words(text: str) -> float:
    """Roughly: those that begin with a letter, where two letters of a script without spaces make one."""
    return len(re.findall(r"(?<!\S)[^\W\d]", text)) + len(_NOT_ALPHABETIC.findall(text)) / 2


def occurrences(text: str, term: str) -> list[tuple[int, int]]:
    """Where the term stands as whole words: as given, else in any case, else with an ending."""

    def is_edge(at: int) -> bool:
        return not (at > 0 and _IN_WORD.match(text, at - 1) and _IN_WORD.match(text, at))

    def has_ending(at: int) -> bool:
        """A plural's, or a Korean particle."""
        plural = _PLURAL.match(text, at)
        return is_edge(plural.end()) if plural else bool(_HANGUL.match(text, at))

    words = r"\s+".join(map(re.escape, term.split()))
    for ends, flags in ((is_edge, re.NOFLAG), (is_edge, re.IGNORECASE), (has_ending, re.IGNORECASE)):
        spans = (match.span() for match in re.finditer(words, text, flags))
        if found := [(start, end) for start, end in spans if is_edge(start) and ends(end)]:
            return found
    return []


def spell(text: str, words: Spans) -> list[str]:
    return [text[start:end] for start, end in words.tolist()]


def overlapping(units: Spans, spans: Spans) -> Spans:
    """For each span, the first and the last of the ordered `units` that it touches, else the next one."""
    first = np.minimum(units[:, 1].searchsorted(spans[:, 0], side="right"), len(units) - 1)
    last = units[:, 0].searchsorted(spans[:, 1], side="left") - 1
    return np.array([first, np.maximum(first, last)]).T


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
