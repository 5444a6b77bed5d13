"""The default KGAN reads the words around an aspect, and their knowledge vectors reach its answer."""

import json

import networkx
import numpy as np
import pytest
import torch

import absa
from absa.models.kgan.learned import count_arcs
from absa.models.layers import Dropout


@pytest.fixture(scope="module")
def opinions(labelled):
    """Each test sentence with one aspect, and the place of the word that judges it."""
    found = []
    for record in map(json.loads, labelled[1].read_text().splitlines()):
        for aspect in record["aspects"]:
            place = len(record["text"][: aspect["end"]].split()) + 1  # after "is"
            found.append((record | {"aspects": [aspect]}, place))
    return found


def test_a_trained_model_attends_to_the_opinion_and_never_to_the_aspect(trained, opinions, batch_of):
    model = absa.load(trained, full_precision=True)
    batch = batch_of(model, [record for record, _ in opinions])
    attention = model.network(batch).attention
    assert list(attention) == ["context", "syntax", "knowledge"]
    for weights in attention.values():
        assert not weights.gather(1, batch.aspect_positions)[batch.is_aspect_word].any()
    is_judged = [record["aspects"][0]["polarity"] != "neutral" for record, _ in opinions]
    is_read = attention["knowledge"].argmax(1) == torch.tensor([place for _, place in opinions])
    assert is_read[is_judged].float().mean() > 0.7  # by chance, 0.1


def test_the_vector_of_the_opinion_word_moves_a_trained_models_answer(trained, batch_of):
    model = absa.load(trained, full_precision=True)
    table = model.featuriser.knowledge
    record = {"text": "the fan is awful but the lid is weak.", "aspects": ["fan"]}

    def odds_of_praise(word):
        """With the vector of "superb" in place of this word's."""
        row, kept = table.vocabulary.row(word), table.matrix.copy()
        table.matrix[row] = table.matrix[table.vocabulary.row("superb")]
        positive, _, negative = model.network(batch_of(model, [record])).logits[0].tolist()
        table.matrix[:] = kept
        return positive - negative

    usual, own, others = map(odds_of_praise, ["superb", "awful", "weak"])
    assert own - usual > 1
    assert abs(others - usual) < (own - usual) / 4


def test_the_scale_of_a_graphs_vectors_does_not_matter(assemble, batch_of):
    model, records = assemble(), [{"text": "the fan is awful", "aspects": ["fan"]}]
    before = model.network(batch_of(model, records)).logits
    model.featuriser.knowledge.matrix[:] *= 50
    torch.testing.assert_close(model.network(batch_of(model, records)).logits, before)


@pytest.mark.parametrize("seed", range(5))
def test_arcs_are_counted_along_the_shortest_path_from_any_word_of_the_aspect(seed):
    forest = networkx.random_labeled_tree(30, seed=seed)
    forest.add_node(30)  # a word of another sentence
    edges = torch.tensor(networkx.to_numpy_array(forest, range(31)) + np.eye(31))
    lengths = networkx.multi_source_dijkstra_path_length(forest, {3, 4})
    is_aspect = torch.isin(torch.arange(31), torch.tensor([3, 4]))
    assert count_arcs(is_aspect[None], edges[None])[0].tolist() == [
        min(7, lengths.get(word, 7)) for word in range(31)
    ]


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"variant": "k-kgan"}])
def test_a_published_model_refuses_learned_attention(options, assemble):
    assert assemble(**options).network.settings.network.attention == "published"
    with pytest.raises(absa.InputError, match="Leave --attention out"):
        assemble(attention="learned", **options)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropout, ones = Dropout(share), torch.ones(40_001, 3)
    dropped = dropout(ones)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([share] * 3, abs=0.01)
    assert dropped.max() == pytest.approx(1 / (1 - share))
    assert torch.equal(dropout.eval()(ones), ones)


@pytest.mark.parametrize(("attention", "is_read"), [("learned", True), ("published", False)])
def test_the_tagger_reads_the_knowledge_vectors(attention, is_read, labelled, tiny_bert, word_kge, batch_of):
    options = {"attention": attention, "views": "c+k", "epochs": 1, "onnx": False}
    model = absa.load(absa.fit(labelled[1], kge=word_kge, encoder=tiny_bert, **options))
    sentences = batch_of(model, [{"text": "the fan is awful", "aspects": ["fan"]}]).sentences
    unknown = sentences._replace(knowledge=torch.zeros_like(sentences.knowledge))
    assert torch.equal(*(model.network.encode(one)[1] for one in (sentences, unknown))) != is_read
