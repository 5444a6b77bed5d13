"""What a report keeps on disk, so that its memory does not grow with its reviews' texts and opinions.

The files have no names, so nothing is left of them however the run ends.
"""

import marshal
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from kgembed.common.keys import Numbers

_IN_MEMORY = 1 << 20  # bytes of a file
_BLOCK = 50_000  # reviews


def _file(owner: object) -> IO[bytes]:
    file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


class Citations:
    """Each review's row, id and text. Only those that are quoted are read again."""

    def __init__(self) -> None:
        self._file, self._ends = _file(self), array("q", [0])

    def append(self, row: int, row_id: str, text: str) -> None:
        self._ends.append(self._ends[-1] + self._file.write(marshal.dumps((row, row_id, text))))

    def __getitem__(self, review: int) -> tuple[int, str, str]:
        self._file.seek(self._ends[review])
        return marshal.loads(self._file.read(self._ends[review + 1] - self._ends[review]))


class Blocks:
    """Rows of int32, in blocks. All the rows of a review lie in one block."""

    def __init__(self, width: int) -> None:
        self._width, self._files = width, {0: _file(self)}

    def append(self, review: int, rows: bytes) -> None:
        if (block := review // _BLOCK) not in self._files:
            self._files[block] = _file(self)
        self._files[block].write(rows)

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        for file in self._files.values():
            file.seek(0)
            yield np.frombuffer(file.read(), np.int32).reshape(-1, self._width)

    def rewrite(self, change: Callable[[NDArray[np.int32]], NDArray[np.integer]]) -> None:
        for file, rows in zip(self._files.values(), self, strict=True):
            file.seek(0)
            file.truncate(file.write(change(rows).astype(np.int32).tobytes()))


def count_keys(blocks: Iterable[Numbers]) -> tuple[Numbers, Numbers]:
    """The distinct keys of all the blocks, in order, and how often each occurs."""
    keys, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for block in blocks:
        new, added = np.unique(block, return_counts=True)
        places = np.searchsorted(keys, new)
        is_known = places < np.searchsorted(keys, new, side="right")
        counts[places[is_known]] += added[is_known]
        keys, counts = (
            np.insert(old, places[~is_known], own[~is_known]) for old, own in ((keys, new), (counts, added))
        )
    return keys, counts
