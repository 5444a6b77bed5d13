"""What commands share: results on standard output, all else on standard error."""

import io
import json
import logging
import os
import stat
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

from kgembed.common import errors
from kgembed.common.errors import InputError

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
device_option = click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N.")
encoding_option = click.option(
    "--encoding", default="utf-8", show_default=True, help="The input's, such as cp1252 or utf-16."
)


def input_options(formats: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    named = click.option("--input-format", help=f"{formats}.  [default: by the file's name]")
    return lambda command: encoding_option(named(command))


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    out = click.option(
        "--out", type=click.Path(path_type=Path), help="Folder to create.  [default: in the store]"
    )
    force = click.option("--force", is_flag=True, help="Build again, replacing the artifact that is there.")
    return out(force(command))


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


_HANDLER = _StandardError()


class Commands(click.Group):
    """A command group that shows progress messages, and turns known faults into one message."""

    def invoke(self, ctx: click.Context) -> Any:
        for package in {"kgembed", self.callback.__module__.partition(".")[0]}:
            logging.getLogger(package).setLevel(logging.INFO)
            logging.getLogger(package).addHandler(_HANDLER)
        if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
            sys.stdout.reconfigure(errors="backslashreplace")  # a code page such as cp1252 lacks most letters
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except click.ClickException:
            raise
        except Exception as error:
            if message := errors.describe(error):
                raise click.ClickException(message) from error
            raise


def is_piped() -> bool:
    """Whether a pipe or a file, and not a terminal or the null device, feeds standard input."""
    try:
        return not stat.S_ISCHR(os.fstat(0).st_mode)
    except OSError:
        return False


def one_use_of_standard_input(*arguments: str | None) -> None:
    if arguments.count("-") > 1:
        raise InputError(
            "Standard input can carry an artifact's path or data, not both. Give the data as a file."
        )


def artifact_path(argument: str) -> str | os.PathLike[str]:
    """The argument itself or, for `-`, the path that an earlier command of the pipe prints."""
    from kgembed.common.store import PipedPath  # --help should not wait for it

    return PipedPath() if argument == "-" else argument


def print_json(value: object) -> None:
    """In UTF-8, whatever the console's code page."""
    click.echo(json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace"))


def print_json_lines(records: Iterable[object]) -> None:
    import msgspec

    for record in records:
        sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
    sys.stdout.buffer.flush()


def printable(text: str) -> str:
    """Control characters are shown, so that they cannot act on the terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _cell(value: object) -> str:
    return printable("" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """`tabulate` would take a tenth of one query's time, and many seconds over a file's scores."""
    cells = [[_cell(value).strip() for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def print_records(records: Sequence[Mapping[str, object]], as_json: bool) -> None:
    """A table leaves out the fields that no record fills."""
    if as_json:
        print_json(records)
    elif records:
        filled = {name for record in records for name, value in record.items() if value is not None}
        shown = [name for name in max(records, key=len) if name in filled]
        print_table([shown, *([record.get(name) for name in shown] for record in records)])


def print_scores(scores: Mapping[str, object], as_json: bool) -> None:
    if as_json:
        print_json(scores)
    else:
        print_table(list(scores.items()))
