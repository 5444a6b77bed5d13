"""Install what `absa setup` would, from conda-forge: for machines that reach only package mirrors."""

import shutil
import subprocess
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

from absa.datasets import CORPORA
from absa.text.pipelines import PIPELINES
from kgembed.common import resources


def install(corpora, pipelines):
    corpora = [name for name in corpora if not resources.has_corpus(name)]
    pipelines = [name for name in pipelines if find_spec(name) is None]
    packages = [f"spacy-model-{name}=3.8" for name in pipelines] + (["nltk_data"] if corpora else [])
    if not packages:
        return
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch) / "resources"
        command = [
            "micromamba",
            "create",
            "-y",
            "-q",
            "--no-deps",
            "-p",
            prefix,
            "-c",
            "conda-forge",
            *packages,
        ]
        subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
        for name in corpora:
            category = resources.category_of(name)
            copy_folder(
                next(prefix.glob(f"**/nltk_data/{category}/{name}")), resources.nltk_folder() / category
            )
        for name in pipelines:
            metadata = next(prefix.glob(f"**/{name}-*.dist-info"))
            for folder in (metadata, metadata.with_name(name)):
                copy_folder(folder, Path(sysconfig.get_path("purelib")))


def copy_folder(source, parent):
    """Copy whole or not at all. NLTK refuses hard-linked or group-writable files, as conda's are."""
    parent.parent.mkdir(mode=0o755, exist_ok=True)
    parent.mkdir(mode=0o755, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".") as scratch:
        copy = Path(shutil.copytree(source, Path(scratch) / source.name))
        for path in (copy, *copy.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
        shutil.rmtree(parent / source.name, ignore_errors=True)
        copy.rename(parent / source.name)


if __name__ == "__main__":
    install(CORPORA, PIPELINES)
