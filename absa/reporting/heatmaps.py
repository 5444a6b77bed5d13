"""Explanations as shaded words, for a terminal and as a page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from absa.records import Record
from absa.reporting import pages
from kgembed.common import console

_STRONGEST = 3  # words of a view whose weights are printed
_SHADES = (231, 230, 229, 228, 227, 226, 220, 214, 208)  # of a 256-colour terminal, white to orange


def _entity_name(entity: Mapping[str, Any]) -> str:
    return entity["id"] if entity["label"] in (None, entity["id"]) else f"{entity['id']} ({entity['label']})"


def _shaded(weighted: Sequence[tuple[str, float]]) -> str:
    """The strongest words carry their weights too, so that the row still tells them without colour."""
    ranked = sorted(range(len(weighted)), key=lambda at: -weighted[at][1])
    top = max([1e-9, *(weight for _, weight in weighted)])
    return " ".join(
        click.style(
            console.printable(word)
            + (f"({weight:.2f})" if at in ranked[:_STRONGEST] and weight >= max(0.005, top / 4) else ""),
            fg=16,
            bg=_SHADES[round(max(0, weight) / top * (len(_SHADES) - 1))],
        )
        for at, (word, weight) in enumerate(weighted)
    )


def _graph_row(aspect: Record) -> str:
    graph = aspect["graph"]
    said = [
        f"{word} is near {', '.join(near)}." if near else f"{word} is not in the graph."
        for word, near in graph["near"].items()
    ]
    move = f"Without the graph, {aspect['polarity']} goes from {graph['with']:.3f} to {graph['without']:.3f}."
    return " ".join([*said, move])


def terminal_lines(record: Record, with_attention: bool) -> Iterator[str]:
    yield console.printable(record["text"])
    if "unsupported_language" in record:
        yield console.printable(f"  The model cannot read its language: {record['unsupported_language']}.")
    elif not record["aspects"] and not record.get("opinions"):
        yield "  It has no aspects or opinions." if "opinions" in record else "  It has no aspects."
    for one in record.get("opinions", ()):
        about = f", on {one['aspect']['term']}" if one["aspect"] else ""
        line = f'"{one["phrase"]}": {one["polarity"]} ({one["confidence"]:.2f}), {one["topic"]}{about}'
        yield "  " + console.printable(line)
    for aspect in record["aspects"]:
        gold = f"; gold: {aspect['gold']}" if "gold" in aspect else ""
        heading = f"{aspect['term']}: {aspect['polarity']} ({aspect['confidence']:.2f}{gold})"
        yield "\n  " + click.style(console.printable(heading), bold=True)
        yield f"  {'evidence':<12} {_shaded(aspect['evidence'])}"
        if aspect["graph"]:
            yield f"  {'graph':<12} " + console.printable(_graph_row(aspect))
        if description := aspect["description"]:
            source = description["entity"] or "no entity, so the aspect's own text"
            yield f"  {'read':<12} " + console.printable(f"{source}: {description['text']}")
        if not with_attention:
            continue
        for view, weighted in aspect["attention"].items():
            yield f"  {view:<12} {_shaded(weighted)}"
        if not aspect["attention"]:
            yield "  This model has no attention to show."
        if aspect["entities"]:
            links = (
                f"{word} -> {', '.join(map(_entity_name, own))}" for word, own in aspect["entities"].items()
            )
            yield f"  {'linked':<12} " + console.printable("; ".join(links))


def page(records: Sequence[Record], with_attention: bool) -> bytes:
    helpers = {"entity_name": _entity_name, "graph_row": _graph_row}
    return pages.render("reporting/heatmaps", [], records=records, with_attention=with_attention, **helpers)
