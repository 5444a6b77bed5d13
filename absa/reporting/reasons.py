"""Grouping the phrases of a topic's opinions: "runs small", "too small" and "a bit small in the bust"."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from absa.reporting.mentions import NONE
from absa.text.phrases import VAGUE, Gist, gist, has_synonym
from absa.text.sentences import unescape, without_markup
from absa.text.words import printable

_MOST_STEMS = 8  # of a phrase, among which a shorter one is looked for


def _cleaned(phrase: str) -> str:
    is_plain = phrase.replace(" ", "").isalpha()
    return " ".join((phrase if is_plain else unescape(without_markup(printable(phrase)))[0]).lower().split())


def _head(own: Gist, counts: dict[Gist, int]) -> Gist:
    """The commonest phrase of one or two stems that lies within this one, if it is commoner."""
    mood, stems = own
    if not 1 < len(stems) <= _MOST_STEMS:
        return own
    parts = [(mood, frozenset(part)) for size in (1, 2) for part in combinations(sorted(stems), size)]
    return max([own, *(part for part in parts if not part[1] <= VAGUE)], key=lambda part: counts.get(part, 0))


def group_phrases(mentions: pd.DataFrame, phrases: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each mention's group, or NONE; and each group's name, which is its head's commonest plain wording."""
    keys = ["topic", "polarity", "phrase"]
    grouped = mentions.groupby(keys)
    distinct = grouped.size().reset_index(name="count")
    wordings = [*map(_cleaned, phrases), ""]  # NONE is the last
    gists = {wording: gist(wording) for wording in set(wordings)}

    groups, names = np.full(len(distinct), NONE), list[str]()
    for _, rows in distinct.groupby(keys[:2]):
        said = [wordings[phrase] for phrase in rows["phrase"].tolist()]
        uses: dict[str, int] = {}
        for wording, count in zip(said, rows["count"].tolist(), strict=True):
            uses[wording] = uses.get(wording, 0) + count
        counts: dict[Gist, int] = {}
        commonest: dict[Gist, str] = {}
        for wording in sorted(
            uses, key=lambda wording: (has_synonym(wording), -uses[wording], len(wording), wording)
        ):
            if (own := gists[wording])[1]:
                counts[own] = counts.get(own, 0) + uses[wording]
                commonest.setdefault(own, wording)
        heads = {own: _head(own, counts) for own in counts}
        numbers = {head: len(names) + at for at, head in enumerate(dict.fromkeys(heads.values()))}
        names += map(commonest.__getitem__, numbers)
        groups[rows.index] = [numbers[heads[own]] if (own := gists[one]) in heads else NONE for one in said]
    return groups[grouped.ngroup()], names
