"""How often a report on generated reviews claims a change: where there is none, and where one is planted.

There are 25 topics, with complaints in 30% to 0.3% of the reviews. One of two products has twice the
complaints, and grows from a tenth of the reviews to nine tenths in the year. The planted rise adds 5 points
to a topic of about 5% in the last three months.
"""

import logging

import click
import numpy as np
from measure import print_row

import absa

RATES, RISING = np.geomspace(0.3, 0.003, 25), 12


def changes(rng: np.random.Generator, count: int, rise: float) -> set[str]:
    days = rng.integers(366, size=count)
    is_worse = rng.random(count) < 0.1 + 0.8 * days / 366
    rates = RATES * (1 + is_worse[:, None])
    rates[:, RISING] += rise * (days >= 274)
    records = [
        {
            "text": "bad",
            "opinions": [{"polarity": "negative", "topic": str(topic)} for topic in np.flatnonzero(flags)],
            "day": str(np.datetime64("2024-01-01") + np.timedelta64(day, "D")),
            "product": "AB"[product],
        }
        for flags, day, product in zip(rng.random(rates.shape) < rates, days, is_worse.tolist(), strict=True)
    ]
    return set(absa.report(records, by="product", date="day", synonyms=False).changes["topic"])


@click.command(help=__doc__)
@click.option("--count", "counts", multiple=True, default=[500, 3000], show_default=True, help="Reviews.")
@click.option("--reports", default=200, show_default=True, help="Steady ones; a quarter as many have a rise.")
def main(counts: tuple[int, ...], reports: int) -> None:
    logging.disable(logging.INFO)
    print_row("Reviews", "Steady reports that claim a change", "Planted rises that are found")
    for count in counts:
        rng = np.random.default_rng(count)
        claims = sum(bool(changes(rng, count, 0)) for _ in range(reports))
        found = sum(str(RISING) in changes(rng, count, 0.05) for _ in range(reports // 4))
        print_row(f"{count:,}", f"{claims} of {reports}", f"{found} of {reports // 4}")


if __name__ == "__main__":
    main()
