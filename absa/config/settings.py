"""Every setting of a sentiment model, each declared once. A field without `setting` is derived."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from kgembed.common.errors import choose
from kgembed.common.settings import declared, setting

GLOVE = "glove"
DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODELS = ("kgan", "kagrmn", "plain")  # each is a package of absa.models
VIEWS = ("context", "syntax", "knowledge")
FUSIONS = ("mean", "hierarchical", "concat", "sum", "attention", "voting", "hierarchical-tanh")
VARIANTS = ("k-kgan", "sk-kgan", "ar-kgan")
ABLATIONS = tuple(f"m{number}" for number in range(13))
_SHARE: dict[str, Any] = {"least": 0, "most": 1}
_KAGRMN_SIZE: dict[str, Any] = {"model": "kagrmn", "least": 1, "most": 32}
_PRESET = "by the preset"


@dataclass(frozen=True)
class Needs:
    """What a model reads besides its sentence's tokens. Nothing else is computed, or put in a batch."""

    parse: bool = False
    knowledge: Literal["vectors", "neighbours", "aspect vectors", "descriptions"] | None = None
    aspect_pass: bool = False  # the aspect is encoded on its own too
    aspect_slots: bool = False  # a passage for each aspect, whose words are one slot; and its description

    @property
    def is_per_word(self) -> bool:
        """Whether each word's features stand by themselves, so that sentences can be joined."""
        return self.knowledge in (None, "vectors") and not self.aspect_slots

    @property
    def has_one_pass(self) -> bool:
        """Whether a passage's features and states are the same, whatever its aspects are."""
        return not (self.aspect_slots or self.aspect_pass or self.knowledge == "aspect vectors")


@dataclass(frozen=True)
class FeatureConfig:
    """All that the code in absa.features is told. So these fields are the key of the feature cache."""

    encoder: str = setting(
        "glove, a GloVe or word2vec file, a Hub name or a folder.",
        DEFAULT_ENCODER,
        shown="e5-small-v2 for English",
    )
    tagger: bool = setting("Learn to find aspects too.", False, shown="in fit, where model and data allow")
    by_sentence: bool = setting("Classify a given aspect within its sentence, not its whole review.", False)
    early_entry: bool = setting("Add the knowledge vectors to the encoder's input, through a gate.", False)
    lessons: int = setting(
        "Synthetic examples an epoch, labelled by a graph with sentiment edges.",
        0,
        shown="240 for kgan",
        least=0,
    )
    control: str | None = setting(
        "In place of the graph's content: {}.", None, choices=("shuffled", "zeros", "lexicon")
    )
    noise: float = setting("the share of knowledge vectors to redraw at random.", 0.0, model="kgan", **_SHARE)
    domain: str | None = setting("a word, such as laptop, to choose descriptions by.", None, model="kagrmn")
    opinions: bool = False  # it finds opinions too; that follows from the data
    has_own_words: bool = False  # the encoder is a user's file of word vectors
    needs: Needs = Needs()
    feature_seed: int = 0  # the run's seed where features are random, so that other runs share theirs

    @property
    def has_transformer(self) -> bool:
        return self.encoder != GLOVE and not self.has_own_words

    @property
    def knowledge(self) -> str | None:
        """What the model carries of a graph."""
        return self.needs.knowledge or ("vectors" if self.early_entry else None)

    @property
    def uses_graph(self) -> bool:
        return bool(self.knowledge or self.lessons)

    @property
    def has_vectors(self) -> bool:
        return self.knowledge in ("vectors", "aspect vectors")


def _parse_views(views: str | Sequence[str]) -> tuple[str, ...]:
    """From names or initials, as a list or joined by commas or plus signs."""
    initials = {view[0]: view for view in VIEWS}
    names = re.split(r"[,+\s]+", (views if isinstance(views, str) else ",".join(views)).strip().lower())
    chosen = {choose("view", initials.get(name, name), VIEWS) for name in names}
    return tuple(view for view in VIEWS if view in chosen)


