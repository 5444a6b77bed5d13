import math
import re
import socket
from itertools import count

import numpy as np
import pytest

import kgembed
from kgembed import InputError
from kgembed.common import progress, store
from kgembed.training import checkpoints, loop
from kgembed.training.validation import Schedule


@pytest.mark.parametrize("negatives", [0, 16])
@pytest.mark.parametrize("model", ["transe", "distmult", "complex", "analogy"])
def test_every_model_learns(model, negatives, families, device):
    path = kgembed.train(
        families, model=model, dim=32, epochs=20, negatives=negatives, batch_size=32, device=device
    )
    assert kgembed.evaluate(path)["hits_at_3"] > 0.9  # by chance, 0.02
    assert kgembed.load(path).dim == 32


def test_one_seed_gives_one_result(families, tmp_path):
    first, again, other = (
        kgembed.load(
            kgembed.train(
                families, epochs=2, negatives=8, batch_size=32, seed=seed, device="cpu", out=tmp_path / name
            )
        )
        for name, seed in [("first", 1), ("again", 1), ("other", 2)]
    )
    assert np.array_equal(first.entities, again.entities)
    assert not np.allclose(first.entities, other.entities)
    assert (
        first.artifact.manifest["files"]["triples.parquet"]
        == other.artifact.manifest["files"]["triples.parquet"]
    )


def test_training_stops_after_a_decline_and_keeps_its_best(write, caplog):
    rng = np.random.default_rng(0)  # noise: nothing learnt from it helps on held-out triples
    graph = write("noise.tsv", "".join(f"{h}\tr\t{t}\n" for h, t in rng.integers(0, 100, (800, 2))))
    with caplog.at_level("INFO", logger="kgembed"):
        path = kgembed.train(graph, model="complex", dim=32, epochs=50, device="cpu", seed=1)
    checks = {
        int(epoch): float(mrr) for epoch, mrr in re.findall(r"Epoch (\d+)/\d+: tuning MRR (\S+)", caplog.text)
    }
    metrics = store.open_artifact(path).manifest["metrics"]
    assert metrics["epoch"] < max(checks) < 50
    assert metrics["valid"]["mrr"] == pytest.approx(max(checks.values()), abs=2e-3)


def test_a_check_within_the_noise_of_the_best_replaces_it():
    schedule, kept = Schedule.planned(10), []
    for schedule.epoch, mrr in enumerate([0.3, 0.4, 0.398, 0.395, 0.41], start=1):
        kept.append(schedule.record({"mrr": mrr}))
    assert kept == [True, True, True, False, True]


@pytest.fixture
def with_splits(write):
    """A folder whose test triples answer the validation queries too."""

    def folder(name, first_test):
        ends = {"train": range(8), "valid": [8], "test": range(first_test, 12)}
        for split, steps in ends.items():
            rows = (f"e{at}\tnear\te{(at + 1 + step) % 40}\n" for at in range(40) for step in steps)
            path = write(f"{name}/{split}.txt", "".join(rows))
        return path.parent

    return folder


def test_validation_mrr_has_one_meaning_and_test_triples_choose_nothing(with_splits, caplog):
    options = {"model": "complex", "dim": 8, "epochs": 3, "search": True, "dura": 0, "relation_weight": 0}
    with caplog.at_level("INFO", logger="kgembed"):
        paths = [kgembed.train(with_splits(f"g{first}", first), **options) for first in (9, 11)]
    scores = [kgembed.evaluate(path, split="valid") for path in paths]
    assert scores[0]["mrr"] > scores[1]["mrr"]
    assert [store.open_artifact(path).manifest["metrics"]["valid"] for path in paths] == scores
    assert re.findall(r"(?i)validation MRR (\S+)", caplog.text) == [f"{one['mrr']:.4f}" for one in scores]
    assert np.array_equal(*(kgembed.load(path).entities for path in paths))


@pytest.mark.parametrize("trainer", ["kgembed", "pykeen"])
@pytest.mark.filterwarnings("ignore:Training instances are always shuffled")
def test_all_triples_holds_nothing_out(trainer, with_splits):
    path = kgembed.train(with_splits("g", 9), dim=8, epochs=2, all_triples=True, trainer=trainer)
    manifest = store.open_artifact(path).manifest
    assert [manifest["summary"][f"{split}_triples"] for split in ("train", "valid", "test")] == [480, 0, 0]
    assert "valid" not in manifest["metrics"]


def test_a_log_gets_the_time_that_is_left(families, monkeypatch, caplog):
    monkeypatch.setattr(progress, "monotonic", count().__next__)
    with caplog.at_level("INFO", logger="kgembed"):
        kgembed.train(families, dim=8, epochs=3)
    assert "Training: 37% of 27 steps in 0:00:10, about 0:00:17 left" in caplog.text


def test_a_hub_with_leaves_gets_vectors_and_no_score(write, caplog):
    path = kgembed.train(write("hub.tsv", "".join(f"hub\tr\tleaf{leaf}\n" for leaf in range(5))), dim=8)
    vectors = kgembed.load(path)
    assert len(vectors) == 6
    assert np.linalg.norm(vectors.entities, axis=1).min() > 0.05
    assert "Nothing could be held out" in caplog.text
    assert "valid" not in vectors.artifact.manifest["metrics"]
    with pytest.raises(InputError, match="no test triples"):
        kgembed.evaluate(path)


def test_a_file_and_its_graph_artifact_lead_to_the_same_vectors(families):
    path = kgembed.train(families, dim=8, epochs=1)
    assert re.fullmatch(r"families-distmult-[0-9a-f]{6}", path.name)
    assert kgembed.train(kgembed.extract_triples(families), dim=8, epochs=1) == path
    assert kgembed.train(families, dim=8, epochs=2) != path


