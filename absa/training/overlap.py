"""Telling whether test sentences were trained on.

A model keeps hashes of its sentences, keyed with its owner's secret, so that nobody else can confirm a guess.
"""

import hashlib
import hmac
import logging
import secrets
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from absa.config.storage import user_cache
from absa.records import sentence_key
from kgembed.common import outputs, store

log = logging.getLogger(__name__)

_FILE = "seen.safetensors"
_BYTES = 7
_OWNER = 0  # keyed, it shows whose secret a model has


def hashes(texts: Iterable[str]) -> set[int]:
    return {
        int.from_bytes(hashlib.blake2b(sentence_key(text).encode(), digest_size=_BYTES).digest())
        for text in texts
    }


def _secret_path() -> Path:
    return user_cache() / "secret"


def own_secret() -> bytes:
    new = secrets.token_bytes(32)
    try:
        outputs.write_once(_secret_path(), lambda: new)
        return _secret_path().read_bytes()
    except OSError as error:
        log.warning(
            "%s: %s, so `evaluate` will not know this model's sentences.", _secret_path(), error.strerror
        )
        return new


def _keyed(plain: Iterable[int], secret: bytes) -> set[int]:
    return {int.from_bytes(hmac.digest(secret, one.to_bytes(_BYTES), "sha256")[:_BYTES]) for one in plain}


def save_seen(texts: Iterable[str], parent: store.Artifact | None, secret: bytes, folder: Path) -> None:
    seen = _keyed(hashes(texts), secret) | ((parent and _load_seen(parent, secret)) or set())
    arrays = {"sentences": sorted(seen), "owner": [*_keyed([_OWNER], secret)]}
    save_file({name: np.array(values, np.int64) for name, values in arrays.items()}, folder / _FILE)


def save_none_seen(folder: Path) -> None:
    """For a model that is passed on: its sentences' hashes serve only their owner."""
    save_file({"sentences": np.zeros(0, np.int64), "owner": np.zeros(1, np.int64)}, folder / _FILE)


def _load_seen(model: store.Artifact, secret: bytes) -> set[int] | None:
    """Keyed with this secret, or None if they are another's. A file that names no owner has plain hashes."""
    stored = {name: set(array.tolist()) for name, array in load_file(model.file(_FILE)).items()}
    if "owner" not in stored:
        return _keyed(stored["sentences"], secret)
    return stored["sentences"] if stored["owner"] == _keyed([_OWNER], secret) else None


def warn_of_model(name: str, texts: Iterable[str], model: store.Artifact) -> None:
    secret = _secret_path().read_bytes() if _secret_path().is_file() else b""
    if (seen := _load_seen(model, secret)) is None:
        log.info("Only the user who trained this model can tell whether it has seen %s's sentences.", name)
    else:
        warn(name, _keyed(hashes(texts), secret), seen)


def warn(name: str, tested: set[int], seen: set[int]) -> None:
    if shared := len(tested & seen):
        log.warning(
            "%s: %s of its %s sentences (%.1f%%) were in the training data, which flatters the scores.",
            *(name, f"{shared:,}", f"{len(tested):,}", 100 * shared / len(tested)),
        )
