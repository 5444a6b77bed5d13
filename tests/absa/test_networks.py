import pytest
import torch

import kgembed
from absa.data.records import from_record
from absa.features.batches import collate
from absa.models.encoders import TransformerEncoder, load_pretrained
from absa.models.kgan import Kgan, position_weights
from absa.prediction import Model
from absa.settings import VIEWS, Settings, preset_values

RECORDS = [
    {"text": "the fan is awful", "aspects": ["fan"]},
    {
        "text": "I don't think the battery life is superb, but the zipper is great.",
        "aspects": ["battery life", "zipper"],
    },
    {"text": "lid", "aspects": ["lid"]},
]


def settings_for(model="kgan", preset="default", is_glove=False):
    values = preset_values(preset, model, None if is_glove else {"model_type": "bert"})
    views = VIEWS if model == "kgan" else ()
    return Settings(model, "any", preset, views, "hierarchical", seed=0, device="cpu", **values)


@pytest.fixture
def assemble(request, word_kge):
    def assemble_model(encoder="tiny_bert", model="kgan", preset="default"):
        transformer = None if encoder == "glove" else load_pretrained(request.getfixturevalue(encoder))
        knowledge = kgembed.load(word_kge).word_table() if model == "kgan" else None
        torch.manual_seed(0)
        assembled = Model.assemble(settings_for(model, preset, encoder == "glove"), transformer, knowledge)
        assembled.network.eval()
        return assembled

    return assemble_model


def batch_of(model, records, device="cpu"):
    return collate(
        model.featuriser([from_record(record, "") for record in records], lambda aspect: True), device
    )


def test_position_weights_match_the_worked_example():
    assert position_weights(torch.tensor([[1, 2]]), 5)[0].tolist() == pytest.approx(
        [0.95, 1, 0.975, 0.95, 0.925]
    )
    assert position_weights(torch.tensor([[0, 0]]), 50)[0, 40:].tolist() == [0] * 10


@pytest.mark.parametrize(
    ("width", "knowledge", "count"), [(300, 200, 3_622_839), (300, 201, 3_622_845), (768, 200, 23_649_495)]
)
def test_the_paper_preset_has_the_papers_parameters(width, knowledge, count):
    with torch.device("meta"):
        head = Kgan(settings_for(preset="paper"), width, torch.empty(5, knowledge))
    assert sum(parameter.numel() for parameter in head.parameters()) == count


def test_the_paper_preset_follows_the_equations(assemble):
    model = assemble(preset="paper")
    head, batch = model.network.polarity, batch_of(model, [RECORDS[1] | {"aspects": ["battery life"]}])
    s, e = batch.spans[0].tolist()

    def encode(tokens):
        return model.network.encoder(tokens)[0, tokens.of_words[0, :, 0]]

    x, m = encode(batch.sentences), batch.heads.size(1)
    p = torch.tensor([max(0, 1 - (e - i if i < s else i - s) / 40) for i in range(m)])
    h, ht = head.sentence_lstm.lstm(p[:, None] * x)[0], head.aspect_lstm.lstm(encode(batch.aspects))[0]
    context = ((ht @ h.T).softmax(-1) @ ((h @ h.T).softmax(-1) @ h)).amax(0)

    a, g = torch.eye(m), h
    for word, parent in enumerate(batch.heads[0]):
        a[word, parent] = a[parent, word] = 1
    assert a.sum() == m + 2 * (m - 1)  # one tree
    for layer in (head.views["syntax"].first.linear, head.views["syntax"].second.linear):
        g = (a @ g @ layer.weight.T / (a.sum(1, keepdim=True) + 1) + layer.bias).relu()
    syntax = (h @ g[s : e + 1].sum(0)).softmax(-1) @ h

    table = head.views["knowledge"].table
    k = torch.stack([table[row] if row >= 0 else torch.zeros(8) for row in batch.knowledge_rows[0]])
    z, zt = torch.cat([k, h], 1), torch.cat([k[s : e + 1], ht], 1)
    knowledge = ((zt @ z.T).softmax(-1) @ z).amax(0)

    pairs = [(context, syntax), (context, knowledge), (syntax, knowledge)]
    u = torch.stack(
        [fuse.linear(torch.cat(pair)) for fuse, pair in zip(head.fusion.pairs, pairs, strict=True)]
    )
    logits = head.fusion.convolution.bias + torch.einsum("ocj,jc->o", head.fusion.convolution.weight, u)
    torch.testing.assert_close(model.network(batch)[0], logits)


@pytest.mark.parametrize("encoder", ["tiny_bert", "tiny_roberta", "glove"])
@pytest.mark.parametrize(("kind", "preset"), [("kgan", "default"), ("kgan", "paper"), ("plain", "default")])
def test_an_example_scores_the_same_alone_and_in_a_padded_batch(encoder, kind, preset, assemble, device):
    model = assemble(encoder, kind, preset)
    model.network.to(device)
    singles = [record | {"aspects": [term]} for record in RECORDS for term in record["aspects"]]
    alone = torch.cat([model.network(batch_of(model, [record], device)) for record in singles])
    together = model.network(batch_of(model, RECORDS, device))
    torch.testing.assert_close(together, alone, atol=1e-5 if device == "cpu" else 2e-3, rtol=1e-4)
    assert not torch.allclose(together[1], together[2], atol=1e-3)  # two aspects of one sentence


def test_the_knowledge_table_reaches_the_logits_through_known_words_only(assemble):
    model = assemble()
    batch = batch_of(model, [RECORDS[0], {"text": "the zipper broke", "aspects": ["zipper"]}])
    before = model.network(batch)
    model.network.polarity.views["knowledge"].table.normal_()
    after = model.network(batch)
    assert (after[0] - before[0]).abs().max() > 0.01
    assert torch.equal(after[1], before[1])


def test_the_encoder_runs_once_a_sentence_and_keeps_its_pretrained_weights(assemble, tiny_bert):
    model = assemble()
    torch.testing.assert_close(model.network.encoder.state_dict(), load_pretrained(tiny_bert)[0].state_dict())
    rows = []
    model.network.encoder.register_forward_hook(lambda module, inputs, states: rows.append(len(states)))
    assert len(model.network(batch_of(model, RECORDS))) == 4
    assert rows == [3]


def test_freezing_stops_below_the_first_trained_layer():
    sizes = {"vocab_size": 9, "hidden_size": 4, "num_attention_heads": 1, "intermediate_size": 4}
    encoder = TransformerEncoder.from_description({"model_type": "bert", "num_hidden_layers": 3, **sizes})
    encoder.freeze(embeddings=True, layers=1)
    trained = {
        name.split(".")[3] for name, parameter in encoder.named_parameters() if parameter.requires_grad
    }
    assert trained == {"1", "2"}
