"""`absa serve`: a model behind HTTP."""

import logging
import socket
from typing import Any

from absa.inference import prediction
from absa.server.app import MOST_BYTES, create_app, is_loopback
from kgembed.common import InputError, store

log = logging.getLogger(__name__)


def serve(
    model: store.PathLike,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    max_body: int = MOST_BYTES,
    **options: Any,
) -> None:
    """Serve until interrupted. Port 0 takes any free one.

    Args:
        model: What `fit` returned, or `starter`.
        host, port, max_body: Where to listen, and the most bytes of a request.
        options: Those of `load`.
    """
    import uvicorn

    try:  # before the model loads, which may take long
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error}). Choose another --port or --host."
        ) from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else answers wait 40 ms for an ACK
        app = create_app(prediction.load(model, **options), max_body=max_body, is_local=is_loopback(host))
        log.info("Serving at http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
