import json
import zipfile
from collections import Counter

import pytest
from hypothesis import given, strategies as st

from absa import InputError
from absa.datasets import open_dataset, read_examples
from absa.datasets.splitting import hold_out
from absa.formats.given import from_record
from absa.formats.jsonl import encode
from absa.formats.readers import read_file
from absa.records import require_labels, sentence_key
from kgembed.common import textfiles

TEXT = "Great food, but the café is dreadful."
ASPECTS = [("food", 6, 10, "positive"), ("café", 20, 24, "negative")]


def read(content, name="data"):
    reviews = read_file(textfiles.TextFile(name, content.encode() if isinstance(content, str) else content))
    require_labels(reviews)
    return reviews


def aspects(review):
    return [(aspect.term, aspect.start, aspect.end, aspect.polarity) for aspect in review.aspects]


XML_2014 = f"""<sentences><sentence id="7"><text>{TEXT}</text><aspectTerms>
<aspectTerm term="food" polarity="positive" from="6" to="10"/>
<aspectTerm term="café" polarity="negative" from="20" to="24"/>
</aspectTerms></sentence></sentences>"""
RECORD = {
    "text": TEXT,
    "aspects": [{"term": "food", "polarity": "POS"}, {"term": "café", "start": 20.0, "polarity": "Negative"}],
}
FORMS = {
    "semeval 2014": XML_2014,
    "xml in utf-16": XML_2014.encode("utf-16"),
    "xml in latin-1": ('<?xml version="1.0" encoding="ISO-8859-1"?>' + XML_2014).encode("latin-1"),
    "semeval 2016": f"""<Reviews><Review><sentences><sentence><text>{TEXT}</text><Opinions>
        <Opinion target="food" category="A" polarity="positive" from="6" to="10"/>
        <Opinion target="food" category="B" polarity="positive" from="6" to="10"/>
        <Opinion target="NULL" category="C" polarity="neutral" from="3" to="5"/>
        <Opinion target="café" category="D" polarity="negative" from="20" to="24"/>
        </Opinions></sentence></sentences></Review></Reviews>""",
    "three lines": f"{TEXT.replace('food', '$T$')}\r\nfood\r\n1\r\n\r\n{TEXT.replace('café', '$T$')}\ncafé\n-1",
    "hu and liu": f"*****\n* Product name: lunch\n[t]a title\nfood[+2], café{{-][cc],menu[2]##{TEXT} \n",
    "json lines": "\ufeff\n" + json.dumps(RECORD) + "\r\n\r\n",
    "json list": json.dumps([RECORD], indent=2),
    "csv": f'text,aspect,polarity\n"{TEXT}",food,positive\n"{TEXT}",café,negative\n',
    "csv with spaces": f'aspect, text, polarity\nfood, "{TEXT}", positive\ncafé, "{TEXT}", negative\n',
    "csv from a spreadsheet": f"\ufeffOur labels;;\r\n;;\r\nPolarity; Aspect ;TEXT\r\nPositive;Food;{TEXT}\r\n;;\r\nNEG; café;{TEXT}\r\n",
    "tsv with offsets and signs": f"Sentence\tAspect Term\tlabel\tfrom\tto\n{TEXT}\tfood\t1\t6.0\t10.0\n{TEXT}\tcafé\t-1\t20\t24\n",
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_review(form):
    (review,) = read(FORMS[form])
    assert (review.text, aspects(review)) == (TEXT, ASPECTS)
    is_partial = form.startswith(("three", "hu", "csv", "tsv"))
    assert review.to_record().get("exhaustive", True) is not is_partial


def test_opinions_that_disagree_on_a_span_are_a_conflict():
    (review,) = read(FORMS["semeval 2016"].replace('"B" polarity="positive"', '"B" polarity="negative"'))
    assert aspects(review)[0] == ("food", 6, 10, "conflict")


def test_other_fields_pass_through():
    record = {"id": 3, "text": "Fine lid.", "aspects": [{"term": "lid", "start": 5, "end": 8, "polarity": "neutral", "by": "x"}], "stars": [4]}  # fmt: skip
    assert read(json.dumps(record))[0].to_record() == record
    (review,) = read("id,text,aspect,polarity,from,aspects\n007,Fine lid.,lid,neutral,Ann,many\n")
    assert (review.extra, review.exhaustive) == ({"id": "007", "from": "Ann", "aspects_6": "many"}, False)


def test_a_tsv_text_keeps_its_own_quote_marks():
    (review,) = read('text\taspect\tpolarity\n"Fresh" fish, they said.\tfish\tnegative\n')
    assert review.text == '"Fresh" fish, they said.'


@pytest.mark.parametrize(
    ("text", "terms", "spans"),
    [
        ("The old fan; the new fan.", ["fan", "fan"], [(8, 11), (21, 24)]),
        ("A fancy fan", ["fan"], [(8, 11)]),
        ("Start it", ["art"], [None]),
        ("İİ SCREENS", ["screen"], [(3, 9)]),
        ("battery\xa0 life (c++)", ["battery life", "c++"], [(0, 13), (15, 18)]),
    ],
)
def test_a_term_without_offsets_is_found_as_whole_words(text, terms, spans):
    review = from_record({"text": text, "aspects": terms}, "here")
    assert [aspect.span for aspect in review.aspects] == spans
    assert all(text[aspect.start : aspect.end] == aspect.term for aspect in review.aspects if aspect.span)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "text,aspect,polarity\na lid,lid,positive\na fan,fan,\na fan,a,postive\n",
            r"data:3 \(empty\), data:4 \('postive'\).*positive, neutral, negative",
        ),
        ("text,aspect,polarity\na lid,lid,1\na fan,fan,0\n", r"data:2 \('1'\)"),
        (
            'text,aspect,polarity\n"two\nlines",two,positive\nyes, a lid,lid,positive\n',
            "data:4: expected 3 fields",
        ),
        ('text,aspect,polarity\n"open lid,lid,positive\n', "data:2: broken quoting"),
        ("text,aspect,polarity\n,lid,positive\n", "data:2: the text is empty"),
        ("review,stars\nFine,4\n", "needs a header row with the columns text, aspect"),
        ("text,aspect\ncafé,café\n".encode("cp1252"), "data:2: this is not UTF-8"),
        (XML_2014.replace('to="24"', 'to="23"'), "data:3: the text from 20 to 23 is 'caf'"),
        ('<?xml version="1.0" encoding="Shift_JIS"?><sentences/>', "data:1: its declared encoding"),
        (XML_2014[:-5], "data:4: broken XML"),
        ('<!DOCTYPE s [<!ENTITY a "b">]><sentences/>', "entities are not expanded"),
        ("a $T$\nlid\n1\nb $T$\n1\n", "data:4: expected a sentence"),
        ("a $T$\nlid\n2\n", r"data:3 \('2'\)"),
        ('{"text": "a"}\n{"text": \n', "data:2: this is not JSON"),
        ('{"text": "a", "aspects": [{"term": "a", "start": 0.5}]}', "whole numbers"),
        ('{"review": "a"}', 'data:1: expected an object with a "text"'),
        ('{"text": ' + "[" * 100_000, "nested over 100 deep"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named_with_their_line(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.sampled_from(list(FORMS.values())), st.integers(0, 400), st.integers(0, 9), st.binary(max_size=3))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(form, at, removed, inserted):
    content = form.encode() if isinstance(form, str) else form
    at %= len(content)
    try:
        reviews = read(content[:at] + inserted + content[at + removed :])
    except InputError as error:
        assert "data" in str(error)
    else:
        assert all(
            review.text[a.start : a.end] == a.term
            for review in reviews
            for a in review.aspects or ()
            if a.span
        )


@given(st.text(st.characters(exclude_categories=[])))
def test_any_text_survives_a_record(text):
    record = json.loads(json.dumps({"text": text}))
    assert read(encode(record))[0].text == record["text"]


def test_an_archive_of_hu_and_liu_files_is_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "reviews.zip", "w") as archive:
        archive.writestr("set/README.txt", "xxxx[+2]##: start of each sentence")
        archive.writestr("set/Lunch.txt", FORMS["hu and liu"])
    (review,) = open_dataset(tmp_path / "reviews.zip").read()
    assert (aspects(review), review.extra["product"]) == (ASPECTS, "Lunch")


