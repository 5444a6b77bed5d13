"""Choosing the penalty and the rate by probes: short runs from scratch, judged on held-out triples.

One setting at a time is stepped up or down for as long as the score rises. It then moves a part of a
step towards the better of the best probe's two neighbours.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from kgembed.graph import Size
from kgembed.training.defaults import DURA_PER_N3, MOST_DURA, penalty_parts, resized, rounded
from kgembed.training.recipe import TUNED, Options, Recipe
from kgembed.training.work import epoch_work, preset_work, ranking_work

_FEWEST_TRIPLES = 200  # to judge by. Fewer cannot tell settings apart.
_SHARE = {"quick": 0.5, "best": 0.12}  # of the final run's work
_FEWEST_VISITS = 8  # of an entity's triples in a probe. Before that, little is learnt with any settings.
_WIDTH = 200
_LONG = 0.3  # of the final run's epochs


class Point(NamedTuple):
    """Steps away from the derived settings, in the order in which they are searched."""

    penalty: float = 0  # times 2.5
    rate: float = 0  # times 2
    relation_weight: float = 0  # times 4
    dura_share: float = 0  # plus a half


def moved(recipe: Recipe, point: Point) -> Recipe:
    strength, share = penalty_parts(recipe)
    share, strength = min(1, max(0, share + point.dura_share / 2)), strength * 2.5**point.penalty
    return replace(
        recipe,
        learning_rate=rounded(recipe.learning_rate * 2**point.rate),
        regularization=rounded(strength * (1 - share)),
        dura=rounded(min(MOST_DURA, strength * share * DURA_PER_N3)),
        relation_weight=rounded(recipe.relation_weight * 4**point.relation_weight),
    )


def free_axes(recipe: Recipe, options: Options) -> list[str]:
    has_penalty = (recipe.regularization or recipe.dura) and not {"regularization", "dura"} & options.keys()
    is_free = {
        "penalty": has_penalty,
        "rate": "learning_rate" not in options,
        "relation_weight": recipe.relation_weight and "relation_weight" not in options,
        "dura_share": has_penalty,
    }
    return [axis for axis in Point._fields if is_free[axis]]


@dataclass(frozen=True)
class Probes:
    recipe: Recipe  # of the final run, as derived
    given: Options  # the user's settings, which stay
    short: Recipe  # of the first probe
    most: int
    margin: float  # a smaller gain is taken for noise

    @classmethod
    def planned(cls, recipe: Recipe, options: Options, size: Size, judged: int) -> "Probes | None":
        """None where the run's work allows no probes that would mean anything."""
        axes = free_axes(recipe, options)
        if not axes or judged < (1 if recipe.search else _FEWEST_TRIPLES):
            return None
        run = recipe.epochs * epoch_work(recipe, size)
        # On a small graph, the probes also get some of what the final run leaves of the preset's work.
        spare = 0 if "epochs" in options else max(0, preset_work(recipe) - run)
        work = _SHARE[recipe.preset] * (run + spare) + min(spare, run) / 4
        narrow = replace(recipe, dim=min(recipe.dim, _WIDTH))
        epoch, ranking = epoch_work(narrow, size), ranking_work(narrow, size, judged)
        fewest = 3 * min(2, len(axes))
        if recipe.search:
            work, fewest = 4 * work, 2 * fewest
        epochs = min(recipe.epochs, (work / fewest - ranking) / epoch)
        epochs = min(epochs, max(recipe.epochs / 3, (work / (2 * fewest) - ranking) / epoch))
        least = min(recipe.epochs, _FEWEST_VISITS * size.entities / size.triples)
        if epochs < least and not recipe.search:
            return None
        epochs = rounded(max(epochs, least))
        most = min(2 * fewest, max(fewest, round(work / (epochs * epoch + ranking))))
        given = {name: options[name] for name in TUNED if name in options}
        return cls(recipe, given, resized(recipe, narrow.dim, epochs), most, 0.05 / math.sqrt(judged))

    def _at(self, recipe: Recipe, point: Point) -> Recipe:
        return replace(moved(recipe, point), **self.given)

    def search(self, probe: Callable[[Recipe], float]) -> Recipe:
        """The final run's recipe. It depends on the probes' scores alone."""
        scores: dict[Recipe, float] = {}

        def score(point: Point) -> float | None:
            trial = self._at(self.short, point)
            if trial not in scores and len(scores) < self.most:
                scores[trial] = probe(trial)
            return scores.get(trial)

        best, between = Point(), Point()
        axes = free_axes(self.recipe, self.given)
        if self.short.epochs < _LONG * self.recipe.epochs:  # which penalty wins early says nothing of the end
            # DistMult under DURA alone starts best with under half of the penalty that it ends best with.
            misleads = self.recipe.model == "distmult" and not self.recipe.regularization
            axes = [axis for axis in axes if axis != "dura_share" and not (misleads and axis == "penalty")]
        for step in (1, 0.5):
            for axis in axes:
                best, offset = self._climb(score, best, axis, step)
                if offset is not None:
                    between = between._replace(**{axis: offset})
        return self._at(self.recipe, Point(*map(sum, zip(best, between, strict=True))))

    def _climb(
        self, score: Callable[[Point], float | None], best: Point, axis: str, step: float
    ) -> tuple[Point, float | None]:
        """The best point along an axis, and the estimated top's offset from it, if anything new is known."""

        def shifted(steps: float) -> Point:
            return best._replace(**{axis: getattr(best, axis) + steps})

        start, top = best, score(best) or 0.0
        for way in (step, -step):
            while (further := score(shifted(way))) is not None and further > top + self.margin:
                best, top = shifted(way), further
        below, above = score(shifted(-step)), score(shifted(step))
        if below is None or above is None or min(below, above) < top / 2:  # beside a cliff, stay
            return best, None if best == start else 0.0
        # Too much restraint costs more than too little, which would push a parabola's top aside. Roots of the
        # falls temper that, and the margin keeps noise on a plateau from moving anything far.
        left, right = (math.sqrt(max(0.0, top - side) + self.margin) for side in (below, above))
        return best, step * (left - right) / (2 * (left + right))
