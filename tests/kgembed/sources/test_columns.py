"""Tables of triples as graph tools export them."""

import io
import random

import pytest
from hypothesis import given, strategies as st

import kgembed
from kgembed import InputError
from kgembed.common import tables
from kgembed.sources import open_source

_DRAW = random.Random(0)
EDGES = sorted(
    {(f"river {n % 30}", _DRAW.choice(["feeds", "crosses", "joins"]), f"river {_DRAW.randrange(30, 70)}") for n in range(60)}
    | {(f"river {n}", "feeds", f"river {n % 30}") for n in range(30, 70)}
)  # fmt: skip


def table(row, header=None):
    """`row` is a template of the head, the relation, the tail and the row's number."""
    rows = [row.format(h=h, r=r, t=t, n=n) for n, (h, r, t) in enumerate(EDGES)]
    return "\n".join([header, *rows] if header else rows) + "\n"


def edges(path, **options):
    graph = open_source(path, **options).read()
    entities, relations = graph.entities["id"].to_pylist(), graph.relations["id"].to_pylist()
    return sorted((entities[h], relations[r], entities[t]) for h, r, t in graph.splits["train"])


@pytest.mark.parametrize(
    ("header", "row", "taken"),
    [
        ("Source,Target,Type,Id,Label,Weight", "{h},{t},Directed,{n},{r},1.0", "'Source', 'Label' and 'Target'"),
        ("source ,relation ,target ", "{h},{r},{t}", "'source', 'relation' and 'target'"),
        ("source;target;label", "{h};{t};{r}", "'source', 'label' and 'target'"),
        (":START_ID(River),:END_ID(River),:TYPE", "{h},{t},{r}", "':START_ID(River)', ':TYPE' and ':END_ID(River)'"),
        ("From\tTo\tHow", "{h}\t{t}\t{r}", "'From', 'How' and 'To'"),
        (None, "{h}\t{r}\t{t}", "1, 2 and 3"),
    ],
)  # fmt: skip
def test_known_headers_give_the_graph_and_the_columns_are_announced(header, row, taken, write, caplog):
    with caplog.at_level("INFO", logger="kgembed"):
        assert edges(write("g.csv", table(row, header))) == EDGES
    assert f"are the columns {taken}." in caplog.text


@pytest.mark.parametrize(
    ("header", "row", "message", "columns"),
    [
        ("upper\tkind\tlower", "{h}\t{r}\t{t}", "If it is a header.*--columns", "upper,kind,lower"),
        ("upper,lower,kind", "{h},{t},{r}", "--columns upper,kind,lower", "upper,kind,lower"),
        (None, "{h}\t{t}\t{r}", "look like entities.*--columns 1,3,2", "1,3,2"),
        (None, "{r}\t{h}\t{t}", "look like entities.*--columns 2,1,3", [2, 1, 3]),
        (None, "{h}\t{r}\t{t}\t0.{n}", r"found 4.*--columns.*4 \('0.0'\)", "1,2,3"),
        ("kind,a_name,a_size,b_name,b_size", "{r},{h},{n},{t},{n}", r"--columns.*2 \('a_name'\)", "A name,kind,4"),
        ("Source,Target,Type,Weight", "{h},{t},Undirected,{n}", "no column is known to hold the relation", None),
        (None, "{h}\t0.{n}1\t{t}", "all different numbers|relations for", None),
        (None, "atlas\t{r}\t{t}", "one head, 'atlas'", None),
    ],
)  # fmt: skip
def test_an_unknown_layout_or_an_absurd_graph_stops_and_columns_settle_it(
    header, row, message, columns, write
):
    path = write("g.txt", table(row, header))
    with pytest.raises(InputError, match=message):
        edges(path)
    if columns:
        assert edges(path, columns=columns) == EDGES


