"""Holding out data by sentence, so that no sentence stands on both sides."""

import hashlib
from collections.abc import Sequence
from typing import Protocol

from absa.records import sentence_key


class _HasText(Protocol):
    @property
    def text(self) -> str: ...


def hold_out[Item: _HasText](
    reviews: Sequence[Item], share: float, seed: int | str
) -> tuple[list[Item], list[Item]]:
    """The kept and the held-out reviews. Which sentences go does not depend on their order."""
    keys = [sentence_key(review.text) for review in reviews]
    shuffled = sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
    held = set(shuffled[: int(share * len(shuffled))])
    return (
        [review for review, key in zip(reviews, keys, strict=True) if key not in held],
        [review for review, key in zip(reviews, keys, strict=True) if key in held],
    )
