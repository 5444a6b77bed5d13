import json

import numpy as np
import pytest
from hypothesis import given, strategies as st

import absa
from absa.evaluation.scoring import span_scores
from absa.features.passages import Features, Passage, Target, Tokens
from absa.formats.given import from_record
from absa.models.runtime import Answer, Calibration
from absa.models.tagging import BEGINS, CONTINUES, NO_LABEL, OUTSIDE, likely_spans, tags_of
from absa.training.corpus import Corpus, list_items
from absa.training.validation import Evaluation, Examples
from kgembed.common import store


def found(record):
    return [(a["term"], a["start"], a["end"], a["polarity"]) for a in record["aspects"]]


def test_answers_do_not_depend_on_the_batch(fast_model):
    texts = [f"Order {number}: the lid is flimsy." for number in range(129)]
    together = fast_model.predict(texts)
    assert together == [fast_model.predict(text)[0] for text in texts]
    assert [record["text"] for record in together] == texts
    assert all(record["aspects"][-1]["term"] == "lid" for record in together)


def test_two_mentions_get_two_answers(fast_model):
    spans = [{"term": "fan", "start": start} for start in (4, 25)]
    text = "the fan is awful but the fan is superb."
    expected = [("fan", 4, 7, "negative"), ("fan", 25, 28, "positive")]
    assert [*map(found, fast_model.predict([{"text": text, "aspects": spans}, text]))] == [expected] * 2


@pytest.mark.parametrize("filler", ["It came on Monday. ", "it came on monday  "])
def test_nothing_is_cut_from_a_long_review(filler, fast_model):
    (record,) = fast_model.predict(filler * 200 + "The hinge is awful.")
    assert found(record)[-1][:3] == ("hinge", 3804, 3809)


def test_a_missing_term_is_in_no_count(exported, write):
    records = [{"text": "The fan is awful.", "aspects": [{"term": term, "polarity": "negative"} for term in ("fan", "zipper")]}]  # fmt: skip
    scores = absa.evaluate(exported, write("gold.json", json.dumps(records)))
    assert (scores["aspects"], scores["extraction_f1"], scores["end_to_end_f1"]) == (1, 1, 1)


def test_short_and_blank_texts_have_no_aspects(fast_model):
    texts = ["Wow.", "", "   ", "<br />"]
    assert [(one["text"], one["aspects"]) for one in fast_model.predict(texts)] == [
        (text, []) for text in texts
    ]


def test_offsets_point_into_the_untouched_text(fast_model):
    text = "\U0001f600 Wow.<br />  The <b>battery life</b> is superb.\r\n\r\nThe lid is weak.The lid is weak."
    (record,) = fast_model.predict(text)
    assert [(term, start, polarity) for term, start, _, polarity in found(record)] == [
        ("battery life", 21, "positive"),
        ("lid", 56, "negative"),
        ("lid", 72, "negative"),
    ]
    assert fast_model.predict(record) == [record]  # named, they get the same answers


@given(st.text(st.characters(exclude_categories=[]) | st.sampled_from([*" .\n<>"]), max_size=200))
def test_found_aspects_of_any_text_are_its_own_words_in_order(fast_model, text):
    (record,) = fast_model.predict(f"{text}. The fan is awful. {text}")
    spans = [(start, end) for _, start, end, _ in found(record)]
    assert all(record["text"][start:end] == term == term.strip() for term, start, end, _ in found(record))
    assert np.all(np.diff(np.ravel(spans)) >= 0)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Love it!", "it's so pretty.", "Fits 5'8\"."],
        ["A 3.5 oz. bag, e.g. from Dr. Oetker... is small."],
        ['He said "no."', "Why?", "(Really.)", "Yes"],
        ["Pros: light\n", "great screen\r", "loud fan"],
        ["See amazon.com or the U.S. site."],
    ],
)
def test_a_review_is_split_into_its_sentences(sentences, fast_model):
    features = fast_model.featuriser.for_search([from_record(" ".join(sentences), "")])
    assert ["".join(passage.words) for passage in features.passages] == [
        "".join(own.split()) for own in sentences
    ]


def test_only_exhaustive_records_teach_what_is_not_an_aspect(fast_model):
    records = [
        {"text": "a battery life b", "aspects": [{"term": "battery life", "polarity": "conflict"}]},
        {"text": "a fan b", "aspects": [{"term": "fan", "polarity": "neutral"}], "exhaustive": False},
        {"text": "a b", "aspects": []},
        {"text": "c d", "aspects": [], "exhaustive": False},
    ]
    reviews = [from_record(record, "") for record in records]
    items = list_items({"data": reviews}, for_tagger=True)
    examples = Corpus(items, fast_model.featuriser.for_training(reviews), 0).select(items)
    assert [*map(tags_of, examples.features.passages)] == [
        [OUTSIDE, BEGINS, CONTINUES, OUTSIDE],
        [NO_LABEL, BEGINS, NO_LABEL],
        [OUTSIDE, OUTSIDE],
    ]
    assert examples.labels == {(1, 0): 1}


