"""Counting reviews. One counts once for a topic and a polarity, however often it says so."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from absa.records import LABELS, OTHER
from absa.reporting import periods
from absa.reporting.gathering import Gathered
from absa.reporting.mentions import FIELDS, NEGATIVE, NONE
from absa.reporting.reasons import group_phrases
from absa.reporting.spools import count_keys
from absa.reporting.terms import Term, TermRules, group_terms
from kgembed.common.keys import Numbers, paired, parted

COUNTS = ["mentioning", "praising", "neutral", "complaining"]  # the last three follow LABELS
WHOLE = "overall"  # a topic that, like OTHER, names nothing to fix
_MOST_STUDIED = 50  # topics whose complaints get statistics


def topic_keys(mentions: pd.DataFrame) -> Numbers:
    """One number for a topic and a polarity."""
    return (mentions["topic"] * len(LABELS) + mentions["polarity"]).to_numpy(np.int64)


class Tally:
    def __init__(self, source: Gathered, rules: TermRules, has_own_topics: bool, unit: str | None) -> None:
        self.source, found = source, source.mentions
        self.is_counted = np.array([not reason for reason in source.left_out])
        self.days = None if source.days is None else pd.Series(pd.to_datetime(source.days))  # type: ignore[arg-type]
        self.periods = None
        if self.days is not None and self.days.notna().any():
            self.periods = periods.cut(self.days, unit or periods.choose_unit(self.days[self.is_counted]))

        self.terms = group_terms(
            dict(zip(found.terms, self._counts("term", len(found.terms)), strict=True)), rules
        )
        term_of = np.full(len(found.terms) + 1, NONE)  # the last stands for NONE
        for number, term in enumerate(self.terms):
            term_of[[found.terms[one] for one in term.written]] = number
        topic_of = _Topics(list(found.topics), self.terms, has_own_topics)

        def with_topics(rows: NDArray[np.int32]) -> Numbers:
            mentions = _frame(rows)
            is_kept = (mentions["term"] == NONE) | (term_of[mentions["term"]] != NONE)
            mentions = mentions.assign(term=term_of[mentions["term"]])[is_kept]
            return mentions.assign(topic=topic_of(mentions)).to_numpy()

        found.blocks.rewrite(with_topics)
        counts = self._counts("topic", len(topic_of.names))
        order = sorted(np.flatnonzero(counts).tolist(), key=lambda at: (-counts[at], topic_of.names[at]))
        self.topics, rank = [topic_of.names[at] for at in order], np.zeros(len(counts), int)
        rank[order] = np.arange(len(order))

        said, uses = count_keys(paired(topic_keys(own), own["phrase"]) for own in self.blocks())
        groups, self.phrases = group_phrases(*parted(said), uses, list(found.phrases))

        def with_groups(rows: NDArray[np.int32]) -> Numbers:
            mentions = _frame(rows)
            places = np.searchsorted(said, paired(topic_keys(mentions), mentions["phrase"]))
            return mentions.assign(topic=rank[mentions["topic"]], phrase=groups[places]).to_numpy()

        found.blocks.rewrite(with_groups)
        found.terms.clear()
        found.phrases.clear()

    def blocks(self) -> Iterator[pd.DataFrame]:
        """A row for each opinion. Its `topic`, `term` and `phrase` number the lists so named."""
        return map(_frame, self.source.mentions.blocks)

    def _counts(self, column: str, size: int) -> list[int]:
        return np.sum(
            [np.bincount(own[column] + 1, minlength=size + 1)[1:] for own in self.blocks()], 0
        ).tolist()

    def count(self, facets: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
        """For each topic in each mix of these columns of `facets`, which has a row for each review."""
        total = None
        for mentions in self.blocks():
            flags = {name: mentions["polarity"] == at for at, name in enumerate(COUNTS[1:])}
            own = mentions[["review", "topic"]].assign(mentioning=True, **flags)
            own = own.groupby(["review", "topic"], as_index=False).any().join(facets[list(keys)], on="review")
            own = pd.concat([total, own.astype(dict.fromkeys(COUNTS, int))])
            total = own.groupby([*keys, "topic"], as_index=False, observed=True)[COUNTS].sum()
        assert total is not None
        return total

    def reasons(self, kind: str) -> tuple[Numbers, Numbers]:
        """Each `phrase` or each `term`, paired with its topic's key; and the reviews that give it."""
        given = (
            own[own[kind] != NONE].drop_duplicates(["review", "topic", "polarity", kind])
            for own in self.blocks()
        )
        return count_keys(paired(topic_keys(own), own[kind]) for own in given)

    @cached_property
    def complaints(self) -> sparse.csr_array:
        """[topics, reviews]: 1 where the review complains."""
        pairs = pd.concat(
            own.loc[own["polarity"] == NEGATIVE, ["topic", "review"]].drop_duplicates()
            for own in self.blocks()
        )
        shape = len(self.topics), len(self.is_counted)
        return sparse.csr_array((np.ones(len(pairs)), (pairs["topic"], pairs["review"])), shape)

    def studied(self, fewest: int) -> list[int]:
        """The topics with the most complaints, apart from the one on the whole."""
        counts = self.complaints.sum(1)
        order = np.argsort(-counts, kind="stable").tolist()
        return [at for at in order if counts[at] >= fewest and self.topics[at] != WHOLE][:_MOST_STUDIED]


def _frame(rows: NDArray[np.int32]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(FIELDS))


class _Topics:
    """An aspect is the topic where the model names none, and where --terms gives it one."""

    def __init__(self, given: list[str], terms: list[Term], has_own_topics: bool) -> None:
        self.names = [*given, *(term.name for term in terms), OTHER]  # NONE is the last
        firsts: dict[str, int] = {}
        self._same = np.array([firsts.setdefault(name.casefold(), at) for at, name in enumerate(self.names)])
        self._is_listed = np.array([*(term.is_listed for term in terms), False])
        self._is_whole = np.array([*(name == WHOLE for name in given), False])
        self._has_topics, self._given = has_own_topics or bool(set(given) - {OTHER}), len(given)

    def __call__(self, mentions: pd.DataFrame) -> Numbers:
        topic, term = mentions["topic"].to_numpy(), mentions["term"].to_numpy()
        is_moved = self._is_listed[term] & ~self._is_whole[topic]
        by_term = (term != NONE) & ((topic == NONE) | (not self._has_topics) | is_moved)
        return self._same[np.where(by_term, self._given + term, topic)]
