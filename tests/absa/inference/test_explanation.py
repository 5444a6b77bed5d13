import json
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import absa
from absa.cli import cli


def test_an_explanation_agrees_with_the_prediction_and_names_the_entities(trained, model):
    record = absa.explain(trained, "the [fan] is awful but the [battery life] is superb.")
    (predicted,) = model.predict({"text": record["text"], "aspects": ["fan", "battery life"]})
    assert record["text"] == "the fan is awful but the battery life is superb."
    for aspect, answer in zip(record["aspects"], predicted["aspects"], strict=True):
        assert aspect.items() >= answer.items()
        assert list(aspect["attention"]) == ["context", "syntax", "knowledge"]
        assert [word for word, _ in aspect["attention"]["syntax"]][:4] == ["the", "fan", "is", "awful"]
        assert sum(weight for _, weight in aspect["attention"]["syntax"]) == pytest.approx(1, abs=1e-3)
        assert list(aspect["entities"]) == ["fan", "awful", "battery", "superb"]


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"model": "kagrmn"}, "x:battery: a device that stores electric power"),
        ({"variant": "k-kgan"}, "+portable computer"),
        ({"variant": "ar-kgan"}, "linked       battery -> x:battery (battery)\n"),
        ({"model": "plain"}, "no attention"),
    ],
)
@pytest.mark.usefixtures("without_export")
def test_the_terminal_shows_what_each_model_used(options, shown, labelled, tiny_bert, described_kge):
    path = absa.fit(labelled[1], kge=described_kge, encoder=tiny_bert, epochs=1, **options)
    assert (
        shown
        in CliRunner()
        .invoke(cli, ["explain", str(path), "a battery and a lid", "--aspect", "battery", "--attention"])
        .stdout
    )


def test_markup_and_control_characters_stay_text(trained, tmp_path):
    text, page = (
        '<script>alert(1)</script> {{7*7}} "><img src=x> the [<b>fan] \x1b[31m',
        tmp_path / "page.html",
    )
    command = ["explain", str(trained), text, "--html", str(page)]
    assert "\x1b[31m" not in CliRunner().invoke(cli, command, color=True).stdout
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(page.read_text())
    assert not tags & {"script", "img", "b"} and "<script>alert(1)</script> {{7*7}}" in "".join(texts)
    assert "page.html exists" in CliRunner().invoke(cli, command).stderr


def test_a_file_of_records_is_explained_with_its_gold_labels(trained, labelled):
    result = CliRunner().invoke(cli, ["explain", str(trained), "--file", str(labelled[1]), "--json"])
    gold, explained = (
        [json.loads(line) for line in text.splitlines()] for text in (labelled[1].read_text(), result.stdout)
    )
    assert [a["polarity"] for r in gold for a in r["aspects"]] == [
        a["gold"] for r in explained for a in r["aspects"]
    ]


def test_an_aspect_that_the_text_lacks_is_refused(trained):
    with pytest.raises(absa.InputError, match="'zipper' is not in the text"):
        absa.explain(trained, "the fan", ["zipper"])


@pytest.mark.usefixtures("without_export")
def test_a_review_of_several_sentences_gets_the_answers_of_predict(labelled, tiny_bert):
    path = absa.fit(labelled[0], encoder=tiny_bert, views="c", epochs=5, learning_rate=3e-3)
    text = "the fan is awful. the lid is great. the screen is weak but the hinge is there."
    (predicted,), explained = absa.load(path).predict(text), absa.explain(path, text)
    assert len(predicted["aspects"]) > 1
    for aspect, answer in zip(explained["aspects"], predicted["aspects"], strict=True):
        assert aspect.items() >= answer.items() and aspect["attention"]


def test_aspects_that_are_not_named_are_found_and_explained(exported):
    (aspect,) = absa.explain(exported, "The fan is awful.")["aspects"]
    assert (aspect["term"], aspect["polarity"], list(aspect["attention"])) == (
        "fan",
        "negative",
        ["context", "knowledge"],
    )
    assert "gold" not in aspect


def test_the_deciding_words_are_shaded_and_the_graph_says_what_it_adds(browser_page, tmp_path):
    text, out = "Great [food] but the [service] is dreadful.", tmp_path / "page.html"
    result = CliRunner().invoke(cli, ["explain", "starter", text, "--html", str(out)])
    assert (
        "dreadful is near " in result.stdout and "Without the graph, negative goes from 0." in result.stdout
    )
    with browser_page(out.as_uri()) as page:
        darkest = "spans => spans.filter(span => span.getAttribute('style').includes('0, 1.00')).map(span => span.textContent)"
        assert page.eval_on_selector_all("td span", darkest) == ["Great", "dreadful"]


def test_a_review_keeps_its_own_brackets(exported):
    record = absa.explain(exported, "The [fan] [sic] is awful [1].")
    assert (record["text"], len(record["aspects"])) == ("The fan [sic] is awful [1].", 1)
    assert (
        absa.explain(exported, "The fan [mine] is awful.", brackets=False)["text"]
        == "The fan [mine] is awful."
    )


def test_a_review_is_explained_alike_alone_and_among_others(trained, labelled):
    result = CliRunner().invoke(cli, ["explain", str(trained), "--file", str(labelled[0]), "--json"])
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert len(records) > 32  # more than are weighed at a time
    for record in records[1], records[-1]:
        alone = absa.explain(trained, record["text"], [aspect["term"] for aspect in record["aspects"]])
        for one, other in zip(record["aspects"], alone["aspects"], strict=True):
            assert dict(one["evidence"]) == pytest.approx(dict(other["evidence"]), abs=2e-3)
            assert one["graph"]["without"] == pytest.approx(other["graph"]["without"], abs=2e-4)
