"""From a passage's words and aspects to the entries of a graph."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

import kgembed
from absa.features.excerpts import Excerpt
from absa.features.passages import Passage, Subgraph
from absa.features.tokens import Tokeniser

_PREPOSITIONS = {"of", "with", "for", "in", "on", "at", "to", "from", "over"}


def is_word(word: str) -> bool:
    return any(map(str.isalnum, word))


def head_word(words: Sequence[str]) -> str:
    """The last word before any preposition: "life" of "battery life", "quality" of "quality of service"."""
    kept = [word for word in words if is_word(word)] or words
    return next((kept[at - 1] for at in range(1, len(kept)) if kept[at].lower() in _PREPOSITIONS), kept[-1])


def aspect_name(aspect: Excerpt, knowledge: kgembed.WordTable, needed: str) -> str:
    """The whole aspect if the graph lists what is `needed` for it or its lemma, else its head word."""
    return aspect.text if knowledge.listed(needed, aspect.text) else head_word(aspect.words)


def subgraph(excerpt: Excerpt, knowledge: kgembed.WordTable, tokeniser: Tokeniser) -> Subgraph:
    """The words, then each neighbour's name once, as far as the encoder has room."""
    links = [(at, name) for at, word in enumerate(excerpt.words) for name in knowledge.listed("label", word)]
    names = list(dict.fromkeys(name for _, name in links))
    while names and not tokeniser.fits(" ".join([excerpt.text, *names])):
        del names[len(names) * 9 // 10 :]
    lengths = np.array([len(name) for name in names], np.int64)
    ends = len(excerpt.text) + (lengths + 1).cumsum()
    spans = np.concatenate([excerpt.spans, np.stack([ends - lengths, ends], axis=1)])
    nodes = {name: node for node, name in enumerate(names, start=len(excerpt.words))}
    arcs = [(at, nodes[name]) for at, name in links if name in nodes]
    return Subgraph(names, tokeniser(" ".join([excerpt.text, *names]), spans), arcs)


def coverage(passages: Sequence[Passage]) -> dict[str, int]:
    """How many words, running words or aspects the graph has something for. Punctuation is not counted."""
    targets = [target for passage in passages for target in passage.targets]
    if targets and (targets[0].description or targets[0].knowledge_row is not None):
        covered = sum(bool(t.description.entity if t.description else t.knowledge_row) for t in targets)
        return {"aspects": len(targets), "covered_aspects": covered}
    counts: Counter[tuple[str, bool]] = Counter()
    for passage in passages:
        linked = {at for at, row in enumerate(passage.knowledge_rows or ()) if row}
        linked |= {at for at, _ in passage.subgraph.arcs} if passage.subgraph else set()
        counts.update((word.lower(), at in linked) for at, word in enumerate(passage.words) if is_word(word))
    found = {word: count for (word, is_covered), count in counts.items() if is_covered}
    return {
        "words": len({word for word, _ in counts}),
        "covered_words": len(found),
        "tokens": counts.total(),
        "covered_tokens": sum(found.values()),
    }
