import gzip
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kgembed
from kgembed import InputError
from kgembed.common.textfiles import TextFile
from kgembed.sources.numbering import read_graph
from kgembed.sources.wikidata.parsing import parse_block
from kgembed.vectors import vector_files

ENTITY, LABEL = "<http://www.wikidata.org/entity/{}>", "<http://www.w3.org/2000/01/rdf-schema#label>"
TRUTHY = f"""{ENTITY.format("Q1")} <http://www.wikidata.org/prop/direct/P2> {ENTITY.format("Q3")} .
{ENTITY.format("Q1")} {LABEL} "lid"@en .
""".encode()
STATEMENT = {"mainsnak": {"datavalue": {"value": {"entity-type": "item", "numeric-id": 3}}}, "rank": "normal"}
ITEM = json.dumps({"id": "Q1", "labels": {"en": {"value": "lid"}}, "claims": {"P2": [STATEMENT]}}).encode()
GRAPHS = [
    {"train": b"lid\tpart of\tlaptop\nfan\tpart of\tlaptop\n", "test": b"fan\tnear\tlid\n"},
    {"train": b'Parts\r\nTail,Head,Relation,Note\r\nlaptop,"lid, top",in,\r\nlaptop,fan,in,x\r\n'},
    {"train": gzip.compress(b"lid in laptop\n", mtime=0)},
    {"train": TRUTHY},
    {"train": b"1\n0 1 0\n", "entity ids": b"2\nlid\t0\nlaptop\t1\n", "relation ids": b"1\nin\t0\n"},
    {"train": b"Q1\tP2\tQ3\n", "descriptions": b"Q1\ta cover\n"},
]


def exported(format):
    file = io.BytesIO()
    vector_files.write(["lid", "fan"], np.float32([[1, 0.5], [-2, 3]]), format, file)
    return file.getvalue()


def survives(read, files, damaged, rounds=150):
    """`read` takes the files by role, and checks what it read."""
    rng, refused = random.Random(0), 0
    read({role: TextFile("train2id", content) for role, content in files.items()})
    for _ in range(rounds):
        role = rng.choice(list(files))
        changed = files | {role: damaged(files[role], rng)}
        try:
            read({role: TextFile("train2id", content) for role, content in changed.items()})
        except InputError as error:
            assert "train2id" in str(error), changed
            refused += 1
    assert refused


@pytest.mark.parametrize("files", GRAPHS, ids=range(len(GRAPHS)))
def test_damaged_triples_give_a_sound_graph_or_a_message(files, damaged):
    def read(files):
        graph = read_graph(files)
        for triples in graph.splits.values():
            assert (triples < [len(graph.entities), len(graph.relations), len(graph.entities)]).all()

    survives(read, files, damaged)


@pytest.mark.parametrize("format", ["tsv", "word2vec", "parquet", "npy", "binary"])
def test_damaged_vectors_give_a_table_or_a_message(format, damaged):
    def read(files):
        ids, matrix = vector_files.read(files["vectors"], files.get("ids"), None)
        assert matrix.dtype == np.float32 and all(isinstance(identifier, str) for identifier in ids)

    content = b"1 2\nlid " + np.float32([1, 2]).tobytes() if format == "binary" else exported(format)
    survives(read, {"vectors": content} | ({"ids": b"lid\nfan\n"} if format == "npy" else {}), damaged)


@pytest.mark.parametrize("block", [TRUTHY, b"[\n" + ITEM + b"\n]\n"], ids=["truthy", "json"])
def test_a_damaged_dump_gives_rows_that_fit_or_a_message(block, damaged, write):
    def read(files):
        tables = parse_block(write("block", files["dump"].content), block != TRUTHY, files["dump"].name, 1)
        assert all(0 <= number < 2**63 for column in tables.get("edges", ()) for number in column)

    survives(read, {"dump": block}, damaged)


@pytest.mark.parametrize("command", ["extract triples", "extract wikidata", "import"])
def test_an_endless_line_is_refused_within_a_memory_cap(command, shell, monkeypatch):
    monkeypatch.setenv(
        "ARROW_DEFAULT_MEMORY_POOL", "system"
    )  # the cap would count a reserve that is never touched
    done = shell(f"tr '\\0' a < /dev/zero | (ulimit -d 1200000; kgembed {command} -)")
    assert "over 64 MiB" in done.stderr.splitlines()[-1]


def test_identical_exports_at_once_give_one_whole_file(word_kge, tmp_path):
    out = tmp_path / "vectors.parquet"
    with ThreadPoolExecutor(8) as threads:
        list(
            threads.map(lambda _: kgembed.export(word_kge, format="parquet", out=out, force=True), range(40))
        )
    assert np.array_equal(kgembed.load(kgembed.import_vectors(out)).entities, kgembed.load(word_kge).entities)
