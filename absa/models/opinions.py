"""From the opinion head's logits to a sentence's opinions. Nothing here imports torch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from absa.features.linking import is_word
from absa.features.passages import Matrix, Passage, Range
from absa.models.tagging import BEGINS, CONTINUES, OUTSIDE, overlap, softmax
from absa.text.words import DANGLING

_LONGEST_ASPECT = 8  # words
_FURTHER_ASPECT = 0.45  # of the likeliest one's probability: "the rooms and the halls were filthy"
_SHOULDER = 0.6  # of a phrase's strongest sign: the least that its other words have
_FAINTEST = 0.2  # the least sign of a phrase, in a sentence that surely has one

type Place = tuple[Range | None, Range | None]  # of an opinion's phrase, and of its aspect


class OpinionLogits(NamedTuple):
    """Tensors or arrays. A phrase's logits are the mean of its words'."""

    tags: Any  # [S, W, 3]: outside a phrase, at its start, or further in it
    polarities: Any  # [S, W, 3]
    topics: Any  # [S, W, topics]; the aspect's mean is added to the phrase's
    links: Any  # [S, W, W, 2]: that another word is the first, or the last, of the aspect
    no_aspect: Any  # [S, W, 1]: the rival of all first words
    sentence: Any  # [S, 3]: that it has an opinion of each polarity, each by itself


class Guess(NamedTuple):
    phrase: Range
    aspect: Range | None
    label: int
    confidence: float


def _rows(words: Range) -> slice:
    return slice(words[0], words[1] + 1)


def _mean(logits: Matrix, words: Range) -> Matrix:
    """`mean` takes several times as long on so few rows."""
    first, last = words
    return logits[first] if first == last else np.add.reduce(logits[first : last + 1]) / (last + 1 - first)


def _touch(one: Range, other: Range) -> bool:
    return one[1] + 1 == other[0] or other[1] + 1 == one[0]


@dataclass
class Sentence:
    """What the head says of one passage."""

    passage: Passage
    logits: OpinionLogits  # its own row, without padding
    states: Matrix  # [T, D]

    @classmethod
    def split(cls, passages: Sequence[Passage], logits: OpinionLogits, states: Matrix) -> list["Sentence"]:
        sentences = []
        for at, passage in enumerate(passages):
            size = len(passage.words)
            tags, polarities, topics, links, no_aspect = (part[at, :size] for part in logits[:-1])
            own = OpinionLogits(tags, polarities, topics, links[:, :size], no_aspect, logits.sentence[at])
            sentences.append(cls(passage, own, states[at]))
        return sentences

    @cached_property
    def verdicts(self) -> Matrix:
        """The probability of an opinion of each polarity."""
        return 1 / (1 + np.exp(-self.logits.sentence.clip(-30, 30)))

    @cached_property
    def _tags(self) -> Matrix:
        return softmax(self.logits.tags)

    def opinions(self, least_phrase: float, least_verdicts: Sequence[float]) -> list[Guess]:
        """Whether there is a complaint is decided for the sentence, and only then where it is."""
        is_present = self.verdicts >= least_verdicts
        if not is_present.any():
            return []
        inside = 1 - self._tags[:, OUTSIDE]
        phrases: dict[Range, tuple[int, float]] = {}
        for phrase in self._peaks(inside, least_phrase):
            shares = self.polarity_shares(phrase) * self.verdicts
            label = int(shares.argmax())
            # With no word between them, the weaker of two that disagree is a stray piece of the other.
            is_stray = any(own != label and _touch(phrase, other) for other, (own, _) in phrases.items())
            if is_present[label] and not is_stray:
                phrases[phrase] = label, float(shares[label])
        for label in set(np.flatnonzero(is_present).tolist()) - {label for label, _ in phrases.values()}:
            signs = inside * softmax(self.logits.polarities)[:, label]
            for phrase in phrases:
                signs[_rows(phrase)] = 0
            faint = next(self._peaks(signs, _FAINTEST), None)
            if faint and not any(_touch(faint, other) for other in phrases):
                phrases[faint] = label, float(self.verdicts[label])
        return [
            Guess(phrase, aspect, *phrases[phrase])
            for phrase in sorted(phrases)
            if any(is_word(word) or not word.isascii() for word in self.passage.words[_rows(phrase)])
            for aspect in self._aspects(phrase)
        ]

    def polarity_shares(self, phrase: Range) -> Matrix:
        return softmax(_mean(self.logits.polarities, phrase))

    def _peaks(self, signs: Matrix, least: float) -> Iterator[Range]:
        """The runs of words around the strongest signs, the strongest first.

        A complaint that is told as a story has no sharp edges, so no one span of it is likely.
        """
        heights, words = signs.tolist(), self.passage.words
        goes_on = [*(self._tags[:, CONTINUES] > self._tags[:, BEGINS]).tolist(), False]
        is_free = [True] * len(heights)

        def reach(at: int, step: int, is_part: Callable[[int, int], bool]) -> int:
            while (
                at + step >= 0
                and goes_on[max(at, at + step)]
                and is_free[at + step]
                and is_part(at, at + step)
            ):
                at += step
                is_free[at] = False
            return at

        for peak in sorted(np.flatnonzero(signs >= least).tolist(), key=lambda at: -heights[at]):
            if is_free[peak]:
                is_free[peak], floor = False, _SHOULDER * heights[peak]
                first, last = (reach(peak, step, lambda _, new: heights[new] >= floor) for step in (-1, 1))  # noqa: B023
                for edge, step in ((first, -1), (last, 1)):  # its slopes are no phrases of their own
                    reach(edge, step, lambda old, new: heights[new] <= heights[old])
                while last > first and words[last].lower() in DANGLING:
                    last -= 1
                yield first, last

    def _aspects(self, phrase: Range) -> list[Range | None]:
        firsts, lasts = _mean(self.logits.links, phrase).T
        if firsts.max() < _mean(self.logits.no_aspect, phrase)[0]:
            return [None]
        aspects: list[Range] = []
        for first in np.argsort(-firsts)[
            : np.count_nonzero(firsts >= firsts.max() + np.log(_FURTHER_ASPECT))
        ]:
            end = min(first + _LONGEST_ASPECT, phrase[0] if first < phrase[0] else len(lasts))
            last = first + lasts[first:end].argmax()
            is_further = lasts[last] >= lasts.max() + np.log(_FURTHER_ASPECT)
            is_apart = not any(overlap((first, last), other) for other in aspects)
            if (not aspects or (is_further and is_apart)) and any(
                map(is_word, self.passage.words[first : last + 1])
            ):
                aspects.append((int(first), int(last)))
        return [*sorted(aspects)] or [None]

    def topic_logits(self, phrase: Range | None, aspect: Range | None) -> Matrix:
        """Without a phrase, the whole sentence stands for it."""
        logits = _mean(self.logits.topics, phrase or (0, len(self.passage.words) - 1))
        return logits + _mean(self.logits.topics, aspect) if aspect else logits
