"""Two training sentences as one, so that a model must learn which opinion belongs to which aspect."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from absa.features.grouping import length
from absa.features.passages import Passage, Tokens

_LINKS = ((",", "but"), (",", "and"), (",",), (".",))


class _Run(NamedTuple):
    """Some of a passage's words, end excluded."""

    passage: Passage
    first: int
    end: int


def join_some(passages: Sequence[Passage], share: float, rng: random.Random) -> list[Passage]:
    """The same targets, with about this share of the passages that have any joined in pairs."""
    if not share:
        return list(passages)
    # Training has no tokeniser, so the linking words are borrowed from the sentences.
    known = {word: _Run(own, at, at + 1) for own in passages for at, word in enumerate(own.words) if at}
    links = [[known[word] for word in link] for link in _LINKS if known.keys() >= set(link)] or [[]]
    longest = max(map(length, passages))  # so the encoder has room
    kept, waiting = [], defaultdict[bool, list[Passage]](list)
    for passage in rng.sample(passages, len(passages)):
        # A pair tells the tagger of its other words only if both halves do.
        alike = waiting[passage.is_exhaustive]
        if not passage.targets or passage.marks or passage.complete or rng.random() >= share:
            kept.append(passage)
        elif not alike:
            alike.append(passage)
        else:
            joined = _join(partner := alike.pop(), rng.choice(links), passage)
            kept += [joined] if length(joined) <= longest else [partner, passage]
    return kept + [passage for alike in waiting.values() for passage in alike]


def _join(one: Passage, link: list[_Run], other: Passage) -> Passage:
    last = len(one.words) - 1
    has_stop = one.words[last] in ".!" and all(target.last_word < last for target in one.targets)
    runs = [_Run(one, 0, len(one.words) - has_stop), *link, _Run(other, 0, len(other.words))]
    ids, of_words = one.tokens.ids[: one.tokens.of_words[0][0]], []  # the special pieces that open a text
    words: list[str] = []
    rows, arcs, targets = [], [], []
    for passage, first, end in runs:
        own, moved = passage.tokens.of_words[first:end], len(words) - first
        of_words += [(start + len(ids) - own[0][0], stop + len(ids) - own[0][0]) for start, stop in own]
        ids = ids + passage.tokens.ids[own[0][0] : own[-1][1] + 1]
        words += passage.words[first:end]
        rows += (passage.knowledge_rows or [])[first:end]
        if not first:  # a whole sentence, and no link
            arcs += [(a + moved, b + moved) for a, b in passage.arcs or () if max(a, b) < end]
            targets += [
                replace(target, first_word=target.first_word + moved, last_word=target.last_word + moved)
                for target in passage.targets
            ]
    tokens = Tokens(ids + other.tokens.ids[other.tokens.of_words[-1][1] + 1 :], of_words)
    arcs_if_parsed = None if one.arcs is None else arcs
    return Passage(words, tokens, targets, arcs_if_parsed, knowledge_rows=rows or None, origins=one.origins)
