"""Research formats that give words and not text: KGAN's, DualGCN's and PyABSA's.

The text is the words joined by spaces.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

from absa.formats.locating import make_review
from absa.records import Aspect, Review, merge_repeats
from kgembed.common import InputError, textfiles

Span = tuple[int, int, str]  # first word, end word (excluded), label

_KGAN_MARK = re.compile(r"(.+)/([pn0])")
_PYABSA_LINE = re.compile(r"(.*\S)\s+(O|[BI]-ASP)\s+(\S+)\s*")
_KGAN_LABELS = {"p": "positive", "n": "negative", "0": "neutral"}
_PYABSA_UNLABELLED = ("-100", "-999")


def kgan_share(lines: list[str]) -> float:
    """Raw reviews have "p/n" and "24/0" too, so most lines must mark a real word."""
    marked = [[mark[1] for word in line.split() if (mark := _KGAN_MARK.fullmatch(word))] for line in lines]
    has_words = 2 * sum(any(len(word) > 2 and word.isalpha() for word in own) for own in marked) >= len(lines)
    return has_words * sum(map(bool, marked)) / len(lines)


def pyabsa_share(lines: list[str]) -> float:
    return sum(bool(re.search(r"\s(O\s+-(1|100|999)|[BI]-ASP\s+\S+)\s*$", line)) for line in lines) / len(
        lines
    )


def placed_lines(file: textfiles.TextFile) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(textfiles.split_lines(file.text()), start=1):
        yield f"{file.name}:{number}", line


class Words:
    """A sentence that was given as words."""

    def __init__(self, words: Sequence[str], place: str) -> None:
        self.text, self._place = " ".join(words), place
        self._starts = [0, *accumulate(len(word) + 1 for word in words)]

    def term(self, first: int, end: int, label: str | None = None) -> Aspect:
        if not 0 <= first < end < len(self._starts):
            raise InputError(
                f"{self._place}: a span covers words {first} to {end - 1}, and the sentence has "
                f"{len(self._starts) - 1}. Count words from 0."
            )
        start, stop = self._starts[first], self._starts[end] - 1
        return Aspect(self.text[start:stop], start, stop, label, place=self._place)


def _review(words: Sequence[str], spans: Iterable[Span], place: str, is_exhaustive: bool = True) -> Review:
    sentence = Words(words, place)
    aspects = [sentence.term(*span) for span in spans]
    return make_review(sentence.text, aspects, {}, place, exhaustive=None if is_exhaustive else False)


def read_kgan(file: textfiles.TextFile) -> list[Review]:
    """`the battery/p life/p is good`. Only the ending goes, so "pizza/p" keeps all its letters."""
    reviews = []
    for place, line in placed_lines(file):
        # The authors' files have no-break spaces inside words.
        marks = [(word, _KGAN_MARK.fullmatch(word)) for word in re.findall(r"[^ \t]+", line)]
        spans, first = [], 0
        for label, run in groupby(mark and mark[2] for _, mark in marks):
            end = first + len(list(run))
            spans += [(first, end, _KGAN_LABELS[label])] if label else []
            first = end
        if marks and not spans:
            raise InputError(
                f"{place}: no word ends in /p, /n or /0. Mark the aspect's words, or drop the line."
            )
        if marks:
            reviews.append(_review([mark[1] if mark else word for word, mark in marks], spans, place, False))
    return merge_repeats(reviews)


def read_pyabsa(file: textfiles.TextFile) -> list[Review]:
    """A word, its tag and its label on each line. A sentence is repeated for each aspect that has a label."""
    reviews = []
    for is_sentence, group in groupby(placed_lines(file), key=lambda placed: bool(placed[1].strip())):
        if not is_sentence:
            continue
        lines, words = list(group), list[str]()
        spans: list[Span] = []
        for place, line in lines:
            if not (match := _PYABSA_LINE.fullmatch(line)):
                raise InputError(
                    f"{place}: expected a word, then O, B-ASP or I-ASP, then a polarity or -100."
                )
            word, tag, label = match.groups()
            if tag == "I-ASP" and spans and spans[-1][1:] == (len(words), label):
                spans[-1] = spans[-1][0], len(words) + 1, label
            elif tag != "O":
                spans.append((len(words), len(words) + 1, label))
            words.append(word)
        reviews.append((words, [span for span in spans if span[2] not in _PYABSA_UNLABELLED], lines[0][0]))
    return merge_repeats(_review(*parts, is_exhaustive=False) for parts in reviews)


def from_dualgcn(record: Any, place: str) -> Review:
    """Its `token` and `aspects`. The parse in the file is not used, so that all data is parsed alike."""
    try:
        words = [word + "" for word in record["token"]]
        spans = [(int(item["from"]), int(item["to"]), str(item["polarity"])) for item in record["aspects"]]
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f'{place}: expected a "token" list of words, and "aspects" with "from", "to" and "polarity".'
        ) from error
    return _review(words, spans, place)
