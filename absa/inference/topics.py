"""An opinion's topic: one of the model's, or the nearest of the user's own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from absa.features.featuriser import Featuriser
from absa.features.passages import Matrix, Range
from absa.models.opinions import Place, Sentence
from absa.models.runtime import Runtime
from absa.models.tagging import softmax
from absa.records import OTHER, Review
from kgembed.common import InputError

_NAME_WEIGHT = 4  # in examples
_SHARES = (0.24, 0.12, 0.47, 0.17)  # of a meaning's parts
_LEAST_COSINE = 0.25  # with the nearest topic's mean
_LEAST_KINSHIP = 0.25  # the cosine with its name or an example, by the opinion's topics alone
# A short list leaves most opinions out, so it asks for more kinship, unless the words are nearly the same.
_KINSHIP_BY_COUNT, _SAME_WORDS = ((3, 7), (0.7, _LEAST_KINSHIP)), 0.6


class Topics(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    def __call__(self, sentence: Sentence, opinions: Sequence[Place]) -> list[str]: ...


@dataclass(frozen=True)
class BuiltInTopics:
    names: Sequence[str]

    def __call__(self, sentence: Sentence, opinions: Sequence[Place]) -> list[str]:
        return [
            self.names[int(sentence.topic_logits(*own).argmax())] if self.names else OTHER for own in opinions
        ]


class _Meaning(NamedTuple):
    """Unit vectors. The model's topics tell what kind of thing is said, and the words tell of what."""

    topics: Matrix
    sentence_topics: Matrix
    words: Matrix
    sentence_words: Matrix

    def joined(self) -> Matrix:
        """One unit vector, in which each part has its share."""
        return np.concatenate([part * share**0.5 for part, share in zip(self, _SHARES, strict=True)], -1)


class OwnTopics:
    """Each topic is the mean of its name's and its examples' meanings. It takes one pass over them."""

    def __init__(
        self,
        examples: Mapping[str, Sequence[str]],
        featuriser: Featuriser,
        network: Runtime,
        pieces: Matrix | None,
    ) -> None:
        """`pieces` is the encoder's table of word pieces. Without one, the states are word vectors."""
        self.names, self._pieces = list(examples), pieces
        self._least_kinship = np.interp(len(examples), *_KINSHIP_BY_COUNT)
        self._usual = 0 if pieces is None else pieces.mean(0)
        texts = [
            (at, text, weight)
            for at, (name, own) in enumerate(examples.items())
            for text, weight in [(name.replace("_", " "), _NAME_WEIGHT), *((example, 1) for example in own)]
        ]
        meanings, weights = defaultdict[int, list[_Meaning]](list), defaultdict(list)
        for batch in network.examine(featuriser.for_search([Review(text) for _, text, _ in texts])):
            for sentence in batch.sentences:
                for at, _, weight in (texts[number] for number, _ in sentence.passage.origins):
                    meanings[at] += self._meanings(sentence, [(None, None)])
                    weights[at].append(weight)
        if unread := [name for at, name in enumerate(self.names) if at not in meanings]:
            raise InputError(f"--topics: {unread[0]!r} has no words. Rename it, or give it an example.")
        # For each topic; each part has a row for its name, and for each example.
        self._examples = [
            _Meaning(*map(np.stack, zip(*meanings[at], strict=True))) for at in range(len(self.names))
        ]
        means = np.stack([np.average(own.joined(), 0, weights[at]) for at, own in enumerate(self._examples)])
        lengths = np.linalg.norm(means, axis=1)
        # Examples that differ have a short mean. Such a broad topic is far from all, so it gets some help.
        self._means, self._help = means / lengths[:, None], lengths**-0.5

    def _words(self, sentence: Sentence, words: Range | None) -> Matrix:
        first, last = words or (0, -1)
        tokens = sentence.passage.tokens
        places = slice(tokens.of_words[first][0], tokens.of_words[last][1] + 1)
        vectors = sentence.states[places] if self._pieces is None else self._pieces[tokens.ids[places]]
        return _unit(vectors.mean(0) - self._usual)

    def _meanings(self, sentence: Sentence, opinions: Sequence[Place]) -> Iterator[_Meaning]:
        all_topics, all_words = (
            softmax(2 * sentence.topic_logits(None, None)) ** 0.5,
            self._words(sentence, None),
        )
        for phrase, aspect in opinions:
            words = self._words(sentence, phrase) if phrase else all_words
            words = _unit(words + 2 * self._words(sentence, aspect)) if aspect else words
            yield _Meaning(
                softmax(sentence.topic_logits(phrase, aspect)) ** 0.5, all_topics, words, all_words
            )

    def __call__(self, sentence: Sentence, opinions: Sequence[Place]) -> list[str]:
        return [*map(self._nearest, self._meanings(sentence, opinions))]

    def _nearest(self, meaning: _Meaning) -> str:
        cosines = self._means @ meaning.joined()
        nearest = int((cosines * self._help).argmax())
        examples = self._examples[nearest]
        kinship, wording = (examples.topics @ meaning.topics).max(), (examples.words @ meaning.words).max()
        # "Too expensive" shares a word with "too tight", and nothing of what the model takes it to be about.
        is_akin = kinship >= (_LEAST_KINSHIP if wording >= _SAME_WORDS else self._least_kinship)
        return self.names[nearest] if is_akin and cosines[nearest] >= _LEAST_COSINE else OTHER


def _unit(vector: Matrix) -> Matrix:
    return vector / (np.linalg.norm(vector) + 1e-9)
