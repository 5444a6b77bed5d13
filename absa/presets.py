"""The training settings of each preset."""

from dataclasses import replace
from typing import Any

from absa.settings import Settings

_UNLESS_ASKED = {
    "neutral_weight": 1.0,
    "fraction": 1.0,
    "balance": 0.0,
    "joining": 0.0,
    "for_few_labels": False,
}
_FEW_ASPECTS, _ENOUGH_ASPECTS = 400, 1600
_SMALL = 800  # aspects or sentences, below which the usual batches and epochs make too few steps


def preset_values(preset: str, model: str, encoder_config: dict[str, Any] | None) -> dict[str, Any]:
    """`encoder_config` is a transformer's, or None for GloVe."""
    values = (_paper if preset == "paper" else _default)(model, encoder_config)
    adapts = {"for_few_labels": True, "balance": None, "joining": None} if preset == "default" else {}
    return values | _UNLESS_ASKED | {"by_sentence": False} | adapts


def for_size(settings: Settings, passages: int, aspects: int) -> Settings:
    """With the settings that follow from the size of the training data."""
    scarcity = min(1.0, max(0.0, (_ENOUGH_ASPECTS - aspects) / (_ENOUGH_ASPECTS - _FEW_ASPECTS)))
    joining = 0.0 if settings.tagger else round(scarcity / 2, 2)  # it costs a tagger more than it gives
    settings = replace(
        settings,
        balance=round(scarcity, 2) if settings.balance is None else settings.balance,
        joining=joining if settings.joining is None else settings.joining,
    )
    size = max(passages, aspects)
    if not settings.for_few_labels or size > _SMALL:
        return settings
    epochs = round(settings.epochs * min(3, (_SMALL / size) ** 0.5))
    return replace(settings, batch_size=settings.batch_size // 2, epochs=epochs)


def adapting_values(parent: Settings) -> dict[str, Any]:
    """For `--from`: few labels, so small batches, and rates that do not undo what is known."""
    return {
        "epochs": 4,
        "batch_size": 16,
        "rehearsal": 400,
        "learning_rate": parent.learning_rate / 3,
        "head_learning_rate": parent.head_learning_rate / 3,
        "weight_decay": parent.weight_decay,
        "dropout": parent.dropout,
        "schedule": "linear",
        "by_sentence": parent.by_sentence,
        **_UNLESS_ASKED,
    }


def _paper(model: str, encoder_config: dict[str, Any] | None) -> dict[str, Any]:
    shared = {
        "bilstm": model == "kgan" or encoder_config is None,
        "aspect_pass": model == "kgan",
        "batch_size": 32,
        "tune_embeddings": True,
        "frozen_layers": 0,
        "group_by_length": False,
    }
    if model == "kagrmn":  # its settings for Laptop14
        rates = {"learning_rate": 1e-5, "head_learning_rate": 5e-5, "weight_decay": 0.001}
        return shared | rates | {"dropout": 0.3, "epochs": 30, "schedule": "halving"}
    rate = 1e-3 if encoder_config is None else 3e-5 if "roberta" in encoder_config["model_type"] else 5e-5
    rates = {"learning_rate": rate, "head_learning_rate": rate, "weight_decay": 0.0}
    return shared | rates | {"dropout": 0.5, "epochs": 20, "schedule": "constant"}


def _default(model: str, encoder_config: dict[str, Any] | None) -> dict[str, Any]:
    shared = {
        "aspect_pass": False,
        "batch_size": 32,
        "head_learning_rate": 2e-4 if model == "kagrmn" else 1e-3,
        "weight_decay": 0.01,
        "schedule": "linear",
        "tune_embeddings": False,
        "frozen_layers": 0,
        "group_by_length": True,
    }
    if encoder_config is None:
        return shared | {"bilstm": True, "dropout": 0.5, "epochs": 12, "learning_rate": 1e-3}
    shared |= {"bilstm": False, "dropout": 0.1, "epochs": 4}
    if encoder_config.get("hidden_size", 768) > 512:
        return shared | {"learning_rate": 3e-5}
    return shared | {
        "learning_rate": 1.5e-4,
        "frozen_layers": encoder_config.get("num_hidden_layers", 0) // 3,
    }
