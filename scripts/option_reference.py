"""Writes docs/options.md from the commands, whose options come from the settings."""

import re
from collections.abc import Iterator
from pathlib import Path

import click

from absa.cli import cli as absa
from kgembed.cli import cli as kgembed

PAGE = Path(__file__).parents[1] / "docs" / "options.md"
HEAD = """# Options

Every command, as its `--help` gives it. In Python, `--text-column` is `text_column=`.
`python scripts/option_reference.py` writes this page.
"""


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def sections(command: click.Command, context: click.Context) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name, own in command.commands.items():
            yield from sections(own, click.Context(own, context, name))
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    yield f"\n## `{usage}`\n\n{cell((command.help or '').split('\n\n')[0])}\n"
    rows = [
        row
        for option in command.params
        if isinstance(option, click.Option) and (row := option.get_help_record(context))
    ]
    yield "\n| Option | Meaning | Default |\n|---|---|---|\n" * bool(rows)
    for flags, text in rows:
        meaning, *default = re.split(r"\s*\[default: (.*)\]$", text)
        yield f"| `{cell(flags)}` | {cell(meaning)} | {cell(''.join(default))} |\n"


def page() -> str:
    programs = {"kgembed": kgembed, "absa": absa}
    return HEAD + "".join(
        part for name, cli in programs.items() for part in sections(cli, click.Context(cli, info_name=name))
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