@dataclass(frozen=True)
class NetworkConfig:
    model: str = setting("{}.", "kgan", choices=MODELS, takes_class=True)
    preset: str = setting(
        "default, or paper for the published settings.", "default", choices=("default", "paper")
    )
    layers: int | None = setting("Keep only this many of the transformer's lowest layers.", None, least=1)
    dropout: float = setting(
        "On the encoder's output, or before kagrmn's last layer.", 0.1, shown=_PRESET, least=0, most=0.99
    )
    bilstm: bool = False
    topics: tuple[str, ...] = ()  # of the training data's opinions

    views: tuple[str, ...] = setting(
        "any of context,syntax,knowledge.", (), shown="all that can be had", model="kgan", parse=_parse_views
    )
    # A manifest that names no attention is of a model with the published one.
    attention: str = setting(
        "{}.", "published", shown=_PRESET, model="kgan", choices=("learned", "published")
    )
    fusion: str = setting(
        "{}.", "hierarchical", shown=_PRESET, model="kgan", choices=FUSIONS, takes_class=True
    )
    variant: str | None = setting("{}.", None, model="kgan", choices=VARIANTS)
    informs_tagger: bool = field(default=False, metadata={"model": "kgan"})  # with the knowledge vectors

    ablation: str = setting("M0, the whole model, to M12.", "m0", model="kagrmn", choices=ABLATIONS)
    steps: int = setting("steps of the memory cell.", 4, **_KAGRMN_SIZE)
    heads: int = setting("heads of self-attention.", 3, **_KAGRMN_SIZE)
    relation_heads: int = setting("heads of relational attention.", 2, **_KAGRMN_SIZE)
    gates: str = setting("{}.", "linear", model="kagrmn", choices=("linear", "sigmoid"))
    describes: bool = field(default=False, metadata={"model": "kagrmn"})  # descriptions come from a graph

    @property
    def name(self) -> str:
        return self.variant or self.model


@dataclass(frozen=True)
class TrainingConfig:
    epochs: int = setting("Passes over the data.", 4, shown=_PRESET, least=1)
    batch_size: int = setting("Aspects a step.", 32, shown=_PRESET, least=1)
    learning_rate: float = setting(
        "The encoder's. The head's scales with it.", 1.5e-4, shown=_PRESET, least=1e-12
    )
    head_learning_rate: float = setting("The new layers' rate.", 1e-3, shown=_PRESET, least=1e-12)
    weight_decay: float = setting("AdamW's.", 0.01, shown=_PRESET, least=0)
    neutral_weight: float = setting("The weight of a neutral aspect in the loss.", 1.0, least=0.01, most=100)
    exact_phrases: bool = setting(
        "Keep only opinions whose phrase is sure. It finds fewer complaints.", False
    )
    fraction: float = setting("Use only this share of DATA's sentences.", 1.0, least=0.0001, most=1)
    balance: float | None = setting(
        "How far to discount the labels' shares.", None, shown="1 on few labels", **_SHARE
    )
    joining: float | None = setting(
        "The share of sentences to train on in pairs.", None, shown="by the data", **_SHARE
    )
    rehearsal: int = setting(
        "With --from: sentences an epoch that are held to the parent.", 0, shown="400", least=0
    )
    frozen_layers: int = setting(
        "Leave this many of the transformer's lowest layers as they are.",
        0,
        shown="a third of a small one's",
        least=0,
    )
    seed: int = setting("Seed of every random choice.", 14, least=0)
    device: str = setting("auto, cpu, cuda or cuda:N.", "auto")
    schedule: str = "linear"  # or halving; or constant, which does not clip the gradient
    tune_embeddings: bool = False  # the transformer's table of word pieces
    group_by_length: bool = True
    for_few_labels: bool = True  # on little data, batches shrink and epochs grow


_GROUPS = FeatureConfig, NetworkConfig, TrainingConfig
OPTIONS = declared(NetworkConfig, FeatureConfig, TrainingConfig)
_OWNERS = {one.name: one.metadata.get("model") for group in _GROUPS for one in fields(group)}


def _of_own_model(values: Mapping[str, Any]) -> dict[str, Any]:
    model = values.get("model", NetworkConfig.model)
    return {name: value for name, value in values.items() if _OWNERS.get(name) in (None, model)}


@dataclass(frozen=True)
class Settings:
    features: FeatureConfig
    network: NetworkConfig
    training: TrainingConfig

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> "Settings":
        """From one mapping of names, as options and manifests have them."""
        import msgspec

        values = _of_own_model(values)
        features, network = msgspec.convert(values, FeatureConfig), msgspec.convert(values, NetworkConfig)
        training = msgspec.convert(values, TrainingConfig)
        is_random = features.control == "shuffled" or features.noise or features.knowledge == "aspect vectors"
        return cls(replace(features, feature_seed=training.seed if is_random else 0), network, training)

    def flat(self) -> dict[str, Any]:
        return _of_own_model(asdict(self.network) | asdict(self.features) | asdict(self.training))

    def updated(self, **changes: Any) -> "Settings":
        return self.from_flat(self.flat() | changes)

    @property
    def is_exportable(self) -> bool:
        """Models with a further pass or a BiLSTM are for experiments, and predict in torch."""
        return (
            self.features.needs.has_one_pass and self.features.needs.is_per_word and not self.network.bilstm
        )
