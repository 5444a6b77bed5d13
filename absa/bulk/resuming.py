"""Continuing an output file. It is its own record of progress, so nothing can fall out of step."""

import logging
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import IO

from absa.bulk.writers import Writer
from absa.data.formats import stream_file
from absa.data.reading import Reading
from absa.data.records import LANGUAGE, UNSUPPORTED, Review
from absa.prediction import Model, judged
from kgembed import InputError

log = logging.getLogger(__name__)

_REDONE = 2  # a cut-off CSV row may look like a review of its own, after one that lacks its last aspects
_COMPARED = 32  # reviews that are answered again, to tell whether the model is the same
_CONFIDENCE_SLACK = 0.005
_LONGEST_REST = 1 << 28  # bytes


def continued(
    output: IO[bytes], name: str, reviews: Iterator[Review], model: Model, writer: Writer
) -> Iterator[bytes]:
    """What is still to be appended. Nothing is removed unless this very run would have written it."""
    foreign = InputError(f"{name} holds other work. Choose another --out, or replace it with --force.")
    output.seek(0)
    compared: list[tuple[Review, Review]] = []
    for earlier in _surely_whole(name, writer.format):
        review = next(reviews, None)
        if review is None or (review.aspects is not None and _spans(review) != _spans(earlier)):
            raise foreign
        content = writer(_as_answered(review, earlier))
        if output.read(len(content)) != content:
            raise foreign
        if earlier.aspects and len(compared) < _COMPARED:
            compared.append((review, earlier))
    again = model.stream(review for review, _ in compared)
    if not all(_agree(answer, earlier) for answer, (_, earlier) in zip(again, compared, strict=True)):
        raise foreign
    if writer.count:
        log.info("%s has the answers to %s reviews. Going on from there.", name, f"{writer.count:,}")

    end, records = output.tell(), map(writer, model.stream(reviews))
    rest, next_records = output.read(_LONGEST_REST).rstrip(b"\0"), list(islice(records, _REDONE + 2))
    # A confidence may differ in its last digit where the batches do.
    written, planned = (re.sub(rb"\.\d*", b".", part) for part in (rest, b"".join(next_records)))
    if not planned.startswith(written):
        raise foreign
    output.truncate(end)
    output.seek(end)
    yield from next_records
    yield from records


def _as_answered(review: Review, earlier: Review) -> Review:
    answers = earlier.aspects or ()
    aspects = (
        judged(aspect, answer.polarity, answer.extra.get("confidence"))
        for aspect, answer in zip(review.aspects or answers, answers, strict=True)
    )
    found = {name: earlier.extra[name] for name in (LANGUAGE, UNSUPPORTED) if name in earlier.extra}
    extra = {**review.extra, **{name: value for name, value in found.items() if name not in review.extra}}
    return replace(review, aspects=tuple(aspects), extra=extra)


def _surely_whole(name: str, format: str) -> Iterator[Review]:
    last: deque[Review] = deque()
    with suppress(InputError):  # at the place where it was cut off
        for review in stream_file(name, Reading(input_format=format)):
            last.append(review)
            if len(last) > _REDONE:
                yield last.popleft()


def _spans(review: Review) -> list[object]:
    return [aspect.span for aspect in review.aspects or ()]


def _agree(answer: Review, earlier: Review) -> bool:
    return _spans(answer) == _spans(earlier) and all(
        new.polarity == old.polarity
        and abs((new.extra["confidence"] or 0) - (old.extra.get("confidence") or 0)) < _CONFIDENCE_SLACK
        for new, old in zip(answer.aspects or (), earlier.aspects or (), strict=True)
    )
