"""A model's evidence: each view's attention, the linked entities, and the description that it read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from absa.formats.topic_list import Topics
from absa.records import Aspect, Record, Review, make_review
from absa.training import starter
from kgembed.common import InputError, devices, store

if TYPE_CHECKING:
    from absa.inference.prediction import Model
    from absa.models.runtime import Answer

_BRACKETED = re.compile(r"\[([^\[\]]*[^\[\]\s][^\[\]]*)\]")


def marked_review(text: str, aspects: Sequence[str] = ()) -> Review:
    """The aspects that are named, else those that stand in [brackets], else those that are found."""
    if aspects:
        return make_review(text, map(Aspect, aspects), {}, "TEXT")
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
    topics: Topics | None = None,
    device: str = "auto",
    any_language: bool = False,
) -> Record:
    """The predicted record. Each aspect also has its `attention`, `entities` and `description`.

    Args:
        model: What `fit` returned, or `starter`.
        text, aspects: A review, with aspects in [brackets]; or their terms. Without either they are found.
        topics, device, any_language: As in `load`.
    """
    review = marked_review(text, [aspects] if isinstance(aspects, str) else aspects)
    return explain_reviews(model, [review], device, any_language, topics)[0]


def explain_reviews(
    path: store.PathLike,
    reviews: Sequence[Review],
    device: str,
    any_language: bool = False,
    topics: Topics | None = None,
) -> list[Record]:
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

    from absa.inference.prediction import load
    from absa.models import model_files, registry  # a faulty text should not wait for these, nor for torch
    from absa.models.network import Network

    # The answers are `predict`'s own. An export has no attention, so that comes from torch.
    model = load(artifact.path, topics=topics, device=device, any_language=any_language)
    network = (
        model.network
        if isinstance(model.network, Network)
        else model_files.open_network(artifact, registry.stored_settings(artifact.config), model.featuriser)
    )
    answered = [
        replace(one, aspects=()) if one.unsupported_language else one for one in model.stream(reviews)
    ]
    records = [review.to_record() for review in answered]
    for was_found in (False, True):  # a found aspect is classified within its sentence
        own = [
            one if (given.aspects is None) == was_found else Review("", ())
            for given, one in zip(reviews, answered, strict=True)
        ]
        for answer in network.classify(model.featuriser(own, lambda _: True, was_found), with_attention=True):
            number, at = answer.source
            aspect, given = records[number]["aspects"][at], reviews[number].aspects
            aspect |= {"gold": given[at].polarity} if given and given[at].polarity else {}
            aspect |= _explain_aspect(answer, model)
    return records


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
