"""All that takes space in the store, and removing what is unfinished or cached."""

import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from kgembed.common import outputs, store
from kgembed.common.errors import InputError

log = logging.getLogger(__name__)

UNFINISHED, CACHED, RUNNING, DAMAGED, OTHER = "unfinished", "cached", "running", "damaged", "other"
REMOVABLE = (UNFINISHED, CACHED)
# The store may be a folder with other things in it, so only names that we write are ever removed.
_KEY = re.compile(r"[0-9a-f]{16}")
_FEATURES = re.compile(r"[0-9a-f]{16}\.safetensors")
_STREAM = re.compile(r"\.stream-\w{8}")
_HIDDEN = re.compile(r"\.(.+)\.(partial|draft)")
_LOCK = re.compile(r"\..+\.lock")

Entry = tuple[str, Path]  # its kind and its place


def contents(folders: Sequence[store.PathLike] = (".",)) -> list[store.Json]:
    """The `path`, `kind`, `created` and `bytes` of all in the store. An artifact has its manifest's too.

    Args:
        folders: Where else to look for what killed runs left beside their `out`.
    """
    found = [
        {"path": str(artifact.path), **artifact.manifest, "bytes": _size(artifact.path)}
        for artifact in store.list_artifacts()
    ]
    listed = {entry["path"] for entry in found}
    return found + [_describe(kind, path) for kind, path in _entries(folders) if str(path) not in listed]


def clean(folders: Sequence[store.PathLike] = (".",), *, dry_run: bool = False) -> list[store.Json]:
    """Remove unfinished runs and cached features, and return them as `contents` does. Running ones stay.

    Args:
        folders, dry_run: As for `contents`; whether only to say what would go.
    """
    removed = []
    for kind, path in _entries(folders):
        if kind == RUNNING:
            log.info("Keeping %s, which a running command uses.", path)
        elif kind in REMOVABLE:
            entry = _describe(kind, path)
            if dry_run or _remove(path):
                removed.append(entry)
    return removed


def _entries(folders: Sequence[store.PathLike]) -> list[Entry]:
    entries = list(_walk(store.root())) if store.root().is_dir() else []
    for folder in map(Path, folders):
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give the one that a run's --out lay in.")
        entries += [(kind, path) for path in sorted(folder.glob(".*")) if (kind := _leftover(path))]
    return list({path.absolute(): (kind, path) for kind, path in reversed(entries)}.values())[::-1]


def _walk(folder: Path, depth: int = 1) -> Iterator[Entry]:
    """An entry for each thing at the artifacts' depth, and for the features in a comparison's folder."""
    for path in sorted(folder.iterdir()):
        if kind := _leftover(path):
            yield kind, path
        elif _is_features(path):
            yield CACHED, path
        elif store.is_artifact(path):
            yield DAMAGED, path  # `contents` has listed those that open
        elif depth == 1 and path.is_dir():
            yield from _walk(path, depth + 1)
        elif not _LOCK.fullmatch(path.name):
            yield OTHER, path
            is_running = any(map(outputs.is_held, path.glob("*/.*.lock")))
            features = filter(_is_features, sorted(path.glob("features/*")))
            yield from ((RUNNING if is_running else CACHED, file) for file in features)


def _is_features(path: Path) -> bool:
    return path.parent.name == "features" and bool(_FEATURES.fullmatch(path.name))


def _owner(path: Path) -> Path:
    """The path that a run locks while it uses this one."""
    hidden = _HIDDEN.fullmatch(path.name)
    return path.with_name(hidden[1]) if hidden else path


def _leftover(path: Path) -> str | None:
    """The kind of a run's workspace or draft. None for anything else."""
    if path.is_symlink():
        return None
    hidden, has_lock = _HIDDEN.fullmatch(path.name), outputs.lock_of(_owner(path)).exists()
    is_ours = False
    with suppress(OSError):  # another user's workspace is private
        if hidden and hidden[2] == "partial":
            is_ours = all(_KEY.fullmatch(inner.name) for inner in path.iterdir())
        else:  # only a kill leaves these, and it leaves their lock too
            is_ours = has_lock and bool(hidden or _STREAM.fullmatch(path.name))
    if not is_ours:
        return None
    return RUNNING if outputs.is_held(outputs.lock_of(_owner(path))) else UNFINISHED


def _remove(path: Path) -> bool:
    from filelock import Timeout

    try:
        with outputs.locked(_owner(path), waits=False):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    except Timeout:  # a run has started since we looked
        return False
    return True


def _size(path: Path) -> int:
    size = 0
    for file in path.rglob("*") if path.is_dir() and not path.is_symlink() else [path]:
        with suppress(FileNotFoundError):  # a running command's files come and go
            size += 0 if file.is_dir() else file.lstat().st_size
    return size


def _describe(kind: str, path: Path) -> store.Json:
    size, created = _size(path), None
    if kind == OTHER:  # its features have entries of their own
        size -= sum(map(_size, filter(_is_features, path.glob("features/*"))))
    with suppress(FileNotFoundError):
        created = datetime.fromtimestamp(path.lstat().st_mtime, UTC).isoformat(timespec="seconds")
    return {"path": str(path), "kind": kind, "created": created, "bytes": size}
