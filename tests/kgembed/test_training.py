import re

import numpy as np
import pytest

import kgembed
from kgembed import InputError, store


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


def test_training_stops_on_validation_and_keeps_its_best(write, caplog):
    draw = np.random.default_rng(0)  # noise: nothing learnt from it helps on held-out triples
    graph = write("noise.tsv", "".join(f"{h}\tr\t{t}\n" for h, t in draw.integers(0, 100, (800, 2))))
    with caplog.at_level("INFO", logger="kgembed"):
        path = kgembed.train(graph, model="complex", dim=32, epochs=50, device="cpu")
    checks = {
        int(epoch): float(mrr)
        for epoch, mrr in re.findall(r"Epoch (\d+)/\d+: validation MRR (\S+)", caplog.text)
    }
    metrics = store.open_artifact(path).manifest["metrics"]
    assert metrics["epoch"] < max(checks) < 50
    assert metrics["valid"]["mrr"] == pytest.approx(max(checks.values()), abs=1e-4)
    assert kgembed.evaluate(path, split="valid")["mrr"] == pytest.approx(metrics["valid"]["mrr"], abs=2e-3)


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
