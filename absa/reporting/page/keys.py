"""All that the page counts has a key: each polarity of each topic, and of any; each reason; each topic."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from absa.records import LABELS
from absa.reporting.mentions import NEUTRAL, NONE
from absa.reporting.spools import count_keys
from absa.reporting.tally import Tally, topic_keys
from kgembed.common.keys import Numbers, paired, parted

REASONS = ["phrase", "term"]
_MOST_REASONS = 40  # of a kind, for a topic and a polarity


class Keys:
    def __init__(self, tally: Tally, topics: list[str]) -> None:
        """The last of the `topics` takes in any further ones of the tally."""
        self._tally, self._topics = tally, len(topics)
        self._first_reason = (len(topics) + 1) * len(LABELS)
        self.reasons: list[tuple[int, bool, str]] = []  # its topic's key, whether it is an aspect, its name
        self._kept: dict[str, tuple[pd.Index, int]] = {}
        for kind, names in zip(REASONS, (tally.phrases, [term.name for term in tally.terms]), strict=True):
            pairs, counts = tally.reasons(kind)
            parents, numbers = parted(pairs[np.argsort(-counts, kind="stable")])
            own = pd.DataFrame(
                {"topic": parents // len(LABELS), "polarity": parents % len(LABELS), "at": numbers}
            )
            own = self._clipped(own[own["polarity"] != NEUTRAL]).drop_duplicates()
            own = own.groupby("key").head(_MOST_REASONS)
            # That a complaint about fit is about "fit" says nothing.
            own = own.loc[[names[at] != topics[topic] for topic, at in own[["topic", "at"]].to_numpy()]]
            self._kept[kind] = pd.Index(paired(own["key"], own["at"])), self._first_reason + len(self.reasons)
            self.reasons += [
                (key, kind == "term", names[at]) for key, at in own[["key", "at"]].to_numpy().tolist()
            ]

    def _clipped(self, mentions: pd.DataFrame) -> pd.DataFrame:
        mentions = mentions.assign(topic=mentions["topic"].clip(upper=self._topics - 1))
        return mentions.assign(key=topic_keys(mentions))

    def blocks(self) -> Iterator[pd.DataFrame]:
        """The tally's, with a `key`, and with the keys of each `phrase` and `term`."""
        for mentions in map(self._clipped, self._tally.blocks()):
            for kind, (kept, first) in self._kept.items():
                places = kept.get_indexer(pd.Index(paired(mentions["key"], mentions[kind])))
                mentions[kind] = np.where(places < 0, NONE, first + places)
            yield mentions

    def in_cells(self, cell_of: Numbers) -> dict[str, Numbers]:
        """The keys of each cell in turn; the reviews that have each; and how many keys each cell has."""

        def of_reviews(mentions: pd.DataFrame) -> Numbers:
            columns = [mentions[name] for name in ("key", *REASONS)]
            columns += [mentions["polarity"] + self._topics * len(LABELS)]
            columns += [mentions["topic"] + self._first_reason + len(self.reasons)]
            pairs = np.sort(np.concatenate([paired(mentions["review"], own)[own != NONE] for own in columns]))
            reviews, keys = parted(pairs[np.diff(pairs, prepend=-1) > 0])
            return paired(cell_of[reviews], keys)

        pairs, hits = count_keys(map(of_reviews, self.blocks()))
        cells, keys = parted(pairs)
        return {"keys": keys, "hits": hits, "keyCounts": np.bincount(cells, minlength=cell_of.max() + 1)}
