"""What both trainers know about validation: when to check, on which triples, and which check was best.

The validation MRR is what `kgembed evaluate --split valid` prints. It filters by test triples too, so it is
reported once, at the end, and chooses nothing. The tuning MRR, which knows no test triple, makes all choices.
"""

import logging
import math
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from kgembed.common.store import Json
from kgembed.graph import Triples
from kgembed.graph.portion import Portion
from kgembed.training.recipe import Recipe

log = logging.getLogger(__name__)

_CHECKS = 10  # in a whole run
_CHECKS_SHARE = 0.06  # of its work, at most
_PATIENCE = 3  # checks in a row that are clearly under the best
_CLEARLY_UNDER = 0.99
_COOLING = 0.3  # of the epochs
_MOST_SCORES = {"cpu": 1e8, "cuda": 3e10}  # in one check

Scores = dict[str, float]


def tuning_triples(portion: Portion, recipe: Recipe) -> tuple[Triples, Triples]:
    """The triples to rank (a fixed sample on a large graph) and those to filter. No test triple is used."""
    most = max(500, int(_MOST_SCORES[recipe.device_type] / (2 * portion.size.entities)))
    return np.random.default_rng(0).permutation(portion.valid)[:most], np.concatenate(
        [portion.known, portion.valid]
    )


def say(message: str, *values: object) -> None:
    """Log a line above the progress bar."""
    with tqdm.external_write_mode():
        log.info(message, *values)


def report(scores: Scores | None) -> Json:
    if not scores:
        return {}
    log.info("Validation MRR %.4f", scores["mrr"])
    return {"valid": scores}


@dataclass
class Schedule:
    """The rate is constant until `cooling_from`, then falls to zero at `last_epoch`."""

    check_every: int
    cooling_from: float
    last_epoch: float
    epoch: int = 0
    seconds: float = 0.0
    checks: list[Json] = field(default_factory=list)

    @classmethod
    def planned(cls, epochs: float, check_cost: float = 0.0) -> "Schedule":
        """`check_cost` is a check's work as a share of an epoch's."""
        check_every = math.ceil(max(epochs / _CHECKS, check_cost / _CHECKS_SHARE))
        return cls(check_every, cooling_from=epochs * (1 - _COOLING), last_epoch=epochs)

    @property
    def is_check_due(self) -> bool:
        return self.epoch % self.check_every == 0 or self.epoch == self.last_epoch

    @property
    def best(self) -> Json:
        """The last check that is not clearly under the highest: a smaller difference is noise."""
        bar = _CLEARLY_UNDER * max(check["mrr"] for check in self.checks)
        return next(check for check in reversed(self.checks) if check["mrr"] >= bar)

    def record(self, scores: Scores | None) -> bool:
        """Note a check, and say whether it is the best. After a decline, the next check is the last."""
        line = f": tuning MRR {scores['mrr']:.4f}" if scores else ""
        say("Epoch %d/%d%s (%.0f s)", self.epoch, self.last_epoch, line, self.seconds)
        if not scores:
            return True
        self.checks.append({"epoch": self.epoch, "seconds": round(self.seconds, 1), "mrr": scores["mrr"]})
        if self.epoch - self.best["epoch"] >= _PATIENCE * self.check_every:
            self.last_epoch = min(self.last_epoch, self.epoch + self.check_every)
            self.cooling_from = min(self.cooling_from, self.epoch)
        return self.best["epoch"] == self.epoch

    def metrics(self) -> Json:
        kept = self.best["epoch"] if self.checks else self.epoch
        if kept != self.epoch:
            log.info("Keeping epoch %d.", kept)
        return {"epoch": kept, "seconds": round(self.seconds, 1), "history": self.checks}
