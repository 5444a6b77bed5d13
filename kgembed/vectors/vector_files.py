"""Other tools' files of vectors: TSV, word2vec, NumPy, Parquet and OpenKE's."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgembed.common import InputError, streams
from kgembed.common.progress import progress, reading
from kgembed.common.textfiles import HEAD, LONGEST_LINE, TextFile, decode, lines, split_lines
from kgembed.sources import openke
from kgembed.vectors.table import Matrix

_ROWS_AT_A_TIME = 8192
_WORD2VEC_HEADER = re.compile(rb"(\d{1,12}) (\d{1,6}) *\r?\n")
_COUNTS = re.compile(r"\d{1,12}([\t ]\d{1,12}){1,2}")  # entities, maybe relations, and the width
_FRACTION = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)
FORMATS = ("tsv", "word2vec", "npy", "parquet")
_ENDINGS = {name: name for name in FORMATS} | {"vec": "word2vec", "w2v": "word2vec", "pq": "parquet"}
_NOT_WRITTEN = ("csv", "json", "jsonl", "xlsx", "bin", "npz", "pt", "pkl", "safetensors", "gz", "bz2", "zip")


def format_of(path: Path) -> str:
    ending = path.suffix[1:].lower()
    if ending in _NOT_WRITTEN:
        raise InputError(f"--out {path}: vectors are not written so. End it in .tsv, .vec, .npy or .parquet.")
    return _ENDINGS.get(ending, "tsv")


def ids_path(npy: Path) -> Path:
    return npy.with_suffix(".ids.txt")


def spell_ids(ids: Sequence[str], format: str) -> Sequence[str]:
    """The ids as the format can hold them. Word2vec's custom is an underscore for a space."""
    spelt = [identifier.replace(" ", "_") for identifier in ids] if format == "word2vec" else ids
    unfit = next(
        (identifier for identifier in spelt if re.search(r"[\t\r\n]", identifier)), None
    ) or repeated(spelt)
    if unfit and format != "parquet":
        raise InputError(
            f"The {format} format cannot keep the id {unfit!r} whole and distinct. Use --format parquet."
        )
    return spelt


def repeated(ids: Sequence[str]) -> str | None:
    return None if len(set(ids)) == len(ids) else Counter(ids).most_common(1)[0][0]


def _as_lists(numbers: pa.Array, dim: int) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(0, len(numbers) + 1, dim, dtype=np.int32), numbers)


def write(ids: Sequence[str], matrix: Matrix, format: str, file: IO[bytes]) -> None:
    dim = matrix.shape[1]

    def chunks() -> Iterator[tuple[Sequence[str], pa.Array]]:
        with progress("Writing", len(ids), "vectors") as advance:
            for at in range(0, len(ids), _ROWS_AT_A_TIME):
                names = ids[at : at + _ROWS_AT_A_TIME]
                yield names, pa.array(matrix[at : at + _ROWS_AT_A_TIME].ravel())
                advance(len(names))

    if format == "npy":
        np.save(file, matrix, allow_pickle=False)
    elif format == "parquet":
        schema = pa.schema({"id": pa.string(), "vector": pa.list_(pa.float32())})
        with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
            for names, numbers in chunks():
                writer.write_table(pa.table([names, _as_lists(numbers, dim)], schema=schema))
    else:
        separator = "\t" if format == "tsv" else " "
        if format == "word2vec":
            file.write(f"{len(ids)} {dim}\n".encode())
        for names, numbers in chunks():
            # Arrow writes the fewest digits that read back as the same float32.
            rows = pc.binary_join(_as_lists(numbers.cast(pa.string()), dim), separator).to_pylist()
            file.write(
                "".join(f"{name}{separator}{row}\n" for name, row in zip(names, rows, strict=True)).encode()
            )


