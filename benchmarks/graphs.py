"""Graphs that nothing was tuned to: parts of a public one, and generated ones."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from kgembed.graph import ENTITIES, RELATIONS, WORDS, Graph, Triples, count_edges, distinct, table
from kgembed.sources import open_source


def clans(people: int = 110, kinds: int = 8, relations: int = 24) -> Triples:
    """Small and dense: the relation of two people follows from their kinds, but for a tenth."""
    rng = np.random.default_rng(0)
    kind, age = rng.integers(kinds, size=people), rng.integers(2, size=people)
    terms = rng.integers(relations, size=(kinds, kinds, 3))
    heads, tails = np.nonzero((rng.random((people, people)) < 0.55) & ~np.eye(people, dtype=bool))
    usual = terms[kind[heads], kind[tails], 1 + age[heads] - age[tails]]
    odd = rng.integers(relations, size=len(heads))
    return np.stack([heads, np.where(rng.random(len(heads)) < 0.1, odd, usual), tails], 1)


def latent(entities: int, triples: int, relations: int = 30) -> Triples:
    """Entities are points, relations are linear maps, and a tail is drawn from near the mapped head."""
    rng = np.random.default_rng(0)
    points, maps = rng.normal(size=(entities, 8)), rng.normal(size=(relations, 8, 8))
    heads, links = rng.integers(entities, size=triples), rng.zipf(1.3, triples) % relations
    queries = np.einsum("nd,nde->ne", points[heads], maps[links])
    tails = [
        (2 * (scores := part @ points.T) + rng.gumbel(size=scores.shape)).argmax(1)
        for part in np.array_split(queries, 200)
    ]
    return distinct(np.stack([heads, links, np.concatenate(tails)], 1))


def random_graph(entities: int, triples: int, relations: int = 822) -> Graph:
    """Nothing to learn, and 500 triples each for validation and test."""
    drawn = np.random.default_rng(0).integers([entities, relations, entities], size=(triples + 1000, 3))
    return Graph(
        table(ENTITIES, id=pa.array(np.arange(entities)).cast(pa.string())),
        table(RELATIONS, id=[*map(str, range(relations))], links_words=[False] * relations),
        WORDS.empty_table(),
        dict(zip(("valid", "test", "train"), np.split(drawn, [500, 1000]), strict=True)),
    )


def core(path: Path, triples: int) -> Triples:
    """The edges among a graph's best connected entities."""
    whole = open_source(path).read().all_triples
    place = np.argsort(np.argsort(-count_edges(whole, 0), kind="stable"))
    return whole[np.argsort(place[whole[:, ::2]].max(1), kind="stable")[:triples]]


def thinned(path: Path, triples: int) -> Triples:
    """A random part of a graph's edges."""
    return np.random.default_rng(0).permutation(open_source(path).read().all_triples)[:triples]


def write(folder: Path, **splits: Triples) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, triples in splits.items():
        np.savetxt(folder / f"{name}.tsv", triples, "e%d\tr%d\te%d")
    return folder
