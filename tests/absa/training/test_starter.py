import hashlib
import http.server
import json
import threading
from dataclasses import replace

import pytest

import absa
import kgembed
from absa import InputError, datasets
from absa.datasets import open_dataset, published
from absa.datasets.completion import complete
from absa.models.onnx_runtime import OnnxRuntime
from absa.records import from_record, sentence_key
from absa.training import starter
from absa.training.starter import clauses, patterns, recipe
from kgembed.common import resources, store, textfiles

XML = b"<sentences><sentence><text>a lid</text></sentence></sentences>"


@pytest.fixture
def served(monkeypatch):
    """The data set mams-test, at an address on this machine. Gives the answer to serve, and the requests."""
    state = {"content": XML, "requests": 0}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state["requests"] += 1
            self.send_response(200 if state["content"] else 404)
            self.end_headers()
            self.wfile.write(state["content"])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url, sha256 = f"http://127.0.0.1:{server.server_port}/test.xml", hashlib.sha256(XML).hexdigest()
        monkeypatch.setitem(
            published.FILES, "mams-test", replace(published.FILES["mams-test"], url=url, sha256=sha256)
        )
        yield state
        server.shutdown()


def test_a_data_set_is_fetched_once_and_only_if_it_is_the_published_one(served):
    for content, message in ((b"", "could not be fetched.*ABSA_DATA_DIR"), (XML + b" ", "SHA-256 differs")):
        served["content"] = content
        with pytest.raises(InputError, match=message):
            open_dataset("mams-test")
    served["content"] = XML
    assert open_dataset("mams-test").read() == open_dataset("mams-test").read() != []
    assert served["requests"] == 3 and "Apache" in open_dataset("mams-test").licences[0]


def test_the_users_own_copy_comes_first_and_is_checked_too(served, write, monkeypatch):
    monkeypatch.setenv("ABSA_DATA_DIR", str(write("data/mams/test.xml", XML).parents[1]))
    assert open_dataset("mams-test").read()[0].text == "a lid"
    write("data/mams/test.xml", XML + b" ")
    with pytest.raises(InputError, match="SHA-256 differs"):
        open_dataset("mams-test")
    assert served["requests"] == 0


def test_the_starter_trains_on_no_semeval_sentence(benchmark_data, monkeypatch):
    monkeypatch.setenv("ABSA_DATA_DIR", str(benchmark_data / "absa"))
    monkeypatch.setattr(clauses, "vary", list)
    names = [name for name in datasets.NAMES if name.startswith(("laptop", "restaurant"))]
    semeval = {sentence_key(review.text) for name in names for review in open_dataset(name).read()}
    for part in ("train", "valid"):
        kept = [
            review
            for review in open_dataset(f"mams-{part}").read()
            if sentence_key(review.text) not in semeval
        ]
        assert recipe.mams(part).read() == kept
    assert all(file.read().content for file in published.FILES.values())


def test_the_published_archives_give_what_nltks_copy_gives(benchmark_data, monkeypatch):
    monkeypatch.setenv("ABSA_DATA_DIR", str(benchmark_data / "absa"))
    installed = open_dataset("huliu").inputs
    monkeypatch.setattr(resources, "has_corpus", lambda name: False)
    assert open_dataset("huliu").inputs == installed


def test_hu_and_lius_labels_are_completed():
    lines = [
        "battery[+2]##The battery is great.",
        "battery[-1]##The battery is weak and the phone is too.",
        "##I put the battery in the phone.",
        "##I put the giraffe in the phone.",
        "phone[+2]##I love this phone.",
    ]
    reviews = complete(datasets.huliu.read(textfiles.TextFile("x", "\n".join(lines).encode())))
    assert [(r.text, [(a.term, a.polarity) for a in r.aspects], r.is_exhaustive) for r in reviews[1:]] == [
        ("The battery is weak and the phone is too.", [("battery", "negative")], True),
        ("I put the battery in the phone.", [("battery", "neutral")], True),
        ("I love this phone.", [], True),
        ("I love the battery.", [("battery", "positive")], False),
    ]


def test_clauses_and_pairs_keep_their_offsets_and_labels():
    polarities = {"food": "positive", "wait staff": "negative"}
    aspects = [{"term": term, "polarity": polarity} for term, polarity in polarities.items()]
    varied = clauses.vary(
        [from_record({"text": "Nice food, but the wait staff is rude.", "aspects": aspects}, "")] * 60
    )
    assert all(review.text[a.start : a.end] == a.term for review in varied for a in review.aspects)
    labels = {review.text: {aspect.polarity for aspect in review.aspects} for review in varied}
    assert (labels["Nice food."], labels["the wait staff and food is rude."]) == ({"positive"}, {"negative"})


def test_made_up_sentences_are_balanced_and_mark_their_term():
    reviews = patterns.sentences(["lid"])
    assert all(review.text[a.start : a.end] == a.term for review in reviews for a in review.aspects)
    assert sum(review.aspects[0].polarity == "positive" for review in reviews) == len(reviews) / 2
    assert {review.aspects[0].polarity for review in reviews if " never " in review.text} == {"positive"}


def test_the_starter_is_built_once_through_the_ordinary_pipeline(
    labelled, tiny_bert, word_graph, monkeypatch, tmp_path
):
    train = kgembed.train
    monkeypatch.setattr(kgembed, "train", lambda graph, **options: train(word_graph, epochs=1, **options))
    monkeypatch.setattr(
        recipe, "mams", lambda part, role="data": open_dataset(labelled[part == "valid"], role)
    )
    monkeypatch.setattr(recipe, "huliu", lambda role="data": open_dataset(labelled[1], role))
    monkeypatch.setattr(recipe, "ENCODER", str(tiny_bert))
    monkeypatch.setattr(
        recipe, "_OPTIONS", recipe._OPTIONS | {"layers": 1, "epochs": 25, "learning_rate": 3e-3}
    )
    model = absa.load("starter", device="cpu")
    (record,) = model.predict("the fan is awful but the lid is great.")
    assert [(one["term"], one["polarity"]) for one in record["aspects"]] == [
        ("fan", "negative"),
        ("lid", "positive"),
    ]
    assert isinstance(model.network, OnnxRuntime)
    (path,) = (tmp_path / "cache").glob("starter*")
    config = store.open_artifact(path).config
    assert (config["views"], config["tagger"], store.root().exists()) == (
        ["context", "knowledge"],
        True,
        False,
    )

    monkeypatch.setattr(recipe, "build", None)
    adapted = absa.fit(labelled[1], from_="starter", epochs=1, onnx=False)
    assert starter.build() == path
    assert json.loads((adapted / "manifest.json").read_text())["inputs"][-1]["name"] == path.name
