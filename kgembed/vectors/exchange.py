"""`kgembed export` and `kgembed import`."""

import logging
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors.numpy import save_file

from kgembed.common import outputs, store
from kgembed.common.errors import InputError, choose, require_at_least
from kgembed.common.textfiles import UTF8, TextFile, read_any_size
from kgembed.graph import ENTITIES, RELATIONS, SPLITS, VECTORS_FILE, Graph, table, words_from_ids
from kgembed.sources import GraphLike, open_source
from kgembed.vectors import vector_files
from kgembed.vectors.table import IMPORTED, Kge, Matrix, open_table

log = logging.getLogger(__name__)


def export(
    kge: Kge,
    *,
    relations: bool = False,
    format: str | None = None,
    out: store.PathLike | None = None,
    force: bool = False,
) -> None:
    """Write the entity vectors to standard output as TSV, or to a file in the format that its name gives.

    Args:
        kge, format: What `train` returned; tsv, word2vec, npy or parquet.
        relations: Write the relations' vectors instead.
        out, force: The file to create; whether to replace one that exists.
    """
    format = choose("format", format or vector_files.format_of(Path(out or "")), vector_files.FORMATS)
    if out is None and format in ("npy", "parquet"):
        raise InputError(f"--format {format} is not text. Give --out a file to write.")
    paths = [Path(out), vector_files.ids_path(Path(out))][: 1 + (format == "npy")] if out else []
    for path in paths:
        outputs.require_replaceable(path, force)
    vectors = open_table(kge)
    names, matrix = vectors.usable(relations)
    ids = vector_files.spell_ids(names, format)
    if len(vectors.unseen) and not relations:
        log.warning("%s entities are in no training triple, and are left out.", f"{len(vectors.unseen):,}")
    if not paths:
        vector_files.write(ids, matrix, format, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return

    with ExitStack() as stack:
        draft, *ids_drafts = (stack.enter_context(outputs.replacing(path)) for path in paths)
        for path in paths:  # another export may have held the lock
            outputs.require_replaceable(path, force)
        with draft.open("wb") as file:
            vector_files.write(ids, matrix, format, file)
        for ids_draft in ids_drafts:
            ids_draft.write_text("".join(f"{identifier}\n" for identifier in ids), encoding="utf-8")
            log.info("The rows' ids are in %s", paths[1])


def import_vectors(
    path: store.PathLike,
    *,
    graph: GraphLike | None = None,
    dim: int | None = None,
    encoding: str = UTF8,
    input_format: str | None = None,
    out: store.PathLike | None = None,
    force: bool = False,
) -> Path:
    """Store another tool's entity vectors, and return the artifact's path. `graph` gives their ids words.

    Args:
        path, dim: A file of vectors, or an OpenKE folder; the width that they must have.
        encoding, input_format: Those of the input; by default UTF-8, and by the file's name.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    require_at_least(1, dim=dim)
    store.require_usable(out)
    input_format = input_format and choose("input format", input_format, (*vector_files.FORMATS, "glove"))
    found = _find_files(path, input_format)
    files = [TextFile.read(file, encoding, input_format, read_any_size) for file in found]
    source = None if graph is None else open_source(graph)
    inputs = [file.as_input(role) for file, role in zip(files, ("vectors", "ids"), strict=False)]
    inputs += [source.as_input()] if source else []

    def work(folder: Path) -> store.Outcome:
        ids, matrix = _checked(files, dim)
        if (twice := vector_files.repeated(ids)) is not None:
            raise InputError(f"{files[0].name}: the id {twice!r} has two vectors. Keep one.")
        no_triples = dict.fromkeys(SPLITS, np.empty((0, 3), dtype=np.int64))
        names = Graph(table(ENTITIES, id=ids), RELATIONS.empty_table(), words_from_ids(ids), no_triples)
        (_with_texts(names, source.read()) if source else names).save(folder)
        save_file({"entities": np.ascontiguousarray(matrix)}, folder / VECTORS_FILE)
        return store.Outcome(summary={"entities": len(ids)}, config={"dim": matrix.shape[1]})

    name = f"{Path(path).resolve().stem}-{IMPORTED}"
    plan = store.Plan(
        "kge",
        name,
        {"model": IMPORTED, "dim": dim},
        inputs,
        ["numpy"],
        source.licences if source else (),
        store.STAGES,
    )
    return store.build(plan, work, out, force)


def read_vectors(path: store.PathLike) -> tuple[list[str], Matrix]:
    """The ids and the rows of the file at `path`, which `import_vectors` would take."""
    return _checked([TextFile.read(file, reader=read_any_size) for file in _find_files(path, None)], None)


def _checked(files: list[TextFile], dim: int | None) -> tuple[list[str], Matrix]:
    name = files[0].name
    ids, matrix = vector_files.read(files[0], files[1] if files[1:] else None, dim)
    if matrix.shape != (len(ids), dim or matrix.shape[-1]) or not matrix.size:
        raise InputError(
            f"{name} has the shape {matrix.shape}, which does not fit its {len(ids)} ids and --dim."
        )
    if not (is_finite := np.isfinite(matrix).all(axis=1)).all():
        raise InputError(
            f"{name}: the vector of {ids[is_finite.argmin()]!r} is not finite. Mend or remove it."
        )
    return ids, matrix


def _find_files(path: store.PathLike, format: str | None) -> list[store.PathLike]:
    """The vectors' file and, where it holds no ids, theirs."""
    given = Path(path)
    if given.is_dir():
        found = sorted(given.rglob("entity2vec.bin"))
        if len(found) != 1:
            raise InputError(
                f"{path} has {len(found)} files named entity2vec.bin. Give the path of the vectors' file."
            )
        given = found[0]
    if format == "npy" or given.suffix.lower() == ".npy":
        return [given, vector_files.ids_path(given)]
    if given.name != "entity2vec.bin":
        return [path]
    # OpenKE's Wikidata release has the vectors three folders down, and the ids in another folder.
    nearby = [given.parent, *given.resolve().parents[3:4]]
    listed = (
        ids
        for folder in nearby
        for pattern in ("", "knowledge graphs/")
        for ids in folder.glob(f"{pattern}entity2id.txt")
    )
    return [given, next(listed, given.with_name("entity2id.txt"))]


def _with_texts(names: Graph, graph: Graph) -> Graph:
    """The imported ids, with the graph's labels, descriptions, words and aliases for them."""
    ids = names.entities["id"]
    new_rows = pc.index_in(graph.entities["id"], value_set=ids.combine_chunks())
    shared = len(new_rows) - new_rows.null_count
    if not shared:
        raise InputError(
            f"--graph has none of the imported ids, such as {ids[0].as_py()!r}. Give their own graph."
        )
    log.info("The graph names %s of the %s imported entities.", f"{shared:,}", f"{len(ids):,}")

    def renumbered(links: pa.Table) -> pa.Table:
        rows = new_rows.take(links["entity"])
        return links.set_column(links.column_names.index("entity"), "entity", rows).filter(rows.is_valid())

    entities = graph.entities.take(pc.index_in(ids, value_set=graph.entities["id"].combine_chunks()))
    return replace(
        names,
        entities=entities.set_column(0, "id", ids),
        words=renumbered(graph.words),
        aliases=renumbered(graph.aliases),
    )
