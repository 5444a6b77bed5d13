"""Language resources that pip does not install: NLTK corpora and spaCy pipelines."""

import importlib
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kgembed.common.errors import InputError

log = logging.getLogger(__name__)

WORDNET = "wordnet"
SENTIMENT_LEXICONS = ("sentiwordnet", "vader_lexicon", "opinion_lexicon")
_PROXY_SWITCH = "NLTK_ALLOW_PROXIED_URLOPEN"  # if it is set, it decides
_LOCAL_FILES = ("{0}/{1}", "{0}/{1}.zip/{1}/")  # NLTK's downloader leaves some corpora zipped


def category_of(name: str) -> str:
    return "sentiment" if name == "vader_lexicon" else "corpora"


def _find_corpus(name: str) -> Any:
    import nltk

    for pattern in _LOCAL_FILES:
        try:
            return nltk.data.find(pattern.format(category_of(name), name))
        except LookupError:
            continue
    return None


def has_corpus(name: str) -> bool:
    return _find_corpus(name) is not None


def read_corpus(name: str, files: Sequence[str], setup_command: str) -> dict[str, bytes]:
    """Some files of an installed NLTK corpus."""
    corpus = _find_corpus(name)
    if corpus is None:
        raise InputError(f"NLTK's corpus {name} is not installed. Install it with: {setup_command}")
    contents = {}
    for file in files:
        with corpus.join(file).open() as stream:
            contents[file] = stream.read()
    return contents


def install(corpora: Sequence[str], pipelines: Sequence[str] = ()) -> None:
    """Fetch those that are missing from their makers."""
    corpora = [name for name in corpora if not has_corpus(name)]
    pipelines = [name for name in pipelines if find_spec(name) is None]
    if corpora or pipelines:
        log.info("Fetching %s. This takes a few minutes.", ", ".join([*corpora, *pipelines]))
        _fetch(corpora, pipelines)
        importlib.invalidate_caches()
    log.info("The language resources are installed.")


def nltk_folder() -> Path:
    """One of the places that NLTK searches: in the virtual environment, if there is one."""
    return (Path(sys.prefix) if sys.prefix != sys.base_prefix else Path.home()) / "nltk_data"


def _advice() -> str:
    from urllib.request import getproxies

    if getproxies().keys() & {"http", "https"}:
        return "Check that the proxy in $HTTPS_PROXY lets it through, then set up again."
    return "Check the network and, behind a proxy, set $HTTPS_PROXY. Then set up again."


def _run(*command: str | Path) -> None:
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False).returncode:
        raise InputError(f"`{' '.join(map(str, command))}` failed. {_advice()}")


def _fetch(corpora: Sequence[str], pipelines: Sequence[str]) -> None:
    import nltk

    # NLTK refuses any proxy, lest a server be made to fetch a stranger's address. These are its own fixed
    # addresses, and the proxy is the one that the user set for pip and spaCy too.
    allowed = nltk.pathsec.ALLOW_PROXIED_FETCH
    nltk.pathsec.ALLOW_PROXIED_FETCH = allowed or _PROXY_SWITCH not in os.environ
    try:
        for name in corpora:
            if not nltk.download(name, download_dir=str(nltk_folder()), quiet=True):
                raise InputError(f"NLTK could not download {name}, for the reason above. {_advice()}")
    finally:
        nltk.pathsec.ALLOW_PROXIED_FETCH = allowed
    for name in pipelines:
        _run(sys.executable, "-m", "spacy", "download", name)
