from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

from absa import InputError
from absa.formats.given import from_record
from absa.records import LABELS


def test_each_mention_gets_its_own_answer(model):
    spans = [{"term": "fan", "start": start, "end": start + 3, "note": "kept"} for start in (4, 25)]
    (record,) = model.predict(
        [{"id": "r1", "text": "the fan is awful but the fan is superb.", "aspects": spans, "stars": 3}]
    )
    assert [aspect["polarity"] for aspect in record["aspects"]] == ["negative", "positive"]
    assert all(1 / 3 < aspect["confidence"] <= 1 and aspect["note"] == "kept" for aspect in record["aspects"])
    assert (record["id"], record["stars"]) == ("r1", 3)


def test_a_term_that_the_text_lacks_gets_no_polarity(model):
    (record,) = model.predict(
        {"text": "The strap is awful.", "aspects": [{"term": "zipper", "polarity": "positive"}]}
    )
    assert record["aspects"] == [
        {"term": "zipper", "start": None, "end": None, "polarity": None, "confidence": None}
    ]


def test_blank_texts_and_empty_lists_have_no_aspects(model):
    answers = model.predict(["", "  ", {"text": "Wow.", "aspects": []}])
    assert answers == [
        {"text": "", "aspects": []},
        {"text": "  ", "aspects": []},
        {"text": "Wow.", "aspects": [], "language": "en"},
    ]
    assert model.predict([]) == []


def test_records_come_back_in_order_whatever_their_neighbours(model):
    opinions = ["awful", "superb", "there"]
    records = [
        {"id": n, "text": f"the lid is {opinions[n % 3]}{' but' * (n % 7)}", "aspects": ["lid"]}
        for n in range(1100)
    ]
    answers = model.predict(records)
    assert [answer["id"] for answer in answers] == list(range(1100))
    for number in (0, 1, 1023, 1024, 1099):
        assert answers[number]["aspects"][0] == pytest.approx(
            model.predict(records[number])[0]["aspects"][0], abs=2e-4
        )


def test_without_a_tagger_a_bare_text_is_refused_after_those_before_it(assemble):
    model = assemble(tagger=False)
    records = [{"text": "a lid", "aspects": ["lid"]}, {"text": "a fan"}]
    answers = model.stream(from_record(record, f"f:{line}") for line, record in enumerate(records, start=1))
    assert next(answers).text == "a lid"
    with pytest.raises(InputError, match="f:2: no aspects are given"):
        next(answers)


@pytest.mark.parametrize("count", [100, 110, 400])  # a read that is held back ends between the first two
def test_a_read_that_waits_for_the_next_comes_out_before_a_fault_in_that(assemble, count):
    good = {"text": "a lid" + " " * 760, "aspects": ["lid"]}
    records = (from_record(good | {"id": at} if at < count else {"text": "a fan"}, "f") for at in range(999))
    answered = []
    with pytest.raises(InputError, match="no aspects are given"):
        answered.extend(review.extra["id"] for review in assemble(tagger=False).stream(records))
    assert answered == [*range(count)]


@given(st.text(st.characters(exclude_categories=[]), min_size=1, max_size=300), st.data())
def test_any_span_of_any_text_is_classified(model, text, data):
    text += "!"
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)).filter(lambda end: text[start:end].strip()))
    (record,) = replace(model, languages=()).predict(  # for the text may pass for any language
        [{"text": text, "aspects": [{"term": text[start:end], "start": start, "end": end}]}]
    )
    assert record["text"] == text
    assert record["aspects"][0]["polarity"] in LABELS and record["aspects"][0]["confidence"] > 0.33
