"""Scoring a stored model on labelled data."""

from absa.data.datasets import open_dataset, read_examples
from absa.metrics import polarity_scores
from kgembed import store


def evaluate(model: store.PathLike, data: store.PathLike, *, device: str = "auto") -> dict[str, float]:
    """`accuracy` and `macro_f1` on the given aspects, each scored once, and the number of `aspects`."""
    store.open_artifact(model, "model")
    reviews = read_examples([open_dataset(data)])

    from absa.prediction import load  # loads torch, which a mistyped path should not wait for

    return polarity_scores(
        (gold.polarity, predicted.polarity)
        for review, answer in zip(reviews, load(model, device=device).stream(reviews), strict=True)
        for gold, predicted in zip(review.aspects or (), answer.aspects or (), strict=True)
        if gold.is_example
    )
