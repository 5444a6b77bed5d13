"""JSON: our own records, one a line or in a list, and those of other tools."""

import json
import math
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec

from absa.formats import annotations, arts, columns, tokenised, triplets
from absa.formats.given import from_record
from absa.formats.locating import ordinal_start
from absa.formats.reading import DEEPEST, SAMPLE, Reading
from absa.records import Record, Review
from kgembed.common import InputError, tables, textfiles

_OPENING = re.compile(r"""\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*"[^\n]*?"\s*[,\]]""")


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)  # NaN is how pandas spells a gap


def _decode(text: str) -> object:
    """msgspec is three times as fast. What it refuses may be NaN or half an emoji, which we take."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeEncodeError):
        return _DECODER.decode(text)


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(DEEPEST):
        lists = (
            own.values() if isinstance(own, dict) else own for own in level if isinstance(own, dict | list)
        )
        if not (level := [item for items in lists for item in items]):
            return False
    return any(isinstance(item, dict | list) for item in level)


def parse(text: str, name: str, first_line: int = 1, fix: str = "Write one record on each line.") -> object:
    try:
        value = _decode(text)
        if text.count("[") + text.count("{") > DEEPEST and _is_too_deep(value):
            raise RecursionError  # as writing it out again would
        return value
    except json.JSONDecodeError as error:
        place = f"{name}:{first_line + error.lineno - 1}"
        raise InputError(f"{place}: this is not JSON ({error.msg}). {fix}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(
            f"{name}:{first_line}: a value is too long, or nested over {DEEPEST} deep. Shorten it."
        ) from error


def _lone_value(line: str) -> object:
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None


def is_json(head: str, is_expected: bool) -> bool:
    """Unless it is expected, a brace is not enough: the lines are objects, or the first opens a document."""
    lines = [line for line in textfiles.split_lines(head) if line.strip()][:200]
    objects = sum(isinstance(value, dict) and bool(value) for value in map(_lone_value, lines))
    if 2 * objects > len(lines) or (is_expected and re.match(r'\s*(\{|\[\s*["{\]])', head)):
        return True
    if 2 * sum(bool(re.match(r'\{\s*"text"\s*:', line)) for line in lines) > len(lines):  # broken records
        return True
    if not _OPENING.match(head):
        return False
    try:
        return isinstance(_DECODER.decode(lines[0]), list) and len(lines) == 1
    except json.JSONDecodeError as error:
        return error.pos >= len(lines[0].rstrip()) or "Unterminated" in error.msg or len(lines[0]) > 10_000
    except (ValueError, RecursionError):
        return True


def is_document(head: str) -> bool:
    """One value over several lines, or a list; and not a record a line."""
    first, second, *_ = [*(line for line in textfiles.split_lines(head) if line.strip()), "{", "{"]
    is_open = first.lstrip().startswith("{") and _lone_value(first) is None and not second.startswith("{")
    return is_open or first.lstrip().startswith("[")


def read_lines(lines: Iterable[str], name: str, reading: Reading) -> Iterator[Review]:
    def records() -> Iterator[tuple[str, object]]:
        broken = None
        for number, line in enumerate(lines, start=1):
            if not (text := line.lstrip("\ufeff").strip()):
                continue
            if broken:  # it was not the last line
                reading.fault(broken[1])
            try:
                record, broken = parse(text, name, number), None
            except InputError as error:
                broken = number, error
            else:
                yield f"{name}:{number}", record
        if broken and not reading.may_be_cut:
            raise tables.cut_off(f"{name}:{broken[0]}")
        if broken:
            reading.fault(broken[1])

    return _convert(records(), name, reading)


def read_document(file: textfiles.TextFile, reading: Reading) -> Iterator[Review]:
    """The same records in one JSON list, or one record spread over several lines."""
    records = parse(file.text(), file.name, 1, fix="Check that the file is whole.")
    if not isinstance(records, list):
        return _convert(iter([(file.name, records)]), file.name, reading)
    return _convert(
        ((f"{file.name}, record {at}", one) for at, one in enumerate(records, 1)), file.name, reading
    )


def _leaves(record: Record, prefix: str = "") -> Record:
    """Nested fields under names such as `content.label`."""
    leaves: Record = {}
    for name, value in record.items():
        leaves |= _leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return leaves


def _convert(placed: Iterator[tuple[str, object]], name: str, reading: Reading) -> Iterator[Review]:
    def unwrapped(record: object) -> object:
        is_export = isinstance(record, dict) and not reading.text_columns
        return (is_export and annotations.as_record(record, reading.takes_raw_text)) or record  # type: ignore[arg-type]

    placed = ((place, unwrapped(record)) for place, record in placed)
    sample = list(islice(placed, 1))
    fields = ["text"]
    if sample and (reading.text_columns or not _is_known(sample[0][1])):
        sample += islice(placed, SAMPLE)
        fields = _text_fields([record for _, record in sample if isinstance(record, dict)], name, reading)
    for place, record in chain(sample, placed):
        try:
            if isinstance(record, dict) and (
                fields != ["text"] or (reading.takes_raw_text and not _is_known(record))
            ):
                record = _with_text(record, fields, place)
            yield from _reviews(record, place)
        except InputError as error:
            reading.fault(error)


def _is_arts(record: Record) -> bool:
    return any(isinstance(example, dict) and "sentence" in example for example in record.values())


def _is_known(record: object) -> bool:
    if not isinstance(record, dict):
        return True
    has_lists = any(isinstance(record.get(name), list) for name in ("token", "quadruples"))
    return isinstance(record.get("text"), str) or has_lists or _is_arts(record)


def _is_keyed_table(record: Record) -> bool:
    shapes = [tuple(value) if isinstance(value, dict) else () for value in record.values()]
    is_even = len(set(shapes)) == 1 and shapes[0] and (len(shapes) > 1 or shapes[0][0].isdecimal())
    return bool(is_even) or record.keys() == {"columns", "index", "data"}


def _text_fields(records: list[Record], name: str, reading: Reading) -> list[str]:
    """The fields that hold the reviews. A record may lack any, so many records are looked at."""
    if len(records) == 1 and _is_keyed_table(records[0]):
        raise InputError(
            f"{name}: it is one object, keyed by column or by row. Save a record on each line, "
            'as pandas does with to_json(orient="records", lines=True).'
        )
    rows = [*map(_leaves, records)]
    names = list(dict.fromkeys(field for row in rows for field in row))
    named = columns.header_test(reading)(names)
    if not any(isinstance(row.get(field), str) for row in rows for field in named):
        _refuse_wrapped_list(rows, name, reading)
    if not reading.takes_raw_text or not names:
        return ["text"]
    cells = [[row.get(field) for field in names] for row in rows]
    return [names[at] for at in columns.choose_text(names, cells, reading, name)]


def _refuse_wrapped_list(rows: list[Record], name: str, reading: Reading) -> None:
    """An API's answer has its reviews in a list inside one object, or one for each page."""
    is_header = columns.header_test(reading)
    for field, items in rows[0].items() if rows else ():
        inner = (
            [_leaves(one) if isinstance(one, dict) else {field: one} for one in items]
            if isinstance(items, list)
            else []
        )
        has_texts = any(
            is_header([*one]) or any(columns.is_prose([value]) for value in one.values()) for one in inner
        )
        if has_texts and (len(rows) == 1 or not any(columns.is_prose([value]) for value in rows[0].values())):
            path = "".join(
                f".{part if part.isidentifier() else json.dumps(part)}" for part in field.split(".")
            )
            raise InputError(
                f"{name}: its records lie inside it, in the list {field}. "
                f"Unwrap that first, as with: jq -c {shlex.quote(path + '[]')}"
            )


