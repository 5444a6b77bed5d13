"""From the options that a user gave to every setting of a model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from absa.config.presets import Values, adapting_values, preset_values
from absa.config.settings import OPTIONS, NetworkConfig, Settings, TrainingConfig
from absa.models import registry
from absa.records import Review
from kgembed.common import InputError, settings as declarations
from kgembed.common.settings import flag

log = logging.getLogger(__name__)

_MOST_TOPICS = 1000
_ADAPTABLE = {*declarations.declared(TrainingConfig), "dropout", "by_sentence"}


def check_options(options: Mapping[str, Any]) -> Values:
    """Those that were given, each checked by itself."""
    given = declarations.check(OPTIONS, options)
    model = given.get("model", NetworkConfig.model)
    for name in given:
        if (owner := OPTIONS[name].metadata["model"]) not in (None, model):
            raise InputError(
                f"--model {model} has no {name}. Leave {flag(name)} out, or use --model {owner}."
            )
    return given


def has_sentiment(graph: Values | None) -> bool:
    return bool(graph and graph.get("sentiment_triples"))


def make_settings(given: Values, encoder_config: Values | None, graph: Values | None) -> Settings:
    """`encoder_config` is a transformer's, or None for GloVe. `graph` is the summary of one, if given."""
    if layers := given.get("layers"):
        if layers > (encoder_config or {}).get("num_hidden_layers", 0):
            raise InputError(f"The encoder does not have {layers} layers. Lower --layers, or leave it out.")
        encoder_config = (encoder_config or {}) | {"num_hidden_layers": layers}
    _require_trained_layer(given, encoder_config)
    asked = Settings.from_flat(given).network
    model = registry.find(asked.model)
    values = preset_values(asked.preset, encoder_config) | model.presets.get(asked.preset, {})
    values = _with_given(values, given) | model.configure(asked, given, has_graph=graph is not None)
    needs = model.needs(Settings.from_flat(values).network)

    control = given.get("control")
    values.setdefault("tagger", needs.has_one_pass and asked.preset != "paper")
    values.setdefault("lessons", model.lessons * (has_sentiment(graph) and asked.preset == "default"))
    values |= {"lessons": 0} if control in ("zeros", "lexicon") else {}
    values |= {"early_entry": True} if control == "lexicon" else {}  # bare scores get every way in
    values |= {} if needs.is_per_word else {"joining": 0.0}
    settings = Settings.from_flat(values | {"needs": asdict(needs)})
    if needs.aspect_slots and encoder_config is None:
        raise InputError(
            f"--model {asked.model} needs a transformer. Give --encoder one, such as roberta-base."
        )
    _require_consistent(settings, given, graph)
    return settings


def _require_trained_layer(given: Values, encoder_config: Values | None) -> None:
    if given.get("frozen_layers", 0) >= max(1, (encoder_config or {}).get("num_hidden_layers", 0)):
        raise InputError("--frozen-layers must leave one of the transformer's layers to train. Lower it.")


def _require_consistent(settings: Settings, given: Values, graph: Values | None) -> None:
    features, needs = settings.features, settings.features.needs
    has_graph, per_word = graph is not None, "--model plain, or kgan without a --variant"
    sentiment = "a graph with sentiment edges, such as `kgembed train wordnet-sentiment` gives"
    # What is asked for, whether it can be had, and what that takes
    rules = [
        ("--rehearsal", False, "a model to start --from"),
        ("--lessons", has_sentiment(graph), sentiment),
        ("--control lexicon", has_sentiment(graph), sentiment),
        ("--control lexicon", needs.is_per_word, per_word),
        ("--control shuffled", features.uses_graph, "a model that uses a graph, and --kge"),
        ("--control zeros", features.has_vectors, "knowledge vectors, and this model has none"),
        ("--noise", features.has_vectors, "knowledge vectors, and this model has none"),
        ("--early-entry", has_graph and needs.is_per_word, f"--kge, and {per_word}"),
        ("--joining", needs.is_per_word, per_word),
        (
            "--tagger",
            needs.has_one_pass,
            "a model that reads a sentence once, unlike kagrmn, ar-kgan and kgan's paper preset",
        ),
    ]
    asked = {*(flag(name) for name, value in given.items() if value), f"--control {features.control}"}
    for option, is_possible, lacking in rules:
        if option in asked and not is_possible:
            raise InputError(f"{option} needs {lacking}. Choose that, or leave it out.")
    if needs.knowledge and not has_graph:
        raise InputError(
            f"This model needs {needs.knowledge}. Give --kge the path that `kgembed train` prints."
        )


def adapted_settings(given: Values, parent: Settings, encoder_config: Values | None) -> Settings:
    """A model that starts from another keeps its shape, and is trained gently."""
    _require_trained_layer(given, encoder_config)
    training = asdict(parent.training)
    shape = {name: value for name, value in parent.flat().items() if name not in training}
    fixed = given.keys() - _ADAPTABLE | (
        set() if parent.features.needs.is_per_word else given.keys() & {"joining"}
    )
    for name in sorted(fixed):
        value = given[name]
        value = Path(value).resolve().name if name == "encoder" and Path(value).exists() else value
        if str(value).lower() != str(shape.get(name)).lower():
            raise InputError(f"With --from, the model keeps its shape. Leave {flag(name)} out.")
    changed = {name: value for name, value in given.items() if name not in fixed}
    return Settings.from_flat(_with_given(shape | adapting_values(parent), changed))


def with_opinions(settings: Settings, reviews: Sequence[Review], is_adapting: bool) -> Settings:
    """A new model finds opinions if its data marks phrases. It gains the topics that the data has."""
    opinions = [opinion for review in reviews for opinion in review.opinions or ()]
    has_phrases = any(opinion.span and opinion.polarity for opinion in opinions)
    if not (settings.features.opinions or (has_phrases and settings.features.tagger and not is_adapting)):
        if has_phrases and is_adapting:
            log.warning(
                "The parent does not find opinions, so only the aspects are learnt. Use --from starter."
            )
        return settings
    topics: dict[str, str] = {}
    for topic in [*settings.network.topics, *sorted({one.topic for one in opinions if one.topic})]:
        topics.setdefault(topic.casefold(), topic)
    if len(topics) > _MOST_TOPICS:
        raise InputError(
            f"The opinions have {len(topics):,} topics. Join them into at most {_MOST_TOPICS:,}."
        )
    return settings.updated(opinions=True, by_sentence=True, topics=list(topics.values()))


def _with_given(values: Values, given: Values) -> Values:
    usual = Settings.from_flat(values).training
    if rate := given.get("learning_rate"):  # it scales the encoder's and the new layers' alike
        values = values | {"head_learning_rate": usual.head_learning_rate * (rate / usual.learning_rate)}
    return values | ({"for_few_labels": False} if given.keys() & {"epochs", "batch_size"} else {}) | given
