import numpy as np
from hypothesis import given, strategies as st

from kgembed.graph import ENTITIES, RELATIONS, WORDS, Graph, distinct, table
from kgembed.graph.splits import with_held_out
from kgembed.sources import open_source

ENTITY = st.integers(0, 11)


def graph_of(train, valid=(), test=()):
    """Twelve entities and four relations, of which the first links words to their senses."""
    splits = {"train": train, "valid": valid, "test": test}
    return Graph(
        table(ENTITIES, id=list("abcdefghijkl")),
        table(RELATIONS, id=list("wxyz"), links_words=[True, False, False, False]),
        WORDS.empty_table(),
        {name: distinct(np.array(rows, dtype=np.int64).reshape(-1, 3)) for name, rows in splits.items()},
    )


def pairs(triples):
    return {frozenset((head, tail)) for head, _, tail in triples.tolist()}


@given(st.lists(st.tuples(ENTITY, st.integers(0, 3), ENTITY), min_size=1, max_size=150))
def test_holding_out_loses_nothing_and_gives_nothing_away(rows):
    graph = graph_of(rows)
    split = with_held_out(graph)
    train, valid, test = split.splits.values()
    assert sorted(split.all_triples.tolist()) == graph.all_triples.tolist()
    assert (
        not pairs(train) & pairs(valid) and not pairs(train) & pairs(test) and not pairs(valid) & pairs(test)
    )
    assert 0 not in valid[:, 1] and 0 not in test[:, 1]
    assert set(train[:, [0, 2]].flat) == set(graph.all_triples[:, [0, 2]].flat)
    assert set(train[:, 1]) == set(graph.all_triples[:, 1])


def test_a_small_share_is_held_out(families):
    sizes = {name: len(rows) for name, rows in with_held_out(open_source(families).read()).splits.items()}
    assert 18 <= sizes["valid"] <= 19 and 18 <= sizes["test"] <= 19  # 2.5% of 720, in whole pairs


def test_a_given_split_is_kept():
    graph = graph_of([(a, 1, b) for a in range(8) for b in range(8)], test=[(9, 2, 10)])
    split = with_held_out(graph).splits
    assert split["test"].tolist() == [[9, 2, 10]]
    assert len(split["valid"]) > 0
