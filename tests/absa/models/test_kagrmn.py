import pytest
import torch
import transformers

from absa.config.settings import ABLATIONS
from absa.features.slots import _relations
from absa.text.pipelines import RELATIONS, Parse

RECORD = {"text": "I don't think the battery life is superb, but the lid is.", "aspects": ["battery life"]}


@pytest.fixture
def kagrmn(assemble, described_kge):
    return lambda **options: assemble(kge=described_kge, model="kagrmn", **options)


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_each_ablation_follows_its_equations(ablation, kagrmn, batch_of):
    model = kagrmn(ablation=ablation, steps=2)
    network, head, batch = model.network, model.network.polarity, batch_of(model, [RECORD])
    a, is_in = batch.spans[0, 0], lambda *names: ablation in names
    md = network.description_encoder(batch.extras["descriptions"])[
        0, batch.extras["descriptions"].of_words[0, :, 0]
    ]
    pieces = network.encoder(batch.sentences)[0]
    hcls = network.pooler(pieces[0]).tanh()
    m = pieces[batch.sentences.of_words[0, :, 0]]
    m[a] = hcls

    def gate(layer, is_vector, state):
        weight = layer.linear(torch.cat([state, rk]))
        assert len(weight) == (32 if is_vector else 1)
        return state + rk * weight

    for _ in range(2):
        rk = md.mean(0) if is_in("m8") else (head.cell.reader.keys(md) @ m[a]).softmax(0) @ md
        m[a] = gate(head.cell.gate, not is_in("m11", "m12"), m[a])
        if not is_in("m9"):
            layer = head.cell.self_attention
            q, k, v = (part.split(10, 1) for part in layer.inputs(m).chunk(3, 1))  # 3 heads of 32 // 3
            heads = [(q[h] @ k[h].T / 10**0.5).softmax(1) @ v[h] for h in range(3)]
            m = layer.norm(m + layer.output(torch.cat(heads, 1)))

    halves = []
    if not is_in("m2", "m3", "m4"):
        edges, g = batch.extras["edges"][0].float(), m
        w = 1 - (torch.arange(len(m)) - a).abs()[:, None] / (len(m) - 1)
        for layer, norm in zip(head.convolution.layers, head.convolution.norms, strict=True):
            g = norm(
                g
                + edges @ (w * g) @ layer.linear.weight.T / (edges.sum(1, keepdim=True) + 1)
                + layer.linear.bias
            )
        halves.append(g[a])
    if not is_in("m2", "m3", "m5"):
        embedded = head.relations.embedding(batch.extras["relations"][0])
        betas = [scorer(embedded)[:, 0].softmax(0) for scorer in head.relations.heads]
        halves.append(head.relations.norm(m[a] + sum(beta @ m for beta in betas) / 2))
    state = head.join(torch.cat(halves)) if halves else m[a]
    if not is_in("m2", "m6"):
        state = gate(head.gate, is_in("m10", "m12"), state)
    if not is_in("m2", "m7"):
        state = (head.reader.keys(m) @ state).softmax(0) @ m
    torch.testing.assert_close(
        network(batch).logits[0], head.linear(torch.cat([state, hcls])), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize(
    ("ablation", "removed"),
    [
        ("m2", "convolution relations join gate reader"),
        ("m3", "convolution relations join"),
        ("m4", "convolution"),
        ("m5", "relations"),
        ("m6", "gate"),
        ("m7", "reader"),
        ("m8", "cell.reader"),
        ("m9", "cell.self_attention"),
    ],
)
def test_an_ablation_removes_the_weights_that_it_names_and_no_others(ablation, removed, kagrmn):
    whole, ablated = (set(kagrmn(ablation=name).network.polarity.state_dict()) for name in ("m0", ablation))
    assert ablated == {name for name in whole if not name.startswith(tuple(removed.split()))} != whole


def test_every_weight_is_trained_and_the_two_encoders_are_apart(kagrmn, batch_of):
    model = kagrmn()
    model.network(batch_of(model, [RECORD])).logits[0, 0].backward()
    assert not [
        name
        for name, weights in model.network.named_parameters()
        if weights.grad is None or not weights.grad.any()
    ]
    assert not set(model.network.encoder.parameters()) & set(model.network.description_encoder.parameters())


def test_the_aspects_slot_starts_as_berts_pooled_output(kagrmn, batch_of, tiny_bert):
    model = kagrmn()
    pair = transformers.AutoTokenizer.from_pretrained(tiny_bert)(
        RECORD["text"], "battery life", return_tensors="pt"
    )
    expected = transformers.AutoModel.from_pretrained(tiny_bert)(**pair).pooler_output
    seen = []
    model.network.polarity.register_forward_hook(lambda module, inputs, output: seen.append(inputs[1].pooled))
    model.network(batch_of(model, [RECORD]))
    torch.testing.assert_close(seen[0], expected)


def test_an_aspects_words_collapse_into_one_slot(kagrmn, featurise, monkeypatch):
    parse = Parse([(0, 2), (1, 2), (2, 3), (4, 3), (5, 3)], ["det", "compound", "nsubj", "acomp", "punct"])
    monkeypatch.setattr("absa.text.pipelines.parse", lambda sentences: [parse])
    model = kagrmn()
    (passage,) = featurise(
        model, {"text": "the battery life is great.", "aspects": ["battery life"]}
    ).passages
    pieces = [
        model.featuriser.vocabulary.tokenizer.id_to_token(passage.tokens.ids[at])
        for at, _ in passage.tokens.of_words
    ]
    assert (passage.words, pieces) == (
        ["the", "battery life", "is", "great", "."],
        ["the", "battery", "is", "great", "."],
    )
    assert passage.arcs == [(0, 1), (1, 1), (1, 2), (3, 2), (4, 2)]
    assert passage.relations == [RELATIONS[name] for name in ("det", "none", "nsubj", "hop2", "none")]


def test_words_beyond_four_arcs_or_in_another_tree_are_far():
    rows = _relations(list("abcdefg"), [(at, at + 1) for at in range(5)], ["new label"] * 5, aspect=0)
    assert rows == [RELATIONS[name] for name in ("none", "dep", "hop2", "hop3", "hop4", "far", "far")]


@pytest.mark.parametrize(
    ("text", "aspect", "options", "entity"),
    [
        ("The fan cools the processor with air.", "fan", {}, "x:cooler"),
        ("The singer hugged a fan of the team.", "fan", {}, "x:admirer"),
        ("A loyal fan.", "fan", {}, "x:admirer"),
        ("A loyal fan.", "fan", {"domain": "computer"}, "x:cooler"),
        ("Two batteries.", "batteries", {}, "x:battery"),
        ("Long battery life.", "battery life", {}, "x:life"),
        ("A lid.", "lid", {}, None),
        ("A zipper.", "zipper", {}, None),
        ("A battery.", "battery", {"ablation": "M1"}, None),
    ],
)
def test_the_description_suits_the_sentence_or_else_is_the_aspect(
    text, aspect, options, entity, kagrmn, featurise
):
    (passage,) = featurise(kagrmn(**options), {"text": text, "aspects": [aspect]}).passages
    description = passage.targets[0].description
    assert description.entity == entity and (description.text == aspect) == (entity is None)


def test_sigmoid_gates_and_steps_change_the_answer(kagrmn, batch_of):
    models = [kagrmn(), kagrmn(gates="sigmoid"), kagrmn(steps=1)]
    assert len({model.network(batch_of(model, [RECORD])).logits[0, 0].item() for model in models}) == 3
