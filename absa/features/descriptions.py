"""Choosing the description of an aspect that best suits its sentence."""

from functools import cache

import numpy as np

import kgembed
from absa.features.excerpts import Excerpt
from absa.features.linking import aspect_name, is_word
from absa.features.passages import Description, Matrix
from absa.features.word_vectors import WordVectors
from absa.text.words import find_words, spell


def _mean_vector(text: str) -> Matrix:
    words, glove = filter(is_word, spell(text, find_words(text))), WordVectors.built_in()
    vectors = [vector for vector in map(glove.known, words) if vector is not None]
    return np.mean(vectors, axis=0) if vectors else np.zeros(glove.width, np.float32)


class Describer:
    def __init__(self, knowledge: kgembed.WordTable | None, domain: str | None) -> None:
        self._knowledge = knowledge
        self._domain = domain or ""
        self._mean_vector = cache(_mean_vector)

    def __call__(self, aspect: Excerpt, sentence: str) -> Description:
        if not self._knowledge:
            return Description(None, aspect.text)
        name = aspect_name(aspect, self._knowledge, "description")
        candidates = self._knowledge.listed("description", name)
        if not candidates:
            return Description(None, aspect.text)
        best = 0
        if len(candidates) > 1:
            context = self._mean_vector(sentence) + self._mean_vector(self._domain)
            # The context's own length changes no order. Of equal cosines the first, with the lowest id, wins.
            vectors = map(self._mean_vector, candidates)
            best = int(np.argmax([vector @ context / (np.linalg.norm(vector) + 1e-9) for vector in vectors]))
        return Description(self._knowledge.listed("id", name)[best], candidates[best])
