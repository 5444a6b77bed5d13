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


def read_up_to(stream: IO[bytes], most: int, name: str) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(1 << 20):
        if content.tell() + content.write(piece) > most:
            raise InputError(
                f"{name}: it is read whole, and has over {most >> 20:,} MiB. Divide it into several files."
            )
    return content.getvalue()


@dataclass(frozen=True)
class TextFile:
    """A file's bytes. They are read once, so a pipe works too, and the hash is of what is parsed."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: PathLike, most: int | None = None) -> "TextFile":
        name = "stdin" if path == "-" else str(path)
        try:
            with open_input(path) as stream:
                return cls(name, stream.read() if most is None else read_up_to(stream, most, name))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}. Give the path of a readable file.") from error

    def text(self) -> str:
        return decode(self.content, self.name)

    def as_input(self, role: str) -> Input:
        return Input(role, Path(self.name).name, hashlib.sha256(self.content).hexdigest())


@dataclass(frozen=True)
class Header:
    line: int  # counted from 1
    separator: str
    is_spaced: bool  # a space follows each separator
    names: list[str]
    columns: dict[str, int]  # the position of each column that we know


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


def find_header(
    text: str, spellings: Mapping[str, Collection[str]], required: Collection[str]
) -> Header | None:
    """The first row, below any title, that names every required column."""
    for number, line in enumerate(head_lines(text), start=1):
        for separator in SEPARATORS:
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator), [])]
            columns = find_columns(names, spellings)
            if all(column in columns for column in required):
                is_spaced = line.count(f"{separator} ") == len(names) - 1
                return Header(number, separator, is_spaced, names, columns)
    return None
