"""Every setting of a sentiment model and of its training."""

from dataclasses import dataclass
from typing import Any

GLOVE = "glove"
DEFAULT_ENCODER = "intfloat/e5-small-v2"
VIEWS = ("context", "syntax", "knowledge")
FUSIONS = ("hierarchical", "concat", "sum", "attention", "voting", "hierarchical-tanh")
CONTROLS = ("shuffled", "zeros", "lexicon")
# What each of KGAN's variants takes from the graph, in place of a vector for each word.
VARIANTS = {"k-kgan": "neighbours", "sk-kgan": "neighbours", "ar-kgan": "aspect vectors"}


@dataclass(frozen=True)
class Wiring:
    """The parts of KaGRMN-DSG."""

    description_attention: bool = True  # A2D
    self_attention: bool = True
    convolution: bool = True  # with `relations`, DSG-Net
    relations: bool = True
    context_attention: bool = True  # A2C
    cell_gate: str = "vector"  # AdaKI
    final_gate: str | None = "scalar"  # KI


ABLATIONS = {
    "m0": Wiring(),
    "m1": Wiring(),  # with the aspect's text for its description
    "m2": Wiring(convolution=False, relations=False, final_gate=None, context_attention=False),
    "m3": Wiring(convolution=False, relations=False),
    "m4": Wiring(convolution=False),
    "m5": Wiring(relations=False),
    "m6": Wiring(final_gate=None),
    "m7": Wiring(context_attention=False),
    "m8": Wiring(description_attention=False),
    "m9": Wiring(self_attention=False),
    "m10": Wiring(final_gate="vector"),
    "m11": Wiring(cell_gate="scalar"),
    "m12": Wiring(cell_gate="scalar", final_gate="vector"),
}


@dataclass(frozen=True)
class Settings:
    model: str
    encoder: str
    preset: str
    bilstm: bool
    aspect_pass: bool  # the aspect is encoded on its own, and not sliced from its sentence
    dropout: float
    epochs: int
    batch_size: int  # in aspects
    learning_rate: float  # of the encoder
    head_learning_rate: float  # of the new layers
    weight_decay: float
    schedule: str  # constant; or, with the gradient clipped, linear or halving
    tune_embeddings: bool  # the transformer's table of word pieces
    frozen_layers: int  # the transformer's lowest; they need no backward pass
    group_by_length: bool
    seed: int
    device: str
    control: str | None = None  # one of CONTROLS
    layers: int | None = None  # of the transformer, where only its lowest are kept
    tagger: bool = False  # it finds aspects too
    by_sentence: bool = False  # a given aspect is judged within its sentence, as a found one is
    neutral_weight: float = 1.0  # of a neutral aspect in the loss
    fraction: float = 1.0  # of the training sentences
    for_few_labels: bool = False  # on little data, batches shrink and epochs grow
    balance: float | None = 0.0  # how far the labels' shares are discounted; None: by the data's size
    joining: float | None = 0.0  # the share of sentences that are joined in pairs; None: by the data's size
    lessons: int = 0  # sentences that the graph labels, in each epoch
    rehearsal: int = 0  # sentences on which an adapted model is held to its parent, in each epoch
    early_entry: bool = False  # the knowledge vectors go into the encoder too

    # KGAN's
    views: tuple[str, ...] = ()
    fusion: str | None = None
    variant: str | None = None
    noise: float = 0.0  # the share of knowledge vectors that are redrawn

    # KaGRMN-DSG's
    ablation: str | None = None
    describes: bool = False  # descriptions come from a graph
    steps: int = 0
    heads: int = 0
    relation_heads: int = 0
    gates: str | None = None
    domain: str | None = None

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Settings":
        import msgspec

        return msgspec.convert(config, cls)

    @property
    def knowledge(self) -> str | None:
        """What the model carries of a graph."""
        if self.describes:
            return "descriptions"
        if self.variant:
            return VARIANTS[self.variant]
        return "vectors" if "knowledge" in self.views or self.early_entry else None

    @property
    def uses_graph(self) -> bool:
        return bool(self.knowledge or self.lessons)

    @property
    def has_vectors(self) -> bool:
        return self.knowledge in ("vectors", "aspect vectors")

    @property
    def has_one_pass(self) -> bool:
        """Whether a passage's features and states are the same, whatever its aspects are."""
        return self.model != "kagrmn" and not self.aspect_pass and self.knowledge != "aspect vectors"

    @property
    def is_exportable(self) -> bool:
        """Models with a further pass or a BiLSTM are for experiments, and predict in torch."""
        return self.has_one_pass and not self.bilstm and not self.variant

    @property
    def parses(self) -> bool:
        if self.ablation:
            return ABLATIONS[self.ablation].convolution or ABLATIONS[self.ablation].relations
        return "syntax" in self.views
