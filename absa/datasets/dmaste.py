"""Model-labelled topics for some of DMASTE's opinions, which have none of their own.

A line of `dmaste_topics.txt` has a file, the number of a review in it, and a topic for each of its opinions.
"""

from dataclasses import replace
from importlib import resources

from absa.records import Review


def topic_lines(name: str) -> list[list[str]]:
    text = resources.files("absa.datasets").joinpath("dmaste_topics.txt").read_text(encoding="utf-8")
    return [line[1:] for line in map(str.split, text.splitlines()) if f"dmaste-{line[0]}" == name]


def with_topics(reviews: list[Review], lines: list[list[str]]) -> list[Review]:
    labelled = list(reviews)
    for number, *topics in lines:
        review = reviews[int(number) - 1]
        opinions = (
            replace(one, topic=topic) for one, topic in zip(review.opinions or (), topics, strict=True)
        )
        labelled[int(number) - 1] = replace(review, opinions=tuple(opinions))
    return labelled
