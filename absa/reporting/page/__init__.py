"""The report's page. Its script counts the reviews itself, so that every figure follows the menus."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from absa.records import LABELS
from absa.reporting import corrections, pages, periods, personal, quotes
from absa.reporting.changes import ANY, Finding
from absa.reporting.costs import Cost
from absa.reporting.gathering import BLANK
from absa.reporting.mentions import NEUTRAL, NONE
from absa.reporting.tally import OTHER, WHOLE, Tally
from absa.text.phrases import VAGUE, gist
from absa.text.words import printable

# They keep a page small enough to send by mail. The tables have all topics, reasons and groups.
_MOST_TOPICS, _MOST_GROUPS, _MOST_REASONS, _MOST_TERMS = 300, 1000, 40, 300
_OTHERS, _RARE = "(all others)", "(rarer topics)"
_SCRIPTS = ("elements", "counting", "view", "wording", "chart", "marks", "detail", "overview", "start")
_REASONS = ["phrase", "term"]


def _packed(numbers: ArrayLike) -> list[Any]:
    """Whole numbers from 0, as the bytes of the narrowest typed array that holds them."""
    array = np.asarray(numbers)
    kind = np.min_scalar_type(int(array.max(initial=0))).newbyteorder("<")
    return [kind.itemsize, base64.b64encode(array.astype(kind).tobytes()).decode()]


def render(
    tally: Tally,
    costs: Mapping[int, Cost],
    changes: Sequence[Finding],
    standouts: Sequence[Finding],
    facts: Mapping[str, Any],
) -> bytes:
    source, mask = tally.source, facts["mask"]
    facets = {name: _Facet(name, values, mask) for name, values in source.groups.items()}
    names = tally.topics[:_MOST_TOPICS] + [_RARE] * (len(tally.topics) > _MOST_TOPICS)
    mentions = tally.mentions.assign(topic=tally.mentions["topic"].clip(upper=_MOST_TOPICS))
    reasons = _key_reasons(mentions, tally, names)

    def finding(one: Finding) -> dict[str, Any]:
        own = vars(one) | {"topic": len(names) if one.topic == ANY else one.topic}
        if one.group:
            facet = facets[one.group[0]]
            own["group"] = [*facets].index(one.group[0]), facet.values.index(one.group[1])
        return own

    def shown(found: Sequence[Finding]) -> list[dict[str, Any]]:
        return [
            finding(one)
            for one in found
            if one.topic < _MOST_TOPICS and (not one.group or one.group[1] in facets[one.group[0]].values)
        ]

    roles = {WHOLE: "whole", OTHER: "rest", _RARE: "rest"}
    reasons_out = ["", BLANK, *sorted(set(source.left_out) - {"", BLANK})]
    data = {
        "file": printable(facts["file"]),
        "hasRows": source.has_rows,
        "rating": source.rating_column and printable(source.rating_column),
        "skipped": source.skipped,
        "languages": reasons_out[2:],
        "leftOut": _packed(pd.Index(reasons_out).get_indexer(pd.Index(source.left_out))),
        "facets": [facet.data for facet in facets.values()],
        "topics": [
            {"name": printable(name), "role": roles.get(name), "cost": at in costs and astuple(costs[at])}
            for at, name in enumerate(names)
        ],
        "modelTopics": sorted(map(printable, source.mentions.topics)),
        "reasons": [(*one, gist(one[2])[1] <= VAGUE) for one in reasons],
        "terms": [[one.name, one.spellings] for one in tally.terms if one.is_joined][:_MOST_TERMS],
        "changes": shown(changes),
        "standouts": shown(standouts),
        **_entries(mentions, len(names), len(source.texts)),
        **_time(tally),
        "quotes": _quotes(
            tally, quotes.draw(mentions, _REASONS, [one.codes for one in facets.values()]), mask
        ),
    }
    scripts = [f"reporting/page/{name}.js" for name in _SCRIPTS]
    has_aspects = (tally.mentions["end"] == 0).any() and not source.mentions.topics
    least = source.mentions.least_of_aspects if has_aspects else facts["min_confidence"]
    return pages.render("reporting/page/report", scripts, data=data, least_confidence=least, **facts)


class _Facet:
    """A --by column: its largest groups, and each review's."""

    def __init__(self, name: str, cells: list[str], mask: bool) -> None:
        column = pd.Series(cells, dtype=object)
        self.values: list[str] = column.value_counts().index[:_MOST_GROUPS].tolist()
        self.codes = pd.Index(self.values, dtype=object).get_indexer(pd.Index(column)) % (
            len(self.values) + 1
        )
        masked = [personal.masked_cell(value, name) if mask else value for value in self.values]
        # Masked groups stay apart, by their place in the list.
        labels = [new if new == self.values[at] else f"{new} {at + 1}" for at, new in enumerate(masked)]
        labels += [_OTHERS] * bool((self.codes == len(self.values)).any())
        self.data = {"name": printable(name), "values": labels, "codes": _packed(self.codes)}


