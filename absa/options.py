"""What `absa fit` may be asked for, and how that becomes a model's settings."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from absa.presets import adapting_values, preset_values
from absa.settings import ABLATIONS, CONTROLS, DEFAULT_ENCODER, FUSIONS, GLOVE, VARIANTS, VIEWS, Settings
from kgembed import InputError, errors, store

log = logging.getLogger(__name__)

_MOST_STEPS = 32
_LESSONS = 240
# Options that belong to one model.
_OWN = {
    "kgan": ("views", "fusion", "variant", "noise"),
    "kagrmn": ("ablation", "steps", "heads", "relation_heads", "gates", "domain"),
    "plain": (),
}
_CHOICES: dict[str, Collection[str]] = {
    "preset": ("default", "paper"),
    "fusion": FUSIONS,
    "variant": VARIANTS,
    "control": CONTROLS,
    "ablation": ABLATIONS,
    "gates": ("linear", "sigmoid"),
}


@dataclass(frozen=True)
class Options:
    """None leaves a setting to the model and the preset."""

    model: str = "kgan"
    encoder: str = DEFAULT_ENCODER
    preset: str = "default"
    views: str | list[str] | None = None
    fusion: str | None = None
    variant: str | None = None
    noise: float | None = None
    control: str | None = None
    ablation: str | None = None
    steps: int | None = None
    heads: int | None = None
    relation_heads: int | None = None
    gates: str | None = None
    domain: str | None = None
    layers: int | None = None
    tagger: bool | None = None
    by_sentence: bool | None = None
    neutral_weight: float | None = None
    fraction: float | None = None
    balance: float | None = None
    joining: float | None = None
    lessons: int | None = None
    rehearsal: int | None = None
    early_entry: bool | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    head_learning_rate: float | None = None
    weight_decay: float | None = None
    dropout: float | None = None
    seed: int = 14
    device: str = "auto"

    def __post_init__(self) -> None:
        model = errors.choose("model", self.model, _OWN)
        for owner, names in _OWN.items():
            for name in names:
                if owner != model and getattr(self, name) is not None:
                    option = name.replace("_", "-")
                    raise InputError(
                        f"--model {model} has no {option}. Leave --{option} out, or use --model {owner}."
                    )
        for name, allowed in _CHOICES.items():
            if (choice := getattr(self, name)) is not None:
                errors.choose(name, choice, allowed)
        _choose_views(self.views, has_graph=True)
        errors.require_at_least(0, rehearsal=self.rehearsal)
        errors.require_at_least(0, seed=self.seed, weight_decay=self.weight_decay, lessons=self.lessons)
        errors.require_at_least(1, epochs=self.epochs, layers=self.layers, batch_size=self.batch_size)
        errors.require_at_least(
            1e-12, learning_rate=self.learning_rate, head_learning_rate=self.head_learning_rate
        )
        for name, least, most in (
            ("noise", 0, 1),
            ("dropout", 0, 0.99),
            ("neutral_weight", 0.01, 100),
            ("fraction", 0.0001, 1),
            ("balance", 0, 1),
            ("joining", 0, 1),
            *((name, 1, _MOST_STEPS) for name in ("steps", "heads", "relation_heads")),
        ):
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"--{name.replace('_', '-')} must be from {least} to {most}, not {value}.")


def make_settings(
    options: Options,
    encoder: str,
    encoder_config: dict[str, Any] | None,
    graph: store.Json | None,
    device: str,
) -> Settings:
    """`encoder_config` is a transformer's, or None for GloVe. `graph` is the summary of one, if given."""
    model, preset, has_graph = options.model.lower(), options.preset.lower(), graph is not None
    if options.rehearsal:
        raise InputError(
            "--rehearsal holds a model to the one that it starts --from. Give that, or leave it out."
        )
    if options.layers:
        if not encoder_config or options.layers > encoder_config.get("num_hidden_layers", 0):
            raise InputError(
                f"{encoder} does not have {options.layers} layers. Lower --layers, or leave it out."
            )
        encoder_config = encoder_config | {"num_hidden_layers": options.layers}
    values = _with_options(preset_values(preset, model, encoder_config), options)
    if model == "kgan":
        values |= _kgan(options, has_graph)
    elif model == "kagrmn":
        values |= _kagrmn(options, encoder, has_graph)
    settings = Settings(
        model, encoder, preset, seed=options.seed, device=device, layers=options.layers, **values
    )

    control = options.control and options.control.lower()
    settings = _with_graph(settings, options, control, graph)
    if control == "shuffled" and not settings.uses_graph:
        raise InputError("--control shuffled needs a model that uses a graph. Give --kge, or leave it out.")
    if (options.noise or control == "zeros") and not settings.has_vectors:
        option = "--noise" if options.noise else "--control zeros"
        raise InputError(f"{option} changes knowledge vectors, and this model has none. Leave it out.")
    if options.tagger and not settings.has_one_pass:
        raise InputError(
            "--tagger needs a model that reads a sentence once for all its aspects. "
            "Use kgan or plain, without --preset paper or --variant ar-kgan."
        )
    if settings.model == "kagrmn" or settings.variant:
        if options.joining:
            raise InputError("--joining needs --model plain, or kgan without a --variant. Leave it out.")
        settings = replace(settings, joining=0.0)
    tagger = settings.has_one_pass and preset != "paper" if options.tagger is None else options.tagger
    return replace(settings, control=control, noise=float(options.noise or 0), tagger=tagger)


