"""The quotes of a page: which are shown, and their sentences as clean text."""

import re
from bisect import bisect_left
from itertools import pairwise

import numpy as np
import pandas as pd

from absa.reporting import personal
from absa.reporting.mentions import NEGATIVE, NEUTRAL, NONE
from absa.text.sentences import prose, sentence_starts, unescape, without_markup
from absa.text.words import printable

MOST = 25_000
_OF_A_TOPIC, _OF_A_REASON = 20, 3  # quotes that each has before any has more
_CONTEXT = 160  # characters on each side
_MARGIN = 400  # beyond those, so that a tag or an address that is cut still shows as one


def draw(mentions: pd.DataFrame, reasons: list[str], groups: list[np.ndarray]) -> pd.DataFrame:
    """In the order of their `lot`, since the surest answers alone would hide the errors.

    Of too many, each topic and reason keeps its first ones, and then each group does; complaints first.
    """
    drawn = mentions.sort_values("lot", ignore_index=True)
    if len(drawn) <= MOST:
        return drawn
    keys = [drawn["topic"], drawn["polarity"]]
    is_needed = drawn.groupby(keys).cumcount() < _OF_A_TOPIC
    for reason in reasons:
        is_needed |= (drawn[reason] != NONE) & (drawn.groupby(reason).cumcount() < _OF_A_REASON)
    turns = [
        drawn.groupby([*keys, *own]).cumcount()
        for own in [[codes[drawn["review"]]] for codes in groups] or [[]]
    ]
    wait = drawn["polarity"].map({NEGATIVE: 1, NEUTRAL: 16}).fillna(4)
    turn = ((np.minimum.reduce(turns) + 1) * wait).where(~is_needed, 0)
    return drawn.iloc[np.sort(np.argsort(turn.to_numpy(), kind="stable")[:MOST])]


def quote(text: str, spans: list[int], mask: bool) -> tuple[str, list[int]]:
    """The sentence around a phrase and an aspect, and their starts and ends in it. No span is 0 to 0."""
    used = [at for at in range(len(spans)) if spans[at | 1]]
    low, high = min((spans[at] for at in used), default=0), max((spans[at] for at in used), default=0)
    reach = _CONTEXT + (_MARGIN if "<" in text or "&" in text else _MARGIN // 4)
    offset = max(0, low - reach)
    near, places = unescape(without_markup(printable(text[offset : high + reach])))
    near = personal.marked(near) if mask else near
    edges = {at: bisect_left(places, spans[at] - offset) for at in used}
    low, high = min(edges.values(), default=0), max(edges.values(), default=0)

    first, last = max(0, low - _CONTEXT), high + _CONTEXT
    cuts = [first + cut for cut in sentence_starts(prose(near[first:last]))] if used else []
    left = max((cut for cut in cuts if cut <= low), default=first)
    right = min((cut for cut in cuts if cut >= high), default=min(last, len(near)))

    shown, moved = "\u2026" * bool(left == first and offset + first), {}
    for start, end in pairwise(sorted({left, right, *edges.values()})):
        moved[start] = len(shown)
        part = re.sub(r"\s+", " ", personal.named(near[start:end]))
        shown += part.lstrip() if not shown or shown.endswith(" ") else part
    shown = shown.rstrip()
    places = [
        min(moved.get(edges[at], len(shown)), len(shown)) if at in edges else 0 for at in range(len(spans))
    ]
    return shown + "\u2026" * (right == last < len(near)), places
