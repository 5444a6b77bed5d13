"""Any graph, from one file of triples or a folder with train, valid and test files."""

import logging
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from kgembed.errors import InputError
from kgembed.graph import ENTITIES, RELATIONS, SPLITS, WORDS, Graph, distinct, table
from kgembed.lexicon import normalise
from kgembed.sources.source import Source
from kgembed.store import PathLike
from kgembed.textfiles import TextFile

log = logging.getLogger(__name__)

_SPLIT_NAMES = {
    "train": {"train", "training"},
    "valid": {"valid", "validation", "val", "dev"},
    "test": {"test", "testing"},
}


def source(path: PathLike) -> Source:
    paths = _split_files(Path(path)) if path != "-" and Path(path).is_dir() else {"train": path}
    files = {split: TextFile.read(file) for split, file in paths.items()}
    inputs = [file.as_input(split) for split, file in files.items()]
    name = "stdin" if path == "-" else Path(path).absolute().stem
    return Source(name, inputs, lambda: _read(files), config={"source": "triples"})


def _split_files(folder: Path) -> dict[str, PathLike]:
    files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
    found: dict[str, PathLike] = {}
    for split, names in _SPLIT_NAMES.items():
        # "train.txt" wins over "train_negatives.txt"; "movies_train.txt" serves where it stands alone.
        matches = [path for path in files if path.stem.lower() in names] or [
            path for path in files if names & set(re.split(r"[\W_]", path.name.lower()))
        ]
        if len(matches) > 1:
            listed = " and ".join(path.name for path in matches)
            raise InputError(f"{folder}: {listed} could each be the {split} file. Keep one in the folder.")
        if matches:
            found[split] = matches[0]
    if "train" not in found:
        raise InputError(f"{folder} has no train file. Name the files train.txt, valid.txt and test.txt.")
    return found


def _number(names: pa.ChunkedArray) -> tuple[pa.Array, np.typing.NDArray[np.int64]]:
    """The distinct names, sorted, and the place of each given name among them."""
    import pyarrow.compute as pc

    known = pc.unique(names).sort()
    return known, pc.index_in(names, value_set=known).to_numpy().astype(np.int64)


def _read(files: dict[str, TextFile]) -> Graph:
    from kgembed.sources.delimited import read_rows  # not needed when the artifact is stored already

    parts = {split: read_rows(file) for split, file in files.items()}
    for split, part in parts.items():
        if not part.num_rows:
            raise InputError(
                f"{files[split].name}: it has a header and no triples. Add some, or remove the file."
            )
    rows = pa.concat_tables(parts.values())
    entities, ends = _number(pa.chunked_array(rows["head"].chunks + rows["tail"].chunks))
    relations, relation_rows = _number(rows["relation"])
    triples = np.stack([ends[: rows.num_rows], relation_rows, ends[rows.num_rows :]], axis=1)

    bounds = np.cumsum([part.num_rows for part in parts.values()])
    given = dict(zip(parts, np.split(triples, bounds[:-1]), strict=True))
    splits = {split: distinct(given.get(split, triples[:0])) for split in SPLITS}
    if len(parts) > 1 and (shared := sum(map(len, splits.values())) - len(distinct(triples))):
        log.warning("%d triples stand in more than one split, which flatters the scores.", shared)

    words = [normalise(name) for name in entities.to_pylist()]
    _report_look_alikes(entities, words)
    _report_look_alikes(relations, [normalise(name) for name in relations.to_pylist()])
    return Graph(
        entities=table(ENTITIES, id=entities),
        relations=table(RELATIONS, id=relations, links_words=np.zeros(len(relations), dtype=bool)),
        words=table(WORDS, word=words, entity=np.arange(len(words))),
        splits=splits,
    )


def _report_look_alikes(names: pa.Array, words: list[str]) -> None:
    """Only the user knows whether "Apple" and "apple" are one thing."""
    alike = [word for word, count in Counter(words).items() if count > 1]
    if alike:
        examples = [name for name, word in zip(names.to_pylist(), words, strict=True) if word == alike[0]]
        log.warning(
            "Names that differ only in case or spacing are kept apart, such as %r and %r (%d in all). "
            "Spell them alike if they mean the same.",
            *examples[:2],
            len(alike),
        )
