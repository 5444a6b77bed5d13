import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from absa.models.encoders import TransformerEncoder, load_encoder
from absa.models.kgan.fusions import FUSIONS
from absa.models.kgan.published import PublishedKgan, position_weights
from absa.models.layers import BiLSTM
from absa.training.options import make_settings

RECORDS = [
    {"text": "the fan is awful", "aspects": ["fan"]},
    {
        "text": "I don't think the battery life is superb, but the zipper is great.",
        "aspects": ["battery life", "zipper"],
    },
    {"text": "lid", "aspects": ["lid"]},
]


MODELS = [
    {},
    {"preset": "paper"},
    {"model": "plain"},
    {"attention": "published", "fusion": "attention"},
    {"variant": "k-kgan", "preset": "paper"},
    {"variant": "sk-kgan"},
]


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
        head = PublishedKgan(make_settings({"preset": "paper"}, None, {}), width, knowledge)
    assert sum(parameter.numel() for parameter in head.parameters()) == count


def test_the_paper_preset_follows_the_equations(assemble, batch_of):
    model = assemble(preset="paper")
    head, batch = model.network.polarity, batch_of(model, [RECORDS[1] | {"aspects": ["battery life"]}])
    s, e = batch.spans[0].tolist()

    def encode(tokens):
        return model.network.encoder(tokens)[0, tokens.of_words[0, :, 0]]

    def both_ways(lstm, words):
        return torch.cat([lstm.onward(words)[0], lstm.back(words.flip(0))[0].flip(0)], 1)

    x, m = encode(batch.sentences), batch.extras["edges"].size(1)
    p = torch.tensor([max(0, 1 - (e - i if i < s else i - s) / 40) for i in range(m)])
    h, ht = (
        both_ways(head.sentence_lstm, p[:, None] * x),
        both_ways(head.aspect_lstm, encode(batch.extras["aspects"])),
    )
    context = ((ht @ h.T).softmax(-1) @ ((h @ h.T).softmax(-1) @ h)).amax(0)

    a, g = batch.extras["edges"][0].float(), h
    assert torch.equal(a, a.T) and a.trace() == m
    assert a.sum() == m + 2 * (m - 1)  # one tree
    for layer in (head.views["syntax"].first.linear, head.views["syntax"].second.linear):
        g = (a @ g @ layer.weight.T / (a.sum(1, keepdim=True) + 1) + layer.bias).relu()
    syntax = (h @ g[s : e + 1].sum(0)).softmax(-1) @ h

    k = batch.sentences.knowledge[0]
    z, zt = torch.cat([k, h], 1), torch.cat([k[s : e + 1], ht], 1)
    knowledge = ((zt @ z.T).softmax(-1) @ z).amax(0)

    pairs = [(context, syntax), (context, knowledge), (syntax, knowledge)]
    u = torch.stack(
        [fuse.linear(torch.cat(pair)) for fuse, pair in zip(head.fusion.pairs, pairs, strict=True)]
    )
    logits = head.fusion.convolution.bias + torch.einsum("ocj,jc->o", head.fusion.convolution.weight, u)
    output = model.network(batch)
    torch.testing.assert_close(output.logits[0], logits)
    torch.testing.assert_close(output.attention["context"][0], (ht @ h.T).softmax(-1).amax(0))
    torch.testing.assert_close(output.attention["knowledge"][0], (zt @ z.T).softmax(-1).amax(0))


@pytest.mark.parametrize(
    ("encoder", "options"),
    [(encoder, options) for encoder in ("tiny_bert", "tiny_roberta", "glove") for options in MODELS]
    + [("tiny_bert", {"model": "kagrmn"}), ("tiny_roberta", {"model": "kagrmn", "ablation": "m8"})],
)
def test_an_example_scores_the_same_alone_and_in_a_padded_batch(
    encoder, options, assemble, batch_of, described_kge, device
):
    model = assemble(encoder, described_kge, **options)
    model.network.to(device)
    records = [*RECORDS, {"text": "a screen", "aspects": ["screen"]}]  # its description is very long
    singles = [record | {"aspects": [term]} for record in records for term in record["aspects"]]
    alone = torch.cat([model.network(batch_of(model, [record], device)).logits for record in singles])
    for has_few_shapes in (False, True):
        together = model.network(batch_of(model, records, device, has_few_shapes)).logits[:5]
        torch.testing.assert_close(together, alone, atol=2e-5 if device == "cpu" else 2e-3, rtol=1e-4)
    assert not torch.allclose(together[1], together[2], atol=1e-4)  # two aspects of one sentence


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"variant": "k-kgan"}, {"model": "kagrmn"}])
def test_attention_sums_to_one_over_the_words(options, assemble, batch_of):
    model = assemble(**options)
    attention = model.network(batch_of(model, [RECORDS[0], RECORDS[1] | {"aspects": ["zipper"]}])).attention
    assert len(attention) == 3
    for weights in attention.values():
        torch.testing.assert_close(weights.sum(1), torch.ones(2))
    assert not attention["context"][0, 4:].any()


