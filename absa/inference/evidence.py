"""What an aspect's answer rests on, by taking things away: each word in turn, and the graph."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from absa.features.linking import is_word
from absa.features.passages import Features, Matrix
from absa.inference.prediction import Model
from absa.models.tagging import softmax
from absa.records import LABELS, Aspect, Record, Review
from absa.text.sentences import prose, sentence_starts
from absa.text.words import find_words

_REACH = 30  # words on each side of an aspect, within its sentence; each costs a pass of the model
_DECIDING, _LEAST_SHARE = 3, 0.25  # words; and of the strongest one's weight
_NEAREST = 4

Span = tuple[int, int]


def _nearby(text: str, aspects: Sequence[Aspect]) -> Iterator[list[Span]]:
    plain = prose(text)
    words, cuts = [(start, end) for start, end in find_words(plain).tolist()], sentence_starts(plain)
    for start, end in (aspect.span or (0, 0) for aspect in aspects):
        first, last = (bisect_right(words, (edge, edge)) for edge in (start, end))
        sentences = range(bisect_right(cuts, start), bisect_right(cuts, end - 1) + 1)
        near = words[max(0, first - _REACH) : last + _REACH]
        yield [word for word in near if bisect_right(cuts, word[0]) in sentences]


def _without(review: Review, word: Span, asked: Sequence[Aspect]) -> Review:
    start, end = word

    def moved(aspect: Aspect) -> Aspect:
        shift = (end - start) * ((aspect.start or 0) >= end)
        return Aspect(aspect.term, (aspect.start or 0) - shift, (aspect.end or 0) - shift)

    return Review(review.text[:start] + review.text[end:], tuple(map(moved, asked)))


def weigh(model: Model, review: Review, by_sentence: bool) -> list[Record]:
    """For each answered aspect: its `evidence`, and what the `graph` has to do with it."""
    aspects = review.aspects or ()
    labels = [LABELS.index(aspect.polarity or "") for aspect in aspects]
    nearby = list(_nearby(review.text, aspects))
    bears_on: dict[Span, list[int]] = {}
    for at, (aspect, words) in enumerate(zip(aspects, nearby, strict=True)):
        for word in words:
            if word[1] <= (aspect.start or 0) or (aspect.end or 0) <= word[0]:
                bears_on.setdefault(word, []).append(at)

    def probabilities(features: Features) -> dict[tuple[int, int], Matrix]:
        temperature = model.network.calibration.temperature
        return {
            one.source: softmax(one.logits.astype(float) / temperature)
            for one in model.network.classify(features)
        }

    def log_odds(own: Matrix, label: int) -> float:
        return float(np.log(own[label] + 1e-12) - np.log(np.delete(own, label).sum() + 1e-12))

    features = model.featuriser([review], lambda _: True, by_sentence)
    whole = probabilities(features)
    variants = [_without(review, word, [aspects[at] for at in own]) for word, own in bears_on.items()]
    shortened = probabilities(model.featuriser(variants, lambda _: True, by_sentence))
    weights = {
        (at, word): log_odds(whole[0, at], labels[at]) - log_odds(shortened[number, place], labels[at])
        for number, (word, own) in enumerate(bears_on.items())
        for place, at in enumerate(own)
    }
    blind = (
        None
        if features.knowledge is None
        else probabilities(replace(features, knowledge=0 * features.knowledge))
    )

    records = []
    for at, words in enumerate(nearby):
        evidence = [(review.text[slice(*word)], round(weights.get((at, word), 0.0), 3)) for word in words]
        graph = None
        if blind:
            shares = (round(own[0, at][labels[at]].item(), 4) for own in (whole, blind))
            near = {word: _nearest(model, word) for word in deciding(evidence)}
            graph = {"near": near, "with": next(shares), "without": next(shares)}
        records.append({"evidence": [*map(list, evidence)], "graph": graph})
    return records


def deciding(evidence: Sequence[tuple[str, float]]) -> list[str]:
    """The few words that speak most for the answer."""
    ranked = sorted((pair for pair in evidence if is_word(pair[0])), key=lambda pair: -pair[1])
    return [word for word, weight in ranked[:_DECIDING] if weight > max(0, _LEAST_SHARE * ranked[0][1])]


def _nearest(model: Model, word: str) -> list[str]:
    """The model sees a word of the graph only as a vector. Words with like vectors show what that says."""
    table = model.featuriser.knowledge
    if not table or table.matrix is None or (row := table.vocabulary.row(word)) is None:
        return []
    cosines = table.matrix @ table.matrix[row] / (np.linalg.norm(table.matrix, axis=1) + 1e-9)
    names = list(table.vocabulary.pos)
    return [names[at] for at in np.argsort(-cosines)[: _NEAREST + 1] if at != row and cosines[at] > 0][
        :_NEAREST
    ]
