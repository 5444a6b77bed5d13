import csv
import json

import pytest

import absa
import kgembed
from absa import InputError
from absa.inference.prediction import Model
from absa.reporting import answering, ratings
from absa.reporting.dates import days_of
from absa.reporting.terms import TermRules, group_terms


def record(number, text, shop, day, **polarities):
    aspects = [
        {"term": term, "polarity": polarity, "confidence": 0.9} for term, polarity in polarities.items()
    ]
    return {"Review ID": f"r{number}", "text": text, "aspects": aspects, "Shop": shop, "day": day}


RECORDS = [
    record(1, "Hi. The battery died and the batteries leak. Bye.", "North", "2024-01-31", battery="neg", batteries="neg"),
    record(2, "Great Battery, poor cloth.", "north ", "2024-02-01T10:00:00Z", Battery="pos", cloth="neg"),
    record(3, "Fine fabrics, and a fabric of a lid.", "South", "2024-02-15", fabrics="pos", fabric="neu", zipper="neg"),
    record(4, "Wow.", "South", ""),
    record(5, " ", "South", "2024-02-15"),
]  # fmt: skip


def table_of(records, tmp_path, **options):
    path = absa.report(records, out=tmp_path / "table.csv", force=True, **options)
    return [",".join(row) for row in csv.reader(path.read_text("utf-8-sig").splitlines())]


def test_reviews_are_counted_once_for_a_topic_with_their_denominators(tmp_path):
    assert table_of(RECORDS, tmp_path, by="shop", date="DAY") == [
        "topic,by,value,month,reviews,mentioning,praising,neutral,complaining",
        "battery,,,,4,2,1,0,1",
        "fabric,,,,4,2,1,1,1",
        "battery,,,2024-01,1,1,0,0,1",
        "fabric,,,2024-02,2,2,1,1,1",
        "battery,,,2024-02,2,1,1,0,0",
        "battery,Shop,North,,2,2,1,0,1",
        "fabric,Shop,North,,2,1,0,0,1",
        "fabric,Shop,South,,2,1,1,1,0",
        "battery,Shop,North,2024-01,1,1,0,0,1",
        "battery,Shop,North,2024-02,1,1,1,0,0",
        "fabric,Shop,North,2024-02,1,1,0,0,1",
        "fabric,Shop,South,2024-02,1,1,1,1,0",
    ]


def test_predictions_that_a_spreadsheet_sorted_and_saved_give_the_same_counts(write, tmp_path):
    ours = """id,shop,text,aspect,start,end,polarity,confidence,model_polarity
1,Café,"Fine lid, weak fan.",lid,5,8,positive,0.9,positive
1,Café,"Fine lid, weak fan.",fan,15,18,negative,0.55,negative
2,Café,Wow.,,,,,,
3,Café,Bad lid.,lid,4,7,negative,0.9,negative
"""
    saved = """Polarity;Confidence;ID;Shop;Text;Aspect;Start;End;Remarks;Model Polarity
negative;0,55;1;Café;Fine lid, weak fan.;fan;15;18;unsure;negative
negative;0,9;3;Cafe\u0301;Bad lid.;lid;4;7;;negative
positive;0,9;1;Café;Fine lid, weak fan.;lid;5;8;;positive
;;2;Café;Wow.;;;;;
"""
    tables = [table_of(write("answers.csv", text), tmp_path, by="shop") for text in (ours, saved)]
    assert tables[0][1:3] == ["lid,,,,3,2,1,0,1", "fan,,,,3,1,0,1,0"]
    assert [row.replace("Shop", "shop") for row in tables[1]] == tables[0]


@pytest.mark.parametrize(("name", "cell"), [(",model_polarity", ",neutral"), ("", "")])
def test_a_corrected_polarity_counts_whatever_the_old_confidence(name, cell, write, tmp_path):
    rows = "".join(f"{n},Bad lid.,lid,4,7,negative,0.55{cell}\n" for n in (1, 2))
    corrected = write("corrected.csv", f"id,text,aspect,start,end,polarity,confidence{name}\n{rows}")
    assert table_of(corrected, tmp_path)[1] == "lid,,,,2,2,0,0,2"


