"""Labelled aspects with their features: all that a training run needs, and one file on disk."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError, numpy

from absa.datasets.splitting import hold_out
from absa.features.passages import Features, Passage
from absa.records import LABELS, Review, sentence_key
from absa.text.words import printable
from absa.training.validation import Examples
from kgembed.common import InputError

log = logging.getLogger(__name__)

VALID_SHARE = 0.1
SYNTHETIC = "synthetic"
REHEARSAL, CONTEXT = "rehearsal", "context"  # for adapting: our sentences, and all of the user's
_FEWEST_TO_ADAPT_AND_VALIDATE = 1000  # aspects; a tenth of fewer would choose the epoch by luck


@dataclass(frozen=True)
class Text:
    """A review's text. By itself, it stands for its opinions, and for its words that are no aspects."""

    role: str  # data, valid, test, SYNTHETIC, REHEARSAL or CONTEXT
    review: int
    text: str


@dataclass(frozen=True)
class Example(Text):
    aspect: int  # with `review`, its target in the features
    start: int
    end: int
    polarity: str  # a conflict is for the tagger alone
    variant_of: str | int | None


def labelled_aspects(items: Iterable[Text]) -> list[Example]:
    return [item for item in items if isinstance(item, Example) and item.polarity in LABELS]


@dataclass(frozen=True)
class Corpus:
    items: list[Text]
    features: Features
    seconds: float  # that it took to make

    def select(self, items: Sequence[Text]) -> Examples:
        """The features and labels of only these."""
        wanted = {(item.review, item.aspect) for item in items if isinstance(item, Example)}
        searched = {item.review for item in items if not isinstance(item, Example)}
        passages = []
        for passage in self.features.passages:
            targets = [target for target in passage.targets if target.source in wanted]
            origins = [origin for origin in passage.origins if origin[0] in searched]
            marks = [mark for mark in passage.marks if mark.source[0] in searched]
            complete = [review for review in passage.complete if review in searched]
            if targets or origins or marks:
                passages.append(
                    replace(passage, targets=targets, origins=origins, marks=marks, complete=complete)
                )
        labels = {(item.review, item.aspect): LABELS.index(item.polarity) for item in labelled_aspects(items)}
        return Examples(replace(self.features, passages=passages), labels)

    def with_synthetic(self, examples: Examples) -> Examples:
        """Only those of a label that the examples have, so that two classes stay two."""
        every = [item for item in labelled_aspects(self.items) if item.role == SYNTHETIC]
        used = sorted(set(examples.labels.values()))
        own = [self.select([item for item in every if item.polarity == LABELS[label]]) for label in used]
        labels = {target: label for part in [examples, *own] for target, label in part.labels.items()}
        groups = [[replace(passage, is_synthetic=True) for passage in part.features.passages] for part in own]
        return replace(examples, labels=labels, synthetic=[group for group in groups if group])

    def unlabelled(self, role: str) -> Features:
        """A role's sentences, as if they belonged to no review."""
        features = self.select([item for item in self.items if item.role == role]).features
        passages = [
            replace(
                one,
                origins=[],
                marks=[],
                complete=[],
                targets=[replace(own, source=None) for own in one.targets],
            )
            for one in features.passages
        ]
        return replace(features, passages=passages)

    def to_bytes(self) -> bytes:
        kinds = [[item for item in self.items if type(item) is kind] for kind in (Example, Text)]
        content = msgspec.json.encode((*kinds, self.features.passages, self.seconds))
        tables = {name: table for name, table in vars(self.features).items() if isinstance(table, np.ndarray)}
        return numpy.save({"content": np.frombuffer(content, np.uint8), **tables})

    @classmethod
    def load(cls, path: Path) -> "Corpus":
        try:
            tables = numpy.load_file(path)
            content = tables["content"].tobytes()
            examples, texts, passages, seconds = msgspec.json.decode(
                content, type=tuple[list[Example], list[Text], list[Passage], float]
            )
        except (SafetensorError, KeyError, ValueError, msgspec.MsgspecError) as error:
            raise InputError(f"{path} is damaged. Delete it, and it is made again.") from error
        features = Features(passages, tables.get("glove"), tables.get("knowledge"))
        return cls([*examples, *texts], features, seconds)


def list_items(reviews: Mapping[str, Sequence[Review]], for_tagger: bool = False) -> list[Text]:
    """From the reviews of each role, numbered in one run."""
    placed = ((role, review) for role, own in reviews.items() for review in own)
    items = []
    for number, (role, review) in enumerate(placed):
        text = printable(review.text)
        if for_tagger and (review.is_exhaustive or review.opinions):
            items.append(Text(role, number, text))
        for at, aspect in enumerate(review.aspects or ()):
            if aspect.span and aspect.polarity and (for_tagger or aspect.is_example):
                items.append(
                    Example(role, number, text, at, *aspect.span, aspect.polarity, review.variant_of)
                )
    return items


def split(
    items: Sequence[Text], seed: int, fraction: float = 1, is_adapting: bool = False
) -> tuple[list[Text], list[Text]]:
    """Those to train on, and those that choose the epoch. No sentence is on both sides."""
    data, valid = ([item for item in items if item.role == role] for role in ("data", "valid"))
    if fraction < 1:  # before the split, since labels that validate are labels too
        _, data = hold_out(data, fraction, f"fraction {seed}")
        if not labelled_aspects(data):
            raise InputError(f"--fraction {fraction} leaves no labelled aspect. Raise it.")
    if valid:
        held = {sentence_key(item.text) for item in valid}
        train = [item for item in data if sentence_key(item.text) not in held]
        if not labelled_aspects(train) and (labelled_aspects(data) or not train):
            raise InputError(
                "Every training sentence is also in --valid. Give other sentences, or leave --valid out."
            )
        if shared := len({item.review for item in data} - {item.review for item in train}):
            log.warning("%d training sentences are also in --valid, and are not trained on.", shared)
    else:
        train, valid = hold_out(data, VALID_SHARE, seed)
        is_too_little = is_adapting and len(labelled_aspects(data)) < _FEWEST_TO_ADAPT_AND_VALIDATE
        if is_too_little or not (labelled_aspects(train) and labelled_aspects(valid)):
            train, valid = data, []
    if not is_adapting and not labelled_aspects(train):
        raise InputError("The data has opinions, and no labelled aspect. Add some, or use --from starter.")
    if not is_adapting and len({example.polarity for example in labelled_aspects(train)}) == 1:
        raise InputError(
            f"The training aspects have one polarity ({describe(train)}). Add examples of another."
        )
    return train, valid


def describe(items: Iterable[Text]) -> str:
    counts = Counter(example.polarity for example in labelled_aspects(items))
    return ", ".join(f"{counts[label]:,} {label}" for label in LABELS)
