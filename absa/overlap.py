"""Telling whether test sentences were trained on. A model keeps hashes of its sentences, never their text."""

import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from absa.data.records import sentence_key
from kgembed import store

log = logging.getLogger(__name__)

_FILE = "seen.safetensors"


def hashes(texts: Iterable[str]) -> set[int]:
    return {
        int.from_bytes(hashlib.blake2b(sentence_key(text).encode(), digest_size=7).digest()) for text in texts
    }


def save_seen(seen: set[int], folder: Path) -> None:
    save_file({"sentences": np.array(sorted(seen), np.int64)}, folder / _FILE)


def load_seen(model: store.Artifact) -> set[int]:
    return set(load_file(model.file(_FILE))["sentences"].tolist())


def warn(name: str, texts: Iterable[str], seen: set[int]) -> None:
    tested = hashes(texts)
    if shared := len(tested & seen):
        log.warning(
            "%s: %s of its %s sentences (%.1f%%) were in the training data, which flatters the scores.",
            *(name, f"{shared:,}", f"{len(tested):,}", 100 * shared / len(tested)),
        )
