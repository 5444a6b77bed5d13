"""What an epoch's labels are made of: the synthetic examples that are drawn, and each label's share."""

import math
import random
from collections import Counter

from absa.config.settings import Settings
from absa.features.passages import Passage
from absa.records import LABELS
from absa.training.validation import Examples

_LARGEST_OFFSET = 0.75  # more would call too much by a label that is truly rare


def draw_synthetic(examples: Examples, settings: Settings, rng: random.Random) -> list[Passage]:
    """As many of each label."""
    count = math.ceil(settings.features.lessons / max(1, len(examples.synthetic)))
    return [example for group in examples.synthetic for example in rng.sample(group, min(count, len(group)))]


def draw_rehearsal(examples: Examples, settings: Settings, rng: random.Random) -> list[Passage]:
    return rng.sample(examples.rehearsal, min(settings.training.rehearsal, len(examples.rehearsal)))


def label_offsets(examples: Examples, settings: Settings) -> list[float]:
    """Added to the logits in training alone, so that the network need not learn which label is common.

    From few examples it would learn that too well, and hardly ever answer with the rarest.
    """
    passages = examples.features.passages + draw_synthetic(examples, settings, random.Random(0))
    counts = Counter(examples.label(target) for passage in passages for target in passage.targets)
    logs = {label: math.log(counts[label]) for label in range(len(LABELS)) if counts[label]}
    mean = sum(logs.values()) / max(1, len(logs))
    offsets = (logs.get(label, mean) - mean for label in range(len(LABELS)))
    return [
        (settings.training.balance or 0) * max(-_LARGEST_OFFSET, min(_LARGEST_OFFSET, offset))
        for offset in offsets
    ]
