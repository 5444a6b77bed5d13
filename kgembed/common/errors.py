"""Faults that the user can mend: in the input, or of the machine. Each ends in one message."""

import errno
import os
import re
from collections.abc import Collection

_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]
_NO_MEMORY = re.compile(r"out of memory|(can't|failed to|could not) allocate|bad_alloc", re.IGNORECASE)
_LESS = "Lower --batch-size or, for vectors, --dim"
_INTACT = "Finished work is intact."


class InputError(ValueError):
    """Bad input or a missing resource. The message gives the place, the cause and the fix."""


def choose(option: str, value: str, allowed: Collection[str]) -> str:
    """Return `value` in lower case, if it is one of `allowed`."""
    if value.lower() not in allowed:
        raise InputError(f"Unknown {option} {value!r}. Choose from: {', '.join(allowed)}.")
    return value.lower()


def require_at_least(minimum: float, **options: float | None) -> None:
    """Check the numeric options that were given."""
    for option, value in options.items():
        if value is not None and not minimum <= value < 2**32:
            name = option.replace("_", "-")
            raise InputError(f"--{name} must be at least {minimum} and below 2^32, not {value}.")


def is_local(error: Exception) -> bool:
    """Whether a download failed for want of room or of the right to write, and not in the network."""
    return isinstance(error, PermissionError) or any(cause in str(error) for cause in _NO_ROOM)


def describe(error: Exception) -> str | None:
    """None for any other error: it is a bug, and keeps its traceback."""
    text = str(error)
    if cause := next((cause for cause in _NO_ROOM if cause in text), None):
        place = f"{name}: " if (name := getattr(error, "filename", None)) else ""
        return f"{place}{cause}. Make room, and repeat the command. {_INTACT}"
    if isinstance(error, MemoryError) or _NO_MEMORY.search(text):
        if "CUDA" in text:
            return f"The GPU ran out of memory. {_LESS}, or give --device cpu. {_INTACT}"
        return f"The memory ran out. {_LESS}, or close other programs. {_INTACT}"
    if isinstance(error, OSError) and error.errno not in (None, errno.EPIPE):  # click ends quietly on EPIPE
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return None
