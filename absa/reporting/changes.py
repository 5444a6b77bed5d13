"""The complaints that rose or fell, and the groups that stand out, by more than chance.

Both are Cochran-Mantel-Haenszel tests. Reviews are compared only within a stratum: for a change, those of
one mix of --by groups; for a group, those of one period. So a shift in the mix is no change.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, stats

from absa.reporting.tally import Tally

Codes = NDArray[np.integer]
Group = tuple[str, str]  # a column, and a value of it

ANY = -1  # the topic that stands for any complaint
# The chance that a report on steady data claims one. The first two add up to less than 1 in 20.
_OF_CHANGE, _OF_CHANGE_IN_GROUP, _OF_STANDING_OUT = 0.03, 0.01, 0.03
_LAST_PERIODS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)  # each count is tried against all before it
_FEWEST_COMPLAINTS, _FEWEST_REVIEWS = 8, 5
_LARGE_GROUP, _MOST_LARGE, _MOST_GROUPS = 200, 30, 5000


@dataclass(frozen=True)
class Finding:
    """Shares of reviews with the complaint, both at the same mix of strata."""

    topic: int
    share: float  # since the change, or in the group
    usual: float  # before the change, or in the other groups
    margin: float  # of their difference, at 95%
    p: float
    since: int | None = None  # the first period of a change
    group: Group | None = None


def _one_hot(codes: Codes, width: int | None = None) -> sparse.csr_array:
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), width or codes.max() + 1))


class _Contrasts:
    """For T topics, C parts of the reviews, each against the rest, in S strata."""

    def __init__(
        self, flags: sparse.csr_array, strata: Codes, parts: sparse.csr_array, is_onward: bool
    ) -> None:
        """`flags` is [T, R] and `parts` [R, C]. With `is_onward`, each part takes in all later ones."""
        self._flags, self._parts, self._is_onward = flags, parts, is_onward
        self._strata = _one_hot(np.unique(strata, return_inverse=True)[1])
        self._sizes = sizes = self._strata.sum(0)  # [S]
        hits = (flags @ self._strata).toarray()  # [T, S]
        inside, observed = (self._summed(own @ parts) for own in (self._strata.T, flags))  # [S, C], [T, C]

        # The first three moments of a sum of hypergeometric counts, one for each stratum.
        of_hits = hits * (sizes - hits) / (sizes**2 * np.maximum(sizes - 1, 1))
        of_part = inside * (sizes[:, None] - inside)
        excess, variance = observed - (hits / sizes) @ inside, of_hits @ of_part
        third = (of_hits * (sizes - 2 * hits) / (sizes * np.maximum(sizes - 2, 1))) @ (
            of_part * (sizes[:, None] - 2 * inside)
        )
        # The skew matters: with a normal curve, three complaints where 0.3 are expected would look certain.
        spread = np.sqrt(variance).clip(min=1e-9)
        z = (np.abs(excess) - 0.5) / spread
        skew = np.sign(excess) * third / spread**3
        # That curve ends where the counts do not, so a short tail is given a normal one.
        self.p = np.where(z > 0, 2 * stats.pearson3.sf(z, skew.clip(0, 50)), 1).clip(max=1)
        self.z = excess / spread

    def _summed(self, counts: sparse.csr_array) -> NDArray[np.float64]:
        return counts.toarray()[:, ::-1].cumsum(1)[:, ::-1] if self._is_onward else counts.toarray()

    def shares(self, row: int, part: int) -> tuple[float, float, float]:
        """Inside the part and outside it, with Mantel and Haenszel's weights; and the margin."""
        is_inside = self._parts[:, part : None if self._is_onward else part + 1].sum(1)
        flags = self._flags[[row]].toarray()[0]
        inside, own, hits = (one @ self._strata for one in (is_inside, flags * is_inside, flags))
        outside = self._sizes - inside
        weight = (inside * outside / self._sizes).sum()
        share, usual = ((one / self._sizes).sum() / weight for one in (own * outside, (hits - own) * inside))
        spread = share * (1 - share) * outside + usual * (1 - usual) * inside
        error = np.sqrt((inside * outside * spread / self._sizes**2).sum()) / weight
        return float(share), float(usual), float(stats.norm.ppf(0.975) * error)


