"""Several graphs' tables as one, in which an id has one row."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgembed.common import InputError
from kgembed.graph import ALIASES, TYPES, WORDS, Graph, Triples, distinct, is_among

log = logging.getLogger(__name__)

Rows = NDArray[np.int64]


def first_of(content: pa.Table, *keys: str) -> pa.Table:
    """A row for each key, in order, with the first value that each other column has for it."""
    others = [name for name in content.column_names if name not in keys]
    numbered = content.append_column("place", pa.array(np.arange(content.num_rows)))
    firsts = numbered.group_by(list(keys), use_threads=False).aggregate(
        [(name, "first") for name in [*others, "place"]]
    )
    renamed = firsts.sort_by("place_first").rename_columns({f"{name}_first": name for name in others})
    return renamed.select(content.column_names)


def places(values: pa.ChunkedArray, among: pa.ChunkedArray) -> Rows:
    return pc.index_in(values, among).to_numpy().astype(np.int64)


def united(tables: Sequence[pa.Table]) -> tuple[pa.Table, list[Rows]]:
    """A row for each id, and where each table's rows went."""
    rows = first_of(pa.concat_tables(tables), "id")
    return rows, [places(own["id"], rows["id"]) for own in tables]


def renumbered(tables: Sequence[pa.Table], entity_rows: Sequence[Rows]) -> pa.Table:
    return pa.concat_tables(
        own.set_column(own.column_names.index("entity"), "entity", [rows[own["entity"].to_numpy()]])
        for own, rows in zip(tables, entity_rows, strict=True)
    )


def renumbered_triples(triples: Triples, entity_rows: Rows, relation_rows: Rows) -> Triples:
    heads, relations, tails = triples.T
    return np.stack([entity_rows[heads], relation_rows[relations], entity_rows[tails]], axis=1)


def without(triples: Triples, known: Triples) -> Triples:
    triples = distinct(triples)
    return triples[~is_among(triples, known)]


def updated(old: Graph, given: Graph) -> Graph:
    """The graph after an update. Old entities and relations keep their rows, and new ones follow.

    `given` is the whole new graph if it repeats most old training triples, and else only what is added.
    """

    def joined(before: pa.Table, now: pa.Table) -> tuple[pa.Table, list[Rows]]:
        ids = pa.concat_tables([before.select(["id"]), now, before], promote_options="default")
        content = first_of(ids, "id")  # in the old order, with the new labels
        return content, [places(own["id"], content["id"]) for own in (before, now)]

    entities, rows = joined(old.entities, given.entities)
    if rows[1].min() >= old.entities.num_rows:
        raise InputError("GRAPH has none of the entities of --from. Check that their ids are written alike.")
    relations, relation_rows = joined(old.relations, given.relations)
    own = {name: renumbered_triples(part, rows[1], relation_rows[1]) for name, part in given.splits.items()}
    triples, trained = np.concatenate([*own.values()]), old.splits["train"]
    is_whole = is_among(trained, triples).mean() > 0.5
    if is_whole:
        dropped = len(without(old.all_triples, triples))
        log.info("GRAPH repeats most old triples, so it replaces them. It lacks %s of them.", f"{dropped:,}")
    else:
        log.info("GRAPH's triples are added to the old ones.")
        triples = np.concatenate([triples, old.all_triples])

    splits, taken = {}, trained  # a triple that the old vectors have learnt would flatter the score
    for name in ("test", "valid"):
        if learnt := int(is_among(own[name], trained).sum()):
            log.warning(
                "The old vectors learnt %s of GRAPH's %s triples, so those are not held out.",
                f"{learnt:,}",
                name,
            )
        inherited = old.splits[name][: 0 if is_whole and len(own[name]) else None]
        splits[name] = without(np.concatenate([own[name], inherited[is_among(inherited, triples)]]), taken)
        taken = np.concatenate([taken, splits[name]])
    splits["train"] = without(triples, taken[len(trained) :])

    def names(schema: pa.Schema, key: str, *tables: pa.Table | None) -> pa.Table:
        both = renumbered([one or schema.empty_table() for one in tables], rows)
        return first_of(both, "entity", key).cast(schema)

    return Graph(
        entities=entities,
        relations=relations,
        words=names(WORDS, "word", old.words, given.words),
        splits={name: splits[name] for name in old.splits},
        aliases=names(ALIASES, "alias", old.aliases, given.aliases),
        types=names(TYPES, "type", old.types, given.types) or None,
    )
