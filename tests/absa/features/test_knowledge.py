import numpy as np
import pytest
from scipy.sparse import csr_array

import absa
import kgembed
from absa.features import graphsage
from kgembed.common import store


def test_the_shuffled_control_has_the_same_vectors_under_other_words(assemble):
    real, shuffled, again, other = (
        assemble(**options).featuriser.knowledge.matrix
        for options in (
            {},
            {"control": "shuffled"},
            {"control": "shuffled"},
            {"control": "shuffled", "seed": 1},
        )
    )
    assert sorted(real.tolist()) == sorted(shuffled.tolist())
    assert (real != shuffled).any(1).mean() > 0.7
    assert np.array_equal(shuffled, again) and not np.array_equal(shuffled, other)
    assert not assemble(control="zeros").featuriser.knowledge.matrix.any()


def test_shuffled_descriptions_cover_the_same_words(assemble, described_kge):
    real, shuffled = (
        assemble(kge=described_kge, model="kagrmn", **options)
        .featuriser.knowledge.lists["description"]
        .to_pylist()
        for options in ({}, {"control": "shuffled"})
    )
    assert real != shuffled and sorted(real) == sorted(shuffled)
    assert list(map(bool, real)) == list(map(bool, shuffled))


@pytest.mark.parametrize("share", [0, 0.2, 1])
def test_noise_redraws_its_share_of_the_vectors(share, assemble):
    real, noisy = (assemble(noise=noise).featuriser.knowledge.matrix for noise in (0, share))
    is_redrawn = (real != noisy).any(1)
    assert is_redrawn.sum() == round(share * len(real))
    assert (np.abs(noisy[is_redrawn]) <= 0.25).all()


def test_a_subgraph_has_each_neighbour_once_and_at_most_five_for_a_word(assemble, featurise):
    (passage,) = featurise(
        assemble(variant="k-kgan"), {"text": "laptop fan and lid", "aspects": ["fan"]}
    ).passages
    names, nodes = passage.subgraph.neighbours, passage.words + passage.subgraph.neighbours
    assert names == ["apple", "battery", "battery life", "fan", "hinge", "laptop"]
    assert [(nodes[word], nodes[near]) for word, near in passage.subgraph.arcs][5:] == [
        ("fan", "laptop"),
        ("lid", "laptop"),
    ]
    assert len(passage.subgraph.tokens.of_words) == len(nodes)


def test_neighbours_that_the_encoder_has_no_room_for_are_dropped(assemble, featurise):
    (passage,) = featurise(
        assemble(variant="k-kgan"), {"text": "laptop" + " the" * 47, "aspects": ["laptop"]}
    ).passages
    assert passage.subgraph.neighbours == ["apple", "battery"] and len(passage.subgraph.tokens.ids) < 62


def test_an_aspect_has_a_graphsage_vector_even_if_unseen_and_zeros_if_unlinked(assemble, batch_of):
    model = assemble(variant="ar-kgan")
    batch = batch_of(
        model, [{"text": "an apple, a big hinge, a zipper", "aspects": ["apple", "big hinge", "zipper"]}]
    )
    assert batch.extras["aspect_knowledge"].shape == (3, 256)
    assert batch.extras["aspect_knowledge"].any(1).tolist() == [True, True, False]


def test_graphsage_learns_which_nodes_are_linked():
    family = np.arange(60) // 6
    edges = csr_array((family[:, None] == family) & ~np.eye(60, dtype=bool))
    vectors = graphsage.embed(
        edges, np.random.default_rng(0).normal(3, 1, (60, 16)).astype(np.float32), np.arange(60), 0
    )
    cosines = vectors @ vectors.T  # untrained, the shared mean of the inputs makes all of them about 1
    assert cosines[edges.toarray()].mean() > cosines[~edges.toarray()].mean() + 0.5


def test_wikidata_descriptions_are_stored_with_the_model(labelled, tiny_bert, write):
    entity = "<http://www.wikidata.org/entity/Q{}>".format
    lines = [
        f'{entity(1)} <http://www.w3.org/2000/01/rdf-schema#label> "zipper"@en .',
        f'{entity(1)} <http://schema.org/description> "device for binding fabric"@en .',
        f"{entity(1)} <http://www.wikidata.org/prop/direct/P279> {entity(2)} .",
    ]
    graph = kgembed.extract_wikidata(write("dump.nt", "\n".join(lines) + "\n"))
    path = absa.fit(labelled[1], kge=graph, model="kagrmn", encoder=tiny_bert, epochs=1)
    assert store.open_artifact(path).manifest["summary"]["coverage"]["covered_aspects"] == 0
    (aspect,) = absa.explain(path, "Two [zippers].")["aspects"]
    assert aspect["description"] == {"entity": "Q1", "text": "device for binding fabric"}
    with pytest.raises(absa.InputError, match="is a graph artifact, not a kge"):
        absa.fit(labelled[1], kge=graph, encoder=tiny_bert)
