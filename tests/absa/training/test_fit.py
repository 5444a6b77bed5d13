import json
import re
import shutil

import numpy as np
import pytest
import transformers
from safetensors.numpy import load_file
from sklearn.metrics import accuracy_score, f1_score

import absa
import kgembed
from absa import InputError
from absa.config.settings import ABLATIONS, FUSIONS, VARIANTS
from absa.features.featuriser import Featuriser
from absa.models import model_files
from absa.text import pipelines
from absa.training import overlap
from absa.training.metrics import polarity_scores
from kgembed.common import store


def answers_before_saving(records, monkeypatch):
    answers, save = [], model_files.save

    def save_and_ask(featuriser, network, folder):
        save(featuriser, network, folder)
        answers.extend(absa.Model(featuriser, network).predict(records))

    monkeypatch.setattr(model_files, "save", save_and_ask)
    return answers


def test_the_default_model_learns(trained, labelled):
    scores = absa.evaluate(trained, labelled[1])
    assert scores["aspects"] == 80
    assert scores["accuracy"] > 0.9  # without telling the clauses apart, about 0.67
    assert scores["extraction_f1"] > 0.95 and scores["end_to_end_f1"] > 0.85


@pytest.mark.usefixtures("without_export")
def test_excluded_sentences_are_neither_trained_nor_validated_on(labelled, tiny_bert, write, caplog):
    test = write("test.jsonl", "".join(labelled[0].read_text().splitlines(True)[:30]))
    options = {"model": "plain", "encoder": tiny_bert, "epochs": 1}
    for exclude, is_flattered in [((), True), (test, False)]:
        caplog.clear()
        absa.evaluate(absa.fit(labelled[0], exclude=exclude, **options), test)
        assert ("flatters" in caplog.text) == is_flattered


def test_the_knowledge_table_is_bit_identical_after_training(model, word_kge):
    table = model.featuriser.knowledge.matrix
    assert table.tobytes() == kgembed.load(word_kge).word_table().matrix.tobytes()
    assert np.array_equal(
        table[model.featuriser.knowledge.vocabulary.row("splendid")], kgembed.load(word_kge)["splendid"]
    )


@pytest.mark.usefixtures("without_export")
def test_one_seed_gives_one_result(labelled, tiny_bert, word_kge, tmp_path):
    def weights(seed, name):
        path = absa.fit(
            labelled[1],
            kge=word_kge,
            encoder=tiny_bert,
            epochs=2,
            seed=seed,
            device="cpu",
            out=tmp_path / name,
        )
        return (path / "model.safetensors").read_bytes()

    assert weights(1, "first") == weights(1, "again") != weights(2, "other")


@pytest.mark.parametrize(
    ("encoder", "options"),
    [
        ("tiny_bert", {}),
        ("tiny_roberta", {"preset": "paper"}),
        ("glove", {}),
        ("tiny_bert", {"model": "plain"}),
        ("tiny_bert", {"model": "kagrmn"}),
        ("tiny_bert", {"variant": "k-kgan"}),
        ("tiny_bert", {"variant": "ar-kgan", "control": "shuffled"}),
    ],
)
@pytest.mark.usefixtures("without_export")
def test_a_moved_model_predicts_the_same_by_itself(
    encoder, options, request, labelled, described_kge, tmp_path, monkeypatch, device
):
    sources = tmp_path / "sources"
    kge = shutil.copytree(described_kge, sources / "kge")
    data = shutil.copy(labelled[1], sources)
    if encoder != "glove":
        encoder = shutil.copytree(request.getfixturevalue(encoder), sources / "encoder")
    records = [
        {"text": "The crowd saw a zipper and a fan.", "aspects": ["crowd", "zipper", "fan"]}
    ]  # words never trained on

    before_saving = answers_before_saving(records, monkeypatch)
    path = absa.fit(data, kge=kge, encoder=encoder, epochs=1, device=device, **options)
    moved = shutil.move(path, tmp_path / "moved")
    shutil.rmtree(sources)

    assert absa.load(moved, device="cpu").predict(records) == before_saving
    assert {file.suffix for file in moved.iterdir()} <= {".json", ".safetensors", ".parquet"}
    assert not any(str(tmp_path) in file.read_text(encoding="utf-8") for file in moved.glob("*.json"))


