"""Explaining an answer: its evidence, each view's attention, the linked entities, and any description."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, groupby
from typing import TYPE_CHECKING

from absa.formats.locating import make_review
from absa.formats.topic_list import Topics
from absa.records import Aspect, Record, Review
from absa.training import starter
from kgembed.common import InputError, devices, store

if TYPE_CHECKING:
    from absa.inference.evidence import Weigher
    from absa.inference.prediction import Model
    from absa.models.runtime import Answer, Runtime

_REVIEWS_AT_A_TIME = 32  # enough to fill the batches, and to keep every core busy
# [sic], [1] and [...] are a review's own.
_BRACKETED = re.compile(r"\[(?!(?i:sic)!?\]|[\d\W]*\])([^\[\]]*[^\[\]\s][^\[\]]*)\]")


def marked_review(text: str, aspects: Sequence[str] = (), brackets: bool = True) -> Review:
    """The aspects that are named, else those that stand in [brackets], else those that are found."""
    if aspects or not brackets:
        return make_review(text, [*map(Aspect, aspects)] or None, {}, "TEXT")
    found = [
        Aspect(match[1], match.start() - 2 * earlier)
        for earlier, match in enumerate(_BRACKETED.finditer(text))
    ]
    return make_review(_BRACKETED.sub(r"\1", text), found or None, {}, "TEXT")


def explain(
    model: store.PathLike,
    text: str,
    aspects: Sequence[str] = (),
    *,
    brackets: bool = True,
    topics: Topics | None = None,
    device: str = "auto",
    any_language: bool = False,
) -> Record:
    """The predicted record. Each aspect has `evidence`, `graph`, `attention`, `entities` and `description`.

    Args:
        model: What `fit` returned, or `starter`.
        text, aspects: A review, with aspects in [brackets]; or their terms. Without either they are found.
        brackets: Whether they mark aspects. If not, they are the review's own.
        topics, device, any_language: As in `load`.
    """
    if not isinstance(text, str):
        raise InputError(f"`explain` takes one review's text, and got {type(text).__name__}.")
    review = marked_review(text, [aspects] if isinstance(aspects, str) else aspects, brackets)
    return next(explain_reviews(model, [review], device, any_language, topics))


def explain_reviews(
    path: store.PathLike,
    reviews: Sequence[Review],
    device: str,
    any_language: bool = False,
    topics: Topics | None = None,
    with_attention: bool = True,
) -> Iterator[Record]:
    device = devices.choose_device(device)
    artifact = starter.open_model(path)
    for review in reviews:
        if review.aspects is None and not artifact.config["tagger"]:
            raise InputError(
                f"{review.place} names no aspect, and this model does not find them. "
                'Put it in brackets, as in "Great [food].", or give --aspect.'
            )
        if missing := [aspect.term for aspect in review.aspects or () if not aspect.span]:
            raise InputError(
                f"{review.place}: the aspect {missing[0]!r} is not in the text. Use the text's words."
            )

    from absa.inference.evidence import Weigher
    from absa.inference.prediction import load  # a faulty text should not wait for these

    model = load(artifact.path, topics=topics, device=device, any_language=any_language)
    weigh, attending = Weigher(model), _with_attention(model, artifact) if with_attention else None
    # As in `predict`, whose answers these are
    for by_sentence, run in groupby(
        reviews, lambda one: one.aspects is None or model.featuriser.config.opinions
    ):
        for given in batched(run, _REVIEWS_AT_A_TIME, strict=False):
            yield from _explain_batch(given, model, weigh, attending, by_sentence)


def _explain_batch(
    given: Sequence[Review], model: "Model", weigh: "Weigher", attending: "Runtime | None", by_sentence: bool
) -> list[Record]:
    answered = [
        replace(one, aspects=()) if one.unsupported_language else one
        for one in model.stream(given, is_urgent=False)
    ]
    records, answers = [review.to_record() for review in answered], []
    features = model.featuriser(answered, lambda _: True, by_sentence)
    for answer, weighed in weigh(answered, features, by_sentence):
        number, at = answer.source
        gold = (aspects := given[number].aspects) and aspects[at].polarity
        records[number]["aspects"][at] |= weighed | ({"gold": gold} if gold else {})
        answers.append(answer)
    if attending:
        answers = [*attending.classify(features, True)]
    for answer in answers:
        number, at = answer.source
        records[number]["aspects"][at] |= _explain_aspect(answer, model)
    return records


def _with_attention(model: "Model", artifact: store.Artifact) -> "Runtime":
    """An export has none, so it comes from torch."""
    from absa.models import model_files, registry
    from absa.models.network import Network

    if isinstance(model.network, Network):
        return model.network
    return model_files.open_network(artifact, registry.stored_settings(artifact.config), model.featuriser)


def _explain_aspect(answer: "Answer", model: "Model") -> Record:
    from absa.text.words import find_words, spell

    passage, description = answer.passage, answer.target.description
    words = dict.fromkeys(answer.attention, passage.words)
    if description:
        words["description"] = spell(description.text, find_words(description.text))
    if passage.subgraph:
        view = "knowledge" if "knowledge" in words else "syntax"  # the one that reads the subgraph
        words[view] = passage.words + [f"+{name}" for name in passage.subgraph.neighbours]
    return {
        "attention": {
            view: [
                [word, round(weight, 4)] for word, weight in zip(words[view], weights.tolist(), strict=False)
            ]
            for view, weights in answer.attention.items()
        },
        "entities": dict(_linked(answer, model)),
        "description": description and {"entity": description.entity, "text": description.text},
    }


def _linked(answer: "Answer", model: "Model") -> Iterator[tuple[str, list[Record]]]:
    knowledge, target = model.featuriser.knowledge, answer.target
    if not knowledge or target.description:
        return
    names: Iterable[str] = answer.passage.words if target.name is None else [target.name]
    for name in names:
        entities = zip(knowledge.listed("id", name), knowledge.listed("label", name), strict=True)
        if linked := [{"id": identifier, "label": label} for identifier, label in entities]:
            yield name, linked
