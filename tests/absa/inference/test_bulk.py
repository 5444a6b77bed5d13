import csv
import io
import json
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, strategies as st

import absa
from absa import InputError
from absa.formats.given import from_record
from absa.formats.readers import read_stream
from absa.formats.reading import Reading
from absa.formats.writers import CsvWriter
from absa.inference import prediction
from kgembed.common.textfiles import LONGEST_TEXT

TEXTS = ['The fan is awful, "they" say.', "The lid is great.\nThe hinge is weak.", "Wow, a café."]
ROWS = [["Shop", "Review Text", "Stars"], *(["A b", text, "4"] for text in TEXTS)]


def delimited(rows, **dialect):
    csv.writer(content := io.StringIO(), **dialect).writerows(rows)
    return content.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return content.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def read(content, name="data.csv", **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_stream(stream, name, Reading(takes_raw_text=True, skips_faults=True, **options)))


TABLES = {
    "csv": delimited(ROWS),
    "tsv": delimited(ROWS, delimiter="\t"),
    "old line ends": delimited(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "from a spreadsheet": "\ufeff" + delimited([["Reviews", "", ""], ["", "", ""], *ROWS[:2], [], *ROWS[2:]], delimiter=";"),
    "joined files": delimited([*ROWS[:2], ROWS[0], *ROWS[2:]]),
    "an unknown name": delimited([["Export"], ["Shop", "What did you think?", "Stars"], *ROWS[1:]]),
    "json lines": "".join(json.dumps({"id": at, **dict(zip(ROWS[0], row, strict=True))}) + "\n" for at, row in enumerate(ROWS[1:], 1)),
    "xlsx": workbook(notes=[["Made by Ann"]], data=[["Reviews"], [], ROWS[0], *(["A b", text, 4] for text in TEXTS)]),
    "parquet": parquet(Shop=["A b"] * 3, body=TEXTS, Stars=["4"] * 3),
}  # fmt: skip


@pytest.mark.parametrize("form", TABLES)
def test_every_table_gives_the_same_reviews(form):
    assert [review.to_record() for review in read(TABLES[form])] == [
        {"id": at, "text": text, "Shop": "A b", "Stars": "4"} for at, text in enumerate(TEXTS, start=1)
    ]


@pytest.mark.parametrize(
    ("content", "name", "texts"),
    [
        ("Wow.\n\n   \n", "data.txt", ["Wow.", "", "   "]),
        ('text\nWow.\n""\n   \n\n\n', "data.csv", ["Wow.", "", "   "]),
        ("good lid, bad fan\nbad lid, good fan\nno, no", "stdin", ["good lid, bad fan", "bad lid, good fan", "no, no"]),
        ('<b>Great</b> lid\n"Fresh" fish\n## Verdict', "stdin", ["<b>Great</b> lid", '"Fresh" fish', "## Verdict"]),
        ('Review\ngood lid, bad fan\n"two\nlines"\n"Fresh" fish', "data.csv", ["good lid, bad fan", "two\nlines", '"Fresh" fish']),
        ("review,comment\n5,The lid is great\n", "data.csv", ["The lid is great"]),
        ("kind,said\nreview,The lid is great\nreview,So is the fan\n", "data.csv", ["The lid is great", "So is the fan"]),
        ('# my export\n{"text": "a"}\n{"text": "b"}\n', "stdin", ["a", "b"]),
        (",text\n0,a\n1,b\n", "data.csv", ["a", "b"]),
    ],
)  # fmt: skip
def test_the_text_is_found(content, name, texts):
    assert [review.text for review in read(content, name)] == texts


def test_typed_cells_become_json():
    (review,) = read(parquet(text=["a lid"], aspects=[["lid"]], day=[date(2024, 3, 1)], score=[float("nan")]))
    assert (review.extra, review.aspects[0].span) == ({"id": 1, "day": "2024-03-01", "score": None}, (2, 5))
    (review,) = read(workbook(data=[["ID", "text", "day"], [70, 5, date(2024, 3, 1)]]))
    assert review.to_record() == {"id": "70", "text": "5", "day": "2024-03-01"}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("pros,cons\nthe lid is great,the fan is loud\n", {}, "several columns.*--text-column one of: 'pros', 'cons'"),
        ("a,b\nx,y\n", {}, "no column holds reviews"),
        (TABLES["csv"], {"text_column": "body"}, "there is no column 'body'.*'Review Text'"),
        ("1,The lid is great.\n2,So is the fan.\n", {}, "data.csv:1: these are values"),
        (TABLES["csv"].encode("utf-16"), {}, "not UTF-8"),
        (workbook(a=ROWS, b=ROWS), {}, "several sheets.*--sheet one of: 'a', 'b'"),
        (TABLES["xlsx"][:900], {}, "cut off or damaged"),
        (TABLES["parquet"][:-9], {}, "Parquet file cannot be read"),
        ('{"text": "' + "a" * LONGEST_TEXT, {}, "data.csv:1: this line has over"),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_an_ambiguous_or_broken_file_is_refused(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_the_column_and_the_sheet_can_be_named():
    content = workbook(a=ROWS, b=[["text", "Term", "Cons"], ["x", "12 months", "loud fan"]])
    (review,) = read(content, sheet="b", text_column="cons")
    assert (review.text, review.aspects, review.extra["text_1"]) == ("loud fan", None, "x")


@pytest.mark.parametrize("bad", [b'"open,A', b"too,many,cells", b'"a"b,A'])
def test_a_bad_row_costs_only_itself(bad, caplog):
    reviews = read(b"text,shop\none,A\n" + bad + b'\nthree,A\n"four\n4",A\n')
    assert [(review.extra["id"], review.text) for review in reviews] == [
        (1, "one"),
        (3, "three"),
        (4, "four\n4"),
    ]
    assert "Skipped data.csv:3" in caplog.text


@given(
    st.sampled_from(list(TABLES.values())[:7]), st.integers(0, 300), st.integers(0, 9), st.binary(max_size=3)
)
def test_a_damaged_table_is_read_or_refused_and_never_crashes(form, at, removed, inserted):
    at %= len(content := form.encode())
    try:
        assert len(read(content[:at] + inserted + content[at + removed :])) < 12
    except InputError as error:
        assert "data.csv" in str(error)


def test_rows_are_read_as_they_are_needed():
    stream = io.BytesIO(b"text,shop\n" + b"The lid is great.,A\n" * 200_000)
    next(read_stream(stream, "data", Reading(takes_raw_text=True)))
    assert stream.tell() < 300_000


def test_the_command_skips_reports_and_fails_only_when_much_is_lost(exported, write, shell):
    write("some.jsonl", '{"text": "The fan is awful."}\n{"text": \n[1]\n{"text": "Wow."}\n')
    result = shell(f"absa predict {exported} some.jsonl")
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 2)
    assert "some.jsonl:2" in result.stderr and "2 of 4 rows could not be read" in result.stderr
    with pytest.raises(InputError, match=r"some\.jsonl:2: this is not JSON"):
        absa.predict(exported, write("some.jsonl", '{"text": "a"}\n{'), strict=True)
    with pytest.raises(InputError, match="11 of 61 rows"):
        absa.predict(exported, write("old.csv", "text,shop\n" + "a,A\n" * 50 + "a,b,A\n" * 11))


@given(st.lists(st.text("=+-@'\t\r\n\",5. a", max_size=6), min_size=3, max_size=3))
def test_csv_output_runs_no_formula_and_reads_back_the_same(cells):
    aspects = [{"term": "=lid", "start": len(cells[0]), "polarity": "neutral", "confidence": 0.5}]
    review = from_record(
        {"id": "a", "text": cells[0] + "=lid", "aspects": aspects, f"{cells[1]}x".strip(): cells[2]}, ""
    )
    (writer := CsvWriter()).prepare([review])
    content = writer(review) + writer(review)
    written = [
        cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")) for cell in row
    ]
    assert not any(cell.startswith(("=", "@", "\t", "\r")) or cell[:2] in ("+a", "-a") for cell in written)
    assert [(copy.text, copy.aspects) for copy in read(content)] == [(review.text, review.aspects)] * 2


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_an_output_that_is_cut_anywhere_is_finished(
    suffix, fast_model, exported, write, tmp_path, monkeypatch
):
    monkeypatch.setattr(prediction, "load", lambda *_, **__: fast_model)
    data, out = write("data.csv", delimited(ROWS + ROWS[1:] * 2)), tmp_path / f"out.{suffix}"
    absa.predict(exported, data, out=out)
    whole = out.read_bytes()
    for size in [*range(0, len(whole), 13), len(whole)]:
        out.write_bytes(whole[:size])
        absa.predict(exported, data, out=out)
        assert out.read_bytes() == whole, size
    assert sorted(tmp_path.iterdir()) == [data, out]


def test_given_aspects_can_be_set_aside(exported, write, capsys):
    absa.predict(exported, write("given.csv", "text,aspect\nThe fan is awful.,awful\n"), find=True)
    assert [aspect["term"] for aspect in json.loads(capsys.readouterr().out)["aspects"]] == ["fan"]


def test_finished_rows_are_not_answered_again(exported, write, tmp_path, monkeypatch):
    data, out = write("data.txt", "The fan is awful.\n" * 500), tmp_path / "out.jsonl"
    absa.predict(exported, data, out=out)
    out.write_bytes(out.read_bytes()[:-300])
    answered, answer = [], absa.Model._answer
    monkeypatch.setattr(
        absa.Model,
        "_answer",
        lambda self, reviews, *more: answered.extend(reviews) or answer(self, reviews, *more),
    )
    absa.predict(exported, data, out=out)
    assert len(answered) < 40 and len(out.read_text().splitlines()) == 500


def test_other_work_is_never_continued_or_replaced(exported, opinionated, write, tmp_path):
    data, out = write("data.txt", "the zip is weak but\n" * 9), tmp_path / "out.jsonl"
    absa.predict(exported, write("other.txt", "The lid is great.\n" * 9), out=out)
    other_input = out.read_bytes()
    absa.predict(opinionated, data, out=out, force=True)
    other_model = out.read_bytes()
    absa.predict(exported, write("longer.txt", "the zip is weak but\n" * 10), out=out, force=True)
    for content in (other_input, other_model, out.read_bytes(), b"my notes", b"a,b\n1,2\n3,4\n"):
        out.write_bytes(content)
        with pytest.raises(InputError, match="holds other work"):
            absa.predict(exported, data, out=out)
        assert out.read_bytes() == content
    with pytest.raises(InputError, match="is the input"):
        absa.predict(exported, data, out=data, force=True)


def test_a_stopped_run_goes_on_from_its_sidecar_on_another_machine(
    exported, write, tmp_path, monkeypatch, caplog, interrupt_after
):
    data = write("data.txt", "Der Deckel ist leider nach einer Woche kaputt.\n" + "The fan is awful.\n" * 399)
    out, answered = tmp_path / "out.jsonl", interrupt_after(300)
    with pytest.raises(KeyboardInterrupt):
        absa.predict(exported, data, out=out)
    answered.clear()
    monkeypatch.setenv("ABSA_CACHE_DIR", str(data / "cannot be made"))
    absa.predict(exported, data, out=out)
    assert [json.loads(line)["id"] for line in out.read_text().splitlines()] == list(range(1, 401))
    assert "1 of 400 reviews are in a language" in caplog.text and sorted(tmp_path.iterdir()) == [data, out]
