import numpy as np
import pandas as pd
import pytest

import absa
from absa.reporting import periods
from absa.reporting.changes import Study
from absa.reporting.gathering import Gathered
from absa.reporting.mentions import NEGATIVE, NONE, Mentions
from absa.reporting.tally import Tally
from absa.reporting.terms import TermRules

RATES = np.geomspace(0.3, 0.004, 12)
TOPICS = [f"topic {at}" for at in range(len(RATES))]


def generated(seed, count=2000, rise=None):
    """Product B has twice the complaints, and goes from a tenth of the reviews to nine tenths in a year."""
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(366, size=count), "D")
    is_b = rng.random(count) < 0.1 + 0.8 * days.day_of_year / 366
    rates = RATES * (1 + is_b[:, None])
    if rise:
        rates[:, 5] += rise(days.month.to_numpy(), is_b)
    return days, np.where(is_b, "B", "A"), rng.random(rates.shape) < rates


def records_of(days, products, flags, stars=None):
    return [
        {
            "text": "bad", "aspects": [], "day": str(day), "product": product, "stars": None if stars is None else stars[at],
            "opinions": [{"phrase": "bad", "polarity": "neg", "topic": [*TOPICS, "overall"][topic]} for topic in np.flatnonzero(own)],
        }
        for at, (day, product, own) in enumerate(zip(days, products.tolist(), flags, strict=True))
    ]  # fmt: skip


def study_of(days, products, flags):
    """As `report` would make it, without the records, which would take most of the time."""
    mentions, (reviews, topics) = Mentions(None, False), np.nonzero(flags)
    mentions.topics = {name: at for at, name in enumerate(TOPICS)}
    rows = np.stack(np.broadcast_arrays(reviews, topics, NONE, NONE, NEGATIVE, 0, 0, 0, 0), axis=1)
    mentions.blocks.append(0, rows.astype(np.int32).tobytes())
    source = Gathered(
        mentions, {"product": products.tolist()}, None, False, left_out=[""] * len(days), days=days
    )
    return Study(Tally(source, TermRules({}, False, None), False, None))


def test_at_most_one_steady_report_in_twenty_claims_a_change():
    claims = [bool(study_of(*generated(seed, (300, 2000)[seed % 2])).changes()) for seed in range(60)]
    assert np.mean(claims) <= 0.05


def test_a_shift_in_the_mix_is_a_change_only_to_a_report_that_does_not_know_the_groups():
    records = records_of(*generated(0, 3000))
    assert len(absa.report(records, date="day").changes)
    made = absa.report(records, date="day", by="product")
    assert made.changes.empty and set(made.standouts["value"]) == {"B"}
    assert made.standouts.set_index("topic").loc["topic 0", ["usual", "share"]].tolist() == pytest.approx(
        [0.3, 0.6], abs=0.04
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_rise_is_found_and_dated(seed):
    made = absa.report(
        records_of(*generated(seed, rise=lambda month, _: 0.15 * (month >= 10))), date="day", by="product"
    )
    (found,) = made.changes.query("topic != 'any complaint'").itertuples()
    assert (found.topic, found.since) == ("topic 5", "Oct 2024")
    assert found.share - found.usual == pytest.approx(0.15, abs=1.5 * found.margin) and found.margin < 0.05


def test_a_rise_in_one_group_is_put_down_to_it():
    changes = study_of(*generated(0, 4000, lambda month, is_b: 0.4 * (month >= 11) * ~is_b)).changes()
    assert {one.group for one in changes if one.topic != -1} - {None} == {("product", "A")}


def test_alike_groups_rarely_stand_out():
    def shuffled(seed):
        days, _, flags = generated(seed)
        return days, np.random.default_rng(seed).zipf(1.5, len(days)).astype(str), flags

    assert sum(bool(study_of(*shuffled(seed)).standouts()) for seed in range(20)) <= 1


def test_stars_allow_for_other_complaints_and_rank_by_their_total():
    rng, count = np.random.default_rng(0), 3000
    taste = rng.random(count) < 0.15
    bag = rng.random(count) < np.where(taste, 0.7, 0.2)  # commoner, and mostly beside taste
    twins = rng.random(count) < 0.1
    stars = 4.8 - 1.4 * taste - 0.2 * bag + rng.normal(0, 0.5, count)
    flags = np.zeros((count, len(TOPICS) + 1), bool)
    flags[:, [0, 1, 2, 3, -1]] = np.stack([bag, taste, twins, twins, stars < 3.5], axis=1)
    flags[0, 4] = True
    days, products, _ = generated(0, count)
    table = absa.report(records_of(days, products, flags, stars.tolist()), rating="stars").counts.set_index(
        "topic"
    )
    assert table.index[:2].tolist() == ["topic 1", "topic 0"]
    for topic, truth in (("topic 1", -1.4), ("topic 0", -0.2)):
        row = table.loc[topic]
        assert row["stars_low"] < truth < row["stars_high"] < row["stars_low"] + 0.15
        assert row["stars_total"] == pytest.approx(row["stars"] * row["complaining"], abs=0.1)
    assert table.loc[["topic 2", "topic 3", "topic 4", "overall"], "stars"].isna().all()


@pytest.mark.parametrize(
    ("count", "days", "unit"),
    [(5000, 20, "day"), (5000, 200, "week"), (5000, 1000, "month"), (300, 365, "quarter"), (1000, 2700, "year"), (200_000, 3650, "quarter"), (40, 150, "month")],
)  # fmt: skip
def test_periods_suit_the_data(count, days, unit):
    dates = pd.Series(pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(count) * days // count, "D"))
    assert periods.choose_unit(dates) == unit
    assert periods.choose_unit(dates.dt.to_period("M").dt.start_time) not in ("day", "week")
