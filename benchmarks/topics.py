"""The accuracy of a user's own topics, on files whose opinions have categories, such as MEMD's.

The commonest categories stand for the user's topics. Their examples are drawn from the file, as an
analyst would write them: an aspect and a phrase. Those sentences are not scored.
"""

import random
import re
from collections import Counter
from dataclasses import replace

import click
from measure import print_row, spread

import absa
from absa.datasets import open_dataset
from absa.records import Opinion, Review


def example(opinion: Opinion) -> str:
    terms = [
        (opinion.start, opinion.phrase),
        *([(opinion.aspect.start, opinion.aspect.term)] if opinion.aspect else []),
    ]
    return " ".join(words for _, words in sorted(terms))


def draw(
    reviews: list[Review], topics: int, examples: int, seed: int
) -> tuple[dict[str, list[str]], list[Review]]:
    """The user's topics, and the other reviews."""
    phrased = [(at, one) for at, review in enumerate(reviews) for one in review.opinions if one.span]
    rng, own, used = random.Random(seed), {}, set()
    for name, _ in Counter(one.topic for _, one in phrased).most_common(topics):
        drawn = rng.sample([pair for pair in phrased if pair[1].topic == name], examples)
        own[name] = [example(one) for _, one in drawn]
        used |= {at for at, _ in drawn}
    return own, [review for at, review in enumerate(reviews) if at not in used]


def named(review: Review, part: int | None) -> Review:
    """ "LAPTOP#DESIGN_FEATURES" becomes "laptop design features", or one part of that."""

    def name(topic: str) -> str:
        return re.sub("[#_]", " ", topic if part is None else topic.split("#")[part]).lower()

    return replace(review, opinions=tuple(replace(one, topic=name(one.topic)) for one in review.opinions))


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True)
@click.option("--model", default="starter", show_default=True)
@click.option("--topics", default=7, show_default=True)
@click.option("--part", type=int, help="Keep only the entity (0) or the attribute (1) of each category.")
@click.option("--seeds", default=10, show_default=True)
def main(files: tuple[str, ...], model: str, topics: int, part: int | None, seeds: int) -> None:
    print_row("File", "Examples", "Accuracy", "Other categories called `other`")
    for file in files:
        reviews = [named(review, part) for review in open_dataset(file).read()]
        for examples in (0, 5):
            scores = []
            for seed in range(seeds if examples else 1):
                own, rest = draw(reviews, topics, examples, seed)
                found = absa.load(model, topics=own).topics_of(rest)
                pairs = [
                    (one.topic, topic)
                    for (at, number), topic in found.items()
                    if (one := rest[at].opinions[number]).span
                ]
                listed = [gold == topic for gold, topic in pairs if gold in own]
                others = [topic == "other" for gold, topic in pairs if gold not in own]
                scores.append((sum(listed) / len(listed), sum(others) / max(1, len(others))))
            print_row(file, examples, *map(spread, zip(*scores, strict=True)))


if __name__ == "__main__":
    main()
