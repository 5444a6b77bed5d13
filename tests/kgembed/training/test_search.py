import math
from dataclasses import replace

import numpy as np
import pytest

import kgembed
from kgembed.common import store
from kgembed.graph import Size
from kgembed.training.defaults import make_recipe, resized
from kgembed.training.recipe import check_options
from kgembed.training.search import Probes
from kgembed.training.work import epoch_work, preset_work

DENSE, WORDNET = Size(15_000, 237, 270_000), Size(265_000, 19, 360_000)


def planned(size, judged=2000, **options):
    options = check_options({"model": "complex"} | options)
    return Probes.planned(make_recipe(options, size), options, size, judged)


@pytest.mark.parametrize(("penalty", "rate"), [(0.05, 0.2), (0.004, 0.5), (0.015, 0.05)])
def test_probes_find_the_top_of_a_hill_between_their_steps(penalty, rate):
    probes, tried = planned(DENSE, search=True), []
    probes = replace(probes, recipe=replace(probes.recipe, dura=0), short=replace(probes.short, dura=0))

    def hill(trial):
        tried.append(trial)
        return 1 - 0.02 * (
            math.log(trial.regularization / penalty + 1e-9) ** 2
            + 200 * trial.dura
            + math.log(trial.learning_rate / rate) ** 2
        )

    found = resized(probes.search(hill), probes.short.dim, probes.short.epochs)
    assert (found.regularization, found.learning_rate) == pytest.approx((penalty, rate), rel=0.25)
    assert len(set(tried)) == len(tried) <= probes.most


def test_noise_moves_the_settings_little():
    probes, rng = planned(DENSE), np.random.default_rng(0)
    found = probes.search(lambda trial: 0.3 + rng.uniform(0, probes.margin / 2))
    assert found.learning_rate == pytest.approx(probes.recipe.learning_rate, rel=0.2)
    assert found.regularization == pytest.approx(probes.recipe.regularization, rel=0.3)


@pytest.mark.parametrize(
    "size", [Size(130, 46, 5000), Size(2000, 42, 33_000), Size(40_000, 11, 87_000), DENSE]
)
def test_probes_and_the_run_stay_within_the_presets_work(size):
    probes = planned(size, judged=500)
    work = probes.most * probes.short.epochs * epoch_work(probes.short, size)
    assert work + probes.recipe.epochs * epoch_work(probes.recipe, size) < 1.6 * preset_work(probes.recipe)
    assert probes.most >= 6


def test_there_are_no_probes_where_they_would_mean_nothing():
    assert planned(DENSE, judged=50) is None
    assert planned(DENSE, epochs=1) is None
    assert planned(DENSE, learning_rate=0.1, regularization=0.1) is None
    assert planned(WORDNET, model="distmult", dim=64) is None


def test_probes_run_by_default_and_keep_the_settings_that_were_given(write, device):
    rows = [f"e{head}\tr{(head + tail) % 3}\te{tail}\n" for head in range(50) for tail in range(50)]
    options = {
        "dim": 8,
        "epochs": 6,
        "batch_size": 512,
        "regularization": 0.02,
        "device": device,
        "preset": "quick",
    }
    manifest = store.open_artifact(kgembed.train(write("g.tsv", "".join(rows)), **options)).manifest
    probes = manifest["summary"]["search"]
    assert len({probe["learning_rate"] for probe in probes}) >= 3
    assert {one["regularization"] for one in [*probes, manifest["config"]]} == {0.02}
    assert manifest["summary"]["train_triples"] > 0.94 * 2500  # what the probes borrowed is given back
