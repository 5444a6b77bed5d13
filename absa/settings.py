"""Every setting of a sentiment model and its training, and the presets that fill them in."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kgembed import InputError, errors

log = logging.getLogger(__name__)

GLOVE = "glove"
DEFAULT_ENCODER = "intfloat/e5-small-v2"
VIEWS = ("context", "syntax", "knowledge")


@dataclass(frozen=True)
class Settings:
    model: str
    encoder: str
    preset: str
    views: tuple[str, ...]
    fusion: str | None
    bilstm: bool
    aspect_pass: bool  # the aspect is encoded on its own, and not sliced from its sentence
    dropout: float
    epochs: int
    batch_size: int  # in aspects
    learning_rate: float  # of the encoder
    head_learning_rate: float  # of the new layers
    weight_decay: float
    schedule: bool  # warm up, decay linearly, and clip the gradient
    tune_embeddings: bool  # the transformer's table of word pieces
    frozen_layers: int  # the transformer's lowest; they need no backward pass
    group_by_length: bool
    seed: int
    device: str

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Settings":
        return cls(**{**config, "views": tuple(config["views"])})


def choose_views(model: str, views: str | Sequence[str] | None, has_kge: bool) -> tuple[str, ...]:
    """`views` holds names or initials, as a list or joined by commas or plus signs."""
    if model == "plain":
        if views is not None:
            raise InputError("--model plain has no views. Leave --views out, or use --model kgan.")
        return ()
    if views is None:
        return VIEWS if has_kge else VIEWS[:2]
    initials = {view[0]: view for view in VIEWS}
    names = re.split(r"[,+\s]+", (views if isinstance(views, str) else ",".join(views)).strip().lower())
    chosen = {errors.choose("view", initials.get(name, name), VIEWS) for name in names}
    if "knowledge" in chosen and not has_kge:
        raise InputError("The knowledge view needs vectors. Give --kge the path that `kgembed train` prints.")
    return tuple(view for view in VIEWS if view in chosen)


def choose_fusion(fusion: str | None, views: Sequence[str]) -> str | None:
    chosen = errors.choose("fusion", fusion or "hierarchical", ("hierarchical", "concat"))
    if len(views) == len(VIEWS):
        return chosen
    if fusion and chosen != "concat":
        log.warning("--fusion %s needs all three views, so it is not used.", fusion)
    return "concat" if views else None


def preset_values(preset: str, model: str, encoder_config: dict[str, Any] | None) -> dict[str, Any]:
    """What a preset decides. `encoder_config` is a transformer's, or None for GloVe."""
    if preset == "paper":
        is_roberta = encoder_config is not None and "roberta" in encoder_config["model_type"]
        rate = 1e-3 if encoder_config is None else 3e-5 if is_roberta else 5e-5
        return {
            "bilstm": model == "kgan" or encoder_config is None,
            "aspect_pass": model == "kgan",
            "dropout": 0.5,
            "epochs": 20,
            "batch_size": 32,
            "learning_rate": rate,
            "head_learning_rate": rate,
            "weight_decay": 0.0,
            "schedule": False,
            "tune_embeddings": True,
            "frozen_layers": 0,
            "group_by_length": False,
        }
    shared = {
        "aspect_pass": False,
        "batch_size": 32,
        "head_learning_rate": 1e-3,
        "weight_decay": 0.01,
        "schedule": True,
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


def override(
    settings: Settings, epochs: int | None, batch_size: int | None, learning_rate: float | None
) -> Settings:
    """Apply the options that were given. A learning rate scales the encoder's and the new layers' alike."""
    errors.require_at_least(1, epochs=epochs, batch_size=batch_size)
    errors.require_at_least(1e-12, learning_rate=learning_rate)
    rate = learning_rate or settings.learning_rate
    return replace(
        settings,
        epochs=epochs or settings.epochs,
        batch_size=batch_size or settings.batch_size,
        learning_rate=rate,
        head_learning_rate=settings.head_learning_rate * (rate / settings.learning_rate),
    )