def read(file: TextFile, ids_file: TextFile | None, dim: int | None) -> tuple[list[str], Matrix]:
    """`ids_file` names the rows of a NumPy or an OpenKE file."""
    content = streams.unpack(file.content, file.name)
    try:
        if ids_file and content.startswith(b"\x93NUMPY"):
            matrix = np.load(pa.BufferReader(content), allow_pickle=False)
            return split_lines(ids_file.text().rstrip("\r\n")), matrix.astype(np.float32)
        if ids_file:
            return _read_openke(content, file.name, openke.read_names(ids_file), dim)
        if file.format == "parquet" or content.startswith(b"PAR1"):
            rows = pq.ParquetFile(pa.BufferReader(content)).read()
            vectors = rows["vector"].cast(pa.list_(pa.float32(), len(rows["vector"][0])))
            return rows["id"].cast(pa.string()).to_pylist(), pc.list_flatten(vectors).to_numpy().reshape(
                len(vectors), -1
            )
    except InputError:
        raise
    except (
        ValueError,
        KeyError,
        IndexError,
        TypeError,
        OSError,
        SyntaxError,
        TokenError,
        pa.ArrowException,
    ) as error:
        raise InputError(
            f"{file.name} is not a table of vectors as `kgembed export` writes it ({error})."
        ) from error
    return _read_lines(replace(file, content=content.removeprefix(b"\xef\xbb\xbf")))


def _read_openke(content: bytes, name: str, ids: list[str], dim: int | None) -> tuple[list[str], Matrix]:
    dim = dim or max(1, round(len(content) / (4 * max(1, len(ids)))))
    if len(content) != 4 * len(ids) * dim:
        raise InputError(
            f"{name}: expected {4 * len(ids) * dim} bytes for {len(ids)} entities of width {dim}, "
            f"found {len(content)}. Check that the file is whole, and that entity2id.txt and --dim fit it."
        )
    return ids, np.frombuffer(content, "<f4").reshape(len(ids), dim)


def _read_lines(file: TextFile) -> tuple[list[str], Matrix]:
    """An id and its numbers on each line, as in TSV, GloVe and word2vec; or word2vec's binary form."""
    header = _WORD2VEC_HEADER.match(file.content)
    counts: list[int] = []
    if header and not re.match(
        rb"\s*[^\0\n]+?([\t ][-+.\deE]+){%d}[\t ]*\r?(\n|$)" % int(header[2]),
        file.content[header.end() : HEAD],
    ):
        rows, counts = list(_binary_entries(file, header.end(), int(header[2]))), [int(header[1])]
    else:
        with reading(f"Parsing {file.name}", io.BytesIO(file.content), len(file.content)) as stream:
            numbered = enumerate(lines(stream, file.name, file.encoding, LONGEST_LINE), start=1)
            filled = ((number, line.rstrip("\t\r\n ")) for number, line in numbered if line.strip())
            first = list(islice(filled, 10))
            if (
                first[1:]
                and _COUNTS.fullmatch(first[0][1])
                and int(first[0][1].split()[-1]) == _width(first[1:])
            ):
                counts = [*map(int, first.pop(0)[1].split()[:-1])]
            rows = list(_text_entries(chain(first, filled), _width(first), file.name))
    # PyTorch-BigGraph counts its relations apart, and may write each in both directions.
    if not rows or (counts and not counts[0] <= len(rows) <= counts[0] + 2 * sum(counts[1:])):
        fault = f"expected {sum(counts) or 'some'} vectors, found {len(rows)}"
        raise InputError(f"{file.name}: {fault}. Check that the file is whole.")
    return [identifier for identifier, _ in rows], np.stack([vector for _, vector in rows])


def _width(first: list[tuple[int, str]]) -> int:
    """The commonest count of numbers on these lines. An id may have spaces, where no tab ends it."""
    counts = Counter(line.count("\t") or line.count(" ") for _, line in first)
    return max(counts, key=lambda count: (counts[count], -count if "\t" not in first[0][1] else 0), default=0)


def _text_entries(numbered: Iterator[tuple[int, str]], dim: int, name: str) -> Iterator[tuple[str, Matrix]]:
    for number, line in numbered:
        identifier, *numbers = line.split("\t") if "\t" in line else line.rsplit(" ", dim)
        try:
            vector = np.array(numbers, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, dtype=np.float32)
        is_longer = (
            " " in identifier and "\t" not in line and _FRACTION.fullmatch(identifier.rpartition(" ")[2])
        )
        if len(vector) != dim or not dim or is_longer:
            raise InputError(
                f"{name}:{number}: expected an id and {dim or 'its'} numbers, separated by tabs or spaces."
            )
        yield identifier, vector


def _binary_entries(file: TextFile, at: int, dim: int) -> Iterator[tuple[str, Matrix]]:
    content = file.content
    while (space := content.find(b" ", at)) >= 0 and space + 4 * dim < len(content):
        word = decode(content[at:space].lstrip(b"\n"), file.name, file.encoding)
        yield word, np.frombuffer(content, "<f4", dim, space + 1)
        at = space + 1 + 4 * dim
