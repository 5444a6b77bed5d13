import json

import pytest

from absa import InputError
from absa.datasets import open_dataset
from absa.features.spacing import as_typed
from absa.formats.given import from_record
from absa.formats.topic_list import read_topics

MEMD = {
    "raw_words": "The soup is cold .",
    "quadruples": [
        {
            "aspect": {"from": 1, "to": 2},
            "category": "Food#Quality",
            "opinion": {"from": 3, "to": 4},
            "sentiment": "NEG",
        },
        {
            "aspect": {"from": -1, "to": -1},
            "category": "Service#General",
            "opinion": {"from": -1, "to": -1},
            "sentiment": "NEG",
        },
    ],
}
SEMEVAL = """<sentences><sentence><text>The soup is cold .</text><Opinions>
<Opinion target="soup" category="FOOD#QUALITY" polarity="negative" from="4" to="8"/>
<Opinion target="NULL" category="SERVICE#GENERAL" polarity="negative" from="0" to="0"/></Opinions></sentence></sentences>"""


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("a.txt", "The soup is cold .####[([1], [2, 3], 'NEG')]", [("is cold", "soup", None)]),
        ("d.txt", "The soup is cold .####[([1], [3], 'NEG'), ([-1], [0, 2], 'NEG')]####Grocery", [("cold", "soup", None), ("The soup is", None, None)]),
        ("m.json", json.dumps([MEMD]), [("cold", "soup", "Food#Quality"), (None, None, "Service#General")]),
        ("m.txt", "The soup is cold .####[['soup', 'food', 'negative'], ['NULL', 'service', 'negative']]", [(None, "soup", "food"), (None, None, "service")]),
        ("s.xml", SEMEVAL, [(None, "soup", "FOOD#QUALITY"), (None, None, "SERVICE#GENERAL")]),
        ("t.csv", "Text;Phrase;Aspect;Topic;Polarity\nThe soup is cold .;cold;soup;taste;-1\nThe soup is cold .;is cold;;;NEG\n", [("cold", "soup", "taste"), ("is cold", None, None)]),
        ("r.jsonl", '{"text": "The soup is cold .", "opinions": [{"phrase": "cold", "polarity": "negative", "aspect": "soup"}]}', [("cold", "soup", None)]),
    ],
)  # fmt: skip
def test_each_format_keeps_its_phrases_categories_and_unnamed_aspects(name, content, wanted, write):
    (review,) = open_dataset(write(name, content)).examples
    assert [(one.phrase, one.aspect and one.aspect.term, one.topic) for one in review.opinions] == wanted
    assert {one.polarity for one in review.opinions} == {"negative"}
    assert [(one.term, one.start, one.polarity) for one in review.aspects] == [("soup", 4, "negative")]
    assert from_record(review.to_record(), "").opinions[0].span == review.opinions[0].span


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.txt", "Cold soup####[([1], [5], 'NEG')]####Grocery", "d.txt:1: a span covers words 5"),
        ("m.json", '[{"raw_words": "Cold soup", "quadruples": [{}]}]', "record 1: expected"),
        ("r.jsonl", '{"text": "Cold soup", "opinions": [{"phrase": "Cold", "start": 2, "polarity": "neg"}]}', "not 'Cold'"),
        ("r.jsonl", '{"text": "Cold soup", "opinions": [{"phrase": "Cold", "polarity": "icy"}]}', "Unusable polarity"),
    ],
)  # fmt: skip
def test_a_faulty_opinion_is_named(name, content, message, write):
    with pytest.raises(InputError, match=message):
        _ = open_dataset(write(name, content)).examples


def test_a_users_own_field_named_opinions_is_kept():
    assert from_record({"text": "x", "opinions": "mixed"}, "").to_record() == {
        "text": "x",
        "other_opinions": "mixed",
    }


def test_tokenised_text_is_spaced_as_typed_and_keeps_its_spans():
    opinion = {"phrase": "don 't like", "polarity": "negative", "aspect": "pop -up lid"}
    typed = as_typed(
        from_record({"text": "Well , I don 't like the pop -up lid ( $ 5 ) .", "opinions": [opinion]}, "")
    )
    (own,) = typed.opinions
    assert typed.text == "Well, I don't like the pop-up lid ($5)."
    assert (typed.text[slice(*own.span)], typed.text[slice(*own.aspect_span)]) == ("don't like", "pop-up lid")


@pytest.mark.parametrize(
    "content",
    [
        "topic,example\nsize and fit,runs small\nsize and fit,too tight\ndelivery,\n",
        "\ufeffMy themes\r\n\r\nExample;TOPIC\r\nruns small;size and fit\r\n;\r\ntoo tight;Size and  fit\r\n;delivery\r\n",
        "topic\texample 1\texample 2\nsize and fit\truns small\ttoo tight\ndelivery\n",
    ],
)
def test_topics_are_read_as_users_save_them(content, write):
    assert read_topics(write("t.csv", content)) == {
        "size and fit": ["runs small", "too tight"],
        "delivery": [],
    }


def test_topics_may_be_names_alone(write):
    assert (
        read_topics(write("t.csv", "topic\nfit\nprice\n"))
        == read_topics(["fit", "price"])
        == {"fit": [], "price": []}
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [("theme,words\nfit,small\n", "needs a header row"), ("topic,example\n", "names no topic"), ("topic,example\nfit,small\n,tight\n", ":3: the example")],
)  # fmt: skip
def test_a_faulty_list_of_topics_is_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        read_topics(write("t.csv", content))


def test_an_m_absa_term_that_a_translation_lost_is_no_aspect(write):
    (review,) = open_dataset(write("de.txt", "Zu leise.####[['', 'Audio#Volume', 'negative']]\n")).read()
    assert [(one.polarity, one.aspect) for one in review.opinions] == [("negative", None)]
