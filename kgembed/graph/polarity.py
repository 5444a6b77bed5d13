"""The nodes by which a graph says that a word or a sense is good or bad."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

# A strong word points to both nodes of its side, so the scores of a word's edges add up to its own.
SCORES = {
    "sentiment:positive": 1,
    "sentiment:very_positive": 1,
    "sentiment:negative": -1,
    "sentiment:very_negative": -1,
}
# For each built-in lexicon, the least score that counts and the least that is strong, on its own scale.
LEXICONS = {"sentiwordnet": (0.25, 0.625), "vader": (0.5, 2.0), "opinion_lexicon": (1, math.inf)}


def node_scores(ids: pa.ChunkedArray) -> NDArray[np.int64]:
    """Zero for any other entity."""
    import pyarrow.compute as pc  # opening vectors should not wait for it

    places = pc.index_in(pc.utf8_lower(ids), pa.array(SCORES)).fill_null(-1)
    return np.array([*SCORES.values(), 0])[places.to_numpy()]


def nodes_for(score: float, lexicon: str) -> list[str]:
    least, strong = LEXICONS[lexicon]
    side = "positive" if score > 0 else "negative"
    steps = ((least, side), (strong, f"very_{side}"))
    return [f"sentiment:{name}" for bound, name in steps if abs(score) >= bound]
