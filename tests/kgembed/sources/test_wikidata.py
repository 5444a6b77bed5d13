import bz2
import gzip
import json

import pytest

import kgembed
from kgembed import InputError
from kgembed.common import store, streams
from kgembed.sources import open_source


def statement(target, rank="normal"):
    value = {"entity-type": "item", "numeric-id": target} if isinstance(target, int) else target
    snak = {"snaktype": "value", "datavalue": {"value": value}} if target else {"snaktype": "novalue"}
    return {
        "mainsnak": snak,
        "rank": rank,
        "qualifiers": {"P9": [{"datavalue": {"value": {"entity-type": "item", "numeric-id": 77}}}]},
    }


def item(number, labels, aliases=(), description=None, **claims):
    return {
        "type": "item",
        "id": f"Q{number}",
        "labels": {language: {"language": language, "value": text} for language, text in labels.items()}
        or [],
        "aliases": {"en": [{"value": alias} for alias in aliases]} if aliases else [],
        "descriptions": {"en": {"value": description}} if description else [],
        "claims": claims or [],
    }


ENTITIES = [
    item(1, {"en": "electric battery", "mul": "Batt", "de": "Akku"}, ["battery"], 'a "cell" ⚡',
         P361=[statement(2, "preferred"), statement(3)], P279=[statement(5), statement(6, "deprecated"), statement("text")]),
    item(2, {"mul": "laptop"}, P279=[statement({"entity-type": "item", "id": "Q4"})]),
    item(3, {"en": "Battery"}, P279=[statement(7), statement(8)], P361=[statement(9)],
         P5=[statement(None, "preferred"), statement(2)], P6=[statement({"entity-type": "property", "numeric-id": 2})]),
    item(4, {"en": "computer"}, ["laptop", "machine"], P279=[statement(5)]),
    item(5, {"de": "Ding"}, ["machine"]),
    item(6, {"en": "unlinked"}),
    {"type": "property", "id": "P361", "labels": {"en": {"value": "part of"}}, "claims": {"P31": [statement(1)]}},
    {"type": "lexeme", "id": "L1", "lemmas": {}, "claims": {"P31": [statement(1)]}},
]  # fmt: skip
JSON_DUMP = ("[\n" + ",\n".join(map(json.dumps, ENTITIES)) + "\n]\n").encode()
EDGES = {(1, 361, 2), (1, 279, 5), (2, 279, 4), (3, 279, 7), (3, 279, 8), (3, 361, 9), (4, 279, 5)}


def truthy():
    entity = "<http://www.wikidata.org/entity/{}>".format
    yield '<http://wikiba.se/ontology#Dump> <http://schema.org/softwareVersion> "1.0.0"'
    for old, new in [("Q44", "Q45"), ("Q45", "Q4")]:
        yield f"{entity(old)} <http://www.w3.org/2002/07/owl#sameAs> {entity(new)}"
    for head, claim, tail in EDGES:
        yield f"{entity(f'Q{head}')} <http://www.wikidata.org/prop/direct/P{claim}> {entity('Q44' if tail == 4 else f'Q{tail}')}"
    for record in ENTITIES[:-1]:
        texts = [
            ("http://www.w3.org/2004/02/skos/core#altLabel", "en", text)
            for text in (record.get("aliases") or {}).get("en", [])
        ]
        texts += [
            ("http://schema.org/description", *pair) for pair in (record.get("descriptions") or {}).items()
        ]
        for iri in ("http://www.w3.org/2000/01/rdf-schema#label", "http://schema.org/name"):
            texts += [(iri, *pair) for pair in record["labels"].items()]
        for iri, language, text in texts:
            yield f"{entity(record['id'])} <{iri}> {json.dumps(text['value'])}@{language}"


TRUTHY_DUMP = "".join(f"{line} .\n" for line in truthy()).encode()


def edges(graph):
    entities, relations = (
        [int(name[1:]) for name in part["id"].to_pylist()] for part in (graph.entities, graph.relations)
    )
    return {
        (entities[head], relations[relation], entities[tail]) for head, relation, tail in graph.all_triples
    }


@pytest.fixture
def extract(write):
    return lambda content, **options: open_source(
        kgembed.extract_wikidata(write("dump", content), **options)
    ).read()


