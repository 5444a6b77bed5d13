"""`absa fit`: from a user's arguments to a `Job`, and its stored model."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absa.config.presets import Values
from absa.config.settings import MULTILINGUAL_ENCODER, OPTIONS, NetworkConfig, TrainingConfig
from absa.datasets import DEFAULT, Dataset, is_english, open_dataset, without
from absa.formats import readers
from absa.formats.reading import Reading
from absa.models import model_files, registry
from absa.text.language import ENGLISH, common_languages
from absa.training import starter
from absa.training.job import Job, read_roles
from absa.training.options import adapted_settings, check_options
from absa.training.storing import store_model
from kgembed.common import InputError, devices, settings, store, textfiles

log = logging.getLogger(__name__)

_SAMPLED, _LEAST_SHARE = 500, 0.2  # texts; and of them, in one other language

Data = readers.Data | Sequence[readers.Data | Dataset]


def fit(
    data: Data = (),
    *,
    kge: store.PathLike | None = None,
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
    """Train a sentiment model, and return the artifact's path.

    Args:
        data: Labelled files or DataFrames, or names of data sets. Left out, Hu and Liu's product reviews.
        kge: Vectors and their graph, from `kgembed.train`.
        valid, exclude: Data that chooses the epoch; test data, whose sentences are not used.
        from_: A model to adapt, such as `starter`.
        exhaustive: Each text's aspects are all listed, whatever the format.
        encoding, input_format: Those of the files; by default UTF-8, and by each file's name.
        onnx: Export the model, for fast prediction on a CPU.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    given, reading = check_options(options), Reading(encoding=encoding, input_format=input_format)
    store.require_usable(out)
    if not _listed(data):
        log.info("No DATA given: using Hu and Liu's product reviews.")
    files = {"data": _listed(data) or [DEFAULT], "valid": _listed(valid)}
    excluded = [open_dataset(file, "exclude", reading=reading) for file in _listed(exclude)]
    datasets = {
        role: [without(open_dataset(file, role, exhaustive, reading), excluded) for file in own]
        for role, own in files.items()
    }
    if any(isinstance(path, store.PipedPath) for path in (kge, from_)):  # faults should not wait for it
        read_roles(datasets)
    if from_ is None:
        own = [one for one, name in zip(datasets["data"], files["data"], strict=True) if not is_english(name)]
        job = Job.plan(_for_language(given, own, kge is not None), datasets, kge)
        note = registry.find(job.settings.network.model).without_graph_note
        if kge is not None and not job.graph:
            log.warning("This model has no knowledge view, so --kge is not used.")
        elif kge is None and note and "views" not in given:
            log.info("No --kge given: %s.", note)
    elif kge is not None:
        raise InputError("With --from, the model keeps its own vectors. Leave --kge out.")
    else:
        given["device"] = devices.choose_device(given.get("device", TrainingConfig.device))
        parent = starter.open_model(from_)
        inherited = registry.stored_settings(parent.config), model_files.encoder_config(parent)
        job = Job(adapted_settings(given, *inherited), datasets, None, None, parent)
    return store_model(job, onnx, out, force)


settings.document(fit, OPTIONS)


def _for_language(given: Values, data: Sequence[Dataset], has_graph: bool) -> Values:
    """The default encoder and the parser are English, and would learn little from another language."""
    if "encoder" in given and "views" in given:
        return given
    texts = [review.text for dataset in data for review in dataset.examples]
    others = [
        code
        for code in common_languages(texts[:: len(texts) // _SAMPLED + 1], _LEAST_SHARE)
        if code != ENGLISH
    ]
    if not others:
        return given
    model = registry.find(given.get("model", NetworkConfig.model))
    chosen = {"encoder": MULTILINGUAL_ENCODER} | model.without_parser(given, has_graph)
    if added := [f"--{name}" for name in chosen if name not in given]:
        log.info("The data is in %s: choosing %s to suit.", ", ".join(others), " and ".join(added))
    return chosen | given


def _listed(data: Data | None) -> list[readers.Data | Dataset]:
    if isinstance(data, list | tuple) and not (data and isinstance(data[0], Mapping)):
        return list(data)
    return [] if data is None else [data]
