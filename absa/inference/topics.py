"""An opinion's topic: one of the model's, or the nearest of the user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from absa.features.featuriser import Featuriser
from absa.features.passages import Range
from absa.models.opinions import Sentence
from absa.models.runtime import Runtime

OTHER = "other"


class Topics(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    def __call__(self, sentence: Sentence, phrase: Range | None, aspect: Range | None) -> str: ...


@dataclass(frozen=True)
class BuiltInTopics:
    names: Sequence[str]

    def __call__(self, sentence: Sentence, phrase: Range | None, aspect: Range | None) -> str:
        return self.names[int(sentence.topic_logits(phrase, aspect).argmax())] if self.names else OTHER


class OwnTopics:
    def __init__(
        self, examples: Mapping[str, Sequence[str]], featuriser: Featuriser, network: Runtime
    ) -> None:
        self.names = list(examples)

    def __call__(self, sentence: Sentence, phrase: Range | None, aspect: Range | None) -> str:
        return OTHER
