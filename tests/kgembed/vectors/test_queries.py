import json
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, strategies as st

import kgembed
from kgembed import InputError
from kgembed.vectors import search
from kgembed.vectors.lookup import Index


def ids(answers):
    return [answer["id"] for answer in answers]


@pytest.mark.parametrize(
    "options",
    [{"model": "transe"}, {"model": "transe", "norm": 1}, {"model": "distmult"}, {"model": "complex"}, {"model": "analogy"}, {"model": "rotate", "trainer": "pykeen"}],
)  # fmt: skip
def test_heads_tails_and_triples_score_as_in_pykeen(options, word_graph):
    vectors = kgembed.load(kgembed.train(word_graph, dim=8, epochs=1, **options))
    model, fan, link = vectors.to_pykeen(), vectors.entity_ids.index("fan"), vectors.relation_ids.index("is")
    tails, heads = model.predict_t(torch.tensor([[fan, link]])), model.predict_h(torch.tensor([[link, fan]]))
    records = vectors.predict(queries=[("fan", "is", "?"), ("?", "is", "fan")], top=99)
    for record, scores in zip(records, (tails, heads), strict=True):
        ours = {answer["id"]: answer["score"] for answer in record["answers"]}
        assert ours == pytest.approx(dict(zip(vectors.entity_ids, scores[0].tolist(), strict=True)), abs=2e-3)
        assert list(ours.values()) == sorted(ours.values(), reverse=True)
    # Each guess is ranked as if it stood alone.
    guesses = records[0]["answers"][:4]
    scored = vectors.score([("fan", "is", tail) for tail in ids(guesses)])
    assert [one["rank"] for one in scored] == [1, 2, 3, 4]
    assert [one["score"] for one in scored] == pytest.approx([one["score"] for one in guesses], abs=2e-3)


