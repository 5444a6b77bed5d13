import pytest

import kgembed
from kgembed import InputError
from kgembed.common import store
from kgembed.graph import Graph

LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def named_triples(path):
    graph = Graph.load(store.open_artifact(path))
    entities, relations = graph.entities["id"].to_pylist(), graph.relations["id"].to_pylist()
    return {
        split: {(entities[head], relations[link], entities[tail]) for head, link, tail in triples}
        for split, triples in graph.splits.items()
    }


def test_an_id_is_one_entity_and_a_repeated_triple_is_kept_once(write):
    one = write("one.tsv", "fan\tpart_of\tlaptop\nlid\tpart_of\tlaptop\n")
    other = write("other.tsv", "lid\tpart_of\tlaptop\nlaptop\tis\tcomputer\n")
    merged = kgembed.merge([one, other])
    assert named_triples(merged)["train"] == {
        ("fan", "part_of", "laptop"),
        ("lid", "part_of", "laptop"),
        ("laptop", "is", "computer"),
    }
    summary = store.open_artifact(merged).manifest["summary"]
    assert (summary["entities"], summary["relations"]) == (4, 2)


def test_a_shared_name_becomes_an_edge_and_the_word_finds_both_entities(write, word_graph):
    things = write("things.nt", f'<x:Q1> {LABEL} "Battery" .\n<x:Q1> <x:stores> <x:Q2> .\n')
    merged = kgembed.merge([word_graph, things])
    [(head, _, tail)] = [triple for triple in named_triples(merged)["train"] if triple[1] == "same_name"]
    assert head == "battery" and "Q1" in tail
    vectors = kgembed.load(kgembed.train(merged, dim=4, epochs=1))
    assert {vectors.entity_ids[row] for row in vectors.rows("batteries")} == {head, tail}


def test_a_held_out_triple_that_another_graph_trains_on_is_not_held_out(write):
    write("splits/train.txt", "a\tr\tb\nb\tr\tc\nc\tr\td\n")
    write("splits/valid.txt", "a\tr\tc\n")
    folder = write("splits/test.txt", "a\tr\td\nb\tr\td\n").parent
    found = named_triples(kgembed.merge([folder, write("more.tsv", "a\tr\td\n")]))
    assert (found["valid"], found["test"]) == ({("a", "r", "c")}, {("b", "r", "d")})
    assert ("a", "r", "d") in found["train"]


def test_merging_a_merged_graph_again_changes_nothing(write, word_graph):
    things = write("things.nt", f'<x:Q1> {LABEL} "fan" .\n<x:Q1> <x:cools> <x:Q2> .\n')
    once = kgembed.merge([word_graph, things])
    assert named_triples(kgembed.merge([once, word_graph])) == named_triples(once)


def test_graphs_with_nothing_in_common_get_a_warning(write, caplog):
    kgembed.merge([write("one.tsv", "a\tr\tb\n"), write("other.tsv", "c\tr\td\n")])
    assert "Nothing joins these graphs" in caplog.text


def test_one_graph_is_refused(word_graph):
    with pytest.raises(InputError, match="two or more"):
        kgembed.merge([word_graph])


def test_the_command_takes_a_piped_path(shell, word_graph, families):
    done = shell(f"kgembed extract triples {word_graph} | kgembed merge - {families} | kgembed show -")
    assert done.returncode == 0 and '"name": "words-families"' in done.stdout
