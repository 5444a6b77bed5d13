"""Large inputs, plain or compressed, read in blocks of whole lines."""

import bz2
import io
import os
import unicodedata
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import xxhash

from kgembed.common.errors import InputError
from kgembed.common.progress import progress
from kgembed.common.textfiles import LONGEST_LINE, TextFile, decode

BLOCK_BYTES = 8 << 20
_PIECE_BYTES = 32 << 10  # a read that meets a fault loses all that it had unpacked, so such reads are small
DUMP_HASH = xxhash.xxh3_128  # SHA-256 would take a fifth of an extraction's time


class CutOff(InputError):
    """Compressed data that ends early, or is damaged."""


def hashed(stream: IO[bytes], digest: Any) -> Iterator[bytes]:
    """The blocks of a stream that cannot be read twice, added to `digest` as they are read."""
    while block := stream.read(1 << 20):
        digest.update(block)
        yield block


def _decompressed(stream: io.BufferedReader) -> Any:
    magic = stream.peek(10)
    if magic.startswith(b"\x1f\x8b"):
        from isal import igzip

        return igzip.open(stream)
    if magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
        if not stream.seekable():  # unpacking on all cores needs to jump between the blocks
            return bz2.open(stream)
        import indexed_bzip2

        return indexed_bzip2.open(stream, parallelization=os.cpu_count() or 1)
    return stream


def _position(stream: io.BufferedReader, content: Any) -> int:
    """In the file's own bytes. The parallel bzip2 reader does not move the stream, and counts in bits."""
    return content.tell_compressed() // 8 if hasattr(content, "tell_compressed") else stream.tell()


def blocks(stream: io.BufferedReader, name: str) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines, each with the number of its first line. Gzip and bzip2 are unpacked."""
    from isal import isal_zlib

    damage: tuple[Any, ...] = (EOFError, OSError, RuntimeError, ValueError, isal_zlib.error)
    line, pieces, size, fault = 1, [b""], 0, None
    start = position = stream.tell() if stream.seekable() else 0
    total = stream.seek(0, os.SEEK_END) - stream.seek(start) if stream.seekable() else None
    with _decompressed(stream) as content, progress(f"Reading {name}", total, "B") as advance:
        piece_bytes = BLOCK_BYTES if content is stream else _PIECE_BYTES
        while True:
            try:
                piece = content.read1(piece_bytes)
            except damage as error:
                if getattr(error, "errno", None):  # the disk's fault, not the data's
                    raise
                piece, fault = b"", error
            size += len(piece)
            end = piece.rfind(b"\n") + 1 if size >= BLOCK_BYTES else 0
            if piece and not end:
                if size > BLOCK_BYTES + LONGEST_LINE:
                    place = line + sum(earlier.count(b"\n") for earlier in pieces)
                    raise InputError(f"{name}:{place}: this line is over 64 MiB. Write one entry a line.")
                pieces.append(piece)
                continue
            block = b"".join([*pieces, memoryview(piece)[:end]])
            # A pipe has no known end, so there the unpacked bytes are counted.
            reached = _position(stream, content) if total else position + len(block)
            advance(reached - position)
            position = reached
            if block:
                yield line, block
            if fault:
                raise CutOff(f"{name}: its compressed data is cut off or damaged. Fetch it again.") from fault
            if not piece:
                return
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # faster than `count`
            pieces, size = [piece[end:]], len(piece) - end


def unpacked_text(file: TextFile) -> str:
    """For a file of names. An accent is one name, however it was typed."""
    return unicodedata.normalize("NFC", decode(unpack(file.content, file.name), file.name, file.encoding))


def unpack(content: bytes, name: str) -> bytes:
    """A whole file's content, unpacked if it is compressed."""
    if not content.startswith((b"\x1f\x8b", b"BZh")):
        return content
    return b"".join(block for _, block in blocks(io.BufferedReader(io.BytesIO(content)), name))
