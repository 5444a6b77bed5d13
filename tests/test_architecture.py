"""The layers are import-linter's to hold. These are the rules that it cannot see."""

import inspect
import re
from pathlib import Path

import pytest

import absa
import kgembed


def test_kgembed_knows_nothing_of_absa():
    files = [*Path(kgembed.__file__).parent.rglob("*.py")]
    assert len(files) > 50
    assert not [file.name for file in files if re.search(r"(?i)(?<!kgembed-)absa", file.read_text("utf-8"))]


@pytest.mark.parametrize("package", [kgembed, absa])
def test_a_package_has_few_loose_files_and_its_tests_mirror_it(package):
    folder = Path(package.__file__).parent
    assert sum(path.is_file() for path in folder.iterdir()) <= 8
    tested = {path.parent.name for path in Path(__file__).with_name(folder.name).glob("*/test_*.py")}
    assert tested and tested <= {path.parent.name for path in folder.glob("*/__init__.py")}


@pytest.mark.parametrize("package", [kgembed, absa])
def test_public_functions_document_their_parameters(package):
    for function in filter(inspect.isfunction, (getattr(package, name) for name in package.__all__)):
        named = " ".join(re.findall(r"(?m)^ +[\w, ]+:|`\w+`", function.__doc__))
        assert set(inspect.signature(function).parameters) - {"options"} <= set(re.findall(r"\w+", named)), (
            function
        )


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("kgembed.cli, absa.cli", "torch numpy pyarrow pandas nltk spacy transformers msgspec"),
        ("kgembed.training.train, absa.training.fit", "torch pykeen nltk spacy transformers"),
        (
            "absa.inference.bulk, absa.inference.prediction, absa.server",
            "torch pandas nltk spacy transformers",
        ),
        ("kgembed.training.fast, absa.training.loop", "nltk spacy duckdb onnxruntime pyoxigraph"),
        ("kgembed.training.fast", "pykeen"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(modules, unwanted, shell):
    loaded = shell(f"python -c 'import sys, {modules}; print(*sys.modules)'").stdout.split()
    assert "kgembed" in loaded
    assert not set(loaded) & set(unwanted.split())
