import json
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import onnx
import pytest
import torch
from click.testing import CliRunner

import absa
import kgembed
from absa import InputError
from absa.cli import cli as absa_cli
from absa.training.step import Step
from kgembed.cli import cli as kgembed_cli
from kgembed.common import store
from kgembed.graph import Graph

REVIEW = "The fan is awful but the lid is great."


def run(line):
    program, *arguments = line.split()
    result = CliRunner().invoke(
        {"absa": absa_cli, "kgembed": kgembed_cli}[program], arguments, catch_exceptions=False
    )
    return result.exit_code, result.stderr.splitlines()[-1:]


@contextmanager
def room_for(size):
    """Past this size, writing a file fails as it does on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(path):
    return {file: file.read_bytes() for file in [path, *path.glob("*")] if file.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "kgembed extract triples {graph}",
        "kgembed train {graph} --dim 64 --epochs 1",
        "kgembed export {kge} --format parquet",
        "absa fit {data} --encoder {encoder} --model plain --epochs 1 --no-onnx",
        "absa report {data}",
    ],
)
def test_a_full_disk_gives_one_message_and_keeps_the_earlier_result(
    line, families, word_kge, labelled, tiny_bert, tmp_path
):
    out = tmp_path / "results" / "result"
    out.parent.mkdir()
    line = (
        line.format(graph=families, kge=word_kge, data=labelled[1], encoder=tiny_bert)
        + f" --out {out} --force"
    )
    assert run(line)[0] == 0
    before = contents(out)
    for size in (100, max(map(len, before.values())) - 200):
        with room_for(size):
            status, [message] = run(line)
        assert status == 1 and "Make room" in message
        assert contents(out) == before and list(out.parent.iterdir()) == [out]


def test_predictions_that_a_full_disk_cut_off_are_continued(exported, write, tmp_path):
    reviews = write("reviews.txt", f"{REVIEW}\n" * 50)
    line = f"absa predict {exported} {reviews} --out {tmp_path}/"
    with room_for(3000):
        assert "Make room" in run(line + "cut.jsonl")[1][0]
    assert run(line + "cut.jsonl")[0] == run(line + "whole.jsonl")[0] == 0
    assert (tmp_path / "cut.jsonl").read_bytes() == (tmp_path / "whole.jsonl").read_bytes()


def fail_on_the_gpu(*_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


@pytest.mark.parametrize(
    ("step", "cause"),
    [(fail_on_the_gpu, "The GPU ran out"), (lambda *_: torch.empty(2**60), "The memory ran out")],
)
def test_running_out_of_memory_names_what_to_lower(step, cause, labelled, tiny_bert, monkeypatch):
    monkeypatch.setattr(Step, "__call__", step)
    status, [message] = run(f"absa fit {labelled[1]} --encoder {tiny_bert} --model plain")
    assert status == 1 and cause in message and "--batch-size" in message
    assert not store.list_artifacts()


def test_a_bug_keeps_its_traceback(labelled, tiny_bert, monkeypatch):
    monkeypatch.setattr(Step, "__call__", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(f"absa fit {labelled[1]} --encoder {tiny_bert} --model plain")


def read_all(path, data):
    artifact = store.open_artifact(path)
    if artifact.manifest["kind"] == "kge":
        return Graph.load(artifact), kgembed.load(path)
    return absa.evaluate(path, data, device="cpu"), absa.load(path, full_precision=True)


@pytest.mark.parametrize("fixture", ["word_kge", "exported"])
def test_each_file_of_an_artifact_is_named_when_it_is_cut_off_changed_or_gone(
    fixture, labelled, tmp_path, request
):
    path = shutil.copytree(request.getfixturevalue(fixture), tmp_path / "copy")
    read_all(path, labelled[1])
    for file, whole in contents(path).items():
        middle = whole.find(b'"seed": 14') + 9 if file.name == store.MANIFEST else len(whole) // 2
        for content in (
            whole[:middle],
            whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
            None,
        ):
            file.unlink() if content is None else file.write_bytes(content)
            with pytest.raises(InputError, match=file.name):
                read_all(path, labelled[1])
        file.write_bytes(whole)


def test_a_link_to_a_file_outside_is_refused(word_kge, tmp_path):
    path = shutil.copytree(word_kge, tmp_path / "copy")
    (path / "vectors.safetensors").unlink()
    (path / "vectors.safetensors").symlink_to(word_kge / "vectors.safetensors")
    with pytest.raises(InputError, match="outside the artifact"):
        kgembed.load(path)
    (tmp_path / "latest").symlink_to(word_kge)
    assert kgembed.load(tmp_path / "latest").dim == 8


@pytest.mark.parametrize("location", ["weights.bin", "../weights.bin"])
def test_an_export_cannot_read_its_weights_from_outside(location, exported, tmp_path, monkeypatch):
    path = shutil.copytree(exported, tmp_path / "copy")
    graph = onnx.load(path / "polarity.onnx")
    tensor = max(graph.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    (tmp_path / "weights.bin").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, location)
    tensor.ClearField("raw_data")
    (path / "polarity.onnx").write_bytes(graph.SerializeToString())
    manifest = store.open_artifact(path).manifest
    manifest["files"]["polarity.onnx"] = store.hash_file(path / "polarity.onnx")
    (path / store.MANIFEST).write_text(json.dumps(manifest | {"checksum": store._checksum(manifest)}))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="--full-precision"):
        absa.load(path, device="cpu")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_gives_one_message(labelled, shell):
    done = shell(f"absa convert {labelled[1]} > /dev/full")
    assert done.returncode and done.stderr.splitlines() == [
        "Error: No space left on device. Make room, and repeat the command. Finished work is intact."
    ]
