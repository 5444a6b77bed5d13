"""Text files as people save them: read once, decoded, and with their header row found."""

import csv
import hashlib
import io
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from kgembed.errors import InputError
from kgembed.store import Input, PathLike

SEPARATORS = "\t,;|"
HEAD_LINES = 50
NOT_UTF8 = "this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8)."
UNDECODED = re.compile("[\udc80-\udcff]")  # in text that was read with "surrogateescape"
LONGEST_LINE = 64 << 20  # bytes; Wikidata's largest entities take a few MB
_LARGEST_WHOLE = 512 << 20
_HEAD_CHARACTERS = 100_000
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=@]|\s*[+-](?![\d.]+\Z))")


def decode(content: bytes, name: str, first_line: int = 1) -> str:
    """UTF-8 bytes as text, without a byte-order mark."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = first_line + content.count(b"\n", 0, error.start)
        raise InputError(f"{name}:{line}: {NOT_UTF8}") from error
    if "\0" in text:
        raise InputError(f"{name}: {NOT_UTF8}")
    return text


def open_input(path: PathLike) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb")


def read_whole(stream: IO[bytes], name: str, is_bounded: bool = True) -> bytes:
    """A graph or its vectors may be of any size. Then only a stretch without a line end is bounded."""
    content, unbroken = io.BytesIO(), 0
    while piece := stream.read(1 << 20):
        content.write(piece)
        unbroken = 0 if b"\n" in piece or b"\r" in piece else unbroken + len(piece)
        if is_bounded and content.tell() > _LARGEST_WHOLE:
            raise InputError(f"{name}: it is read whole, and has over 512 MiB. Divide it into several files.")
        if not is_bounded and unbroken > LONGEST_LINE:
            raise InputError(f"{name}: it has a line of over 64 MiB. Write one entry a line.")
    return content.getvalue()


@dataclass(frozen=True)
class TextFile:
    """A file's bytes. They are read once, so a pipe works too, and the hash is of what is parsed."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: PathLike, is_bounded: bool = True) -> "TextFile":
        name = "stdin" if path == "-" else str(path)
        try:
            with open_input(path) as stream:
                return cls(name, read_whole(stream, name, is_bounded))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Give the path of a readable file.") from error

    def text(self) -> str:
        return decode(self.content, self.name)

    def as_input(self, role: str) -> Input:
        return Input(role, Path(self.name).name, hashlib.sha256(self.content).hexdigest())


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves form feeds and Unicode separators inside their line."""
    return re.split(r"\r\n|\r|\n", text)


def head_lines(text: str) -> list[str]:
    return split_lines(text[:_HEAD_CHARACTERS])[:HEAD_LINES]


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find_columns(names: Sequence[str], spellings: Mapping[str, Collection[str]]) -> dict[str, int]:
    """`spellings` lists each column's plain names, preferred first."""
    plain = [*map(plain_name, names)]
    return {
        column: found[0]
        for column, known in spellings.items()
        if (found := [plain.index(spelling) for spelling in known if spelling in plain])
    }


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    """For a spreadsheet. An apostrophe keeps a text that looks like a formula from being run."""
    lines = io.StringIO()
    csv.writer(lines).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return lines.getvalue().encode(errors="replace")


def from_inert(cell: str) -> str:
    """A cell as it was given to `csv_rows`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
