"""What the benchmarks share: running the installed commands as a user does, and reporting the spread."""

import http.client
import importlib
import io
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock


class Run(NamedTuple):
    output: str
    seconds: float  # on the clock, start-up included
    megabytes: int  # the peak of its largest process


def start(*command: object, store: object, **streams: Any) -> subprocess.Popen[bytes]:
    program, *arguments = map(str, command)
    return subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments],
        env=os.environ | {"ARTIFACTS_DIR": str(store)},
        stdin=subprocess.DEVNULL,
        **streams,
    )


def run(*command: object, store: object) -> Run:
    started = time.monotonic()
    process = start(*command, store=store, stdout=subprocess.PIPE)
    output = process.stdout.read().decode().strip()
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return Run(output, time.monotonic() - started, used.ru_maxrss // 1000)  # Linux counts kB


def run_here(*command: object, store: object) -> Run:
    """As `run`, in this process: only the first command pays for imports and for starting a GPU."""
    program, *arguments = map(str, command)
    started, output = time.monotonic(), io.TextIOWrapper(written := io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(output), mock.patch.dict(os.environ, ARTIFACTS_DIR=str(store)):
        importlib.import_module(f"{program}.cli").cli.main(arguments, standalone_mode=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    return Run(written.getvalue().decode().strip(), time.monotonic() - started, peak)


@contextmanager
def served(model: str, *options: object) -> Iterator[tuple[int, int]]:
    """The port and the process of `absa serve`."""
    with start("absa", "serve", model, "--port", 0, *options, store="", stderr=subprocess.PIPE) as server:
        try:
            yield int(server.stderr.readline().rpartition(b":")[2]), server.pid
        finally:
            server.terminate()


def post(connection: http.client.HTTPConnection, records: list[Any]) -> tuple[int, Any]:
    connection.request("POST", "/predict", json.dumps(records).encode())
    response = connection.getresponse()
    return response.status, json.load(response)


def spread(values: list[float], digits: int = 3) -> str:
    """The mean and, for several seeds, the sample standard deviation."""
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{deviation}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
