"""What an aspect's answer rests on, by taking things away: each word in turn, and the graph."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import batched

import numpy as np

from absa.features.linking import is_word
from absa.features.passages import Features, Matrix
from absa.inference.prediction import Model
from absa.models.runtime import Answer
from absa.models.tagging import softmax
from absa.records import LABELS, Aspect, Record, Review
from absa.text.sentences import prose, sentence_starts
from absa.text.words import find_words

_REACH = 30  # words on each side of an aspect, within its sentence; each costs a pass of the model
_DECIDING, _LEAST_SHARE = 3, 0.25  # words; and of the strongest one's weight
_NEAREST = 4
_VARIANTS_AT_A_TIME = 1024  # each is a copy of its review

Span = tuple[int, int]


def _nearby(text: str, aspects: Sequence[Aspect]) -> Iterator[list[Span]]:
    plain = prose(text)
    words, cuts = [(start, end) for start, end in find_words(plain).tolist()], sentence_starts(plain)
    for start, end in (aspect.span or (0, 0) for aspect in aspects):
        first, last = (bisect_right(words, (edge, edge)) for edge in (start, end))
        sentences = range(bisect_right(cuts, start), bisect_right(cuts, end - 1) + 1)
        near = words[max(0, first - _REACH) : last + _REACH]
        yield [word for word in near if bisect_right(cuts, word[0]) in sentences]


def _without(review: Review, word: Span, asked: Sequence[int]) -> Review:
    (start, end), aspects = word, review.aspects or ()

    def moved(aspect: Aspect) -> Aspect:
        shift = (end - start) * ((aspect.start or 0) >= end)
        return Aspect(aspect.term, (aspect.start or 0) - shift, (aspect.end or 0) - shift)

    return Review(review.text[:start] + review.text[end:], tuple(moved(aspects[at]) for at in asked))


def _asked(aspects: Sequence[Aspect], nearby: list[list[Span]]) -> dict[Span, list[int]]:
    """For each word, the aspects that it is near to and no part of."""
    asked: dict[Span, list[int]] = {}
    for at, (aspect, words) in enumerate(zip(aspects, nearby, strict=True)):
        for word in words:
            if word[1] <= (aspect.start or 0) or (aspect.end or 0) <= word[0]:
                asked.setdefault(word, []).append(at)
    return asked


def _log_odds(shares: Matrix, label: int) -> float:
    return float(np.log(shares[label] + 1e-12) - np.log(np.delete(shares, label).sum() + 1e-12))


class Weigher:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._nearest = cache(self._find_nearest)

    def __call__(
        self, reviews: Sequence[Review], features: Features, by_sentence: bool
    ) -> Iterator[tuple[Answer, Record]]:
        """Each answered aspect, with its `evidence` and what the `graph` has to do with it."""
        nearby = [list(_nearby(review.text, review.aspects or ())) for review in reviews]
        shortened = dict(self._shortened(reviews, nearby, by_sentence))
        table = features.knowledge
        blind = None if table is None else self._classified(replace(features, knowledge=0 * table))

        for answer in self._model.network.classify(features):
            number, at = answer.source
            review, shares = reviews[number], self._shares(answer)
            label = LABELS.index((review.aspects or ())[at].polarity or "")
            whole, evidence, graph = _log_odds(shares, label), [], None
            for word in nearby[number][at]:
                left = shortened.get((number, at, word))
                fall = 0.0 if left is None else whole - _log_odds(left, label)
                evidence.append((review.text[slice(*word)], round(fall, 3)))
            if blind:
                graph = {
                    "near": {word: [*self._nearest(word)] for word in deciding(evidence)},
                    "with": round(shares[label].item(), 4),
                    "without": round(blind[answer.source][label].item(), 4),
                }
            yield answer, {"evidence": [*map(list, evidence)], "graph": graph}

    def _shortened(
        self, reviews: Sequence[Review], nearby: list[list[list[Span]]], by_sentence: bool
    ) -> Iterator[tuple[tuple[int, int, Span], Matrix]]:
        """By review, aspect and word: the aspect's probabilities once that word is left out."""
        questions = (
            (number, word, own)
            for number, review in enumerate(reviews)
            for word, own in _asked(review.aspects or (), nearby[number]).items()
        )
        for some in batched(questions, _VARIANTS_AT_A_TIME, strict=False):
            variants = [_without(reviews[number], word, own) for number, word, own in some]
            features = self._model.featuriser(variants, lambda _: True, by_sentence)
            for (variant, place), shares in self._classified(features).items():
                number, word, own = some[variant]
                yield (number, own[place], word), shares

    def _shares(self, answer: Answer) -> Matrix:
        return softmax(answer.logits.astype(float) / self._model.network.calibration.temperature)

    def _classified(self, features: Features) -> dict[tuple[int, int], Matrix]:
        return {answer.source: self._shares(answer) for answer in self._model.network.classify(features)}

    @cached_property
    def _words(self) -> tuple[list[str], Matrix]:
        """The graph's words, and their vectors at length 1."""
        table = self._model.featuriser.knowledge
        assert table and table.matrix is not None
        lengths = np.linalg.norm(table.matrix, axis=1, keepdims=True)
        return list(table.vocabulary.pos), table.matrix / (lengths + 1e-9)

    def _find_nearest(self, word: str) -> list[str]:
        """The model sees a word only as a vector of the graph. Words with like ones show what it says."""
        table = self._model.featuriser.knowledge
        if not table or (row := table.vocabulary.row(word)) is None:
            return []
        names, units = self._words
        cosines = units @ units[row]
        cosines[row] = 0
        place = max(0, len(cosines) - _NEAREST)
        best = np.flatnonzero(cosines >= np.partition(cosines, place)[place]).tolist()
        return [names[at] for at in sorted(best, key=lambda at: -cosines[at])[:_NEAREST] if cosines[at] > 0]


def deciding(evidence: Sequence[tuple[str, float]]) -> list[str]:
    """The few words that speak most for the answer."""
    ranked = sorted((pair for pair in evidence if is_word(pair[0])), key=lambda pair: -pair[1])
    return [word for word, weight in ranked[:_DECIDING] if weight > max(0, _LEAST_SHARE * ranked[0][1])]
