import csv
import hashlib
import http.server
import json
import re
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import absa
from absa import InputError, datasets
from absa.config.settings import MULTILINGUAL_ENCODER
from absa.datasets import open_dataset, published
from absa.datasets.completion import complete
from absa.models import hub
from absa.records import sentence_key
from absa.training import job, starter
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


def test_every_data_set_is_the_published_one_and_dmastes_topics_fit(benchmark_data, monkeypatch):
    monkeypatch.setenv("ABSA_DATA_DIR", str(benchmark_data / "absa"))
    assert all(file.read().content for file in published.FILES.values())
    names = [name for name in datasets.NAMES if name.startswith("dmaste")]
    topics = {
        name: {one.topic for review in open_dataset(name).read() for one in review.opinions} for name in names
    }
    assert set().union(*topics.values()) <= {
        None,
        *store.open_artifact(starter.SHIPPED[starter.NAME]).config["topics"],
    }
    assert "fit" in topics["dmaste-fashion-train"] and topics["dmaste-fashion-test"] == {None}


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


def test_the_written_sentences_are_well_formed():
    reviews = open_dataset("written").examples
    opinions = [(review.text, one) for review in reviews for one in review.opinions]
    assert not [review.text for review in reviews if set(review.text) & set("<>{}|")]
    assert all(text[one.start : one.end] == one.phrase == one.phrase.strip() for text, one in opinions)
    assert all(
        text[one.aspect.start : one.aspect.end] == one.aspect.term for text, one in opinions if one.aspect
    )
    assert {one.topic for _, one in opinions} == set(
        store.open_artifact(starter.SHIPPED[starter.NAME]).config["topics"]
    )


@pytest.mark.parametrize("name", starter.SHIPPED)
def test_a_shipped_starter_is_small_pinned_and_made_of_what_may_be_shipped(name):
    shipped, english = (store.open_artifact(starter.SHIPPED[one]) for one in (name, starter.NAME))
    assert shipped.config["topics"] == english.config["topics"]
    assert sum(shipped.file(name).stat().st_size for name in shipped.manifest["files"]) < 15e6
    assert re.fullmatch("[0-9a-f]{40}", shipped.manifest["summary"]["packed"]["revision"])
    used = {item["name"] for item in shipped.manifest["inputs"] if item["role"] in ("data", "valid")}
    assert all(
        re.match(r"dmaste-\w+-(train|dev)|mams-(train|valid)|huliu-completed|written", name) for name in used
    )


def load_or_skip(name):
    try:
        return absa.load(name, device="cpu")
    except InputError as error:
        if "could not be fetched" not in str(error):
            raise
        pytest.skip("needs the starter's encoder, which `absa starter` fetches")


@pytest.fixture(scope="module")
def shipped():
    return load_or_skip(starter.NAME)


def test_the_multilingual_starter_gives_one_topic_for_a_complaint_in_any_language():
    texts = {
        "Sadly the battery is very weak.": "battery",
        "Leider ist der Akku sehr schwach.": "Akku",
        "Por desgracia, la batería es muy débil.": "batería",
        "Malheureusement la batterie est très faible.": "batterie",
        "我昨天收到了。电池太差了。": "电池",
        "बैटरी बहुत कमज़ोर है।": "बैटरी",
    }
    records = load_or_skip(starter.MULTILINGUAL).predict(list(texts))
    for record, term in zip(records, texts.values(), strict=True):
        assert {(one["polarity"], one["topic"], one["aspect"]["term"]) for one in record["opinions"]} == {("negative", "battery", term)}  # fmt: skip
    assert absa.report(records, synonyms=False).counts[["topic", "complaining"]].to_numpy().tolist() == [
        ["battery", 6]
    ]


def test_fit_takes_a_multilingual_encoder_for_data_in_another_language(write, tiny_bert, monkeypatch):
    asked, encoder = [], hub.find_encoder(str(tiny_bert))
    monkeypatch.setattr(hub, "find_encoder", lambda name: asked.append(name) or encoder)
    rows = "这个电池很好用而且很耐用,电池,positive\n这个屏幕非常差让人失望,屏幕,negative\n"
    model = absa.fit(write("zh.csv", f"text,aspect,polarity\n{rows}"), epochs=1, onnx=False)
    artifact = store.open_artifact(model)
    assert (asked, artifact.config["views"]) == ([MULTILINGUAL_ENCODER], ["context"])
    assert artifact.manifest["summary"]["aspects"] == {"positive": 1, "negative": 1}


