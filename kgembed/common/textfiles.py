"""Text files, read once and decoded in one encoding."""

import hashlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from kgembed.common.errors import InputError
from kgembed.common.store import Input, PathLike, hash_json

UTF8 = "utf-8"
HEAD = 1 << 18  # the bytes or characters at a file's start that show its format
LONGEST_LINE = 64 << 20  # bytes; Wikidata's largest entities take a few MB
LONGEST_TEXT = 1 << 24  # characters of a line or a field that is streamed
_LARGEST_WHOLE = 512 << 20
_UNDECODED = re.compile("[\udc80-\udcff]")  # in text that was read with "surrogateescape"


def require_encoding(encoding: str) -> None:
    try:
        b"text".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InputError(f"Unknown --encoding {encoding!r}. Give one such as cp1252 or utf-16.") from None


def _not_text(place: str, encoding: str | None) -> InputError:
    """An `encoding` of None is UTF-8, for a file that no --encoding applies to."""
    option = "Give the file's --encoding, such as cp1252 (Excel on Windows) or utf-16, or save"
    fix = f"{option if encoding else 'Save'} it as UTF-8."
    return InputError(f"{place}: this is not {(encoding or UTF8).upper()} text. {fix}")


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    """The text, without a byte-order mark."""
    try:
        text = content.decode(encoding or UTF8)
    except UnicodeDecodeError as error:
        line = 1 + content.count(b"\n", 0, error.start)
        raise _not_text(f"{name}:{line}", encoding) from error
    if "\0" in text:
        raise _not_text(name, encoding)
    return text.removeprefix("\ufeff")


def lines(stream: IO[bytes], name: str, encoding: str | None, longest: int = LONGEST_TEXT) -> Iterator[str]:
    """As `decode`, a line at a time. Each keeps its line end."""
    text, number = io.TextIOWrapper(stream, encoding or UTF8, "surrogateescape", newline=""), 0
    try:
        for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), start=1):
            # UTF-16 without its mark is valid UTF-8, with a zero in every other place.
            if (number == 1 and "\0" in line[:16]) or (not line.isascii() and _UNDECODED.search(line)):
                raise _not_text(f"{name}:{number}", encoding)
            if len(line) > longest:
                raise InputError(f"{name}:{number}: this line has over {longest:,} characters. Divide it.")
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError as error:
        raise _not_text(f"{name}:{number + 1}", encoding) from error


class _Joined(io.RawIOBase):
    """Blocks of bytes, as one stream."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block = filter(None, blocks), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._block.readinto(buffer)):
            self._block = io.BytesIO(next(self._blocks, b""))
        return count or self._block.readinto(buffer)


def as_stream(blocks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Joined(blocks))


def open_input(path: PathLike) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb")


def name_of(path: PathLike) -> str:
    return "stdin" if path == "-" else str(path)


def suffix_of(name: str) -> str:
    """In lower case, without its dot, and without a .gz or .bz2 after it."""
    return Path(re.sub(r"\.(gz|bz2)$", "", name.lower())).suffix[1:]


def read_whole(stream: IO[bytes], name: str) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(1 << 20):
        if content.write(piece) and content.tell() > _LARGEST_WHOLE:
            raise InputError(f"{name}: it is read whole, and has over 512 MiB. Divide it into several files.")
    return content.getvalue()


def read_any_size(stream: IO[bytes], name: str) -> bytes:
    """For a graph or its vectors. A pipe or a device may never end, so there a line's length is bounded."""
    if Path(name).is_file():
        return stream.read()
    content, unbroken = io.BytesIO(), 0
    while piece := stream.read(1 << 20):
        content.write(piece)
        unbroken = 0 if b"\n" in piece or b"\r" in piece else unbroken + len(piece)
        if unbroken > LONGEST_LINE:
            raise InputError(f"{name}: it has a line of over 64 MiB. Write one entry a line.")
    return content.getvalue()


@dataclass(frozen=True)
class TextFile:
    """A file's bytes. They are read once, so a pipe works too, and the hash is of what is parsed."""

    name: str
    content: bytes
    encoding: str | None = None
    format: str | None = None  # --input-format

    @classmethod
    def read(
        cls,
        path: PathLike,
        encoding: str | None = None,
        format: str | None = None,
        reader: Callable[[IO[bytes], str], bytes] = read_whole,
    ) -> "TextFile":
        require_encoding(encoding or UTF8)
        try:
            with open_input(path) as stream:
                return cls(name_of(path), reader(stream, name_of(path)), encoding, format)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Give the path of a readable file.") from error

    def text(self) -> str:
        return decode(self.content, self.name, self.encoding)

    def as_input(self, role: str) -> Input:
        digest = hashlib.sha256(self.content).hexdigest()
        if self.format or self.encoding not in (None, UTF8):  # the same bytes then give other data
            digest = hash_json([digest, self.encoding, self.format])
        return Input(role, Path(self.name).name, digest)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    return re.split(r"\r\n|\r|\n", text)
