import numpy as np
import pandas as pd
import pytest
from pykeen.datasets import EagerDataset
from pykeen.triples import CoreTriplesFactory, TriplesFactory

import kgembed
from kgembed import InputError
from kgembed.common import store
from kgembed.graph import Graph

ROWS = [("b", "likes", "a"), ("c", "likes", "a"), ("a", "sees", "Caf\u00e9")]
FRAME = pd.DataFrame(ROWS, columns=["head", "relation", "tail"])


def read(given, **options):
    return Graph.load(store.open_artifact(kgembed.extract_triples(given, **options)))


def named(graph, split="train"):
    ids, relations = graph.entities["id"].to_pylist(), graph.relations["id"].to_pylist()
    return {(ids[head], relations[link], ids[tail]) for head, link, tail in graph.splits[split]}


@pytest.mark.parametrize(
    "given",
    [
        ROWS,
        np.array(ROWS),
        FRAME.astype("category"),
        FRAME.set_axis(["s", "p", "o"], axis=1),
        FRAME.set_axis(["Source", "kind", "Target"], axis=1).iloc[:, [0, 2, 1]],
        FRAME.assign(weight=0.5)[["weight", "tail", "head", "relation"]].set_axis([7, 7, 9]),
        FRAME.replace({"Caf\u00e9": " Cafe\u0301 "}),
        FRAME.add_suffix("_label").assign(head_id=1, relation_id=2, tail_id=3),
        TriplesFactory.from_labeled_triples(np.array(ROWS), create_inverse_triples=True),
    ],
)
def test_triples_in_memory_give_the_files_graph(given, write):
    ours, theirs = read(given), read(write("g.csv", FRAME.to_csv(index=False)))
    assert named(ours) == set(ROWS)
    assert (ours.entities, ours.relations, ours.words) == (theirs.entities, theirs.relations, theirs.words)


def test_a_frame_is_known_by_its_content():
    path = kgembed.extract_triples(FRAME)
    assert kgembed.extract_triples(pd.concat([FRAME[:1], FRAME[1:]]).astype(object)) == path
    assert kgembed.extract_triples(FRAME.replace({"b": "bc", "c": ""}).replace({"": "d"})) != path
    assert named(Graph.load(store.open_artifact(kgembed.merge([FRAME[:1], FRAME[1:]])))) == set(ROWS)


def test_numbers_are_names_whatever_their_type():
    frame = pd.DataFrame({"a": [1, 2], "b": [0, 0], "c": [2.0, 10.0], "d": ["x", "y"]})
    assert named(read(frame, columns=["a", 2, "c"])) == {("1", "0", "2"), ("2", "0", "10")}


def test_a_dataset_keeps_its_splits_and_its_ids():
    ids = {"entity_to_id": {"c": 0, "spare": 1, "a": 2, "b": 3, "Caf\u00e9": 4}, "relation_to_id": {"sees": 0, "likes": 1}}  # fmt: skip
    training = TriplesFactory.from_labeled_triples(np.array(ROWS), **ids)
    testing = TriplesFactory.from_labeled_triples(np.array([("b", "sees", "new")]))  # with ids of its own
    graph = read(EagerDataset(training, testing))
    assert graph.entities["id"].to_pylist() == [*ids["entity_to_id"], "new"]
    assert graph.splits["train"].tolist() == sorted(training.mapped_triples.tolist())
    assert named(graph, "test") == {("b", "sees", "new")}
    unlabelled = CoreTriplesFactory(np.array([[11, 0, 2]]), 12, 1)
    assert read(unlabelled).splits["train"].tolist() == [[11, 0, 2]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (FRAME.replace({"c": None}), "row 1 has no value in the column 'head'"),
        (FRAME[:0], "no triples"),
        (FRAME[["head", "tail"]], "no column is known to hold the relation"),
        (pd.DataFrame(ROWS).assign(more=1), "--columns"),
        (pd.DataFrame([(f"e{at}", f"e{at + 1}", "r") for at in range(30)]), "--columns 1,3,2"),
        ({"train": FRAME, "tset": FRAME}, "Name the splits"),
        (7, "Cannot read a table from this int"),
    ],
)
def test_what_cannot_be_meant_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read(given)


@pytest.mark.parametrize(
    "entities",
    [
        "id,label,type,description\na,Ann,person;cook,\"She cooks, well\"\nlikes,is fond of\nz,Zed,,\n",
        "Our people\n\nKind\tName\tID\tDescription\nperson\tAnn\t a \tShe cooks, well\ncook\t\ta\t\n\tis fond of\tlikes\t\n",
        "key:ID;name;:LABEL;comment\r\na;Ann;person|cook;She cooks, well\r\n;;;\r\nlikes;is fond of;;\r\n",
        pd.DataFrame({"id": ["a", "likes"], "label": ["Ann", "is fond of"], "type": [["person", "cook"], None], "description": ["She cooks, well", None]}).set_index("id"),
    ],
)  # fmt: skip
def test_an_entity_table_gives_names_and_types_that_survive_a_merge(entities, write):
    entities = write("e.csv", entities) if isinstance(entities, str) else entities
    described = kgembed.extract_triples(FRAME, entities=entities)
    assert described != kgembed.extract_triples(FRAME)
    graph = Graph.load(store.open_artifact(kgembed.merge([[("0", "sees", "b")], described])))
    row = graph.entities["id"].to_pylist().index("a")
    assert graph.entities.to_pylist()[row] == {"id": "a", "label": "Ann", "pos": None, "description": "She cooks, well"}  # fmt: skip
    assert sorted(zip(*graph.types.to_pydict().values(), strict=True)) == [(row, "cook"), (row, "person")]
    assert {"word": "ann", "entity": row, "pos": None} in graph.words.to_pylist()
    assert graph.relations["label"].to_pylist() == [None, "is fond of"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,Ann\nb,Bob\n", "expected a header with id"),
        ("", "expected a header with id"),
        ("id,label\nx,Xi\n", "none of its ids, such as 'x'"),
        ("id,label\na,Ann\n,Bob\n", "e.csv:3: this row has no id"),
        ("id,label\na,Ann, the cook\nb,Bob\nc,Cy\n", "e.csv:2: expected 2 fields"),
    ],
)
def test_a_faulty_entity_table_is_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        read(FRAME, entities=write("e.csv", content))
