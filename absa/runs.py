"""From a corpus to a trained network, with all that there is to say about it."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import torch

from absa import hub
from absa.corpus import Corpus, Example, describe
from absa.data.records import LABELS
from absa.features.linking import coverage
from absa.features.passages import Features
from absa.metrics import describe_collapse, majority_accuracy
from absa.models.encoders import GloveEncoder, load_encoder
from absa.models.network import Network
from absa.settings import Settings
from absa.training import Examples, train
from kgembed import store

log = logging.getLogger(__name__)

_COLLAPSE_SAMPLE = 128  # training passages, since the validation ones may be too few to tell


def fit_network(
    settings: Settings,
    pretrained: hub.Pretrained | None,
    corpus: Corpus,
    trained: Sequence[Example],
    valid: Sequence[Example],
) -> tuple[Network, store.Outcome]:
    name = settings.variant or settings.model
    log.info(
        "Training %s on %s, on %s: %s aspects.", name, settings.encoder, settings.device, describe(trained)
    )
    if valid:
        log.info("Validating on %s aspects of other sentences.", f"{len(valid):,}")
    else:
        log.warning("There are too few sentences to hold any out, so the last epoch is kept, with no score.")
    labels = {
        (example.review, example.aspect): LABELS.index(example.polarity) for example in [*trained, *valid]
    }
    examples, checks = (Examples(corpus.select(part), labels) for part in (trained, valid))
    summary: store.Json = {
        "sentences": len(examples.features.passages),
        "aspects": dict(Counter(example.polarity for example in trained)),
    }
    if settings.knowledge:
        summary["coverage"] = _report_coverage(examples.features, settings)

    torch.manual_seed(settings.seed)  # an encoder may come without its pooler's weights
    encoder = load_encoder(pretrained.folder) if pretrained else GloveEncoder()
    torch.manual_seed(settings.seed)
    knowledge = corpus.features.knowledge
    network = Network(settings, encoder, 0 if knowledge is None else knowledge.shape[1])
    metrics = train(network, examples, checks, settings)
    summary["parameters"] = sum(part.numel() for part in network.parameters() if part.requires_grad)

    passages = examples.features.passages
    sample = passages[:: max(1, len(passages) // _COLLAPSE_SAMPLE)]
    answers = network.classify(replace(examples.features, passages=sample))
    collapse = describe_collapse([(LABELS[examples.label(a.target)], LABELS[a.label]) for a in answers])
    summary["collapsed"] = bool(collapse)
    if valid:
        metrics["valid"]["majority_accuracy"] = majority_accuracy(example.polarity for example in valid)
    if collapse:
        log.warning(
            "Training collapsed. On training sentences, %s Lower --learning-rate, or add --epochs.", collapse
        )
    return network, store.Outcome(metrics, summary)


def _report_coverage(features: Features, settings: Settings) -> dict[str, int]:
    counts = coverage(features.passages)
    shares = [
        f"{covered:,} of {counts[unit]:,} {unit} ({covered / max(counts[unit], 1):.0%})"
        for unit in ("words", "tokens", "aspects")
        if (covered := counts.get(f"covered_{unit}")) is not None
    ]
    log.info("The graph %s %s.", "describes" if settings.describes else "covers", " and ".join(shares))
    if not any(count for name, count in counts.items() if name.startswith("covered")):
        lacking = "have descriptions" if settings.describes else "are named by words"
        log.warning("The model will get nothing from this graph. Use one whose entities %s.", lacking)
    return counts
