"""A model's folder: written after training, and opened in torch or in ONNX Runtime."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import safe_open
from tokenizers import Tokenizer

import kgembed
from absa.config.settings import DEFAULT_ENCODER, GLOVE, FeatureConfig, Settings
from absa.features.featuriser import Featuriser
from absa.features.passages import Matrix
from absa.features.tokens import Subwords
from absa.features.word_vectors import OwnVectors, WordVectors
from absa.models.runtime import Calibration, Runtime
from absa.text import pipelines
from absa.text.language import ENGLISH
from kgembed.common import InputError, store

if TYPE_CHECKING:
    from absa.models.network import Network

log = logging.getLogger(__name__)

WEIGHTS, _ENCODER, _TOKENIZER = "model.safetensors", "encoder.json", "tokenizer.json"
_CALIBRATION = "calibration.json"


def save(featuriser: Featuriser, network: "Network", folder: Path) -> None:
    from safetensors.torch import save_model

    from absa.models.encoders import TransformerEncoder

    save_model(network.cpu(), str(folder / WEIGHTS))
    (folder / _CALIBRATION).write_text(json.dumps(asdict(network.calibration)), encoding="utf-8")
    if isinstance(vocabulary := featuriser.vocabulary, OwnVectors):
        vocabulary.save(folder)
    if isinstance(network.encoder, TransformerEncoder) and isinstance(vocabulary, Subwords):
        (folder / _ENCODER).write_text(json.dumps(network.encoder.describe(), indent=2), encoding="utf-8")
        (folder / _TOKENIZER).write_text(vocabulary.tokenizer.to_str(), encoding="utf-8")
    if featuriser.knowledge:
        featuriser.knowledge.save(folder)


def _json(artifact: store.Artifact, name: str) -> store.Json:
    return json.loads(artifact.file(name).read_bytes())


def encoder_config(artifact: store.Artifact) -> store.Json | None:
    """A transformer's; word vectors have none."""
    return _json(artifact, _ENCODER) if _ENCODER in artifact.manifest["files"] else None


def languages(artifact: store.Artifact) -> list[str]:
    """Those that the model can read; none for any. A manifest without a list is judged by its encoder."""
    by_encoder = [ENGLISH] if artifact.config["encoder"] in (GLOVE, DEFAULT_ENCODER) else []
    return artifact.manifest["summary"].get("languages", by_encoder)


def open_featuriser(artifact: store.Artifact, config: FeatureConfig) -> Featuriser:
    for name in pipelines.needed_by(config):
        installed, trained_with = pipelines.version(name), artifact.manifest["versions"][name]
        if installed != trained_with:
            log.warning("%s was trained with %s %s, not %s.", artifact.path, name, trained_with, installed)
    vocabulary: Subwords | WordVectors
    if encoder := encoder_config(artifact):
        tokenizer = Tokenizer.from_buffer(artifact.file(_TOKENIZER).read_bytes())
        vocabulary = Subwords(tokenizer, encoder)
    else:
        vocabulary = OwnVectors.load(artifact) if config.has_own_words else WordVectors.built_in()
    return Featuriser(config, vocabulary, kgembed.WordTable.load(artifact) if config.knowledge else None)


def open_network(artifact: store.Artifact, settings: Settings, featuriser: Featuriser) -> "Network":
    from safetensors.torch import load_model

    from absa.models.encoders import Encoder, GloveEncoder, TransformerEncoder
    from absa.models.network import Network

    encoder: Encoder
    if config := encoder_config(artifact):
        encoder = TransformerEncoder.from_description(config)
    else:
        assert isinstance(featuriser.vocabulary, WordVectors)
        encoder = GloveEncoder(featuriser.vocabulary.width)
    network = Network(settings, encoder, featuriser.knowledge_width)
    load_model(network, artifact.file(WEIGHTS))
    network.calibration = Calibration(**_json(artifact, _CALIBRATION))
    return network.eval()


def piece_vectors(artifact: store.Artifact) -> Matrix | None:
    """A transformer's table of word pieces."""
    if not (config := encoder_config(artifact)):
        return None
    with safe_open(artifact.file(WEIGHTS), "numpy") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
        size = config["vocab_size"]
        return file.get_tensor(next(name for name, shape in shapes.items() if shape[:-1] == [size]))


def open_export(artifact: store.Artifact) -> Runtime | None:
    from absa.models.onnx_runtime import ENCODER, LOAD_ERRORS, POLARITY, OnnxRuntime

    if ENCODER not in artifact.manifest["files"]:
        return None
    # A graph may name files of weights. Given its path, ONNX Runtime allows only those in its folder.
    parts = artifact.file(ENCODER), artifact.file(POLARITY), Calibration(**_json(artifact, _CALIBRATION))
    try:
        return OnnxRuntime(*parts)
    except LOAD_ERRORS as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{artifact.path}: its ONNX export cannot be loaded ({cause}). Give --full-precision."
        ) from error
