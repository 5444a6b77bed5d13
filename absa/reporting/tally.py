"""Counting reviews. One counts once for a topic, however often it mentions it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from absa.records import LABELS
from absa.reporting.mentions import CERTAIN, FIELDS, Mentions
from absa.reporting.topics import Topic
from absa.text.words import printable

MONTH = "month"
NEUTRAL = LABELS.index("neutral")
COUNTS = ["mentioning", "praising", "neutral", "complaining"]  # the last three follow LABELS


class Tally:
    def __init__(self, source: Mentions, topics: list[Topic], least_confidence: float) -> None:
        self.source, self.topics, self.least_confidence = source, topics, least_confidence
        # The user's columns go by their positions, so that no name of theirs can meet one of ours.
        self.groups = {f"by {at}": printable(name) for at, name in enumerate(source.groups)}
        facets = dict(zip(self.groups, source.groups.values(), strict=True))
        facets |= {} if source.months is None else {MONTH: source.months}
        self.reviews = pd.DataFrame(facets, index=range(len(source.texts)), dtype=object)

        topic_of = np.full(len(source.terms), -1)
        for number, topic in enumerate(topics):
            topic_of[[source.terms[term] for term in topic.terms]] = number
        mentions = pd.DataFrame(np.asarray(source.numbers).reshape(-1, len(FIELDS)), columns=list(FIELDS))
        mentions.loc[mentions["confidence"] < round(CERTAIN * least_confidence), "polarity"] = NEUTRAL
        self.mentions = mentions.assign(topic=topic_of[mentions["term"]]).query("topic >= 0")
        flags = {name: self.mentions["polarity"] == at for at, name in enumerate(COUNTS[1:])}
        flagged = self.mentions.assign(mentioning=True, **flags)
        self.opinions = flagged.groupby(["review", "topic"], as_index=False)[COUNTS].any()

    def count(self, facets: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
        """For each topic in each mix of these columns of `facets`, which has a row for each review."""
        placed = self.opinions.join(facets[list(keys)], on="review")
        return placed.groupby([*keys, "topic"], as_index=False)[COUNTS].sum()
