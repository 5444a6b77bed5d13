"""OpenKE's files: a count on line 1, then names with their numbers, or `head tail relation` numbers."""

import pyarrow as pa

from kgembed.common import InputError
from kgembed.common.textfiles import TextFile, split_lines


def _entries(file: TextFile) -> list[tuple[str, str]]:
    """The lines below the count, each with its place."""
    numbered = enumerate(split_lines(file.text()), start=1)
    lines = [(f"{file.name}:{number}", line.strip()) for number, line in numbered if line.strip()]
    if not lines or lines[0][1] != str(len(lines) - 1):
        raise InputError(
            f"{file.name}:1: expected the number of entries, which is {max(0, len(lines) - 1)}. "
            "Check that the file is whole."
        )
    return lines[1:]


def read_names(file: TextFile) -> list[str]:
    """From entity2id.txt or relation2id.txt: the names, in the order of their numbers."""
    entries = _entries(file)
    names: dict[int, str] = {}
    for place, line in entries:
        *name, number = line.rsplit(maxsplit=1)
        if not name or not number.isdecimal() or int(number[:12]) >= len(entries) or int(number) in names:
            raise InputError(f"{place}: expected a name, then a number of its own below {len(entries)}.")
        names[int(number)] = name[0]
    return [names[number] for number in range(len(names))]


def read_rows(file: TextFile, entities: list[str], relations: list[str]) -> pa.Table:
    columns: dict[str, list[str]] = {"head": [], "relation": [], "tail": []}
    for place, line in _entries(file):
        try:
            head, tail, relation = (int(field) for field in line.split() if field.isdecimal())
            row = entities[head], relations[relation], entities[tail]
        except (ValueError, IndexError) as error:
            raise InputError(f"{place}: expected the numbers of a listed head, tail and relation.") from error
        for column, name in zip(columns.values(), row, strict=True):
            column.append(name)
    return pa.table({column: pa.array(names, pa.string()) for column, names in columns.items()})
