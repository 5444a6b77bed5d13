import json
import random
import shutil
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

import absa
from absa import InputError
from absa.datasets import open_dataset
from absa.evaluation.scoring import opinion_scores
from absa.formats.given import from_record
from absa.inference.placing import agreeing
from absa.records import Aspect, Opinion
from absa.reporting import heatmaps
from absa.training.starter import unpacking
from kgembed.common import store

TEXT = "the fan is superb but it is flimsy."


@pytest.fixture(scope="module")
def finder(opinionated):
    return absa.load(opinionated, device="cpu")


def said(record):
    return [
        (one["phrase"], one["polarity"], one["topic"], one["aspect"] and one["aspect"]["term"])
        for one in record["opinions"]
    ]


def test_opinions_have_a_polarity_a_topic_and_an_aspect_or_none(finder, opinionated, device):
    wanted = [("superb", "positive", "overall", "fan"), ("flimsy", "negative", "build", None)]
    for model in (finder, absa.load(opinionated, device=device, full_precision=True)):
        found, plain, blank = model.predict([TEXT, "it came on monday.", ""])
        assert said(found) == wanted
        assert [(one["term"], one["polarity"]) for one in found["aspects"]] == [("fan", "positive")]
        assert plain["opinions"] == blank["opinions"] == []


def test_offsets_fit_and_aspects_agree_with_opinions_on_any_text(finder):
    rng = random.Random(0)
    pieces = [
        "the fan",
        "the lid",
        "is",
        "it",
        "but",
        "awful",
        "great",
        "don't",
        "&amp;",
        "<br>",
        ".",
        "\U0001f621",
        "\n",
        "a-line",
    ]
    texts = [" ".join(rng.choices(pieces, k=rng.randint(1, 30))) for _ in range(150)]
    records = finder.predict([*texts, *({"text": text, "aspects": ["fan"]} for text in texts)])
    assert sum(len(record["opinions"]) for record in records) > 100
    for record in records:
        text, opinions = record["text"], record["opinions"]
        assert all(text[one["start"] : one["end"]] == one["phrase"] != "" for one in opinions)
        assert all(
            text[own["start"] : own["end"]] == own["term"] for one in opinions if (own := one["aspect"])
        )
        for aspect in record["aspects"]:
            own = {
                one["polarity"]
                for one in opinions
                if one["aspect"] and one["aspect"]["start"] == aspect["start"]
            }
            assert not own or aspect["polarity"] in own
    for record in records[: len(texts)]:
        assert {one["aspect"]["start"] for one in record["opinions"] if one["aspect"]} <= {
            one["start"] for one in record["aspects"]
        }


def test_a_named_aspect_keeps_its_answer_and_loses_the_opinions_that_deny_it():
    good, bad = (Opinion(word, at, at + 3, polarity, "x", Aspect("life", 8, 12)) for word, at, polarity in (("yay", 20, "positive"), ("boo", 30, "negative")))  # fmt: skip
    named = Aspect("battery life", 0, 12, "positive")
    assert agreeing([bad, alone := replace(bad, aspect=None)], [named]) == [alone]
    assert [one.aspect.term for one in agreeing([good, bad], [named])] == ["battery life"] * 2


def test_the_graphs_vector_of_a_word_reaches_its_opinion(finder):
    table = finder.featuriser.knowledge
    emptied = replace(
        finder, featuriser=replace(finder.featuriser, knowledge=replace(table, matrix=0 * table.matrix))
    )
    assert emptied.predict(TEXT)[0]["opinions"] != finder.predict(TEXT)[0]["opinions"]


def test_evaluate_scores_opinions_as_far_as_the_data_marks_them(opinionated, opinion_data, labelled):
    scores = absa.evaluate(opinionated, opinion_data[1])
    assert min(scores[name] for name in ("triplet_f1", "complaint_f1", "praise_f1", "topic_accuracy")) > 0.8
    assert "complaint_f1" not in absa.evaluate(opinionated, labelled[1])


def test_triplets_are_exact_and_complaints_go_by_sentence():
    def review(*opinions):
        listed = [dict(zip(("phrase", "polarity", "aspect"), one, strict=True)) for one in opinions]
        return from_record({"text": "Nice lid. Weak and slow. It broke.", "opinions": listed}, "")

    gold = review(
        ("Nice", "positive", "lid"),
        ("Weak", "negative", None),
        ("slow", "negative", None),
        ("broke", "negative", None),
    )
    found = review(("Nice", "positive", None), ("slow", "negative", None))
    assert opinion_scores([gold], [found]) == pytest.approx(
        {"triplet_f1": 1 / 3, "complaint_f1": 2 / 3, "praise_f1": 1}
    )
    assert opinion_scores([review((None, "negative", None))], [found]) == {"complaint_f1": 1}


