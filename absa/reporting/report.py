"""`absa report`: predictions to one page, and to a table."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from absa.formats.readers import stream_file
from absa.formats.reading import Reading
from absa.records import from_records
from absa.reporting.mentions import Asked, collect
from absa.reporting.months import ORDERS
from absa.reporting.topics import choose_topics, read_overrides
from kgembed.common import InputError, errors, outputs, store, textfiles

log = logging.getLogger(__name__)

_LEAST_CONFIDENCE = 0.7


def report(
    predictions: store.PathLike | Iterable[Mapping[str, Any]],
    *,
    out: store.PathLike,
    by: str | Sequence[str] = (),
    date: str | None = None,
    date_order: str | None = None,
    id_column: str | None = None,
    terms: store.PathLike | None = None,
    min_confidence: float | None = None,
    mask: bool = True,
    encoding: str = textfiles.UTF8,
    input_format: str | None = None,
    synonyms: bool = True,
    kge: store.PathLike | None = None,
    csv: store.PathLike | None = None,
    title: str = "What customers praise and complain about",
    force: bool = False,
) -> Path:
    """Write the page, or only the table if `out` ends in .csv, and return its path.

    Args:
        predictions: A file of them, or what `Model.predict` returned.
        out, csv, title, force: The page; a table of the counts; the heading; whether to replace files.
        by, date, id_column: The columns to break counts down by, of the dates, and of the rows' names.
        date_order: dmy, mdy or ymd, where the dates do not show it.
        terms, synonyms, kge: What joins terms into topics: a CSV file, WordNet, and your own graph.
        min_confidence: A less sure answer counts as neutral. By default 0.7, for aspects without an opinion.
        mask: Hide e-mail addresses and phone numbers in the page.
        encoding, input_format: Those of the input; by default UTF-8, and by the file's name.
    """
    # In a pipe the predictions take long and are not kept, so all that can be refused now is.
    page = None if Path(out).suffix.lower() == ".csv" else Path(out)
    targets = [Path(path) for path in (out, csv) if path]
    sources = [source for source in (predictions, terms) if isinstance(source, str | os.PathLike)]
    if len({Path(path).resolve() for path in [*targets, *sources]}) < len(targets) + len(sources):
        raise InputError("--out, --csv and the input must be different files.")
    for path in targets:
        outputs.require_apart(path, *sources)
        outputs.require_replaceable(path, force)
        path.parent.mkdir(parents=True, exist_ok=True)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence must be from 0 to 1, not {min_confidence}.")
    order = date_order and errors.choose("date order", date_order, ORDERS)
    overrides = read_overrides(terms) if terms else {}
    reading = Reading(
        skips_faults=True,
        encoding=encoding,
        input_format=input_format,
        may_be_cut=False,
        trusts_confidence=min_confidence is not None,
    )
    if isinstance(predictions, str | os.PathLike) and predictions != "-":
        Path(predictions).stat()
    if kge:
        store.open_artifact(kge, "kge", "graph")

    reviews = (
        stream_file(predictions, reading)
        if isinstance(predictions, str | os.PathLike)
        else from_records(predictions)
    )
    asked = Asked(
        [by] if isinstance(by, str) else by,
        date,
        order,
        id_column,
        mask,
        _LEAST_CONFIDENCE if min_confidence is None else 0,
    )
    mentions = collect(reviews, asked)
    mentions.skipped = reading.skipped = reading.skipped + mentions.skipped
    reading.conclude(len(mentions.texts) + mentions.blank + mentions.unsupported.total())

    from absa.reporting import rendering
    from absa.reporting.tally import Tally

    topics = choose_topics(mentions.term_counts(), overrides, synonyms, kge)
    tally = Tally(mentions, topics, _LEAST_CONFIDENCE if min_confidence is None else min_confidence)
    for path in targets:
        outputs.write_whole(
            path, rendering.page(tally, title, mask) if path == page else rendering.table(tally)
        )
    log.info("%s reviews, %s topics.", f"{len(mentions.texts):,}", f"{len(tally.topics):,}")
    if count := mentions.unsupported.total():
        log.warning("%s reviews are left out, for the model cannot read their language.", f"{count:,}")
    return Path(out)
