"""Cutting time into periods that suit the data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from absa.reporting.dates import PERIODS

_MOST, _FEWEST = 60, 3  # periods
_ENOUGH = 50  # reviews in an average period; a share of fewer is mostly chance
_LABELS = {"day": "%d %b %Y", "week": "%d %b %Y", "month": "%b %Y", "quarter": "Q%q %Y", "year": "%Y"}


@dataclass(frozen=True)
class Periods:
    unit: str
    codes: NDArray[np.intp]  # each review's, -1 where it has no date
    labels: list[str]  # only of those that have reviews
    steps: list[int]  # each one's place on the calendar, which shows the gaps


def cut(days: "pd.Series[pd.Timestamp]", unit: str) -> Periods:
    codes, periods = pd.factorize(days.dt.to_period(unit[0].upper()), sort=True)
    # A week goes by its Monday.
    shown = [one.start_time if unit == "week" else one for one in periods]
    labels = [one.strftime(_LABELS[unit]).removeprefix("0") for one in shown]
    return Periods(unit, codes, labels, [one.ordinal for one in periods])


def choose_unit(days: "pd.Series[pd.Timestamp]") -> str:
    """The shortest whose periods have enough reviews; with few reviews, the longest that shows a course."""
    dated = days.dropna()
    distinct = dated.drop_duplicates()
    counts = {unit: distinct.dt.to_period(unit[0].upper()).nunique() for unit in PERIODS}
    # Dates that name only a week or a month all fall on one day of it.
    chosen = next(unit for unit in ("month", "week", "day") if counts[unit] == len(distinct))
    counts = {unit: counts[unit] for unit in PERIODS[PERIODS.index(chosen) :]}
    for unit, count in counts.items():
        if count >= _FEWEST or counts[chosen] > _MOST:
            chosen = unit
        if count <= min(_MOST, len(dated) / _ENOUGH):
            break
    return chosen
