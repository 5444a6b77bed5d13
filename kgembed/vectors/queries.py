"""Asking stored vectors: which entities are nearest, and which heads or tails are likeliest."""

from collections.abc import Generator, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kgembed.common.errors import InputError, require_at_least
from kgembed.common.keys import Numbers, paired
from kgembed.common.progress import progress
from kgembed.common.store import Json
from kgembed.common.textfiles import UTF8
from kgembed.models.answers import KnownAnswers, pair_keys
from kgembed.vectors import names, search
from kgembed.vectors.candidates import Candidates, Types, allowed
from kgembed.vectors.names import MISSING, Named, Names
from kgembed.vectors.table import Kge, Matrix, VectorTable, open_table

if TYPE_CHECKING:
    from kgembed.sources.source import Columns, GraphLike

_OPEN = -1  # the row of a query's open end


def neighbors(
    kge: Kge,
    word: str,
    *,
    top: int = 10,
    type: Types = None,
    candidates: Candidates = None,
    encoding: str = UTF8,
) -> list[Json]:
    """The `top` entities of the vectors `kge` that are nearest by cosine to a `word` or an id.

    Args:
        type, candidates, encoding: As for `predict`.
    """
    require_at_least(1, top=top)
    vectors = open_table(kge)
    own = Names(vectors).entities(str(word))
    return _answers(
        vectors, *search.nearest(vectors, own, allowed(vectors, type, candidates, encoding), top)
    )[0]


def predict(
    kge: Kge,
    head: str = MISSING,
    relation: str | None = None,
    tail: str = MISSING,
    *,
    queries: "GraphLike | None" = None,
    top: int = 10,
    new: bool = False,
    type: Types = None,
    candidates: Candidates = None,
    columns: "Columns" = None,
    encoding: str = UTF8,
    input_format: str | None = None,
) -> list[Json]:
    """The likeliest entities for the open end of a triple. `known` marks those of training triples.

    With `queries`, there is a record for each query: its `head`, `relation`, `tail` and `answers`.

    Args:
        kge: What `train` returned, or loaded vectors.
        head, relation, tail: Ids, labels or words. One end is "?", or left out.
        queries: In their place: a file, a DataFrame or a list of such triples.
        top, new: How many answers to give; whether to hide those of training triples.
        type, candidates: Only entities of this type, or of one of these; only those of this file or list.
        columns, encoding, input_format: How files are read, as in `extract_triples`.
    """
    records = answer(
        kge, (head, relation, tail), queries, top, new, type, candidates, columns, encoding, input_format
    )
    return next(records)["answers"] if queries is None else list(records)


def answer(
    kge: Kge,
    query: tuple[str, str | None, str],
    queries: "GraphLike | None",
    top: int,
    new: bool,
    type: Types,
    candidates: Candidates,
    columns: "Columns",
    encoding: str,
    input_format: str | None,
) -> Iterator[Json]:
    """As `predict`, a record for each query, as soon as it is answered."""
    require_at_least(1, top=top)
    if query[1] is None if queries is None else query != (MISSING, None, MISSING):
        raise InputError("Give HEAD RELATION, or '?' RELATION TAIL, or else --queries FILE.")
    vectors = open_table(kge)
    vectors.require_model()
    lookup = Names(vectors)
    rows: Sequence[Named] = [(str(query[0]), str(query[1]), str(query[2]))]
    if queries is not None:
        rows = names.read(queries, lookup, "test", columns, encoding, input_format)[0]
    asked, faults = _numbered(rows, lookup)
    names.report(faults, len(rows), "queries", "have no answers")
    answered = _search(vectors, asked, allowed(vectors, type, candidates, encoding), top, new)
    for at, row in enumerate(rows):
        record: Json = dict(zip(names.PARTS, row, strict=True))
        yield record | ({"answers": [], "error": faults[at]} if at in faults else {"answers": next(answered)})
    answered.close()


def _numbered(rows: Sequence[Named], lookup: Names) -> tuple[Numbers, dict[int, str]]:
    """[Q, 2]: the entity and the relation row of each query without a fault; and the others' faults."""
    for at, (head, relation, tail) in enumerate(rows, start=1):
        if (head == MISSING) == (tail == MISSING):
            place = "The query" if len(rows) == 1 else f"Query {at}"
            raise InputError(
                f"{place}, {(head, relation, tail)}, needs a ? for one end and an entity for the other. "
                "For whole triples, use `kgembed score`."
            )
    triples, faults = names.numbered(
        rows, lambda name: _OPEN if name == MISSING else lookup.entity(name), lookup.relation
    )
    heads, relations, tails = triples.T
    return np.stack([np.maximum(heads, tails), 2 * relations + (heads == _OPEN)], axis=1), faults


def _search(
    vectors: VectorTable, asked: Numbers, is_allowed: NDArray[np.bool_], top: int, new: bool
) -> Generator[list[Json], None, None]:
    # Training triples alone: a mark on a held-out triple, or its absence from a list, would give it away.
    known = KnownAnswers(vectors.splits["train"], asked[:, 0])
    height = search.block_height(vectors, min(top, int(is_allowed.sum())))
    with progress("Answering", len(asked), "queries") as advance:
        for start in range(0, len(asked), height):
            block = asked[start : start + height]
            pairs = known.pairs(block)
            rows, scores = search.best(
                search.link_scores(vectors, block), is_allowed, pairs if new else pairs[:0], top
            )
            keys = np.append(np.sort(pair_keys(pairs)), -1)
            own = paired(np.arange(len(block))[:, None], rows)
            is_known = keys[np.searchsorted(keys[:-1], own)] == own
            for answers, marks in zip(_answers(vectors, rows, scores), is_known.tolist(), strict=True):
                yield [one | {"known": mark} for one, mark in zip(answers, marks, strict=False)]
            advance(len(block))


def _answers(vectors: VectorTable, rows: Numbers, scores: Matrix) -> list[list[Json]]:
    described = {row: vectors.describe(row) for row in set(rows.ravel().tolist())}
    return [
        [described[row] | {"score": score} for row, score in zip(*own, strict=True) if score > -np.inf]
        for own in zip(rows.tolist(), scores.tolist(), strict=True)
    ]
