"""A training run's settings: those asked for, and the rest from the graph's size and density."""

from dataclasses import dataclass, fields
from typing import Any

from kgembed.errors import InputError, choose, require_at_least

# What each model's width must divide by: a complex coordinate takes two real numbers.
MODELS = {"transe": 1, "distmult": 1, "complex": 2, "analogy": 4}
INITIAL_SCALE = 1e-3
_WIDEST = 16384
_USUAL_TABLE = 2**29  # numbers: 2 GiB. Beyond it, vectors are narrower and Adagrad is compact.
_MOST_PREDICTED_RELATIONS = 256  # more would cost as much as the entities do


@dataclass(frozen=True)
class Options:
    """What was asked for. None leaves a setting to `make_recipe`."""

    model: str
    preset: str = "quick"
    dim: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    negatives: int | None = None
    learning_rate: float | None = None
    regularization: float | None = None
    dura: float | None = None
    relation_weight: float | None = None
    norm: int = 2
    search: bool = False
    trainer: str = "kgembed"
    processes: int = 1
    seed: int = 14
    device: str = "cpu"

    def __post_init__(self) -> None:
        if choose("trainer", self.trainer, ("kgembed", "pykeen")) == "pykeen":
            if self.search or self.processes > 1 or self.relation_weight or self.dura:
                raise InputError(
                    "--trainer pykeen has no --search, --dura, --relation-weight or torchrun. Leave one out."
                )
        elif self.model not in MODELS:
            raise InputError(
                f"Unknown model {self.model!r}. Choose from: {', '.join(MODELS)}. "
                "For another of PyKEEN's models, add --trainer pykeen."
            )
        choose("preset", self.preset, ("quick", "best"))
        require_at_least(1, dim=self.dim, epochs=self.epochs, batch_size=self.batch_size)
        require_at_least(0, negatives=self.negatives, regularization=self.regularization, seed=self.seed)
        require_at_least(0, dura=self.dura, relation_weight=self.relation_weight)
        require_at_least(1e-12, learning_rate=self.learning_rate)
        if self.norm not in (1, 2):
            raise InputError(f"--norm must be 1 or 2, not {self.norm}.")
        if self.dim and (self.dim % (step := MODELS.get(self.model, 1)) or self.dim > _WIDEST):
            raise InputError(
                f"--dim counts real numbers. For {self.model} it must be a multiple of "
                f"{step}, up to {_WIDEST}, and {self.dim} is not."
            )


@dataclass(frozen=True)
class Recipe:
    model: str
    preset: str
    dim: int
    epochs: int
    batch_size: int  # triples; each is asked in both directions
    negatives: int  # entities drawn for each batch, besides its own; 0 scores all entities
    learning_rate: float
    regularization: float  # the weight of N3
    dura: float  # and of the duality-induced regulariser (Zhang, Cai and Wang, 2020)
    relation_weight: float  # of predicting the relation, beside the entities
    compact_adagrad: bool
    norm: int
    seed: int
    device: str


def make_recipe(options: Options, entities: int, relations: int, triples: int) -> Recipe:
    is_quick, is_cpu = options.preset == "quick", options.device == "cpu"
    # With few edges an entity, vectors have few steps to get anywhere, and only a penalty to restrain them.
    sparsity = min(1.0, max(0.05, 2 * entities / triples))
    dura_share = min(1.0, max(0.0, 2 * sparsity - 0.4))  # N3 does better on dense graphs, DURA on sparse ones
    batch_size, negatives = (192, 128 if is_quick else 256) if is_cpu else (1024, 1024 if is_quick else 4096)
    if options.model == "transe":
        rate, penalty, relation_weight = 0.2 * sparsity**0.3, 0.0, 0.0
        widest = round(500 - 300 * dura_share, -1)  # it has no penalty, so width overfits a sparse graph
        if is_cpu and not is_quick:
            batch_size, negatives = 512, 32
    else:
        rate, penalty, relation_weight = 0.5 * sparsity**0.6, 0.1 * sparsity, min(0.25, 0.1 / sparsity)
        widest = 1000
    dim = options.dim or min(200 if is_quick else int(widest), max(128, _USUAL_TABLE // entities // 8 * 8))
    visits = 4e6 if is_quick or is_cpu else 8e6  # of a triple, in the whole run
    epochs = options.epochs or min(100 if triples < 10_000 else 50, max(4, round(visits / triples)))
    derived: dict[str, Any] = {
        "dim": dim,
        "epochs": epochs,
        "batch_size": min(batch_size, max(1, triples // 8)),
        "negatives": negatives,
        # Every number moves by about the rate, so a wider vector's products move further.
        "learning_rate": round(rate * (1 if options.model == "transe" else min(1.0, 200 / dim) ** 0.4), 3),
        "regularization": round((1 - dura_share) * penalty, 4),
        # DURA slows the first epochs, so a short run gets less of it.
        "dura": round(1.9 * dura_share * penalty * min(1.0, epochs / 20) ** 0.4, 4),
        "relation_weight": round(relation_weight, 3) if relations <= _MOST_PREDICTED_RELATIONS else 0.0,
        "compact_adagrad": entities * dim > _USUAL_TABLE,
    }
    if options.trainer == "pykeen":
        # Its optimiser visits the whole table at every step, so it does best with few, large batches.
        derived |= {
            "negatives": 8,
            "batch_size": min(2048, max(1, triples // 8)),
            "learning_rate": round(0.4 * derived["learning_rate"], 3),
            "regularization": round(0.2 * penalty, 4),
            "dura": 0.0,
            "relation_weight": 0.0,
        }
        if options.model not in MODELS:  # with Adam, and the model's own loss and penalty
            derived |= {"learning_rate": 0.003, "regularization": 0.0}
    asked = {field.name: getattr(options, field.name, None) for field in fields(Recipe)}
    return Recipe(**derived | {name: value for name, value in asked.items() if value is not None})
