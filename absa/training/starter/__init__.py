"""What MODEL may be: a stored model, a packed one, or the name of a packed one that this package ships."""

from pathlib import Path

from absa.config.storage import user_cache
from kgembed.common import outputs, store

NAME, MULTILINGUAL = "starter", "starter-multilingual"
SHIPPED: dict[object, Path] = {
    NAME: Path(__file__).with_name("shipped"),
    MULTILINGUAL: Path(__file__).with_name("shipped-multilingual"),
}
PACKED = "packed"  # a kind of artifact


def unpacked(path: Path, force: bool = False) -> Path:
    """The model of a packed artifact, in the user's cache, where all projects find it."""
    packed = store.open_artifact(path, PACKED, maker="absa pack")
    name = next((name for name, folder in SHIPPED.items() if folder == path), PACKED)
    model = user_cache() / f"{name}-{packed.manifest['checksum'][:12]}"
    if force or not store.is_artifact(model):
        with outputs.locked(model.with_name(f"{model.name}-unpacking")):
            if force or not store.is_artifact(model):
                from absa.training.starter.unpacking import unpack

                unpack(packed, model)
    return model


def require_model(model: store.PathLike) -> None:
    """Check a path now. The starter, and a path from a pipe, may take long, and wait for the other checks."""
    if model not in SHIPPED and not isinstance(model, store.PipedPath):
        store.open_artifact(model, "model", PACKED, maker="absa fit")


def open_model(model: store.PathLike) -> store.Artifact:
    artifact = store.open_artifact(SHIPPED.get(model, model), "model", PACKED, maker="absa fit")
    return store.open_artifact(unpacked(artifact.path)) if artifact.manifest["kind"] == PACKED else artifact
