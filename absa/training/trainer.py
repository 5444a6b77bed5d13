"""From a corpus to a trained network, its metrics and its summary."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import torch

from absa.config.presets import for_size
from absa.config.settings import Settings
from absa.features.linking import coverage
from absa.features.passages import Passage
from absa.models import hub
from absa.models.encoders import Encoder, GloveEncoder, load_encoder
from absa.models.network import Network
from absa.models.tagging import NO_LABEL
from absa.records import LABELS
from absa.training import adapting
from absa.training.corpus import Corpus, Text, describe, labelled_aspects
from absa.training.loop import Observer, train
from absa.training.metrics import describe_collapse, majority_accuracy, rules_out_collapse
from absa.training.validation import Examples
from kgembed.common import store

log = logging.getLogger(__name__)

_COLLAPSE_SAMPLE = 128  # training passages, since the validation ones may be too few to tell


def fit_network(
    settings: Settings,
    start: hub.Pretrained | Network | None,
    corpus: Corpus,
    trained: Sequence[Text],
    valid: Sequence[Text],
    after_epoch: Observer | None = None,
) -> tuple[Network, store.Outcome]:
    """`start` is an encoder, a network to adapt, or None where the features hold word vectors."""
    name = settings.network.name
    log.info(
        "Training %s on %s, on %s: %s aspects.",
        name,
        settings.features.encoder,
        settings.training.device,
        describe(trained),
    )
    examples, checks = (
        replace(corpus.select(own), topics=settings.network.topics) for own in (trained, valid)
    )
    if valid:
        log.info("Validating on %s aspects of other sentences.", f"{len(checks.labels):,}")
    elif not isinstance(start, Network):
        log.warning("There are too few sentences to hold any out, so the last epoch is kept, with no score.")
    passages = [passage for passage in examples.features.passages if passage.targets or passage.marks]
    summary: store.Json = {
        "sentences": len(examples.features.passages),
        "aspects": dict(Counter(example.polarity for example in labelled_aspects(trained))),
    }
    if settings.features.opinions:
        marks = {
            mark.source: mark.polarity for passage in passages for mark in passage.marks if mark.polarity
        }
        summary["opinions"] = dict(Counter(marks.values()))
        log.info(
            "It learns from %s opinions too, and has %d topics.",
            f"{len(marks):,}",
            len(settings.network.topics),
        )
    if settings.features.knowledge:
        summary["coverage"] = _report_coverage(passages, settings)

    settings = for_size(settings, len(examples.features.passages), len(examples.labels))
    torch.manual_seed(settings.training.seed)  # an encoder may come without its pooler's weights
    if isinstance(start, Network):
        network, metrics = adapting.adapt(start, corpus, examples, checks, settings)
    else:
        encoder: Encoder
        if (words := corpus.features.glove) is not None:
            encoder = GloveEncoder(words.shape[1])
        else:
            assert start
            encoder = load_encoder(start.path, settings.network.layers)
        torch.manual_seed(settings.training.seed)
        knowledge = corpus.features.knowledge
        network = Network(settings, encoder, 0 if knowledge is None else knowledge.shape[1])
        metrics = train(network, corpus.with_synthetic(examples), checks, settings, after_epoch=after_epoch)
    summary["parameters"] = sum(part.numel() for part in network.parameters() if part.requires_grad)

    if checks.labels:
        metrics["valid"]["majority_accuracy"] = majority_accuracy(checks.labels.values())
    is_sound = checks.labels and rules_out_collapse(metrics["valid"])
    collapse = None if is_sound else _collapse(network, examples, passages)
    summary["collapsed"] = bool(collapse)
    if collapse:
        log.warning(
            "Training collapsed. On training sentences, %s Lower --learning-rate, or add --epochs.", collapse
        )
    return network, store.Outcome(metrics, summary, settings.flat())


def _collapse(network: Network, examples: Examples, passages: list[Passage]) -> str | None:
    sample = replace(examples.features, passages=passages[:: max(1, len(passages) // _COLLAPSE_SAMPLE)])
    answers = [(examples.label(answer.target), answer.label) for answer in network.classify(sample)]
    pairs = [(LABELS[gold], LABELS[predicted]) for gold, predicted in answers if gold != NO_LABEL]
    return describe_collapse(pairs) if pairs else None


def _report_coverage(passages: Sequence[Passage], settings: Settings) -> dict[str, int]:
    counts = coverage(passages)
    shares = [
        f"{covered:,} of {counts[unit]:,} {unit} ({covered / max(counts[unit], 1):.0%})"
        for unit in ("words", "tokens", "aspects")
        if (covered := counts.get(f"covered_{unit}")) is not None
    ]
    describes = settings.features.knowledge == "descriptions"
    log.info("The graph %s %s.", "describes" if describes else "covers", " and ".join(shares))
    if not any(count for name, count in counts.items() if name.startswith("covered")):
        lacking = "have descriptions" if describes else "are named by words"
        log.warning("The model will get nothing from this graph. Use one whose entities %s.", lacking)
    return counts
