"""Our own records: one JSON object a line."""

import json
from collections.abc import Iterable, Iterator

from absa.data.records import Record, Review, from_record
from kgembed import InputError, textfiles


def _parse(text: str, name: str, first_line: int) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"{name}:{first_line + error.lineno - 1}"
        raise InputError(
            f"{place}: this is not JSON ({error.msg}). Write one record on each line."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(
            f"{name}:{first_line}: a value is too long or too deeply nested. Shorten it."
        ) from error


def read_lines(lines: Iterable[bytes], name: str) -> Iterator[Review]:
    for number, line in enumerate(lines, start=1):
        if text := textfiles.decode(line, name, number).strip():
            yield from_record(_parse(text, name, number), f"{name}:{number}")


def read_list(file: textfiles.TextFile) -> list[Review]:
    """The same records in one JSON list, or one record spread over several lines."""
    records = _parse(file.text(), file.name, 1)
    numbered = enumerate(records if isinstance(records, list) else [records], start=1)
    return [from_record(record, f"{file.name}, record {number}") for number, record in numbered]


def encode(record: Record) -> bytes:
    # A lone surrogate, as from a cut-off emoji, goes out as the JSON escape that it came in as.
    return json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
