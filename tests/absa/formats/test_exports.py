"""Reviews and labels as other tools export them."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import example, given, strategies as st

import absa
from absa import InputError
from absa.datasets import open_dataset
from absa.formats.readers import read_stream
from absa.formats.reading import Reading


def read(content, name, **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_stream(stream, name, Reading(takes_raw_text=True, skips_faults=True, **options)))


def texts_of(content, name, **options):
    return [review.text for review in read(content, name, **options)]


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def spans_of(review):
    return [(aspect.term, aspect.start, aspect.polarity) for aspect in review.aspects]


SIGNS = [
    "##",
    "$T$",
    "####",
    "[t]",
    "{",
    "}",
    "[",
    '"',
    "<b>",
    ",",
    ";",
    "|",
    "*",
    "# ",
    "1",
    "/n ",
    "é",
    " ",
]
LINE = st.tuples(*[st.lists(st.sampled_from(SIGNS), max_size=2).map("".join)] * 3).map(
    lambda signs: "{}The lid is fine{} for a pot.{}".format(*signs)
)


@given(st.lists(LINE, max_size=6), st.randoms())
def test_n_lines_of_raw_text_give_n_records_with_the_same_texts(texts, rng):
    texts = rng.sample([*texts, "The soup was cold.", "We liked the view."], len(texts) + 2)
    for name in ("reviews.txt", "stdin"):
        assert texts_of("\n".join(texts) + "\n", name) == texts
    assert all(review.aspects is None for review in read("\n".join(texts), "reviews.txt"))


@given(st.lists(LINE | st.text(st.characters(exclude_categories=["Cs"]), min_size=1), min_size=1, max_size=6))
@example(['It says:\n"Fresh" fish.'])
def test_n_texts_in_a_table_or_in_json_give_n_records_with_the_same_texts(texts):
    rows = [{"id": str(at), "review": text, "stars": "4"} for at, text in enumerate(texts)]
    assert texts_of(lines_of(rows), "reviews.jsonl", text_column="review") == texts
    for name, separator in (("reviews.csv", ","), ("reviews.csv", ";"), ("reviews.tsv", "\t")):
        writer = csv.DictWriter(content := io.StringIO(), list(rows[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
        assert texts_of(content.getvalue(), name, text_column="review") == texts


@pytest.mark.parametrize("at", range(4))
@pytest.mark.parametrize("odd", ["Content, pace and tone were good.", "Loved the videos, text, and quizzes."])
def test_a_review_that_lists_a_columns_name_is_no_header(odd, at):
    texts = ["The pace was slow.", "Fine, but long.", "A kind teacher."]
    texts.insert(at, odd)
    assert texts_of("\n".join(["Feedback", *texts]), "r.csv") == texts
    assert texts_of("\n".join(["stars;review", *(f"4;{text}" for text in texts)]), "r.csv") == texts
    assert texts_of("\n".join(["Reviews", "id|text", *(f"1|{text}" for text in texts)]), "r.csv") == texts


@pytest.mark.parametrize("odd", ["##teatime a fine pot", "{sigh} the pot leaks", "pot[+2]##it pours well"])
def test_one_odd_line_does_not_choose_the_reader(odd):
    texts = [odd, "The spout drips.", "Lovely glaze."]
    assert texts_of("\n".join(texts), "r.txt") == texts_of("\n".join(["Review", *texts]), "r.csv") == texts


def test_the_option_overrules_the_name_and_a_choice_is_announced(caplog):
    content = "text,shop\nThe spout drips.,A\n"
    assert texts_of(content, "r.csv", input_format="text") == ["text,shop", "The spout drips.,A"]
    with caplog.at_level("INFO", logger="absa"):
        assert texts_of(content, "stdin") == ["The spout drips."]
    assert "stdin: read as a table" in caplog.text


def test_a_column_gives_aspects_only_if_its_values_are_in_the_texts():
    content = "review,term\nThe tutor was kind.,{}\nThe room was cold.,{}\n"
    semesters = read(content.format("Autumn 2025", "Spring 2026"), "r.csv")
    assert [(review.aspects, review.extra["term"]) for review in semesters] == [
        (None, "Autumn 2025"),
        (None, "Spring 2026"),
    ]
    assert [*map(spans_of, read(content.format("tutor", "room"), "r.csv"))] == [
        [("tutor", 4, None)],
        [("room", 4, None)],
    ]


def test_stray_quote_marks_swallow_no_rows():
    texts = ["Fine pot.", '"Sturdy they said', "It pours well.", 'Too small at 4"', "Nice glaze."]
    content = "id\treview\tstars\n" + "".join(f"{at}\t{text}\t3\n" for at, text in enumerate(texts))
    assert texts_of(content, "r.tsv") == texts
    with pytest.raises(InputError, match=r"r\.csv:3: a quoted field runs to line 5.*--input-format csv"):
        read(content.replace("\t", ","), "r.csv")
    assert len(read(content.replace("\t", ","), "r.csv", input_format="csv")) == 3


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_an_encoding_belongs_to_the_file(encoding, exported, write, capsys):
    texts = ["The lid is great."] * 3000 + ["The fan isn\u2019t."]
    path = write("r.csv", "\n".join(["review,shop", *(f"{text},A" for text in texts)]).encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        absa.predict(exported, path)
    assert not capsys.readouterr().out
    assert texts_of(path.read_bytes(), "r.csv", encoding=encoding) == texts


@pytest.mark.parametrize(
    "header",
    [
        'EndDate,Q1\nEnd Date,What went wrong on your trip?\n"{""ImportId"":""endDate""}","{""ImportId"":""QID1""}"',
        "EndDate,Q1\nEnd Date,What went wrong on your trip?",
        "End Date,What went wrong on your trip?\n,Open-Ended Response",
    ],
)
def test_a_surveys_further_header_rows_are_no_reviews(header):
    texts = ["The coach was late again.", "Why were the seats so hard?", "The driver was very kind."]
    rows = [f"2026-05-0{at + 1} 10:00,{text}" for at, text in enumerate(texts)]
    assert texts_of("\n".join([header, *rows]), "survey.csv") == texts


def test_the_first_record_may_lack_the_text():
    records = [{"stars": 3}, {"stars": 1, "says": "It drips."}]
    assert texts_of(lines_of(records), "r.jsonl", text_column="says") == ["", "It drips."]


def test_two_text_columns_are_read_as_a_title_and_a_body():
    rows = [{"Title": "Bad spout", "Body": "it drips"}, {"Title": "", "Body": "nice glaze"}]
    for name, content in (
        ("r.csv", "Title,Body\nBad spout,it drips\n,nice glaze\n"),
        ("r.jsonl", lines_of(rows)),
    ):
        assert texts_of(content, name, text_column=["title", "body"]) == ["Bad spout\nit drips", "nice glaze"]


def test_a_wrapped_list_is_located():
    page = {
        "result": {"count": 2, "items": [{"says": "The spout drips a lot."}, {"says": "A very nice glaze."}]}
    }
    with pytest.raises(InputError, match=r"in the list result\.items.*jq -c '\.result\.items\[\]'"):
        read(json.dumps(page, indent=1), "r.json")
    for items in (["Drips."], [{"text": "Drips."}]):
        with pytest.raises(InputError, match="in the list reviews"):
            read(json.dumps({"reviews": items, "next": None}), "r.json")


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_a_data_frame_as_one_object_is_named(orient):
    frame = pd.DataFrame({"text": ["The spout drips a lot.", "A very nice glaze."], "stars": [1, 5]})
    with pytest.raises(InputError, match="keyed by column or by row"):
        read(frame.to_json(orient=orient), "r.json")
    assert texts_of(frame.to_json(orient="records", lines=True), "r.json") == list(frame["text"])


NUMBERED = {
    "three.txt": lambda labels: "".join(f"the $T$ gets {label}\nlid\n{label}\n" for label in labels),
    "table.csv": lambda labels: "text,aspect,polarity\n" + "".join(f"a lid {n},lid,{n}\n" for n in labels),
    "records.jsonl": lambda labels: lines_of({"text": "a lid", "aspects": [{"term": "lid", "polarity": n}]} for n in labels),
}  # fmt: skip


@pytest.mark.parametrize("name", NUMBERED)
def test_0_is_neutral_only_beside_minus_1(name, write):
    examples = open_dataset(write(name, NUMBERED[name]([1, 0, -1]))).examples
    assert [review.aspects[0].polarity for review in examples] == ["positive", "neutral", "negative"]
    with pytest.raises(InputError, match="0 may be negative or neutral"):
        absa.fit(write(name, NUMBERED[name]([1, 0, 1])))


TEXT = "\U0001f44d\U0001f44d Good glaze, poor spout."
GOLD = [("glaze", 8, "positive"), ("spout", 20, "negative")]


def label_studio(shift):
    values = [{"start": at + shift, "end": at + shift + 5, "text": term, "labels": [label]} for term, at, label in GOLD]  # fmt: skip
    return json.dumps([{"id": 7, "data": {"review": TEXT}, "annotations": [{"result": [{"value": one} for one in values]}]}])  # fmt: skip


@pytest.mark.parametrize("shift", [0, 2], ids=["characters", "UTF-16 units"])
def test_labelling_tools_and_their_offsets(shift, write):
    files = {
        "table.csv": "text,aspect,start,end,polarity\n" + "".join(f'"{TEXT}",{t},{at + shift},{at + shift + 5},{p}\n' for t, at, p in GOLD),
        "doccano.jsonl": lines_of([{"id": 7, "text": TEXT, "label": [[at + shift, at + shift + 5, p[:3].upper()] for _, at, p in GOLD]}]),
        "spans.jsonl": lines_of([{"text": TEXT, "spans": [{"start": at + shift, "end": at + shift + 5, "label": p} for _, at, p in GOLD]}]),
        "studio.json": label_studio(shift),
    }  # fmt: skip
    for name, content in files.items():
        assert [*map(spans_of, open_dataset(write(name, content)).read())] == [GOLD], name


def test_a_field_of_an_aspect_is_kept_in_a_csv(exported, write, tmp_path):
    aspects = [{"term": "fan", "category": "noise"}, {"term": "lid", "category": "build"}]
    data = write("in.jsonl", lines_of([{"text": "The fan is awful. The lid is great.", "aspects": aspects}]))
    absa.predict(exported, data, out=tmp_path / "out.csv")
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["aspect"], row["category"]) for row in rows] == [("fan", "noise"), ("lid", "build")]
