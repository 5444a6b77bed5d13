"""The marks that a reader saved from a page. They are labelled records, so `fit` reads the same file."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Sequence

from absa.formats.readers import stream_file
from absa.records import Aspect, Opinion, require_labels
from absa.reporting.mentions import Found
from kgembed.common import InputError, store

log = logging.getLogger(__name__)

_TARGET = re.compile(r"([0-9a-f]{12}):(\d{1,9})-(\d{1,9}):(\d{1,9})-(\d{1,9})")


def text_key(text: str) -> str:
    """A review is known by its text, so a mark outlasts a sorted or a longer file."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6).hexdigest()


def target(text: str, start: int, end: int, first: int, last: int) -> str:
    """What a mark names in its field `corrects`: a review, and a phrase and an aspect in it."""
    return f"{text_key(text)}:{start}-{end}:{first}-{last}"


def _is_meant(marked: Sequence[int], found: Found) -> bool:
    """An adapted model may draw the edges elsewhere, so an overlap is enough."""
    overlaps = [
        marked[at] < end and start < marked[at + 1]
        for at, start, end in ((0, found[0], found[1]), (2, found[2], found[3]))
        if marked[at + 1] and end
    ]
    return all(overlaps) if overlaps else tuple(marked) == found[:4]


class Corrections:
    def __init__(self, paths: Sequence[store.PathLike]) -> None:
        self._marks: dict[str, dict[tuple[int, ...], Aspect | Opinion]] = defaultdict(dict)
        self._used: set[object] = set()
        for review in (review for path in paths for review in stream_file(path)):
            named = _TARGET.fullmatch(str(review.extra.get("corrects")))
            if not named or not (answers := review.opinions or review.aspects):
                raise InputError(
                    f"{review.place}: this is no correction. Give the file that a report's page saved."
                )
            require_labels([review])
            self._marks[named[1]][tuple(map(int, named.groups()[1:]))] = answers[0]

    def __call__(self, text: str, found: list[Found]) -> list[Found]:
        if not self._marks or (key := text_key(text)) not in self._marks:
            return found
        for spans, mark in self._marks[key].items():
            for at, row in enumerate(found):
                if _is_meant(spans, row):
                    self._used.add((key, spans))
                    topic = mark.topic if isinstance(mark, Opinion) and mark.topic else row[5]
                    found[at] = (*row[:4], mark.polarity or row[4], topic, None)
        return found

    def conclude(self) -> int:
        """How many were applied."""
        if unused := sum(map(len, self._marks.values())) - len(self._used):
            log.warning("%s corrections match no opinion in these reviews.", f"{unused:,}")
        return len(self._used)
