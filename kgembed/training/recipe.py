"""A training run's settings: those asked for, and the rest from the graph's size and density."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from kgembed.errors import InputError, choose, require_at_least

# What each model's width must divide by: a complex coordinate takes two real numbers.
_WIDTH_STEPS = {"transe": 1, "distmult": 1, "complex": 2, "analogy": 4}
_WIDEST = 16384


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
    norm: int = 2
    seed: int = 14
    device: str = "cpu"

    def __post_init__(self) -> None:
        choose("model", self.model, _WIDTH_STEPS)
        choose("preset", self.preset, ("quick", "best"))
        require_at_least(1, dim=self.dim, epochs=self.epochs, batch_size=self.batch_size)
        require_at_least(0, negatives=self.negatives, regularization=self.regularization, seed=self.seed)
        require_at_least(1e-12, learning_rate=self.learning_rate)
        if self.norm not in (1, 2):
            raise InputError(f"--norm must be 1 or 2, not {self.norm}.")
        if self.dim and (self.dim % _WIDTH_STEPS[self.model] or self.dim > _WIDEST):
            raise InputError(
                f"--dim counts real numbers. For {self.model} it must be a multiple of "
                f"{_WIDTH_STEPS[self.model]}, up to {_WIDEST}, and {self.dim} is not."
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
    regularization: float
    norm: int
    seed: int
    device: str


def make_recipe(options: Options, entities: int, triples: int) -> Recipe:
    is_quick = options.preset == "quick"
    # With few edges an entity, vectors have few steps to get anywhere, and little but N3 to restrain them.
    sparsity = min(1.0, 2.0 * entities / triples)
    rate, penalty = (0.05, 0.0) if options.model == "transe" else (0.5 * math.sqrt(sparsity), 0.1 * sparsity)
    derived: dict[str, Any] = {
        "dim": 200 if is_quick else 400,
        "epochs": min(100, max(4, round((4e6 if is_quick else 12e6) / triples))),
        "batch_size": min(192 if options.device == "cpu" else 1024, max(1, triples // 8)),
        "negatives": 128 if is_quick else 2048,
        "learning_rate": round(rate, 3),
        "regularization": round(penalty, 4),
    }
    return Recipe(**derived | {name: value for name, value in asdict(options).items() if value is not None})
