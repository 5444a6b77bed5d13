"""Synthetic examples (`--lessons`): short sentences that a graph labels, to train on beside the user's own.

They are the examples in WordNet's glosses, and a made-up phrase for each adjective of opinion.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

import kgembed
from absa.config.settings import FeatureConfig
from absa.records import Aspect, Review
from absa.text.words import find_words, spell
from kgembed.common import store

_COMMON = 6  # uses in all descriptions. Reviews have few of the rarer words, which would take the places.
_OPINION, _FAINT = 1.0, 0.5  # scores of a word
_MOSTLY = 0.65  # of a word's senses
_LONGEST, _SHORTEST_NEUTRAL = 16, 6  # words
_MOST_OF_A_LABEL = 1500
_NEGATIONS = {"not", "n't", "no", "never", "without"}
# WordNet knows these as nouns, and mostly as abbreviations.
_NO_NOUNS = re.compile(r".{1,2}|are|was|has|does|who|his|why|its|may|can|will|one|two|there|'.*")
_FRAMES = (
    ("The _ is {}.", 1),
    ("The _ was {}.", 1),
    ("The _ is {}", 1),
    ("{} _", 1),
    ("The _ is not {}.", -1),
)


def make_synthetic(config: FeatureConfig, graph: store.Artifact) -> list[Review]:
    labeller, rng = _Labeller(kgembed.Opinions(graph)), random.Random(0)
    quoted = list(labeller.quoted())
    subjects = [_aspect(example).term for example in quoted] or ["thing"]
    rng.shuffle(quoted)
    examples, counts = [], Counter[str | None]()
    for example in [*labeller.made_up(subjects, rng), *quoted]:
        counts[label := _aspect(example).polarity] += 1
        examples += [example] * (counts[label] <= _MOST_OF_A_LABEL)
    if config.control != "shuffled":
        return examples
    others = random.Random(config.feature_seed).sample(examples, len(examples))
    return [
        replace(example, aspects=(replace(_aspect(example), polarity=_aspect(other).polarity),))
        for example, other in zip(examples, others, strict=True)
    ]


def _aspect(example: Review) -> Aspect:
    assert example.aspects
    return example.aspects[0]


def _example(text: str, start: int, end: int, score: float) -> Review:
    label = "positive" if score > 0 else "negative" if score < 0 else "neutral"
    return Review(text, (Aspect(text[start:end], start, end, label),), exhaustive=False)


class _Labeller:
    def __init__(self, opinions: "kgembed.Opinions") -> None:
        self._opinions = opinions
        self._row = cache(opinions.vocabulary.row)
        # The user knows the domain: an unpredictable plot is a good one.
        self._is_own = opinions.own_scores != 0
        self._scores = np.where(self._is_own, opinions.own_scores, opinions.scores.sum(axis=1)).tolist()
        self._nouns = opinions.share_of("n")
        self._uses = Counter(re.findall(r"[a-z]+", " ".join(opinions.descriptions).lower()))

    def _score(self, word: str) -> float:
        row = None if _NO_NOUNS.fullmatch(word) else self._row(word)
        return 0 if row is None else self._scores[row]

    def _is_plain_noun(self, word: str) -> bool:
        row = None if _NO_NOUNS.fullmatch(word) else self._row(word)
        return row is not None and self._nouns[row] >= _MOSTLY and abs(self._scores[row]) < _FAINT

    def quoted(self) -> Iterator[Review]:
        """An adjective or adverb judges the noun nearest to it. An example without opinions is neutral."""
        for text, pos, sense in self._opinions.usages():
            spans = find_words(text)
            words = [word.lower() for word in spell(text, spans)]
            is_rare = any(word.isalpha() and self._uses[word] < _COMMON for word in words)
            nouns = [at for at, word in enumerate(words) if self._is_plain_noun(word)]
            if not nouns or is_rare or len(words) > _LONGEST or not _NEGATIONS.isdisjoint(words):
                continue
            scores = [*map(self._score, words)]
            strong = [at for at, score in enumerate(scores) if abs(score) >= _OPINION]
            if pos in ("n", "v"):
                if not sense and max(map(abs, scores)) < _FAINT and len(words) >= _SHORTEST_NEUTRAL:
                    start, end = spans[nouns[-1]].tolist()
                    yield _example(text, start, end, 0)
            elif strong and all(scores[at] * sense > 0 for at in strong):
                # Of two that are as near, an adjective belongs to the one that follows it.
                _, nearest = min((abs(at - strong[0] - 0.4), at) for at in nouns)
                start, end = spans[nearest].tolist()
                yield _example(text, start, end, sense)

    def made_up(self, subjects: list[str], rng: random.Random) -> Iterator[Review]:
        """The words of the user's own lexicons come first, in every frame."""
        words, is_own = list(self._opinions.vocabulary.pos), self._is_own
        is_adjective = self._opinions.share_of("a", "s") >= _MOSTLY
        pairs = [(row, frame) for frame in _FRAMES for row in is_own.nonzero()[0]]
        pairs += [
            (row, rng.choice(_FRAMES))
            for row in (is_adjective & ~is_own).nonzero()[0]
            if abs(self._scores[row]) >= _OPINION and self._uses[words[row]] >= _COMMON
        ]
        for row, (frame, sign) in pairs:
            before, after = (part.format(words[row]) for part in frame.split("_"))
            subject = rng.choice(subjects)
            yield _example(
                before + subject + after, len(before), len(before + subject), sign * self._scores[row]
            )
