import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import absa
from absa.server import app
from absa.server.batching import Batcher, Full


@pytest.fixture(scope="module")
def client(fast_model):
    with TestClient(absa.create_app(fast_model, max_body=2000, is_local=True), "http://localhost") as client:
        yield client


def test_it_answers_as_python_does(client, fast_model):
    records = [
        {"id": 1, "text": "The fan is awful.\ud83d"},
        {"text": "a lid", "aspects": ["lid", "zip"]},
        "Wow.",
    ]
    assert client.post("/predict", content=json.dumps(records)).json() == fast_model.predict(records)
    assert client.post("/predict", json=[]).json() == []
    assert client.get("/health").json() == {"status": "ok"}


def test_openapi_describes_the_records(client):
    document = client.get("/openapi.json").json()
    assert set(document["paths"]["/predict"]["post"]["responses"]) == {"200", "408", "413", "422", "503"}
    assert document["components"]["schemas"]["Record"]["required"] == ["text"]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"[{", 422, "not JSON"),
        (b"\xff", 422, "not UTF-8"),
        (b'["a", {"text": 5}]', 422, "record 2"),
        (b'[{"text": "a", "aspects": [{"term": "b", "start": 0}]}]', 422, "from 0 to 1"),
        (b"[" * 1999, 422, "body:1"),
        (b" " * 2001, 413, "2,000 bytes"),
        (iter([b" " * 1500] * 2), 413, "2,000 bytes"),
    ],
    ids=range(7),
)
def test_a_bad_request_gets_its_cause(body, status, message, client):
    response = client.post("/predict", content=body)
    assert response.status_code == status and message in response.json()["detail"]


def test_a_local_server_refuses_other_names(client):
    assert client.get("/health", headers={"Host": "example.org"}).status_code == 400
    assert client.get("/health", headers={"Host": "[::1]:8000"}).status_code == 200


def test_waiting_requests_share_a_batch_and_neither_a_fault_nor_a_full_queue_hurts_the_rest():
    batches, may_go = [], threading.Event()

    def answer(numbers):
        may_go.wait(10)
        batches.append(list(numbers))
        return [12 // number for number in numbers]

    async def ask():
        batcher = Batcher(answer, most_waiting=3500)
        first = asyncio.create_task(batcher([1], 0))
        await asyncio.sleep(0.01)
        others = [asyncio.create_task(batcher(numbers, 0)) for numbers in ([2, 3], [0], [4], [6])]
        await asyncio.sleep(0.01)
        may_go.set()
        return await asyncio.gather(first, *others, return_exceptions=True)

    answers = asyncio.run(ask())
    assert batches[:2] == [[1], [2, 3, 0, 4]]
    assert [own if isinstance(own, list) else type(own) for own in answers] == [[12], [6, 4], ZeroDivisionError, [3], Full]  # fmt: skip


def test_a_stalled_body_takes_room_in_the_queue_and_times_out_quietly(fast_model, monkeypatch, caplog):
    monkeypatch.setattr(app, "_PATIENCE", 0.3)
    server = absa.create_app(fast_model, max_body=2000)

    async def post(*messages):
        """The status of a request whose client sends these, and then nothing."""
        waiting, sent = asyncio.Queue(), asyncio.Queue()
        for message in messages:
            waiting.put_nowait({"type": "http.request"} | message)
        scope = {"type": "http", "method": "POST", "path": "/predict", "headers": [], "query_string": b""}
        await server(scope, waiting.get, sent.put)
        return sent.get_nowait()["status"]

    async def ask():
        half = {"body": b" " * 1500, "more_body": True}
        stalled = await asyncio.gather(*(post(half) for _ in range(6)))
        return set(stalled), await post(half, {"type": "http.disconnect"}), await post({"body": b"[]"})

    assert asyncio.run(ask()) == ({408, 503}, 408, 200)
    assert not caplog.text


def try_faults(page):
    def send(text, aspects=""):
        page.fill("textarea", text)
        page.fill("input", aspects)
        page.click("button")
        page.wait_for_selector("button:enabled")
        return page.inner_text("#problems")

    text = "\U0001f600 The fan is awful. The battery life is great, as is the Fan."
    assert "zip” is not in the review" in send(text, "fan, zip, battery, battery life")
    assert [line.split(":")[0] for line in page.locator("#findings li").all_inner_texts()] == ["fan", "battery", "battery life", "Fan"]  # fmt: skip
    assert page.inner_text("#answer") == text
    assert send(" ") == "Type or paste a review first."
    page.evaluate("form.dataset.maxBody = 100")
    assert "too long" in send("fan " * 30) and not page.inner_text("#answer")

    page.route("**/predict", lambda route: None)  # it never answers
    page.evaluate("() => { window.limit = new AbortController(); AbortSignal.timeout = () => limit.signal }")
    page.fill("textarea", "fan")
    page.click("button")
    assert page.is_disabled("button") and page.inner_text("#answer") == "Analysing…"
    page.evaluate("limit.abort(new DOMException('', 'TimeoutError'))")
    page.wait_for_selector("#problems:text('No answer came in 60 seconds')")


def test_the_command_serves_a_page_that_marks_the_aspects(exported, browser_page):
    command = [Path(sys.executable).with_name("absa"), "serve", exported, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with browser_page(url) as page:
                page.fill("textarea", "\U0001f600<img src=x onerror=alert(1)>. The fan is awful.")
                page.click("button")
                assert page.inner_text("mark.negative >> nth=-1") == "fan" and not page.locator("img").count()
                assert page.inner_text("#answer") == page.input_value("textarea")
                assert f"curl {url.rstrip('/')}/predict" in page.inner_text("#request")
                try_faults(page)
            with pytest.raises(absa.InputError, match="Choose another --port"):
                absa.serve(exported, port=int(url.rpartition(":")[2]))
        finally:
            server.terminate()