@pytest.mark.usefixtures("without_export")
def test_the_best_validation_epoch_is_kept_and_its_sentences_are_not_trained_on(
    labelled, tiny_bert, write, caplog
):
    train = [json.loads(line) for line in labelled[0].read_text().splitlines()]
    swapped = {
        "positive": "negative",
        "negative": "neutral",
        "neutral": "positive",
    }  # so learning more scores less
    wrong = [
        record | {"aspects": [a | {"polarity": swapped[a["polarity"]]} for a in record["aspects"]]}
        for record in train[:60]
    ]
    valid = write("valid.json", json.dumps(wrong))
    with caplog.at_level("INFO", logger="absa"):
        path = absa.fit(
            labelled[0],
            valid=valid,
            tagger=False,
            encoder=tiny_bert,
            views="context",
            epochs=6,
            learning_rate=2e-3,
        )
    epochs = [
        (float(brier), float(f1))
        for f1, brier in re.findall(r"macro-F1 (\S+), Brier score (\S+)", caplog.text)
    ]
    kept = store.open_artifact(path).manifest["metrics"]["epoch"]
    assert epochs[kept - 1][0] == min(epochs)[0] < epochs[-1][0]
    assert absa.evaluate(path, valid)["macro_f1"] == pytest.approx(epochs[kept - 1][1], abs=1e-3)
    unseen = {record["text"] for record in train} - {record["text"] for record in wrong}
    assert store.open_artifact(path).manifest["summary"]["sentences"] == len(unseen)


@pytest.mark.usefixtures("without_export")
def test_without_vectors_there_is_no_knowledge_view_and_a_repeat_is_reused(labelled, tiny_bert):
    path = absa.fit([labelled[1]], encoder=tiny_bert, epochs=1)
    config = store.open_artifact(path).config
    assert (config["views"], config["fusion"]) == (["context", "syntax"], "mean")
    written = (path / "manifest.json").stat().st_mtime_ns
    assert absa.fit(labelled[1], encoder=tiny_bert, epochs=1) == path
    assert (path / "manifest.json").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": "c+k"}, "needs vectors"),
        ({"views": "context,sound"}, "Unknown view 'sound'"),
        ({"model": "plain", "views": "c"}, "has no views"),
        ({"encoder": "./encoders/bert"}, "no such folder"),
        ({"steps": 2}, "--model kgan has no steps"),
        ({"model": "kagrmn", "encoder": "glove"}, "needs a transformer"),
        ({"model": "kagrmn", "ablation": "M13"}, "Unknown ablation"),
        ({"variant": "k-kgan"}, "needs a graph"),
        ({"noise": 5}, "--noise must be from 0 to 1"),
        ({"noise": 0.1}, "this model has none"),
        ({"control": "shuffled"}, "needs a model that uses a graph"),
        ({"tagger": True, "preset": "paper"}, "--tagger needs a model that reads a sentence once"),
        ({"epochs": 0}, "--epochs"),
        ({"valid": "nowhere.xml"}, "neither a file nor a data set"),
        ({"learning_rate": 1e9, "epochs": 4}, "diverged"),
    ],
)
def test_bad_options_are_named(options, message, labelled, tiny_bert):
    with pytest.raises(InputError, match=message):
        absa.fit(labelled[0], **{"encoder": tiny_bert} | options)
    assert store.list_artifacts() == []


def test_pickled_weights_are_not_loaded(labelled, tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "pickled")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled weights are never loaded"):
        absa.fit(labelled[1], encoder=folder)


def test_a_missing_parser_names_the_command_that_installs_it(labelled, tiny_bert, monkeypatch):
    monkeypatch.setattr(pipelines, "PARSER", "en_core_web_absent")
    with pytest.raises(InputError, match=r"Install it with: absa setup$"):
        absa.fit(labelled[1], encoder=tiny_bert)


