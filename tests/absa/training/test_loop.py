import random
from copy import deepcopy

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.utils._python_dispatch import TorchDispatchMode

from absa.datasets import open_dataset
from absa.features.batches import Collator
from absa.features.joining import join_some
from absa.training import loop
from absa.training.loop import rate_share
from absa.training.step import Step, labelled
from absa.training.validation import Examples
from kgembed.common import devices


@pytest.fixture
def examples_for(request):
    def examples(model):
        reviews = open_dataset(request.getfixturevalue("labelled")[1]).read()[:9]
        return Examples(
            model.featuriser(reviews, lambda _: True),
            {(r, a): (r + a) % 3 for r in range(9) for a in range(2)},
        )

    return examples


def gradients(model, parts, monkeypatch, is_mixed=False):
    with monkeypatch.context() as patch:
        patch.setattr(devices, "has_bfloat16", lambda device: is_mixed)
        patch.setattr(torch.optim.AdamW, "zero_grad", lambda self, set_to_none: None)
        step = Step(deepcopy(model.network), model.network.settings, is_captured=False)
        step(*parts)
    return step.total_loss, [weights.grad for weights in step.trained]


def test_a_batch_in_parts_or_with_padding_rows_gives_the_same_gradient(assemble, examples_for, monkeypatch):
    model = assemble(preset="paper")
    examples = examples_for(model)
    passages, collate = examples.features.passages, Collator(examples.features, "cpu")
    whole = gradients(model, [labelled(passages, examples, collate)], monkeypatch)
    parts = [labelled(part, examples, collate) for part in (passages[:2], passages[2:])]
    padded = labelled(passages, examples, Collator(examples.features, "cpu", has_few_shapes=True))
    assert len(padded[1]) == 24
    for same in (parts, [padded]):
        torch.testing.assert_close(gradients(model, same, monkeypatch), whole, atol=1e-4, rtol=1e-3)


def test_voting_trains_each_view_on_its_own_loss(assemble, examples_for, monkeypatch):
    model = assemble(fusion="voting")
    examples = examples_for(model)
    part = batch, labels, *_ = labelled(
        examples.features.passages, examples, Collator(examples.features, "cpu")
    )
    expected = sum(cross_entropy(vote, labels) for vote in model.network(batch).votes) / 3
    torch.testing.assert_close(gradients(model, [part], monkeypatch)[0], expected)


@pytest.mark.parametrize(
    "options", [{}, {"preset": "paper"}, {"fusion": "voting"}, {"variant": "sk-kgan"}, {"model": "plain"}]
)
def test_a_glove_step_reads_no_value_on_the_host_and_so_can_be_captured(options, assemble, examples_for):
    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            assert not {torch.Tag.data_dependent_output} & set(function.tags), function
            assert function is not torch.ops.aten.nonzero.default
            calls.append(function)
            return function(*arguments, **options or {})

    model, calls = assemble("glove", tagger=False, **options), []
    examples = examples_for(model)
    batch = labelled(
        examples.features.passages, examples, Collator(examples.features, "cpu", has_few_shapes=True)
    )
    step = Step(model.network.train(), model.network.settings, is_captured=False)
    with Watch():
        step(batch)
    assert torch.ops.aten._fused_adamw_.default in calls


@pytest.mark.parametrize(
    "options", [{"preset": "paper"}, {"fusion": "attention"}, {"model": "kagrmn"}, {"variant": "ar-kgan"}]
)
def test_mixed_precision_gives_nearly_the_same_loss(options, assemble, examples_for, monkeypatch):
    model = assemble(**options)
    examples = examples_for(model)
    parts = [labelled(examples.features.passages, examples, Collator(examples.features, "cpu"))]
    full = gradients(model, parts, monkeypatch)[0]
    assert 0 < abs(gradients(model, parts, monkeypatch, is_mixed=True)[0] / full - 1) < 0.03


@pytest.mark.parametrize("attention", ["learned", "published"])
def test_captured_steps_learn_as_the_cpu_does(attention, assemble, examples_for, device):
    model = assemble("glove", attention=attention, dropout=0.0, epochs=15, batch_size=6, tagger=False)
    examples = examples_for(model)
    metrics = loop.train(model.network, examples, examples, model.network.settings.updated(device=device))
    assert metrics["valid"]["accuracy"] > 0.9


def test_the_schedules(assemble):
    halving, constant, linear = (
        assemble(**options).network.settings
        for options in ({"model": "kagrmn", "preset": "paper"}, {"preset": "paper"}, {"epochs": 10})
    )
    assert [rate_share(halving, done) for done in (0.1, 9.9, 10.1, 19.9, 20.1, 29.9)] == [
        1,
        1,
        0.5,
        0.5,
        0.25,
        0.25,
    ]
    assert rate_share(constant, 19) == 1
    assert [rate_share(linear, done) for done in (0.5, 1, 5.5, 10)] == pytest.approx([0.5, 1, 0.5, 0])


@pytest.mark.parametrize("encoder", ["tiny_bert", "glove"])
def test_joined_sentences_have_the_features_of_the_joined_text(encoder, assemble, featurise):
    model = assemble(encoder)
    texts = [
        "the zipper is awful.",
        "superb fan!",
        "a lid",
        "the hinge is weak, but the fan is great and so is it.",
    ]
    records = [
        {"text": text, "aspects": [term]}
        for text, term in zip(texts, ["zipper", "fan", "lid", "hinge"], strict=True)
    ]
    features, pairs = featurise(model, *records), 0

    def aspects(passages):
        return sorted(
            (t.source, p.words[t.first_word : t.last_word + 1]) for p in passages for t in p.targets
        )

    def seen(passage, features):
        tokens = Collator(features, "cpu").sentences([passage])
        return tokens.inputs, tokens.of_words, tokens.knowledge

    for seed in range(12):
        mixed = join_some(features.passages, 1, random.Random(seed))
        assert aspects(mixed) == aspects(features.passages)
        for joined in (passage for passage in mixed if len(passage.targets) > 1):
            fresh = featurise(model, {"text": " ".join(joined.words), "aspects": joined.words[:1]})
            torch.testing.assert_close(seen(joined, features), seen(fresh.passages[0], fresh))
            assert joined.arcs and max(map(max, joined.arcs)) < len(joined.words)
            pairs += 1
    assert pairs >= 6
