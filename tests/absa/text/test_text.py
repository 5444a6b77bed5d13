"""What a model makes of symbols, line breaks, markup and other languages."""

import csv
import json

import pytest
from hypothesis import given, strategies as st

import absa
from absa.formats.given import from_record
from absa.inference.placing import Placer
from absa.text import language
from absa.text.sentences import sentence_starts
from absa.text.words import find_words, occurrences, spell


def answers(model, text):
    (record,) = model.predict(text)
    assert all(text[one["start"] : one["end"]] == one["term"] for one in record["aspects"])
    return [(one["term"], one["polarity"], one["confidence"]) for one in record["aspects"]]


def passages(model, text):
    return model.featuriser.for_search([from_record(text, "")]).passages


@pytest.mark.parametrize("symbol", ["\U0001f621", "\u2764\ufe0f", "\u2605", "\u2122", "\u00bd"])
def test_no_symbol_hides_its_neighbour(symbol, fast_model):
    joined, spaced = (passages(fast_model, f"The fan is awful{gap}{symbol}")[0] for gap in ("", " "))
    assert joined.tokens.ids == spaced.tokens.ids


@pytest.mark.parametrize("mark", ["\n", "\r\n", "\\n", "\\r\\n", "<br>", "</td><td class='a'>"])
def test_every_line_break_parts_sentences(mark, fast_model):
    lines = ["the lid is great", "the fan is awful", "the battery", "life is there"]
    assert answers(fast_model, mark.join(lines)) == [
        one for line in lines for one in answers(fast_model, line)
    ]


def test_markup_is_never_read_and_an_entity_is_part_of_its_word(fast_model):
    text = '<table><span data-fan="lid" class="a-screen">The caf&eacute;</span> &amp; I <3 it<!-- hinge --></table>'
    assert [passage.words for passage in passages(fast_model, text)] == [
        ["The", "café", "&", "I", "<", "3", "it"]
    ]
    assert answers(fast_model, "<p id=lid>The f&#97;n is awful.</p>")[0][:2] == ("f&#97;n", "negative")


def test_a_letter_before_a_hyphen_belongs_to_the_term():
    placer = Placer("The A-line and the on-line shop")
    assert [placer._term(*span, taken=0).term for span in [(6, 10), (22, 31)]] == ["A-line", "line shop"]


FOREIGN = {
    "fr": "Le couvercle est très solide et la livraison était rapide.",
    "de": "Der Deckel ist leider nach einer Woche kaputt gegangen.",
    "ja": "蓋がすぐに壊れてしまいました。",
}


def test_a_review_that_the_model_cannot_read_is_counted_and_not_answered(
    exported, write, tmp_path, caplog, browser_page
):
    data = write(
        "reviews.txt", "\n".join(["The fan is awful.", *(f"{text} fan" for text in FOREIGN.values())])
    )
    for name in ("out.csv", "out.jsonl"):
        absa.predict(exported, data, out=tmp_path / name)
        with browser_page(absa.report(tmp_path / name, out=tmp_path / f"{name}.html").as_uri()) as page:
            assert "left out: de 1, fr 1, ja 1. The model starter-multilingual" in page.inner_text("#scope")
    records = map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines())
    assert [(one["language"], len(one["aspects"])) for one in records] == [("en", 1), *((code, 0) for code in FOREIGN)]  # fmt: skip
    assert "3 of 4 reviews are in a language" in caplog.text

    given = {"text": FOREIGN["de"], "aspects": ["Deckel"]}
    for any_language in (False, True):
        (record,) = absa.load(exported, any_language=any_language).predict(given)
        assert bool(record["aspects"][0]["polarity"]) == any_language


@pytest.mark.usefixtures("without_export")
def test_a_model_reads_the_language_that_it_was_trained_on(tiny_bert, write):
    records = [
        {"text": f"{FOREIGN['de']} {n}", "aspects": [{"term": "Deckel", "polarity": ["pos", "neg"][n % 2]}]}
        for n in range(4)
    ]
    model = absa.load(
        absa.fit(write("de.json", json.dumps(records)), encoder=tiny_bert, model="plain", epochs=1)
    )
    assert model.predict(records[0])[0]["aspects"][0]["polarity"]


@pytest.mark.parametrize(
    "text", ["Ok", "Perfect!", "Yum", "A+++", "Cute top", "5/5", "\U0001f44d", "Great café au lait"]
)
def test_short_english_reviews_are_english(text):
    assert language.detect(text) == "en"


@given(st.text(st.characters(exclude_categories=[])))
def test_any_text_gets_a_language(text):
    assert language.detect(text)[:2].isalpha()


@pytest.mark.parametrize(("name", "column"), [("clothing", "Review Text"), ("fine_food", "Text")])
def test_hardly_any_real_english_review_is_lost(name, column, benchmark_data):
    with (benchmark_data / "absa" / "reviews" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        found = [language.detect(row[column]) for row in csv.DictReader(file)]
    assert found.count("en") > 0.998 * len(found)


def test_words_and_sentences_in_scripts_with_marks_or_without_spaces():
    hindi, chinese = "बैटरी अच्छी है। ठीक", "电池很好。iPhone屏幕差！"
    assert spell(hindi, find_words(hindi)) == ["बैटरी", "अच्छी", "है", "।", "ठीक"]
    pieces = spell(chinese, find_words(chinese, lambda run: [0, 2]))
    assert pieces == ["电池", "很好", "。", "iPhone", "屏幕", "差", "！"]
    assert spell("ดีที่", find_words("ดีที่", lambda run: range(5))) == ["ดี", "ที่"]
    assert [sentence_starts(text)[0] for text in (hindi, chinese)] == [15, 5]


@pytest.mark.parametrize(
    ("text", "term", "places"),
    [("电池很好", "电池", [(0, 2)]), ("这个iPhone好", "iphone", [(2, 8)]), ("배터리가 좋다", "배터리", [(0, 3)]), ("कमी है", "कम", []), ("unboxes boxes", "box", [(8, 11)])],
)  # fmt: skip
def test_a_term_is_found_by_its_scripts_own_word_edges(text, term, places):
    assert occurrences(text, term) == places
