"""Finding a few names among many, without first making a Python object of each."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa

from kgembed.graph import as_numpy

_SCANS = 32  # about as many as cost what a dictionary of all names does


class Index:
    """The rows at which a column of strings has a name."""

    def __init__(self, names: pa.ChunkedArray) -> None:
        self._names, self._scans = names, 0

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self._names.to_pylist()):
            rows.setdefault(name, []).append(row)
        return rows

    def find(self, name: str) -> list[int]:
        self._scans += 1
        if self._scans > _SCANS:
            return self._rows.get(name, [])
        # Arrow's own search would import pandas to convert the name.
        wanted, found, start = name.encode(errors="surrogatepass"), [], 0
        for chunk in filter(len, self._names.chunks):
            _, offsets, content = chunk.buffers()
            kind = np.int64 if pa.types.is_large_string(chunk.type) else np.int32
            bounds = np.frombuffer(offsets, kind)[chunk.offset :][: len(chunk) + 1]
            rows, letters = np.flatnonzero(np.diff(bounds) == len(wanted)), np.frombuffer(content, np.uint8)
            for at, letter in enumerate(wanted if len(rows) else b""):
                rows = rows[letters[bounds[rows] + at] == letter]
            found += (start + rows).tolist()
            start += len(chunk)
        return found


class Words(Mapping[str, str | None]):
    """Each word's parts of speech, as `find_entry` takes them. The `unseen` entities have no words."""

    def __init__(self, links: pa.Table, unseen: Collection[int]) -> None:
        self._links, self._unseen = links, unseen
        self._index, self._entities = Index(links["word"]), as_numpy(links["entity"])

    def _links_of(self, word: str) -> list[int]:
        return [link for link in self._index.find(word) if self._entities[link] not in self._unseen]

    def entities(self, word: str) -> list[int]:
        return self._entities[self._links_of(word)].tolist()

    def __getitem__(self, word: str) -> str | None:
        if not (links := self._links_of(word)):
            raise KeyError(word)
        return self._links["pos"][links[-1]].as_py()

    def __iter__(self) -> Iterator[str]:
        return filter(self._links_of, dict.fromkeys(self._links["word"].to_pylist()))

    def __len__(self) -> int:
        return sum(1 for _ in self)
