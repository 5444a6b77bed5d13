"""Scoring a stored model on labelled data."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

from absa.datasets import open_dataset
from absa.formats.reading import Reading
from absa.inference.prediction import load
from absa.records import CONFLICT, Review
from absa.training import overlap, starter
from absa.training.metrics import all_variants_right, describe_collapse, f1, polarity_scores
from kgembed.common import devices, store, textfiles

log = logging.getLogger(__name__)

_FEWEST_TO_JUDGE = 20  # aspects; fewer may all get one label by chance


def evaluate(
    model: store.PathLike,
    data: store.PathLike,
    *,
    encoding: str = textfiles.UTF8,
    input_format: str | None = None,
    device: str = "auto",
    full_precision: bool = False,
) -> dict[str, float]:
    """`accuracy` and `macro_f1` on the given aspects, each scored once, and the number of `aspects`.

    For a model that finds aspects, also `extraction_f1` and `end_to_end_f1` on the exhaustive records.
    Where every record says whose variant it is, as in ARTS, also `all_variants_right`.

    Args:
        model: What `fit` returned, or `starter`.
        data: A labelled file, or the name of a data set.
        encoding, input_format: Those of the input; by default UTF-8, and by the file's name.
        device, full_precision: As in `load`.
    """
    device = devices.choose_device(device)
    starter.require_model(model)
    dataset = open_dataset(data, reading=Reading(encoding=encoding, input_format=input_format))
    name, reviews = dataset.inputs[0].name, dataset.examples
    artifact = starter.open_model(model)
    searched = [review for review in reviews if review.is_exhaustive and artifact.config["tagger"]]
    scored = [*searched, *(review for review in reviews if any(a.is_example for a in review.aspects or ()))]
    overlap.warn_of_model(name, (review.text for review in scored), artifact)
    opened = load(artifact.path, device=device, full_precision=full_precision, any_language=True)

    sources, pairs = [], []
    for review, answer in zip(reviews, opened.stream(reviews), strict=True):
        for gold, predicted in zip(review.aspects or (), answer.aspects or (), strict=True):
            if gold.is_example:
                sources.append(review.variant_of)
                pairs.append((gold.polarity, predicted.polarity))
    if len(pairs) >= _FEWEST_TO_JUDGE and (collapse := describe_collapse(pairs)):
        log.warning("On this data, %s", collapse)
    scores = polarity_scores(pairs)
    if None not in sources:
        scores["all_variants_right"] = all_variants_right(sources, pairs)
    if searched:
        scores |= span_scores(searched, opened.stream(replace(review, aspects=None) for review in searched))
    elif artifact.config["tagger"]:
        log.info("%s marks only some of each text's aspects, so finding them is not scored.", name)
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
        "extraction_f1": f1(len(wanted.keys() & found.keys()), len(found), len(wanted)),
        "end_to_end_f1": f1(
            len(wanted.items() & found.items()), len(found.keys() - conflicts), len(wanted.keys() - conflicts)
        ),
    }
