"""Triples that are in memory: a DataFrame, rows, PyKEEN's `TriplesFactory` or `Dataset`, or their splits."""

import hashlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kgembed.common.errors import InputError
from kgembed.common.store import Input
from kgembed.graph import SPLITS
from kgembed.sources import delimited
from kgembed.sources.source import SPLIT_NAMES

_PYKEEN_COLUMNS = ["head_label", "relation_label", "tail_label"]
_NOTHING = pa.scalar("", pa.large_string())


@dataclass(frozen=True)
class Splits:
    parts: dict[str, pa.Table]  # head, relation and tail, as strings
    # A factory's names, in the order of its ids, which the vectors' rows keep.
    entities: pa.Array | None = None
    relations: pa.Array | None = None

    def as_inputs(self) -> list[Input]:
        names = (pa.chunked_array([own]) for own in (self.entities, self.relations))
        inputs = [_hashed(split, part.columns) for split, part in self.parts.items()]
        return inputs + ([_hashed("ids", names)] if self.entities else [])


def _hashed(role: str, columns: Iterable[pa.ChunkedArray]) -> Input:
    """By the strings alone, however they lie in memory."""
    digest = hashlib.sha256()
    for column in columns:
        texts = column.cast(pa.large_string()).combine_chunks()
        whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(texts)], texts), _NOTHING)
        digest.update(np.append(len(texts), pc.binary_length(texts).to_numpy()).tobytes())
        digest.update(whole[0].as_buffer())
    return Input(role, "memory", digest.hexdigest())


def _is_pykeens(value: object, module: str, name: str) -> bool:
    """Whoever has such an object has imported its module, so a DataFrame does not wait for PyKEEN."""
    return isinstance(value, getattr(sys.modules.get(f"pykeen.{module}"), name, ()))


def read_splits(given: Any, columns: Sequence[str] | None, is_checked: bool = True) -> Splits:
    if _is_pykeens(given, "datasets.base", "Dataset"):
        given = {"train": given.training, "valid": given.validation, "test": given.testing}
    named = given if isinstance(given, Mapping) else {"train": given}
    split_of = {name: split for split, names in SPLIT_NAMES.items() for name in names}
    splits = {split_of.get(name): part for name, part in named.items() if part is not None}
    if None in splits or "train" not in splits or len(splits) < sum(p is not None for p in named.values()):
        raise InputError(f"Name the splits train, valid and test, not {', '.join(map(str, named))}.")

    parts, names = {}, (None, None)
    for split in filter(splits.__contains__, SPLITS):
        part = splits[split]
        if not _is_pykeens(part, "triples", "CoreTriplesFactory"):
            place = f"The {split} frame" if len(splits) > 1 else "The frame"
            parts[split] = _from_frame(as_frame(part), columns, is_checked and split == "train", place)
            continue
        if columns:
            raise InputError("A TriplesFactory has no columns to choose. Leave `columns` out.")
        entities = _names(getattr(part, "entity_to_id", {}), part.num_entities)
        relations = _names(getattr(part, "relation_to_id", {}), part.real_num_relations)
        heads, links, tails = part.mapped_triples.cpu().numpy().T
        ends = [entities.take(heads), relations.take(links), entities.take(tails)]
        parts[split] = pa.table(ends, names=delimited.COLUMNS)
        names = (entities, relations) if split == "train" else names
    if not parts["train"].num_rows:
        raise InputError("There are no triples in what was given.")
    return Splits(parts, *names)


def _names(ids: Mapping[Any, int], count: int) -> pa.Array:
    """An id without a label is named by its number."""
    labels = {number: label for label, number in ids.items()}
    names = [str(labels.get(number, number)) for number in range(max(count, max(labels, default=-1) + 1))]
    if len(set(names)) < len(names):
        raise InputError("Two ids of the TriplesFactory have one name. Give each id a label of its own.")
    return pa.array(names, pa.string())


def as_frame(rows: Any) -> pd.DataFrame:
    try:
        return rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, dtype=object)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read a table from this {type(rows).__name__}. Give a path, a DataFrame or rows."
        ) from error


def as_strings(values: "pd.Series[Any]") -> pa.ChunkedArray:
    """As a file's cells are read: trimmed, in Unicode form NFC, and empty where a value is missing."""
    values = values.infer_objects()
    if values.dtype.kind == "f":  # one missing value makes pandas hold the id 7 as 7.0
        values = values.convert_dtypes()
    codes, distinct = pd.factorize(values.astype("string").fillna(""))
    texts = pa.array(distinct.str.strip().str.normalize("NFC").tolist(), pa.string())
    return pa.chunked_array([texts.take(codes)])


def _from_frame(frame: pd.DataFrame, asked: Sequence[str] | None, is_checked: bool, place: str) -> pa.Table:
    if not len(frame):
        return pa.table(dict.fromkeys(delimited.COLUMNS, pa.array([], pa.string())))
    names = [str(name) for name in frame.columns]
    sample = [[str(cell) for cell in row] for row in frame.head(1000).itertuples(index=False)]
    is_pykeens = not asked and set(_PYKEEN_COLUMNS) <= set(names)
    if is_pykeens and pd.api.types.is_numeric_dtype(frame.get("head_id", pd.Series([0]))):
        positions = [*map(names.index, _PYKEEN_COLUMNS)]  # its ids are only row numbers
    else:
        positions = delimited.frame_positions(names, sample, asked, place)
    columns = [as_strings(frame.iloc[:, at]) for at in positions]
    for at, column in zip(positions, columns, strict=True):
        if (row := pc.index(column, "").as_py()) >= 0:
            raise InputError(
                f"{place}: row {frame.index[row]} has no value in the column {names[at]!r}. Fill or drop it. "
                "If pandas took a name such as NA for a gap, read the file with keep_default_na=False."
            )
    triples = pa.table(columns, names=delimited.COLUMNS)
    delimited.accept(triples, positions, names, is_checked and asked is None, place)
    return triples
