import bz2
import gzip
import itertools
import json
import logging
import random
import re
import sys

import pytest

import kgembed
from kgembed.common import outputs, progress, store, streams

KEY = "0123456789abcdef"


def test_all_is_listed_and_only_leftovers_and_features_are_cleaned(word_graph, write, command, tmp_path):
    graph = kgembed.extract_triples(word_graph)
    gone = [
        write(f"store/kge/.a-123456.partial/{KEY}/checkpoints/epoch-1", "x" * 1000),
        write(f".mine.partial/{KEY}/new/vectors", "x"),
        write("store/.stream-abcd1234/dump.duckdb", "x"),
        write(".out.tsv.draft", "x"),
        write(f"store/features/{KEY}.safetensors", "x"),
        write(f"store/comparisons/grid/features/{KEY}.safetensors", "x"),
    ]
    locks = [write(name, "") for name in ("store/..stream-abcd1234.lock", ".out.tsv.lock")]
    kept = [
        write(name, "mine")
        for name in ("store/notes.txt", "store/features/mine.safetensors", "store/comparisons/grid/cells/1.json", "store/kge/broken/manifest.json", "store/kge/.b.partial/thesis.tex", ".letter.draft")
    ]  # fmt: skip
    entries = json.loads(command("list --json"))
    everything = [*graph.iterdir(), *gone, *kept[:-1]]
    assert sum(entry["bytes"] for entry in entries) == sum(path.stat().st_size for path in everything)
    assert {entry["kind"] for entry in entries} == {"graph", "unfinished", "cached", "damaged", "other"}
    assert "1.0 kB" in command("list") and "1.0 kB" in command("clean --dry-run")
    assert all(path.exists() for path in gone)

    assert len(json.loads(command("clean --json"))) == len(gone)
    assert not any(path.exists() for path in gone + locks)
    assert all(path.exists() for path in kept) and store.open_artifact(graph).file("triples.parquet")


def test_a_running_command_keeps_its_work(store_root, write, tmp_path):
    features = write(f"store/comparisons/grid/features/{KEY}.safetensors", "x")

    def work(folder):
        (folder / "half").write_text("done")
        assert [entry["kind"] for entry in kgembed.contents([tmp_path])].count("running") == 2
        assert kgembed.clean([tmp_path]) == []
        return store.Outcome()

    with outputs.locked(store_root / "comparisons/grid/cells/1.json"):
        path = store.build(store.Plan("graph", "g", {}, [], []), work)
    assert (path / "half").exists() and features.exists()


@pytest.fixture
def clock(monkeypatch):
    """Each look at it takes four seconds."""
    monkeypatch.setattr(progress, "monotonic", itertools.count(step=4).__next__)


def test_a_log_gets_a_line_now_and_then_with_the_time_left(clock, caplog):
    with caplog.at_level(logging.INFO, "kgembed"), progress.progress("Ranking", 8000, "triples") as advance:
        for _ in range(8):
            advance(1000)
    assert caplog.messages == [
        "Ranking: 37% of 8,000 triples in 0:00:12, about 0:00:20 left",
        "Ranking: 75% of 8,000 triples in 0:00:24, about 0:00:08 left",
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_a_packed_file_is_measured_by_its_own_bytes(pack, clock, caplog, write, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1 << 16)
    content = random.Random(0).randbytes(600_000).hex("\n", 40).encode()
    with caplog.at_level(logging.INFO, "kgembed"), write("dump", pack(content)).open("rb") as stream:
        assert b"".join(block for _, block in streams.blocks(stream, "dump")) == content
    shares = [int(re.search(r"(\d+)%", line)[1]) for line in caplog.messages]
    assert shares == sorted(shares) and shares[0] < 90 and 60 < shares[-1] <= 100


def test_a_terminal_gets_a_bar(clock, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress.progress("Ranking", 4, "triples") as advance:
        advance(1)
    assert "Ranking:  25%" in capsys.readouterr().err