def _time(tally: Tally) -> dict[str, Any]:
    if not (own := tally.periods) or tally.days is None:
        return {}
    exact = own if own.unit == "day" else periods.cut(tally.days, "day" if own.unit == "week" else "month")
    return {
        "time": {
            "name": own.unit,
            "values": own.labels,
            "steps": own.steps,
            "codes": _packed(own.codes % (len(own.labels) + 1)),
        },
        "dates": {"values": exact.labels, "codes": _packed(exact.codes % (len(exact.labels) + 1))},
    }


def _key_reasons(mentions: pd.DataFrame, tally: Tally, topics: list[str]) -> list[tuple[int, bool, str]]:
    """Number the commonest reasons, in place of the `phrase` and `term` of `mentions`.

    All that is counted has a key: first each polarity of each topic and of any topic, and then these.
    Each has its topic's key, whether it is an aspect, and its name.
    """
    reasons: list[tuple[int, bool, str]] = []
    mentions["key"] = mentions["topic"] * len(LABELS) + mentions["polarity"]
    for kind, names in zip(_REASONS, (tally.phrases, [term.name for term in tally.terms]), strict=True):
        pairs = mentions["key"].astype(np.int64) * len(names) + mentions[kind]
        pairs = pairs.where((mentions[kind] != NONE) & (mentions["polarity"] != NEUTRAL), NONE)
        counts = (
            pairs[pairs != NONE]
            .value_counts(sort=False)
            .sort_index()
            .sort_values(ascending=False, kind="stable")
        )
        kept = [
            pair
            for pair in counts.groupby(counts.index // max(1, len(names))).head(_MOST_REASONS).index.tolist()
            # That a complaint about fit is about "fit" says nothing.
            if names[pair % len(names)] != topics[pair // len(names) // len(LABELS)]
        ]
        at = pd.Index(kept, dtype=np.int64).get_indexer(pd.Index(pairs))
        mentions[kind] = np.where(at < 0, NONE, at + (len(topics) + 1) * len(LABELS) + len(reasons)).astype(
            np.int32
        )
        reasons += [(pair // len(names), kind == "term", names[pair % len(names)]) for pair in kept]
    return reasons


def _entries(mentions: pd.DataFrame, topics: int, reviews: int) -> dict[str, Any]:
    """Each review's keys, in order, and how many it has."""
    columns = [mentions[name] for name in ("key", *_REASONS)] + [mentions["polarity"] + topics * len(LABELS)]
    owners = mentions["review"].to_numpy().astype(np.int64) << 32
    pairs = np.sort(np.concatenate([(owners + keys)[keys != NONE] for keys in columns]))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return {
        "keys": _packed(pairs & 0xFFFFFFFF),
        "keyCounts": _packed(np.bincount(pairs >> 32, minlength=reviews)),
    }


def _quotes(tally: Tally, drawn: pd.DataFrame, mask: bool) -> list[list[Any]]:
    source, rows = tally.source, []
    columns = ["review", "key", *_REASONS, "start", "end", "term_start", "term_end"]
    for review, key, phrase, term, *spans in drawn[columns].to_numpy().tolist():
        text = source.texts[review]
        stars = source.stars and source.stars[review]
        cited = source.rows[review], source.ids[review], stars, corrections.target(text, *spans)
        rows.append([review, key, phrase, term, *quotes.quote(text, spans, mask), *cited])
    return rows
