"""Ranking triples by stored vectors: a split of their graph, or the user's own."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kgembed.common.devices import choose_device
from kgembed.common.errors import InputError, choose
from kgembed.common.progress import progress
from kgembed.common.store import Json
from kgembed.common.textfiles import UTF8
from kgembed.graph import Triples, distinct, is_among
from kgembed.vectors import names, search
from kgembed.vectors.table import Kge, VectorTable, open_table

if TYPE_CHECKING:
    from torch import Tensor

    from kgembed.sources.source import Columns, GraphLike

log = logging.getLogger(__name__)

_SIDES = ("tail", "head")  # in the order of the ranks


def evaluate(
    kge: Kge,
    triples: "GraphLike | None" = None,
    *,
    split: str = "test",
    by: str | Sequence[str] | None = None,
    columns: "Columns" = None,
    encoding: str = UTF8,
    input_format: str | None = None,
    device: str = "auto",
) -> Json:
    """Filtered `mrr` and `hits_at_1`, `_3` and `_10` over heads and tails, and the number of `triples`.

    Args:
        kge, device: What `train` returned, or loaded vectors; auto, cpu, cuda or cuda:N.
        triples: Your own, in any form that `extract_triples` takes. By default, those that were held out.
        split: valid or test: of the graph, or of `triples` where that has splits.
        by: relation, side or both. It adds `groups`, a list with the same scores for each.
        columns, encoding, input_format: How `triples` is read, as in `extract_triples`.
    """
    split = choose("split", split, ("valid", "test"))
    ways = by.split(",") if isinstance(by, str) else [one for way in by or () for one in way.split(",")]
    ways = [choose("--by", way.strip(), ("relation", "side")) for way in ways]
    device = choose_device(device)
    vectors = open_table(kge)
    vectors.require_model()
    known, counts = [*vectors.splits.values()], {}
    if triples is None:
        ranked = vectors.splits[split]
        if not len(ranked):
            raise InputError(
                f"{vectors.artifact.path} has no {split} triples, so there is no score: nothing was held out "
                f"of its graph. Give a FILE of triples, or train on a folder that has a {split} file."
            )
    else:
        lookup = names.Names(vectors, are_typed=False)
        rows, others = names.read(triples, lookup, split, columns, encoding, input_format)
        ranked, faults = names.numbered(rows, lookup.any_entity, lookup.relation)
        names.report(faults, len(rows), "triples", "cannot be ranked, and are left out")
        _report_other_names(vectors, rows, faults)
        ranked = distinct(ranked)
        known.append(names.numbered(others, lookup.any_entity, lookup.relation)[0])
        counts["skipped_triples"] = len({rows[at] for at in faults})
        counts["training_triples"] = int(is_among(ranked, vectors.splits["train"]).sum())
    counts["unseen_triples"] = int(np.isin(ranked[:, [0, 2]], vectors.unseen).any(axis=1).sum())
    for name, fact in (
        ("training_triples", "were trained on, which flatters the scores."),
        ("unseen_triples", "have an entity that training never saw. They are ranked too."),
    ):
        if counts.get(name):
            log.warning("%s of the %s triples %s", f"{counts[name]:,}", f"{len(ranked):,}", fact)

    ranks = _ranks(vectors, ranked, np.concatenate(known), device, are_true=True)
    scores = _summary(ranks) | {name: count for name, count in counts.items() if count}
    return scores | {"groups": _groups(vectors, ranked, ranks, ways)} if ways else scores


def score(
    kge: Kge,
    triples: "GraphLike",
    *,
    columns: "Columns" = None,
    encoding: str = UTF8,
    input_format: str | None = None,
    device: str = "auto",
) -> list[Json]:
    """For each triple, in order: its `score`, its tail's filtered `rank`, its `head_rank`, and `known`.

    Args:
        kge, device: What `train` returned, or loaded vectors; auto, cpu, cuda or cuda:N.
        triples: In any form that `extract_triples` takes. Of several splits, the test triples.
        columns, encoding, input_format: How they are read, as in `extract_triples`.
    """
    device = choose_device(device)
    vectors = open_table(kge)
    vectors.require_model()
    lookup = names.Names(vectors, are_typed=False)
    rows, _ = names.read(triples, lookup, "test", columns, encoding, input_format)
    scored, faults = names.numbered(rows, lookup.entity, lookup.relation)
    names.report(faults, len(rows), "triples", "have no score")
    _report_other_names(vectors, rows, faults)
    # They may be guesses, so none is filtered out of another's ranking.
    ranks = _ranks(vectors, scored, np.concatenate([*vectors.splits.values()]), device, are_true=False)
    is_known = is_among(scored, vectors.splits["train"])
    results = zip(
        search.triple_scores(vectors, scored).tolist(), *ranks.tolist(), is_known.tolist(), strict=True
    )
    fields = (*names.PARTS, "score", "rank", "head_rank", "known")
    return [
        dict(zip((*fields, "error"), (*row, None, None, None, False, faults[at]), strict=True))
        if at in faults
        else dict(zip(fields, (*row, *next(results)), strict=True))
        for at, row in enumerate(rows)
    ]


def _report_other_names(vectors: VectorTable, rows: list[names.Named], faults: dict[int, str]) -> None:
    """Only the user knows whether her "apple" is the graph's "Apple"."""
    ends = {end for at, (head, _, tail) in enumerate(rows) if at not in faults for end in (head, tail)}
    if others := sorted(end for end in ends if vectors.row_of_id(end) is None):
        found = vectors.id_of(vectors.rows(others[0], inflected=False)[0])
        log.info(
            "Names that were found by label or in another case: %d, such as %r for %r.",
            len(others),
            others[0],
            found,
        )


def _ranks(vectors: VectorTable, triples: Triples, known: Triples, device: str, are_true: bool) -> "Tensor":
    """[2, N]: of the tails, and of the heads."""
    # Only now: faulty input should not wait for torch.
    from kgembed.models.ranking import Ranker
    from kgembed.models.scoring import make_scorer

    ranker = Ranker(triples, known, are_true=are_true)
    with progress("Ranking", 2 * len(triples), "heads and tails") as advance:
        if vectors.relations is None:
            model, height = vectors.to_pykeen().to(device), search.block_height(vectors)
            return ranker.ranks_by(lambda asked: search.pykeen_scores(model, asked), height, advance).view(
                2, -1
            )
        entities, relations = (table.to(device) for table in vectors.torch_tables())
        scorer = make_scorer(vectors.model, vectors.dim, vectors.artifact.config["norm"])
        return ranker.ranks(scorer, entities, relations, advance).view(2, -1)


def _summary(ranks: "Tensor") -> Json:
    from kgembed.models.ranking import summarise

    return summarise(ranks.flatten()) | {"triples": ranks.size(1)}


def _groups(vectors: VectorTable, triples: Triples, ranks: "Tensor", ways: list[str]) -> list[Json]:
    """The commonest relations come first."""
    groups: list[tuple[Json, Tensor]] = [({}, ranks)]
    if "relation" in ways:
        counts, order = np.bincount(triples[:, 1]), np.argsort(triples[:, 1], kind="stable")
        parts = ranks[:, order.tolist()].split(counts.tolist(), dim=1)
        groups = [
            ({"relation": vectors.relation_ids[row], "label": vectors.relation_labels[row]}, parts[row])
            for row in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        ]
    if "side" in ways:
        groups = [(name | {"side": _SIDES[at]}, own[at : at + 1]) for name, own in groups for at in (1, 0)]
    return [name | _summary(own) for name, own in groups]