def test_an_odd_graph_is_read_when_its_columns_are_named(write):
    path = write("star.tsv", "".join(f"hub\tr\tleaf{n}\n" for n in range(12)))
    assert len(edges(path, columns="1,2,3")) == 12


@pytest.mark.parametrize(
    ("columns", "message"), [("1,2", "as in 1,3,2"), ("1,2,9", "no column '9'"), ("1,1,2", "twice")]
)
def test_faulty_columns_are_named(columns, message, write):
    with pytest.raises(InputError, match=message):
        edges(write("g.tsv", table("{h}\t{r}\t{t}")), columns=columns)


def test_conceptnets_words_are_found(write):
    pairs = [("lid/n", "kettle"), ("spout", "kettle"), ("kettle", "tea_set/n/wn/artifact")]
    rows = "".join(
        f'/a/{n}\t/r/PartOf\t/c/en/{h}\t/c/en/{t}\t{{"weight": 1}}\n' for n, (h, t) in enumerate(pairs)
    )
    vectors = kgembed.load(kgembed.train(write("c.csv", rows), columns="3,2,4", dim=4, epochs=1))
    assert [[vectors.entity_ids[row] for row in vectors.rows(word)] for word in ("Lids", "tea set")] == [
        ["/c/en/lid/n"],
        ["/c/en/tea_set/n/wn/artifact"],
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_asked_for_and_then_reads_every_row(encoding, write):
    path = write("g.tsv", "a\tr\tb\nb\tr\tcafé\n".encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        edges(path)
    assert edges(path, encoding=encoding) == [("a", "r", "b"), ("b", "r", "café")]


TURTLE = "@prefix e: <http://e.org/> .\ne:lid e:in e:pot, e:jar ; e:weight 3 .\n"
RDF_XML = """<?xml version="1.0"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://e.org/">
<rdf:Description rdf:about="http://e.org/lid">
<e:in rdf:resource="http://e.org/pot"/><e:in rdf:resource="http://e.org/jar"/>
</rdf:Description></rdf:RDF>"""
QUADS = "".join(f"<http://e.org/lid> <http://e.org/in> <http://e.org/{t}> <x:g> .\n" for t in ("pot", "jar"))
JSON_LD = '{"@id": "http://e.org/lid", "http://e.org/in": [{"@id": "http://e.org/pot"}, {"@id": "http://e.org/jar"}]}'


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("g.TTL", TURTLE, None),
        ("g.owl", TURTLE, None),
        ("g", TURTLE, None),
        ("g.owl", RDF_XML, None),
        ("g.nq", QUADS, None),
        ("g.jsonld", JSON_LD, None),
        ("g.txt", JSON_LD, "jsonld"),
    ],
)
def test_every_rdf_syntax_gives_the_same_edges(name, content, format, write):
    assert edges(write(name, content), input_format=format) == [
        ("http://e.org/lid", "http://e.org/in", f"http://e.org/{tail}") for tail in ("jar", "pot")
    ]


def test_xml_entities_that_multiply_are_refused(write):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    content = RDF_XML.replace("<rdf:RDF", f'<!DOCTYPE r [<!ENTITY e0 "x">{entities}]><rdf:RDF')
    with pytest.raises(InputError, match="an XML entity has over"):
        edges(write("g.rdf", content))


@given(st.lists(st.lists(st.text('ab ,;"é#', min_size=1, max_size=4), min_size=3, max_size=3), max_size=5))
def test_columns_hold_what_the_rows_hold(rows):
    rows = [["a", "b", "c"], *([f"x{cell}" for cell in row] for row in rows)]
    text, layout = tables.csv_rows(rows).decode(), tables.Layout(",", first_row=("a", "b", "c"))
    assert [row for _, row in tables.read_rows(io.StringIO(text, newline=""), layout, "t")] == rows
    assert [column.to_pylist() for column in tables.read_columns(text, layout, "t", [2, 0])] == [
        [row[at].strip() for row in rows] for at in (2, 0)
    ]
