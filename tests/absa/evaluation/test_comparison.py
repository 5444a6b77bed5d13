import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import absa
from absa import InputError
from absa.cli import cli
from absa.evaluation.comparison import grids, plot, summary
from absa.evaluation.comparison.cells import Prediction
from absa.evaluation.comparison.intervals import difference, resampled_scores
from absa.evaluation.comparison.plans import Row
from absa.records import LABELS
from absa.training import trainer
from absa.training.options import make_settings

PIPELINES = Path(__file__).parents[3] / "pipelines"


@pytest.fixture
def runs_made(monkeypatch):
    """The settings of each training run. Drawing is left out, for it takes longer than these runs."""
    made, fit_network = [], trainer.fit_network
    monkeypatch.setattr(
        trainer, "fit_network", lambda settings, *rest: made.append(settings) or fit_network(settings, *rest)
    )
    monkeypatch.setattr(plot, "plot", lambda summary: {})
    return made


@pytest.fixture
def compare(labelled, tiny_bert):
    return lambda **options: absa.compare(
        labelled[::-1], **{"encoder": str(tiny_bert), "epochs": 1, "seeds": 2} | options
    )


@pytest.mark.usefixtures("without_export")
def test_the_command_adds_the_controls_and_writes_every_form(labelled, tiny_bert, word_kge, tmp_path):
    out = tmp_path / "out"
    arguments = [
        *labelled[::-1],
        "--kge",
        word_kge,
        "--encoder",
        tiny_bert,
        "--epochs",
        1,
        "--seeds",
        "3,5",
        "--out",
        out,
    ]
    result = CliRunner().invoke(cli, ["compare", *map(str, arguments)])
    assert "kgan, no graph" in result.stdout and "words-distmult 8" in result.stdout
    assert "Macro-F1, in points:" in result.stdout and "against the shuffled one." in result.stdout
    assert "were in the training data" in result.stderr
    assert {path.name for path in out.iterdir()} == {
        "cells",
        "plan.json",
        "scores.csv",
        "differences.csv",
        "tables.tex",
        "plot.png",
        "plot.pdf",
    }
    assert [path.suffix for path in (out / "cells").iterdir()] == [".json"] * 6

    rows = list(csv.DictReader((out / "scores.csv").open()))
    assert [(row["variant"], row["seeds"]) for row in rows] == [
        (name, "3 5") for name in ("kgan", "kgan, no graph", "kgan, shuffled")
    ]
    for row, options in zip(
        rows, [{"kge": word_kge}, {}, {"kge": word_kge, "control": "shuffled"}], strict=True
    ):
        paths = [
            absa.fit(
                labelled[1], encoder=tiny_bert, tagger=False, epochs=1, seed=seed, device="cpu", **options
            )
            for seed in (3, 5)
        ]
        scores = [absa.evaluate(path, labelled[0], device="cpu")["macro_f1"] for path in paths]
        if row["devices"] == "cpu":  # a cell is what `fit` and `evaluate` give
            assert [float(row["macro_f1"]), float(row["macro_f1_sd"])] == pytest.approx(
                [np.mean(scores), np.std(scores, ddof=1)]
            )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"model": "kagrmn"}, [("descriptions", None), (None, None), ("descriptions", "shuffled")]),
        ({"views": "k"}, [("vectors", None), ("vectors", "zeros"), ("vectors", "shuffled")]),
        ({"variant": "sk-kgan"}, [("neighbours", None), (None, None), ("neighbours", "shuffled")]),
        ({"model": "plain"}, [(None, None)]),
        ({"controls": False}, [("vectors", None)]),
    ],
)
def test_each_model_gets_its_own_controls(options, expected, compare, described_kge, runs_made):
    verdicts = compare(kge=described_kge, seeds=1, **options)["verdicts"]
    assert [(settings.features.knowledge, settings.features.control) for settings in runs_made] == expected
    assert ["one seed cannot tell" in verdict for verdict in verdicts] == [True] * (len(expected) // 3)


def test_shards_make_the_whole_and_nothing_is_run_twice(compare, runs_made, tmp_path):
    vary = {"views": ["c", "c+s"]}
    halves = [compare(vary=vary, shard=f"{part}/2", out=tmp_path / str(part)) for part in (1, 2)]
    assert [[row["seeds"] for row in half["rows"]] for half in halves] == [[[14, 15], []], [[], [14, 15]]]
    assert "not run" in (tmp_path / "1" / "tables.tex").read_text()
    shutil.copytree(tmp_path / "2" / "cells", tmp_path / "1" / "cells", dirs_exist_ok=True)
    (found,) = compare(vary=vary, out=tmp_path / "1")["differences"]
    assert (found["variant"], found["against"], found["seeds"], len(runs_made)) == (
        "views=c+s",
        "views=c",
        [14, 15],
        4,
    )


def test_the_oracle_reports_the_best_test_epoch_and_changes_nothing(compare, runs_made):
    (usual,), (watched,) = (
        compare(oracle=oracle, epochs=4, seeds=1, learning_rate=3e-3)["rows"] for oracle in (False, True)
    )
    assert "oracle_accuracy" not in usual
    for metric in ("accuracy", "macro_f1", "valid_brier"):
        assert watched[metric] == usual[metric]
    assert watched["oracle_accuracy"] >= usual["accuracy"] - 1e-9


def test_pooled_differences_are_the_mean_of_the_data_sets(labelled, tiny_bert, runs_made):
    found = absa.compare(
        [*labelled[::-1], labelled[1], labelled[1]],
        vary={"learning-rate": [1e-5, 1e-2]},
        encoder=str(tiny_bert),
        views="c",
        epochs=3,
        seeds=2,
    )
    first, second, pooled = found["differences"]
    assert (pooled["data"], pooled["seeds"]) == ("all 2 data sets", [14, 15])
    assert first["macro_f1"] != second["macro_f1"]
    assert pooled["macro_f1"] == pytest.approx((first["macro_f1"] + second["macro_f1"]) / 2)
    assert pooled["macro_f1_low"] < pooled["macro_f1"] < pooled["macro_f1_high"]


def test_grids_in_the_store_share_their_cells(compare, runs_made):
    assert compare(seeds=1)["folder"] != compare(seeds=2)["folder"]
    assert [settings.training.seed for settings in runs_made] == [14, 15]


def test_a_prepared_grid_runs_without_its_data_its_vectors_or_spacy(
    labelled, word_kge, runs_made, tmp_path, shell
):
    sources = shutil.copytree(labelled[0].parent, tmp_path / "sources")
    kge = shutil.copytree(word_kge, sources / "kge")
    absa.compare(
        [sources / "test.jsonl"] * 2,
        kge=kge,
        encoder="glove",
        epochs=1,
        seeds=1,
        controls=False,
        prepare=True,
        out=tmp_path / "job",
    )
    assert not runs_made
    shutil.rmtree(sources)
    result = shell(
        "python -c \"import sys; sys.modules.update(spacy=None, nltk=None, pykeen=None); import absa; print(absa.compare('job')['rows'][0]['seeds'])\""
    )
    assert result.stdout == "[14]\n", result.stderr


def test_a_cell_that_diverges_costs_only_itself(compare, runs_made):
    found = compare(vary={"learning-rate": [1e9, 1e-3]}, seeds=1, epochs=4)
    assert ([row["seeds"] for row in found["rows"]], len(found["failed"])) == ([[], [14]], 1)


def test_a_grid_file_layers_its_settings_and_keeps_names_as_text(
    labelled, tiny_bert, word_graph, write, runs_made, monkeypatch
):
    monkeypatch.setenv("REVIEWS", str(labelled[0].parent))
    shutil.copy(word_graph, write("grids/words.tsv", ""))
    grid = write(
        "grids/mine.toml",
        f"""seeds = [7]
controls = false
settings = {{ encoder = "{tiny_bert}", epochs = 1, batch_size = 4, kge = {{ graph = "words.tsv", dim = 4 }} }}
data.laptops = {{ train = "$REVIEWS/test.jsonl", test = "$REVIEWS/test.jsonl", batch_size = 8 }}
variants."=1+1 & $x_" = {{ published.laptops = [78.91, 75.21] }}
variants.own = {{ batch_size = 16, on.laptops.fusion = "sum" }}
variants.absent = {{ kge = "$MY_VECTORS" }}""",
    )
    found = absa.compare(grid)
    assert [(s.training.batch_size, s.network.fusion, s.training.seed) for s in runs_made] == [
        (8, "mean", 7),
        (16, "sum", 7),
    ]
    assert [(row["knowledge"], row["seeds"]) for row in found["rows"]] == [("words-distmult 4", [7])] * 2 + [
        (None, [])
    ]
    assert "laptops,'=1+1" in (Path(found["folder"]) / "scores.csv").read_text()
    latex = (Path(found["folder"]) / "tables.tex").read_text()
    assert r"=1+1 \& \$x\_" in latex and "78.91 / 75.21" in latex
    assert [row["variant"] for row in absa.compare(grid, only=["OWN"])["rows"]] == ["own"] and len(
        runs_made
    ) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("data = [", "this is not a grid"),
        ("sets.a = {}", "unknown field `sets`"),
        ('data.a = {train = "x"}', "a: a data set needs `train` and `test`"),
        ('data.a = {train = "x", test = "x", epoch = 3}', "Unknown setting 'epoch'"),
        ('data.a = {train = "x", test = "x", epochs = "many"}', "epochs"),
        ('data.a = {train = "x", test = "x"}\nvariants.v.on.b.epochs = 1', "Unknown data set 'b'"),
        ('data.a = {train = "$NOWHERE/x", test = "x"}', "NOWHERE is not set"),
        ('seeds = 0\ndata.a = {train = "x", test = "x"}', "--seeds is a count"),
    ],
)
def test_a_faulty_grid_is_refused_with_its_cause(content, message, write):
    with pytest.raises(InputError, match=message):
        absa.compare(write("grid.toml", content))


