"""Any other graph: a file of triples, or a folder of splits, plain or in OpenKE's or Wikidata5M's layout."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from kgembed.common.errors import InputError, choose
from kgembed.common.store import PathLike, is_path
from kgembed.common.textfiles import UTF8, TextFile, read_any_size
from kgembed.graph import Graph
from kgembed.sources import entity_table
from kgembed.sources.source import RDF_ENDINGS, SPLIT_NAMES, Columns, GraphLike, Source

_OPENKE_FILES = {"entity ids": "entity2id", "relation ids": "relation2id"}
_WIKIDATA5M_FILES = {"aliases": "wikidata5m_entity", "descriptions": "wikidata5m_text"}


def source(
    path: GraphLike,
    columns: Columns = None,
    encoding: str = UTF8,
    input_format: str | None = None,
    entities: Any = None,
) -> Source:
    """`entities` is a table of their labels, types and descriptions."""
    asked = _listed(columns)
    described = None if entities is None else entity_table.read(entities, encoding)
    plain = _from_files(path, asked, encoding, input_format) if is_path(path) else _from_memory(path, asked)
    if described is None:
        return plain
    return replace(
        plain,
        inputs=[*plain.inputs, described.as_input()],
        read=lambda: entity_table.annotate(plain.read(), described),
    )


def read_by_name(
    path: GraphLike,
    columns: Columns,
    encoding: str,
    input_format: str | None,
    is_relation: Callable[[str], bool],
) -> dict[str, pa.Table]:
    """Triples about a graph that is known, by split. A single file or frame counts as `train`."""
    from kgembed.sources import frames, numbering

    if not is_path(path):
        return frames.read_splits(path, _listed(columns), is_checked=False).parts
    files = numbering.unpacked(_open(path, encoding, input_format))
    return numbering.read_parts(files, _listed(columns), {}, is_relation)


def _listed(columns: Columns) -> list[str] | None:
    listed = columns.split(",") if isinstance(columns, str) else columns
    asked = None if listed is None else [str(column).strip() for column in listed]
    if asked is not None and (len(asked) != 3 or not all(asked)):
        raise InputError("--columns takes those of head, relation and tail, as in 1,3,2 or from,type,to.")
    return asked


def _open(path: PathLike, encoding: str, input_format: str | None) -> dict[str, TextFile]:
    if input_format:
        input_format = RDF_ENDINGS.get(input_format.lower(), input_format)
        input_format = choose(
            "input format", input_format, dict.fromkeys(["csv", "tsv", *RDF_ENDINGS.values()])
        )
    paths = _find_files(Path(path)) if path != "-" and Path(path).is_dir() else {"train": path}
    return {role: TextFile.read(file, encoding, input_format, read_any_size) for role, file in paths.items()}


def _from_files(path: PathLike, asked: list[str] | None, encoding: str, input_format: str | None) -> Source:
    files = _open(path, encoding, input_format)
    inputs = [file.as_input(role) for role, file in files.items()]

    def read() -> Graph:
        from kgembed.sources.numbering import read_graph  # not needed when the artifact is stored already

        return read_graph(files, asked)

    name = "stdin" if path == "-" else _stem(Path(path).resolve())
    return Source(name, inputs, read, config={"source": "triples"} | ({"columns": asked} if asked else {}))


def _from_memory(given: GraphLike, asked: list[str] | None) -> Source:
    from kgembed.sources import frames, numbering

    splits = frames.read_splits(given, asked)

    def read() -> Graph:
        return numbering.named_by_ids(numbering.number(splits.parts, splits.entities, splits.relations))

    return Source(type(given).__name__.lower(), splits.as_inputs(), read, config={"source": "memory"})


def _stem(path: Path) -> str:
    return path.name.partition(".")[0].lower()


def _find_files(folder: Path) -> dict[str, PathLike]:
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file() and ".tar" not in path.suffixes)
    # Wikidata5M has two sets of splits. The inductive one tests entities that get no trained vector.
    files = [path for path in files if "_inductive_" not in path.name] or files
    found: dict[str, PathLike] = {}
    for split, names in SPLIT_NAMES.items():
        # "train.txt" wins over "train_negatives.txt"; "movies_train.txt" serves where it stands alone.
        matches = [path for path in files if _stem(path) in names] or [
            path for path in files if names & set(re.split(r"[\W_]", path.name.lower()))
        ]
        if len(matches) > 1:  # OpenKE's folders may have the triples both by name and by number
            matches = [path for path in matches if not _stem(path).endswith("2id")] or matches
        if len(matches) > 1:
            listed = " and ".join(path.name for path in matches)
            raise InputError(f"{folder}: {listed} could each be the {split} file. Keep one in the folder.")
        if matches:
            found[split] = matches[0]
    if "train" not in found:
        raise InputError(f"{folder} has no train file. Name the files train.txt, valid.txt and test.txt.")

    by_stem = {_stem(path): path for path in files}
    if any(_stem(Path(path)).endswith("2id") for path in found.values()):
        found |= {role: by_stem.get(stem, folder / f"{stem}.txt") for role, stem in _OPENKE_FILES.items()}
    return found | {role: by_stem[stem] for role, stem in _WIKIDATA5M_FILES.items() if stem in by_stem}
