import numpy as np
import pytest

import kgembed
from kgembed import InputError
from kgembed.common import store
from kgembed.graph import Graph

NEWCOMERS = "".join(f"baby_{at}\tknows\tperson_{at}_{own}\n" for at in range(5) for own in range(6))
NEWCOMERS += "".join(f"person_{at}_{own}\tknows\tbaby_{at}\n" for at in range(5) for own in range(6))
NEWCOMERS += "baby_0\tborn_in\ttown_0\n"


@pytest.fixture(scope="module")
def old(families):
    return kgembed.train(families, model="complex", dim=32, epochs=20, out=families.with_name("old"))


def named(path, split):
    vectors, triples = kgembed.load(path), Graph.load(store.open_artifact(path)).splits[split]
    return {(vectors.entity_ids[h], vectors.relation_ids[r], vectors.entity_ids[t]) for h, r, t in triples}


@pytest.mark.parametrize("is_whole", [False, True])
def test_an_update_learns_new_entities_and_keeps_the_old(is_whole, old, families, write, device):
    graph = write("new.tsv", NEWCOMERS + families.read_text() * is_whole)
    path = kgembed.train(graph, from_=old, device=device, batch_size=64, epochs=6)
    before, after = kgembed.load(old), kgembed.load(path)
    assert (after.entity_ids[:140], len(after), after.model) == (before.entity_ids, 145, "complex")
    units = [
        rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (before.entities, after.entities[:140])
    ]
    cosine = np.median((units[0] * units[1]).sum(1))
    assert cosine > 0.95
    assert after.artifact.manifest["summary"]["median_cosine"] == pytest.approx(cosine, abs=1e-3)
    assert [kgembed.predict(path, f"baby_{at}", "lives_in")[0]["id"] for at in range(1, 5)] == [
        f"town_{at}" for at in range(1, 5)
    ]
    assert named(path, "test") == named(old, "test")
    assert len(named(path, "train") - named(old, "train")) == 61


def test_what_the_old_vectors_learnt_is_not_held_out(old, write, caplog):
    learnt, fresh = min(named(old, "train")), ("baby_1", "lives_in", "town_1")
    write("g/test.txt", "".join("\t".join(triple) + "\n" for triple in (learnt, fresh)))
    path = kgembed.train(write("g/train.txt", NEWCOMERS).parent, from_=old, epochs=1)
    assert named(path, "test") == named(old, "test") | {fresh}
    assert "learnt 1 of GRAPH's test triples" in caplog.text


def test_an_entity_that_left_the_graph_has_no_vector(old, families, write, command):
    rows = [row for row in families.read_text().splitlines(keepends=True) if "person_3_0" not in row]
    vectors = kgembed.load(command(f"train {write('less.tsv', ''.join(rows))} --from {old}").strip())
    assert "person_3_0" not in vectors and len(vectors) == 139
    assert vectors.artifact.config["epochs"] == 18  # of 100 from scratch


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (NEWCOMERS, {"dim": 8}, "have --dim 32, not 8"),
        (NEWCOMERS, {"model": "DistMult"}, "have --model complex"),
        (NEWCOMERS, {"search": True}, "--from has no"),
        ("a\tknows\tb\n", {}, "none of the entities"),
    ],
    ids=["dim", "model", "search", "strangers"],
)
def test_an_update_that_cannot_be_is_refused(rows, options, message, old, write):
    with pytest.raises(InputError, match=message):
        kgembed.train(write("new.tsv", rows), from_=old, **options)