FORMS = {
    "json": JSON_DUMP,
    "json, gzip members": gzip.compress(JSON_DUMP[:500]) + gzip.compress(JSON_DUMP[500:]),
    "json lines": "\r\n".join(map(json.dumps, ENTITIES)).encode(),
    "truthy": TRUTHY_DUMP,
    "truthy, bzip2": bz2.compress(TRUTHY_DUMP),
    "truthy, saved again": b"# a comment\r\n" + TRUTHY_DUMP.replace(b"\n", b"\r\n").replace(b"> <", b">\t<"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_dump_gives_the_same_graph(form, extract):
    graph = extract(FORMS[form])
    assert edges(graph) == EDGES
    assert graph.entities["label"].to_pylist() == [
        "electric battery",
        "laptop",
        "Battery",
        "computer",
        None,
        None,
        None,
        None,
    ]
    assert graph.entities["description"][0].as_py() == 'a "cell" ⚡'
    assert graph.relations["label"].to_pylist() == [None, "part of"]
    assert graph.aliases["alias"].to_pylist() == ["battery", "laptop", "machine", "machine"]
    named = dict(
        zip(
            graph.words["word"].to_pylist(),
            graph.entities["id"].take(graph.words["entity"]).to_pylist(),
            strict=True,
        )
    )
    # Lower case goes before a title, a label before an alias, and in a tie the lower id.
    assert named == {
        "battery": "Q1",
        "electric battery": "Q1",
        "laptop": "Q2",
        "computer": "Q4",
        "machine": "Q4",
    }


def test_workers_give_the_same_graph_and_name_the_faulty_line(extract, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 100)
    assert edges(extract(JSON_DUMP)) == EDGES
    with pytest.raises(InputError, match="dump:8: this is not a Wikidata entity"):
        extract(JSON_DUMP.replace(b'"P361", "labels"', b'"P361" "labels"'))


@pytest.mark.parametrize(
    ("hops", "expected"),
    [(0, {(1, 361, 2)}), (None, {(1, 361, 2), (1, 279, 5), (2, 279, 4), (4, 279, 5)})],
)
def test_words_cut_the_graph_around_them(hops, expected, extract, write):
    words = write("reviews.txt", "My Laptop's electric batteries died.")
    assert edges(extract(JSON_DUMP, words=words, hops=hops)) == expected


def test_each_hop_reaches_further(extract, write):
    words = write("words.txt", "laptop\n")
    assert [len(edges(extract(TRUTHY_DUMP, words=words, hops=hops))) for hops in (1, 2)] == [1, 2]


@pytest.mark.parametrize(
    "cut",
    [JSON_DUMP[:-2], JSON_DUMP[:-40], TRUTHY_DUMP[:-9], gzip.compress(JSON_DUMP[:-2] + b"\n" * 99_999)[:-12]],
    ids=range(4),
)
def test_a_cut_off_dump_is_refused_unless_allowed(cut, extract):
    with pytest.raises(InputError, match="--allow-truncated"):
        extract(cut)
    assert edges(extract(cut, allow_truncated=True)) == EDGES


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "is empty"),
        (b"[\n]\n", {}, "no statement"),
        (b"Q1\tP1\tQ2.\n", {}, "dump:1: this is not N-Triples"),
        (JSON_DUMP, {"hops": 2}, "Give --words"),
    ],
    ids=range(4),
)
def test_faults_are_named(content, options, message, extract):
    with pytest.raises(InputError, match=message):
        extract(content, **options)
    assert store.list_artifacts() == []


def test_a_piped_dump_is_the_same_artifact_as_its_file(write, shell, store_root):
    path = kgembed.extract_wikidata(write("dump.bz2", bz2.compress(JSON_DUMP)))
    assert shell("cat dump.bz2 | kgembed extract wikidata -").stdout == f"{path}\n"
    assert [folder.name for folder in store_root.iterdir()] == ["graph"]


@pytest.mark.parametrize(
    ("file", "count"),
    [
        ("json/latest-all-head50.json", 1722),
        ("json/sample-dump-20150815.json.gz", 119),
        ("nt/truthy-sample.nt", 35),
    ],
)
def test_real_dumps_have_their_known_edges(file, count, benchmark_data, extract):
    content = (benchmark_data / "kg" / f"wikidata-{file}").read_bytes()
    assert len(edges(extract(content, allow_truncated="head50" in file))) == count


@pytest.mark.parametrize("dump", [JSON_DUMP, TRUTHY_DUMP], ids=["json", "truthy"])
def test_names_come_in_the_language_that_is_asked_for(dump, extract):
    assert extract(dump, language="DE").words["word"].to_pylist() == ["akku", "ding", "laptop"]
    with pytest.raises(InputError, match="no language's code"):
        extract(dump, language="German")
