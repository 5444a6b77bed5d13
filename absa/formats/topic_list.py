"""A user's topics: a table with the columns `topic` and, optionally, `example`."""

import os
from collections.abc import Iterable, Iterator, Mapping

from absa.formats.columns import cell_text
from absa.formats.frames import is_frame
from absa.formats.readers import stream_data
from absa.formats.reading import Reading
from kgembed.common import InputError, store, tables
from kgembed.common.store import is_path

Topics = store.PathLike | Mapping[str, Iterable[str] | str] | Iterable[str]

_MOST_ROWS, _LONGEST = 20_000, 1000  # characters of a name or an example


def _rows(topics: Topics) -> Iterator[tuple[str, object, object]]:
    if isinstance(topics, str | os.PathLike) or is_frame(topics):
        reading = Reading(takes_raw_text=True, text_column="topic", is_quiet=True)
        try:
            for row in stream_data(topics, reading):
                cells = [
                    own for name, own in row.extra.items() if tables.plain_name(name).startswith("example")
                ]
                yield from ((row.place, row.text, cell_text(cell)) for cell in cells or [""])
        except InputError as error:
            if "--text-column" not in str(error):
                raise
            place = topics if is_path(topics) else "topics"
            raise InputError(
                f"{place}: --topics needs a header row with topic and, optionally, example."
            ) from error
    else:
        for name, own in (topics if isinstance(topics, Mapping) else dict.fromkeys(topics, "")).items():
            yield from (("topics", name, one) for one in ([own] if isinstance(own, str) else ["", *own]))


def read_topics(topics: Topics) -> dict[str, list[str]]:
    """Each topic's examples. Names that differ only in case or spacing are one topic."""
    names: dict[str, str] = {}
    examples: dict[str, list[str]] = {}
    for count, (place, name, example) in enumerate(_rows(topics)):
        if not isinstance(name, str) or not isinstance(example, str):
            raise InputError(f"{place}: a topic and its examples must be strings.")
        if count == _MOST_ROWS or max(len(name), len(example)) > _LONGEST:
            raise InputError(
                f"{place}: give at most {_MOST_ROWS:,} examples, each of at most {_LONGEST:,} characters."
            )
        name, example = (" ".join(text.split()) for text in (name, example))
        if example and not name:
            raise InputError(f"{place}: the example {example!r} has no topic. Repeat the topic on each row.")
        if example or any(map(str.isalnum, name)):  # else a rule or a fence, as pasted text has
            own = examples.setdefault(names.setdefault(name.casefold(), name), [])
            own += [example] if example else []
    if not examples:
        raise InputError("--topics names no topic. Give a row for each, under the header topic,example.")
    return examples
