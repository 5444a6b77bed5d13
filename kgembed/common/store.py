"""Artifacts: folders that appear whole or not at all, named by all that decides their content."""

import hashlib
import json
import logging
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypedDict, TypeGuard

from kgembed.common import outputs, progress
from kgembed.common.errors import InputError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_CHECKPOINTS, _SCRATCH = "checkpoints", "scratch"
_MAKERS = {"graph": "kgembed extract", "kge": "kgembed train"}
# They are part of each artifact's name. Raise a stage's number when its results change.
STAGES = {"graph": 1, "vectors": 2}

Json = dict[str, Any]
PathLike = str | os.PathLike[str]


class Manifest(TypedDict):
    kind: str
    format_version: int
    name: str
    fingerprint: str
    created: str
    config: Json
    inputs: list[dict[str, str]]
    metrics: Json
    summary: Json
    versions: dict[str, str]
    licences: list[str]
    files: dict[str, str]
    checksum: str


class PipedPath(os.PathLike[str]):
    """The path that an earlier command of the pipe prints.

    It is read at its first use, so that a mistake in this command need not wait for that one to end.
    """

    @cached_property
    def _path(self) -> str:
        lines = [line for line in os.fsdecode(sys.stdin.buffer.read(8192)).splitlines() if line.strip()]
        if not lines:
            raise InputError(
                "Standard input is empty, where an artifact's path was expected. "
                "If an earlier command of the pipe failed, mend that one. Else give the path as an argument."
            )
        if len(lines) > 1:
            raise InputError("Standard input has several lines, where one artifact's path was expected.")
        return lines[0]

    def __fspath__(self) -> str:
        return self._path

    __str__ = __fspath__


def is_path(given: object) -> TypeGuard[PathLike]:
    return isinstance(given, str | os.PathLike)


def root() -> Path:
    return Path(os.environ.get("ARTIFACTS_DIR") or "artifacts")


def readable(name: str) -> str:
    """The name as a part of a folder's."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:80]


def hash_file(path: Path, algorithm: Any = "sha256") -> str:
    with path.open("rb") as file, progress.reading(f"Hashing {path}", file, path.stat().st_size) as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()


def hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Input:
    """Something that an artifact is made from. Its name informs the reader and decides nothing."""

    role: str
    name: str
    sha256: str


@dataclass(frozen=True)
class Plan:
    """All that decides an artifact, known before the work starts."""

    kind: str
    name: str
    config: Json
    inputs: Sequence[Input]
    libraries: Sequence[str]
    licences: Sequence[str] = ()
    stages: Mapping[str, int] = field(default_factory=lambda: {"graph": STAGES["graph"]})

    @cached_property
    def versions(self) -> dict[str, str]:
        from importlib.metadata import version  # a query should not wait for it

        libraries = {library: version(library) for library in self.libraries}
        return libraries | {f"{stage} stage": str(number) for stage, number in self.stages.items()}

    @cached_property
    def fingerprint(self) -> str:
        contents = [(item.role, item.sha256) for item in self.inputs]
        return hash_json([self.kind, FORMAT_VERSION, self.config, contents, self.versions])

    @property
    def default_path(self) -> Path:
        return root() / self.kind / f"{readable(self.name) or self.kind}-{self.fingerprint[:6]}"


@dataclass(frozen=True)
class Outcome:
    """What the work found out: scores, and other facts such as sizes."""

    metrics: Json = field(default_factory=dict)
    summary: Json = field(default_factory=dict)
    config: Json = field(default_factory=dict)  # settings that the plan left to follow from the inputs


@dataclass(frozen=True)
class Artifact:
    path: Path
    manifest: Manifest

    @property
    def config(self) -> Json:
        return self.manifest["config"]

    def file(self, name: str) -> Path:
        """The path of one of the artifact's files, checked against its checksum."""
        path = self.path / name
        if not path.is_file():
            fault = "is missing"
        elif path.resolve().parent != self.path.resolve():
            fault = "is a link to a file outside the artifact"
        elif hash_file(path) != self.manifest["files"].get(name):
            fault = "does not match its checksum"
        else:
            return path
        raise InputError(f"{path} {fault}. Copy the artifact again, or repeat its command with --force.")

    def as_input(self, role: str) -> Input:
        return Input(role, self.path.resolve().name, hash_json([self.config, self.manifest["files"]]))


