"""Reviews to features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import kgembed
from absa.config.settings import FeatureConfig
from absa.features import slots
from absa.features.descriptions import Describer
from absa.features.excerpts import Excerpt, find_excerpts
from absa.features.linking import aspect_name, subgraph
from absa.features.passages import Features, Matrix, Passage, Table, Target
from absa.features.spacing import as_typed
from absa.features.tokens import Subwords, Tokeniser, WholeWords
from absa.features.word_vectors import WordVectors
from absa.records import Aspect, Review
from absa.text import pipelines
from absa.text.shorthand import spelled_out


@dataclass(frozen=True)
class Featuriser:
    config: FeatureConfig
    vocabulary: Subwords | WordVectors
    knowledge: kgembed.WordTable | None

    def __call__(
        self, reviews: Sequence[Review], is_wanted: Callable[[Aspect], bool], by_sentence: bool = False
    ) -> Features:
        """The passages that hold the wanted aspects."""
        return self._featurise(reviews, is_wanted, lambda _: False, by_sentence or self.config.by_sentence)

    def for_training(self, reviews: Sequence[Review]) -> Features:
        """A tagger also learns from conflicts, and from all the text of an exhaustive record."""
        if not self.config.tagger:
            return self(reviews, lambda aspect: aspect.is_example)
        has_opinions = self.config.opinions
        if has_opinions:  # two in three, so that the model knows both forms
            reviews = [as_typed(one) if one.opinions and at % 3 else one for at, one in enumerate(reviews)]
        features = self._featurise(
            reviews, lambda _: True, lambda one: one.is_exhaustive, self.config.by_sentence, has_opinions
        )
        for passage in features.passages if has_opinions else ():
            passage.complete = [at for at, _ in passage.origins if reviews[at].opinions is not None]
        return features

    def for_search(self, reviews: Sequence[Review]) -> Features:
        """Each sentence of the reviews whose aspects are not given.

        A model of opinions searches all, and classifies the given aspects in the same pass.
        """
        has_opinions = self.config.opinions
        return self._featurise(
            reviews, lambda _: has_opinions, lambda one: has_opinions or one.aspects is None, True
        )

    def for_topics(self, reviews: Sequence[Review]) -> Features:
        """The sentences that hold the given opinions."""
        return self._featurise(reviews, lambda _: False, lambda _: False, True, with_marks=True)

    def _featurise(
        self,
        reviews: Sequence[Review],
        is_wanted: Callable[[Aspect], bool],
        is_searched: Callable[[Review], bool],
        by_sentence: bool,
        with_marks: bool = False,
    ) -> Features:
        tokeniser = self.vocabulary if isinstance(self.vocabulary, Subwords) else WholeWords(self.vocabulary)
        excerpts = find_excerpts(reviews, is_wanted, tokeniser, is_searched, by_sentence, with_marks)
        parses: Sequence[pipelines.Parse | None] = [None] * len(excerpts)
        if excerpts and self.config.needs.parse:
            parses = list(pipelines.parse([excerpt.words for excerpt in excerpts]))
        parsed = zip(excerpts, parses, strict=True)

        if self.config.needs.aspect_slots:
            assert isinstance(tokeniser, Subwords)
            describe = Describer(self.knowledge, self.config.domain)
            return Features(
                [p for pair in parsed for p in slots.passages(*pair, tokeniser, describe)], None, None
            )

        vectors = Table(self.knowledge_width, self._vector)
        passages = [self._passage(excerpt, parse, tokeniser, vectors) for excerpt, parse in parsed]
        glove = tokeniser.table.matrix() if isinstance(tokeniser, WholeWords) else None
        return Features(passages, glove, vectors.matrix() if self.config.has_vectors else None)

    @property
    def knowledge_width(self) -> int:
        return self.knowledge.matrix.shape[1] if self.knowledge and self.knowledge.matrix is not None else 0

    def _vector(self, name: str) -> Matrix | None:
        assert self.knowledge and self.knowledge.matrix is not None
        row = self.knowledge.vocabulary.row(name)
        return None if row is None else self.knowledge.matrix[row]

    def _passage(
        self, excerpt: Excerpt, parse: pipelines.Parse | None, tokeniser: Tokeniser, vectors: Table[str]
    ) -> Passage:
        def complete(target: Target) -> Target:
            aspect = excerpt.part(target.first_word, target.last_word)
            if self.config.needs.aspect_pass:
                target = replace(target, tokens=tokeniser(aspect.text, aspect.spans))
            if self.knowledge and self.config.knowledge == "aspect vectors":
                name = aspect_name(aspect, self.knowledge, "id")
                target = replace(target, name=name, knowledge_row=vectors.row(name))
            return target

        spelled = self.config.opinions and spelled_out(excerpt.text, excerpt.spans)
        read = Excerpt(*spelled) if spelled else excerpt
        passage = Passage(
            excerpt.words, tokeniser(read.text, read.spans), excerpt.targets, marks=excerpt.marks
        )
        if self.config.needs.aspect_pass or self.config.knowledge == "aspect vectors":
            passage.targets = [*map(complete, excerpt.targets)]
        if excerpt.origins:
            passage.origins, passage.starts = excerpt.origins, excerpt.spans[:, 0].tolist()
        if parse:
            passage.arcs = parse.arcs
        if self.config.knowledge == "vectors":
            passage.knowledge_rows = [vectors.row(word) for word in read.words]
        if self.knowledge and self.config.knowledge == "neighbours":
            passage.subgraph = subgraph(excerpt, self.knowledge, tokeniser)
        return passage
