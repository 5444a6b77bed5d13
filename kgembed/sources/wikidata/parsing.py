"""One block of a JSON or truthy N-Triples dump, as tables. Items and properties are their numbers."""

import io
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from kgembed.common import InputError
from kgembed.graph.lexicon import normalise
from kgembed.sources import rdf

LABEL, ALIAS, DESCRIPTION, PROPERTY_LABEL = range(4)


@dataclass
class _Rows:
    edges: list[tuple[int, int, int]] = field(default_factory=list)  # head, property, tail
    redirects: list[tuple[int, int]] = field(default_factory=list)  # old, new
    terms: list[tuple[int, int, bool, str, str | None]] = field(default_factory=list)

    def add_term(self, number: int, kind: int, is_mul: bool, text: str) -> None:
        self.terms.append((number, kind, is_mul, text, normalise(text) if kind in (LABEL, ALIAS) else None))


def parse_block(
    path: Path, is_json: bool, name: str, first_line: int, language: str = "en"
) -> dict[str, list[tuple[Any, ...]]]:
    """Parse the block in this file, and delete the file. Each table comes as its columns."""
    block = path.read_bytes()
    path.unlink()
    rows = (_parse_json if is_json else _parse_truthy)(block, name, first_line, language)
    return {table: list(zip(*content, strict=True)) for table, content in vars(rows).items() if content}


# Only these fields are decoded; all the others are skipped in C. An empty map may be written [].
class _Text(msgspec.Struct, gc=False):
    value: str


class _Target(msgspec.Struct, gc=False, rename="kebab"):
    entity_type: str = ""
    numeric_id: int | None = None  # old values have no id
    id: str = ""


class _Value(msgspec.Struct, gc=False):
    value: _Target | str


class _Snak(msgspec.Struct, gc=False):
    datavalue: _Value | None = None  # only a snak of type "value" has one


class _Statement(msgspec.Struct, gc=False):
    mainsnak: _Snak
    rank: str = "normal"


class _Entity[Texts, Aliases](msgspec.Struct, gc=False):
    id: str
    labels: Texts | tuple[()] = ()
    descriptions: Texts | tuple[()] = ()
    aliases: Aliases | tuple[()] = ()
    claims: dict[str, list[_Statement]] | tuple[()] = ()


@cache
def _decoder(language: str) -> msgspec.json.Decoder[Any]:
    """Of the texts, it keeps that language's as `own`, and `mul`, which holds in all languages."""

    def two(kind: Any, default: object) -> Any:
        fields = [(name, kind, default) for name in ("own", "mul")]
        return msgspec.defstruct("Texts", fields, rename={"own": language}, gc=False)

    entity: Any = _Entity
    return msgspec.json.Decoder(entity[two(_Text | None, None), two(tuple[_Text, ...], ())])


def _parse_json(block: bytes, name: str, first_line: int, language: str) -> _Rows:
    rows, decoder = _Rows(), _decoder(language)
    for line_number, line in enumerate(io.BytesIO(block), start=first_line):
        if record := line.strip(b"[], \t\r\n\xef\xbb\xbf"):
            try:
                _add_entity(decoder.decode(record), rows)
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                raise InputError(
                    f"{name}:{line_number}: this is not a Wikidata entity ({error}). A dump has one a line."
                ) from error
    return rows


def _number(identifier: str) -> int:
    if not (identifier[1:].isdecimal() and len(identifier) < 18):
        raise ValueError(f"{identifier[:30]!r} is not an id")
    return int(identifier[1:])


def _add_entity(entity: _Entity[Any, Any], rows: _Rows) -> None:
    if not entity.id.startswith(("Q", "P")):
        return
    number, is_item = _number(entity.id), entity.id[0] == "Q"
    kinds: dict[int, Any] = (
        {LABEL: entity.labels, DESCRIPTION: entity.descriptions}
        if is_item
        else {PROPERTY_LABEL: entity.labels}
    )
    for kind, texts in kinds.items():
        if texts and (text := texts.own or texts.mul):
            rows.add_term(number, kind, texts.own is None, text.value)
    if not is_item:
        return
    if entity.aliases:
        for alias in entity.aliases.own + entity.aliases.mul:
            rows.add_term(number, ALIAS, False, alias.value)
    for claim, statements in (entity.claims or {}).items():
        first = statements and statements[0].mainsnak.datavalue
        if first and type(first.value) is str:  # a property has one type, and most hold other sites' ids
            continue
        ranks = [statement.rank for statement in statements]
        best = "preferred" if "preferred" in ranks else "normal"
        for statement in statements:
            target = statement.mainsnak.datavalue and statement.mainsnak.datavalue.value
            if type(target) is _Target and target.entity_type == "item" and statement.rank == best:
                rows.edges.append((number, _number(claim), target.numeric_id or _number(target.id)))


_ENTITY_IRI = rb"<https?://www\.wikidata\.org/entity/"
_TERM_KINDS = {rdf.LABEL: LABEL, rdf.ALIAS: ALIAS, rdf.DESCRIPTION: DESCRIPTION}
# Most lines are other languages and other values. A pattern picks ours, and only literals need the parser.
_LINK = re.compile(
    rb"\n%bQ(\d{1,16})> <https?://www\.(?:wikidata\.org/prop/direct/P(\d{1,16})|w3\.org/2002/07/owl#sameAs)> "
    rb"%bQ(\d{1,16})>" % (_ENTITY_IRI, _ENTITY_IRI)
)
_TERM = re.compile(
    rb"%b[QP]\d{1,16}> <(?:%b)> " % (_ENTITY_IRI, b"|".join(re.escape(iri.encode()) for iri in _TERM_KINDS))
)


def _parse_truthy(block: bytes, name: str, first_line: int, language: str) -> _Rows:
    rows = _Rows()
    if not block.endswith(b" .\n") or block.count(b" .\n") != block.count(b"\n"):
        # Not as the dumps are written: let the parser find the fault, or write the lines that way.
        block = "".join(f"{quad.triple} .\n" for quad in rdf.parse(block, name, first_line)).encode()
    for head, claim, tail in _LINK.findall(b"\n" + block):
        if claim:
            rows.edges.append((int(head), int(claim), int(tail)))
        else:
            rows.redirects.append((int(head), int(tail)))

    ends = re.finditer(rb'"@(?:%b|mul) \.' % language.encode(), block)
    lines = (block[block.rfind(b"\n", 0, end.start()) + 1 : end.end()] for end in ends)
    try:
        quads = list(rdf.parse(b"\n".join(filter(_TERM.match, lines)), name))
    except InputError:
        list(rdf.parse(block, name, first_line))  # the same fault, with its line in the dump
        raise
    for quad in quads:
        identifier, kind = quad.subject.value.rpartition("/")[2], _TERM_KINDS[quad.predicate.value]
        if identifier[0] == "Q" or kind == LABEL:
            kind = kind if identifier[0] == "Q" else PROPERTY_LABEL
            rows.add_term(_number(identifier), kind, quad.object.language == "mul", quad.object.value)
    return rows
