"""A report's numbers as DataFrames, and its counts as CSV."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from absa.records import LABELS
from absa.reporting.changes import ANY, Finding
from absa.reporting.costs import Cost
from absa.reporting.tally import COUNTS, Tally
from absa.text.words import printable
from kgembed.common import tables
from kgembed.common.keys import parted

_STARS = ["stars", "stars_low", "stars_high", "stars_total"]


def counts(tally: Tally, costs: Mapping[int, Cost]) -> pd.DataFrame:
    """Each topic in all reviews, in each month, in each group, and in each month of each group."""
    # The user's columns go by their positions, so that no name of theirs can meet one of ours.
    groups = {"": "", **{f"by {at}": printable(name) for at, name in enumerate(tally.source.groups)}}
    columns = [[""] * len(tally.is_counted), *tally.source.groups.values()]
    facets = pd.DataFrame({key: pd.Categorical(own) for key, own in zip(groups, columns, strict=True)})
    if tally.days is not None:
        codes, months = pd.factorize(tally.days.dt.to_period("M"), sort=True)
        facets["month"] = pd.Categorical.from_codes(codes + 1, pd.Index(["", *map(str, months)]))
    facets = facets[tally.is_counted]

    parts = []
    for group, name in groups.items():
        for keys in ([group], [group, "month"])[: 1 + ("month" in facets)]:
            sizes = facets.groupby(keys, observed=True).size().rename("reviews")
            own = tally.count(facets, keys).join(sizes, on=keys)
            own = own.sort_values(
                [*keys, "mentioning"], ascending=[*[True] * len(keys), False], kind="stable"
            )
            month = own["month"].astype(object).replace("", "undated") if "month" in keys else ""
            parts.append(own.assign(by=name, value=own[group].astype(object), month=month))
    table = pd.concat(parts, ignore_index=True)[["topic", "by", "value", "month", "reviews", *COUNTS]]
    if tally.source.stars is not None:
        known = pd.DataFrame([asdict(one).values() for one in costs.values()], [*costs], _STARS[:3], float)
        table = table.join(known, on="topic")
        table["stars_total"] = (table["stars"] * table["complaining"]).round(1) + 0
        ranked = table.iloc[: len(parts[0])].sort_values("stars_total", kind="stable")
        table = pd.concat([ranked, table.iloc[len(ranked) :]], ignore_index=True)
    return table.assign(topic=np.array(tally.topics, object)[table["topic"]])


def reasons(tally: Tally) -> pd.DataFrame:
    """The reviews that give each phrase and each aspect, under each topic."""
    parts = []
    for kind, names in (("phrase", tally.phrases), ("term", [term.name for term in tally.terms])):
        pairs, reviews = tally.reasons(kind)
        cells, numbers = parted(pairs)
        topics, polarities = divmod(cells, len(LABELS))
        own = {
            "topic": topics,
            "polarity": polarities,
            "reason": np.array(names, object)[numbers],
            "reviews": reviews,
        }
        parts.append(pd.DataFrame(own).assign(kind=kind.replace("term", "aspect")))
    table = pd.concat(parts).sort_values(["topic", "polarity", "reviews"], ascending=[True, False, False])
    table = table.assign(
        topic=np.array(tally.topics, object)[table["topic"]], polarity=np.array(LABELS)[table["polarity"]]
    )
    return table[["topic", "polarity", "kind", "reason", "reviews"]].reset_index(drop=True)


def findings(tally: Tally, found: Sequence[Finding]) -> pd.DataFrame:
    rows = [
        (
            "any complaint" if one.topic == ANY else tally.topics[one.topic],
            *(one.group or (None, None)),
            tally.periods.labels[one.since] if tally.periods and one.since is not None else None,
            *(one.usual, one.share, one.margin, one.p),
        )
        for one in found
    ]
    return pd.DataFrame(rows, columns=["topic", "by", "value", "since", "usual", "share", "margin", "p"])


def as_csv(table: pd.DataFrame) -> bytes:
    columns = (column.astype(object).where(column.notna(), None).tolist() for _, column in table.items())
    return codecs.BOM_UTF8 + tables.csv_rows([list(table), *zip(*columns, strict=True)])
