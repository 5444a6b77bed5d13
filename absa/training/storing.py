"""Running a `Job`, and storing its model as an artifact."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from absa.datasets.splitting import hold_out
from absa.features.featuriser import Featuriser
from absa.features.tokens import Subwords
from absa.models import model_files
from absa.text import language, pipelines
from absa.training import overlap
from absa.training.corpus import Corpus, labelled_aspects, list_items, split
from absa.training.job import Job, Reviews, read_roles
from absa.training.options import with_opinions
from absa.training.validation import Examples
from kgembed.common import outputs, store

if TYPE_CHECKING:
    from absa.models.network import Network

from absa.config.storage import STAGES

log = logging.getLogger(__name__)

_TO_CHECK = 5000  # aspects on which an export is held against full precision; on fewer, luck decides
_MULTILINGUAL = 100_000  # word pieces; an encoder with more reads languages that it was not fitted on
_LIBRARIES = ("torch", "numpy", "transformers", "tokenizers", "onnxruntime", "onnxscript")


def store_model(job: Job, onnx: bool, out: store.PathLike | None, force: bool) -> Path:
    needed = pipelines.needed_by(job.settings.features)
    plan = store.Plan(
        kind="model",
        name="-".join([*(dataset.name for dataset in job.datasets["data"]), job.settings.network.name]),
        config=job.settings.flat() | {"onnx": onnx},
        inputs=job.inputs,
        libraries=[*_LIBRARIES, *(["spacy", *needed] if needed else [])],
        licences=job.licences,
        stages=STAGES,
    )

    def work(folder: Path) -> store.Outcome:
        # Features hold the reviews' text, so a run that was told where to write keeps none.
        cache = store.root() / "features" if out is None else store.scratch_folder(folder)
        return _train(job, plan, cache, folder)

    return store.build(plan, work, out, force)


def _train(job: Job, plan: store.Plan, cache: Path, folder: Path) -> store.Outcome:
    reviews = read_roles(job.datasets)
    if (
        job.settings.features.tagger
        and not job.parent
        and not any(review.is_exhaustive for review in reviews["data"])
    ):
        log.warning(
            "No record is known to list all its aspects, so this model will not find aspects, and only "
            "classify those that are named. Give --exhaustive if they do list all, or use --from starter."
        )
        job = replace(job, settings=job.settings.updated(tagger=False))
    job = replace(job, settings=with_opinions(job.settings, reviews["data"], is_adapting=bool(job.parent)))
    settings = job.settings
    train, valid = split(
        list_items(reviews, settings.features.tagger),
        settings.training.seed,
        settings.training.fraction,
        is_adapting=bool(job.parent),
    )
    featuriser = job.featuriser(reviews)
    cached = cache / f"{job.features_key}.safetensors"
    outputs.write_once(cached, lambda: job.corpus(reviews, featuriser).to_bytes())
    corpus = Corpus.load(cached)

    def fit_into(place: Path) -> tuple["Network", store.Outcome]:
        from absa.training.trainer import fit_network

        secret = overlap.own_secret()
        start = model_files.open_network(job.parent, settings, featuriser) if job.parent else job.pretrained
        network, outcome = fit_network(settings, start, corpus, train, valid)
        model_files.save(featuriser, network, place)
        overlap.save_seen((item.text for item in train + valid), job.parent, secret, place)
        outcome.summary["languages"] = _languages(job, featuriser, reviews)
        return network, outcome

    if not (plan.config["onnx"] and settings.is_exportable):
        return fit_into(folder)[1]

    # An export may take the whole process down. The trained model waits where a repeat finds it.
    kept = store.checkpoint_folder(folder)
    trained = kept / "model"
    if store.is_artifact(trained):
        log.warning("Resuming after the training. If the export dies again, copy the model from %s", trained)
        artifact = store.open_artifact(trained)
        network = model_files.open_network(artifact, settings, featuriser)
        outcome = store.Outcome(artifact.manifest["metrics"], artifact.manifest["summary"], artifact.config)
    else:
        shutil.rmtree(kept, ignore_errors=True)
        scratch = store.scratch_folder(folder) / trained.name
        scratch.mkdir()
        network, outcome = fit_into(scratch)
        store.write_manifest(plan, outcome, scratch)
        kept.mkdir()
        scratch.rename(trained)
    lacking = max(0, _TO_CHECK - len(labelled_aspects(valid)))
    _, added = hold_out(train, min(1, lacking / max(1, len(labelled_aspects(train)))), settings.training.seed)
    outcome.metrics["onnx"] = _export(network, corpus.select(valid + added), job.parent, folder)
    (trained / store.MANIFEST).unlink()
    for file in trained.iterdir():
        file.rename(folder / file.name)
    return outcome


def _export(
    network: "Network", examples: Examples, parent: store.Artifact | None, folder: Path
) -> store.Json:
    try:
        from absa.training.exporting import export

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
    pieces = (
        featuriser.vocabulary.tokenizer.get_vocab_size() if isinstance(featuriser.vocabulary, Subwords) else 0
    )
    if (job.parent and not inherited) or pieces > _MULTILINGUAL:
        return []
    return list(
        dict.fromkeys(inherited + language.common_languages(review.text for review in reviews["data"]))
    )
