"""How much work a run is. It is counted and never timed, so that a seed gives one result."""

import math

from kgembed.graph import Size
from kgembed.training.recipe import Recipe

# Of a final run. One CPU core does 4e9 to 6e9 units a second.
_WORK = {("quick", "cpu"): 3.1e11, ("best", "cpu"): 2.6e12, ("quick", "cuda"): 2e12, ("best", "cuda"): 6e13}
_STEP_WORK = 4e6  # of a step of any size
_GROUP = {"cpu": 32, "cuda": 128}  # triples that share their candidates


def batch_shape(recipe: Recipe, size: Size) -> tuple[int, int, int]:
    """A batch's groups, the triples in each, and its drawn entities: none where all entities are scored."""
    triples = min(recipe.batch_size, size.triples // recipe.processes)
    groups = math.ceil(triples / _GROUP[recipe.device_type])
    group = triples // groups
    if recipe.processes > 1:  # no process has all entities
        return groups, group, recipe.negatives or size.entities
    if not recipe.negatives or 2 * group + recipe.negatives >= size.entities:
        return triples, 1, 0
    return groups, group, recipe.negatives


def epoch_work(recipe: Recipe, size: Size) -> float:
    """A triple costs its width times its scores. The constants stand for the passes besides the products."""
    groups, group, draws = batch_shape(recipe, size)
    scores = 50 + (2 * group + draws if draws else size.entities)
    if recipe.relation_weight:
        scores += 30 + size.relations // 2
    return size.triples * ((recipe.dim + 20) * scores + _STEP_WORK / (groups * group))


def ranking_work(recipe: Recipe, size: Size, triples: int) -> float:
    return 0.3 * triples * size.entities * (recipe.dim + 20)


def preset_work(recipe: Recipe) -> float:
    """What the preset allows the final run. Vectors of under 100 numbers end sooner."""
    return _WORK[recipe.preset, recipe.device_type] * min(1.0, (recipe.dim + 20) / 120)