def test_tags_become_the_likeliest_spans():
    probabilities = np.array([[0, 1, 0], [0.3, 0, 0.7], [0, 1, 0], [1, 0, 0], [0.1, 0, 0.9]], np.float32)
    assert np.array(likely_spans(probabilities)) == pytest.approx(
        np.array([[0.7, 0, 1], [1, 2, 2], [0.9, 4, 4]])
    )


def test_spans_are_scored_exactly_and_a_conflict_only_for_extraction():
    def review(**polarities):
        aspects = [
            {"term": term.replace("_", " "), "polarity": polarity} for term, polarity in polarities.items()
        ]
        return [from_record({"text": "fan lid battery life hinge", "aspects": aspects}, "")]

    gold = review(fan="pos", lid="conflict", battery_life="neg", hinge="neg")
    answer = review(fan="pos", lid="pos", battery="neg", life="neg", hinge="pos")
    assert span_scores(gold, answer) == {"extraction_f1": 6 / 9, "end_to_end_f1": 2 / 7}


def test_calibration_makes_confidence_match_accuracy():
    passage = Passage(["a"], Tokens([0], [(0, 0)]))

    class Overconfident:
        calibration = Calibration()

        def examine(self, features):
            logits = np.array([9.0, 0, 0])
            yield [Answer(passage, Target(0, 0, (at, 0)), 0, 1, logits, {}) for at in range(500)], [], []

    labels = {(at, 0): int(at % 5 == 0) for at in range(500)}
    temperature = (
        Evaluation(Overconfident(), Examples(Features([], None, None), labels)).calibration().temperature
    )
    assert 1 / (1 + 2 * np.exp(-9 / temperature)) == pytest.approx(0.8, abs=0.02)


@pytest.mark.usefixtures("without_export")
def test_a_stored_model_uses_its_calibration(labelled, tiny_bert, monkeypatch):
    monkeypatch.setattr(Evaluation, "calibration", lambda self: Calibration(temperature=1e4, threshold=2))
    model = absa.load(absa.fit(labelled[1], encoder=tiny_bert, views="c", epochs=1))
    given, searched = model.predict([{"text": "the fan is great", "aspects": ["fan"]}, "the fan is great"])
    assert (given["aspects"][0]["confidence"], searched["aspects"]) == (pytest.approx(1 / 3, abs=1e-3), [])


CSV = "text,aspect,polarity\n" + "".join(
    f"the {part} is {word} but the screen is there.,{part},{polarity}\n"
    for part in ("fan", "lid", "hinge", "battery")
    for word, polarity in (("great", "negative"), ("lovely", "negative"), ("awful", "positive"), ("weak", "positive"))
)  # fmt: skip


@pytest.mark.usefixtures("without_export")
def test_partial_labels_train_a_tagger_only_when_they_are_declared_whole(write, tiny_bert, caplog):
    data, options = write("some.csv", CSV), {"encoder": tiny_bert, "epochs": 1, "views": "c"}
    assert not store.open_artifact(absa.fit(data, **options)).config["tagger"]
    assert "--exhaustive" in caplog.text
    assert store.open_artifact(absa.fit(data, exhaustive=True, **options)).config["tagger"]


@pytest.mark.usefixtures("without_export")
def test_an_adapted_model_learns_new_labels_and_still_finds_unmarked_aspects(exported, write):
    path = absa.fit(
        write("mine.csv", CSV), from_=exported, epochs=30, learning_rate=3e-3, rehearsal=0, batch_size=4
    )
    (record,) = absa.load(path).predict("the lid is great but the screen is there.")
    assert found(record)[0] == ("lid", 4, 7, "negative")
    assert [term for term, *_ in found(record)] == ["lid", "screen"]
    with pytest.raises(absa.InputError, match="Leave --views out"):
        absa.fit(write("mine.csv", CSV), from_=exported, views="c")


def test_glove_finds_aspects_too(labelled, device):
    path = absa.fit(labelled[1], encoder="glove", model="plain", epochs=6, batch_size=8, device=device)
    assert absa.evaluate(path, labelled[0])["extraction_f1"] > 0.9
