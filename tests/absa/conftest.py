import json
import os
import random
import shutil
import string
from contextlib import contextmanager

import pytest
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

import absa
import kgembed
from absa.features.batches import Collator
from absa.formats.given import from_record
from absa.models.encoders import GloveEncoder, load_encoder
from absa.models.network import Network
from absa.training.job import Job
from absa.training.options import check_options

PARTS = ["battery", "screen", "fan", "lid", "hinge", "battery life"]
OPINIONS = {
    "positive": ["superb", "great", "lovely"],
    "negative": ["awful", "weak", "flimsy"],
    "neutral": ["there"],
}
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 64,
}


def make_records(count, seed):
    """Sentences of two clauses, whose opinions are drawn apart: only the right clause tells a polarity."""
    rng = random.Random(seed)
    for number in range(count):
        clauses, aspects = [], []
        for part in rng.sample(PARTS[:5], 1) + PARTS[5:] if number % 5 == 0 else rng.sample(PARTS[:5], 2):
            polarity = rng.choice(list(OPINIONS))
            start = sum(len(clause) + len(" but ") for clause in clauses) + len("the ")
            clauses.append(f"the {part} is {rng.choice(OPINIONS[polarity])}")
            aspects.append({"term": part, "start": start, "end": start + len(part), "polarity": polarity})
        yield {"id": number, "text": " but ".join(clauses) + ".", "aspects": aspects}


@pytest.fixture
def without_export(monkeypatch):
    """For tests of training alone. An export takes ten times as long as the training of these tiny models."""
    monkeypatch.setitem(absa.fit.__kwdefaults__, "onnx", False)


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """The paths of a training file and of a test file."""
    folder = tmp_path_factory.mktemp("labelled")
    for name, count in [("train", 200), ("test", 40)]:
        (folder / f"{name}.jsonl").write_text(
            "".join(json.dumps(record) + "\n" for record in make_records(count, name))
        )
    return folder / "train.jsonl", folder / "test.jsonl"


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-bert")
    words = ["the", "is", "but", "life", *PARTS[:5], *(word for group in OPINIONS.values() for word in group)]
    letters = [prefix + letter for letter in string.ascii_lowercase + ".'" for prefix in ("", "##")]
    vocabulary = {
        piece: at for at, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters])
    }
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **SIZES)).save_pretrained(
        folder
    )
    return folder


