"""Scoring a network on labelled features, and calibrating it on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from absa.features.passages import Features, Matrix, Passage, Target
from absa.models.runtime import Calibration, Runtime
from absa.models.tagging import NO_LABEL, softmax
from absa.training.metrics import f1, polarity_scores
from absa.training.opinion_scores import OpinionScores, best_threshold

_TEMPERATURES = np.geomspace(1 / 4, 16, 241)


@dataclass(frozen=True)
class Examples:
    features: Features
    labels: dict[tuple[int, int], int]  # by review and aspect; a conflict has none
    # Neither of these is among the features' passages.
    synthetic: Sequence[Sequence[Passage]] = ()  # those of each label
    rehearsal: Sequence[Passage] = ()  # without labels
    topics: Sequence[str] = ()  # the network's

    def label(self, target: Target) -> int:
        return self.labels.get(target.source, NO_LABEL) if target.source else NO_LABEL


class Evaluation:
    """A network's predictions on labelled examples, from which come its scores and its calibration."""

    def __init__(self, runtime: Runtime, examples: Examples) -> None:
        self._calibration = runtime.calibration
        self._answers: list[tuple[int, Matrix]] = []
        self._gold_spans = 0
        self._proposed: list[tuple[float, bool]] = []  # each span's probability, and whether it is right
        self._opinions = OpinionScores(examples.topics)
        for answers, proposals, sentences in runtime.examine(examples.features):
            self._opinions.add(sentences, proposals)
            labelled = ((examples.label(answer.target), answer.logits) for answer in answers)
            self._answers += [(label, logits) for label, logits in labelled if label != NO_LABEL]
            for passage, spans in proposals:
                if passage.is_exhaustive:
                    gold = {(target.first_word, target.last_word) for target in passage.targets}
                    self._gold_spans += len(gold)
                    self._proposed += [(span.probability, span[1:] in gold) for span in spans]

    def _extraction_f1(self, threshold: float) -> float:
        kept = [is_right for probability, is_right in self._proposed if probability >= threshold]
        return f1(sum(kept), len(kept), self._gold_spans)

    def scores(self) -> dict[str, float]:
        scores = polarity_scores((label, int(logits.argmax())) for label, logits in self._answers)
        if self._gold_spans:
            scores["extraction_f1"] = self._extraction_f1(self._calibration.threshold)
        return scores | self._opinion_scores

    @cached_property
    def _opinion_scores(self) -> dict[str, float]:
        return self._opinions.scores(self._calibration)

    @cached_property
    def _calibrated(self) -> tuple[float, float]:
        """The temperature that fits best, and the Brier score at it."""
        if not self._answers:
            return self._calibration.temperature, 0.0
        labels, logits = map(np.array, zip(*self._answers, strict=True))
        is_gold = labels[:, None] == np.arange(logits.shape[1])

        def probabilities(temperature: float) -> Matrix:
            return softmax(logits.astype(float) / temperature)

        def loss(temperature: float) -> float:
            # The second term holds it near 1 where a few answers, all right, would send it to 0.
            return -np.log(probabilities(temperature)[is_gold] + 1e-12).sum() + 2 * np.log(temperature) ** 2

        best = float(min(_TEMPERATURES, key=loss))
        return best, float(((probabilities(best) - is_gold) ** 2).sum(1).mean())

    @property
    def brier(self) -> float:
        """The mean squared error of the calibrated probabilities, from 0 to 2."""
        return self._calibrated[1]

    @property
    def merit(self) -> float:
        """What chooses an epoch. Each aspect counts alike, where macro-F1 lets a rare label's few decide."""
        return (
            self._extraction_f1(self._calibration.threshold) - self.brier + sum(self._opinion_scores.values())
        )

    def calibration(self) -> Calibration:
        threshold = self._calibration.threshold
        threshold = best_threshold(self._extraction_f1, self._gold_spans, threshold)
        own = replace(self._calibration, temperature=round(self._calibrated[0], 3), threshold=threshold)
        return self._opinions.calibrated(own)