@pytest.mark.parametrize("classes", [2, 3])
def test_scores_equal_scikit_learns(classes):
    gold, predicted = np.random.default_rng(0).integers(0, [classes, 2], (50, 2)).T
    assert polarity_scores(zip(gold, predicted, strict=True)) == pytest.approx(
        {
            "accuracy": accuracy_score(gold, predicted),
            "macro_f1": f1_score(gold, predicted, average="macro"),
            "aspects": 50,
        }
    )


@pytest.mark.usefixtures("without_export")
def test_wikidata_vectors_feed_the_knowledge_view(labelled, tiny_bert, write):
    entity, label = "<http://www.wikidata.org/entity/Q{}>", "<http://www.w3.org/2000/01/rdf-schema#label>"
    lines = [
        f'{entity.format(n)} {label} "{name}"@en .'
        for n, name in enumerate(["laptop", "battery", "fan", "zebra"])
    ]
    lines += [
        f"{entity.format(n)} <http://www.wikidata.org/prop/direct/P361> {entity.format(0)} ."
        for n in (1, 2, 3)
    ]
    graph = kgembed.extract_wikidata(write("dump.nt", "\n".join(lines) + "\n"), words=labelled[1])
    kge = kgembed.train(graph, dim=8, epochs=2)
    path = absa.fit(labelled[1], kge=kge, encoder=tiny_bert, epochs=1)
    manifest, knowledge = store.open_artifact(path).manifest, absa.load(path).featuriser.knowledge
    assert manifest["summary"]["coverage"]["covered_words"] == 2
    assert np.array_equal(knowledge.matrix[knowledge.vocabulary.row("Batteries")], kgembed.load(kge)["Q1"])
    assert "CC0" in manifest["licences"][0]


def test_bad_labels_stop_before_training(write, tiny_bert):
    data = write("rows.csv", "text,aspect,polarity\na lid,lid,positive\na fan,fan,\na hinge,hinge,postive\n")
    message = r"rows.csv:3 \(empty\), .*rows.csv:4 \('postive'\). The allowed labels are positive, neutral, negative"
    with pytest.raises(InputError, match=message):
        absa.fit(data, encoder=tiny_bert)
    assert not list(store.root().rglob("*.*"))


@pytest.mark.usefixtures("without_export")
def test_a_collapse_is_reported_beside_the_majority_baseline(labelled, tiny_bert, trained, caplog):
    absa.evaluate(trained, labelled[1])
    assert (
        "one class" not in caplog.text and not store.open_artifact(trained).manifest["summary"]["collapsed"]
    )
    path = absa.fit(labelled[0], encoder=tiny_bert, learning_rate=1, epochs=2)
    assert re.search(r"Training collapsed.* one class.* majority baseline's 0\.3\d\d", caplog.text)
    assert store.open_artifact(path).manifest["summary"]["collapsed"]
    caplog.clear()
    absa.evaluate(path, labelled[1])
    assert "majority baseline" in caplog.text


def test_only_a_models_owner_is_told_of_sentences_that_it_was_trained_on(
    trained, labelled, write, caplog, session_cache, monkeypatch
):
    absa.evaluate(trained, labelled[0])  # by a user with another cache
    stored = load_file(trained / "seen.safetensors")["sentences"].tolist()
    texts = [json.loads(line)["text"] for line in labelled[0].read_text().splitlines()]
    assert "training data" not in caplog.text and overlap.hashes(texts).isdisjoint(stored)
    assert (session_cache / "secret").stat().st_mode & 0o777 == 0o600

    monkeypatch.setenv("ABSA_CACHE_DIR", str(session_cache))
    caplog.clear()
    new = {"text": "A new lid.", "aspects": [{"term": "lid", "polarity": "neutral"}]}
    absa.evaluate(trained, write("new.jsonl", json.dumps(new)))
    assert not caplog.text
    seen = labelled[0].read_text().splitlines()[0].replace("the", "THE")
    absa.evaluate(trained, write("mixed.jsonl", f"{json.dumps(new)}\n{seen}\n"))
    assert "mixed.jsonl: 1 of its 2 sentences (50.0%) were in the training data" in caplog.text


