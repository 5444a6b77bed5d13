"""A trained model, asked about records."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any

from absa.features.featuriser import Featuriser
from absa.features.passages import Features
from absa.formats import frames, table, topic_list
from absa.formats.given import from_records
from absa.formats.reading import Reading
from absa.inference.placing import Placer, agreeing, answered
from absa.inference.topics import BuiltInTopics, OwnTopics, Topics
from absa.models import model_files, registry
from absa.models.runtime import Runtime
from absa.records import Record, Review, is_gap
from absa.text import language
from absa.training import starter
from kgembed.common import InputError, devices, store

# Characters that are read ahead: few at first, for a quick first answer, then enough to fill the batches.
_FIRST_READ, _PATIENT_READ, _LARGEST_READ = 1 << 10, 1 << 16, 1 << 19
_RECORD_COST = 64

# Reviews, and the features of their given aspects and of a search, where the model needs them
type _Read = tuple[Sequence[Review], Features | None, Features | None]


@dataclass(frozen=True)
class Model:
    featuriser: Featuriser
    network: Runtime
    languages: Sequence[str] = ()  # that it can read, the commonest first; none for any
    topic_of: Topics = field(default=BuiltInTopics(()))

    def predict(
        self, records: Iterable[Any], *, text_column: str | Sequence[str] | None = None
    ) -> list[Record]:
        """A record for each record, bare text or row of a DataFrame. Aspects are found unless given."""
        reviews = (
            table.read_each_row(frames.as_sheet(records), Reading(True, text_column=text_column))
            if frames.is_frame(records)
            else from_records(records)
        )
        return [review.to_record() for review in self.stream(reviews, is_urgent=False)]

    def check(self, review: Review) -> None:
        if review.aspects is None and not is_gap(review.text) and not self.featuriser.config.tagger:
            raise InputError(
                f"{review.place}: no aspects are given, and this model does not find them. Name them, as in "
                '{"text": "Great food.", "aspects": ["food"]}, or use `starter` or a model fitted --from it.'
            )

    def stream(self, reviews: Iterable[Review], is_urgent: bool = True) -> Iterator[Review]:
        """Answered reviews, in order. Those before a faulty one come out before its error does."""
        # Features are made on one core, so the others answer the read before meanwhile.
        with ThreadPoolExecutor(1) as helper:
            ahead = deque[Future[_Read]]()
            for read, may_wait in self._reads(reviews, _FIRST_READ if is_urgent else _PATIENT_READ):
                ahead.append(helper.submit(self._featurised, read))
                while len(ahead) > may_wait:
                    yield from self._answer(*ahead.popleft().result())

    def _reads(self, reviews: Iterable[Review], enough: int) -> Iterator[tuple[list[Review], bool]]:
        """Runs of reviews, and whether their answers may wait until the next run has been read."""
        waiting: list[Review] = []
        size = 0
        try:
            for review in reviews:
                self.check(review)
                waiting.append(review)
                size += len(review.text) + _RECORD_COST
                if size >= enough:
                    yield waiting, enough >= _PATIENT_READ
                    waiting, size, enough = [], 0, min(4 * enough, _LARGEST_READ)
        except InputError:
            yield waiting, False
            raise
        yield waiting, False

    def _featurised(self, reviews: Sequence[Review]) -> _Read:
        reviews = [*map(self.with_language, reviews)]
        readable = [
            Review("", ()) if review.unsupported_language or is_gap(review.text) else review
            for review in reviews
        ]
        has_opinions = self.featuriser.config.opinions
        is_classified = not has_opinions and any(review.aspects for review in reviews)
        is_searched = has_opinions or any(review.aspects is None for review in readable)
        return (
            reviews,
            self.featuriser(readable, lambda _: True) if is_classified else None,
            self.featuriser.for_search(readable) if is_searched else None,
        )

    def _answer(
        self, reviews: Sequence[Review], classified: Features | None, searched: Features | None
    ) -> list[Review]:
        has_opinions = self.featuriser.config.opinions
        named = {at: [*map(answered, own)] for at, review in enumerate(reviews) if (own := review.aspects)}
        answers = [*self.network.classify(classified)] if classified else []
        found = defaultdict(list)
        for findings in self.network.find(searched, self.topic_of) if searched else ():
            answers += [answer for answer in findings.answers if answer.target.source]
            for at, offset in findings.passage.origins:
                found[at].append((offset, findings))
        for answer in answers:
            at, number = answer.source
            named[at][number] = answered(named[at][number], answer)

        def completed(at: int, review: Review) -> Review:
            aspects, opinions = Placer(review.text)(found[at]) if at in found else ([], [])
            if review.aspects is not None:
                opinions = agreeing(opinions, aspects := named.get(at, []))
            return replace(review, aspects=tuple(aspects), opinions=tuple(opinions) if has_opinions else None)

        return [*starmap(completed, enumerate(reviews))]

    def topics_of(self, reviews: Sequence[Review]) -> dict[tuple[int, int], str]:
        """The topic of each given opinion that has a place in its text, by review and opinion."""
        topics: dict[tuple[int, int], str] = {}
        for batch in self.network.examine(self.featuriser.for_topics(reviews)):
            for sentence in batch.sentences:
                places = {
                    one.source: (one.phrase, one.aspect) for one in sentence.passage.marks if one.is_here
                }
                topics.update(zip(places, self.topic_of(sentence, [*places.values()]), strict=True))
        return topics

    def with_language(self, review: Review) -> Review:
        if is_gap(review.text):
            return review
        found = language.detect(review.text, *self.languages[:1])
        is_unsupported = self.languages and found not in self.languages
        return replace(review, language=found, unsupported_language=found if is_unsupported else None)


def load(
    path: store.PathLike,
    *,
    topics: topic_list.Topics | None = None,
    device: str = "auto",
    full_precision: bool = False,
    any_language: bool = False,
) -> Model:
    """Open a stored model.

    Args:
        path: What `fit` returned, or `starter`.
        topics: Your own, in place of the model's: a table's path, names, or each name with some examples.
        device: auto, cpu, cuda or cuda:N.
        full_precision: Run in torch. By default a CPU runs the model's ONNX export.
        any_language: Answer also the reviews in a language that the model cannot read.
    """
    device = devices.choose_device(device)
    examples = None if topics is None else topic_list.read_topics(topics)
    artifact = starter.open_model(path)
    settings = registry.stored_settings(artifact.config)
    if examples and not settings.features.opinions:
        raise InputError(f"{path} does not find opinions, so it has no use for --topics. Use `starter`.")
    featuriser = model_files.open_featuriser(artifact, settings.features)
    export = model_files.open_export(artifact) if device == "cpu" and not full_precision else None
    network = export or model_files.open_network(artifact, settings, featuriser).to(device)
    topic_of = (
        OwnTopics(examples, featuriser, network, model_files.piece_vectors(artifact))
        if examples
        else BuiltInTopics(settings.network.topics)
    )
    return Model(featuriser, network, () if any_language else model_files.languages(artifact), topic_of)
