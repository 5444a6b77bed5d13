"""Finding a transformer encoder: in a folder, in the Hugging Face cache, or else on the Hub."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kgembed import InputError, store

log = logging.getLogger(__name__)

_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "*.model")
# No pickled weights and no code.
_FILES = ("config.json", "model*.safetensors*", "*token*.json", "merges.txt", *_VOCABULARIES)


@dataclass(frozen=True)
class Pretrained:
    name: str
    folder: Path
    config: dict[str, Any]
    sha256: str


def find_encoder(name: str) -> Pretrained:
    folder = Path(name).expanduser()
    is_local = folder.is_dir()
    if not is_local:
        if name.startswith((".", "~")) or folder.is_absolute() or Path(*folder.parts[:1]).exists():
            raise InputError(
                f"--encoder {name}: there is no such folder. Give a folder, a Hub name, or glove."
            )
        folder = _from_hub(name)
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
        return any(folder.glob(pattern))

    return has("config.json") and has("model*.safetensors") and any(map(has, _VOCABULARIES))


def _from_hub(name: str) -> Path:
    import huggingface_hub

    try:
        cached = huggingface_hub.try_to_load_from_cache(name, "config.json")
        if isinstance(cached, str) and _is_complete(Path(cached).parent):
            return Path(cached).parent
        log.info("Fetching %s from the Hugging Face Hub", name)
        return Path(
            huggingface_hub.snapshot_download(name, allow_patterns=list(_FILES), ignore_patterns=["*/*"])
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"--encoder {name} is not a folder, and could not be fetched from the Hugging Face Hub "
            f"({type(error).__name__}). Check the name and the network."
        ) from error
