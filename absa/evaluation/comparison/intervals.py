"""How sure a difference is, given that both the test sentences and the seeds are samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from absa.evaluation.comparison.cells import Prediction
from absa.records import LABELS, sentence_key
from absa.training.metrics import confusion_scores

RESAMPLES = 2000
_WEIGHTS_AT_A_TIME = 4_000_000

Scores = NDArray[np.float64]  # [1 + RESAMPLES]: on the test set as it is, then on each resample


def resampled_scores(predictions: Sequence[Prediction]) -> dict[str, Scores]:
    """All runs on one test set get the same resamples, which is what pairs them.

    The aspects of a sentence, and the variants of an ARTS example, go together, for their errors do.
    """
    has_variants = all(prediction.variant_of is not None for prediction in predictions)
    names = [p.variant_of if has_variants else sentence_key(p.text) for p in predictions]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    confusions = np.zeros((len(numbers), len(LABELS), len(LABELS)))
    for name, prediction in zip(names, predictions, strict=True):
        confusions[numbers[name], LABELS.index(prediction.gold), LABELS.index(prediction.polarity)] += 1
    is_all_right = confusions.trace(axis1=1, axis2=2) == confusions.sum((1, 2))
    counts = np.column_stack([confusions.reshape(len(numbers), -1), is_all_right])  # [groups, 9 + 1]

    rng, size = np.random.default_rng(0), len(counts)
    blocks: list[NDArray[Any]] = np.array_split(range(RESAMPLES), 1 + RESAMPLES * size // _WEIGHTS_AT_A_TIME)
    resampled = (rng.multinomial(size, np.full(size, 1 / size), len(block)) @ counts for block in blocks)
    totals = np.concatenate([counts.sum(0, keepdims=True), *resampled])
    scores = confusion_scores(totals[:, :-1].reshape(-1, len(LABELS), len(LABELS)))
    return scores | ({"all_variants_right": totals[:, -1] / size} if has_variants else {})


def difference(ours: Sequence[Scores], theirs: Sequence[Scores]) -> tuple[float, float, float]:
    """The mean over paired seeds, and its 95% interval.

    Each resample of the sentences is moved by a draw of the seeds' own error. That draw is from Student's t,
    because resampling three or five seeds gives an interval that is far too narrow.
    """
    differences = np.array(ours) - np.array(theirs)  # [seeds, 1 + RESAMPLES]
    observed, samples, seeds = differences[:, 0], differences[:, 1:].mean(0), len(differences)
    if seeds > 1:
        samples += (
            np.random.default_rng(1).standard_t(seeds - 1, RESAMPLES) * observed.std(ddof=1) / seeds**0.5
        )
    low, high = np.quantile(samples, [0.025, 0.975])
    return float(observed.mean()), float(low), float(high)
