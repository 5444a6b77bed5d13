"""The training settings of each preset."""

from typing import Any

from absa.settings import Settings


def preset_values(preset: str, model: str, encoder_config: dict[str, Any] | None) -> dict[str, Any]:
    """`encoder_config` is a transformer's, or None for GloVe."""
    values = (_paper if preset == "paper" else _default)(model, encoder_config)
    return values | {"by_sentence": False, "neutral_weight": 1.0}


def adapting_values(parent: Settings) -> dict[str, Any]:
    """For `--from`: few labels, so small batches, and rates that do not undo what is known."""
    return {
        "epochs": 4,
        "batch_size": 16,
        "learning_rate": parent.learning_rate / 3,
        "head_learning_rate": parent.head_learning_rate / 3,
        "weight_decay": parent.weight_decay,
        "dropout": parent.dropout,
        "schedule": "linear",
        "by_sentence": parent.by_sentence,
        "neutral_weight": 1.0,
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
