"""Finding an encoder: in a file or a folder, in the Hugging Face cache, or else on the Hub."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgembed.common import InputError, errors, store

log = logging.getLogger(__name__)

_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
# No pickled weights and no code.
_FILES = ("config.json", "model*.safetensors*", "*token*.json", "merges.txt", *_VOCABULARIES)
_ESSENTIALS = ("config.json", "model*.safetensors*", "tokenizer.json", "tokenizer_config.json")
_VECTOR_ENDINGS = (".txt", ".vec", ".bin", ".w2v", ".tsv", ".gz", ".zip")
_LONGEST_WAIT = 24 * 3600  # seconds


@dataclass(frozen=True)
class Pretrained:
    name: str
    path: Path
    config: dict[str, Any] | None  # a transformer's; a file of word vectors has none
    sha256: str


def find_encoder(name: str, revision: str | None = None) -> Pretrained:
    folder = Path(name).expanduser()
    if folder.is_file():
        return Pretrained(folder.name, folder, None, store.hash_file(folder))
    is_local = folder.is_dir()
    if not is_local:
        is_path = (
            name.startswith((".", "~")) or name.lower().endswith(_VECTOR_ENDINGS) or folder.is_absolute()
        )
        if is_path or Path(*folder.parts[:1]).exists():
            raise InputError(
                f"--encoder {name}: there is no such folder or file. Give one, a Hub name, or glove."
            )
        folder = _from_hub(name, revision)
    if not _is_complete(folder):
        raise InputError(
            f"--encoder {name}: it needs config.json, a tokenizer and model.safetensors. "
            "Pickled weights are never loaded: save the model again with `save_pretrained`."
        )
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except ValueError as error:
        raise InputError(f"{folder / 'config.json'} is not JSON. Save the encoder again.") from error
    if config.get("is_encoder_decoder") or "model_type" not in config:
        raise InputError(f"--encoder {name} is not a text encoder. Choose one such as roberta-base.")
    files = sorted({path for pattern in _FILES for path in folder.glob(pattern)})
    # A snapshot's folder is named after its commit, which stands for its content.
    content = [store.hash_file(path) for path in files] if is_local else folder.name
    return Pretrained(folder.resolve().name if is_local else name, folder, config, store.hash_json(content))


def _is_complete(folder: Path) -> bool:
    def has(pattern: str) -> bool:
        return any(path.is_file() for path in folder.glob(pattern))

    has_vocabulary = any(has(name) and (name != "vocab.json" or has("merges.txt")) for name in _VOCABULARIES)
    shards = [re.search(r"-of-(\d+)", path.name) for path in folder.glob("model-*.safetensors")]
    is_sharded = (
        has("model.safetensors.index.json") and shards and shards[0] and len(shards) == int(shards[0][1])
    )
    return bool(has("config.json") and has_vocabulary and (has("model.safetensors") or is_sharded))


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import constants, snapshot_download

    def snapshot(files: Sequence[str], is_cached: bool) -> Path:
        return Path(
            snapshot_download(
                name,
                revision=revision,
                allow_patterns=list(files),
                ignore_patterns=["*/*"],
                local_files_only=is_cached,
            )
        )

    # The cache knows the repository's files, and so refuses what a cut download left.
    with suppress(OSError, ValueError):
        folder = snapshot(_ESSENTIALS, is_cached=True)
        folder = folder if (folder / "tokenizer.json").is_file() else snapshot(_FILES, is_cached=True)
        if _is_complete(folder):
            return folder
    # Some mirrors advise a timeout of many years, and the system refuses to wait for more than 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    log.info("Fetching %s from the Hugging Face Hub", name)
    try:
        return snapshot(_FILES, is_cached=False)
    except Exception as error:  # its HTTP and storage libraries share no base class
        if errors.is_local(error):
            raise
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else type(error).__name__
        raise InputError(
            f"--encoder {name} is not a folder, and could not be fetched from the Hugging Face Hub "
            f"({cause}). Check the name, the network and any proxy, and repeat the command."
        ) from error
