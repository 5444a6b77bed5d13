"""What both trainers know about validation: when to check, on which triples, and which check was best."""

import logging
import math
from dataclasses import dataclass, field

import numpy as np

from kgembed.common.store import Json
from kgembed.graph import Graph, Triples

log = logging.getLogger(__name__)

_CHECKS = 10  # in a whole run
_CHECKS_SHARE = 0.75  # of training's scores, at most. A score costs training about six times as much.
_PATIENCE = 2  # checks without a better MRR
_MOST_SCORES = {"cpu": 3e8, "cuda": 3e10}  # in one check


def validation_triples(graph: Graph, device_type: str) -> tuple[Triples, Triples]:
    """The triples to rank (a fixed sample on a large graph) and those to filter. No test triple is used."""
    valid = graph.splits["valid"]
    most = max(500, int(_MOST_SCORES[device_type] / (2 * graph.entities.num_rows)))
    return np.random.default_rng(0).permutation(valid)[:most], np.concatenate([graph.splits["train"], valid])


@dataclass
class Progress:
    """The rate is constant until `cooling_from`, then falls to zero at `last_epoch`."""

    check_every: int
    cooling_from: float
    last_epoch: int
    epoch: int = 0
    seconds: float = 0.0
    checks: list[Json] = field(default_factory=list)

    @classmethod
    def planned(cls, epochs: int, check_cost: float = 0.0) -> "Progress":
        """`check_cost` is a check's scores as a share of an epoch's."""
        check_every = math.ceil(max(epochs / _CHECKS, check_cost / _CHECKS_SHARE))
        return cls(check_every, cooling_from=epochs / 2, last_epoch=epochs)

    @property
    def is_check_due(self) -> bool:
        return self.epoch % self.check_every == 0 or self.epoch == self.last_epoch

    @property
    def best(self) -> Json:
        return max(reversed(self.checks), key=lambda check: check["valid"]["mrr"])

    def record(self, scores: dict[str, float] | None) -> bool:
        """Note a check, and say whether it is the best. After a stall, the next check is the last."""
        line = f": validation MRR {scores['mrr']:.4f}" if scores else ""
        log.info("Epoch %d/%d%s (%.0f s)", self.epoch, self.last_epoch, line, self.seconds)
        if not scores:
            return True
        self.checks.append({"epoch": self.epoch, "seconds": round(self.seconds, 1), "valid": scores})
        if self.epoch - self.best["epoch"] >= _PATIENCE * self.check_every:
            self.last_epoch = min(self.last_epoch, self.epoch + self.check_every)
            self.cooling_from = min(self.cooling_from, self.epoch)
        return self.best["epoch"] == self.epoch

    def metrics(self) -> Json:
        if not self.checks:
            return {"epoch": self.epoch}
        log.info("Keeping epoch %d.", self.best["epoch"])
        history = [
            {"epoch": c["epoch"], "seconds": c["seconds"], "mrr": c["valid"]["mrr"]} for c in self.checks
        ]
        return {"epoch": self.best["epoch"], "valid": self.best["valid"], "history": history}
