"""Input files of any size, drawn at random or made from copies of real ones."""

import re
from collections.abc import Iterable
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np

from absa.formats import jsonl
from absa.formats.readers import stream_file
from absa.formats.reading import Reading
from kgembed.common import tables


def read_texts(path: str | Path) -> list[str]:
    return [review.text for review in stream_file(path, Reading(takes_raw_text=True))]


def _write(path: Path, lines: Iterable[bytes]) -> Path:
    with path.open("wb") as file:
        file.writelines(lines)
    return path


def triples(path: Path, count: int, seed: int = 0) -> Path:
    """A random graph, with ten triples an entity."""
    rows = np.random.default_rng(seed).integers([count // 10, 20, count // 10], size=(count, 3))
    return _write(path, (b"e%d\tr%d\te%d\n" % tuple(row) for row in rows))


def dump(path: Path, size: float, sample: Path) -> Path:
    lines = [line.rstrip(b", \r") for line in sample.read_bytes().split(b"\n") if line.startswith(b"{")]
    parts = re.split(rb'("id":"Q|"numeric-id":)(?=\d)', b",\n".join(lines))
    with path.open("wb") as file:
        copy = 1000
        while file.tell() < size:
            # Each copy puts its own digits before every id, so it has new items, linked among themselves.
            marked = (part + b"%d" % copy if at % 2 else part for at, part in enumerate(parts))
            file.write((b",\n" if file.tell() else b"[\n") + b"".join(marked))
            copy += 1
        file.write(b"\n]\n")
    return path


def reviews(path: Path, count: int, texts: list[str]) -> Path:
    """Of 499 products and 60 months."""

    def row(at: int) -> list[str]:
        # Equal sentences share a pass, which would flatter a file of copies. Other spacing keeps them apart.
        text = texts[at % len(texts)].replace(" ", " " * (1 + at // len(texts) % 4))
        return [text, f"p{at % 499}", f"{2020 + at % 5}-{1 + at % 12:02}-01"]

    rows = chain([["text", "product", "date"]], map(row, range(count)))
    return _write(path, (tables.csv_rows([own]) for own in rows))


def first_records(path: Path, count: int, source: Path) -> Path:
    return _write(path, (jsonl.encode(review.to_record()) for review in islice(stream_file(source), count)))


def repeated_lines(path: Path, count: int, source: Path) -> Path:
    with source.open("rb") as lines:
        return _write(path, islice(cycle(lines), count))