def test_a_report_needs_some_text(tmp_path):
    with pytest.raises(InputError, match="No record has any text"):
        table_of(RECORDS[4:], tmp_path)


def merged(terms, overrides=None, synonyms=True, kge=None):
    counts = {term: 100 - at for at, term in enumerate(terms)}
    return {
        term.name: sorted(term.written)
        for term in group_terms(counts, TermRules(overrides or {}, synonyms, kge))
    }


def months(places, order):
    return {text: day and f"{day:%Y-%m}" for text, day in days_of(places, order).items()}


def test_forms_and_synonyms_are_joined_and_nothing_else():
    groups = {
        "knife": ["knife", "knives"],
        "touch pad": ["Touch-Pad", "the touch pad", "touchpads"],
        "fabric": ["fabric", "material"],
        **{word: [word] for word in ("flavor", "smell", "look", "glass", "dress", "battery", "battery life")},
    }
    assert merged([term for terms in groups.values() for term in terms]) == groups
    assert len(merged(["fabric", "material", "fabrics"], synonyms=False)) == 2


def test_a_letter_before_a_hyphen_is_no_article():
    assert merged(["line", "A-line", "the a-line", "a line"]) == {
        "line": ["a line", "line"],
        "a-line": ["A-line", "the a-line"],
    }


def test_a_loose_synonym_must_be_often_mentioned():
    assert [
        len(group_terms({"pattern": 200, "practice": count}, TermRules({}, True, None))) for count in (9, 10)
    ] == [
        2,
        1,
    ]


def test_an_unsure_answer_is_no_opinion(tmp_path):
    aspects = [[{"term": "lid", "polarity": "negative", "confidence": sure}] for sure in (0.6999, 0.7, None)]
    records = [{"text": "a lid", "aspects": own} for own in aspects]
    assert table_of(records, tmp_path)[1] == "lid,,,,3,3,0,1,2"
    assert table_of(records, tmp_path, min_confidence=0)[1] == "lid,,,,3,3,0,0,3"


def test_a_terms_file_joins_parts_and_drops(write, tmp_path):
    terms = write("terms.csv", "My list;\nTopic;Term\nPower;battery\ncloth;Cloth\n")
    assert [row.split(",")[0] for row in table_of(RECORDS, tmp_path, terms=terms)[1:]] == [
        "Power",
        "fabric",
        "cloth",
    ]
    assert merged(["lids", "fan", "cover"], {"lid": "cover", "fan": ""}) == {"cover": ["cover", "lids"]}


def test_names_of_one_entity_in_the_users_graph_are_joined(write):
    names = ["<http://www.w3.org/2000/01/rdf-schema#label>", "<http://www.w3.org/2004/02/skos/core#altLabel>"]
    graph = write(
        "parts.nt", f'<x:a> {names[0]} "trackpad" .\n<x:a> {names[1]} "mousepad" .\n<x:a> <x:in> <x:b> .\n'
    )
    assert list(merged(["trackpad", "mousepads"], kge=kgembed.extract_triples(graph))) == ["trackpad"]


@pytest.mark.parametrize(
    "dates",
    [
        [
            "2024-03-04",
            "2024/3/4 10:00",
            "2024-03-31T23:30:00-05:00",
            "2024-03",
            "03/2024",
            "20240304",
            "202403",
        ],
        ["1709550000", "1709550000000", "1709550000.5", "45355"],
        ["4 March 2024", "Mar 4, 2024", "04-MAR-24", "March 2024", "Reviewed in Spain on March 4, 2024"],
        ["04/03/2024", "13/03/2024 10:00"],
        ["03/04/24", "3/13/24"],
        ["03 4, 2024", "03 13, 2024"],
        ["03.03.2024"],
    ],
)
def test_dates_as_they_are_written(dates):
    assert months(dict.fromkeys(dates, ""), None) == dict.fromkeys(dates, "2024-03")


