import os
import random
import socket
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from pretend_gpu import pretend_gpu

import kgembed
from kgembed.common import devices

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
PIECES = [*(bytes([byte]) for byte in b"\0\xff\n\r\t \"',;[]{}()<>/#-019"), b"null", b"[]", b"{}", b"$T$", b"9" * 5000, b"1e999", b"\\ud83d", b"\xc2\xb2"]  # fmt: skip


def pytest_addoption(parser):
    parser.addoption(
        "--record-golden", action="store_true", help="Record the stages whose number was raised."
    )


@pytest.fixture(scope="session", autouse=True)
def offline():
    def on_loopback_only(connect):
        def checked(self, address):
            assert address[0] == "127.0.0.1", f"A test tried to connect to {address}"
            return connect(self, address)

        return checked

    with pytest.MonkeyPatch.context() as patch:
        for name in ("connect", "connect_ex"):
            patch.setattr(socket.socket, name, on_loopback_only(getattr(socket.socket, name)))
        yield


@pytest.fixture(scope="session", autouse=True)
def gpu_only_when_named():
    """`auto` means the CPU on every machine, here and in child processes: many tests compare exact bits."""
    if torch.cuda.is_available():
        torch.cuda.init()  # this process keeps its GPU, for the `device` fixture
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "find_card", lambda index: None)
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


@pytest.fixture(scope="session", autouse=True)
def float32_on_every_cpu():
    """What a tiny model learns depends on the rounding, which should not depend on the machine."""
    has_bfloat16 = devices.has_bfloat16
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "has_bfloat16", lambda device: device != "cpu" and has_bfloat16(device))
        yield


@pytest.fixture(scope="session", autouse=True)
def session_cache(tmp_path_factory):
    """The user's cache while the models that several tests share are made."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABSA_CACHE_DIR", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(autouse=True)
def store_root(tmp_path, monkeypatch):
    monkeypatch.setenv("ARTIFACTS_DIR", str(tmp_path / "store"))
    monkeypatch.setenv("ABSA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("ABSA_DATA_DIR", raising=False)
    return tmp_path / "store"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Without a real GPU, `cuda` is a pretend one."""
    with pretend_gpu() if request.param == "cuda" and not torch.cuda.is_available() else nullcontext():
        yield request.param


@pytest.fixture(scope="session")
def benchmark_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public benchmarks")
    return folder


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def damaged():
    def damage(content, rng):
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            piece = rng.choice([b"", rng.choice(PIECES), content[rng.randrange(at + 1) : at]])
            content = content[:at] + piece + content[at + rng.choice([0, 1, 1, 3, 9]) :]
        return content

    return damage


@pytest.fixture
def shell(tmp_path):
    """Runs a command line as a user would, with both commands on the path."""

    def run(line):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )

    return run


@pytest.fixture(scope="session")
def families(tmp_path_factory):
    """A graph that can be learnt: twenty families of six, related within and living in one town each."""
    rng = random.Random(0)
    rows = []
    for family in range(20):
        members = [f"person_{family}_{member}" for member in range(6)]
        rows += [(one, "lives_in", f"town_{family}") for one in members]
        rows += [(one, "knows", other) for one in members for other in members if one != other]
    rng.shuffle(rows)
    path = tmp_path_factory.mktemp("families") / "families.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def word_graph(tmp_path_factory):
    good, bad = ["superb", "great", "lovely", "splendid"], ["awful", "weak", "flimsy", "dreadful"]
    rows = [(word, "is", "good") for word in good] + [(word, "is", "bad") for word in bad]
    rows += [
        (part, "part_of", "laptop") for part in ["battery", "battery_life", "screen", "fan", "lid", "hinge"]
    ]
    rows += [
        ("u", "is", "letter"),
        ("l", "is", "letter"),
        ("Apple", "makes", "laptop"),
        ("apple", "is", "good"),
    ]
    path = tmp_path_factory.mktemp("words") / "words.tsv"
    path.write_text("".join("\t".join(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def word_kge(word_graph):
    return kgembed.train(word_graph, dim=8, epochs=10, out=word_graph.parent / "kge")
