"""KaGRMN-DSG's passages: one for each aspect, whose words collapse into a single slot."""

from collections.abc import Iterator
from dataclasses import replace

from absa.features.descriptions import Describer
from absa.features.excerpts import Excerpt
from absa.features.linking import is_word
from absa.features.passages import Description, Pairs, Passage
from absa.features.tokens import Subwords
from absa.text.pipelines import RELATIONS, Parse
from absa.text.words import find_words

_MOST_DESCRIPTION_PIECES = 128


def passages(
    excerpt: Excerpt, parse: Parse | None, pieces: Subwords, describe: Describer
) -> Iterator[Passage]:
    for target in excerpt.targets:
        first, last = target.first_word, target.last_word
        aspect = excerpt.part(first, last)
        description = describe(aspect, excerpt.text)
        text = pieces.shorten(description.text, _MOST_DESCRIPTION_PIECES)
        description = Description(description.entity, text, pieces(text, find_words(text)))
        described = replace(target, last_word=first, description=description)
        tokens = pieces(excerpt.text, excerpt.spans, aspect.text)
        passage = Passage(
            words=[*excerpt.words[:first], aspect.text, *excerpt.words[last + 1 :]],
            tokens=replace(tokens, of_words=tokens.of_words[: first + 1] + tokens.of_words[last + 1 :]),
            targets=[described],
        )
        if parse:
            slot = [min(at, max(first, at - (last - first))) for at in range(len(excerpt.words))]
            passage.arcs = [(slot[word], slot[head]) for word, head in parse.arcs]
            passage.relations = _relations(passage.words, passage.arcs, parse.labels, first)
        yield passage


def _relations(words: list[str], arcs: Pairs, labels: list[str], aspect: int) -> list[int]:
    """The star graph: each slot's dependency on the aspect, or else how far from it it lies in the tree."""
    names = {aspect: "none"}
    for hops in range(1, 5):
        reached = set(names)
        for arc, label in zip(arcs, labels, strict=True):
            for near, far in (arc, arc[::-1]):
                if near in reached:
                    names.setdefault(far, label if hops == 1 else f"hop{hops}")
    return [
        RELATIONS.get(names.get(at, "far") if is_word(word) else "none", RELATIONS["dep"])
        for at, word in enumerate(words)
    ]