def is_artifact(path: PathLike) -> bool:
    return (Path(path) / MANIFEST).is_file()


def open_artifact(path: PathLike, *kinds: str, maker: str | None = None) -> Artifact:
    """Read an artifact's manifest. If `kinds` are given, it must be one of them, as `maker` prints."""
    folder = Path(path)
    wanted = f"Give a path that `{maker or (_MAKERS[kinds[0]] if kinds else 'kgembed list')}` printed."
    if not is_artifact(folder):
        fault = f"is not an artifact: it has no {MANIFEST}" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {fault}. {wanted}")
    manifest = _read_manifest(folder / MANIFEST)
    if kinds and manifest["kind"] not in kinds:
        raise InputError(f"{folder} is a {manifest['kind']} artifact, not a {kinds[0]}. {wanted}")
    return Artifact(folder, manifest)


def _read_manifest(path: Path) -> Manifest:
    import msgspec

    damaged = InputError(f"{path} is damaged. Copy the artifact again, or delete its folder and rebuild it.")
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format_version"] > FORMAT_VERSION
        manifest = content if is_newer else msgspec.convert(content, Manifest)
    except (ValueError, RecursionError, TypeError, KeyError, msgspec.ValidationError) as error:
        raise damaged from error
    if is_newer:
        raise InputError(
            f"{path} has format version {manifest['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade it."
        )
    if manifest["checksum"] != _checksum(content) or any(
        Path(name).name != name for name in manifest["files"]
    ):
        raise damaged
    return manifest


def _checksum(manifest: Mapping[str, Any]) -> str:
    """A changed setting or a lost file name would else change the answers without a word."""
    return hash_json({name: value for name, value in manifest.items() if name != "checksum"})


def list_artifacts() -> list[Artifact]:
    """The artifacts in the store, oldest first within each kind."""
    artifacts = []
    for manifest in sorted(path for depth in (1, 2) for path in root().glob("[!.]*/" * depth + MANIFEST)):
        try:
            artifacts.append(open_artifact(manifest.parent))
        except InputError as error:
            log.warning("%s", error)
    return sorted(artifacts, key=lambda artifact: (artifact.manifest["kind"], artifact.manifest["created"]))


def build(
    plan: Plan, work: Callable[[Path], Outcome], out: PathLike | None = None, force: bool = False
) -> Path:
    """Return the plan's artifact. Unless it is stored already, `work` fills an empty folder for it."""
    path = plan.default_path if out is None else Path(out)
    if _is_finished(plan, path, force):
        return path
    destination = path.resolve()
    if os.path.ismount(destination):  # the rename would fail, and only after all the work
        raise InputError(
            f"{path} is a mount point, which cannot be replaced whole. Give --out a folder inside it."
        )
    with outputs.locked(destination), _workspace(destination, plan.fingerprint) as workspace:
        if _is_finished(plan, path, force):  # by the run that held the lock before us
            return path
        staging = workspace / "new"
        staging.mkdir()
        write_manifest(plan, work(staging), staging)
        if _is_finished(plan, path, force):  # long work: the place may have been taken meanwhile
            return path
        _publish(staging, destination)
    return path


