"""Telling a file's format from its content, whatever it is named."""

import io
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any

from absa.data import columns, delimited, huliu, jsonl, semeval, sheets, table, three_line, tokenised
from absa.data.reading import Reading, lines
from absa.data.records import Review
from kgembed import InputError, store, textfiles

_HEAD = 1 << 18  # bytes
_JSON_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\{[ \t]*[^\s]")
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|!|(?s:.*)<sentence\b|sentence)|(\xff\xfe|\xfe\xff)?[\s\0]*<\0")
_HULIU_LINE = re.compile(r"(.*[\]}][ ,]*)##(?!#)|##[^#\s]")
_GZIP, _ZIP, _PARQUET, _XLS = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"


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


def stream_file(path: store.PathLike, reading: Reading | None = None) -> Iterator[Review]:
    """`-` is standard input."""
    with textfiles.open_input(path) as stream:
        yield from read_stream(stream, "stdin" if path == "-" else str(path), reading or Reading())


def read_file(file: textfiles.TextFile) -> list[Review]:
    return list(read_stream(io.BytesIO(file.content), file.name, Reading()))


def _whole(stream: IO[bytes], name: str) -> textfiles.TextFile:
    return textfiles.TextFile(name, textfiles.read_whole(stream, name))


def _with_head(stream: Any) -> tuple[bytes, io.BufferedReader]:
    """The first bytes, and the stream from its start again, also where it is a pipe."""
    head = stream.readline(_HEAD)
    if not _JSON_LINE.match(head):  # records may come slowly, and are not waited for
        head += stream.read(_HEAD)
    return head, io.BufferedReader(_Joined(chain([head], iter(lambda: stream.read1(_HEAD), b""))))


def read_stream(stream: IO[bytes], name: str, reading: Reading) -> Iterator[Review]:
    """JSON Lines, tables and plain text are read as they are needed, and the other formats whole."""
    head, rewound = _with_head(stream)
    if head.startswith(_GZIP):
        from kgembed import streams

        stream = io.BufferedReader(_Joined(block for _, block in streams.blocks(rewound, name)))
        head, rewound = _with_head(stream)
    if head.startswith((_ZIP, _XLS)) or (head.startswith(_PARQUET) and b"\0" in head):
        return _read_binary(
            head, stream if stream.seekable() else io.BytesIO(_whole(rewound, name).content), name, reading
        )
    if _XML.match(head):
        return iter(semeval.read(_whole(rewound, name)))
    if b"\0" in head.lstrip(b"\r\n")[:16]:
        raise InputError(f"{name}:1: {textfiles.NOT_UTF8}")
    text = io.TextIOWrapper(rewound, "utf-8-sig", "surrogateescape", newline="")
    first_lines = head.splitlines()[: textfiles.HEAD_LINES]
    if _JSON_LINE.match(head) or 2 * sum(line.startswith(b'{"') for line in first_lines) > len(first_lines):
        return jsonl.read_lines(lines(text, name), name, reading)

    start = head.decode("utf-8-sig", "replace")
    if re.match(r'\s*(\{|\[\s*["{\]])', start):
        return jsonl.read_list(_whole(rewound, name), reading)
    first_rows = delimited.Head(start)
    layout = first_rows.named_layout(reading.text_column)
    if not layout and (read := _research_reader(start)):
        return iter(read(_whole(rewound, name)))
    if not start.strip() and (not start or not reading.takes_raw_text):
        return iter(())
    layout = layout or first_rows.guessed_layout(name, reading.text_column)
    return _read_sheet(delimited.read(lines(text, name), layout, name, reading), reading)


def _read_binary(head: bytes, stream: IO[bytes], name: str, reading: Reading) -> Iterator[Review]:
    is_archive = head.startswith(_ZIP) and not sheets.is_workbook(stream, name)
    stream.seek(0)
    if is_archive:
        return iter(huliu.read_archive(textfiles.TextFile(name, stream.read())))
    if head.startswith(_PARQUET):
        return _read_sheet(sheets.read_parquet(stream, name, reading), reading)
    return _read_sheet(sheets.read_workbook(stream, name, reading), reading)


def _research_reader(start: str) -> Callable[[textfiles.TextFile], list[Review]] | None:
    head = [line for line in textfiles.head_lines(start) if line.strip()]
    if not head:
        return None
    if three_line.MARKER in head[0]:
        return three_line.read
    if "####" in head[0] and tokenised.ASTE_LINE.match(head[0]):
        return tokenised.read_aste
    if tokenised.PYABSA_LINE.fullmatch(head[0]) and len(head[0].split()) == 3:
        return tokenised.read_pyabsa
    if any(map(_HULIU_LINE.match, head)):
        return huliu.read
    marked = sum(any(map(tokenised.KGAN_MARK.fullmatch, line.split())) for line in head)
    return tokenised.read_kgan if 2 * marked >= len(head) else None


def _read_sheet(sheet: sheets.Sheet, reading: Reading) -> Iterator[Review]:
    if reading.text_column is None and columns.labelled_columns(sheet.names):
        if known := table.predicted_columns(sheet.names):
            return table.read_predicted(sheet, known, reading)
        return table.read_labelled(sheet, reading)
    if reading.takes_raw_text or "aspects" in sheet.names:
        return table.read_raw(sheet, reading)
    raise InputError(
        f"{sheet.name}: it names no aspects. A table needs a header row with the columns text, aspect and, "
        "for training, polarity. Also read: JSON Lines records, SemEval and MAMS XML, three-line $T$ files, "
        "Hu and Liu's reviews, and the files of ARTS, KGAN, ASTE, DualGCN, PyABSA and SetFit. "
        "Unlabelled reviews are for `absa predict`."
    )