def test_arts_counts_an_example_only_with_all_its_variants(trained, write):
    cases = {"a": "superb", "a_adv1": "great", "a_adv3": "lovely", "b": "superb", "b_adv1": "awful"}
    arts = {
        key: {"sentence": f"the fan is {word} but the lid is there.", "term": "fan", "polarity": "positive", "id": key[0], "from": 4, "to": 7}
        for key, word in cases.items()
    }  # fmt: skip
    scores = absa.evaluate(trained, write("arts.json", json.dumps(arts)))
    assert (scores["accuracy"], scores["all_variants_right"]) == (0.8, 0.5)


@pytest.mark.usefixtures("without_export")
def test_features_are_made_once_for_runs_that_share_them(labelled, tiny_bert, word_kge, monkeypatch):
    calls, featurise = [], Featuriser.for_training
    monkeypatch.setattr(
        Featuriser, "for_training", lambda *arguments: calls.append(1) or featurise(*arguments)
    )
    for options, count in [
        ({}, 1),
        ({"seed": 3, "fusion": "sum"}, 1),
        ({"control": "shuffled"}, 2),
        ({"views": "k"}, 3),
    ]:
        absa.fit(labelled[1], kge=word_kge, encoder=tiny_bert, epochs=1, **options)
        assert len(calls) == count


@pytest.mark.parametrize(
    "options",
    [{"views": views} for views in ("c", "s", "k", "c+s", "c+k", "s+k")]
    + [{"fusion": fusion} for fusion in FUSIONS]
    + [{"variant": variant, "preset": "paper"} for variant in VARIANTS]
    + [{"noise": 0.5}, {"control": "zeros"}]
    + [{"model": "kagrmn", "ablation": ablation} for ablation in ABLATIONS]
    + [{"model": "kagrmn", "preset": "paper", "gates": "sigmoid", "steps": 1, "domain": "laptop", "encoder": "tiny_roberta"}],
    ids=lambda options: " ".join(map(str, options.values())),
)  # fmt: skip
@pytest.mark.usefixtures("without_export")
def test_every_variant_trains_saves_loads_and_predicts(
    options, request, labelled, described_kge, monkeypatch, device
):
    records = [
        {"text": "the fan is awful but the battery life is great.", "aspects": ["fan", "battery life"]}
    ]
    before_saving = answers_before_saving(records, monkeypatch)
    options = options | {"encoder": request.getfixturevalue(options.get("encoder", "tiny_bert"))}
    path = absa.fit(labelled[1], kge=described_kge, epochs=1, device=device, **options)
    assert absa.load(path, device="cpu").predict(records) == before_saving
    assert all(aspect["confidence"] > 1 / 3 for aspect in before_saving[0]["aspects"])


@pytest.mark.usefixtures("without_export")
def test_frozen_layers_stay_as_they_are(labelled, tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "two-layers")
    encoder = transformers.AutoModel.from_pretrained(folder, num_hidden_layers=2)
    encoder.save_pretrained(folder)
    options = {"model": "plain", "encoder": folder, "epochs": 1}
    trained = absa.load(absa.fit(labelled[1], frozen_layers=1, **options)).network.encoder.transformer
    pairs = zip(encoder.encoder.layer, trained.encoder.layer, strict=True)
    assert [old.output.dense.weight.equal(new.output.dense.weight) for old, new in pairs] == [True, False]
    with pytest.raises(InputError, match="must leave one"):
        absa.fit(labelled[1], frozen_layers=2, **options)
    parent = absa.fit(labelled[1], frozen_layers=1, **options)
    adapted = absa.load(absa.fit(labelled[1], from_=parent, frozen_layers=0, epochs=1, rehearsal=0))
    lowest = adapted.network.encoder.transformer.encoder.layer[0]
    assert not lowest.output.dense.weight.equal(encoder.encoder.layer[0].output.dense.weight)
    with pytest.raises(InputError, match="must leave one"):
        absa.fit(labelled[1], from_=parent, frozen_layers=2)
