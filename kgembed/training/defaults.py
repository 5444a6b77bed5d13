"""The settings that were left out, from the graph's size and density."""

from dataclasses import replace
from typing import Any

from kgembed.graph import Size
from kgembed.training.recipe import MODELS, TUNED, Options, Recipe
from kgembed.training.work import epoch_work, preset_work

_USUAL_TABLE = 2**29  # numbers: 2 GiB. Beyond it, vectors are narrower and Adagrad is compact.
_MOST_PREDICTED_RELATIONS = 256  # more would cost as much as the entities do
DURA_PER_N3 = 1.8  # the weight of DURA that restrains about as much as 1 of N3
MOST_DURA = 0.22  # from about 0.3, all vectors shrink to zero
_ALL_ENTITIES = 384  # so few are all scored


def penalty_parts(recipe: Recipe) -> tuple[float, float]:
    """The strength of both penalties together, and DURA's share of it."""
    strength = recipe.regularization + recipe.dura / DURA_PER_N3
    return strength, recipe.dura / DURA_PER_N3 / strength if strength else 0.0


def resized(recipe: Recipe, dim: int, epochs: float) -> Recipe:
    """The rate and the penalty that do for another width and length what these do here."""
    longer = epochs / recipe.epochs
    # Every number moves by about the rate, so a wider vector's products move further.
    wider = 1 if recipe.model == "transe" else max(200, dim) / max(200, recipe.dim)
    # Under DURA alone, a long run gains from larger steps and more restraint than a short one can bear.
    lean = max(0.0, 2 * penalty_parts(recipe)[1] - 1)
    restraint = longer ** (0.2 + 0.05 * lean)
    return replace(
        recipe,
        dim=dim,
        epochs=epochs,  # type: ignore[arg-type]  # only a probe has a fraction
        learning_rate=recipe.learning_rate * wider**-0.4 * longer ** (0.25 * lean - 0.05),
        regularization=recipe.regularization * restraint,
        dura=recipe.dura * restraint,
    )


def rounded(number: float) -> float:
    return float(f"{number:.3g}")


def make_recipe(options: Options, size: Size) -> Recipe:
    """`options` are those of `check_options`. The rate and the penalties are where the probes start."""
    entities, relations, triples = size
    is_quick, is_cpu = options["preset"] == "quick", options["device"] == "cpu"
    is_transe = options["model"] == "transe"
    # With few edges an entity, vectors have few steps to get anywhere, and only a penalty to restrain them.
    sparsity = min(1.0, max(0.05, 2 * entities / triples))
    thinness = min(1.0, max(0.0, 2 * sparsity - 0.4))
    # A sparse graph does best with DURA, and a dense one with both penalties, unless N3 is given in full.
    dura_share = thinness if "regularization" in options else max(0.5, thinness)
    if is_cpu:
        batch_size, negatives = min(384, max(128, triples // 2048 * 32)), 64 if is_quick else 128
    else:
        batch_size, negatives = 1024, 1024 if is_quick else 4096
    if is_transe:
        rate, penalty, relation_weight = 0.2 * sparsity**0.3, 0.0, 0.0
        widest = int(round(500 - 300 * thinness, -1))  # it has no penalty, so width overfits a sparse graph
    else:
        rate, penalty = 0.45 * sparsity**0.5, max(0.02, 0.1 * sparsity)
        relation_weight, widest = min(0.25, 0.1 / sparsity), 1000
    most_relations = 64 if is_quick and is_cpu and triples > 50_000 else _MOST_PREDICTED_RELATIONS
    derived: dict[str, Any] = {
        "dim": min(200 if is_quick else widest, max(128, _USUAL_TABLE // entities // 8 * 8)),
        "epochs": 20,  # what the rate and the penalty above are for, at width 200
        "batch_size": min(batch_size, max(1, triples // 8)),
        "negatives": max(negatives, entities if entities <= _ALL_ENTITIES else 0),
        "learning_rate": rate,
        "regularization": (1 - dura_share) * penalty,
        "dura": DURA_PER_N3 * dura_share * penalty,
        "relation_weight": relation_weight if relations <= most_relations else 0.0,
    }
    recipe = Recipe(**derived | options)

    def affordable_epochs(recipe: Recipe) -> float:
        return preset_work(recipe) / epoch_work(recipe, size)

    # Width serves a dense graph better than further epochs do.
    is_wide = is_quick and options["trainer"] == "kgembed" and triples >= 5 * entities
    if is_wide and "dim" not in options and affordable_epochs(replace(recipe, dim=400)) >= 14:
        recipe = replace(recipe, dim=400)
    needs_many = triples < 10_000 or sparsity > 0.5
    most = (50 if needs_many else 20) if is_transe else (100 if needs_many else 60)  # TransE overfits sooner
    own_width = replace(recipe, dim=min(recipe.dim, 400 if is_quick else widest))
    epochs = options.get("epochs") or min(most, max(4, round(affordable_epochs(own_width))))
    fitted = resized(replace(Recipe(**options | derived), dim=200), recipe.dim, epochs)
    derived |= {name: rounded(getattr(fitted, name)) for name in TUNED}
    derived["dura"] = min(derived["dura"], MOST_DURA)
    derived |= {"dim": recipe.dim, "epochs": epochs, "compact_adagrad": entities * recipe.dim > _USUAL_TABLE}
    if options["trainer"] == "pykeen":
        derived |= _for_pykeen(options["model"], recipe.dim, triples, sparsity)
    return Recipe(**derived | options)


def _for_pykeen(model: str, dim: int, triples: int, sparsity: float) -> Options:
    """Its optimiser visits the whole table at every step, so it does best with few, large batches."""
    if model not in MODELS:  # with Adam, and the model's own loss and penalty
        rate, penalty = 0.003, 0.0
    elif model == "transe":
        rate, penalty = 0.08 * sparsity**0.3, 0.0
    else:
        rate, penalty = 0.2 * sparsity**0.6 * min(1.0, 200 / dim) ** 0.4, 0.02 * sparsity
    return {
        "epochs": min(100 if triples < 10_000 else 50, max(4, round(4e6 / triples))),
        "negatives": 8,
        "batch_size": min(2048, max(1, triples // 8)),
        "learning_rate": round(rate, 3),
        "regularization": round(penalty, 4),
        "dura": 0.0,
        "relation_weight": 0.0,
    }
