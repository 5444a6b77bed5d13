import random

import numpy as np
import pytest
from nltk.corpus import wordnet as nltk_wordnet

from kgembed.graph.lexicon import find_entry
from kgembed.graph.splits import with_held_out
from kgembed.sources import wordnet
from kgembed.words.table import Vocabulary


@pytest.fixture(scope="module")
def graph():
    return wordnet.source().read()


def test_all_of_wordnet_is_there(graph):
    assert graph.entities.num_rows == len(set(graph.entities["id"].to_pylist())) == 117_659 + 147_306
    assert np.count_nonzero(graph.splits["train"][:, 1] == 0) == 206_941  # pairs of word and sense


def test_synsets_agree_with_nltks_reader(graph):
    entities, relations = graph.entities.to_pydict(), graph.relations["id"].to_pylist()
    triples = graph.splits["train"]
    for row in random.Random(0).sample(range(117_659), 400):
        synset = nltk_wordnet.synset(entities["id"][row])
        assert (synset.name(), synset.pos()) == (entities["id"][row], entities["pos"][row])
        assert synset.definition()[:15].split(";")[0] in entities["description"][row]
        edges = {
            (relations[relation], entities["id"][tail]) for _, relation, tail in triples[triples[:, 0] == row]
        }
        targets = {
            "hypernym": synset.hypernyms(),
            "part_meronym": synset.part_meronyms(),
            "similar_to": synset.similar_tos(),
            "antonym": [other.synset() for lemma in synset.lemmas() for other in lemma.antonyms()],
            "pertainym": [other.synset() for lemma in synset.lemmas() for other in lemma.pertainyms()],
        }
        expected = {(relation, other.name()) for relation, others in targets.items() for other in others}
        assert {edge for edge in edges if edge[0] in targets} == expected
        words = {entities["id"][head] for head in triples[(triples[:, 2] == row) & (triples[:, 1] == 0), 0]}
        assert words == {name.lower() for name in synset.lemma_names()}


def test_inflected_words_find_their_lemmas(graph):
    entries = Vocabulary(graph.words).pos
    nodes = dict(
        zip(
            graph.words["word"].to_pylist(),
            graph.entities["id"].take(graph.words["entity"]).to_pylist(),
            strict=True,
        )
    )
    expected = {
        "Batteries": "battery",
        "mice": "mouse",
        "cheapest": "cheap",
        "hot dogs": "hot_dog",
        "hoping": "hope",
    }
    assert {word: nodes[find_entry(word, entries)] for word in expected} == expected
    assert [find_entry(word, entries) for word in ("the", "this", "his", "lest")] == [None] * 4


def test_words_keep_their_senses_when_edges_are_held_out(graph):
    splits = with_held_out(graph).splits
    assert np.count_nonzero(splits["train"][:, 1] == 0) == 206_941
    assert min(len(splits["valid"]), len(splits["test"])) >= 2000


def test_the_lexicons_add_edges_and_words_and_leave_wordnet_as_it_is(graph):
    extended = wordnet.source(has_sentiment=True).read()
    triples, size = extended.splits["train"], graph.entities.num_rows
    is_new = triples[:, 1] >= graph.relations.num_rows
    assert np.array_equal(triples[~is_new], graph.splits["train"])
    assert extended.entities.slice(0, size) == graph.entities
    ids, relations = extended.entities["id"].to_pylist(), extended.relations["id"].to_pylist()
    assert len(ids) == len(set(ids))
    edges = {(ids[head], relations[link], ids[tail]) for head, link, tail in triples[is_new]}
    assert {edge[1:] for edge in edges if edge[0] == "crashes"} == {
        ("opinion_lexicon", "sentiment:negative"),
        ("form_of", "crash"),
    }
    assert {
        ("great", "vader", "sentiment:very_positive"),
        ("unable.a.01", "sentiwordnet", "sentiment:negative"),
    } < edges
    assert not any(head == "able.a.01" for head, _, _ in edges)  # its score of 0.125 is too faint
