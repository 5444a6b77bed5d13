"""How far a long step is, and how long it has left: a bar on a terminal, else a line now and then."""

import io
import logging
import math
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from time import monotonic
from typing import IO, Any

log = logging.getLogger(__name__)

_BAR_AFTER = 1.0  # seconds. A short step shows nothing, and does not wait for tqdm's import.
_LINES_APART = (10.0, 300.0)  # seconds, at first and in a step of hours

Advance = Callable[[int], None]


@contextmanager
def progress(step: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Gives a function to call with each amount that is done. The `unit` of bytes is B."""
    started, done, bar = monotonic(), 0, None
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    due = _BAR_AFTER if is_terminal else _LINES_APART[0]

    def advance(amount: int) -> None:
        nonlocal done, due, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif (seconds := monotonic() - started) < due or done == total:
            return
        elif is_terminal:
            from tqdm import tqdm

            shown = unit if unit == "B" else f" {unit}"
            bar = tqdm(desc=step, total=total, initial=done, unit=shown, unit_scale=unit == "B", leave=False)
            stack.callback(bar.close)
        else:
            log.info("%s: %s", step, _describe(done, total, unit, seconds))
            due = seconds + min(max(seconds / 10, _LINES_APART[0]), _LINES_APART[1])

    with ExitStack() as stack:
        yield advance


def counted[Item](step: str, items: Collection[Item], unit: str) -> Iterator[Item]:
    with progress(step, len(items), unit) as advance:
        for item in items:
            yield item
            advance(1)


def _describe(done: int, total: int | None, unit: str, seconds: float) -> str:
    amount = readable_size(total or done) if unit == "B" else f"{total or done:,} {unit}"
    spent = timedelta(seconds=round(seconds))
    if not total or not done:
        return f"{amount if done else 'nothing'} in {spent}"
    left = timedelta(seconds=math.ceil(seconds * max(0, total - done) / done))
    return f"{100 * done // total}% of {amount} in {spent}, about {left} left"


def readable_size(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 4)
    return f"{size / 1000**power:.1f} {' kMGT'[power]}B" if power else f"{size} B"


class _Counted(io.RawIOBase):
    def __init__(self, stream: Any, advance: Advance) -> None:
        self._stream, self._advance = stream, advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._advance(count := self._stream.readinto(buffer))
        return count


@contextmanager
def reading(step: str, stream: IO[bytes], size: int) -> Iterator[io.BufferedReader]:
    """The stream, for a library to read, with progress by the bytes that it has taken."""
    with progress(step, size, "B") as advance:
        yield io.BufferedReader(_Counted(stream, advance))
