"""Scoring a stored model on labelled data."""

import logging

from absa import overlap
from absa.data.datasets import open_dataset, read_examples
from absa.metrics import all_variants_right, describe_collapse, polarity_scores
from kgembed import store

log = logging.getLogger(__name__)

_FEWEST_TO_JUDGE = 20  # aspects; fewer may all get one label by chance


def evaluate(model: store.PathLike, data: store.PathLike, *, device: str = "auto") -> dict[str, float]:
    """`accuracy` and `macro_f1` on the given aspects, each scored once, and the number of `aspects`.

    Where every record says whose variant it is, as in ARTS, also `all_variants_right`.
    """
    artifact = store.open_artifact(model, "model")
    dataset = open_dataset(data)
    reviews = read_examples([dataset])
    overlap.warn(dataset.inputs[0].name, (review.text for review in reviews), overlap.load_seen(artifact))

    from absa.prediction import load  # loads torch, which a mistyped path should not wait for

    sources, pairs = [], []
    for review, answer in zip(reviews, load(model, device=device).stream(reviews), strict=True):
        for gold, predicted in zip(review.aspects or (), answer.aspects or (), strict=True):
            if gold.is_example:
                sources.append(review.variant_of)
                pairs.append((gold.polarity, predicted.polarity))
    if len(pairs) >= _FEWEST_TO_JUDGE and (collapse := describe_collapse(pairs)):
        log.warning("On this data, %s", collapse)
    robustness = {} if None in sources else {"all_variants_right": all_variants_right(sources, pairs)}
    return polarity_scores(pairs) | robustness
