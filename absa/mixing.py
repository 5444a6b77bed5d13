"""What an epoch's labels are made of: the lessons that are drawn, and each label's share."""

import math
import random
from collections import Counter

from absa.data.records import LABELS
from absa.features.passages import Passage
from absa.settings import Settings
from absa.validation import Examples

_LARGEST_OFFSET = 0.75  # more would call too much by a label that is truly rare


def draw_lessons(examples: Examples, settings: Settings, draw: random.Random) -> list[Passage]:
    """As many of each label."""
    count = math.ceil(settings.lessons / max(1, len(examples.lessons)))
    return [lesson for group in examples.lessons for lesson in draw.sample(group, min(count, len(group)))]


def draw_rehearsal(examples: Examples, settings: Settings, draw: random.Random) -> list[Passage]:
    return draw.sample(examples.rehearsal, min(settings.rehearsal, len(examples.rehearsal)))


def label_offsets(examples: Examples, settings: Settings) -> list[float]:
    """Added to the logits in training alone, so that the network need not learn which label is common.

    From few examples it would learn that too well, and hardly ever answer with the rarest.
    """
    passages = examples.features.passages + draw_lessons(examples, settings, random.Random(0))
    counts = Counter(examples.label(target) for passage in passages for target in passage.targets)
    logs = {label: math.log(counts[label]) for label in range(len(LABELS)) if counts[label]}
    mean = sum(logs.values()) / len(logs)
    offsets = (logs.get(label, mean) - mean for label in range(len(LABELS)))
    return [
        (settings.balance or 0) * max(-_LARGEST_OFFSET, min(_LARGEST_OFFSET, offset)) for offset in offsets
    ]
