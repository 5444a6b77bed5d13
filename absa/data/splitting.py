"""Holding out data by sentence, so that no sentence stands on both sides."""

import hashlib
from collections.abc import Sequence

from absa.data.records import Review, sentence_key


def hold_out(reviews: Sequence[Review], share: float, seed: int | str) -> tuple[list[Review], list[Review]]:
    """The kept and the held-out reviews. Which sentences go does not depend on their order."""
    keys = [sentence_key(review.text) for review in reviews]
    shuffled = sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
    held = set(shuffled[: int(share * len(shuffled))])
    return (
        [review for review, key in zip(reviews, keys, strict=True) if key not in held],
        [review for review, key in zip(reviews, keys, strict=True) if key in held],
    )
