"""A training run's settings: those asked for, and the rest from the graph's size and density."""

from dataclasses import MISSING, dataclass
from typing import Any

from kgembed.common import InputError, plugins
from kgembed.common.settings import check, declared, setting

# What each model's width must divide by: a complex coordinate takes two real numbers.
MODELS = {"transe": 1, "distmult": 1, "complex": 2, "analogy": 4}
INITIAL_SCALE = 1e-3
_WIDEST = 16384
_USUAL_TABLE = 2**29  # numbers: 2 GiB. Beyond it, vectors are narrower and Adagrad is compact.
_MOST_PREDICTED_RELATIONS = 256  # more would cost as much as the entities do


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A setting without a default follows from the preset and the graph."""

    model: str = setting(
        "transe, distmult, complex or analogy.", "distmult", parse=str.lower, takes_class=True
    )
    preset: str = setting("quick or best.", shown="quick on a CPU, best on a GPU", choices=("quick", "best"))
    dim: int = setting("Real numbers per vector.", least=1)
    epochs: int = setting("The most passes over the triples.", least=1)
    batch_size: int = setting("Triples a step, each asked in both directions.", least=1)
    negatives: int = setting("Entities drawn for each batch, besides its own; 0 for all.", least=0)
    learning_rate: float = setting("Adagrad's rate.", least=1e-12)
    regularization: float = setting("Weight of the N3 penalty.", least=0)
    dura: float = setting("Weight of the DURA penalty, on the lengths of queries and entities.", least=0)
    relation_weight: float = setting("Weight of a second loss, which predicts the relation.", least=0)
    search: bool = setting("First try a dozen short runs, and keep the best settings.", False)
    trainer: str = setting(
        "Or pykeen: its loop, for any of its models.", "kgembed", choices=("kgembed", "pykeen")
    )
    norm: int = setting("TransE's distance: 1, or the faster 2.", 2, least=1, most=2)
    seed: int = setting("Seed of every random choice.", 14, least=0)
    device: str = setting("auto, cpu, cuda or cuda:N.", "auto")
    compact_adagrad: bool = False
    processes: int = 1


OPTIONS = declared(Recipe)
Options = dict[str, Any]


def check_options(options: Options, processes: int = 1) -> Options:
    """The options that were given, and the defaults that no graph changes."""
    given = check(OPTIONS, options)
    defaults = {name: one.default for name, one in OPTIONS.items() if one.default is not MISSING}
    device = given.get("device", "cpu")
    defaults |= {"device": device, "preset": "quick" if device == "cpu" else "best", "processes": processes}
    options = defaults | ({"trainer": "pykeen"} if plugins.is_custom(given.get("model")) else {}) | given
    model, dim = options["model"], options.get("dim", 0)
    if options["trainer"] == "pykeen":
        if processes > 1 or any(map(options.get, ("search", "relation_weight", "dura"))):
            raise InputError(
                "--trainer pykeen has no --search, --dura, --relation-weight or torchrun. Leave one out."
            )
    elif model not in MODELS:
        raise InputError(
            f"Unknown model {model!r}. Choose from: {', '.join(MODELS)}. "
            "For another of PyKEEN's models, add --trainer pykeen."
        )
    if dim % (step := MODELS.get(model, 1)) or dim > _WIDEST:
        raise InputError(
            f"--dim counts real numbers. For {model} it must be a multiple of "
            f"{step}, up to {_WIDEST}, and {dim} is not."
        )
    return options


def make_recipe(options: Options, entities: int, relations: int, triples: int) -> Recipe:
    """`options` are those of `check_options`."""
    is_quick, is_cpu = options["preset"] == "quick", options["device"] == "cpu"
    # With few edges an entity, vectors have few steps to get anywhere, and only a penalty to restrain them.
    sparsity = min(1.0, max(0.05, 2 * entities / triples))
    dura_share = min(1.0, max(0.0, 2 * sparsity - 0.4))  # N3 does better on dense graphs, DURA on sparse ones
    batch_size, negatives = (192, 128 if is_quick else 256) if is_cpu else (1024, 1024 if is_quick else 4096)
    if options["model"] == "transe":
        rate, penalty, relation_weight = 0.2 * sparsity**0.3, 0.0, 0.0
        widest = round(500 - 300 * dura_share, -1)  # it has no penalty, so width overfits a sparse graph
        if is_cpu and not is_quick:
            batch_size, negatives = 512, 32
    else:
        rate, penalty, relation_weight = 0.5 * sparsity**0.6, 0.1 * sparsity, min(0.25, 0.1 / sparsity)
        widest = 1000
    dim = options.get("dim") or min(
        200 if is_quick else int(widest), max(128, _USUAL_TABLE // entities // 8 * 8)
    )
    visits = 4e6 if is_quick or is_cpu else 8e6  # of a triple, in the whole run
    epochs = options.get("epochs") or min(100 if triples < 10_000 else 50, max(4, round(visits / triples)))
    derived: dict[str, Any] = {
        "dim": dim,
        "epochs": epochs,
        "batch_size": min(batch_size, max(1, triples // 8)),
        "negatives": negatives,
        # Every number moves by about the rate, so a wider vector's products move further.
        "learning_rate": round(rate * (1 if options["model"] == "transe" else min(1.0, 200 / dim) ** 0.4), 3),
        "regularization": round((1 - dura_share) * penalty, 4),
        # DURA slows the first epochs, so a short run gets less of it.
        "dura": round(1.9 * dura_share * penalty * min(1.0, epochs / 20) ** 0.4, 4),
        "relation_weight": round(relation_weight, 3) if relations <= _MOST_PREDICTED_RELATIONS else 0.0,
        "compact_adagrad": entities * dim > _USUAL_TABLE,
    }
    if options["trainer"] == "pykeen":
        # Its optimiser visits the whole table at every step, so it does best with few, large batches.
        derived |= {
            "negatives": 8,
            "batch_size": min(2048, max(1, triples // 8)),
            "learning_rate": round(0.4 * derived["learning_rate"], 3),
            "regularization": round(0.2 * penalty, 4),
            "dura": 0.0,
            "relation_weight": 0.0,
        }
        if options["model"] not in MODELS:  # with Adam, and the model's own loss and penalty
            derived |= {"learning_rate": 0.003, "regularization": 0.0}
    return Recipe(**derived | options)
