"""The ASGI application."""

import asyncio
import ipaddress
from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from starlette.requests import ClientDisconnect

from absa.formats import jsonl
from absa.formats.given import from_records
from absa.inference.prediction import Model
from absa.records import LABELS, Review
from absa.reporting import pages
from absa.server.batching import Batcher, Full
from kgembed.common import InputError, textfiles

MOST_BYTES = 1 << 20
_READ_AT_ONCE = 1 << 12  # bytes
_QUEUED_BODIES = 4  # of the largest size
_PATIENCE = 10  # seconds for a body, and for each further part of it
_SLOWEST = 10_000  # bytes a second, so that a drip cannot hold its place for ever


_RECORD = {"$ref": "#/components/schemas/Record"}
_EXAMPLE = [{"id": 1, "text": "Lovely screen, weak speakers."}, {"text": "Great food.", "aspects": ["food"]}]
_OFFSETS = (
    "start and end count Unicode code points from 0, and end is excluded. "
    "JavaScript and Java count an emoji as two, so there use [...text].slice(start, end) or its like."
)
_FAULT = {"type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
_FAULTS = {
    408: "The body did not arrive in time",
    413: "The body is too large",
    422: "The body is not a list of records",
    503: "The queue is full",
}


def _json(schema: object, **others: object) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}, **others}


def _schemas() -> dict[str, Any]:
    """OpenAPI's description of the records, from their fields."""
    _, schemas = msgspec.json.schema_components([Review], ref_template="#/components/schemas/{name}")
    for schema in schemas.values():
        del schema["properties"]["extra"], schema["properties"]["place"]
        schema.pop("description", None)
    schemas["Review"]["properties"]["aspects"]["anyOf"].insert(
        0, {"type": "array", "items": {"type": "string"}}
    )
    for name in ("Aspect", "Opinion"):
        schemas[name]["properties"]["polarity"] = {"enum": [*LABELS, None]}
        for side in ("start", "end"):
            schemas[name]["properties"][side]["description"] = _OFFSETS
    return {"Record": schemas.pop("Review") | {"title": "Record"}, **schemas}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


async def _require_local_name(request: Request) -> None:
    """Else a web site could point its own name at this machine, and read the answers."""
    if not is_loopback(request.url.hostname or ""):
        raise HTTPException(
            400, "This server answers only as localhost. Start it with --host to serve others."
        )


async def _read_body(request: Request, most: int, batcher: Batcher) -> bytes:
    too_large = HTTPException(
        413, f"The body is over {most:,} bytes. Send fewer records, or raise --max-body."
    )
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body, now = bytearray(), asyncio.get_running_loop().time
    started = now()
    try:
        with batcher.arriving() as count:
            async with asyncio.timeout(_PATIENCE) as limit:
                async for part in request.stream():
                    body += part
                    if len(body) > most:
                        raise too_large
                    count(len(part))
                    limit.reschedule(min(now(), started + len(body) / _SLOWEST) + _PATIENCE)
    except (TimeoutError, ClientDisconnect):  # to a client that has left, nothing is sent
        raise HTTPException(408, "The body did not arrive in time.", {"Connection": "close"}) from None
    return bytes(body)


def _reviews(body: bytes, model: Model) -> list[Review]:
    records = jsonl.parse(textfiles.decode(body, "body"), "body", fix="Send a list of records.")
    reviews = list(from_records(records if isinstance(records, list) else [records]))
    for review in reviews:
        model.check(review)
    return reviews


def create_app(model: Model, *, max_body: int = MOST_BYTES, is_local: bool = False) -> FastAPI:
    """The application, for any ASGI server.

    Args:
        model: What `load` returned.
        max_body: The most bytes of a request.
        is_local: Answer only requests that are addressed to localhost.
    """
    app = FastAPI(
        title="absa",
        description=f"POST a JSON list of records or texts to /predict. {_OFFSETS}",
        version=version("kgembed-absa"),
        docs_url=None,  # both pages would load their scripts from the internet
        redoc_url=None,
        dependencies=[Depends(_require_local_name)] if is_local else [],
    )
    answer = Batcher(lambda reviews: list(model.stream(reviews, is_urgent=False)), _QUEUED_BODIES * max_body)
    page = pages.render(
        "server/try", ["server/try.js"], example=_EXAMPLE, offsets=_OFFSETS, max_body=max_body
    )

    @app.post(
        "/predict",
        responses={
            200: _json({"type": "array", "items": _RECORD}),
            **{status: _json(_FAULT, description=text) for status, text in _FAULTS.items()},
        },
        openapi_extra={
            "requestBody": _json(
                {"type": "array", "items": {"anyOf": [_RECORD, {"type": "string"}]}, "examples": [_EXAMPLE]},
                required=True,
            )
        },
    )
    async def predict(request: Request) -> Response:
        """A record for each one given, in order."""
        try:
            body = await _read_body(request, max_body, answer)
            # A large body would hold up the other requests, and a small one is done before a thread starts.
            is_large = len(body) > _READ_AT_ONCE
            reviews = await run_in_threadpool(_reviews, body, model) if is_large else _reviews(body, model)
            answers = await answer(reviews, len(body))
        except InputError as error:
            raise HTTPException(422, str(error).encode(errors="replace").decode()) from error
        except Full:
            raise HTTPException(503, "The queue is full. Try again.", {"Retry-After": "1"}) from None
        return Response(
            jsonl.encode([review.to_record() for review in answers]), media_type="application/json"
        )

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It answers once the model is loaded, also while the model is busy."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def try_it() -> HTMLResponse:
        return HTMLResponse(page)

    app.openapi()["components"] = {"schemas": _schemas()}
    return app