def _significant(candidates: list[Finding], tests: int, chance: float) -> list[Finding]:
    """Holm's correction. The tests that left no candidate count too."""
    from statsmodels.stats.multitest import multipletests

    p = np.concatenate([[one.p for one in candidates], np.ones(tests - len(candidates))])
    kept = compress(candidates, multipletests(p, chance, "holm")[0]) if candidates else ()
    return sorted(kept, key=lambda one: one.p)


class Study:
    def __init__(self, tally: Tally) -> None:
        self._tally, topics = tally, tally.studied(_FEWEST_COMPLAINTS)
        self._topics = [*topics, ANY]
        has_any = sparse.csr_array(tally.complaints.sum(0).clip(max=1)[None])
        self._flags = sparse.vstack([tally.complaints[topics], has_any], "csr")
        # Reviews with fewer stars complain more. That is no finding, and allowing for it would hide a rise.
        self._groups = {
            name: pd.factorize(pd.Series(values, dtype=object))
            for name, values in tally.source.groups.items()
            if name != tally.source.rating_column
        }

    def changes(self) -> list[Finding]:
        """In all reviews; then those that are much larger within one group, or show only there."""
        periods = self._tally.periods
        if not periods or len(periods.labels) < 2:
            return []
        is_dated = self._tally.is_counted & (periods.codes >= 0)
        columns = pd.DataFrame(
            {at: codes for at, (codes, _) in enumerate(self._groups.values())} | {-1: is_dated}
        )
        strata = columns.groupby(list(columns)).ngroup().to_numpy()
        found = _significant(self._steps(is_dated, strata, None), len(self._topics), _OF_CHANGE)

        large = [
            (is_dated & (codes == code), (name, values[code]))
            for name, (codes, values) in self._groups.items()
            for code, size in Counter(codes[is_dated].tolist()).most_common(_MOST_LARGE)
            if _LARGE_GROUP <= size < is_dated.sum()
        ]
        within = [one for is_chosen, group in large for one in self._steps(is_chosen, strata, group)]
        overall = {one.topic: one.share - one.usual for one in found}
        return found + [
            one
            for one in _significant(within, len(large) * len(self._topics), _OF_CHANGE_IN_GROUP)
            if one.topic not in overall or not 0 < (one.share - one.usual) / overall[one.topic] < 1.75
        ]

    def _steps(self, is_chosen: NDArray[np.bool_], strata: Codes, group: Group | None) -> list[Finding]:
        assert self._tally.periods
        if not is_chosen.any():
            return []
        present, codes = np.unique(self._tally.periods.codes[is_chosen], return_inverse=True)
        tried = [len(present) - last for last in _LAST_PERIODS if last < len(present)]
        if not tried:
            return []
        tests = _Contrasts(self._flags[:, is_chosen], strata[is_chosen], _one_hot(codes), is_onward=True)
        p = tests.p[:, tried].min(1) * len(tried)
        findings = []
        for row in np.flatnonzero(p < _OF_CHANGE).tolist():
            # Few cuts are tested, which keeps the test sharp. The date comes from all of them.
            cut = min(range(1, len(present)), key=lambda at: (tests.p[row, at], -abs(tests.z[row, at])))
            findings.append(
                Finding(self._topics[row], *tests.shares(row, cut), p[row], int(present[cut]), group)
            )
        return findings

    def standouts(self) -> list[Finding]:
        """The groups that complain about something more than the others do."""
        is_counted, periods = self._tally.is_counted, self._tally.periods
        strata = periods.codes[is_counted] if periods else np.zeros(is_counted.sum(), np.intp)
        candidates, count = [], 0
        for name, (codes, values) in self._groups.items():
            sizes = np.bincount(codes[is_counted], minlength=len(values))
            tested = np.argsort(-sizes, kind="stable")[: min(_MOST_GROUPS, (sizes >= _FEWEST_REVIEWS).sum())]
            parts = _one_hot(codes[is_counted], len(values))[:, tested]
            tests = _Contrasts(self._flags[:, is_counted], strata, parts, is_onward=False)
            count += tests.p.size
            p = np.where(tests.z > 0, tests.p / 2, 1)
            # Only the strongest are shown, so only theirs are worked out.
            for row, part in zip(*np.unravel_index(np.argsort(p, None)[:100], p.shape), strict=True):
                if p[row, part] * p.size < 2 * _OF_STANDING_OUT:
                    group = name, values[tested[part]]
                    candidates.append(
                        Finding(self._topics[row], *tests.shares(row, part), p[row, part], None, group)
                    )
        return _significant(candidates, count, _OF_STANDING_OUT)
