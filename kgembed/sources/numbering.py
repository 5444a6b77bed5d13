"""From files of triples by name to a `Graph` by number."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgembed.common import InputError, streams, tables
from kgembed.common.textfiles import TextFile
from kgembed.graph import ALIASES, ENTITIES, RELATIONS, SPLITS, WORDS, Graph, distinct, table, words_from_ids
from kgembed.graph.lexicon import local_name, normalise
from kgembed.sources import delimited, openke, rdf

log = logging.getLogger(__name__)

_MANY = 1_000_000  # triples, which take seconds


def read_graph(files: Mapping[str, TextFile], columns: Sequence[str] | None = None) -> Graph:
    """`files` holds the splits, and OpenKE's or Wikidata5M's side files, by their roles."""
    files = unpacked(files)
    texts: rdf.Texts = {}
    graph = number(read_parts(files, columns, texts))
    if rdf.find_syntax(files["train"]):
        return _with_rdf_names(graph, texts)
    if "aliases" not in files:
        graph = named_by_ids(graph)
    if "aliases" in files or "descriptions" in files:
        from kgembed.sources import wikidata5m

        graph = wikidata5m.annotate(graph, files)
    return graph


def unpacked(files: Mapping[str, TextFile]) -> dict[str, TextFile]:
    return {role: replace(one, content=streams.unpack(one.content, one.name)) for role, one in files.items()}


def read_parts(
    files: Mapping[str, TextFile],
    columns: Sequence[str] | None,
    texts: rdf.Texts,
    is_relation: Callable[[str], bool] | None = None,
) -> dict[str, pa.Table]:
    """Each split's triples by name. RDF's literals go to `texts`. `is_relation` is for a known graph."""
    blank_nodes: dict[Any, str] = {}
    syntaxes = {split: rdf.find_syntax(files[split]) for split in SPLITS if split in files}
    names = [openke.read_names(files[role]) for role in ("entity ids", "relation ids") if role in files]

    def read_rows(split: str) -> pa.Table:
        file = files[split]
        if syntax := syntaxes[split] or syntaxes["train"]:
            if columns:
                raise InputError(f"{file.name}: RDF has no columns. Leave --columns out.")
            return rdf.read_rows(file, syntax, texts, blank_nodes)
        tables.require_text(file.content, file.name)
        if not (names and "2id" in Path(file.name).name.lower()):
            return delimited.read_rows(file, columns, split == "train" and not is_relation, is_relation)
        if not (rows := openke.read_rows(file, *names)).num_rows:
            raise InputError(f"{file.name}: it has no triples. Add some, or remove the file.")
        return rows

    return {split: read_rows(split) for split in syntaxes}


def named_by_ids(graph: Graph) -> Graph:
    graph = replace(graph, words=words_from_ids(graph.entities["id"].to_pylist()))
    _report_look_alikes(graph.entities["id"], graph.words["word"][: graph.entities.num_rows].to_pylist())
    _report_look_alikes(graph.relations["id"], list(map(normalise, graph.relations["id"].to_pylist())))
    return graph


def _places(names: pa.ChunkedArray, first: pa.Array | None) -> tuple[pa.Array, NDArray[np.int64]]:
    """The distinct names, which are `first` and then the others sorted, and each given name's place there."""
    known = pc.unique(names).sort()
    if first is not None:
        known = pc.unique(pa.chunked_array([first, known]))
    return known, pc.index_in(names, value_set=known).to_numpy().astype(np.int64)


def number(
    parts: Mapping[str, pa.Table], entity_ids: pa.Array | None = None, relation_ids: pa.Array | None = None
) -> Graph:
    """Ids that are given keep their places."""
    rows = pa.concat_tables(parts.values())
    if rows.num_rows >= _MANY:
        log.info("Numbering and sorting %s triples.", f"{rows.num_rows:,}")
    entities, ends = _places(
        pa.chunked_array(rows["head"].chunks + rows["tail"].chunks, pa.string()), entity_ids
    )
    relations, relation_rows = _places(rows["relation"], relation_ids)
    triples = np.stack([ends[: rows.num_rows], relation_rows, ends[rows.num_rows :]], axis=1)

    bounds = np.cumsum([part.num_rows for part in parts.values()])
    given = dict(zip(parts, np.split(triples, bounds[:-1]), strict=True))
    splits = {split: distinct(given.get(split, triples[:0])) for split in SPLITS}
    held = np.concatenate([splits["valid"], splits["test"]])
    near = np.concatenate([held, splits["train"][np.isin(splits["train"][:, 0], held[:, 0])]])
    if shared := len(near) - len(distinct(near)):
        log.warning("%d triples stand in more than one split, which flatters the scores.", shared)
    relation_table = table(RELATIONS, id=relations, links_words=np.zeros(len(relations), dtype=bool))
    return Graph(table(ENTITIES, id=entities), relation_table, WORDS.empty_table(), splits)


def _with_rdf_names(graph: Graph, texts: rdf.Texts) -> Graph:
    """A resource is known by its labels and aliases or, if it has no label, by the end of its IRI."""
    labels, aliases, descriptions = (texts.get(kind, {}) for kind in ("label", "alias", "description"))
    ids, relation_ids = graph.entities["id"].to_pylist(), graph.relations["id"].to_pylist()

    def names_of(identifier: str) -> list[str]:
        return labels.get(identifier) or [local_name(identifier)]

    links = {
        (word, row): None
        for row, identifier in enumerate(ids)
        for word in map(normalise, names_of(identifier) + aliases.get(identifier, []))
        if word
    }
    listed = [(row, alias) for row, identifier in enumerate(ids) for alias in aliases.get(identifier, [])]
    return replace(
        graph,
        entities=table(
            ENTITIES,
            id=ids,
            label=[names_of(identifier)[0] or None for identifier in ids],
            description=[descriptions.get(identifier, [None])[0] for identifier in ids],
        ),
        relations=graph.relations.set_column(
            1, "label", pa.array((names_of(id_)[0] for id_ in relation_ids), pa.string())
        ),
        words=table(WORDS, word=[word for word, _ in links], entity=[row for _, row in links]),
        aliases=table(ALIASES, entity=[row for row, _ in listed], alias=[alias for _, alias in listed]),
    )


def _report_look_alikes(names: pa.ChunkedArray, words: list[str]) -> None:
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
