"""The report's page. Its script counts the reviews itself, so that every figure follows the menus."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from absa.records import OTHER
from absa.reporting import corrections, pages, periods, personal, quotes
from absa.reporting.changes import ANY, Finding
from absa.reporting.costs import Cost
from absa.reporting.gathering import BLANK
from absa.reporting.page.keys import REASONS, Keys
from absa.reporting.tally import WHOLE, Tally
from absa.text.phrases import VAGUE, gist
from absa.text.words import printable

# They keep a page small enough to send by mail. The tables have all topics, reasons and groups.
_MOST_TOPICS, _MOST_GROUPS, _MOST_TERMS = 300, 1000, 300
_OTHERS, _RARE = "(all others)", "(rarer topics)"
_SCRIPTS = ("elements", "counting", "view", "wording", "chart", "marks", "detail", "overview", "start")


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
    keys = Keys(tally, names)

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
    left_out, time = pd.Index(reasons_out).get_indexer(pd.Index(source.left_out, dtype=object)), _time(tally)
    # A cell is the reviews that no menu can tell apart.
    codes = [left_out, *(facet.codes for facet in facets.values()), *(own["codes"] for own in time.values())]
    cell_of = (
        pd.DataFrame(dict(enumerate(codes)))
        .groupby(list(range(len(codes))))
        .ngroup()
        .to_numpy()
        .astype(np.int64)
    )
    _, firsts, sizes = np.unique(cell_of, return_index=True, return_counts=True)

    def described(facet: dict[str, Any]) -> dict[str, Any]:
        return facet | {"codes": _packed(facet["codes"][firsts])}

    data = {
        "file": printable(facts["file"]),
        "hasRows": source.has_rows,
        "rating": source.rating_column and printable(source.rating_column),
        "skipped": source.skipped,
        "languages": reasons_out[2:],
        "sizes": _packed(sizes),
        "leftOut": _packed(left_out[firsts]),
        "facets": [described(facet.data) for facet in facets.values()],
        "topics": [
            {"name": printable(name), "role": roles.get(name), "cost": at in costs and astuple(costs[at])}
            for at, name in enumerate(names)
        ],
        "modelTopics": sorted(map(printable, source.mentions.topics)),
        "reasons": [(*one, gist(one[2])[1] <= VAGUE) for one in keys.reasons],
        "terms": [[one.name, one.spellings] for one in tally.terms if one.is_joined][:_MOST_TERMS],
        "changes": shown(changes),
        "standouts": shown(standouts),
        **{name: _packed(own) for name, own in keys.in_cells(cell_of).items()},
        **{name: described(own) for name, own in time.items()},
        "quotes": _quotes(tally, keys, [facet.codes for facet in facets.values()], cell_of, mask),
    }
    scripts = [f"reporting/page/{name}.js" for name in _SCRIPTS]
    has_aspects = not source.mentions.topics and any((own["end"] == 0).any() for own in tally.blocks())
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
        self.data = {"name": printable(name), "values": labels, "codes": self.codes}


def _time(tally: Tally) -> dict[str, Any]:
    if not (own := tally.periods) or tally.days is None:
        return {}
    exact = own if own.unit == "day" else periods.cut(tally.days, "day" if own.unit == "week" else "month")
    return {
        "time": {
            "name": own.unit,
            "values": own.labels,
            "steps": own.steps,
            "codes": own.codes % (len(own.labels) + 1),
        },
        "dates": {"values": exact.labels, "codes": exact.codes % (len(exact.labels) + 1)},
    }


def _quotes(
    tally: Tally, keys: Keys, groups: list[np.ndarray], cell_of: np.ndarray, mask: bool
) -> list[list[Any]]:
    source, rng, drawn, rows = tally.source, np.random.default_rng(0), None, []
    for mentions in keys.blocks():
        drawn = quotes.draw(
            pd.concat([drawn, mentions.assign(lot=rng.random(len(mentions)))]), REASONS, groups
        )
    assert drawn is not None
    columns = ["review", "key", *REASONS, "start", "end", "term_start", "term_end"]
    for review, key, phrase, term, *spans in drawn[columns].to_numpy().tolist():
        row, row_id, text = source.citations[review]
        cited = row, row_id, source.stars and source.stars[review], corrections.target(text, *spans)
        rows.append([int(cell_of[review]), key, phrase, term, *quotes.quote(text, spans, mask), *cited])
    return rows
