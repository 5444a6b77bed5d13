"""`absa fit`: from options to a stored model."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from absa import model_files, overlap, starter
from absa.corpus import Corpus, labelled_aspects, list_items, split
from absa.data.datasets import DEFAULT, Dataset, open_dataset, without
from absa.data.splitting import hold_out
from absa.features import pipelines
from absa.jobs import Job, read_roles
from absa.options import Options
from absa.settings import DEFAULT_ENCODER
from kgembed import InputError, store

log = logging.getLogger(__name__)

Data = store.PathLike | Sequence[store.PathLike | Dataset]

_TO_CHECK = 5000  # aspects on which an export is held against full precision; on fewer, luck decides
_LIBRARIES = ("torch", "numpy", "transformers", "tokenizers", "spacy", "onnxruntime", "onnxscript")


def fit(
    data: Data = (),
    *,
    kge: store.PathLike | None = None,
    encoder: store.PathLike = DEFAULT_ENCODER,
    valid: Data | None = None,
    exclude: Data = (),
    from_: store.PathLike | None = None,
    exhaustive: bool = False,
    onnx: bool = True,
    out: store.PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> Path:
    """Train a sentiment model, and return the artifact's path. `options` are the fields of `absa.Options`."""
    asked = Options(encoder=str(encoder), **options)
    if not data:
        log.info("No DATA given: using Hu and Liu's product reviews.")
    files = {"data": _listed(data or DEFAULT), "valid": _listed(valid or ())}
    excluded = [open_dataset(file, "exclude") for file in _listed(exclude)]
    datasets = {
        role: [without(open_dataset(file, role, exhaustive), excluded) for file in own]
        for role, own in files.items()
    }
    if from_ is None:
        job = Job.plan(asked, datasets, kge)
        _say_what_is_used(job, asked, kge is not None)
    elif kge is not None:
        raise InputError("With --from, the model keeps its own vectors. Leave --kge out.")
    else:
        job = Job.adapting(asked, datasets, starter.open_model(from_))
    settings = job.settings
    plan = store.Plan(
        kind="model",
        name="-".join([*(dataset.name for dataset in datasets["data"]), settings.variant or settings.model]),
        config=asdict(settings) | {"onnx": onnx},
        inputs=job.inputs,
        libraries=[*_LIBRARIES, *pipelines.needed_by(settings)],
        licences=job.licences,
        packages=["kgembed", "absa"],
    )

    def work(folder: Path) -> store.Outcome:
        # Features hold the reviews' text, so a run that was told where to write keeps none.
        cache = store.root() / "features" if out is None else store.scratch_folder(folder)
        return _train(job, cache, folder, exports=onnx)

    return store.build(plan, work, out, force)


def _listed(data: Data) -> Sequence[store.PathLike | Dataset]:
    return [data] if isinstance(data, str | os.PathLike) else data


def _say_what_is_used(job: Job, asked: Options, has_graph: bool) -> None:
    if has_graph and not job.graph:
        log.warning("This model has no knowledge view, so --kge is not used.")
    elif not has_graph and job.settings.model == "kgan" and asked.views is None:
        log.info("No --kge given: training without the knowledge view.")
    elif not has_graph and job.settings.model == "kagrmn":
        log.info("No --kge given: each aspect's own text stands in for its description.")


def _train(job: Job, cache: Path, folder: Path, exports: bool) -> store.Outcome:
    reviews = read_roles(job.datasets)
    if job.settings.tagger and not job.parent and not any(review.is_exhaustive for review in reviews["data"]):
        log.warning(
            "No record is known to list all its aspects, so this model will not find aspects, and only "
            "classify those that are named. Give --exhaustive if they do list all, or use --from starter."
        )
        job = replace(job, settings=replace(job.settings, tagger=False))
    settings = job.settings
    train, valid = split(
        list_items(reviews, settings.tagger), settings.seed, settings.fraction, is_adapting=bool(job.parent)
    )
    featuriser = job.featuriser(reviews)
    cached = cache / f"{job.features_key}.safetensors"
    store.write_once(cached, lambda: job.corpus(reviews, featuriser).to_bytes())
    corpus = Corpus.load(cached)

    from absa.runs import fit_network

    start = model_files.open_network(job.parent, featuriser) if job.parent else job.pretrained
    network, outcome = fit_network(settings, start, corpus, train, valid)
    model_files.save(featuriser, network, folder)
    inherited = overlap.load_seen(job.parent) if job.parent else set()
    overlap.save_seen(overlap.hashes(item.text for item in train + valid) | inherited, folder)
    if exports and settings.is_exportable:
        from absa.runtime.exporting import export

        lacking = max(0, _TO_CHECK - len(labelled_aspects(valid)))
        _, added = hold_out(train, min(1, lacking / len(labelled_aspects(train))), settings.seed)
        outcome.metrics["onnx"] = export(network, corpus.select(valid + added), folder)
    return outcome
