"""JSON: our own records, one a line or in a list, and those of ARTS, DualGCN and SetFit."""

import json
from collections.abc import Iterable, Iterator

from absa.data import arts, tokenised
from absa.data.records import Record, Review, from_record, ordinal_start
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
            yield from _reviews(_parse(text, name, number), f"{name}:{number}")


def read_list(file: textfiles.TextFile) -> list[Review]:
    """The same records in one JSON list, or one record spread over several lines."""
    records = _parse(file.text(), file.name, 1)
    if not isinstance(records, list):
        return _reviews(records, file.name)
    numbered = enumerate(records, start=1)
    return [review for number, item in numbered for review in _reviews(item, f"{file.name}, record {number}")]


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


def encode(record: Record) -> bytes:
    # A lone surrogate, as from a cut-off emoji, goes out as the JSON escape that it came in as.
    return json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
