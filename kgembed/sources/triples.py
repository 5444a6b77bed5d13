"""Any other graph: a file of triples, or a folder of splits, plain or in OpenKE's or Wikidata5M's layout."""

import re
from collections.abc import Sequence
from pathlib import Path

from kgembed.common.errors import InputError, choose
from kgembed.common.store import PathLike
from kgembed.common.textfiles import UTF8, TextFile, read_any_size
from kgembed.graph import Graph
from kgembed.sources.source import RDF_ENDINGS, Source

_SPLIT_NAMES = {
    "train": {"train", "training", "train2id"},
    "valid": {"valid", "validation", "val", "dev", "valid2id"},
    "test": {"test", "testing", "test2id"},
}
_OPENKE_FILES = {"entity ids": "entity2id", "relation ids": "relation2id"}
_WIKIDATA5M_FILES = {"aliases": "wikidata5m_entity", "descriptions": "wikidata5m_text"}


def source(
    path: PathLike,
    columns: str | Sequence[str | int] | None = None,
    encoding: str = UTF8,
    input_format: str | None = None,
) -> Source:
    listed = columns.split(",") if isinstance(columns, str) else columns
    asked = None if listed is None else [str(column).strip() for column in listed]
    if asked is not None and (len(asked) != 3 or not all(asked)):
        raise InputError("--columns takes those of head, relation and tail, as in 1,3,2 or from,type,to.")
    if input_format:
        input_format = RDF_ENDINGS.get(input_format.lower(), input_format)
        input_format = choose(
            "input format", input_format, dict.fromkeys(["csv", "tsv", *RDF_ENDINGS.values()])
        )
    paths = _find_files(Path(path)) if path != "-" and Path(path).is_dir() else {"train": path}
    files = {role: TextFile.read(file, encoding, input_format, read_any_size) for role, file in paths.items()}
    inputs = [file.as_input(role) for role, file in files.items()]

    def read() -> Graph:
        from kgembed.sources.numbering import read_graph  # not needed when the artifact is stored already

        return read_graph(files, asked)

    name = "stdin" if path == "-" else _stem(Path(path).resolve())
    return Source(name, inputs, read, config={"source": "triples"} | ({"columns": asked} if asked else {}))


def _stem(path: Path) -> str:
    return path.name.partition(".")[0].lower()


def _find_files(folder: Path) -> dict[str, PathLike]:
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file() and ".tar" not in path.suffixes)
    # Wikidata5M has two sets of splits. The inductive one tests entities that get no trained vector.
    files = [path for path in files if "_inductive_" not in path.name] or files
    found: dict[str, PathLike] = {}
    for split, names in _SPLIT_NAMES.items():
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
