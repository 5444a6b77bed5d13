"""A student learns from a teacher's answers, also where no label says anything."""

import json
from dataclasses import replace

import pytest

import absa
from absa import InputError
from absa.features.excerpts import Excerpt
from absa.records import Review
from absa.training.teaching import Teacher
from absa.training.validation import Examples
from kgembed.common import store

pytestmark = pytest.mark.usefixtures("without_export")
QUICKLY = {"views": "c", "epochs": 10, "batch_size": 16, "learning_rate": 3e-3, "head_learning_rate": 3e-3}


def test_a_student_with_other_word_pieces_learns_what_only_unlabelled_text_shows(opinionated, opinion_data, tiny_roberta, write, device):  # fmt: skip
    records = json.loads(opinion_data[0].read_text())
    few = [one for one in records if "awful" not in one["text"] and "lovely" not in one["text"]][:30]
    texts = write(
        "raw.csv", "id,review\n" + "".join(f"{at},{one['text']}\n" for at, one in enumerate(records))
    )
    model = absa.fit(
        few, encoder=tiny_roberta, teacher=opinionated, unlabelled=texts, device=device, **QUICKLY
    )

    answers = absa.load(model).predict(["the fan is awful but it is lovely."])[0]["opinions"]
    found = [(one["phrase"], one["polarity"], one["aspect"] and one["aspect"]["term"]) for one in answers]
    assert found == [("awful", "negative", "fan"), ("lovely", "positive", None)]
    manifest = store.open_artifact(model).manifest
    assert {"teacher", "unlabelled"} <= {item["role"] for item in manifest["inputs"]}
    assert manifest["summary"]["unlabelled_sentences"] > 100


def test_a_stored_model_goes_on_learning_from_a_teacher(opinionated, opinion_data, tiny_bert):
    records = json.loads(opinion_data[0].read_text())
    start = absa.fit(records[:30], encoder=tiny_bert, **QUICKLY | {"epochs": 1})
    texts = [one["text"] for one in records]
    model = absa.fit(
        records[:30], from_=start, teacher=opinionated, unlabelled=[texts], epochs=10, learning_rate=3e-3
    )
    before, after = (absa.evaluate(one, opinion_data[1])["triplet_f1"] for one in (start, model))
    assert before < 0.5 < 0.8 < after


def test_a_teacher_leaves_out_the_languages_that_it_cannot_read(opinionated):
    teacher = replace(Teacher.open(store.open_artifact(opinionated), "cpu"), languages=["en"])
    texts = ["the fan is awful.", "Der Lüfter ist wirklich schrecklich und viel zu laut."]
    features = teacher.featuriser.for_search([Review(text) for text in texts])
    taught = teacher.teach(Examples(features, {}), features.passages).features.passages
    assert [(Excerpt.of(one).text, bool(one.soft_labels)) for one in taught] == [(texts[0], True), (texts[1], False), (texts[0], True)]  # fmt: skip
    assert [list(one.soft_labels.aspects) for one in taught[::2]] == [[], [(1, 1)]]


def test_a_teacher_that_does_not_fit_is_refused(opinionated, labelled, tiny_bert, write):
    raw = write("raw.txt", "the fan is awful.\n")
    for options, message in [
        ({"unlabelled": raw}, "needs a --teacher"),
        ({"teacher": opinionated, "from_": opinionated, "rehearsal": 9}, "Leave --rehearsal out"),
        ({"teacher": opinionated}, "does not find the opinions and topics"),
        ({"teacher": opinionated, "tagger": False}, "two models that find aspects"),
        ({"teacher": opinionated, "unlabelled": write("empty.txt", "\n")}, "has no reviews"),
        ({"frozen_layers": 1}, "must leave one"),
    ]:
        with pytest.raises(InputError, match=message):
            absa.fit(labelled[0], encoder=tiny_bert, views="c", **options)
