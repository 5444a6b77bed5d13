"""The exports of labelling tools: spans whose label is their polarity, from doccano and Label Studio."""

from collections.abc import Iterator
from typing import Any

from absa.formats.locating import from_utf16
from absa.records import Aspect, Record, one_per_span, spell_label

Span = tuple[Any, Any, list[Any], Any]  # start, end, labels and, if the tool gives it, the term


def as_record(record: Record, needs_polarities: bool) -> Record | None:
    """The record with its spans as aspects, or None if it has no such spans.

    With `needs_polarities`, spans of another kind, such as named entities, are left to pass through.
    """
    is_task = isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)
    fields = record["data"] if is_task else record
    if "aspects" in record or not (texts := [name for name, own in fields.items() if isinstance(own, str)]):
        return None
    try:
        lists = (
            {"annotations": [*_results(record)]}
            if is_task
            else {name: spans for name, value in record.items() if (spans := _spans(value))}
        )
    except (AttributeError, KeyError, TypeError):
        return None
    if not lists:
        return None
    name = "text" if "text" in texts else max(texts, key=lambda name: len(fields[name]))
    aspects = one_per_span(_aspect(fields[name], *span) for spans in lists.values() for span in spans)
    if needs_polarities and not all(spell_label(aspect.polarity) for aspect in aspects):
        return None
    others = {key: value for key, value in fields.items() if key != name and key not in lists}
    listed = {"aspects": [aspect.to_record() for aspect in aspects]} if aspects else {}
    return ({"id": record["id"]} if "id" in record else {}) | others | {"text": fields[name]} | listed


def _spans(items: object) -> list[Span]:
    spans: list[Span] = []
    for item in items if isinstance(items, list) else ():
        match item:
            case [int(start), int(end), str(label)]:
                spans.append((start, end, [label], None))
            case {"start_offset": int(start), "end_offset": int(end), "label": label} | {
                "start": int(start),
                "end": int(end),
                "label": label,
            }:
                spans.append((start, end, [label], None))
            case {"start": int(start), "end": int(end), "labels": [*labels]}:
                spans.append((start, end, labels, item.get("text")))
    return spans


def _results(task: Record) -> Iterator[Span]:
    """A region of Label Studio's may have its polarity in a second result, as a choice."""
    for annotation in task["annotations"]:
        regions: dict[tuple[int, int], Span] = {}
        for value in (result["value"] for result in annotation["result"] if "value" in result):
            if isinstance(value.get("start"), int) and not annotation.get("was_cancelled"):
                place = value["start"], int(value["end"])
                labels = regions.setdefault(place, (*place, [], value.get("text")))[2]
                labels += value.get("labels", []) + value.get("choices", [])
        yield from regions.values()


def _aspect(text: str, start: int, end: int, labels: list[Any], term: object) -> Aspect:
    def fits(span: tuple[int, int]) -> bool:
        if isinstance(term, str):
            return text[slice(*span)] == term
        return span[1] <= len(text) and not any(
            at and text[at - 1 : at + 1].isalnum() for at in span if at < len(text)
        )

    # A browser counts an emoji twice.
    readings = [(start, end), (from_utf16(text, start), from_utf16(text, end))]
    start, end = next(filter(fits, readings), readings[0])
    marked = term if isinstance(term, str) else text[start:end]
    start += len(marked) - len(marked.lstrip())  # a drag often takes a space along
    label = next(filter(None, map(spell_label, labels)), str(labels[0]) if labels else None)
    return Aspect(marked.strip(), start, start + len(marked.strip()), label)