def test_what_is_no_date_gets_no_month():
    assert set(months(dict.fromkeys(["5", "soon", "March", "2024-13-01", "32/13/2024", "9" * 19], ""), None).values()) == {None}  # fmt: skip


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(
        InputError, match=r"f:2: the date '04/03/2024' may be in 2024-03 or 2024-04.*--date-order"
    ):
        months({"04/03/2024": "f:2"}, None)
    with pytest.raises(InputError, match="--date-order"):
        months({"13/03/2024": "", "03/13/2024": ""}, None)
    assert months({"04/03/2024": ""}, "mdy") == {"04/03/2024": "2024-04"}


def test_a_two_digit_year_may_stand_first():
    with pytest.raises(InputError, match="--date-order dmy or ymd"):
        months({"24/03/15": "", "24/04/28": ""}, None)
    assert months({"24/03/15": ""}, "ymd") == {"24/03/15": "2024-03"}
    assert months({"24/03/15": "", "31/04/28": "", "99/01/02": ""}, None)["24/03/15"] == "2024-03"


def test_addresses_and_phone_numbers_reach_the_page_only_on_request(tmp_path):
    text = "The lid is awful, mail bo@shop.example or ring +44 20 7946 0958 about order 2024-03-01."
    records = [
        {"id": "cy@shop.example", "text": text, "aspects": [{"term": term, "polarity": "neg"} for term in ("lid", "shop")], "Contact": "212-555-0143"}
    ]  # fmt: skip
    details = ["bo@", "cy@", "7946", "555-0143"]
    masked, whole = (
        absa.report(records, out=tmp_path / f"{mask}.html", by="Contact", mask=mask).read_text("utf-8")
        for mask in (True, False)
    )
    assert all(detail in whole and detail not in masked for detail in details)
    assert "mail [e-mail] or ring [phone] about order 2024-03-01" in masked and '"shop"' not in masked


