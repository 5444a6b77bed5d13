import json

import numpy as np
import pytest

import kgembed
from kgembed import InputError

MATRIX = np.arange(6, dtype="<f4").reshape(3, 2) / 7


@pytest.fixture(scope="module")
def numeric(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numeric")
    (folder / "g.tsv").write_text('1028\tr\t7\n10280\tr\t7\n00001028\tr\t7\nnan\tr\t"é\n', encoding="utf-8")
    return kgembed.train(folder / "g.tsv", model="complex", dim=6, epochs=3, out=folder / "kge")


@pytest.mark.parametrize("format", ["tsv", "word2vec", "npy", "parquet"])
def test_vectors_come_back_identical(format, numeric, tmp_path):
    kgembed.export(numeric, format=format, out=tmp_path / f"vectors.{format}")
    back, original = (
        kgembed.load(kgembed.import_vectors(tmp_path / f"vectors.{format}")),
        kgembed.load(numeric),
    )
    assert back.entity_ids == original.entity_ids == ['"é', "00001028", "1028", "10280", "7", "nan"]
    assert back.entities.tobytes() == original.entities.tobytes()
    assert back.dim == back.artifact.config["dim"] == 6


@pytest.mark.parametrize(
    ("name", "start"), [("w.PARQUET", b"PAR1"), ("w.npy", b"\x93NUMPY"), ("w.vec", b"6 6\n")]
)
def test_the_name_gives_an_exports_format(name, start, numeric, tmp_path):
    kgembed.export(numeric, out=tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    "content", ["at home 1 2\n. . . 3 4\nlid 5 6\n", "3\t2\nat home\t1\t2\n. . .\t3\t4\nlid\t5\t6\n"]
)
def test_tokens_with_spaces_and_a_count_line_are_imported(content, write):
    vectors = kgembed.load(kgembed.import_vectors(write("vectors.txt", content)))
    assert vectors.entity_ids == ["at home", ". . .", "lid"]
    assert vectors.entities.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_entities_that_training_never_saw_are_counted_and_never_offered(families, write, tmp_path):
    write("g/train.tsv", families.read_text())
    test = write("g/test.tsv", "ghost\tknows\tspirit\nperson_1_1\tknows\tshade\nperson_1_1\tknows\ttown_1\n")
    path, unseen = kgembed.train(test.parent, dim=8, epochs=2), {"ghost", "spirit", "shade"}
    vectors = kgembed.load(path)
    assert vectors.artifact.manifest["summary"]["unseen_entities"] == 3
    assert kgembed.evaluate(path).items() >= {"triples": 3, "unseen_triples": 2}.items()
    for answers in (
        kgembed.neighbors(path, "town_1", top=999),
        kgembed.predict(path, "town_1", "knows", top=999),
    ):
        assert len(answers) >= 139 and unseen.isdisjoint(answer["id"] for answer in answers)
    words = vectors.word_table()
    assert "ghost" not in vectors and words.vocabulary.row("ghost") == words.vocabulary.row("no such word")
    with pytest.raises(InputError, match="in no training triple"):
        kgembed.neighbors(path, "ghost")
    kgembed.export(path, out=tmp_path / "v.tsv")
    assert len((tmp_path / "v.tsv").read_text().splitlines()) == 140


def test_json_is_utf_8_on_any_console(write, shell):
    path = kgembed.import_vectors(write("v.tsv", "cat\t1\n犬\t2\n"))
    done = shell(f"PYTHONIOENCODING=cp1252 kgembed neighbors {path} cat --json")
    assert json.loads(done.stdout)[0]["id"] == "犬"


def test_tsv_goes_through_a_pipe(numeric, shell):
    lines = shell(f"kgembed export {numeric}").stdout.splitlines()
    assert [len(line.split("\t")) for line in lines] == [7] * 6
    assert (
        shell(f"kgembed export {numeric} | kgembed import - | kgembed export -").stdout.splitlines() == lines
    )


def test_an_export_replaces_a_file_only_by_force(numeric, write):
    path = write("mine.tsv", "mine")
    with pytest.raises(InputError, match="--force"):
        kgembed.export(numeric, out=path)
    assert path.read_text() == "mine"
    kgembed.export(numeric, out=path, force=True)
    assert len(path.read_text().splitlines()) == 6


def test_binary_word2vec_is_read(write):
    content = b"3 2\n" + b"".join(
        word + b" " + row.tobytes() + b"\n"
        for word, row in zip([b"a", b"battery_life", b"c"], MATRIX, strict=True)
    )
    assert np.array_equal(
        kgembed.load(kgembed.import_vectors(write("w.bin", content)))["Battery life"], MATRIX[1]
    )


def test_openkes_vectors_are_in_id_order_and_take_words_from_a_graph(write):
    write("Wikidata/knowledge graphs/entity2id.txt", "3\nhttp://e/3\t2\nhttp://e/1\t0\nhttp://e/2\t1\n")
    folder = write("Wikidata/embeddings/dimension_2/transe/entity2vec.bin", MATRIX.tobytes()).parents[3]
    graph = write(
        "g.nt",
        '<http://e/0> <http://e/r> <http://e/3> .\n<http://e/3> <http://schema.org/name> "battery" .\n',
    )
    path = kgembed.import_vectors(folder, graph=graph)
    assert np.array_equal(kgembed.load(path)["batteries"], MATRIX[2])
    with pytest.raises(InputError, match="no score function"):
        kgembed.evaluate(path)


@pytest.mark.parametrize("dim", [None, 2])
def test_a_short_openke_file_is_refused(dim, write):
    write("openke/entity2id.txt", "3\na\t0\nb\t1\nc\t2\n")
    with pytest.raises(InputError, match=r"expected 24 bytes .* found 20"):
        kgembed.import_vectors(write("openke/entity2vec.bin", MATRIX.tobytes()[:20]).parent, dim=dim)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\t1\t2\nb\t1\n", "v:2: expected an id and 2 numbers"),
        ("a 1 2\na 3 4\n", "'a' has two vectors"),
        ("a 1 nan\n", "not finite"),
        ("3 2\na 1 2\n", "expected 3 vectors, found 1"),
        ("", "found 0"),
        ("PAR1 and no more", "not a table of vectors"),
    ],
)
def test_faulty_vectors_are_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        kgembed.import_vectors(write("v", content))


def test_neighbors_and_tails_come_from_the_same_family(families, shell):
    path = kgembed.train(families, model="complex", dim=32, epochs=20)
    nearest = json.loads(shell(f"kgembed neighbors {path} 'Person 3 0' --top 5 --json").stdout)
    assert {answer["id"] for answer in nearest} == {f"person_3_{member}" for member in range(1, 6)}
    best, second = kgembed.predict(path, "person_3_0", "Lives in", top=2)
    assert (best["id"], best["known"], second["known"]) == ("town_3", True, False)
    with pytest.raises(InputError, match="lives_in, knows"):
        kgembed.predict(path, "person_3_0", "lives")
    with pytest.raises(InputError, match="no entity or word 'nobody'"):
        kgembed.neighbors(path, "nobody")
