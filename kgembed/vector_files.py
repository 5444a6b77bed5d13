"""Other tools' files of vectors: TSV, word2vec, NumPy, Parquet and OpenKE's."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgembed import streams
from kgembed.errors import InputError
from kgembed.sources import openke
from kgembed.textfiles import TextFile, decode, split_lines
from kgembed.vectors import Matrix

_ROWS_AT_A_TIME = 8192
_WORD2VEC_HEADER = re.compile(rb"(\d{1,12}) (\d{1,6}) *\r?\n")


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
    chunks = (
        (ids[at : at + _ROWS_AT_A_TIME], pa.array(matrix[at : at + _ROWS_AT_A_TIME].ravel()))
        for at in range(0, len(ids), _ROWS_AT_A_TIME)
    )
    if format == "npy":
        np.save(file, matrix, allow_pickle=False)
    elif format == "parquet":
        schema = pa.schema({"id": pa.string(), "vector": pa.list_(pa.float32())})
        with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
            for names, numbers in chunks:
                writer.write_table(pa.table([names, _as_lists(numbers, dim)], schema=schema))
    else:
        separator = "\t" if format == "tsv" else " "
        if format == "word2vec":
            file.write(f"{len(ids)} {dim}\n".encode())
        for names, numbers in chunks:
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
        if content.startswith(b"PAR1"):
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
    return _read_lines(content.removeprefix(b"\xef\xbb\xbf"), file.name)


def _read_openke(content: bytes, name: str, ids: list[str], dim: int | None) -> tuple[list[str], Matrix]:
    dim = dim or max(1, round(len(content) / (4 * max(1, len(ids)))))
    if len(content) != 4 * len(ids) * dim:
        raise InputError(
            f"{name}: expected {4 * len(ids) * dim} bytes for {len(ids)} entities of width {dim}, "
            f"found {len(content)}. Check that the file is whole, and that entity2id.txt and --dim fit it."
        )
    return ids, np.frombuffer(content, "<f4").reshape(len(ids), dim)


def _read_lines(content: bytes, name: str) -> tuple[list[str], Matrix]:
    """An id and its numbers on each line, as in TSV, GloVe and word2vec; or word2vec's binary form."""
    header = _WORD2VEC_HEADER.match(content)
    start = header.end() if header else 0
    if header and not re.match(
        rb"\S+( [-+.\deE]+){%d} *\r?(\n|$)" % int(header[2]), content[start : start + 1_000_000]
    ):
        entries = _binary_entries(content, start, int(header[2]), name)
    else:
        entries = _text_entries(content, int(header[2]) if header else None, name)
    rows = list(entries)
    if not rows or (header and len(rows) != int(header[1])):
        expected = int(header[1]) if header else "some"
        raise InputError(
            f"{name}: expected {expected} vectors, found {len(rows)}. Check that the file is whole."
        )
    return [identifier for identifier, _ in rows], np.stack([vector for _, vector in rows])


def _text_entries(content: bytes, dim: int | None, name: str) -> Iterator[tuple[str, Matrix]]:
    separator = None
    has_header = dim is not None
    lines = chain.from_iterable(map(bytes.splitlines, io.BytesIO(content)))  # lazily, for the file is large
    for number, encoded in enumerate(lines, start=1):
        line = decode(encoded, name, number)
        if not line.strip() or (has_header and number == 1):
            continue
        separator = separator or ("\t" if "\t" in line else " ")
        line = line.rstrip("\t ")
        dim = dim or line.count(separator)
        identifier, *numbers = line.split(separator)
        try:
            vector = np.array(numbers, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, dtype=np.float32)
        if len(vector) != dim or not dim:
            raise InputError(
                f"{name}:{number}: expected an id and {dim or 'its'} numbers, separated by tabs or spaces."
            )
        yield identifier, vector


def _binary_entries(content: bytes, at: int, dim: int, name: str) -> Iterator[tuple[str, Matrix]]:
    while (space := content.find(b" ", at)) >= 0 and space + 4 * dim < len(content):
        yield decode(content[at:space].lstrip(b"\n"), name), np.frombuffer(content, "<f4", dim, space + 1)
        at = space + 1 + 4 * dim
