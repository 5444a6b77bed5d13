import random

import numpy as np
import pytest
from hypothesis import given, strategies as st

from absa.datasets import open_dataset
from absa.features.excerpts import MOST_WORDS
from absa.features.grouping import even_parts, shuffled
from absa.features.linking import coverage, head_word
from absa.features.word_vectors import WordVectors
from absa.formats.given import from_record
from absa.records import LABELS
from absa.text.words import find_words


@pytest.fixture
def passages_of(model, featurise):
    return lambda text, *aspects: featurise(model, {"text": text, "aspects": aspects}).passages


def test_words_follow_the_treebank():
    text = "It's 3.5 stars... I don't re-use it"
    words = [text[start:end] for start, end in find_words(text)]
    assert words == ["It", "'s", "3.5", "stars", "...", "I", "do", "n't", "re", "-", "use", "it"]


@given(st.text())
def test_every_visible_character_is_in_one_word(text):
    assert "".join(text[start:end] for start, end in find_words(text)) == "".join(text.split())


def test_a_word_points_at_its_own_pieces(model, passages_of):
    (passage,) = passages_of("  The zip [SEP] is superb", "zip")
    pieces = [model.featuriser.vocabulary.tokenizer.id_to_token(piece) for piece in passage.tokens.ids]
    of_words = [pieces[first : last + 1] for first, last in passage.tokens.of_words]
    assert of_words[:2] + of_words[-1:] == [["the"], ["z", "##i", "##p"], ["superb"]]
    assert pieces.count("[SEP]") == 1


@pytest.mark.parametrize("filler", ["It came on Monday. ", "it came on monday ", "x" * 90, "\u200b "])
def test_a_long_text_is_cut_around_its_aspects(filler, passages_of):
    text = "The lid is great. " + filler * 200 + " The battery life is awful."
    passages = passages_of(text, "battery life", "lid")
    found = {t.source[1]: p.words[t.first_word : t.last_word + 3] for p in passages for t in p.targets}
    assert found == {0: ["battery", "life", "is", "awful"], 1: ["lid", "is", "great"]}
    assert all(len(p.words) <= MOST_WORDS and len(p.tokens.ids) < 62 for p in passages)


def test_a_sentence_is_one_passage_however_its_aspects_arrive(model):
    reviews = [from_record({"text": "the lid and the fan", "aspects": [term]}, "") for term in ("lid", "fan")]
    (passage,) = model.featuriser(reviews, lambda aspect: True).passages
    assert [(target.source[0], target.first_word) for target in passage.targets] == [(0, 1), (1, 4)]


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"model": "kagrmn"}])
def test_model_inputs_do_not_depend_on_the_label(options, assemble, write):
    featuriser = assemble(**options).featuriser

    def inputs(content):
        return featuriser(
            open_dataset(write("one", content)).read(), lambda aspect: aspect.is_example
        ).passages

    forms = [f"the $T$ and the pizza\npizza screen\n{label}\n" for label in LABELS]
    forms += [f"the pizza/{mark} screen/{mark} and the pizza\n" for mark in "pn0"]
    first, *others = map(inputs, forms)
    assert first and others == [first] * 5


def test_coverage_counts_words_and_tokens(passages_of):
    passages = passages_of("The batteries, the fan, the Fan!", "fan")
    assert coverage(passages) == {"words": 3, "covered_words": 2, "tokens": 6, "covered_tokens": 3}


@pytest.mark.parametrize("group_by_length", [False, True])
def test_an_epoch_has_every_passage_once(group_by_length, model, labelled):
    passages = model.featuriser(open_dataset(labelled[0]).read(), lambda aspect: True).passages
    batches = shuffled(passages, 8, group_by_length, random.Random(0))
    assert sorted(id(passage) for batch in batches for passage in batch) == sorted(map(id, passages))


def test_glove_knows_words_and_gives_others_a_fixed_draw():
    text = "good Great table qzxv qzxv qzxw"
    good, great, table, unknown, again, other = map(WordVectors.built_in().__getitem__, text.split())
    assert good @ great > 1.5 * (good @ table)
    assert np.array_equal(unknown, again) and not np.array_equal(unknown, other)
    assert 0.2 < np.abs(unknown).max() <= 0.25


@given(st.lists(st.integers(1, 300), min_size=1, max_size=70))
def test_parts_hold_every_item_once_from_short_to_long(lengths):
    order = [at for part in even_parts(lengths) for at in part]
    assert sorted(order) == list(range(len(lengths)))
    assert [lengths[at] for at in order] == sorted(lengths)


def test_only_a_batch_with_much_padding_is_parted():
    assert even_parts([20, 21, 22]) == [[0, 1, 2]]
    assert even_parts([5, 100, 5, 5]) == [[0, 2, 3], [1]]


@pytest.mark.parametrize(
    ("aspect", "head"),
    [("battery life", "life"), ("quality of service", "quality"), ("menu )", "menu"), ("!", "!")],
)
def test_the_head_word(aspect, head):
    assert head_word(aspect.split()) == head
