"""What the benchmarks share: running the installed commands as a user does, and reporting the spread."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path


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


def spread(values: list[float], digits: int = 3) -> str:
    """The mean and, for several seeds, the sample standard deviation."""
    deviation = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{deviation}"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
