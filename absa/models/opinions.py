"""From the opinion head's logits to a sentence's opinions. Nothing here imports torch."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from absa.features.linking import is_word
from absa.features.passages import Matrix, Passage, Range
from absa.models.tagging import Span, overlap, softmax

_LONGEST_ASPECT = 8  # words
_FURTHER_ASPECT = math.log(0.45)  # of the likeliest one's probability: "the rooms and the halls were filthy"
_FAINTEST = 0.02  # the least probability of a phrase, in a sentence that surely has one

type Place = tuple[Range | None, Range | None]  # of an opinion's phrase, and of its aspect


class OpinionLogits(NamedTuple):
    """Tensors or arrays. A phrase's logits are the mean of its words'."""

    phrases: Any  # [S, W, W]: that the words from one to another are exactly a phrase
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


def _mean(logits: Matrix, words: Range) -> Matrix:
    """`mean` takes several times as long on so few rows."""
    first, last = words
    return logits[first] if first == last else np.add.reduce(logits[first : last + 1]) / (last + 1 - first)


def _sigmoid(logits: Matrix) -> Matrix:
    return (1 + np.tanh(logits / 2)) / 2  # which cannot overflow


def _can_judge(word: str) -> bool:
    """An emoji can, and a punctuation mark cannot."""
    return is_word(word) or "So" in map(unicodedata.category, word)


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
            phrases, polarities, topics, links, no_aspect = (part[at, :size] for part in logits[:-1])
            own = OpinionLogits(
                phrases[:, :size], polarities, topics, links[:, :size], no_aspect, logits.sentence[at]
            )
            sentences.append(cls(passage, own, states[at]))
        return sentences

    @cached_property
    def verdicts(self) -> Matrix:
        """The probability of an opinion of each polarity."""
        return _sigmoid(self.logits.sentence)

    def opinions(
        self, least_phrase: float, least_verdicts: Sequence[float], aspects: Sequence[Span], is_exact: bool
    ) -> list[Guess]:
        """Whether there is a complaint is decided for the sentence, and only then where it is.

        If it `is_exact`, an opinion is left out unless its phrase and its polarity are likely together.
        """
        is_present = self.verdicts >= least_verdicts
        if not is_present.any():
            return []
        # These get a phrase however unlikely: a complaint that is told as a story has no sharp edges.
        unplaced = set() if is_exact else set(np.flatnonzero(is_present).tolist())
        words, chances = self.passage.words, _sigmoid(self.logits.phrases)
        # What a phrase's probability must pass to have each word: "Delivery" alone is an aspect, not praise.
        claims = [0.0] * len(words)
        for chance, first, last in aspects:
            claims[first : last + 1] = [chance] * (last + 1 - first)
        firsts, lasts = np.nonzero(chances >= _FAINTEST)
        spans = zip(chances[firsts, lasts].tolist(), firsts.tolist(), lasts.tolist(), strict=True)
        guesses = []
        for chance, first, last in sorted(spans, key=itemgetter(0), reverse=True):
            rows = slice(first, last + 1)
            if chance < least_phrase and not unplaced:  # nor can any later span pass
                break
            if chance <= max(claims[rows]):
                continue
            if not any(map(_can_judge, words[rows])):
                continue
            shares = self.polarity_shares(phrase := (first, last)) * self.verdicts
            label = int(shares.argmax())
            score = chance * shares[label] if is_exact else chance
            if label in unplaced or (score >= least_phrase and is_present[label]):
                unplaced.discard(label)
                claims[rows] = [1.0] * (last + 1 - first)
                guesses += [Guess(phrase, own, label, float(shares[label])) for own in self._aspects(phrase)]
        return sorted(guesses, key=lambda guess: guess.phrase)

    def polarity_shares(self, phrase: Range) -> Matrix:
        return softmax(_mean(self.logits.polarities, phrase))

    def _aspects(self, phrase: Range) -> list[Range | None]:
        firsts, lasts = _mean(self.logits.links, phrase).T
        if (best := firsts.max()) < _mean(self.logits.no_aspect, phrase)[0]:
            return [None]
        aspects: list[Range] = []
        for first in (-firsts).argsort()[: np.count_nonzero(firsts >= best + _FURTHER_ASPECT)].tolist():
            end = min(first + _LONGEST_ASPECT, phrase[0] if first < phrase[0] else len(lasts))
            last = first + int(lasts[first:end].argmax())
            if aspects and lasts[last] < lasts.max() + _FURTHER_ASPECT:
                continue
            is_apart = not any(overlap((first, last), other) for other in aspects)
            if is_apart and any(map(is_word, self.passage.words[first : last + 1])):
                aspects.append((first, last))
        return [*sorted(aspects)] or [None]

    def topic_logits(self, phrase: Range | None, aspect: Range | None) -> Matrix:
        """Without a phrase, the whole sentence stands for it."""
        logits = _mean(self.logits.topics, phrase or (0, len(self.passage.words) - 1))
        return logits + _mean(self.logits.topics, aspect) if aspect else logits