@pytest.fixture(scope="session")
def tiny_roberta(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-roberta")
    pairs = ByteLevelBPETokenizer()
    texts = [record["text"] for record in make_records(50, 0)]
    pairs.train_from_iterator(
        texts, 400, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"], show_progress=False
    )
    pairs.save_model(str(folder))
    torch.manual_seed(0)
    transformers.RobertaModel(
        transformers.RobertaConfig(vocab_size=400, **SIZES | {"max_position_embeddings": 66})
    ).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """One for all of pytest's workers, so that `fit` finds what another has built."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def trained(labelled, tiny_bert, word_kge, shared_folder):
    """The path of a default KGAN, with all three views, that has learnt the sentences."""
    out = shared_folder / "trained"
    return absa.fit(
        labelled[0], kge=word_kge, encoder=tiny_bert, epochs=30, batch_size=16, learning_rate=2e-3, out=out
    )


@pytest.fixture(scope="session")
def exported(tiny_bert, word_kge, tmp_path_factory, shared_folder):
    """The path of a model like the starter: no syntax view, and an int8 export. It knows filler too."""
    folder = tmp_path_factory.mktemp("exported")
    records = [*make_records(150, "exported")]
    fillers = ["Wow.", "It came on Monday.", "null", "x"]
    records += [{"text": f"{filler}{'!' * count}", "aspects": []} for filler in fillers for count in range(3)]
    starts = ["The", "The old", "The new", "Order 7: the", "Order 12: the", "it came on monday " * 2 + "The"]
    records += [
        {"text": f"{start} {part} is {word}.", "aspects": [{"term": part, "polarity": polarity}]}
        for start, part in zip(starts * 2, PARTS + PARTS[::-1], strict=True)
        for polarity, words in OPINIONS.items()
        for word in words
    ]
    (folder / "data.json").write_text(json.dumps(records))
    options = {"views": "c+k", "by_sentence": True, "epochs": 30, "batch_size": 16, "learning_rate": 2e-3}
    options |= {"balance": 0}  # as on the starter's amount of data
    out = shared_folder / "int8"
    return absa.fit(folder / "data.json", kge=word_kge, encoder=tiny_bert, out=out, **options)


def make_opinions(count, seed):
    """Two clauses, of which the second may name no aspect. A word has one topic."""
    rng = random.Random(seed)
    for _ in range(count):
        parts, polarities = rng.sample(PARTS[:5], 2), rng.choices(["positive", "negative"], k=2)
        words = [rng.choice(OPINIONS[polarity]) for polarity in polarities]
        parts[1] = rng.choice([parts[1], None])
        clauses = [
            f"{f'the {part}' if part else 'it'} is {word}" for part, word in zip(parts, words, strict=True)
        ]
        clauses = clauses[: rng.choice([1, 2, 2])]
        text = " but ".join(clauses) + "."
        opinions = [
            {"phrase": word, "start": start, "polarity": polarity, "topic": "build" if word in ("flimsy", "weak") else "overall", "aspect": part}
            for part, word, polarity, start in zip(parts[: len(clauses)], words, polarities, (text.index(words[0]), text.rfind(words[1])), strict=False)
        ]  # fmt: skip
        yield {"text": text, "opinions": opinions}


@pytest.fixture(scope="session")
def opinion_data(tmp_path_factory):
    """The paths of a training file and of a test file."""
    folder = tmp_path_factory.mktemp("opinions")
    fillers = [{"text": text, "opinions": []} for text in ("wow.", "it came on monday.", "the lid is there.")]
    for name, count in [("train", 300), ("test", 40)]:
        (folder / f"{name}.json").write_text(json.dumps([*make_opinions(count, name), *fillers * 5]))
    return folder / "train.json", folder / "test.json"


@pytest.fixture(scope="session")
def opinionated(opinion_data, tiny_bert, word_kge, shared_folder):
    """The path of a model that finds opinions."""
    options = {
        "views": "c+k",
        "epochs": 15,
        "batch_size": 16,
        "learning_rate": 3e-3,
        "head_learning_rate": 3e-3,
    }
    return absa.fit(
        opinion_data[0], kge=word_kge, encoder=tiny_bert, out=shared_folder / "opinionated", **options
    )


@pytest.fixture(scope="session")
def fast_model(exported):
    return absa.load(exported, device="cpu")


@pytest.fixture(scope="module")
def browser_page():
    """Opens a page in Chromium, and fails the test at a script error or a refused resource."""
    from playwright.sync_api import sync_playwright

    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])

        @contextmanager
        def opened(url):
            page, faults = browser.new_page(), []
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
            page.goto(url)
            yield page
            page.close()
            assert not faults

        yield opened


@pytest.fixture(scope="session")
def model(trained):
    return absa.load(trained)


@pytest.fixture(scope="session")
def described_kge(tmp_path_factory):
    """Vectors of a graph whose entities have labels and descriptions. Two are named "fan"."""
    things = {
        "admirer": ("fan", "a person who loves a singer or a football team"),
        "cooler": ("fan", "a device with blades that moves air to cool a computer"),
        "battery": ("battery", "a device that stores electric power"),
        "life": ("life", "the time for which a thing works"),
        "screen": ("screen", "the display " * 200),
        "lid": ("lid", None),
        "laptop": ("portable computer", None),
        "crowd": ("crowd", None),
    }
    schema = "<http://www.w3.org/2000/01/rdf-schema#{}>"
    lines = [f'<x:{name}> {schema.format("label")} "{label}" .' for name, (label, _) in things.items()]
    lines += [
        f'<x:{name}> {schema.format("comment")} "{text}" .' for name, (_, text) in things.items() if text
    ]
    lines += [f"<x:{name}> <x:in> <x:laptop> ." for name in ("cooler", "battery", "screen", "lid")]
    lines += ["<x:admirer> <x:in> <x:crowd> .", "<x:battery> <x:has> <x:life> ."]
    folder = tmp_path_factory.mktemp("described")
    (folder / "things.nt").write_text("\n".join(lines) + "\n")
    return kgembed.train(folder / "things.nt", dim=8, epochs=5, out=folder / "kge")


@pytest.fixture
def assemble(request, word_kge):
    """Builds an untrained model from `absa fit`'s options."""

    def assemble_model(encoder="tiny_bert", kge=word_kge, **options):
        name = encoder if encoder == "glove" else str(request.getfixturevalue(encoder))
        job = Job.plan(check_options({"encoder": name, "device": "cpu"} | options), {}, kge)
        featuriser = job.featuriser({"data": [from_record(record, "") for record in make_records(5, 0)]})
        torch.manual_seed(0)
        loaded = load_encoder(job.pretrained.path) if job.pretrained else GloveEncoder(300)
        return absa.Model(featuriser, Network(job.settings, loaded, featuriser.knowledge_width).eval())

    return assemble_model


@pytest.fixture(scope="session")
def featurise():
    def features_of(model, *records):
        return model.featuriser([from_record(record, "") for record in records], lambda aspect: True)

    return features_of


@pytest.fixture(scope="session")
def batch_of(featurise):
    def collate(model, records, device="cpu", has_few_shapes=False):
        features = featurise(model, *records)
        return Collator(features, device, has_few_shapes)(features.passages)

    return collate


@pytest.fixture
def interrupt_after(monkeypatch):
    """Presses Ctrl-C once more reviews than this were asked for. Returns the list of those reviews."""

    def patch(count):
        answer, asked = absa.Model._answer, []

        def answer_some(self, reviews, *features):
            asked.extend(reviews)
            if len(asked) > count:
                raise KeyboardInterrupt
            return answer(self, reviews, *features)

        monkeypatch.setattr(absa.Model, "_answer", answer_some)
        return asked

    return patch
