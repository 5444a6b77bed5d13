"""The one exception that both packages raise for a fault that the user can mend."""

from collections.abc import Collection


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
