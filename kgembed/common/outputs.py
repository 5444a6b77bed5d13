"""Writing a file whole or not at all, one run at a time, and never over its own input."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from kgembed.common.errors import InputError

log = logging.getLogger(__name__)


def lock_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")


def is_held(lock: Path) -> bool:
    """Whether a live run holds this lock file. A killed one leaves it behind, unheld."""
    from filelock import FileLock

    try:
        with FileLock(lock, blocking=False) if lock.exists() else nullcontext():
            return False
    except OSError:  # filelock's Timeout, or a lock of another user
        return True


@contextmanager
def locked(path: Path, waits: bool = True) -> Iterator[None]:
    """One run at a time works on `path`. One that will not wait gets filelock's Timeout."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_of(path))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not waits:
            raise
        log.info("Waiting for another run that is building %s", path)
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


@contextmanager
def replacing(path: Path, is_private: bool = False) -> Iterator[Path]:
    """A draft to write, which takes the place and the mode of `path` once it is whole. Runs take turns."""
    draft = path.with_name(f".{path.name}.draft")
    with locked(path):
        try:
            draft.unlink(missing_ok=True)
            draft.touch(0o600 if is_private or path.exists() else 0o666)
            yield draft
            if draft.exists():  # else the writer found nothing to do
                sync(draft)
                if path.exists():
                    shutil.copymode(path, draft)
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def require_apart(path: Path, *inputs: str | os.PathLike[str] | None) -> None:
    """Check that an output is none of the inputs, under any name, nor the file on standard input."""
    if not path.is_file():
        return
    for source in filter(None, inputs):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(0) if source == "-" else Path(source).stat()):
                raise InputError(f"{path} is the input. Choose another --out.")


def require_replaceable(path: Path, force: bool) -> None:
    if path.exists() and not (force and path.is_file()):
        raise InputError(f"{path} exists. Choose another --out or, for a file, replace it with --force.")


def write_whole(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, also where several runs write it."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_once(path: Path, make: Callable[[], bytes]) -> None:
    """Cache a file, unless it is there or another run makes it first. It may hold text, so it is private."""
    if not path.exists():
        with replacing(path, is_private=True) as draft:
            if path.exists():
                draft.unlink()
            else:
                draft.write_bytes(make())


def sync(path: Path) -> None:
    """Without this, a power cut could keep a rename and lose the bytes."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
