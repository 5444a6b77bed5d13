"""Made-up sentences, for two turns of phrase that the labelled data has too few of.

In "the fabric looks cheap" the verb is no part of the aspect, and in "it fits well" it is the aspect.
In "none of the candies broke", a bad thing that did not happen is praise.
"""

import random
from collections.abc import Sequence

from absa.records import Aspect, Review

_SENSES = ("looks", "feels", "smells", "tastes", "sounds")
_MANNERS = ("fits", "works", "runs")
_OPINIONS = {  # after a verb of the senses, and after one of manner
    "positive": (
        ["great", "lovely", "wonderful", "so good", "better"],
        ["well", "perfectly", "nicely", "fine"],
    ),
    "negative": (["cheap", "odd", "awful", "a bit off", "worse"], ["badly", "poorly", "oddly", "terribly"]),
}
_MISHAPS = ("broken", "cracked", "failed", "faded", "leaked", "worn out", "got worse", "let me down")
_SPARED = ("The _ has not {}.", "The _ has never {}.", "So far the _ hasn't {}.", "None of the _ has {}.")
_SUFFERED = ("The _ has {}.", "The _ has already {}.", "After a month the _ has {}.")
_OF_EACH = 100


def sentences(terms: Sequence[str]) -> list[Review]:
    rng = random.Random(0)

    def said(pattern: str, term: str, polarity: str) -> Review:
        start = pattern.index("_")
        return Review(pattern.replace("_", term, 1), (Aspect(term, start, start + len(term), polarity),))

    reviews = []
    for _ in range(_OF_EACH // 2):
        for polarity, opinions in _OPINIONS.items():
            verb = rng.choice(_SENSES + _MANNERS)
            opinion, subject = rng.choice(opinions[verb in _MANNERS]), rng.choice(["It _", "This _", "_"])
            mishap = rng.choice(_SPARED if polarity == "positive" else _SUFFERED).format(rng.choice(_MISHAPS))
            reviews += [
                said(f"The _ {verb} {opinion}.", rng.choice(terms), polarity),
                said(f"{subject} {opinion}.", verb, polarity),
                said(mishap, rng.choice(terms), polarity),
            ]
    return reviews
