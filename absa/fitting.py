"""`absa fit`: from options to a stored model."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from absa import overlap
from absa.corpus import Corpus, list_examples, split
from absa.data.datasets import DEFAULT, open_dataset
from absa.features import pipelines
from absa.jobs import Job, read_roles
from absa.options import Options
from absa.settings import DEFAULT_ENCODER
from kgembed import store

log = logging.getLogger(__name__)


def fit(
    data: store.PathLike | Sequence[store.PathLike] = (),
    *,
    kge: store.PathLike | None = None,
    encoder: store.PathLike = DEFAULT_ENCODER,
    valid: store.PathLike | None = None,
    out: store.PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> Path:
    """Train a sentiment model, and return the artifact's path. `options` are the fields of `absa.Options`."""
    asked = Options(encoder=str(encoder), **options)
    if not data:
        log.info("No DATA given: using Hu and Liu's product reviews.")
    files = [data] if isinstance(data, str | os.PathLike) else data or [DEFAULT]
    datasets = {
        "data": [open_dataset(file) for file in files],
        "valid": [] if valid is None else [open_dataset(valid, "valid")],
    }
    job = Job.plan(asked, datasets, kge)
    settings = job.settings
    if kge is not None and not job.graph:
        log.warning("This model has no knowledge view, so --kge is not used.")
    elif kge is None and settings.model == "kgan" and asked.views is None:
        log.info("No --kge given: training without the knowledge view.")
    elif kge is None and settings.model == "kagrmn":
        log.info("No --kge given: each aspect's own text stands in for its description.")
    plan = store.Plan(
        kind="model",
        name="-".join([*(dataset.name for dataset in datasets["data"]), settings.variant or settings.model]),
        config=asdict(settings),
        inputs=job.inputs,
        libraries=["torch", "numpy", "transformers", "tokenizers", "spacy", *pipelines.needed_by(settings)],
        licences=job.licences,
        packages=["kgembed", "absa"],
    )
    # Features hold the reviews' text, so a run that was told where to write keeps none.
    cache = store.root() / "features" if out is None else None
    return store.build(
        plan, lambda folder: _train(job, cache or store.scratch_folder(folder), folder), out, force
    )


def _train(job: Job, cache: Path, folder: Path) -> store.Outcome:
    reviews = read_roles(job.datasets)
    train, valid = split(list_examples(reviews), job.settings.seed)
    featuriser = job.featuriser(reviews)
    cached = cache / f"{job.features_key}.safetensors"
    store.write_once(cached, lambda: job.corpus(reviews, featuriser).to_bytes())

    from absa.prediction import Model
    from absa.runs import fit_network

    network, outcome = fit_network(job.settings, job.pretrained, Corpus.load(cached), train, valid)
    Model(featuriser, network).save(folder)
    overlap.save_seen((example.text for example in train + valid), folder)
    return outcome