@pytest.mark.parametrize("seed", range(30))
def test_the_search_in_blocks_equals_a_full_sort(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    count, size, top = rng.integers(1, [6, 300, 12])
    monkeypatch.setattr(search, "_WIDEST", int(rng.integers(1, 100)))
    table = rng.integers(0, rng.integers(2, 400), (count, size)).astype(np.float32)  # with ties
    table = np.sort(table) if seed % 3 == 0 else table
    allowed, is_hidden = rng.random(size) < [0.6, 1][seed % 2], rng.random(table.shape) < 0.2
    allowed[0] = True
    rows, scores = search.best(search.Scores(count, lambda some: table[:, some].copy()), allowed, np.argwhere(is_hidden), top)  # fmt: skip
    for at in range(count):
        expected = [
            row for row in np.argsort(-table[at], kind="stable") if allowed[row] and not is_hidden[at, row]
        ]
        assert rows[at][scores[at] > -np.inf].tolist() == expected[:top]


@given(st.lists(st.lists(st.text("abé", max_size=3)), min_size=1, max_size=3), st.text("abé", max_size=3))
def test_a_name_is_found_alike_by_scans_and_by_the_dictionary(chunks, name):
    index = Index(pa.chunked_array([pa.array(["x", *chunk])[1:] for chunk in chunks]))
    expected = [row for row, own in enumerate(one for chunk in chunks for one in chunk) if own == name]
    assert [index.find(name) for _ in range(34)] == [expected] * 34


def test_known_and_new_go_by_training_triples_alone(described):
    train = {*described.triples("train").itertuples(index=False, name=None)}
    held = [*described.triples().query("split != 'train'").itertuples(index=False, name=None)]
    assert held
    for head, relation, tail, _ in held:
        for query, hidden in (((head, relation, "?"), tail), (("?", relation, tail), head)):
            answers = described.predict(*query, top=999)
            triples = [tuple(answer["id"] if part == "?" else part for part in query) for answer in answers]
            assert [answer["known"] for answer in answers] == [triple in train for triple in triples]
            new = described.predict(*query, top=999, new=True)
            assert new == [answer for answer in answers if not answer["known"]] and hidden in ids(new)


def test_answers_keep_to_a_type_and_to_a_list(described):
    assert set(ids(described.predict("?", "Resides in", "town of 3", type="ELDER", top=99))) == {f"person_{at}_0" for at in range(20)}  # fmt: skip
    assert described.predict("?", "lives_in", "town_3", type="elder")[0].items() >= {"id": "person_3_0", "type": "person; elder"}.items()  # fmt: skip
    assert len(described.neighbors("town_3", type=["elder", "place"], top=99)) == 39
    listed = ["town_2", "Town of 3", "person_3_1", "nowhere"]
    assert ids(described.predict("person_3_0", "lives_in", type="place", candidates=listed)) == [
        "town_3",
        "town_2",
    ]
    for options, message in [
        ({"type": "plaice"}, "The nearest: place"),
        ({"type": "elder", "candidates": ["town_1"]}, "No entity with a vector fits"),
        ({"candidates": ["towns_1", "x"]}, "None of the 2 candidates"),
        ({"candidates": []}, "lists nothing"),
    ]:
        with pytest.raises(InputError, match=message):
            described.predict("person_3_0", "lives_in", **options)


def test_without_a_table_types_come_from_the_graph(write, word_kge):
    rows = [("Rex", "rdf:type", "Dog"), ("Tom", "rdf:type", "Cat"), ("Rex", "chases", "Tom")]
    path = kgembed.train(rows, dim=4, epochs=1)
    assert ids(kgembed.predict(path, "Rex", "chases", type="cat")) == ["Tom"]
    with pytest.raises(InputError, match="--entities"):
        kgembed.predict(word_kge, "fan", "is", type="good")


@pytest.mark.parametrize(
    "content",
    ["town_1\ntown_2", '\ufeffID\r\n"town_1"\r\n\r\n town_2 \r\n', "My towns\nname;Id\nx;town_1\ny;town_2\n", "town_1\tx\ntown_2\ty\n", "Towns, 2024\n\nid\ntown_1\ntown_2\n"],
)  # fmt: skip
def test_a_list_of_candidates_is_read_as_people_save_it(content, described, write):
    assert ids(described.predict("person_2_0", "lives_in", candidates=write("c.csv", content))) == [
        "town_2",
        "town_1",
    ]


def test_each_query_of_a_file_gets_a_line(described, command):
    queries = "?,lives_in,town_1\nnobody,knows,?\nperson_2_1,lives_in,?\n"
    lines = command(f"predict {described.artifact.path} --queries - --top 2", queries).splitlines()
    first, faulty, last = records = [*map(json.loads, lines)]
    assert ids(first["answers"]) == ids(described.predict(relation="lives_in", tail="town_1", top=2))
    assert faulty["answers"] == [] and "'nobody'" in faulty["error"]
    assert (last["head"], last["tail"], last["answers"][0]["label"]) == ("person_2_1", "?", "Town of 2")
    assert kgembed.to_frame(records)["query"].tolist() == [0, 0, 1, 2, 2]
    for query in [("?", "knows", "?"), ("town_1", "knows", "town_2")]:
        with pytest.raises(InputError, match=r"Query 2, .* needs a \?"):
            described.predict(queries=[("town_1", "knows", "?"), query])
    with pytest.raises(InputError, match="HEAD RELATION"):
        described.predict("town_1")


def test_one_query_loads_neither_torch_nor_pandas(families, write, shell):
    graph = {"train": [line.split() for line in families.read_text().splitlines()], "test": [["ghost", "knows", "town_1"]]}  # fmt: skip
    path, listed = kgembed.train(graph, dim=4, epochs=1), write("c.txt", "person_1_1\n")
    done = shell(
        f"python -X importtime -m kgembed predict {path} '?' knows 'Person 1 2' --candidates {listed}"
    )
    assert "person_1_1" in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"torch", "pandas", "scipy"}


def test_the_map_names_entities_and_types_as_text(described, command, tmp_path):
    command(f"plot {described.artifact.path} --out map.svg --around town_3 --points 12")
    texts = {
        text.text for text in ElementTree.parse(tmp_path / "map.svg").iter("{http://www.w3.org/2000/svg}text")
    }
    assert "Town of 3" in texts and any(text.startswith("place (") for text in texts)
    for out, message in [("map.svg", "exists"), ("map.html", r"End it in \.png")]:
        with pytest.raises(InputError, match=message):
            described.plot(out)

    odd = kgembed.train([("$a_{$", "<r>", "b"), ("b", "<r>", "c")], dim=4, epochs=1)
    assert "$a_{$" in kgembed.plot(odd, tmp_path / "odd.svg").read_text()
