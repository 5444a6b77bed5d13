"""pandas DataFrames, in and out. Nothing here imports pandas before a frame is asked for."""

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

from absa.formats.given import from_records
from absa.formats.sheets import Sheet, plain
from absa.formats.writers import answer_rows
from kgembed.common import InputError

if TYPE_CHECKING:
    import pandas as pd

NAME = "DataFrame"
_LEFT_OUT = "absa: reviews without a row"
_ANSWERS = (
    "aspect",
    "start",
    "end",
    "phrase",
    "phrase_start",
    "phrase_end",
    "polarity",
    "confidence",
    "topic",
)


def is_frame(data: object) -> "TypeGuard[pd.DataFrame]":
    return (pandas := sys.modules.get("pandas")) is not None and isinstance(data, pandas.DataFrame)


def as_sheet(frame: "pd.DataFrame") -> Sheet:
    """A named index is a column. Any index is also the rows' `id`, unless a column has that name."""
    names, columns = [*map(str, frame.columns)], [column for _, column in frame.items()]
    index = frame.index.to_flat_index().to_series()
    for name in (frame.index.name, "id"):
        if name is not None and str(name).lower() not in map(str.lower, names):
            names, columns = [*names, str(name)], [*columns, index]
    rows = zip(*(column.astype(object).where(column.notna(), None) for column in columns), strict=True)
    return Sheet(NAME, names, ((f"{NAME}, row {at}", [*map(plain, row)]) for at, row in enumerate(rows)))


def require_all_reviews(frame: "pd.DataFrame") -> None:
    if count := frame.attrs.get(_LEFT_OUT):
        raise InputError(
            f"This frame lacks the {count:,} reviews without an opinion, so its shares would be too high. "
            "Give the records that `to_frame` was given."
        )


def to_frame(records: Iterable[Mapping[str, Any]]) -> "pd.DataFrame":
    """A row for each opinion, with its review's fields; from a model without opinions, for each aspect.

    Args:
        records: What `Model.predict` returned. One without an `id` gets its position, counted from 0.
    """
    import pandas as pd

    rows, without = [], 0
    for at, review in enumerate(from_records(records)):
        record = {"id": at} | review.to_record()
        shared = {
            f"input_{name}" if name in _ANSWERS else name: value
            for name, value in record.items()
            if name not in ("aspects", "opinions")
        }
        own = [
            shared | aspect | opinion | {"aspect": aspect.get("term")}
            for aspect, opinion in answer_rows(review)
            if opinion or review.opinions is None
        ]
        rows += own
        without += not own
    frame = pd.DataFrame(rows)
    others = [name for name in frame.columns if name not in (*_ANSWERS, "term")] or ["id", "text"]
    frame = frame.reindex(columns=[*others, *_ANSWERS])
    frame = frame.astype({name: "Int64" for name in _ANSWERS if name.endswith(("start", "end"))})
    frame.attrs[_LEFT_OUT] = without
    return frame
