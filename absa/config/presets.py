"""Where the settings depart from their fields' defaults: by preset, by the data's size, and for `--from`."""

from typing import Any

from absa.config.settings import Settings

Values = dict[str, Any]

_FEW_ASPECTS, _ENOUGH_ASPECTS = 400, 1600
_SMALL = 800  # aspects or sentences, below which the usual batches and epochs make too few steps
_WHATEVER_THE_SIZE = {"for_few_labels": False, "balance": 0.0, "joining": 0.0}


def preset_values(preset: str, encoder_config: Values | None) -> Values:
    """`encoder_config` is a transformer's, or None for GloVe."""
    if encoder_config is None:
        rate = 1e-3 if preset == "paper" else 3e-3
        values = {
            "bilstm": True,
            "dropout": 0.5,
            "epochs": 8,
            "learning_rate": rate,
            "head_learning_rate": rate,
        }
    elif preset == "paper":
        values = {"learning_rate": 3e-5 if "roberta" in encoder_config["model_type"] else 5e-5}
    elif encoder_config.get("hidden_size", 768) > 512:
        values = {"learning_rate": 3e-5}
    else:
        values = {"frozen_layers": encoder_config.get("num_hidden_layers", 0) // 3}
    if preset != "paper":
        return values
    return (
        values
        | _WHATEVER_THE_SIZE
        | {
            "head_learning_rate": values["learning_rate"],
            "weight_decay": 0.0,
            "dropout": 0.5,
            "epochs": 20,
            "schedule": "constant",
            "tune_embeddings": True,
            "group_by_length": False,
        }
    )


def for_size(settings: Settings, passages: int, aspects: int) -> Settings:
    """With the settings that follow from the size of the training data."""
    training, size = settings.training, max(passages, aspects)
    scarcity = min(1.0, max(0.0, (_ENOUGH_ASPECTS - aspects) / (_ENOUGH_ASPECTS - _FEW_ASPECTS)))
    joining = 0.0 if settings.features.tagger else round(scarcity / 2, 2)  # it harms a tagger
    settings = settings.updated(
        balance=round(scarcity, 2) if training.balance is None else training.balance,
        joining=joining if training.joining is None else training.joining,
    )
    if not training.for_few_labels or size > _SMALL:
        return settings
    epochs = round(training.epochs * min(3, (_SMALL / size) ** 0.5))
    return settings.updated(batch_size=training.batch_size // 2, epochs=epochs)


def adapting_values(parent: Settings) -> Values:
    """For `--from`: few labels, so small batches, and rates that do not undo what is known."""
    inherited = ("weight_decay", "tune_embeddings", "frozen_layers", "group_by_length", "exact_phrases")
    return _WHATEVER_THE_SIZE | {
        **{name: getattr(parent.training, name) for name in inherited},
        "batch_size": 16,
        "rehearsal": 400,
        "lessons": 0,
        "learning_rate": parent.training.learning_rate / 3,
        "head_learning_rate": parent.training.head_learning_rate / 3,
    }
