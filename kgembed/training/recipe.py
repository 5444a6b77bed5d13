"""A training run's settings, and their checks."""

from dataclasses import MISSING, dataclass
from typing import Any

from kgembed.common import InputError, plugins
from kgembed.common.settings import check, declared, setting

# What each model's width must divide by: a complex coordinate takes two real numbers.
MODELS = {"transe": 1, "distmult": 1, "complex": 2, "analogy": 4}
INITIAL_SCALE = 1e-3
_WIDEST = 16384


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
    learning_rate: float = setting("Adagrad's rate.", shown="by probes", least=1e-12)
    regularization: float = setting("Weight of the N3 penalty.", shown="by probes", least=0)
    dura: float = setting("Weight of the DURA penalty, on the lengths of queries and entities.", least=0)
    relation_weight: float = setting("Weight of a second loss, which predicts the relation.", least=0)
    search: bool = setting(
        "Give the probes, which choose the rate and the penalty, four times the work.", False
    )
    all_triples: bool = setting("After the probes, train on the validation and test triples too.", False)
    trainer: str = setting(
        "Or pykeen: its loop, for any of its models.", "kgembed", choices=("kgembed", "pykeen")
    )
    norm: int = setting("TransE's distance: 1, or the faster 2.", 2, least=1, most=2)
    seed: int = setting("Seed of every random choice.", 14, least=0)
    device: str = setting("auto, cpu, cuda or cuda:N.", "auto")
    compact_adagrad: bool = False
    processes: int = 1

    @property
    def device_type(self) -> str:
        return self.device.partition(":")[0]


OPTIONS = declared(Recipe)
Options = dict[str, Any]
TUNED = ("learning_rate", "regularization", "dura", "relation_weight")  # what probes may choose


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
