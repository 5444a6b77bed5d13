"""From the names that a user writes to the rows of entities and relations."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from textwrap import shorten
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kgembed.common.errors import InputError
from kgembed.graph import Triples, read_table
from kgembed.graph.lexicon import local_name, normalise
from kgembed.vectors.table import VectorTable

if TYPE_CHECKING:
    from kgembed.sources.source import Columns, GraphLike

log = logging.getLogger(__name__)

MISSING = "?"  # a query's open end
PARTS = ("head", "relation", "tail")
_MOST_ADVISED = 20  # finding near names is slow, and in a wrong column every name is unknown

Named = tuple[str, str, str]


class Names:
    """A name is an id, else a label or word in any case. One that fits nothing raises an `InputError`.

    Names that `are_typed`, as a query's are, may be inflected. In data, "Windows" must not pass for "window".
    """

    def __init__(self, vectors: VectorTable, are_typed: bool = True) -> None:
        self._vectors, self._are_typed = vectors, are_typed
        self._misses = 0

    @cached_property
    def _relations(self) -> dict[str, list[int]]:
        """By id; else by id or label in any case; else by the end of an IRI."""
        ids, labels = self._vectors.relation_ids, self._vectors.relation_labels
        found: dict[str, list[int]] = {}
        for kind in ([*map(local_name, ids)], [*ids, *labels]):
            named: dict[str, set[int]] = {}
            for at, name in enumerate(kind):
                named.setdefault(normalise(name or ""), set()).add(at % len(ids))
            found |= {name: sorted(rows) for name, rows in named.items() if name}
        return found | {identifier: [row] for row, identifier in enumerate(ids)}

    def entities(self, name: str) -> list[int]:
        if (row := self._vectors.row_of_id(name)) is not None:
            if self._vectors.is_seen(row):
                return [row]
            raise InputError(
                f"{name!r} is in no training triple, so it has no vector. Train on triples that have it."
            )
        if rows := self._vectors.rows(name, inflected=self._are_typed):
            return rows
        raise InputError(
            f"The graph has no entity or word {name!r}. Its ids look like {self._vectors.id_of(0)!r}."
        )

    def entity(self, name: str) -> int:
        row, *others = rows = self.entities(name)
        if others:
            ids = ", ".join(map(self._explained, rows[:8]))
            raise InputError(f"{name!r} names several entities. Give one of their ids: {ids}.")
        return row

    @cached_property
    def _descriptions(self) -> pa.ChunkedArray:
        return read_table(self._vectors.artifact, "entities", ["description"])["description"]

    def _explained(self, row: int) -> str:
        entity = self._vectors.describe(row)
        hint = shorten(self._descriptions[row].as_py() or entity.get("type") or "", 50, placeholder="...")
        return f"{entity['id']} ({hint})" if hint else entity["id"]

    def any_entity(self, name: str) -> int:
        """Also one that training never saw."""
        row = self._vectors.row_of_id(name)
        return self.entity(name) if row is None else row

    def _relation_rows(self, name: str) -> list[int]:
        return self._relations.get(name) or self._relations.get(normalise(name), [])

    def is_relation(self, name: str) -> bool:
        return bool(self._relation_rows(name))

    def relation(self, name: str) -> int:
        if len(rows := self._relation_rows(name)) == 1:
            return rows[0]
        ids, labels = self._vectors.relation_ids, self._vectors.relation_labels
        self._misses += 1
        if self._misses > _MOST_ADVISED:
            raise InputError(f"{name!r} does not name one relation.")
        rows = rows or [self._relations[near][0] for near in nearest(name, self._relations)]
        listed = dict.fromkeys(f"{ids[row]} ({labels[row]})" if labels[row] else ids[row] for row in rows)
        raise InputError(f"{name!r} does not name one relation. Choose an id, such as: {', '.join(listed)}.")


def nearest(name: str, choices: Iterable[str]) -> list[str]:
    from difflib import get_close_matches

    return get_close_matches(name, list(choices), n=10, cutoff=0)


def read(
    given: "GraphLike", lookup: Names, split: str, columns: "Columns", encoding: str, input_format: str | None
) -> tuple[list[Named], list[Named]]:
    """A file's or a frame's triples. Of several splits: those of `split`, and those of the others."""
    from kgembed.sources.triples import read_by_name

    parts = read_by_name(given, columns, encoding, input_format, lookup.is_relation)
    rows = {name: list(zip(*part.to_pydict().values(), strict=True)) for name, part in parts.items()}
    chosen = rows.pop(split if len(parts) > 1 else "train", None)
    if not chosen:
        raise InputError(f"What was given has no {split} triples. Give the file or the frame that is meant.")
    return chosen, [row for others in rows.values() for row in others]


def numbered(
    rows: Sequence[Named], entity: Callable[[str], int], relation: Callable[[str], int]
) -> tuple[Triples, dict[int, str]]:
    """The rows that can be numbered, in order, and by its place the fault of each other one."""

    def look_up(find: Callable[[str], int], names: Iterable[str]) -> dict[str, int | str]:
        found: dict[str, int | str] = {}
        for name in dict.fromkeys(names):
            try:
                found[name] = find(name)
            except InputError as error:
                found[name] = str(error)
        return found

    entities = look_up(entity, (end for head, _, tail in rows for end in (head, tail)))
    relations = look_up(relation, (link for _, link, _ in rows))
    triples, faults = [], {}
    for at, (head, link, tail) in enumerate(rows):
        triple = entities[head], relations[link], entities[tail]
        if fault := next((part for part in triple if isinstance(part, str)), None):
            faults[at] = fault
        else:
            triples.append(triple)
    return np.array(triples, np.int64).reshape(-1, 3), faults


def report(faults: dict[int, str], count: int, things: str, outcome: str) -> None:
    """Stop where all rows have a fault, and warn where some do."""
    if not faults:
        return
    at = min(faults)
    if len(faults) == count:
        hint = "" if things == "candidates" else " If the columns are in another order, give --columns."
        raise InputError(
            faults[at] if count == 1 else f"None of the {count:,} {things} fits. {faults[at]}{hint}"
        )
    log.warning(
        "%s of the %s %s %s. The first is number %d: %s",
        f"{len(faults):,}",
        f"{count:,}",
        things,
        outcome,
        at + 1,
        faults[at],
    )
