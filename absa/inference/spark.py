"""Predicting on Apache Spark. The model travels to the workers, so they need no files and no network."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from absa.formats import columns
from absa.formats.reading import SAMPLE, Reading
from absa.formats.topic_list import Topics
from absa.inference.prediction import Model, load
from absa.records import Review
from absa.training import starter
from kgembed.common import InputError, store

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_SPAN = [("start", pa.int32()), ("end", pa.int32())]
_ANSWER = [*_SPAN, ("polarity", pa.string()), ("confidence", pa.float64())]
_TERM = ("term", pa.string())
_OPINION = [("phrase", pa.string()), *_ANSWER, ("topic", pa.string()), ("aspect", pa.struct([_TERM, *_SPAN]))]
_ANSWERS = pa.struct(
    [
        ("aspects", pa.list_(pa.struct([_TERM, *_ANSWER]))),
        ("opinions", pa.list_(pa.struct(_OPINION))),
        ("unsupported_language", pa.string()),
        ("language", pa.string()),
    ]
)


def _answer(model: Model, texts: Any) -> Any:
    answered = model.stream((Review(text or "") for text in texts.to_pylist()), is_urgent=False)
    return pa.array((review.to_record() for review in answered), _ANSWERS)


def predict_spark(
    reviews: "DataFrame",
    model: store.PathLike | Model = starter.NAME,
    *,
    text_column: str | Sequence[str] | None = None,
    topics: Topics | None = None,
    any_language: bool = False,
) -> "DataFrame":
    """The Spark DataFrame with the columns `aspects`, `opinions`, `unsupported_language` and `language`.

    Args:
        reviews: With a review in each row.
        model: What `fit` or `load` returned, or the name of a starter.
        text_column: The column of reviews; or several, which are joined in a new column `text`.
        topics, any_language: As in `load`.
    """
    from pyspark.sql import DataFrame, functions
    from pyspark.sql.pandas.types import from_arrow_type

    if not isinstance(reviews, DataFrame):
        raise InputError(f"Expected a Spark DataFrame, and got {type(reviews).__name__}.")
    names, reading = reviews.columns, Reading(True, text_column=text_column)
    sample = [] if text_column or "text" in names else [*map(list, reviews.head(SAMPLE))]
    chosen = [names[at] for at in columns.choose_text(names, sample, reading, "DataFrame")]
    ours = {"aspects", "opinions", "unsupported_language", *["text"] * (len(chosen) > 1)}
    if taken := [name for name in names if name.lower() in ours]:
        raise InputError(f"The DataFrame has a column {taken[0]!r} already. Rename it, or drop it.")
    if isinstance(model, Model) and (topics is not None or any_language):
        raise InputError("This model is loaded. Give `topics` and `any_language` to `load`.")
    if not isinstance(model, Model):
        model = load(model, topics=topics, device="cpu", any_language=any_language)
    model.check(Review("A review", place="DataFrame"))

    def column(name: str) -> Any:
        return reviews[f"`{name.replace('`', '``')}`"]

    text, *others = (column(name).cast("string") for name in chosen)
    added = []
    if others:  # as `columns.joined` does
        text = functions.concat_ws(
            "\n", *(functions.when(one.rlike(r"(?U)\S"), one) for one in (text, *others))
        )
        added.append(text.alias("text"))
    # A worker keeps a broadcast value, so it loads the model once for all its tasks.
    sent = reviews.sparkSession.sparkContext.broadcast(model)
    udf = functions.arrow_udf(lambda texts: _answer(sent.value, texts), from_arrow_type(_ANSWERS))  # type: ignore[call-overload]
    # Else Spark would be free to predict once for a filter, and again for the result.
    answered = reviews.select("*", *added, udf.asNondeterministic()(text).alias("absa answers"))
    fields = [name for name in _ANSWERS.names if name not in map(str.lower, names)]
    return answered.select("*", *(answered["absa answers"][name].alias(name) for name in fields)).drop(
        "absa answers"
    )