def test_the_starter_unpacks_and_answers_without_torch(shipped, shell):
    code = "import absa, sys, json; print(json.dumps(absa.load('starter').predict('Lovely fabric. Sadly it runs small.')[0])); assert 'torch' not in sys.modules"
    result = shell(f'HF_HUB_OFFLINE=1 python -c "{code}"')
    assert result.returncode == 0, result.stderr
    assert [
        (one["phrase"], one["polarity"], one["aspect"] and one["aspect"]["term"])
        for one in json.loads(result.stdout)["opinions"]
    ] == [("Lovely", "positive", "fabric"), ("runs small", "negative", None)]


def behaviours():
    text = Path(__file__).with_name("behaviours.txt").read_text(encoding="utf-8")
    groups = re.findall(r"(?m)^\[(.*)\]\n((?:.+\n)+)", text)
    return {name: [line.split(" ", 1) for line in lines.splitlines()] for name, lines in groups}


def test_no_behaviour_is_a_training_sentence():
    keys = {sentence_key(text) for own in behaviours().values() for _, text in own}
    assert len(keys) == 150 and not keys & open_dataset("written").sentence_keys


def test_the_starter_behaves(shipped):
    def verdict(record):
        found = {one["polarity"] for one in record["opinions"]}
        return "+" * ("positive" in found) + "-" * ("negative" in found) or "0"

    failed = {}
    for name, own in behaviours().items():
        records = shipped.predict([text for _, text in own])
        failed[name] = [
            text for (wanted, text), record in zip(own, records, strict=True) if verdict(record) != wanted
        ]
        assert len(failed[name]) <= 0.4 * len(own), failed[name]
    assert sum(map(len, failed.values())) <= 22, failed


def test_the_starter_reads_shorthand(shipped):
    wanted = {
        "Delivery 😡😡": [("😡😡", "negative")],
        "Food 9/10, service 1/10": [("9/10", "positive"), ("1/10", "negative")],
        "No comment": [],
        "Delivery": [],
    }
    for record in shipped.predict(list(wanted)):
        assert [(one["phrase"], one["polarity"]) for one in record["opinions"]] == wanted[record["text"]]
    (named,) = shipped.predict([{"text": "Food 2/10", "aspects": ["Food"]}])
    assert named["aspects"][0]["polarity"] == "negative"


def test_a_short_list_of_topics_leaves_other_subjects_out(shipped):
    topics = {"zips and seams": ["zip broke", "seams split"], "shipping": ["arrived late"]}
    texts = [
        "The stitching came apart.",
        "Looks great.",
        "Soft lining.",
        "The fabric is nice.",
        "It is warm.",
    ]
    records = absa.load("starter", topics=topics, device="cpu").predict(texts)
    assert [record["opinions"][0]["topic"] for record in records] == ["zips and seams", *["other"] * 4]


def test_a_users_topics_come_from_names_or_examples(shipped):
    topics = {
        "Sizing": ["runs small", "waist too tight"],
        "delivery": [],
        "zip": ["the zipper broke", "zipper sticks"],
    }
    texts = [
        "The sleeves are far too long.",
        "Shipping took three weeks.",
        "The zipper jams.",
        "The coffee tastes burnt.",
    ]
    records = absa.load("starter", topics=topics, device="cpu").predict(texts)
    assert [{one["topic"] for one in record["opinions"]} for record in records] == [
        {"Sizing"},
        {"delivery"},
        {"zip"},
        {"other"},
    ]


def test_a_corrected_csv_and_a_corrected_aspect_are_learnt_and_the_rest_is_kept(
    shipped, write, tmp_path, monkeypatch
):
    monkeypatch.setattr(job, "_REHEARSED", 450)
    texts = ["The jumper is too baggy.", "It is very heavy.", "The chili is too hot."]
    absa.predict("starter", write("in.txt", "\n".join(texts[:2])), out=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["polarity"] for row in rows] == ["negative"] * 2
    with (tmp_path / "fixed.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [rows[0].keys(), *((row | {"polarity": "positive"}).values() for row in rows)]
        )
    named = write("named.csv", f"text,aspect,polarity\n{texts[2]},chili,positive\n")
    model = absa.load(absa.fit([tmp_path / "fixed.csv", named], from_="starter", onnx=False))
    others = ["The zip broke on the first day.", "Our waiter was rude.", "This novel is dull."]
    polarities = [
        {one["polarity"] for one in record["opinions"] + record["aspects"]}
        for record in model.predict(texts + others)
    ]
    assert polarities == [{"positive"}] * 3 + [{"negative"}] * 3