def test_a_csv_of_predictions_holds_what_the_records_hold(opinionated, write, tmp_path):
    texts = [TEXT, "wow.", "the lid is weak but the hinge is great.", "the lid is there."]
    data = write("in.csv", "review,topic,opinions\n" + "".join(f"{text},mine,many\n" for text in texts))
    for name in ("out.csv", "out.jsonl"):
        absa.predict(opinionated, data, out=tmp_path / name)
        absa.report(tmp_path / name, out=tmp_path / f"{name}-counts.csv")
    table, records = (open_dataset(tmp_path / name).read() for name in ("out.csv", "out.jsonl"))
    assert [(one.aspects, one.opinions) for one in table] == [(one.aspects, one.opinions) for one in records]
    assert {"mine", "many"} <= set(table[0].extra.values())
    counts = (tmp_path / "out.csv-counts.csv").read_text()
    assert counts == (tmp_path / "out.jsonl-counts.csv").read_text() and "build,,,,4,2,0,0,2" in counts


def test_the_server_and_the_explanation_carry_opinions(finder, opinionated):
    client = TestClient(absa.create_app(finder))
    assert client.post("/predict", json=[TEXT]).json() == finder.predict(TEXT)
    assert "topic" in client.get("/openapi.json").json()["components"]["schemas"]["Opinion"]["properties"]
    record = absa.explain(opinionated, TEXT)
    assert said(record) == said(finder.predict(TEXT)[0])
    assert '"flimsy": negative' in "".join(
        heatmaps.terminal_lines(record, False)
    ) and b"build" in heatmaps.page([record], False)


def test_own_topics_replace_the_models_and_need_a_model_of_opinions(opinionated, labelled, tiny_bert):
    topics = {
        "sturdiness": ["it is flimsy.", "the lid is weak."],
        "joy": ["the fan is superb.", "it is great."],
    }
    assert [one[2] for one in said(absa.load(opinionated, topics=topics).predict(TEXT)[0])] == [
        "joy",
        "sturdiness",
    ]
    with pytest.raises(InputError, match="no use for --topics"):
        absa.load(
            absa.fit(labelled[1], encoder=tiny_bert, model="plain", epochs=1, onnx=False), topics=topics
        )


@pytest.mark.usefixtures("without_export")
def test_a_new_topic_is_learnt_and_the_rest_is_kept(opinionated, finder, write):
    path = absa.fit(
        write("mine.csv", f"text,phrase,polarity,topic\n{TEXT},flimsy,negative,weight\n"),
        from_=opinionated,
        rehearsal=20,
        exact_phrases=True,
    )
    model, others = absa.load(path), ["the lid is awful.", "the screen is lovely.", "wow."]
    assert model.network.calibration.exact_phrases and not finder.network.calibration.exact_phrases
    assert [one[2] for one in said(model.predict(TEXT)[0])] == ["overall", "weight"]
    assert [*map(said, model.predict(others))] == [*map(said, finder.predict(others))]


@pytest.mark.usefixtures("without_export")
def test_data_without_phrases_gives_no_opinions_and_word_vectors_can_find_them(
    opinion_data, tiny_bert, write
):
    records = json.loads(opinion_data[1].read_text())
    bare = [
        one | {"opinions": [own | {"phrase": None, "start": None} for own in one["opinions"]]}
        for one in records
    ]
    path = absa.fit(write("bare.json", json.dumps(bare)), encoder=tiny_bert, model="plain", epochs=1)
    assert (
        not store.open_artifact(path).config["opinions"]
        and "opinions" not in absa.load(path).predict(records)[0]
    )
    vectors = write("words.txt", "".join(f"{word} {at} 1 0.5\n" for at, word in enumerate(TEXT.split()[:5])))
    assert (
        "opinions"
        in absa.load(absa.fit(opinion_data[1], encoder=vectors, model="plain", epochs=1)).predict(TEXT)[0]
    )


def test_a_packed_model_is_smaller_and_answers_alike(opinionated, tiny_bert, tmp_path):
    packed, texts = (
        absa.pack(opinionated, encoder=str(tiny_bert)),
        ["the fan is awful but it is great.", "wow."],
    )
    sizes = [sum(file.stat().st_size for file in path.iterdir()) for path in (packed, opinionated)]
    assert sizes[0] < sizes[1] / 2

    def answers(path, **options):
        records = absa.load(path, device="cpu", **options).predict(texts)
        return [
            [(one["phrase"], one["polarity"], one["topic"], one["aspect"]) for one in own["opinions"]]
            for own in records
        ]

    assert answers(packed) == answers(packed, full_precision=True) == answers(opinionated) != [[], []]

    shutil.rmtree(tmp_path / "cache")
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(InputError, match=r"not those that .* was packed with"),
    ):
        patch.setattr(unpacking, "encoder_weights", lambda *_: (None, {}, "other weights"))
        absa.load(packed)
