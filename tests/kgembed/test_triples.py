import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgembed import InputError
from kgembed.sources import open_source

CLEAN = {("New York", "part of", "USA"), ("007", "likes", "café"), ("NA", "likes", "USA")}


def triples(path, split="train"):
    graph = open_source(path).read()
    entities, relations = graph.entities["id"].to_pylist(), graph.relations["id"].to_pylist()
    return {(entities[h], relations[r], entities[t]) for h, r, t in graph.splits[split]}


def test_names_are_strings_with_their_quote_marks(write):
    path = write("g.tsv", 'nan\tr\tnull\nNA\tr\tNone\n"a\tr\tb"\n')
    assert triples(path) == {("nan", "r", "null"), ("NA", "r", "None"), ('"a', "r", 'b"')}


def test_numeric_ids_keep_their_zeros(write):
    graph = open_source(write("g.tsv", "1028\tr\t7\n10280\tr\t7\n00001028\tr\t7\n")).read()
    assert graph.entities["id"].to_pylist() == ["00001028", "1028", "10280", "7"]


@pytest.mark.parametrize(
    "content",
    [
        "New York\tpart of\tUSA\n007\tlikes\tcafé\nNA\tlikes\tUSA",
        "\ufeffNew York\tpart of\tUSA\r\n\r\n007\tlikes\tcafé\r\n\t\t\r\n  \r\nNA\tlikes\tUSA\r\nNA\tlikes\tUSA\r\n",
        "# made by hand\nNew York\tpart of\tUSA\t\n007\tlikes\tcafé\t\nNA\tlikes\tUSA\t\n",
        'New York, part of, USA\n"007",likes,café\nNA,likes,USA\n',
        "sep=;\nNew York;part of;USA\n007;likes;café\nNA;likes;USA\n",
        "New York|part of|USA\r007|likes|cafe\u0301\rNA|likes|USA\r",
        '"New York"\t"part of"\t"USA"\n"007"\t"likes"\t"café"\n"NA"\t"likes"\t"USA"\n',
        "Head\tRelation\tTail\nNew York\tpart of\tUSA\n007\tlikes\tcafé\nNA\tlikes\tUSA\n",
        "Our graph;;;\n\nObject;Weight;Subject;Predicate\nUSA;1;New York;part of\ncafé;;007;likes\nUSA;3;NA;likes\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content, write):
    assert triples(write("g.txt", content)) == CLEAN


def test_names_that_differ_in_case_are_kept_apart_and_pointed_out(write, caplog):
    assert len(triples(write("g.tsv", "a\tr\tUSA\na\tr\tusa\n"))) == 2
    assert "'USA' and 'usa'" in caplog.text


def test_spaces_separate_where_nothing_else_does(write):
    assert triples(write("g.txt", "a r b,c\nb r c\nc r d\n")) == {
        ("a", "r", "b,c"),
        ("b", "r", "c"),
        ("c", "r", "d"),
    }


def test_a_triple_that_looks_like_a_header_hides_nothing_above_it(write):
    assert len(triples(write("g.tsv", "a\tr\tb\nsubject\ttype\tobject\nb\tr\tc\n"))) == 3


NAME = st.text(st.characters(exclude_categories=["Cs", "Cc", "Z", "Cf"]), min_size=1, max_size=6).map(
    lambda name: unicodedata.normalize("NFC", name)
)


@given(st.sets(st.tuples(NAME, NAME, NAME), max_size=8))
def test_any_names_survive_a_tab_separated_file(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "any.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in [("a", "r", "b"), *rows]), encoding="utf-8")
    assert triples(path) == rows | {("a", "r", "b")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tr\tb\n\n \nc\tr\n", r"g.txt:4: expected 3 fields, found 2"),
        ("a\tr\tb\n \n# note\nc\t\td\n", r"g.txt:4: .*found 2 values"),
        ("a\tr\tb\t1\nc\tr\td\t0\n", r"g.txt:1: expected 3 fields, found 4"),
        ("title\nhead,relation,tail\na,r,b\nc,r\n", r"g.txt:4: expected 3 fields"),
        ("", "no triples"),
        ("head\trelation\ttail\n", "no triples"),
        ("a\tr\tb\nc\tr\tcafé\n".encode("cp1252"), r"g.txt:2: this is not UTF-8"),
        ("a\tr\tb\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_faults_are_named_with_their_line(content, message, write):
    with pytest.raises(InputError, match=message):
        triples(write("g.txt", content))


def test_a_folder_gives_the_splits(write, caplog):
    write("g/Train.TSV", "a\tr\tb\n")
    write("g/dev.txt", "a\tr\tb\n")
    write("g/test_negatives.txt", "x\tr\ty\n")
    folder = write("g/test.csv", "b,r,new\n").parent
    assert [triples(folder, split) for split in ("valid", "test")] == [{("a", "r", "b")}, {("b", "r", "new")}]
    assert "1 triples stand in more than one split" in caplog.text
    write("g/train.csv", "a,r,c\n")
    with pytest.raises(InputError, match="could each be the train file"):
        triples(folder)


def test_wn18rr_is_read_whole(benchmark_data):
    sizes = open_source(benchmark_data / "kg" / "wn18rr").read().summary()
    assert list(sizes.values()) == [40943, 11, 86835, 3034, 3134]
