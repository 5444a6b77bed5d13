"""Labelled aspects with their features: all that a training run needs, and one file on disk."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError, numpy

from absa.data.records import LABELS, Review, sentence_key
from absa.data.splitting import hold_out
from absa.features.passages import Features, Passage
from absa.features.words import printable
from kgembed import InputError

log = logging.getLogger(__name__)

VALID_SHARE = 0.1


@dataclass(frozen=True)
class Example:
    role: str  # data, valid or test
    review: int  # with `aspect`, its target in the features
    aspect: int
    text: str
    start: int
    end: int
    polarity: str
    variant_of: str | None


@dataclass(frozen=True)
class Corpus:
    examples: list[Example]
    features: Features
    seconds: float  # that it took to make

    def select(self, examples: Iterable[Example]) -> Features:
        """The features of only these examples."""
        wanted = {(example.review, example.aspect) for example in examples}
        passages = [
            replace(passage, targets=targets)
            for passage in self.features.passages
            if (targets := [target for target in passage.targets if (target.review, target.aspect) in wanted])
        ]
        return replace(self.features, passages=passages)

    def to_bytes(self) -> bytes:
        content = msgspec.json.encode((self.examples, self.features.passages, self.seconds))
        tables = {name: table for name, table in vars(self.features).items() if isinstance(table, np.ndarray)}
        return numpy.save({"content": np.frombuffer(content, np.uint8), **tables})

    @classmethod
    def load(cls, path: Path) -> "Corpus":
        try:
            tables = numpy.load_file(path)
            content = tables["content"].tobytes()
            examples, passages, seconds = msgspec.json.decode(
                content, type=tuple[list[Example], list[Passage], float]
            )
        except (SafetensorError, KeyError, ValueError, msgspec.MsgspecError) as error:
            raise InputError(f"{path} is damaged. Delete it, and it is made again.") from error
        return cls(examples, Features(passages, tables.get("glove"), tables.get("knowledge")), seconds)


def list_examples(reviews: Mapping[str, Sequence[Review]]) -> list[Example]:
    """From the reviews of each role, numbered in one run."""
    placed = ((role, review) for role, own in reviews.items() for review in own)
    examples = []
    for number, (role, review) in enumerate(placed):
        text = printable(review.text)
        for at, aspect in enumerate(review.aspects or ()):
            if aspect.is_example and aspect.span and aspect.polarity:
                examples.append(
                    Example(role, number, at, text, *aspect.span, aspect.polarity, review.variant_of)
                )
    return examples


def split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those that choose the epoch. No sentence is on both sides."""
    data, valid = ([example for example in examples if example.role == role] for role in ("data", "valid"))
    if valid:
        held = {sentence_key(example.text) for example in valid}
        train = [example for example in data if sentence_key(example.text) not in held]
        if not train:
            raise InputError(
                "Every training sentence is also in --valid. Give other sentences, or leave --valid out."
            )
        if shared := len({example.review for example in data} - {example.review for example in train}):
            log.warning("%d training sentences are also in --valid, and are not trained on.", shared)
    else:
        train, valid = hold_out(data, VALID_SHARE, seed)
    if len({example.polarity for example in train}) == 1:
        raise InputError(
            f"The training aspects have one polarity ({describe(train)}). Add examples of another."
        )
    return train, valid


def describe(examples: Iterable[Example]) -> str:
    counts = Counter(example.polarity for example in examples)
    return ", ".join(f"{counts[label]:,} {label}" for label in LABELS)
