"""Two whole numbers as one key. Keys sort and match many times as fast as rows do."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.int64]


def paired(high: ArrayLike, low: ArrayLike) -> Numbers:
    """`low` may be -1."""
    return np.asarray(high, np.int64) << 32 | np.asarray(low, np.int64) + 1


def parted(keys: Numbers) -> tuple[Numbers, Numbers]:
    return keys >> 32, (keys & 0xFFFFFFFF) - 1
