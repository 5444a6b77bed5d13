"""JSON: our own records, one a line or in a list, and those of ARTS, DualGCN and SetFit."""

import json
import math
from collections.abc import Iterable, Iterator

from absa.data import arts, columns, tokenised
from absa.data.reading import DEEPEST, Reading
from absa.data.records import Record, Review, from_record, ordinal_start
from kgembed import InputError, textfiles


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)  # NaN is how pandas spells a gap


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
        value = _DECODER.decode(text)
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


def read_lines(lines: Iterable[str], name: str, reading: Reading) -> Iterator[Review]:
    convert = _Converter(name, reading)
    for number, line in enumerate(lines, start=1):
        try:
            if textfiles.UNDECODED.search(line):
                raise InputError(f"{name}:{number}: {textfiles.NOT_UTF8}")
            if not (text := line.lstrip("\ufeff").strip()):
                continue
            record = parse(text, name, number)
        except InputError as error:
            reading.fault(error)
        else:
            yield from convert(record, f"{name}:{number}")


def read_list(file: textfiles.TextFile, reading: Reading) -> Iterator[Review]:
    """The same records in one JSON list, or one record spread over several lines."""
    records, convert = parse(file.text(), file.name, 1), _Converter(file.name, reading)
    if not isinstance(records, list):
        yield from convert(records, file.name)
        return
    for number, record in enumerate(records, start=1):
        yield from convert(record, f"{file.name}, record {number}")


class _Converter:
    """The first object shows which field holds the text."""

    def __init__(self, name: str, reading: Reading) -> None:
        self._name, self._reading = name, reading
        self._field = None if reading.takes_raw_text else "text"

    def __call__(self, record: object, place: str) -> list[Review]:
        if isinstance(record, dict) and self._field != "text":
            self._field = field = self._field or self._choose(record)
            if field != "text":
                record = {("other_text" if name == "text" else name): value for name, value in record.items()}
                record["text"] = record.pop(field, None)
        try:
            return _reviews(record, place)
        except InputError as error:
            self._reading.fault(error)
            return []

    def _choose(self, record: Record) -> str:
        asked = self._reading.text_column
        if asked is None and ("text" in record or "token" in record or not _has_strings(record)):
            return "text"
        return list(record)[columns.choose_text(list(record), [list(record.values())], asked, self._name)]


def _has_strings(record: Record) -> bool:
    return any(isinstance(value, str) for value in record.values())


def _reviews(record: object, place: str) -> list[Review]:
    if isinstance(record, dict) and "text" not in record:
        if "token" in record:
            return [tokenised.from_dualgcn(record, place)]
        if any(isinstance(example, dict) and "sentence" in example for example in record.values()):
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
