"""`absa report`: reviews, or their predictions, to one page and to a table."""

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from absa.formats import frames
from absa.formats.readers import Data, stream_data
from absa.formats.reading import Reading
from absa.formats.topic_list import Topics, read_topics
from absa.records import with_numbered_labels
from absa.reporting import dates
from absa.reporting.answering import Answerer
from absa.reporting.corrections import Corrections
from absa.reporting.gathering import BLANK, USE_OTHER, Asked, add_answers, gather
from absa.reporting.mentions import Mentions
from absa.reporting.terms import TermRules, read_overrides
from absa.training import starter
from kgembed.common import InputError, devices, errors, outputs, store, textfiles
from kgembed.common.store import is_path

if TYPE_CHECKING:
    from absa.reporting.result import Report

log = logging.getLogger(__name__)


def report(
    predictions: Data,
    *,
    out: store.PathLike | None = None,
    by: str | Sequence[str] = (),
    date: str | None = None,
    date_order: str | None = None,
    period: str | None = None,
    rating: str | None = None,
    id_column: str | None = None,
    model: store.PathLike | None = None,
    topics: Topics | None = None,
    device: str = "auto",
    any_language: bool = False,
    corrections: store.PathLike | Sequence[store.PathLike] = (),
    terms: store.PathLike | None = None,
    synonyms: bool = True,
    kge: store.PathLike | None = None,
    min_confidence: float | None = None,
    mask: bool = True,
    text_column: str | Sequence[str] | None = None,
    sheet: str | None = None,
    encoding: str = textfiles.UTF8,
    input_format: str | None = None,
    csv: store.PathLike | None = None,
    title: str = "What customers praise and complain about",
    force: bool = False,
) -> "Report":
    """The report, which a notebook shows. With `out` it is written, and is that file's path too.

    Args:
        predictions: Reviews, with or without answers: a file, a DataFrame, records or texts.
        out, csv: The page, or only the table if it ends in .csv; the table as well.
        title, force: The page's heading; whether to replace files.
        by, date, rating, id_column: The columns of groups, of dates, of stars, and of the rows' names.
        date_order, period: dmy, mdy or ymd, where the dates do not show it; from day to year.
        model, topics: As in `load`; by default the starter. With either, given answers are not used.
        device, any_language: As in `load`.
        corrections: Files of marks that a page saved.
        terms, synonyms, kge: What joins aspects: a CSV file, WordNet, and your own graph.
        min_confidence: A less sure answer counts as neutral. By default every opinion counts.
        mask: Hide e-mail addresses and phone numbers in the page.
        text_column, sheet, encoding, input_format: As in `predict`.
    """
    # Predictions take long, so all that can be refused now is.
    marks = [corrections] if is_path(corrections) else list(corrections)  # type: ignore[arg-type]
    targets = [Path(path) for path in (out, csv) if path]
    _require_writable(targets, [*filter(is_path, (predictions, terms, topics, *marks))], force)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence must be from 0 to 1, not {min_confidence}.")
    order = date_order and errors.choose("date order", date_order, dates.ORDERS)
    unit = period and errors.choose("period", period, dates.PERIODS)
    rules = TermRules(read_overrides(terms) if terms else {}, synonyms, kge)
    if kge:
        store.open_artifact(kge, "kge", "graph")
    if frames.is_frame(predictions):
        frames.require_all_reviews(predictions)
    starter.require_model(model or starter.NAME)
    examples = None if topics is None else read_topics(topics)
    device = device if device == "auto" else devices.choose_device(device)
    correct = Corrections(marks)

    reading = Reading(
        *(True, True, text_column, sheet, encoding, input_format),
        may_be_cut=False,
        trusts_confidence=min_confidence is not None,
    )
    columns = [by] if isinstance(by, str) else by
    asked = Asked(columns, date, order, rating, id_column, mask, bool(model or examples))
    reviews = with_numbered_labels(stream_data(predictions, reading))
    with _uncollected():
        source, pending = gather(reviews, asked, Mentions(min_confidence, mask), correct)
    source.skipped = reading.skipped = reading.skipped + source.skipped
    reading.conclude(len(source.left_out))
    add_answers(source, pending, Answerer(model or starter.NAME, examples, device, any_language), correct)
    del pending

    from absa.reporting import result, tables
    from absa.reporting.tally import Tally

    with _uncollected():
        tally = Tally(source, rules, bool(examples), unit)
    facts = {"title": title, "mask": mask, "min_confidence": min_confidence, "corrected": correct.conclude()}
    facts["file"] = Path(predictions).name if is_path(predictions) and predictions != "-" else ""
    made = result.SavedReport(out) if out else result.Report()
    made.findings = result.Findings(tally, facts)
    for path in targets:
        is_page = path == Path(out or "") and path.suffix.lower() != ".csv"
        outputs.write_whole(path, made.findings.page if is_page else tables.as_csv(made.counts))
    log.info("%s reviews, %s topics.", f"{tally.is_counted.sum():,}", f"{len(tally.topics):,}")
    if count := sum(reason not in ("", BLANK) for reason in source.left_out):
        log.warning(
            "%s reviews are left out, for the model cannot read their language. %s", f"{count:,}", USE_OTHER
        )
    return made


@contextmanager
def _uncollected() -> Iterator[None]:
    """For work that makes millions of objects and no cycles. Looking for those would take a seventh of it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _require_writable(targets: list[Path], sources: list[store.PathLike], force: bool) -> None:
    read = {Path(path).resolve() for path in sources}
    if len({path.resolve() for path in targets} - read) < len(targets):
        raise InputError("--out, --csv and the input must be different files.")
    for path in targets:
        outputs.require_apart(path, *sources)
        outputs.require_replaceable(path, force)
        path.parent.mkdir(parents=True, exist_ok=True)
