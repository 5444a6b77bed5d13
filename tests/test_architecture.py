import ast
from pathlib import Path

import pytest

import absa
import kgembed


def imports(package):
    for path in Path(package.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_kgembed_never_imports_absa():
    assert {name.split(".")[0] for name in imports(kgembed)} & {"absa", "numpy"} == {"numpy"}


def test_absa_uses_only_kgembeds_exports():
    used = {name.split(".")[1] for name in imports(absa) if name.startswith("kgembed.")}
    assert {"store"} <= used <= set(kgembed.__all__)


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("kgembed.cli, absa.cli", "torch numpy pyarrow pandas nltk spacy transformers"),
        ("kgembed.training, absa.fitting", "torch pykeen nltk spacy transformers"),
        ("kgembed, absa.bulk, absa.prediction, absa.server", "torch pandas nltk spacy transformers"),
        ("kgembed.training.fast, absa.training", "nltk spacy duckdb msgspec onnxruntime pyoxigraph"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(modules, unwanted, shell):
    loaded = shell(f"python -c 'import sys, {modules}; print(*sys.modules)'").stdout.split()
    assert "kgembed" in loaded
    assert not set(loaded) & set(unwanted.split())