def test_the_bilstm_equals_a_packed_one():
    ours, packed = BiLSTM(4), torch.nn.LSTM(4, 4, batch_first=True, bidirectional=True)
    packed.load_state_dict(
        ours.onward.state_dict()
        | {f"{name}_reverse": weights for name, weights in ours.back.state_dict().items()}
    )
    words, lengths = torch.randn(3, 5, 4), torch.tensor([5, 3, 1])
    is_word = torch.arange(5) < lengths[:, None]
    expected = pad_packed_sequence(
        packed(pack_padded_sequence(words, lengths, batch_first=True))[0], batch_first=True
    )[0]
    torch.testing.assert_close(ours(words, is_word)[is_word], expected[is_word])


@pytest.mark.parametrize(
    ("name", "is_linear"),
    [("hierarchical", True), ("concat", True), ("sum", True), ("hierarchical-tanh", False)],
)
def test_the_published_fusion_folds_into_one_linear_layer(name, is_linear):
    torch.manual_seed(0)
    fusion = FUSIONS[name]([2, 2, 3])

    def fuse(joined):
        return fusion(joined.split([2, 2, 3], dim=1))

    bias, joined = fuse(torch.zeros(1, 7)), torch.randn(9, 7)
    assert torch.allclose(fuse(joined), joined @ (fuse(torch.eye(7)) - bias) + bias, atol=1e-5) == is_linear


def test_attention_and_voting_follow_their_equations():
    views = [torch.randn(1, width) for width in (4, 4, 6)]
    attention, voting = FUSIONS["attention"]([4, 4, 6]), FUSIONS["voting"]([4, 4, 6])
    v = torch.cat([*views[:2], attention.projection(views[2])])
    torch.testing.assert_close(
        attention(views)[0], attention.linear(sum(v @ row for row in v).softmax(0) @ v)
    )
    mean = sum(linear(view).softmax(-1) for linear, view in zip(voting.linears, views, strict=True)) / 3
    torch.testing.assert_close(voting(views), mean.log())


@pytest.mark.parametrize("views", ["c", "s", "k", "c+s", "c+k", "s+k", "c+s+k"])
def test_a_view_that_is_left_out_takes_its_input_with_it(views, assemble, batch_of):
    model = assemble(views=views)
    batch = batch_of(model, RECORDS)
    assert "+".join(name[0] for name in model.network(batch).attention) == views
    assert ("edges" in batch.extras, batch.sentences.knowledge is not None) == ("s" in views, "k" in views)


def test_the_knowledge_table_reaches_the_logits_through_known_words_only(assemble, batch_of):
    model = assemble()
    records = [RECORDS[0], {"text": "the zipper broke", "aspects": ["zipper"]}]
    before = model.network(batch_of(model, records)).logits
    model.featuriser.knowledge.matrix[:] += 1
    after = model.network(batch_of(model, records)).logits
    assert (after[0] - before[0]).abs().max() > 0.01
    assert torch.equal(after[1], before[1])


@pytest.mark.parametrize(
    ("variant", "view", "reads_parse"), [("k-kgan", "knowledge", False), ("sk-kgan", "syntax", True)]
)
def test_the_subgraph_variants_read_the_graphs_that_they_name(variant, view, reads_parse, assemble, batch_of):
    model = assemble(variant=variant)
    batch = batch_of(model, RECORDS[:1])
    output = model.network(batch)
    assert ("knowledge" in output.attention) == (variant == "k-kgan") and batch.sentences.knowledge is None

    def matters(name):
        changed = model.network(
            batch._replace(extras=batch.extras | {name: torch.ones_like(batch.extras[name])})
        )
        return not torch.equal(changed.attention[view], output.attention[view])

    assert (matters("subgraph_edges"), matters("edges")) == (True, reads_parse)


def test_the_encoder_runs_once_a_sentence_and_keeps_its_pretrained_weights(assemble, batch_of, tiny_bert):
    model, pretrained = assemble(), load_encoder(tiny_bert)
    pretrained.take_pooler()
    torch.testing.assert_close(model.network.encoder.state_dict(), pretrained.state_dict())
    rows = []
    model.network.encoder.register_forward_hook(lambda module, inputs, states: rows.append(len(states)))
    assert len(model.network(batch_of(model, RECORDS)).logits) == 4
    assert rows == [3]


def test_freezing_stops_below_the_first_trained_layer():
    sizes = {"vocab_size": 9, "hidden_size": 4, "num_attention_heads": 1, "intermediate_size": 4}
    encoder = TransformerEncoder.from_description({"model_type": "bert", "num_hidden_layers": 3, **sizes})
    encoder.take_pooler()
    encoder.freeze(embeddings=True, layers=1)
    trained = {
        name.split(".")[3] for name, parameter in encoder.named_parameters() if parameter.requires_grad
    }
    assert trained == {"1", "2"}