@pytest.mark.parametrize(
    ("records", "options", "message"),
    [
        ([], {}, "There are no reviews"),
        (5, {}, "Expected texts, records or a DataFrame, and got int"),
        (RECORDS, {"rating": "Shop"}, "record 1: 'North' is not a rating"),
        (RECORDS, {"by": "brand"}, "--by brand: there is no such column.*'Shop'"),
        (RECORDS, {"date": "Shop"}, "record 1: 'North' is not a date"),
    ],
)
def test_faults_are_named_and_nothing_is_written(records, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        absa.report(records, out=tmp_path / "report.html", **options)
    assert not list(tmp_path.iterdir())


def test_a_file_is_kept_unless_forced_and_the_input_always(write):
    data = write("data.csv", json.dumps(RECORDS))
    with pytest.raises(InputError, match="--force"):
        absa.report(data, out=write("report.html", "mine"))
    with pytest.raises(InputError, match="different files"):
        absa.report(data, out=data, force=True)


def test_the_pipe_gives_what_a_csv_of_predictions_gives(exported, write, shell, tmp_path):
    write(
        "in.csv",
        "product,review,date\n" + "=A,The fan is awful. The lid is great.,2024-03-01\n" * 3 + "B,Wow.,\n",
    )
    options = "--by product --date date --no-synonyms"
    result = shell(f"absa predict {exported} in.csv | absa report {options} --out report.html --csv one.csv")
    assert (result.returncode, result.stdout) == (0, "report.html\n"), result.stderr
    absa.predict(exported, tmp_path / "in.csv", out=tmp_path / "answers.csv")
    rows = table_of(tmp_path / "answers.csv", tmp_path, by="product", date="date")
    assert (tmp_path / "one.csv").read_bytes() == (tmp_path / "table.csv").read_bytes()
    assert "fan,product,'=A,2024-03,3,3,0,0,3" in rows


def test_two_tables_are_both_written(tmp_path):
    absa.report(RECORDS, out=tmp_path / "a.csv", csv=tmp_path / "b.csv")
    assert b"battery" in (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


@pytest.mark.parametrize(("confidence", "counts"), [(0, "0,1,0"), (0.0, "0,1,0"), (1, "1,0,0")])
def test_no_confidence_at_all_is_unsure(tmp_path, confidence, counts):
    records = [
        {"text": "Good lid.", "aspects": [{"term": "lid", "polarity": "pos", "confidence": confidence}]}
    ]
    assert table_of(records, tmp_path)[1].endswith(counts)


@pytest.mark.parametrize("overrides", [{"fabric": "Cloth"}, {"material": "Cloth"}])
def test_a_listed_term_takes_its_synonyms_along(overrides):
    assert merged(["fabric", "material", "lid"], overrides) == {
        "Cloth": ["fabric", "material"],
        "lid": ["lid"],
    }


def test_a_topic_that_terms_are_sent_to_keeps_its_synonyms():
    assert merged(["fabric", "material", "lid"], {"lid": "fabric"}) == {
        "fabric": ["fabric", "lid", "material"]
    }


def said(text, *opinions, **fields):
    own = [
        {"phrase": phrase, "polarity": sign, "topic": topic, "aspect": term}
        for phrase, sign, topic, term in opinions
    ]
    return {"text": text, "aspects": [], "opinions": own, **fields}


def test_opinions_count_under_their_topics_with_their_reasons(write):
    phrases = [
        "runs small",
        "Runs small",
        "way too tiny",
        "a bit small in the bust",
        "not small enough",
        "too short",
        "did not",
    ]
    records = [said(f"The waist {one}.", (one, "neg", "fit", "waist")) for one in phrases]
    records += [said("Sent the dress back", ("Sent", "neg", "overall", "dress"))]
    made = absa.report(records)
    assert made.counts[["topic", "complaining"]].to_numpy().tolist() == [["fit", 7], ["overall", 1]]
    assert made.reasons.query("topic == 'fit'").set_index("reason")["reviews"].to_dict() == {
        "waist": 7, "runs small": 4, "not small enough": 1, "too short": 1,
    }  # fmt: skip
    moved = absa.report(records, terms=write("terms.csv", "term,topic\nwaist,cut\ndress,\n"))
    assert moved.counts["topic"].tolist() == ["cut"]


@pytest.mark.parametrize(
    ("text", "stars"),
    [*dict.fromkeys(["4", "4.0", "4/5", "4.0 out of 5 stars", "4 - Good", "Four stars", "★★★★☆"], 4).items(), ("4,5", 4.5), *dict.fromkeys(["good", "2024-03-01", "4/5/24", "1303862400"]).items()],
)  # fmt: skip
def test_ratings_as_they_are_written(text, stars):
    assert ratings.read(text) == stars


def test_raw_reviews_are_predicted_once_and_a_stopped_run_goes_on(exported, write, tmp_path, monkeypatch):
    texts = [f"The {part} is {mood}." for part in ("fan", "lid") for mood in ("awful", "great")]
    raw = write("raw.csv", "shop,review\n" + "".join(f"A,{text}\n" for text in [*texts, texts[0], "null"]))
    absa.predict(exported, raw, out=tmp_path / "answers.jsonl")
    expected, asked, stream = table_of(tmp_path / "answers.jsonl", tmp_path, by="shop"), [], Model.stream

    def counted(model, reviews, **options):
        asked.extend(reviews := list(reviews))
        if len(asked) == 4:
            raise KeyboardInterrupt
        return stream(model, reviews, **options)

    monkeypatch.setenv("ABSA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(answering, "_BLOCK", 2)
    monkeypatch.setattr(Model, "stream", counted)
    with pytest.raises(KeyboardInterrupt):
        table_of(raw, tmp_path, model=exported, by="shop")
    for _ in range(2):
        assert table_of(raw, tmp_path, model=exported, by="shop") == expected
    assert [review.text for review in asked] == texts + texts[2:] and "fan,,,,5,3,1,0,2" in expected
    (kept,) = (tmp_path / "cache" / "answers").iterdir()
    assert b"awful" not in kept.read_bytes() and b"fan" not in kept.read_bytes()


def test_faulty_dates_stop_a_report_before_any_prediction(exported, monkeypatch):
    monkeypatch.setattr(answering.Answerer, "__call__", None)
    with pytest.raises(InputError, match="--date-order"):
        absa.report([{"text": "The fan is awful.", "day": "04/03/2024"}], date="day", model=exported)


def test_a_file_that_is_no_corrections_is_refused(write):
    with pytest.raises(InputError, match="this is no correction"):
        absa.report(RECORDS, corrections=write("answers.jsonl", json.dumps(RECORDS[0])))
