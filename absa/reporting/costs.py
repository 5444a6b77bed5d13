"""The stars that go with each complaint, allowing for a review's other complaints. It is an association."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats

from absa.reporting.tally import WHOLE, Tally

_MOST = 200_000  # reviews, drawn by lot; more would only cost memory
_FEWEST = 5  # rated reviews with the complaint, and without it


@dataclass(frozen=True)
class Cost:
    stars: float  # negative where the complaint goes with a lower rating
    low: float  # the 95% interval
    high: float


def estimate(tally: Tally) -> dict[int, Cost]:
    """By topic: least squares of the rating on a flag for each topic's complaint.

    A complaint about the whole ("I sent it back") restates the rating. As a flag, it would take the stars
    from the complaints that led to it, so it has none.
    """
    if tally.source.stars is None:
        return {}
    from statsmodels.regression.linear_model import OLS

    stars = np.array(tally.source.stars, float)
    rated = np.flatnonzero(tally.is_counted & ~np.isnan(stars))
    rated = np.sort(np.random.default_rng(0).permutation(rated)[:_MOST])
    complaints, stars = tally.complaints[:, rated], stars[rated]
    counts = complaints.sum(1)
    topics = [at for at in tally.studied(_FEWEST) if _FEWEST <= counts[at] <= len(stars) - _FEWEST]
    if not topics or len(stars) < 2 * len(topics) + _FEWEST or not np.ptp(stars):
        return {}
    rest = [at for at, name in enumerate(tally.topics) if at not in topics and name != WHOLE]
    design = np.vstack([complaints[topics].toarray(), complaints[rest].sum(0), np.ones(len(stars))]).T
    # Two topics that always come together cannot be told apart.
    products = design.T @ design
    is_known = np.isclose(np.diag(np.linalg.pinv(products, 1e-10, hermitian=True) @ products), 1)

    # Angry reviews scatter more than others, which HC3 allows for. A few that happen to agree would
    # make it too sure, so the usual error is its floor.
    with warnings.catch_warnings(action="ignore"):  # of the columns that `is_known` leaves out
        fit = OLS(stars, design).fit()
        errors = np.fmax(fit.bse, np.nan_to_num(fit.HC3_se, posinf=0))
    margins = errors[: len(topics)] * stats.t.ppf(0.975, np.minimum(counts, len(stars) - counts)[topics] - 1)
    return {
        topic: Cost(*(round(float(fit.params[at] + side * margins[at]), 3) for side in (0, -1, 1)))
        for at, topic in enumerate(topics)
        if is_known[at]
    }
