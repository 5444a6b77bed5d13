"""Choosing a file's reader: by --input-format, else by its name, unless its content is unmistakable."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from absa.formats import (
    delimited,
    frames,
    huliu,
    jsonl,
    semeval,
    sheets,
    table,
    three_line,
    tokenised,
    triplets,
)
from absa.formats.given import from_records
from absa.formats.reading import Reading
from absa.records import Review, with_numbered_labels
from kgembed.common import InputError, store, textfiles

_GZIP, _ZIP, _PARQUET, _XLS = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_RECORD_LINE = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(.*")?text"\s*:.*\}\s*')
_ENDINGS = {"csv": "csv", "tsv": "csv", "tab": "csv", "json": "json", "jsonl": "json", "ndjson": "json"}
_ENDINGS |= {"xml": "xml", "seg": "three-line", "atepc": "pyabsa"}


class _Research(NamedTuple):
    title: str
    share: Callable[[list[str]], float]  # of these lines that only this format would have
    read: Callable[[textfiles.TextFile], list[Review]]


_RESEARCH = {
    "three-line": _Research("three lines an example", three_line.share, three_line.read),
    "aste": _Research("ASTE's triplets", triplets.aste_share, triplets.read_aste),
    "m-absa": _Research("M-ABSA's triplets", triplets.mabsa_share, triplets.read_mabsa),
    "pyabsa": _Research("PyABSA's tagged words", tokenised.pyabsa_share, tokenised.read_pyabsa),
    "huliu": _Research("Hu and Liu's format", huliu.share, huliu.read),
    "kgan": _Research("KGAN's marked words", tokenised.kgan_share, tokenised.read_kgan),
}


# A file, a DataFrame, or records and bare texts
Data = store.PathLike | Iterable[Any]


def stream_data(data: Data, reading: Reading) -> Iterator[Review]:
    if store.is_path(data):
        return stream_file(data, reading)
    if frames.is_frame(data):
        return _labelled(table.read(frames.as_sheet(data), reading), reading)
    return from_records(data)


def stream_file(path: store.PathLike, reading: Reading | None = None) -> Iterator[Review]:
    """`-` is standard input, and a folder holds Parquet files."""
    if path != "-" and Path(path).is_dir():
        yield from table.read(sheets.read_parquet(Path(path), str(path)), reading or Reading())
        return
    with textfiles.open_input(path) as stream:
        yield from read_stream(stream, textfiles.name_of(path), reading or Reading())


def read_file(file: textfiles.TextFile) -> list[Review]:
    reading = Reading(encoding=file.encoding or textfiles.UTF8, input_format=file.format)
    return list(read_stream(io.BytesIO(file.content), file.name, reading))


def _with_head(stream: Any) -> tuple[bytes, io.BufferedReader]:
    """The first bytes, and the stream from its start again, also where it is a pipe."""
    head = stream.readline(textfiles.HEAD)
    if stream.seekable() or not _RECORD_LINE.fullmatch(head):  # records may come slowly, so none is awaited
        head += stream.read(textfiles.HEAD)
    return head, textfiles.as_stream(chain([head], iter(lambda: stream.read1(textfiles.HEAD), b"")))


def read_stream(stream: IO[bytes], name: str, reading: Reading) -> Iterator[Review]:
    """JSON Lines, tables and plain text are read as they are needed, and the other formats whole."""
    head, rewound = _with_head(stream)
    if head.startswith(_GZIP):
        from kgembed.common import streams

        stream = textfiles.as_stream(block for _, block in streams.blocks(rewound, name))
        head, rewound = _with_head(stream)
    is_parquet = reading.input_format == "parquet" or (head.startswith(_PARQUET) and b"\0" in head)
    if is_parquet or reading.input_format == "xlsx" or head.startswith((_ZIP, _XLS)):
        stream = stream if stream.seekable() else io.BytesIO(textfiles.read_whole(rewound, name))
        reviews = _read_binary(stream, name, reading, is_parquet, head.startswith(_ZIP))
    else:
        reviews = _read_text(rewound, head, name, reading)
    return _labelled(reviews, reading)


def _labelled(reviews: Iterator[Review], reading: Reading) -> Iterator[Review]:
    return reviews if reading.takes_raw_text else with_numbered_labels(reviews)  # prediction needs no labels


def _read_binary(
    stream: IO[bytes], name: str, reading: Reading, is_parquet: bool, is_zip: bool
) -> Iterator[Review]:
    is_archive = is_zip and not sheets.is_workbook(stream, name)
    stream.seek(0)
    if is_archive:
        return iter(huliu.read_archive(textfiles.TextFile(name, stream.read(), reading.encoding)))
    return table.read(
        sheets.read_parquet(stream, name) if is_parquet else sheets.read_workbook(stream, name, reading),
        reading,
    )


def _read_text(stream: IO[bytes], head: bytes, name: str, reading: Reading) -> Iterator[Review]:
    def whole() -> textfiles.TextFile:
        return textfiles.TextFile(name, textfiles.read_whole(stream, name), reading.encoding)

    start, ending = head.decode(reading.encoding, "replace").removeprefix("\ufeff"), textfiles.suffix_of(name)
    named = reading.input_format or _ENDINGS.get(ending)
    # Predictions that were cut off must not pass for plain text.
    is_labelled = not (reading.takes_raw_text and reading.may_be_cut)
    is_open = reading.input_format is None  # to what the content shows
    if named == "xml" if not is_open else semeval.is_xml(start, is_expected=named == "xml" or is_labelled):
        return iter(semeval.read(whole()))
    lines = textfiles.lines(stream, name, reading.encoding)
    if "\ufffd" in start[:-1] or "\0" in start[:16]:  # the wrong encoding is named before any other fault
        list(
            textfiles.lines(
                io.BytesIO(head[: head.rfind(b"\n")] if len(head) > 4096 else head), name, reading.encoding
            )
        )
    if named == "json" if not is_open else jsonl.is_json(start, is_expected=named == "json" or is_labelled):
        return (
            jsonl.read_document(whole(), reading)
            if jsonl.is_document(start)
            else jsonl.read_lines(lines, name, reading)
        )
    if not start.strip() and (not start or not reading.takes_raw_text):
        return iter(())

    is_declared = named in ("csv", "tsv") or (is_open and bool(reading.text_columns))
    layout = (
        delimited.find_layout(start, reading, is_declared, ending == "txt")
        if is_open or is_declared
        else None
    )
    if is_open and not (layout and layout.is_named) and not (is_declared and reading.takes_raw_text):
        named = _research_format(start, reading) or named
    if named in _RESEARCH and not (layout and layout.is_named):
        reviews = _RESEARCH[named].read(whole())
        reading.say(name, f"read as {_RESEARCH[named].title} (--input-format {named})")
        return iter(reviews)
    if not layout and named in ("json", "xml"):
        raise InputError(f"{name}: it is not {named.upper()}, as its name says. Give its --input-format.")
    if is_open and reading.takes_raw_text and named != "csv":
        reading.say(name, "read as a table" if layout else "read as plain text, with a review on each line")
    return table.read(delimited.read(lines, layout or delimited.PLAIN_TEXT, name, reading), reading)


def _research_format(start: str, reading: Reading) -> str | None:
    """Where the file may be raw reviews, nearly all lines must fit. Its reader names any that does not."""
    lines = textfiles.split_lines(start)
    lines = [
        line for line in (lines[:-1] if len(start) >= textfiles.HEAD / 4 else lines)[:3000] if line.strip()
    ]
    shares = {name: format.share(lines) for name, format in _RESEARCH.items() if lines}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= (0.9 if reading.takes_raw_text else 0.5) else None
