"""Grouping the phrases of a topic's opinions: "runs small", "too small" and "a bit small in the bust"."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from absa.reporting.mentions import NONE
from absa.text.phrases import VAGUE, Gist, gist
from absa.text.sentences import unescape, without_markup
from absa.text.words import printable
from kgembed.common.keys import Numbers

_MOST_STEMS = 8  # of a phrase, among which a shorter one is looked for


def _cleaned(phrase: str) -> str:
    is_plain = phrase.isascii() and "<" not in phrase and "&" not in phrase and "\\" not in phrase
    return " ".join((phrase if is_plain else unescape(without_markup(printable(phrase)))[0]).lower().split())


def _head(own: Gist, counts: dict[Gist, int]) -> Gist:
    """The commonest phrase of one or two stems that lies within this one, if it is commoner."""
    mood, stems = own
    if not 1 < len(stems) <= _MOST_STEMS:
        return own
    parts = [(mood, frozenset(part)) for size in (1, 2) for part in combinations(sorted(stems), size)]
    return max([own, *(part for part in parts if not part[1] <= VAGUE)], key=lambda part: counts.get(part, 0))


def group_phrases(
    topics: Numbers, numbers: Numbers, counts: Numbers, phrases: Sequence[str]
) -> tuple[Numbers, list[str]]:
    """From each phrase's count under each topic, in the topics' order: its group there, or NONE.

    With each group's name, which is its head's commonest wording.
    """
    groups, names = np.full(len(numbers), NONE), list[str]()
    for start, end in pairwise([*np.flatnonzero(np.diff(topics, prepend=-1)), len(topics)]):
        said = ["" if at == NONE else _cleaned(phrases[at]) for at in numbers[start:end].tolist()]
        uses: dict[str, int] = {}
        for wording, count in zip(said, counts[start:end].tolist(), strict=True):
            uses[wording] = uses.get(wording, 0) + count
        gists = {wording: gist(wording) for wording in uses}
        sizes: dict[Gist, int] = {}
        commonest = {gist("bad"): "bad"}  # "worst" would overstate the others
        for wording in sorted(uses, key=lambda one: (-uses[one], len(one), one)):
            if (own := gists[wording])[1]:
                sizes[own] = sizes.get(own, 0) + uses[wording]
                commonest.setdefault(own, wording)
        heads = {own: _head(own, sizes) for own in sizes}
        known = {head: len(names) + at for at, head in enumerate(dict.fromkeys(heads.values()))}
        names += map(commonest.__getitem__, known)
        groups[start:end] = [known[heads[own]] if (own := gists[one]) in heads else NONE for one in said]
    return groups, names
