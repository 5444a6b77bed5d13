"""A tally as a page that needs no other file, and as CSV."""

import codecs
from typing import Any

import numpy as np
import pandas as pd

from absa.reporting import pages, personal
from absa.reporting.tally import COUNTS, MONTH, NEUTRAL, Tally
from absa.text.sentences import prose, sentence_starts
from kgembed.common import tables

# They keep a page small enough to send by mail. The CSV has all topics and groups.
_MOST_TOPICS, _MOST_GROUPS, _MOST_QUOTES = 300, 1000, 25_000
_CONTEXT = 160  # characters of a quote on each side of its term
_OTHERS = "(all others)"


def table(tally: Tally) -> bytes:
    """Each topic in all reviews, in each month, in each group, and in each month of each group."""
    facets = tally.reviews.assign(every="")
    names = np.array([topic.name for topic in tally.topics], object)
    parts = [codecs.BOM_UTF8, tables.csv_rows([["topic", "by", "value", MONTH, "reviews", *COUNTS]])]
    for group in ["every", *tally.groups]:
        for keys in ([group], [group, MONTH])[: 1 + (MONTH in facets)]:
            counts = tally.count(facets, keys).join(facets.groupby(keys).size().rename("reviews"), on=keys)
            counts = counts.sort_values(
                [*keys, "mentioning"], ascending=[*[True] * len(keys), False], kind="stable"
            )
            cells = counts.assign(
                topic=names[counts["topic"]],
                by=tally.groups.get(group, ""),
                month=counts[MONTH].replace("", "undated") if MONTH in keys else "",
            )
            parts.append(tables.csv_rows(_rows(cells[["topic", "by", group, MONTH, "reviews", *COUNTS]])))
    return b"".join(parts)


def _rows(frame: pd.DataFrame) -> list[Any]:
    return list(zip(*(column.tolist() for _, column in frame.items()), strict=True))


def page(tally: Tally, title: str, mask: bool) -> bytes:
    """The script adds up cells: the reviews that agree in every group and in their month."""
    facets, codes = [], {}
    for key in tally.reviews:
        column = tally.reviews[key]
        values = sorted(set(column)) if key == MONTH else column.value_counts().index[:_MOST_GROUPS].tolist()
        codes[key] = pd.Index(values).get_indexer(pd.Index(column)) % (len(values) + 1)
        values += [_OTHERS] * bool((codes[key] == len(values)).any())
        name = tally.groups.get(str(key), "Month")
        facets.append(
            {"name": name, "isMonth": key == MONTH, "values": _masked(values, name) if mask else values}
        )
    reviews = pd.DataFrame(codes, index=tally.reviews.index).assign(reviews=1)
    reviews["cell"] = reviews.groupby([*codes, "reviews"]).ngroup()
    moods = tally.opinions.groupby("review")[COUNTS].any().reindex(reviews.index, fill_value=False)
    sums = dict.fromkeys(codes, "first") | dict.fromkeys(["reviews", *COUNTS], "sum")
    counts = tally.count(reviews, ["cell"]).query(f"topic < {_MOST_TOPICS}")
    data = {
        "facets": facets,
        "cells": _rows(reviews.join(moods).groupby("cell").agg(sums)),
        "counts": _rows(counts),
        "topics": [
            {"name": topic.name, "spellings": topic.spellings} for topic in tally.topics[:_MOST_TOPICS]
        ],
        "allTopics": len(tally.topics),
        "blank": tally.source.blank,
        "quotes": _quotes(tally, reviews["cell"], mask),
    }
    facts = {"title": title, "least_confidence": tally.least_confidence, "source": tally.source, "mask": mask}
    return pages.render("reporting/report", data=data, **facts)


def _masked(values: list[str], column: str) -> list[str]:
    """Groups stay apart, by their place in the list."""
    masked = (personal.masked_cell(value, column) for value in values)
    return [
        new if new == old else f"{new} {at}"
        for at, (old, new) in enumerate(zip(values, masked, strict=True), 1)
    ]


def _quotes(tally: Tally, cells: "pd.Series[int]", mask: bool) -> list[list[Any]]:
    """One for each review, topic and polarity. Of too many, each cell keeps some before any keeps more."""
    quotes = tally.mentions.query(f"topic < {_MOST_TOPICS}").join(cells, on="review")
    quotes = quotes.sort_values("confidence", ascending=False, kind="stable")
    quotes = quotes.drop_duplicates(["review", "topic", "polarity"])
    if len(quotes) > _MOST_QUOTES:
        # Drawn by lot, since the surest answers alone would not show what the counts are made of.
        drawn = quotes.sample(frac=1, random_state=0)
        in_cell, in_topic = (
            drawn.groupby([*keys, "topic", "polarity"]).cumcount() for keys in (["cell"], [])
        )
        turn = pd.DataFrame(
            {"late": in_topic >= 10, "cell": in_cell, "neutral": drawn["polarity"] == NEUTRAL}
        )
        kept = turn.sort_values(["late", "neutral", "cell"], kind="stable").index[:_MOST_QUOTES]
        quotes = quotes[quotes.index.isin(kept)]
    source = tally.source
    return [
        [cell, topic, polarity, source.ids[review], *_quote(source.texts[review], start, end, mask)]
        for cell, topic, polarity, review, start, end in _rows(
            quotes[["cell", "topic", "polarity", "review", "start", "end"]]
        )
    ]


def _quote(text: str, start: int, end: int, mask: bool) -> tuple[str, str, str]:
    """The term, between the rest of its sentence."""
    first = max(0, start - _CONTEXT)
    margin = min(first, personal.LONGEST)
    near = text[first - margin : end + _CONTEXT + personal.LONGEST]
    near = (personal.marked(near) if mask else near)[margin : margin + end + _CONTEXT - first]
    start, end = start - first, end - first
    plain = prose(near)
    cuts = sentence_starts(plain)
    left = max((cut for cut in cuts if cut <= start), default=0)
    right = min((cut for cut in cuts if cut >= end), default=len(near))
    before, after = near[left:start].lstrip(), near[end : end + len(plain[end:right].rstrip())]
    is_cut = right == len(near) and first + len(near) < len(text)
    before, after = "\u2026" * bool(first and not left) + before, after + "\u2026" * is_cut
    return personal.named(before), near[start:end], personal.named(after)
