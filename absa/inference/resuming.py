"""Continuing an output file. A sidecar's checksums vouch for its start, and the rest is answered again."""

import hashlib
import json
import logging
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import IO

from absa.config.storage import user_cache
from absa.formats import jsonl
from absa.formats.writers import Writer
from absa.inference.prediction import Model
from absa.records import Review
from kgembed.common import InputError, store

log = logging.getLogger(__name__)

_BLOCK = 25  # reviews for each line of the sidecar
_DECIMALS = re.compile(rb"(\.\d+)")
_CONFIDENCE_SLACK = 0.02  # it differs a little where the batches or the device do


class Progress:
    """The sidecar: for each block, its size and a checksum of the model, the input and the output.

    It lies beside an unfinished output. Then it moves to the user's cache, so that a repeat stays quick.
    """

    def __init__(self, out: Path, identity: object) -> None:
        self.out, self._identity = out, json.dumps(identity).encode()
        self.beside = out.with_name(f".{out.name}.progress")
        self._cached = user_cache() / "progress" / store.hash_json(str(out.resolve()))[:32]

    def finish(self) -> None:
        with suppress(OSError):  # a cache that cannot be written only costs time
            if self.beside.stat().st_size:
                self._cached.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.beside, self._cached)
        self.beside.unlink(missing_ok=True)

    def earlier_lines(self) -> list[bytes]:
        path = next((path for path in (self.beside, self._cached) if path.is_file()), None)
        return re.findall(rb"\d+ \w+\n", path.read_bytes()) if path else []

    def line(self, reviews: Sequence[Review], content: bytes) -> bytes:
        parts = [self._identity, *(jsonl.encode(review.to_record()) for review in reviews), content]
        return f"{len(content)} {hashlib.blake2b(b''.join(parts), digest_size=8).hexdigest()}\n".encode()


def continued(
    output: IO[bytes], progress: Progress, reviews: Iterator[Review], model: Model, writer: Writer
) -> Iterator[bytes]:
    """What is still to be appended. Nothing is removed unless this very run would have written it."""
    foreign = InputError(
        f"{progress.out} holds other work. Choose another --out, or replace it with --force."
    )
    output.seek(0)
    lines = []
    for line in progress.earlier_lines():
        block, start = list(islice(reviews, _BLOCK)), output.tell()
        if progress.line(block, output.read(int(line.split()[0]))) != line:
            reviews = chain(block, reviews)
            output.seek(start)
            break
        lines.append(line)
        writer.count += len(block)
        writer.unsupported += Counter(
            filter(None, (model.with_language(one).unsupported_language for one in block))
        )
    if writer.count:
        log.info("%s has the answers to %s reviews. Going on from there.", progress.out, f"{writer.count:,}")

    given, asked = tee(reviews)
    is_comparing, block, content = True, [], b""
    for answer in model.stream(asked):
        record = writer(answer)
        if is_comparing and (kept := _keep_or_cut(output, record, foreign)) is not None:
            record = kept
        elif is_comparing:
            is_comparing = False
            progress.beside.touch(0o600)
            progress.beside.write_bytes(b"")
        block, content = [*block, next(given)], content + record
        if len(block) == _BLOCK:
            lines.append(progress.line(block, content))
            block, content = [], b""
        if not is_comparing:
            yield record
            if lines:
                with progress.beside.open("ab") as sidecar:
                    sidecar.writelines(lines)
                lines = []
    if is_comparing and output.read(1):
        raise foreign


def _keep_or_cut(output: IO[bytes], record: bytes, foreign: InputError) -> bytes | None:
    """The output's own copy of its next record. None where it ends before that: a torn start is cut off."""
    start, breaks = output.tell(), record.count(b"\n")
    old = b"".join(output.readline(2 * len(record)) for _ in range(breaks))
    if old.count(b"\n") == breaks:
        if not _are_alike(old, record):
            raise foreign
        return old
    # A crash leaves zeros.
    has_more = any(part.strip(b"\0") for part in iter(lambda: output.read(1 << 20), b""))
    if has_more or not _is_start(old.rstrip(b"\0"), record):
        raise foreign
    output.truncate(output.seek(start))
    return None


def _are_alike(old: bytes, new: bytes) -> bool:
    ours, theirs = _DECIMALS.split(old), _DECIMALS.split(new)
    gaps = (abs(float(one) - float(other)) for one, other in zip(ours[1::2], theirs[1::2], strict=True))
    return ours[::2] == theirs[::2] and all(gap < _CONFIDENCE_SLACK for gap in gaps)


def _is_start(old: bytes, new: bytes) -> bool:
    return re.sub(rb"\.\d*", b".", new).startswith(re.sub(rb"\.\d*", b".", old))
