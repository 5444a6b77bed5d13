"""Counting reviews. One counts once for a topic and a polarity, however often it says so."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from absa.reporting import periods
from absa.reporting.gathering import Gathered
from absa.reporting.mentions import FIELDS, NEGATIVE, NONE
from absa.reporting.reasons import group_phrases
from absa.reporting.terms import Term, TermRules, group_terms

COUNTS = ["mentioning", "praising", "neutral", "complaining"]  # the last three follow LABELS
WHOLE, OTHER = "overall", "other"  # topics that name nothing to fix
_MOST_STUDIED = 50  # topics whose complaints get statistics


class Tally:
    """`mentions` has a row for each opinion. Its `topic`, `term` and `phrase` number the lists so named."""

    def __init__(self, source: Gathered, rules: TermRules, has_own_topics: bool, unit: str | None) -> None:
        self.source = source
        self.is_counted = np.array([not reason for reason in source.left_out])
        self.days = None if source.days is None else pd.Series(pd.to_datetime(source.days))  # type: ignore[arg-type]
        self.periods = None
        if self.days is not None and self.days.notna().any():
            self.periods = periods.cut(self.days, unit or periods.choose_unit(self.days[self.is_counted]))

        found = source.mentions
        mentions = pd.DataFrame(
            np.frombuffer(found.numbers, np.int32).reshape(-1, len(FIELDS)), columns=list(FIELDS)
        )
        written = np.bincount(mentions["term"] + 1, minlength=len(found.terms) + 1)[1:]
        self.terms = group_terms(dict(zip(found.terms, written.tolist(), strict=True)), rules)
        term_of = np.full(len(found.terms) + 1, NONE, np.int32)  # the last stands for NONE
        for number, term in enumerate(self.terms):
            term_of[[found.terms[one] for one in term.written]] = number
        is_kept = (mentions["term"] == NONE) | (term_of[mentions["term"]] != NONE)
        mentions = mentions.assign(term=term_of[mentions["term"]])[is_kept].reset_index(drop=True)

        mentions["topic"], self.topics = _topics(mentions, list(found.topics), self.terms, has_own_topics)
        mentions["phrase"], self.phrases = group_phrases(mentions, list(found.phrases))
        self.mentions = mentions

    @cached_property
    def opinions(self) -> pd.DataFrame:
        """A row for each review and topic, with the COUNTS as flags."""
        flags = {name: self.mentions["polarity"] == at for at, name in enumerate(COUNTS[1:])}
        flagged = self.mentions[["review", "topic"]].assign(mentioning=True, **flags)
        return flagged.groupby(["review", "topic"], as_index=False).any()

    def count(self, facets: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
        """For each topic in each mix of these columns of `facets`, which has a row for each review."""
        placed = self.opinions.join(facets[list(keys)], on="review")
        return placed.groupby([*keys, "topic"], as_index=False, observed=True)[COUNTS].sum()

    @cached_property
    def complaints(self) -> sparse.csr_array:
        """[topics, reviews]: 1 where the review complains."""
        pairs = self.mentions.loc[
            self.mentions["polarity"] == NEGATIVE, ["topic", "review"]
        ].drop_duplicates()
        shape = len(self.topics), len(self.is_counted)
        return sparse.csr_array((np.ones(len(pairs)), (pairs["topic"], pairs["review"])), shape)

    def studied(self, fewest: int) -> list[int]:
        """The topics with the most complaints, apart from the one on the whole."""
        counts = self.complaints.sum(1)
        order = np.argsort(-counts, kind="stable").tolist()
        return [at for at in order if counts[at] >= fewest and self.topics[at] != WHOLE][:_MOST_STUDIED]


def _topics(
    mentions: pd.DataFrame, given: list[str], terms: list[Term], has_own_topics: bool
) -> tuple[np.ndarray, list[str]]:
    """Each mention's topic, and their names, the most mentioned first.

    An aspect is the topic where the model names none, and where --terms gives it one.
    """
    names = [*given, *(term.name for term in terms), OTHER]  # NONE is the last
    topic, term = mentions["topic"].to_numpy(), mentions["term"].to_numpy()
    is_listed = np.array([*(one.is_listed for one in terms), False])[term]
    is_whole = np.array([*(name == WHOLE for name in given), False])[topic]
    has_topics = has_own_topics or bool(set(given) - {OTHER})
    by_term = (term != NONE) & ((topic == NONE) | (not has_topics) | (is_listed & ~is_whole))
    chosen = np.where(by_term, len(given) + term, topic)

    same, _ = pd.factorize(pd.Series([name.casefold() for name in names], dtype=object))
    spelt = np.unique(same, return_index=True)[1]
    counts = np.bincount(same[chosen], minlength=len(spelt))
    order = sorted(np.flatnonzero(counts).tolist(), key=lambda at: (-counts[at], names[spelt[at]]))
    rank = np.zeros(len(spelt), np.int32)
    rank[order] = np.arange(len(order))
    return rank[same[chosen]], [names[spelt[at]] for at in order]
