"""`absa fit`: from options to a stored model."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import kgembed
from absa import hub
from absa.data.datasets import DEFAULT, open_dataset, read_examples
from absa.data.records import LABELS, Review, sentence_key
from absa.data.splitting import hold_out
from absa.features import pipelines
from absa.settings import (
    DEFAULT_ENCODER,
    GLOVE,
    Settings,
    choose_fusion,
    choose_views,
    override,
    preset_values,
)
from kgembed import InputError, devices, errors, store

log = logging.getLogger(__name__)

VALID_SHARE = 0.1


def fit(
    data: store.PathLike | Sequence[store.PathLike] = (),
    *,
    kge: store.PathLike | None = None,
    model: str = "kgan",
    encoder: store.PathLike = DEFAULT_ENCODER,
    views: str | Sequence[str] | None = None,
    fusion: str | None = None,
    preset: str = "default",
    valid: store.PathLike | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 14,
    device: str = "auto",
    out: store.PathLike | None = None,
    force: bool = False,
) -> Path:
    """Train a sentiment model, and return the artifact's path. The arguments are the command's options."""
    model = errors.choose("model", model, ("kgan", "plain"))
    preset = errors.choose("preset", preset, ("default", "paper"))
    errors.require_at_least(0, seed=seed)
    chosen_views = choose_views(model, views, has_kge=kge is not None)
    vectors = store.open_artifact(kge, "kge") if kge is not None else None
    if vectors and "knowledge" not in chosen_views:
        log.warning("This model has no knowledge view, so --kge is not used.")
        vectors = None
    elif model == "kgan" and kge is None and views is None:
        log.info("No --kge given: training without the knowledge view.")

    if not data:
        log.info("No DATA given: using Hu and Liu's product reviews.")
    datasets = [
        open_dataset(item) for item in ([data] if isinstance(data, str | os.PathLike) else data or [DEFAULT])
    ]
    validation = [open_dataset(valid, "valid")] if valid is not None else []
    pretrained = None if str(encoder).lower() == GLOVE else hub.find_encoder(str(encoder))

    settings = Settings(
        model=model,
        encoder=pretrained.name if pretrained else GLOVE,
        preset=preset,
        views=chosen_views,
        fusion=choose_fusion(fusion, chosen_views),
        seed=seed,
        device=devices.choose_device(device),
        **preset_values(preset, model, pretrained.config if pretrained else None),
    )
    settings = override(settings, epochs, batch_size, learning_rate)

    inputs = [item for dataset in datasets + validation for item in dataset.inputs]
    licences = [licence for dataset in datasets + validation for licence in dataset.licences]
    if vectors:
        inputs.append(vectors.as_input("kge"))
        licences += vectors.manifest["licences"]
    if pretrained:
        inputs.append(store.Input("encoder", pretrained.name, pretrained.sha256))
        licences.append(f"Encoder {pretrained.name}: under the licence of its model card")
    spacy_pipelines = pipelines.needed_by(settings)
    for name in spacy_pipelines:
        pipelines.version(name)  # if it is missing, say how to install it
    plan = store.Plan(
        kind="model",
        name="-".join([*(dataset.name for dataset in datasets), model]),
        config=asdict(settings),
        inputs=inputs,
        libraries=["torch", "numpy", "transformers", "tokenizers", "spacy", *spacy_pipelines],
        licences=licences,
        packages=["kgembed", "absa"],
    )

    def work(folder: Path) -> store.Outcome:
        reviews = read_examples(datasets)
        split = (
            _without(reviews, read_examples(validation))
            if validation
            else hold_out(reviews, VALID_SHARE, seed)
        )
        return _train(settings, *split, pretrained, vectors, folder)

    return store.build(plan, work, out, force)


def _without(reviews: list[Review], valid: list[Review]) -> tuple[list[Review], list[Review]]:
    held = {sentence_key(review.text) for review in valid}
    kept = [review for review in reviews if sentence_key(review.text) not in held]
    if not kept:
        raise InputError(
            "Every training sentence is also in --valid. Give other sentences, or leave --valid out."
        )
    if len(kept) < len(reviews):
        log.warning(
            "%d training sentences are also in --valid, and are not trained on.", len(reviews) - len(kept)
        )
    return kept, valid


def _labels(reviews: Sequence[Review]) -> dict[tuple[int, int], int]:
    return {
        (review_index, aspect_index): LABELS.index(aspect.polarity)
        for review_index, review in enumerate(reviews)
        for aspect_index, aspect in enumerate(review.aspects or ())
        if aspect.is_example
    }


def _train(
    settings: Settings,
    reviews: list[Review],
    valid_reviews: list[Review],
    pretrained: hub.Pretrained | None,
    vectors: store.Artifact | None,
    folder: Path,
) -> store.Outcome:
    labels, valid_labels = _labels(reviews), _labels(valid_reviews)
    counts = Counter(LABELS[label] for label in labels.values())
    listed = ", ".join(f"{counts[label]:,} {label}" for label in LABELS)
    if len(counts) == 1:
        raise InputError(f"The training aspects have one polarity ({listed}). Add examples of another.")
    log.info(
        "Training %s on %s, on %s: %s aspects.", settings.model, settings.encoder, settings.device, listed
    )
    if valid_reviews:
        log.info("Validating on %s aspects of other sentences.", f"{len(valid_labels):,}")
    else:
        log.warning("There are too few sentences to hold any out, so the last epoch is kept, with no score.")

    # Only now: stored work and faulty data should not wait for torch.
    import torch

    from absa.features.featuriser import knowledge_coverage
    from absa.models.encoders import load_pretrained
    from absa.prediction import Model
    from absa.training import Examples, train

    transformer = load_pretrained(pretrained.folder) if pretrained else None
    torch.manual_seed(settings.seed)
    model = Model.assemble(settings, transformer, kgembed.Vectors(vectors).word_table() if vectors else None)
    examples = Examples(model.featuriser(reviews, lambda aspect: aspect.is_example), labels)
    valid = Examples(model.featuriser(valid_reviews, lambda aspect: aspect.is_example), valid_labels)
    summary: store.Json = {"sentences": len(examples.passages), "aspects": dict(counts)}
    if vectors:
        summary["coverage"] = coverage = knowledge_coverage(examples.passages)
        shares = (_share(coverage[f"covered_{unit}"], coverage[unit], unit) for unit in ("words", "tokens"))
        log.info("The graph covers %s and %s.", *shares)
        if not coverage["covered_words"]:
            log.warning(
                "The knowledge view will see only zeros. Use a graph whose entities are named by words."
            )

    metrics = train(model.network, examples, valid, settings)
    model.save(folder)
    return store.Outcome(metrics, summary)


def _share(part: int, whole: int, unit: str) -> str:
    return f"{part:,} of {whole:,} {unit} ({part / max(whole, 1):.0%})"