def test_a_folder_of_other_work_is_never_written_to(compare, write):
    mine = write("mine/scores.csv", "mine")
    with pytest.raises(InputError, match="is not a comparison"):
        compare(out=mine.parent)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("path", sorted(PIPELINES.rglob("*.toml")), ids=lambda path: path.stem)
def test_each_of_our_grids_has_valid_and_distinct_cells(path):
    entries = grids.read([path], None, {}, {}).entries
    settings = [
        make_settings(e.options, {"model_type": e.options.get("encoder", "")}, {} if e.kge else None)
        for e in entries
    ]
    assert len({(e.data, str(e.kge), own) for e, own in zip(entries, settings, strict=True)}) == len(entries)
    if path.parent.name == "kagrmn" or path.stem[1].isdigit():  # the papers' own experiments
        assert {own.network.preset for own in settings} == {"paper"}


def simulate(rng, accuracy, sentences=100, copies=1):
    gold = np.arange(sentences) % 3
    answers = np.where(rng.random(sentences) < accuracy, gold, (gold + 1) % 3)
    pairs = enumerate(zip(gold, answers, strict=True))
    return resampled_scores(
        [Prediction(str(at), 0, 1, LABELS[g], LABELS[a], 1, None) for at, (g, a) in pairs] * copies
    )["accuracy"]