def test_no_sentence_stands_on_both_sides_of_a_split():
    reviews = [
        from_record(spelling.format(n), "") for n in range(100) for spelling in ("Lid {}.", "lid {} !")
    ]
    kept, held = hold_out(reviews, 0.1, seed=1)
    assert (len(kept), len(held)) == (180, 20)
    assert not {sentence_key(review.text) for review in kept} & {sentence_key(review.text) for review in held}
    assert hold_out(reviews[::-1], 0.1, seed=1)[1] == held[::-1] != hold_out(reviews[::-1], 0.1, seed=2)[1]


def test_hu_and_lius_reviews_split_into_train_and_test():
    whole, train, test = (open_dataset(name).read() for name in ("huliu", "huliu-train", "huliu-test"))
    assert len(whole) == len(train) + len(test) == 3944 + 4250
    assert not {review.text for review in train} & {review.text for review in test}


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("laptop14/train.xml", (987, 866, 460)),
        ("restaurant14/test.xml", (728, 196, 196)),
        ("restaurant15/test.xml", (319, 179, 27)),
        ("restaurant16/train.xml", (1220, 433, 61)),
        ("mams/train.xml", (3380, 2764, 5042)),
        ("restaurant16/train.seg", (1240, 439, 69)),
        ("twitter/test.raw", (173, 173, 346)),
    ],
)
def test_the_benchmarks_have_their_known_counts(file, counts, benchmark_data):
    reviews = read_examples([open_dataset(benchmark_data / "absa" / file)])
    found = Counter(aspect.polarity for review in reviews for aspect in review.aspects)
    assert (found["positive"], found["negative"], found["neutral"]) == counts
