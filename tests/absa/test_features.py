import random
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from absa.data.datasets import open_dataset
from absa.data.records import LABELS, from_record
from absa.features.batches import collate, shuffled
from absa.features.featuriser import MOST_WORDS, knowledge_coverage
from absa.features.tokens import Glove
from absa.features.words import find_words


def featurise(model, text, *aspects):
    return model.featuriser([from_record({"text": text, "aspects": aspects}, "")], lambda aspect: True)


def test_words_follow_the_treebank():
    text = "It's 3.5 stars... I don't re-use it"
    words = [text[start:end] for start, end in find_words(text)]
    assert words == ["It", "'s", "3.5", "stars", "...", "I", "do", "n't", "re", "-", "use", "it"]


@given(st.text())
def test_every_visible_character_is_in_one_word(text):
    assert "".join(text[start:end] for start, end in find_words(text)) == "".join(text.split())


def test_a_word_points_at_its_own_pieces(model):
    (passage,) = featurise(model, "  The zip [SEP] is superb", "zip")
    pieces = [model.featuriser.tokeniser.tokenizer.id_to_token(piece) for piece in passage.tokens.inputs]
    of_words = [pieces[first : last + 1] for first, last in passage.tokens.of_words]
    assert of_words[:2] + of_words[-1:] == [["the"], ["z", "##i", "##p"], ["superb"]]
    assert pieces.count("[SEP]") == 1


@pytest.mark.parametrize("filler", ["It came on Monday. ", "it came on monday ", "x" * 90, "\u200b "])
def test_a_long_text_is_cut_around_its_aspects(filler, model):
    text = "The lid is great. " + filler * 200 + " The battery life is awful."
    passages = featurise(model, text, "battery life", "lid")
    found = {t.aspect: p.words[t.first_word : t.last_word + 3] for p in passages for t in p.targets}
    assert found == {0: ["battery", "life", "is", "awful"], 1: ["lid", "is", "great"]}
    assert all(len(p.words) <= MOST_WORDS and len(p.tokens.inputs) < 62 for p in passages)


def test_a_sentence_is_one_passage_however_its_aspects_arrive(model):
    reviews = [from_record({"text": "the lid and the fan", "aspects": [term]}, "") for term in ("lid", "fan")]
    (passage,) = model.featuriser(reviews, lambda aspect: True)
    assert [(target.review, target.first_word) for target in passage.targets] == [(0, 1), (1, 4)]


def test_model_inputs_do_not_depend_on_the_label(model, write):
    def inputs(label):
        path = write("one.seg", f"the $T$ and the pizza screen\npizza screen\n{label}\n")
        featuriser = replace(model.featuriser, settings=replace(model.featuriser.settings, aspect_pass=True))
        passages = featuriser(open_dataset(path).read(), lambda aspect: aspect.is_example)
        return asdict(collate(passages, "cpu"))

    for label in LABELS[1:]:
        torch.testing.assert_close(inputs(label), inputs(LABELS[0]), rtol=0, atol=0)


def test_coverage_counts_words_and_tokens(model):
    passages = featurise(model, "The batteries, the fan, the Fan!", "fan")
    assert knowledge_coverage(passages) == {"words": 3, "covered_words": 2, "tokens": 6, "covered_tokens": 3}


@pytest.mark.parametrize("group_by_length", [False, True])
def test_an_epoch_has_every_passage_once(group_by_length, model, labelled):
    passages = model.featuriser(open_dataset(labelled[0]).read(), lambda aspect: True)
    batches = shuffled(passages, 8, group_by_length, random.Random(0))
    assert sorted(id(passage) for batch in batches for passage in batch) == sorted(map(id, passages))


def test_glove_knows_words_and_gives_others_a_fixed_draw():
    text = "good Great table qzxv qzxv qzxw"
    good, great, table, unknown, again, other = Glove()(text, find_words(text)).inputs
    assert good @ great > 1.5 * (good @ table)
    assert np.array_equal(unknown, again) and not np.array_equal(unknown, other)
    assert 0.2 < np.abs(unknown).max() <= 0.25