def has_sentiment(graph: store.Json | None) -> bool:
    return bool(graph and graph.get("sentiment_triples"))


def _with_graph(
    settings: Settings, options: Options, control: str | None, graph: store.Json | None
) -> Settings:
    """The two uses of a graph that need no view. The lexicons' scores get every way in, and no lessons."""
    is_lexicon = control == "lexicon"
    early_entry = bool(options.early_entry) or is_lexicon
    if (options.lessons or is_lexicon) and not has_sentiment(graph):
        raise InputError(
            f"{'--control lexicon' if is_lexicon else '--lessons'} needs a graph with sentiment edges. "
            "Give --kge the path that `kgembed train wordnet-sentiment` prints."
        )
    if early_entry and (graph is None or settings.model == "kagrmn" or settings.variant):
        option = "--control lexicon" if is_lexicon else "--early-entry"
        raise InputError(f"{option} needs --kge, and --model plain or kgan without a --variant.")
    is_usual = has_sentiment(graph) and settings.preset == "default" and settings.model == "kgan"
    lessons = _LESSONS * is_usual if options.lessons is None else options.lessons
    return replace(
        settings, early_entry=early_entry, lessons=0 if control in ("zeros", "lexicon") else lessons
    )


def adapted_settings(given: Mapping[str, Any], parent: Settings, device: str) -> Settings:
    """A model that starts from another keeps its shape, and is trained gently."""
    options, values = Options(**given), adapting_values(parent)
    if parent.model == "kagrmn" or parent.variant:
        del values["joining"]
    for name, value in given.items():
        asked = _choose_views(value, has_graph=True) if name == "views" else value
        asked = Path(value).resolve().name if name == "encoder" and Path(value).is_dir() else asked
        if (
            name not in (*values, "seed", "device")
            and str(asked).lower() != str(getattr(parent, name)).lower()
        ):
            raise InputError(f"With --from, the model keeps its shape. Leave --{name.replace('_', '-')} out.")
    return replace(parent, seed=options.seed, device=device, lessons=0, **_with_options(values, options))


def _with_options(values: dict[str, Any], options: Options) -> dict[str, Any]:
    if options.learning_rate:  # it scales the encoder's and the new layers' alike
        values["head_learning_rate"] *= options.learning_rate / values["learning_rate"]
    if options.epochs or options.batch_size:
        values["for_few_labels"] = False
    return values | {name: value for name in values if (value := getattr(options, name, None)) is not None}


def _kgan(options: Options, has_graph: bool) -> dict[str, Any]:
    variant = options.variant and options.variant.lower()
    views = _choose_views(options.views, has_graph)
    if variant:
        needed = "syntax" if variant == "sk-kgan" else "knowledge"
        if not has_graph:
            raise InputError(
                f"--variant {variant} needs a graph. Give --kge the path that `kgembed train` prints."
            )
        if needed not in views:
            raise InputError(f"--variant {variant} changes the {needed} view. Add it to --views.")
    if variant == "sk-kgan":  # its knowledge is in the syntax view
        views = tuple(view for view in views if view != "knowledge")
    fusion = (options.fusion or "hierarchical").lower()
    if len(views) < len(VIEWS):
        if options.fusion and fusion != "concat":
            log.warning("--fusion %s needs all three views, so it is not used.", fusion)
        fusion = "concat"
    return {"views": views, "fusion": fusion, "variant": variant}


def _choose_views(views: str | Sequence[str] | None, has_graph: bool) -> tuple[str, ...]:
    """`views` holds names or initials, as a list or joined by commas or plus signs."""
    if views is None:
        return VIEWS if has_graph else VIEWS[:2]
    initials = {view[0]: view for view in VIEWS}
    names = re.split(r"[,+\s]+", (views if isinstance(views, str) else ",".join(views)).strip().lower())
    chosen = {errors.choose("view", initials.get(name, name), VIEWS) for name in names}
    if "knowledge" in chosen and not has_graph:
        raise InputError("The knowledge view needs vectors. Give --kge the path that `kgembed train` prints.")
    return tuple(view for view in VIEWS if view in chosen)


def _kagrmn(options: Options, encoder: str, has_graph: bool) -> dict[str, Any]:
    if encoder == GLOVE:
        raise InputError("--model kagrmn needs a transformer. Give --encoder one, such as bert-base-uncased.")
    ablation = (options.ablation or "m0").lower()
    describes = has_graph and ablation != "m1"
    return {
        "ablation": "m1" if ablation == "m0" and not describes else ablation,
        "describes": describes,
        "steps": options.steps or 4,
        "heads": options.heads or 3,
        "relation_heads": options.relation_heads or 2,
        "gates": (options.gates or "linear").lower(),
        "domain": options.domain if describes else None,
    }
