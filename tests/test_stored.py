"""Artifacts as earlier releases stored them, with the answers that they gave then."""

import json
from pathlib import Path

import pytest

import absa
import kgembed
from kgembed.common import store
from kgembed.graph import Graph

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("version", range(1, store.FORMAT_VERSION + 1))
def test_each_kind_opens_whole_and_answers_as_it_did(version):
    folder = STORED / str(version)
    expected = json.loads((folder / "answers.json").read_text())
    for kind in ("graph", "kge"):
        artifact = store.open_artifact(folder / kind, kind)
        assert Graph.load(artifact).summary().items() <= artifact.manifest["summary"].items()
    assert kgembed.load(folder / "kge")["batteries"].tolist() == expected["vector"]
    assert kgembed.predict(folder / "kge", "battery", "part_of")[0] == pytest.approx(
        expected["tail"], abs=1e-4
    )
    for full_precision in (False, True):
        model = absa.load(folder / "model", device="cpu", full_precision=full_precision)
        (record,) = model.predict(expected["record"]["text"])
        assert record["aspects"] == [pytest.approx(one, abs=0.03) for one in expected["record"]["aspects"]]
