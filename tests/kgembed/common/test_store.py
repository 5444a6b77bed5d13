import json
import multiprocessing
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from kgembed import InputError
from kgembed.common import outputs, store

PLAN = store.Plan("graph", "My Graph", {"seed": 1}, [store.Input("train", "a.tsv", "00")], ["click"], ["CC0"])


def writing(content):
    def work(folder):
        (folder / "data.json").write_text(content)
        return store.Outcome(metrics={"valid": {"mrr": 0.5}})

    return work


def must_not_run(folder):
    raise AssertionError("the work was done again")


def test_an_artifact_describes_itself(store_root):
    path = store.build(PLAN, writing("1"))
    manifest = store.open_artifact(path, "graph").manifest
    assert path == store_root / "graph" / f"my-graph-{manifest['fingerprint'][:6]}"
    assert manifest["files"] == {"data.json": store.hash_file(path / "data.json")}
    assert (manifest["format_version"], manifest["config"], manifest["licences"]) == (1, {"seed": 1}, ["CC0"])
    assert manifest["inputs"] == [{"role": "train", "name": "a.tsv", "sha256": "00"}]
    assert set(manifest["versions"]) == {"click", "graph stage"}
    assert list(path.parent.iterdir()) == [path]


def test_force_replaces_only_what_the_manifest_lists_and_keeps_its_mode(tmp_path):
    path = store.build(PLAN, writing("1"), tmp_path / "out")
    (path / "data.json").chmod(0o600)
    (path / "notes").mkdir()
    (path / "notes" / "mine.txt").write_text("mine")
    store.build(PLAN, writing("2"), path, force=True)
    assert store.open_artifact(path).file("data.json").read_text() == "2"
    assert ((path / "notes" / "mine.txt").read_text(), (path / "data.json").stat().st_mode & 0o777) == (
        "mine",
        0o600,
    )


def test_a_users_file_whose_name_the_new_artifact_needs_is_kept(tmp_path):
    path = store.build(PLAN, lambda folder: store.Outcome(), tmp_path / "out")
    (path / "data.json").write_text("mine")
    store.build(PLAN, writing("2"), path, force=True)
    assert [file.read_text() for file in sorted(path.glob("data.json*"))] == ["2", "mine"]


def test_a_replaced_file_keeps_its_mode_and_a_cached_one_is_private(write, tmp_path):
    (path := write("page.html", "old")).chmod(0o640)
    outputs.write_whole(path, b"new")
    outputs.write_once(cached := tmp_path / "features", lambda: b"text")
    assert [file.stat().st_mode & 0o777 for file in (path, cached)] == [0o640, 0o600]


def test_finished_work_is_reused():
    assert store.build(PLAN, writing("1")) == store.build(PLAN, must_not_run)


def test_all_that_decides_the_result_decides_the_name(monkeypatch):
    plans = [
        PLAN,
        replace(PLAN, config={"seed": 2}),
        replace(PLAN, inputs=[store.Input("train", "a.tsv", "01")]),
    ]
    paths = {plan.default_path for plan in plans}
    assert replace(PLAN, inputs=[store.Input("train", "renamed.tsv", "00")]).default_path in paths
    paths.add(replace(PLAN, stages={"graph": store.STAGES["graph"] + 1}).default_path)
    monkeypatch.setattr("importlib.metadata.version", lambda name: "changed")
    paths.add(replace(PLAN).default_path)
    assert len(paths) == 5


def test_other_work_is_replaced_only_by_force(tmp_path):
    out, other = tmp_path / "out", replace(PLAN, config={"seed": 2})
    store.build(PLAN, writing("1"), out)
    with pytest.raises(InputError, match="--force"):
        store.build(other, must_not_run, out)
    with pytest.raises(AssertionError):
        store.build(other, must_not_run, out, force=True)
    assert (out / "data.json").read_text() == "1"
    store.build(other, writing("2"), out, force=True)
    assert (out / "data.json").read_text() == "2"


def test_a_mount_point_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path)
    with pytest.raises(InputError, match="a folder inside it"):
        store.build(PLAN, must_not_run, tmp_path)


def test_a_users_own_folder_is_never_replaced(write):
    thesis = write("papers/thesis.txt", "years of work")
    for out in (thesis, thesis.parent):
        with pytest.raises(InputError, match="not an artifact"):
            store.build(PLAN, must_not_run, out, force=True)
    write("papers/manifest.json", '{"name": "a web app"}')
    with pytest.raises(InputError):
        store.build(PLAN, must_not_run, thesis.parent, force=True)
    assert thesis.read_text() == "years of work"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_run_leaves_no_half_artifact():
    def die_half_way(folder):
        (folder / "half.json").write_text("[1, 2,")
        os.kill(os.getpid(), signal.SIGKILL)

    process = multiprocessing.get_context("fork").Process(target=store.build, args=(PLAN, die_half_way))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert not PLAN.default_path.exists()
    assert store.list_artifacts() == []

    path = store.build(PLAN, writing("1"))
    assert list(path.parent.iterdir()) == [path]
    assert {file.name for file in path.iterdir()} == {"data.json", "manifest.json"}


def test_identical_runs_at_once_do_the_work_once():
    runs = []

    def work(folder):
        runs.append(folder)
        time.sleep(0.3)
        return writing("1")(folder)

    with ThreadPoolExecutor(3) as pool:
        paths = set(pool.map(lambda _: store.build(PLAN, work), range(3)))
    assert (len(runs), paths) == (1, {PLAN.default_path})


def test_a_damaged_file_is_refused_until_it_is_built_again():
    path = store.build(PLAN, writing("1"))
    (path / "data.json").write_text("7")
    with pytest.raises(InputError, match="checksum"):
        store.open_artifact(path).file("data.json")
    with pytest.raises(InputError, match="--force"):
        store.build(PLAN, must_not_run)
    assert (
        store.open_artifact(store.build(PLAN, writing("1"), force=True)).file("data.json").read_text() == "1"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"files": {"../secret": "00"}}, "damaged"),
        ({"config": None}, "damaged"),
        ({"kind": "model"}, "is a model artifact, not a graph"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(change, message):
    manifest = store.build(PLAN, writing("1")) / "manifest.json"
    changed = json.loads(manifest.read_text()) | change
    manifest.write_text(json.dumps(changed | {"checksum": store._checksum(changed)}))
    with pytest.raises(InputError, match=message):
        store.open_artifact(manifest.parent, "graph")