def test_an_interval_is_paired_and_resamples_whole_sentences():
    once, repeated = (simulate(np.random.default_rng(0), 0.8, copies=copies) for copies in (1, 9))
    assert difference([once], [once]) == (0, 0, 0)
    mean, low, high = difference([once], [np.zeros_like(once)])
    assert high - low == pytest.approx(2 * 1.96 * (mean * (1 - mean) / 100) ** 0.5, rel=0.1)
    assert difference([repeated], [np.zeros_like(once)]) == pytest.approx((mean, low, high))


def test_luck_with_three_seeds_seldom_passes_for_a_difference():
    rng = np.random.default_rng(0)

    def is_found(gain):  # seeds differ by far more than test sets do
        ours, theirs = ([np.full(2001, score) for score in rng.normal(mean, 0.01, 3)] for mean in (gain, 0))
        _, low, high = difference(ours, theirs)
        return not low < 0 < high

    assert 0.02 < np.mean([is_found(0) for _ in range(600)]) < 0.08
    assert np.mean([is_found(0.07) for _ in range(100)]) > 0.9


@pytest.mark.parametrize(
    ("bare", "shuffled", "answer"),
    [
        (3, 3, ": the graph helped."),
        (3, 0, "gets no credit"),
        (0, 3, "no evidence"),
        (-3, 0, "the graph hurt"),
    ],
)
def test_the_graph_must_beat_both_controls(bare, shuffled, answer):
    differences = [
        {"data": "d", "variant": "v", "against": f"v, {name}", "seeds": [1, 2], "macro_f1": gain, "macro_f1_low": gain - 1, "macro_f1_high": gain + 1}
        for name, gain in (("no graph", bare), ("shuffled", shuffled))
    ]  # fmt: skip
    assert answer in summary._verdict(Row("d", "v", "shuffled", None, None, []), differences)


@pytest.mark.parametrize("name", ["encoding", "input_format", "out"])
def test_a_grid_refuses_a_list_where_its_vectors_need_a_word(name, labelled, tiny_bert, word_graph, write):
    grid = write(
        "grid.toml",
        f"""settings = {{ encoder = "{tiny_bert}", kge = {{ graph = "{word_graph}", {name} = ["tsv"] }} }}
data.laptops = {{ train = "{labelled[0]}", test = "{labelled[0]}" }}
variants.plain = {{ epochs = 1 }}""",
    )
    with pytest.raises(InputError, match=f"kge cannot have {name}"):
        absa.compare(grid)
