"""What the benchmarks share: running the installed commands as a user does, and reporting the spread."""

import http.client
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def run(*command: object, store: str) -> tuple[str, float]:
    """A command's output and its seconds on the clock, start-up included."""
    program, *arguments = map(str, command)
    started = time.monotonic()
    result = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments],
        env=os.environ | {"ARTIFACTS_DIR": store},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return result.stdout.strip(), time.monotonic() - started


def usage(*command: object, **environment: str) -> tuple[float, int]:
    """A command's seconds, and the peak megabytes of its largest process."""
    program, *arguments = map(str, command)
    started = time.monotonic()
    process = subprocess.Popen(
        [Path(sys.executable).with_name(program), *arguments],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    )
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.monotonic() - started, used.ru_maxrss // 1000


@contextmanager
def served(model: str, *options: object) -> Iterator[tuple[int, int]]:
    """The port and the process of `absa serve`."""
    command = [Path(sys.executable).with_name("absa"), "serve", model, "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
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
