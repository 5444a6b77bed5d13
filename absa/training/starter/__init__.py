"""The starter model: for reviews of anything, built once for all of a user's projects."""

from pathlib import Path

from absa.config.storage import user_cache
from kgembed.common import outputs, store

NAME = "starter"
_FOLDER = "starter-2"  # a better recipe takes the next number, so that an upgrade builds it


def build(*, force: bool = False, device: str = "auto") -> Path:
    path = user_cache() / _FOLDER
    if force or not store.is_artifact(path):
        with outputs.locked(path.with_name(f"{_FOLDER}-building")):
            if force or not store.is_artifact(path):
                from absa.training.starter import recipe

                recipe.build(path, device)
    return path


def require_model(model: store.PathLike) -> None:
    """Check a path now. The starter, and a path from a pipe, may take long, and wait for the other checks."""
    if model != NAME and not isinstance(model, store.PipedPath):
        store.open_artifact(model, "model", maker="absa fit")


def open_model(model: store.PathLike) -> store.Artifact:
    return store.open_artifact(build() if model == NAME else model, "model", maker="absa fit")
