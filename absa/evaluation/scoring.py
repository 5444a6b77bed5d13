"""Scoring a stored model on labelled data."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from absa.datasets import open_dataset
from absa.formats.readers import Data
from absa.formats.reading import Reading
from absa.formats.topic_list import Topics
from absa.inference.prediction import Model, load
from absa.records import CONFLICT, OTHER, Review
from absa.text.sentences import sentence_starts
from absa.training import overlap, starter
from absa.training.metrics import (
    BY_SENTENCE,
    all_variants_right,
    describe_collapse,
    f1,
    polarity_scores,
    set_f1,
)
from kgembed.common import devices, store, textfiles

log = logging.getLogger(__name__)

_FEWEST_TO_JUDGE = 20  # aspects; fewer may all get one label by chance
_NEARLY_ALL = 0.9


def evaluate(
    model: store.PathLike,
    data: Data,
    *,
    topics: Topics | None = None,
    encoding: str = textfiles.UTF8,
    input_format: str | None = None,
    device: str = "auto",
    full_precision: bool = False,
) -> dict[str, float]:
    """`accuracy` and `macro_f1` on the given aspects, each scored once, and the number of `aspects`.

    For a model that finds aspects, also `extraction_f1` and `end_to_end_f1` on the exhaustive records.
    Where every record says whose variant it is, as in ARTS, also `all_variants_right`.
    For opinions, where the data allows: `triplet_f1`, `complaint_f1`, `praise_f1` and `topic_accuracy`.

    Args:
        model: What `fit` returned, or `starter`.
        data: A labelled file or DataFrame, or the name of a data set.
        encoding, input_format: Those of the input; by default UTF-8, and by the file's name.
        topics, device, full_precision: As in `load`.
    """
    device = devices.choose_device(device)
    starter.require_model(model)
    dataset = open_dataset(data, reading=Reading(encoding=encoding, input_format=input_format))
    name, reviews = dataset.inputs[0].name, dataset.examples
    artifact = starter.open_model(model)
    searched = [review for review in reviews if review.is_exhaustive and artifact.config["tagger"]]
    scored = [*searched, *(review for review in reviews if any(a.is_example for a in review.aspects or ()))]
    overlap.warn_of_model(name, (review.text for review in scored), artifact)
    opened = load(
        artifact.path, topics=topics, device=device, full_precision=full_precision, any_language=True
    )

    sources, pairs = [], []
    for review, answer in zip(reviews, opened.stream(reviews), strict=True):
        for gold, predicted in zip(review.aspects or (), answer.aspects or (), strict=True):
            if gold.is_example:
                sources.append(review.variant_of)
                pairs.append((gold.polarity, predicted.polarity))
    if len(pairs) >= _FEWEST_TO_JUDGE and (collapse := describe_collapse(pairs)):
        log.warning("On this data, %s", collapse)
    scores = polarity_scores(pairs)
    if sources and None not in sources:
        scores["all_variants_right"] = all_variants_right(sources, pairs)
    if searched:
        found = list(opened.stream(replace(review, aspects=None) for review in searched))
        scores |= span_scores(searched, found)
        scores |= opinion_scores(searched, found)
    elif artifact.config["tagger"]:
        log.info("%s marks only some of each text's aspects, so finding them is not scored.", name)
    return scores | (_topic_scores(reviews, opened) if opened.featuriser.config.opinions else {})


def _topic_scores(reviews: Sequence[Review], model: Model) -> dict[str, float]:
    """On the gold opinions, where nearly all their topics are among the model's."""
    gold = {
        (at, number): opinion.topic.casefold()
        for at, review in enumerate(reviews)
        for number, opinion in enumerate(review.opinions or ())
        if opinion.topic
    }
    if not gold:
        return {}
    known = {OTHER, *map(str.casefold, model.topic_of.names)}
    if sum(topic in known for topic in gold.values()) < _NEARLY_ALL * len(gold):
        log.info("The data's topics are not the model's, so they are not scored. Name them with --topics.")
        return {}
    hits = [gold[key] == topic.casefold() for key, topic in model.topics_of(reviews).items() if key in gold]
    return {"topic_accuracy": sum(hits) / len(hits)} if hits else {}


def opinion_scores(gold: Sequence[Review], answers: Sequence[Review]) -> dict[str, float]:
    """A record with an opinion that has no phrase has no triplets to score, and counts as one sentence."""
    triplets, verdicts = (
        (set[object](), set[object]()),
        (set[tuple[object, ...]](), set[tuple[object, ...]]()),
    )
    for at, (review, answer) in enumerate(zip(gold, answers, strict=True)):
        if review.opinions is None or answer.opinions is None:
            continue
        is_phrased = all(opinion.span for opinion in review.opinions)
        starts = sentence_starts(review.text) if is_phrased else []
        for side, own in enumerate((answer.opinions, review.opinions)):
            triplets[side].update((at, one.span, one.aspect_span, one.polarity) for one in own if is_phrased)
            verdicts[side].update((one.polarity, at, bisect_right(starts, one.start or 0)) for one in own)
    scores = {"triplet_f1": set_f1(*triplets)} if triplets[1] else {}
    for name, polarity in BY_SENTENCE.items():
        found, wanted = ({one for one in own if one[0] == polarity} for own in verdicts)
        scores |= {name: set_f1(found, wanted)} if wanted else {}
    return scores


def span_scores(gold: Sequence[Review], answers: Iterable[Review]) -> dict[str, float]:
    """By exact span. A conflict counts for extraction; end to end, it and any answer to it are left out."""

    def polarities(reviews: Iterable[Review]) -> dict[object, str | None]:
        return {
            (at, aspect.span): aspect.polarity
            for at, review in enumerate(reviews)
            for aspect in review.aspects or ()
            if aspect.span
        }

    wanted, found = polarities(gold), polarities(answers)
    conflicts = {span for span, polarity in wanted.items() if polarity == CONFLICT}
    return {
        "extraction_f1": set_f1(found.keys(), wanted.keys()),
        "end_to_end_f1": f1(
            len(wanted.items() & found.items()), len(found.keys() - conflicts), len(wanted.keys() - conflicts)
        ),
    }
