"""The options that several commands share."""

import re
from collections.abc import Callable
from typing import Any

import click

from absa.config.settings import OPTIONS
from absa.formats.reading import FORMATS
from kgembed.common import console, settings
from kgembed.common.settings import Command

input_options = console.input_options(", ".join(FORMATS))
language_option = click.option(
    "--any-language", is_flag=True, help="Answer also the reviews in a language that the model cannot read."
)

topics_option = click.option(
    "--topics", help="A table of your own topics, with the columns topic and, optionally, example."
)
kge_option = click.option("--kge", help="Vectors and their graph, from `kgembed train`.")


def model_options(*left_out: str) -> Callable[[Command], Command]:
    """Every setting of a model, and its vectors."""
    declared = settings.as_options({name: one for name, one in OPTIONS.items() if name not in left_out})
    return lambda command: kge_option(declared(command))


def table_options(command: Command) -> Command:
    text = click.option(
        "--text-column",
        multiple=True,
        help="The column of reviews; repeat it for a title and a body.  [default: the only likely one]",
    )
    return text(click.option("--sheet", help="The sheet of a workbook.")(command))


def runtime_options(command: Command) -> Command:
    exact = click.option("--full-precision", is_flag=True, help="Run in torch, and not the ONNX export.")
    return console.device_option(exact(command))


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def parse_vary(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, list[str]]:
    vary: dict[str, list[str]] = {}
    for text in texts:
        name, values = text.partition("=")[::2]
        if not values.strip(", "):
            raise click.BadParameter(f"{text!r} needs an option and its values, as in fusion=concat,sum.")
        listed = [*vary.get(name := name.strip("- "), ()), *map(str.strip, values.split(","))]
        vary[name] = [*filter(None, dict.fromkeys(listed))]
    return vary


def parse_seeds(_: click.Context, __: click.Parameter, text: str | None) -> int | list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"-?\d{1,10}|(\s*-?\d{1,10}\s*,)+\s*(-?\d{1,10})?\s*", text):
        raise click.BadParameter(f"{text!r} is neither a count, such as 5, nor a list, such as 14,15,16.")
    return [*map(int, re.findall(r"-?\d+", text))] if "," in text else int(text)
