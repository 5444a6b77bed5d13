"""A setting is one field of a dataclass. Its command-line option, Python keyword and checks come from it."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, get_args

import click

from kgembed.common import plugins
from kgembed.common.errors import InputError, choose, require_at_least

Command = Callable[..., None]


@dataclass(frozen=True)
class Option:
    help: str
    shown: str | None = None  # the default in words, where it depends on other things
    choices: Collection[str] = ()
    least: float | None = None
    most: float | None = None
    parse: Callable[[Any], Any] | None = None  # in place of the conversion to the field's type
    takes_class: bool = False  # from Python, a user's own


def setting(help: str, default: Any = MISSING, *, model: str | None = None, **rules: Any) -> Any:
    """A field that users may set. `model` is the only one that has it; `rules` are `Option`'s fields."""
    return field(default=default, metadata={"option": Option(help, **rules), "model": model})


def declared(*groups: Any) -> dict[str, Field[Any]]:
    return {one.name: one for group in groups for one in fields(group) if "option" in one.metadata}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check(known: Mapping[str, Field[Any]], given: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are not None, in their fields' types. Text is converted, as a grid needs."""
    named = {choose("setting", name, known): value for name, value in given.items() if value is not None}
    return {name: _convert(known[name], value) for name, value in named.items()}


def _convert(declaration: Field[Any], value: Any) -> Any:
    import msgspec

    name, option = declaration.name, declaration.metadata["option"]
    if option.takes_class and plugins.is_custom(value := plugins.name_of(value)):
        return value
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    try:
        value = value.item() if hasattr(value, "item") else value  # NumPy's numbers
        value = (
            option.parse(value) if option.parse else msgspec.convert(value, declaration.type, strict=False)
        )
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"{flag(name)} cannot be {value!r}: {error}.") from error
    if option.most is not None and not option.least <= value <= option.most:
        raise InputError(f"{flag(name)} must be from {option.least} to {option.most}, not {value}.")
    if option.least is not None:
        require_at_least(option.least, **{name: value})
    return choose(name, value, option.choices) if option.choices else value


def describe(declaration: Field[Any]) -> str:
    option, default, model = (
        declaration.metadata["option"],
        declaration.default,
        declaration.metadata["model"],
    )
    shown = option.shown or (None if default in (MISSING, None, False, ()) else default)
    text = (f"{model}: " if model else "") + option.help.format(", ".join(option.choices))
    return text + (f"  [default: {shown}]" if shown else "")


def as_options(known: Mapping[str, Field[Any]]) -> Callable[[Command], Command]:
    """Click's options. One that is left out is None, so that a preset or a grid can fill it."""

    def decorate(command: Command) -> Command:
        for name, declaration in reversed(list(known.items())):
            types = {declaration.type, *get_args(declaration.type)}
            kind = next((kind for kind in (bool, int, float) if kind in types), str)
            flags = f"{flag(name)}/--no-{flag(name)[2:]}" if kind is bool else flag(name)
            command = click.option(flags, type=kind, default=None, help=describe(declaration))(command)
        return command

    return decorate


def document(function: Callable[..., Any], known: Mapping[str, Field[Any]]) -> None:
    """End the docstring of a function, which takes these settings as keywords, with a line for each."""
    lines = "".join(f"    {name}: {describe(declaration)}\n    " for name, declaration in known.items())
    function.__doc__ = (function.__doc__ or "") + lines