def _publish(staging: Path, destination: Path) -> None:
    """Only what the old manifest lists is replaced, and it keeps its mode."""
    if not destination.exists():
        staging.rename(destination)
        return
    listed = {MANIFEST, *open_artifact(destination).manifest["files"]} if is_artifact(destination) else set()
    present, new = ({path.name for path in folder.iterdir()} for folder in (destination, staging))
    for name in new & listed & present:
        shutil.copymode(destination / name, staging / name)
    if present <= listed:
        shutil.copymode(destination, staging)
        destination.rename(staging.with_name("replaced"))
        staging.rename(destination)
        return
    # The user's files never leave the folder, so a kill cannot lose them. It leaves checksums that fail.
    for name in (present - listed) & new:
        kept = next(path for at in count(1) if not (path := destination / f"{name}.kept-{at}").exists())
        log.warning("The artifact needs the name %s. Your file of that name is now %s.", name, kept)
        (destination / name).rename(kept)
    for name in sorted(new, key=MANIFEST.__eq__):
        (staging / name).replace(destination / name)
    for name in (listed & present) - new:
        (destination / name).unlink()


def require_usable(out: PathLike | None) -> None:
    """Check that --out is new, empty or an artifact."""
    path = Path(out or "")
    if out is not None and not _is_vacant(path) and not is_artifact(path):
        raise InputError(
            f"{path} exists and is not an artifact, so it is never replaced. Choose another --out."
        )


def _is_vacant(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _is_finished(plan: Plan, path: Path, force: bool) -> bool:
    """True if `path` holds this very artifact, false if we may write there, else an error."""
    if _is_vacant(path):
        return False
    require_usable(path)
    artifact = open_artifact(path)
    if force:
        return False
    if artifact.manifest["fingerprint"] != plan.fingerprint:
        raise InputError(f"{path} holds other work. Choose another --out, or replace it with --force.")
    for name in artifact.manifest["files"]:
        artifact.file(name)
    log.info("Reusing %s", path)
    return True


def scratch_folder(folder: Path) -> Path:
    """For work on `folder`: a place for files that go when the run ends, however it ends."""
    return folder.with_name(_SCRATCH)


def checkpoint_folder(folder: Path) -> Path:
    """For work on `folder`: a place, not yet made, that a repeat of an unfinished run finds again."""
    return folder.with_name(_CHECKPOINTS)


@contextmanager
def _workspace(destination: Path, fingerprint: str) -> Iterator[Path]:
    """A hidden folder beside the destination, so that publishing is one rename."""
    partial = destination.with_name(f".{destination.name}.partial")
    workspace = partial / fingerprint[:16]
    checkpoints = workspace / _CHECKPOINTS

    def clear(keep_checkpoints: bool) -> None:
        is_resumable = keep_checkpoints and checkpoints.exists()
        for folder in {*partial.glob("*"), *workspace.glob("*")} if is_resumable else [partial]:
            if folder not in (workspace, checkpoints):
                shutil.rmtree(folder, ignore_errors=True)

    is_finished = False
    try:
        clear(keep_checkpoints=True)  # of what a killed run left
        partial.mkdir(mode=0o700, exist_ok=True)  # the result's mode is not known until it is published
        (workspace / _SCRATCH).mkdir(parents=True)
        yield workspace
        is_finished = True
    finally:
        clear(keep_checkpoints=not is_finished)


def write_manifest(plan: Plan, outcome: Outcome, folder: Path) -> None:
    """Make the folder an artifact."""
    manifest = {
        "kind": plan.kind,
        "format_version": FORMAT_VERSION,
        "name": plan.name,
        "fingerprint": plan.fingerprint,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "config": plan.config | outcome.config,
        "inputs": [vars(item) for item in plan.inputs],
        "metrics": outcome.metrics,
        "summary": outcome.summary,
        "versions": plan.versions,
        "licences": list(dict.fromkeys(plan.licences)),
        "files": {path.name: hash_file(path) for path in sorted(folder.iterdir())},
    }
    manifest["checksum"] = _checksum(json.loads(json.dumps(manifest)))
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    mode = (folder / MANIFEST).stat().st_mode
    for path in folder.iterdir():
        outputs.sync(path)
        path.chmod(mode)  # safetensors writes owner-only files, which a serving account could not read
