"""`absa predict`: a file of any size through a model, a part at a time."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

from tqdm import tqdm

from absa import starter
from absa.bulk.writers import choose_writer
from absa.data.formats import read_stream
from absa.data.reading import Reading
from absa.data.records import Review
from kgembed import InputError, store, textfiles

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 60


def predict(
    model: store.PathLike,
    file: store.PathLike = "-",
    *,
    out: store.PathLike | None = None,
    format: str | None = None,
    text_column: str | None = None,
    sheet: str | None = None,
    find: bool = False,
    strict: bool = False,
    force: bool = False,
    device: str = "auto",
    full_precision: bool = False,
) -> None:
    """Answer the reviews of a file, to standard output or to `out`. An unfinished `out` is continued."""
    target = None if out in (None, "-") else Path(out or "")
    writer = choose_writer(format, target)
    starter.require_model(model)
    if target and target.exists() and file != "-" and target.samefile(file):
        raise InputError(f"--out {target} is the input. Choose another.")
    reading = Reading(takes_raw_text=True, skips_faults=not strict, text_column=text_column, sheet=sheet)
    with textfiles.open_input(file) as stream:
        reviews = read_stream(stream, "stdin" if file == "-" else str(file), reading)
        first = list(
            islice(reviews, writer.looks_ahead)
        )  # an unreadable file is refused before the model loads
        if not first:
            reading.conclude(0)
        writer.prepare(first)

        from absa.bulk.resuming import continued
        from absa.prediction import load

        opened = load(model, device=device, full_precision=full_precision)
        reviews = _with_progress(chain(first, reviews), stream, reading)
        reviews = (replace(review, aspects=None) for review in reviews) if find else reviews
        if target is None or (target.exists() and not target.is_file()):  # a pipe or a device
            with target.open("wb") if target else nullcontext(sys.stdout.buffer) as output:
                _write(map(writer, opened.stream(reviews)), output)
        else:
            with store.locked(target), target.open("w+b" if force else "a+b") as output:
                _write(continued(output, str(target), reviews, opened, writer), output)
    reading.conclude(writer.count)


def _write(records: Iterator[bytes], output: IO[bytes]) -> None:
    for record in records:
        output.write(record)
        output.flush()


def _with_progress(reviews: Iterator[Review], stream: IO[bytes], reading: Reading) -> Iterator[Review]:
    """A bar on a terminal, and now and then a line in a log."""
    size = 0
    if stream.seekable() and not reading.rows:
        position, size = stream.tell(), stream.seek(0, 2)
        stream.seek(position)
    said = time.monotonic()
    with tqdm(total=reading.rows, unit=" reviews", leave=False, disable=None, delay=1, smoothing=0) as bar:
        for count, review in enumerate(reviews, start=1):
            yield review
            bar.update()
            if size and count % 1000 == 0:
                bar.total = round(count * size / stream.tell())
            if bar.disable and time.monotonic() > said + _SECONDS_BETWEEN_LINES:
                said = time.monotonic()
                log.info("%s reviews so far.", f"{count:,}")
