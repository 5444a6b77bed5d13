"""A user's own classes. An artifact stores only their names, and opening it never imports any code."""

import hashlib
import inspect
import os
from functools import cache
from pathlib import Path
from typing import Any

from kgembed.common.errors import InputError

_PREFIX = "custom:"
_registered: dict[str, type] = {}


def register[Class: type](cls: Class) -> Class:
    """Make the class `cls` known, so that what was trained with it opens. It serves as a decorator too."""
    _registered[_PREFIX + cls.__name__] = cls
    return cls


def name_of(value: Any) -> Any:
    """A class is registered, and gives its name. Any other value stays as it is."""
    return _PREFIX + register(value).__name__ if isinstance(value, type) else value


def is_custom(name: object) -> bool:
    return isinstance(name, str) and name.startswith(_PREFIX)


def find(name: str) -> Any:
    if name not in _registered:
        raise InputError(
            f"This needs your class {name.removeprefix(_PREFIX)}. In Python, `register` it first."
        )
    return _registered[name]


def code_hashes(*names: str) -> list[tuple[str, str]]:
    """The user's classes among these, each with a hash, so that an edited one is trained again."""
    return [(name, _hash_code(find(name))) for name in names if is_custom(name)]


@cache
def _hash_code(cls: type) -> str:
    """The hash of its whole file. A class from a notebook has no file, so it is new at each definition."""
    path = Path(getattr(inspect.getmodule(cls), "__file__", ""))
    has_file = path.is_file() and "<locals>" not in cls.__qualname__
    return hashlib.sha256(path.read_bytes() if has_file else os.urandom(16)).hexdigest()
