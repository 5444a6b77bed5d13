"""Fetching an encoder, from a stand-in for the Hub on this machine."""

import hashlib
import http.server
import json
import threading

import pytest
import transformers
from huggingface_hub import constants, hf_api

from absa import InputError
from absa.models import hub
from absa.models.encoders import load_encoder

COMMIT = "c0" * 20


@pytest.fixture
def served(tiny_bert, tmp_path, monkeypatch):
    """Gives the names of the files to refuse, and the requests."""
    files = {path.name: path.read_bytes() for path in tiny_bert.iterdir()}
    refused, requests = set(), []
    tree = [{"type": "file", "path": name, "size": len(own), "oid": hashlib.sha1(own).hexdigest()} for name, own in files.items()]  # fmt: skip
    model = {"id": "our/tiny", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            name = self.path.rpartition("/")[2]
            content = files.get(name) or json.dumps(tree if "/tree/" in self.path else model).encode()
            self.send_response(403 if name in refused and self.command == "GET" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            self.wfile.write(content * (self.command == "GET"))

        do_HEAD = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield refused, requests
        server.shutdown()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer_config.json"])
def test_a_broken_download_gets_one_message_and_is_finished_the_next_time(name, served):
    refused, requests = served
    refused.add(name)
    for _ in range(2):
        with pytest.raises(InputError, match=r"could not be fetched.*HTTP 403"):
            hub.find_encoder("our/tiny")
    refused.clear()
    assert (hub.find_encoder("our/tiny").path / name).is_file()
    requests.clear()
    assert hub.find_encoder("our/tiny").path.name == COMMIT and not requests


def test_a_timeout_of_years_does_not_stop_a_download(served, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    assert hub.find_encoder("our/tiny").path.name == COMMIT


def test_an_encoder_on_a_gpu_fetches_no_kernels(tiny_bert, monkeypatch):
    asked, load = {}, transformers.AutoModel.from_pretrained
    monkeypatch.setattr(
        transformers.AutoModel, "from_pretrained", lambda *a, **o: asked.update(o) or load(*a, **o)
    )
    assert not load_encoder(tiny_bert).transformer.use_kernels and asked["use_kernels"] is False