def test_the_manifest_has_the_settings_that_were_derived(word_kge):
    config = store.open_artifact(word_kge).config
    assert None not in config.values()
    assert (config["dim"], config["seed"], config["model"]) == (8, 14, "distmult")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "rotate"}, "transe, distmult, complex, analogy"),
        ({"model": "analogy", "dim": 6}, "multiple of 4"),
        ({"model": "complex", "dim": 7}, "multiple of 2"),
        ({"trainer": "pykeen", "search": True}, "has no --search"),
        ({"epochs": 0}, "--epochs must be at least 1"),
        ({"learning_rate": float("nan")}, "--learning-rate"),
        ({"device": "cuda:99"}, "no device cuda:99"),
        ({"device": "gpu"}, "Unknown device"),
    ],
)
def test_bad_options_are_named(options, message, families, store_root):
    with pytest.raises(InputError, match=message):
        kgembed.train(families, **options)
    assert not store_root.exists()


class Killed(BaseException):
    pass


@pytest.mark.parametrize("search", [False, True])
def test_a_killed_run_resumes_to_the_same_vectors(search, families, tmp_path, monkeypatch, caplog):
    options = {
        "model": "complex",
        "dim": 8,
        "epochs": 6,
        "batch_size": 128,
        "negatives": 8,
        "search": search,
        "device": "cpu",
    }
    unbroken = kgembed.load(kgembed.train(families, **options, out=tmp_path / "unbroken"))

    save, run_epoch, epochs = checkpoints.Checkpoints.save_if_due, loop.Trainer.run_epoch, []
    probes = unbroken.artifact.manifest["summary"]["search"]
    assert bool(probes) == search
    each = math.ceil(probes[0]["epochs"]) if search else 0
    deaths = [2 * each, len(probes) * each + 4] if search else [4]  # between two probes, and in the final run

    def always_save(self, *arguments):
        self._due = 0
        save(self, *arguments)

    def die_or_run(self, *arguments):
        if len(epochs) in deaths:
            deaths.remove(len(epochs))
            raise Killed
        epochs.append(self)
        return run_epoch(self, *arguments)

    monkeypatch.setattr(checkpoints.Checkpoints, "save_if_due", always_save)
    monkeypatch.setattr(loop.Trainer, "run_epoch", die_or_run)
    while deaths:
        with pytest.raises(Killed):
            kgembed.train(families, **options)
    assert store.list_artifacts() == []
    with caplog.at_level("INFO", logger="kgembed"):
        path = kgembed.train(families, **options)
    assert "Resuming after epoch" in caplog.text
    assert len(epochs) == len(probes) * each + 6  # no epoch ran twice
    assert np.array_equal(kgembed.load(path).entities, unbroken.entities)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("model", "negatives"), [("complex", 16), ("analogy", 0), ("transe", 16), ("rotate", 16)]
)
@pytest.mark.filterwarnings("ignore:Training instances are always shuffled")
def test_pykeens_own_loop_trains_storable_models(model, negatives, families):
    path = kgembed.train(
        families, trainer="pykeen", model=model, dim=16, epochs=12, negatives=negatives, learning_rate=0.1
    )
    vectors = kgembed.load(path)
    assert vectors.entities.shape == (140, 16)
    scores = kgembed.evaluate(path, split="valid")
    assert scores["hits_at_10"] > 0.8
    assert scores["mrr"] == pytest.approx(vectors.artifact.manifest["metrics"]["valid"]["mrr"], abs=0.05)
    assert "town_3" in [tail["id"] for tail in kgembed.predict(path, "person_3_0", "lives_in")]


@pytest.mark.parametrize(
    ("model", "message"), [("nope", "PyKEEN has no model"), ("distmultliteral", "cannot make")]
)
def test_a_model_that_pykeen_cannot_make_is_refused(model, message, families):
    with pytest.raises(InputError, match=message):
        kgembed.train(families, trainer="pykeen", model=model)


def test_two_processes_hold_half_the_table_each_and_match_one(families, shell, write):
    # With these, no one is a near miss among their own relatives, and a few test triples settle the score.
    selves = "".join(f"person_{n // 6}_{n % 6}\tknows\tperson_{n // 6}_{n % 6}\n" for n in range(120))
    families = write("families.tsv", families.read_text() + selves)
    options = "--model complex --dim 32 --epochs 30 --batch-size 16 --negatives 16 --device cpu"
    launch = "GLOO_SOCKET_IFNAME=$(ls /sys/class/net 2>/dev/null | grep -x lo || echo lo0) torchrun --master-addr 127.0.0.1"
    line = f"{launch} --master-port {free_port()} --nproc-per-node 2 -m kgembed train {families} {options}"
    result = shell(line)
    assert result.returncode == 0, result.stderr
    (path,) = result.stdout.splitlines()
    manifest = store.open_artifact(path).manifest
    assert (manifest["summary"]["entities"], manifest["summary"]["entities_per_process"]) == (140, 70)
    assert manifest["metrics"]["valid"] == pytest.approx(kgembed.evaluate(path, split="valid"))

    alone = kgembed.train(
        families, model="complex", dim=32, epochs=30, batch_size=32, negatives=16, device="cpu"
    )
    assert (
        manifest["files"]["entities.parquet"]
        == store.open_artifact(alone).manifest["files"]["entities.parquet"]
    )
    assert kgembed.evaluate(path)["mrr"] == pytest.approx(kgembed.evaluate(alone)["mrr"], abs=0.01)
    assert shell(line).stdout == result.stdout


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