def _with_text(record: Record, fields: list[str], place: str) -> Record:
    """A record that lacks the fields is an empty review, as an empty cell is."""
    leaves = record if all(field in record for field in fields) else _leaves(record)
    values = [leaves.get(field) for field in fields]
    if any(isinstance(value, list | dict) for value in [*values, *map(record.get, fields)]):
        raise InputError(f"{place}: expected a string in {' and '.join(map(json.dumps, fields))}.")
    others = {
        "other_text" if name == "text" else name: value
        for name, value in record.items()
        if name not in fields
    }
    return others | {"text": columns.joined(values)}


def _reviews(record: object, place: str) -> list[Review]:
    if isinstance(record, dict) and "text" not in record:
        if "token" in record:
            return [tokenised.from_dualgcn(record, place)]
        if "quadruples" in record:
            return [triplets.from_memd(record, place)]
        if _is_arts(record):
            return [arts.from_example(key, example, f"{place}, {key!r}") for key, example in record.items()]
    if isinstance(record, dict) and "span" in record and "aspects" not in record and "text" in record:
        row = dict(record)  # SetFit's
        aspect = {"term": row.pop("span"), "polarity": row.pop("label", None)}
        ordinal = row.pop("ordinal", None)
        if ordinal is not None and isinstance(row["text"], str) and isinstance(aspect["term"], str):
            aspect["start"] = ordinal_start(row["text"], aspect["term"], ordinal, place)
        record = row | {"aspects": [aspect], "exhaustive": False}
    return [from_record(record, place)]


def encode(record: Record | list[Record]) -> bytes:
    # A lone surrogate, as from a cut-off emoji, goes out as the JSON escape that it came in as.
    return json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
