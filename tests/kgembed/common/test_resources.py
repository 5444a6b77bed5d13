import stat
import sys
import zipfile

import conda_resources
import nltk
import pytest

from kgembed import InputError
from kgembed.common import resources
from kgembed.sources import wordnet


@pytest.fixture
def empty_nltk(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path / "nltk_data")])
    return tmp_path / "nltk_data"


def test_a_missing_corpus_names_the_command_that_installs_it(empty_nltk):
    with pytest.raises(InputError, match=r"Install it with: kgembed setup$"):
        wordnet.source()


def test_what_is_installed_is_not_fetched(monkeypatch, caplog):
    monkeypatch.setenv("PATH", "")
    with caplog.at_level("INFO", logger="kgembed"):
        resources.install([resources.WORDNET], ["en_core_web_sm"])
    assert caplog.messages == ["The language resources are installed."]


def test_a_corpus_from_conda_is_copied_in_a_form_that_nltk_accepts(empty_nltk, write, monkeypatch):
    script = (
        '#!/bin/sh\nd="$6/lib/nltk_data/corpora/tiny"; mkdir -p "$d"; echo hello > "$d/a"; chmod 666 "$d/a"\n'
    )
    micromamba = write("bin/micromamba", script)
    micromamba.chmod(0o755)
    monkeypatch.setenv("PATH", str(micromamba.parent), prepend=":")
    conda_resources.install(["tiny"], [])
    assert resources.read_corpus("tiny", ["a"], "") == {"a": b"hello\n"}
    assert stat.S_IMODE((empty_nltk / "corpora" / "tiny" / "a").stat().st_mode) == 0o644


def test_nltks_own_downloader_fetches_a_zipped_corpus(empty_nltk, monkeypatch):
    def download(name, download_dir, quiet):
        (empty_nltk / "corpora").mkdir(parents=True)
        with zipfile.ZipFile(f"{download_dir}/corpora/{name}.zip", "w") as archive:
            archive.writestr(f"{name}/", "")
            archive.writestr(f"{name}/a", "hello")
        return True

    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(nltk, "download", download)
    resources.install(["tiny"])
    assert resources.read_corpus("tiny", ["a"], "") == {"a": b"hello"}


def test_nltk_may_use_the_users_proxy_and_a_failure_names_it(empty_nltk, monkeypatch):
    allowed = []
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    monkeypatch.delenv("NLTK_ALLOW_PROXIED_URLOPEN", raising=False)
    monkeypatch.setattr(nltk, "download", lambda *_, **__: allowed.append(nltk.pathsec.ALLOW_PROXIED_FETCH))
    with pytest.raises(InputError, match="Check that the proxy"):
        resources.install(["tiny"])
    assert allowed == [True] and not nltk.pathsec.ALLOW_PROXIED_FETCH
