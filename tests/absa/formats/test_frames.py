import json

import numpy as np
import pandas as pd
import pytest

import absa

TEXTS = ["The fan is awful.", None, "The lid is great. The hinge is weak."]


@pytest.fixture(scope="module")
def tagger(exported):
    return absa.load(exported)


def test_a_frame_gives_a_record_for_each_row(tagger):
    days = pd.to_datetime(["2024-03-01", None, None])
    frame = pd.DataFrame({"day": days, "Review Text": TEXTS, 7: pd.array([1, None, 3])}, index=[10, 11, 15])
    records = tagger.predict(frame)
    assert [(one["id"], one["day"], one["7"]) for one in records] == [(10, "2024-03-01T00:00:00", 1), (11, None, None), (15, None, 3)]  # fmt: skip
    answers = [one["aspects"] for one in json.loads(json.dumps(records))]
    for texts in (frame["Review Text"], frame["Review Text"].astype("string"), [TEXTS[0], np.nan, TEXTS[2]]):
        assert [one["aspects"] for one in tagger.predict(texts)] == answers
    assert answers[0][0]["term"] == "fan" and answers[1] == []


def test_numbered_polarities_are_labels_for_scoring_and_an_untouched_column_in_prediction(tagger, exported):
    worded = pd.DataFrame({"text": [TEXTS[2]] * 3, "aspect": ["lid", "hinge", "The"]})
    numbered = worded.assign(polarity=[1, -1, 0])
    for record, same, number in zip(
        tagger.predict(numbered), tagger.predict(worded), (1, -1, 0), strict=True
    ):
        assert record == same | {"polarity": number}
    labelled = worded.assign(polarity=["positive", "negative", "neutral"])
    assert absa.evaluate(exported, numbered) == absa.evaluate(exported, labelled)


def test_a_frame_may_name_its_aspects_and_its_column(tagger):
    named = tagger.predict(pd.DataFrame({"text": [TEXTS[2]] * 2, "aspect": ["lid", "hinge"]}))
    assert [[one["term"] for one in record["aspects"]] for record in named] == [["lid"], ["hinge"]]
    frame = pd.DataFrame({"pros": TEXTS[2:], "cons": TEXTS[:1]})
    with pytest.raises(absa.InputError, match="several columns may hold the reviews"):
        tagger.predict(frame)
    assert tagger.predict(frame, text_column="cons")[0]["text"] == TEXTS[0]


@pytest.mark.parametrize("wrong", [5, None, b"text", [["a"]], pd.Series([1, 2]), pd.DataFrame({"n": [1]})])
def test_a_wrong_type_is_an_input_error(tagger, wrong):
    with pytest.raises(absa.InputError):
        tagger.predict(wrong)


def test_a_frame_of_opinions_has_a_row_for_each():
    records = absa.load("starter").predict(["Lovely fabric. It runs small.", "null"])
    frame = absa.to_frame(records)
    assert frame[["id", "phrase", "polarity"]].to_numpy().tolist() == [[0, "Lovely", "positive"], [0, "runs small", "negative"]]  # fmt: skip
    assert frame["aspect"].isna().tolist() == [False, True] and frame["start"].dtype == "Int64"
    assert absa.to_frame([]).empty and "topic" in absa.to_frame([])
    with pytest.raises(absa.InputError, match="lacks the 1 reviews without an opinion"):
        absa.report(frame)
    assert absa.report(absa.to_frame(records[:1])).counts.equals(absa.report(records[:1]).counts)


@pytest.mark.usefixtures("without_export")
def test_a_frame_serves_wherever_a_file_does(exported, labelled, tiny_bert, tmp_path):
    frame = pd.read_json(labelled[1], lines=True)
    assert absa.evaluate(exported, frame) == absa.evaluate(exported, labelled[1])
    absa.predict(exported, frame[["text"]], out=tmp_path / "answers.csv")
    assert absa.report(tmp_path / "answers.csv").counts.equals(
        absa.report(frame[["text"]], model=exported).counts
    )
    options = {"encoder": tiny_bert, "views": "c", "epochs": 1}
    assert absa.fit(frame, **options) == absa.fit([frame.copy()], **options)
    assert not absa.compare([pd.read_json(labelled[0], lines=True), frame], seeds=1, **options)["failed"]
