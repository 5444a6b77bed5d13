"""Which nouns are forms of one another, or mean the same."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from kgembed.common import resources, store
from kgembed.graph.lexicon import singulars

# A sense that many words share is a vague one: "flavor", "look" and "smell" can all mean a mood.
_MOST_NAMES = 5
_USUAL_SENSES = 3
_OFTEN, _OFTEN_SHARE = 5, 0.05  # mentions, and their share of the other term's


class Thesaurus:
    """From WordNet's nouns and, with a `graph` or `kge`, the words that name one entity in it."""

    def __init__(self, graph: store.PathLike | None = None, has_wordnet: bool = True) -> None:
        # A stored WordNet graph does not say which of a word's senses are the usual ones. Its index does.
        files = dict.fromkeys(["index.noun", "noun.exc"], b"")
        if has_wordnet:
            files = resources.read_corpus(resources.WORDNET, list(files), "kgembed setup")
        index, irregular = (
            [line.split() for line in content.decode().splitlines() if not line.startswith(" ")]
            for content in files.values()
        )
        self._senses = {line[0].replace("_", " "): line[-int(line[2]) :] for line in index}
        self._names = Counter(sense for senses in self._senses.values() for sense in senses)
        self._irregular = {plural: singular for plural, singular, *_ in irregular}
        self._entities: dict[str, list[int]] = defaultdict(list)
        if graph is not None:
            from kgembed.graph import read_table

            words = read_table(store.open_artifact(graph, "kge", "graph"), "words").to_pydict()
            for word, entity in zip(words["word"], words["entity"], strict=True):
                self._entities[word].append(entity)

    def singulars(self, term: str) -> list[str]:
        """What the term may be the plural of."""
        before, space, last = term.rpartition(" ")
        return ([before + space + self._irregular[last]] if last in self._irregular else []) + singulars(term)

    def synonyms(self, mentions: Mapping[str, int]) -> dict[str, str]:
        """For each term that has one, a more mentioned term that means the same. There are no chains.

        Two nouns do if they share their commonest sense. If that of one is only a usual sense of the
        other, both must be often mentioned too: in reviews of dresses, a rare "practice" is no "pattern".
        """
        by_first: dict[Hashable, str] = {}
        by_usual: dict[Hashable, str] = {}
        found = {}
        for term in sorted(mentions, key=lambda term: -mentions[term]):
            spellings = [term, *self.singulars(term)]
            senses = next((self._senses[word] for word in spellings if word in self._senses), [])
            entities = next((self._entities[word] for word in spellings if word in self._entities), [])
            first, usual = (
                [*entities, *(sense for sense in senses[:count] if self._names[sense] <= _MOST_NAMES)]
                for count in (1, _USUAL_SENSES)
            )
            near = filter(None, [*map(by_usual.get, first), *map(by_first.get, usual)])
            often = [other for other in near if mentions[term] >= max(_OFTEN, _OFTEN_SHARE * mentions[other])]
            if same := [*filter(None, map(by_first.get, first)), *often]:
                found[term] = same[0]
                continue
            for known, meanings in ((by_first, first), (by_usual, usual)):
                for meaning in meanings:
                    known.setdefault(meaning, term)
        return found
