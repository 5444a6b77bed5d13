"""Scoring a network's opinions on labelled features, and choosing its thresholds there."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from absa.features.passages import Passage
from absa.models.opinions import Sentence
from absa.models.runtime import Calibration, Proposal
from absa.models.tagging import LEAST_PROBABILITY, NO_LABEL, Span
from absa.records import LABELS
from absa.training.metrics import BY_SENTENCE, f1, set_f1

_THRESHOLDS = np.linspace(LEAST_PROBABILITY, 0.8, 16)
_SLACK = 0.005  # of an F1. Gold data misses opinions more often than it invents them
_FEWEST = 100  # gold answers; fewer would choose a threshold by luck


def best_threshold(score: Callable[[float], float], gold: int, default: float, slack: float = 0) -> float:
    """The lowest whose score is within `slack` of the best."""
    if gold < _FEWEST:
        return default
    # Smoothed, for the curve is flat and noisy at its top.
    scores = np.convolve([*map(score, _THRESHOLDS)], np.ones(5) / 5, "valid")
    return round(float(_THRESHOLDS[2 + (scores >= scores.max() - slack).argmax()]), 2)


def verdicts_of(passage: Passage) -> list[int]:
    """For each polarity, whether the passage has such an opinion."""
    verdicts = [0 if passage.complete else NO_LABEL] * len(LABELS)
    for mark in sorted(passage.marks, key=lambda mark: mark.is_here):
        if mark.polarity in LABELS:
            verdicts[LABELS.index(mark.polarity)] = 1 if mark.is_here else NO_LABEL
        elif mark.polarity:  # a conflict
            verdicts = [own or NO_LABEL for own in verdicts]
    return verdicts


class OpinionScores:
    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = [topic.casefold() for topic in topics]
        self._topic_hits: list[bool] = []
        self._verdicts: list[tuple[Sequence[int], Sequence[float]]] = []  # gold, and predicted
        self._phrased: list[tuple[Sentence, list[Span]]] = []  # those whose phrases are all marked

    def add(self, sentences: list[Sentence], proposals: list[Proposal]) -> None:
        for sentence, (passage, spans) in zip(sentences, proposals, strict=False):
            self._topic_hits += [
                self._topics[sentence.topic_logits(mark.phrase, mark.aspect).argmax()]
                == mark.topic.casefold()
                for mark in passage.marks
                if mark.is_here and mark.topic and mark.topic.casefold() in self._topics
            ]
            if passage.complete:
                self._verdicts.append((verdicts_of(passage), sentence.verdicts.tolist()))
                if all(mark.phrase for mark in passage.marks):
                    self._phrased.append((replace(sentence, states=sentence.states[:0].copy()), spans))

    def _gold_triplets(self) -> set[object]:
        return {
            (at, mark.phrase, mark.aspect, mark.polarity)
            for at, (sentence, _) in enumerate(self._phrased)
            for mark in sentence.passage.marks
        }

    def _triplet_f1(self, calibration: Calibration) -> float:
        found = {
            (at, guess.phrase, guess.aspect, LABELS[guess.label])
            for at, own in enumerate(self._phrased)
            for guess in calibration.choose(*own)[0]
        }
        return set_f1(found, self._gold_triplets())

    def _count(self, label: int) -> int:
        return sum(gold[label] == 1 for gold, _ in self._verdicts)

    def _sentence_f1(self, label: int, threshold: float) -> float:
        kept = [
            gold[label] for gold, own in self._verdicts if own[label] >= threshold and gold[label] != NO_LABEL
        ]
        return f1(sum(kept), len(kept), self._count(label))

    def scores(self, calibration: Calibration) -> dict[str, float]:
        scores = {"triplet_f1": self._triplet_f1(calibration)} if self._gold_triplets() else {}
        for name, polarity in BY_SENTENCE.items():
            if self._count(label := LABELS.index(polarity)):
                scores[name] = self._sentence_f1(label, calibration.verdict_thresholds[label])
        return scores | ({"topic_accuracy": float(np.mean(self._topic_hits))} if self._topic_hits else {})

    def calibrated(self, start: Calibration) -> Calibration:
        verdicts = [
            best_threshold(partial(self._sentence_f1, label), self._count(label), default, _SLACK)
            for label, default in enumerate(start.verdict_thresholds)
        ]
        own = replace(start, verdict_thresholds=verdicts)
        phrase = best_threshold(
            lambda least: self._triplet_f1(replace(own, phrase_threshold=least)),
            len(self._gold_triplets()),
            start.phrase_threshold,
            0 if start.exact_phrases else _SLACK,
        )
        return replace(own, phrase_threshold=phrase)
