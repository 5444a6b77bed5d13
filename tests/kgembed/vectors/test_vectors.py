import numpy as np
import pytest

import kgembed
from kgembed.graph.lexicon import find_entry


def test_lookup_finds_lemmas_and_phrases_but_no_accidents(word_kge):
    vectors = kgembed.load(word_kge)
    assert "us" not in vectors and "lest" not in vectors
    for word, entity in [("batteries", "battery"), ("battery life", "battery_life"), ("SCREENS", "screen")]:
        assert np.array_equal(vectors[word], vectors.entities[vectors.entity_ids.index(entity)])
    with pytest.raises(KeyError, match="zipper"):
        vectors["zipper"]


def test_a_word_of_several_entities_is_their_mean(word_kge):
    vectors = kgembed.load(word_kge)
    table = vectors.word_table()
    mean = (vectors["Apple"] + vectors["apple"]) / 2
    assert not np.allclose(mean, vectors["apple"])
    np.testing.assert_allclose(vectors["apples"], mean)
    np.testing.assert_allclose(table.matrix[table.vocabulary.row("apple")], mean)
    assert np.array_equal(table.matrix[table.vocabulary.row("Hinges")], vectors["hinge"])


def test_an_ending_comes_off_only_where_the_lemma_inflects_so():
    entries = {"corn": "n", "cheap": "a", "hat": "nv", "hate": "nv", "butt": None}
    assert [find_entry(word, entries) for word in ("corner", "cheaper", "hated", "butter")] == [
        None,
        "cheap",
        "hate",
        None,
    ]


def test_vectors_cannot_be_changed_by_accident(word_kge):
    vectors = kgembed.load(word_kge)
    vectors["battery"][0] = 7
    assert vectors["battery"][0] != 7
    with pytest.raises(ValueError, match="read-only"):
        vectors.entities[0] = 7


def test_vectors_open_without_torch_or_pykeen(families, device, shell):
    path = kgembed.train(families, model="complex", dim=8, epochs=1, device=device)
    code = f"import kgembed, sys; print(len(kgembed.load('{path}')['Town 1']), {{'torch', 'pykeen'}} & set(sys.modules))"
    assert shell(f'python -c "{code}"').stdout == "8 set()\n"
