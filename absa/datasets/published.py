"""The public data sets' files: from the user's own copy, the cache, or their pinned addresses."""

import hashlib
import logging
import os
import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from absa.config.storage import user_cache
from kgembed.common import InputError, outputs, textfiles

log = logging.getLogger(__name__)

_LARGEST = 16 << 20  # bytes; ten times the largest file


@dataclass(frozen=True)
class PublishedFile:
    licence: str
    path: str
    url: str
    sha256: str

    def read(self) -> textfiles.TextFile:
        folder = os.environ.get("ABSA_DATA_DIR")
        path = Path(folder or "").expanduser() / self.path
        if not folder or not path.exists():
            path = user_cache() / "data" / self.path
            outputs.write_once(path, self._download)
        return textfiles.TextFile(self.path, self._checked(path.read_bytes(), path, "Delete or replace it."))

    def _checked(self, content: bytes, place: object, fix: str) -> bytes:
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise InputError(f"{place} is not the published {self.path}: its SHA-256 differs. {fix}")
        return content

    def _download(self) -> bytes:
        from http.client import HTTPException
        from urllib.request import urlopen

        fix = f"Try again, or set $ABSA_DATA_DIR to a folder that holds {self.path}."
        log.info("Fetching %s. %s.", self.url, self.licence)
        try:
            with urlopen(self.url, timeout=60) as response:
                return self._checked(response.read(_LARGEST), self.url, fix)
        except (OSError, HTTPException) as error:
            raise InputError(f"{self.url} could not be fetched ({error}). {fix}") from error


FILES = {
    f"{name}-{part}": PublishedFile(dataset["licence"], **file)
    for name, dataset in tomllib.loads(
        resources.files("absa.datasets").joinpath("published.toml").read_text(encoding="utf-8")
    ).items()
    for part, file in dataset["files"].items()
}
