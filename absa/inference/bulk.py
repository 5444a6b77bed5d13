"""`absa predict`: a file of any size through a model, a part at a time."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

from absa.formats.frames import is_frame
from absa.formats.readers import Data, stream_data
from absa.formats.reading import Reading
from absa.formats.topic_list import Topics, read_topics
from absa.formats.writers import Writer, choose_writer
from absa.records import Review
from absa.training import starter
from kgembed.common import devices, outputs, store, textfiles
from kgembed.common.progress import Advance, progress
from kgembed.common.store import is_path

log = logging.getLogger(__name__)


def predict(
    model: store.PathLike,
    file: Data = "-",
    *,
    out: store.PathLike | None = None,
    format: str | None = None,
    text_column: str | Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str = textfiles.UTF8,
    input_format: str | None = None,
    topics: Topics | None = None,
    find: bool = False,
    strict: bool = False,
    force: bool = False,
    device: str = "auto",
    full_precision: bool = False,
    any_language: bool = False,
) -> None:
    """Answer the reviews of a file, to standard output or to `out`. An unfinished `out` is continued.

    Args:
        model: What `fit` returned, or `starter`.
        file, text_column, sheet: The reviews, a DataFrame, or `-`; their column or columns; their sheet.
        out, format, force: The file to write; jsonl or csv; whether to replace it and not continue it.
        encoding, input_format: Those of the input; by default UTF-8, and by the file's name.
        find: Find the aspects also where the records give some.
        strict: Stop at a row that cannot be read, and do not skip it.
        topics, device, full_precision, any_language: As in `load`.
    """
    target = None if out in (None, "-") else Path(out or "")
    writer, device = choose_writer(format, target), devices.choose_device(device)
    reading = Reading(True, not strict, text_column, sheet, encoding, input_format)
    outputs.require_apart(target or Path("/dev/stdout"), *filter(is_path, (file, topics)))
    starter.require_model(model)
    examples = None if topics is None else read_topics(topics)
    total = None
    if is_frame(file) or (is_path(file) and file != "-" and (Path(file).is_file() or Path(file).is_dir())):
        # Reading is far quicker than answering, so a fault anywhere in the file stops it before any answer.
        total = writer.prepare(stream_data(file, replace(reading)))
        reading.is_quiet = True

    with progress("Predicting", total, "reviews") as advance:
        reviews = _with_skipped(stream_data(file, reading), reading)
        first = list(islice(reviews, writer.looks_ahead))  # a pipe, too, is refused before the model loads
        if not first:
            reading.conclude(0)
        if total is None:
            writer.prepare(first)

        from absa.inference.prediction import load
        from absa.inference.resuming import Progress, continued

        opened = load(
            model, topics=examples, device=device, full_precision=full_precision, any_language=any_language
        )
        writer.has_opinions = opened.featuriser.config.opinions
        reviews = chain(first, reviews)
        reviews = (replace(review, aspects=None) for review in reviews) if find else reviews
        if target is None or (target.exists() and not target.is_file()):  # a pipe or a device
            with target.open("wb") if target else nullcontext(sys.stdout.buffer) as output:
                _write(map(writer, opened.stream(reviews)), output, writer, advance)
        else:
            with outputs.locked(target), target.open("w+b" if force else "a+b") as output:
                identity = (
                    starter.open_model(model).as_input("").sha256,
                    writer.header,
                    full_precision,
                    any_language,
                    examples,
                )
                sidecar = Progress(target, identity)
                _write(continued(output, sidecar, reviews, opened, writer), output, writer, advance)
                sidecar.finish()
    _report_unsupported(writer.unsupported, writer.count)
    reading.conclude(writer.count)


def _write(records: Iterable[bytes], output: IO[bytes], writer: Writer, advance: Advance) -> None:
    """Until the last record is out, the output ends inside one. So a reader can tell a failed run."""
    held, done = b"", 0
    for record in records:
        output.write(held + record[:1])
        output.flush()
        advance(writer.count - done)  # which counts the answers of an earlier run too
        held, done = record[1:], writer.count
    output.write(held)
    output.flush()


def _with_skipped(reviews: Iterator[Review], reading: Reading) -> Iterator[Review]:
    """The rows that are skipped are counted on a review near them, so that a report learns of them."""
    held, told = next(reviews, None), 0
    while held:
        following = next(reviews, None)
        if count := reading.skipped - told:
            held = replace(held, skipped_rows=held.skipped_rows + count)
        told = reading.skipped
        yield held
        held = following


def _report_unsupported(languages: Counter[str], reviews: int) -> None:
    if languages:
        log.warning(
            "%s of %s reviews are in a language that this model cannot read, and have no answer: %s. %s",
            *(f"{languages.total():,}", f"{reviews:,}"),
            ", ".join(f"{code} {count:,}" for code, count in languages.most_common()),
            f"The model {starter.MULTILINGUAL} reads other languages.",
        )
