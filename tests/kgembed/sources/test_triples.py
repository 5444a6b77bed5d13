import bz2
import gzip
import unicodedata

import pytest
from hypothesis import given, strategies as st

import kgembed
from kgembed import InputError
from kgembed.common import store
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
    rows = [("a", "r", "b"), ("b", "r", "a"), *rows]  # a first row of unique names might be a header
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    assert triples(path) == set(rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tr\tb\n\n \nc\tr\n", r"g.txt:4: expected 3 fields, found 2"),
        ("a\tr\tb\n \n# note\nc\t\td\n", r"g.txt:4: .*all filled in"),
        ('a,r,b\nb,r,c\nc,r,"d\nd,r,e\n', "g.txt:3: broken quoting"),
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


def test_compressed_files_are_unpacked(write):
    for compress in (gzip.compress, bz2.compress):
        assert triples(write("g.tsv.z", compress(b"a\tr\tb\n"))) == {("a", "r", "b")}
        with pytest.raises(InputError, match="cut off"):
            triples(write("g.tsv.z", compress(b"a\tr\tb\n")[:-9]))


def test_n_triples_give_edges_and_their_literals_give_names(write):
    content = r"""# parts
<http://e.org/Q1> <http://e.org/ns#partOf> <http://e.org/Gaming_Laptop> .
_:b <http://e.org/ns#partOf> <http://e.org/Q1> . # a blank node
<http://e.org/Q1> <http://www.w3.org/2000/01/rdf-schema#label> "Caf\u00e9"@en-GB .
<http://e.org/Q1> <http://www.w3.org/2000/01/rdf-schema#label> "Kaffee"@de .
<http://e.org/Q1> <http://www.w3.org/2000/01/rdf-schema#comment> "a \"place\"" .
<http://e.org/Q1> <http://e.org/ns#weight> "3" .
"""
    graph = open_source(write("g.txt", content)).read()
    assert graph.entities["id"].to_pylist() == ["_:b", "http://e.org/Gaming_Laptop", "http://e.org/Q1"]
    assert graph.entities["description"].to_pylist() == [None, None, 'a "place"']
    assert graph.words.select(["word", "entity"]).to_pydict() == {
        "word": ["gaming laptop", "café"],
        "entity": [1, 2],
    }
    assert graph.splits["train"].tolist() == [[0, 0, 2], [2, 0, 1]]
    with pytest.raises(InputError, match=r"g.nt:8: this is not N-Triples"):
        triples(write("g.nt", content + "<http://e.org/a> b c .\n"))


def test_the_w3c_suite_parses(benchmark_data):
    files = sorted((benchmark_data / "kg" / "w3c-ntriples").glob("*.nt"))
    sizes = {
        file.stem: store.open_artifact(kgembed.extract_triples(file)).manifest["summary"]["train_triples"]
        for file in files
    }
    assert (len(sizes), sizes["nt-syntax-bnode-02"], sizes["nt-syntax-file-01"]) == (41, 2, 0)


def test_an_openke_folder_has_the_relation_last(write):
    write("g/entity2id.txt", "3\r\nNew York\t2\r\n007\t0\r\nUSA\t1\r\n")
    write("g/relation2id.txt", "1\nin\t0\n")
    folder = write("g/train2id.txt", "2\n2 1 0\n0 2 0\n").parent
    assert triples(folder) == {("New York", "in", "USA"), ("007", "in", "New York")}
    for content, message in [
        ("3\n2 1 0\n", "number of entries, which is 1"),
        ("1\n2 3 0\n", "train2id.txt:2: expected"),
    ]:
        write("g/train2id.txt", content)
        with pytest.raises(InputError, match=message):
            triples(folder)


def test_openkes_wn18rr_is_wn18rr(benchmark_data):
    for split in ("train", "test"):
        assert triples(benchmark_data / "kg" / "openke-wn18rr", split) == triples(
            benchmark_data / "kg" / "wn18rr", split
        )


def test_wikidata5m_gets_words_from_its_aliases(write):
    write("g/wikidata5m_transductive_train.txt", "Q1\tP1\tQ2\nQ3\tP1\tQ2\n")
    write("g/wikidata5m_inductive_train.txt", "Q8\tP1\tQ9\n")
    write("g/wikidata5m_text.txt", "Q2\tA cell.\n")
    graph = open_source(
        write("g/wikidata5m_entity.txt", "Q1\tbatery\tcell\nQ2\tcell\tBattery\nQ7\tabsent\n").parent
    ).read()
    assert dict(zip(*graph.words.select(["word", "entity"]).to_pydict().values(), strict=True)) == {
        "batery": 0,
        "battery": 1,
        "cell": 1,
    }
    assert graph.entities.select(["label", "description"]).to_pydict() == {
        "label": [None] * 3,
        "description": [None, "A cell.", None],
    }
