"""`absa fit`: from options to a stored model."""

import json
import logging
import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absa import language, model_files, overlap
from absa.corpus import Corpus, labelled_aspects, list_items, split
from absa.data.datasets import DEFAULT, Dataset, open_dataset, without
from absa.data.reading import Reading
from absa.data.splitting import hold_out
from absa.features import pipelines
from absa.features.featuriser import Featuriser
from absa.jobs import Job, Reviews, read_roles
from absa.options import Options
from absa.validation import Examples
from kgembed import InputError, store, textfiles

if TYPE_CHECKING:
    from absa.models.network import Network

log = logging.getLogger(__name__)

Data = store.PathLike | Sequence[store.PathLike | Dataset]

_TO_CHECK = 5000  # aspects on which an export is held against full precision; on fewer, luck decides
_MULTILINGUAL = 100_000  # word pieces; an encoder with more reads languages that it was not fitted on
_EXPORT_ATTEMPTS = 2
_LIBRARIES = ("torch", "numpy", "transformers", "tokenizers", "spacy", "onnxruntime", "onnxscript")


def fit(
    data: Data = (),
    *,
    kge: store.PathLike | None = None,
    encoder: store.PathLike | None = None,
    valid: Data | None = None,
    exclude: Data = (),
    from_: store.PathLike | None = None,
    exhaustive: bool = False,
    encoding: str = textfiles.UTF8,
    input_format: str | None = None,
    onnx: bool = True,
    out: store.PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> Path:
    """Train a sentiment model, and return the artifact's path. `options` are the fields of `absa.Options`."""
    given = {name: value for name, value in options.items() if value is not None}
    given |= {} if encoder is None else {"encoder": str(encoder)}
    asked, reading = Options(**given), Reading(encoding=encoding, input_format=input_format)
    store.require_usable(out)
    if not data:
        log.info("No DATA given: using Hu and Liu's product reviews.")
    files = {"data": _listed(data or DEFAULT), "valid": _listed(valid or ())}
    excluded = [open_dataset(file, "exclude", reading=reading) for file in _listed(exclude)]
    datasets = {
        role: [without(open_dataset(file, role, exhaustive, reading), excluded) for file in own]
        for role, own in files.items()
    }
    if any(isinstance(path, store.PipedPath) for path in (kge, from_)):  # faults should not wait for it
        read_roles(datasets)
    if from_ is None:
        job = Job.plan(asked, datasets, kge)
        _say_what_is_used(job, asked, kge is not None)
    elif kge is not None:
        raise InputError("With --from, the model keeps its own vectors. Leave --kge out.")
    else:
        job = Job.adapting(given, datasets, from_)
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

    def fit_into(place: Path) -> tuple["Network", store.Outcome]:
        from absa.runs import fit_network

        secret = overlap.own_secret()
        start = model_files.open_network(job.parent, featuriser) if job.parent else job.pretrained
        network, outcome = fit_network(settings, start, corpus, train, valid)
        model_files.save(featuriser, network, place)
        overlap.save_seen((item.text for item in train + valid), job.parent, secret, place)
        outcome.summary["languages"] = _languages(job, featuriser, reviews)
        return network, outcome

    if not (exports and settings.is_exportable):
        return fit_into(folder)[1]

    # An export may take the whole process down. The trained model waits where a repeat finds it.
    kept = store.checkpoint_folder(folder)
    trained, progress = kept / "model", kept / "progress.json"
    if progress.exists():
        log.info("Resuming after the training.")
        attempts, saved = json.loads(progress.read_bytes())
        network, outcome = (
            model_files.open_network(store.unsealed(trained, "model"), featuriser),
            store.Outcome(**saved),
        )
    else:
        shutil.rmtree(kept, ignore_errors=True)
        scratch = store.scratch_folder(folder) / trained.name
        scratch.mkdir()
        attempts, (network, outcome) = 0, fit_into(scratch)
        kept.mkdir()
        scratch.rename(trained)
    store.write_whole(progress, json.dumps([attempts + 1, asdict(outcome)]).encode())
    if attempts < _EXPORT_ATTEMPTS:
        lacking = max(0, _TO_CHECK - len(labelled_aspects(valid)))
        _, added = hold_out(train, min(1, lacking / len(labelled_aspects(train))), settings.seed)
        outcome.metrics["onnx"] = _export(network, corpus.select(valid + added), job.parent, folder)
    else:
        log.warning("The export has ended %d runs, so this model will predict in torch.", attempts)
    progress.unlink()
    for file in trained.iterdir():
        file.rename(folder / file.name)
    return outcome


def _export(
    network: "Network", examples: Examples, parent: store.Artifact | None, folder: Path
) -> store.Json:
    try:
        from absa.runtime.exporting import export

        was_int8 = parent and parent.manifest["metrics"].get("onnx", {}).get("kept") == "int8"
        return export(network.cpu(), examples, folder, is_proven=bool(was_int8))
    except Exception as error:  # any encoder may be given, and no fault of an exporter may cost the training
        log.warning("The export failed (%s), so this model will predict in torch.", type(error).__name__)
        log.debug("The exporter's report", exc_info=True)
        for file in folder.iterdir():
            file.unlink()
        return {}


def _languages(job: Job, featuriser: Featuriser, reviews: Reviews) -> list[str]:
    """Those that the model can read; none for any."""
    inherited = model_files.languages(job.parent) if job.parent else []
    if (job.parent and not inherited) or (
        featuriser.pieces and featuriser.pieces.tokenizer.get_vocab_size() > _MULTILINGUAL
    ):
        return []
    return list(
        dict.fromkeys(inherited + language.common_languages(review.text for review in reviews["data"]))
    )
