"""General N-Triples. Statements between resources are edges; literals give names and descriptions."""

import logging
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyoxigraph

from kgembed.errors import InputError

log = logging.getLogger(__name__)

LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
ALIAS = "http://www.w3.org/2004/02/skos/core#altLabel"
DESCRIPTION = "http://schema.org/description"
_TEXTS = {
    **dict.fromkeys(
        [LABEL, "http://www.w3.org/2004/02/skos/core#prefLabel", "http://schema.org/name"], "label"
    ),
    **dict.fromkeys([DESCRIPTION, "http://www.w3.org/2000/01/rdf-schema#comment"], "description"),
    ALIAS: "alias",
}
_STATEMENT = re.compile(
    rb"""(\xef\xbb\xbf)? (\s*+\#[^\n]*+\n)*+ \s*+
    (<[^>\s]+>|_:[^\s<]+) [ \t]* <[^>\s]+> [ \t]* [<"_][^\n]*?\. [ \t]*+ (\#.*)? \r?$""",
    re.MULTILINE | re.VERBOSE,
)

Texts = dict[str, dict[str, list[str]]]  # by kind, then by id


def is_ntriples(name: str, content: bytes) -> bool:
    return bool(re.search(r"(?i)\.nt(\.gz|\.bz2)?$", name) or _STATEMENT.match(content[:1_000_000]))


def parse(content: bytes, name: str, first_line: int = 1) -> Iterator[Any]:
    try:
        # Lenient, because real dumps have IRIs that a validator refuses.
        yield from pyoxigraph.parse(
            content.removeprefix(b"\xef\xbb\xbf"), pyoxigraph.RdfFormat.N_TRIPLES, lenient=True
        )
    except SyntaxError as error:
        place, cause = first_line + (error.lineno or 1) - 1, error.msg.partition(": ")[2] or error.msg
        raise InputError(
            f"{name}:{place}: this is not N-Triples ({cause}). Mend or remove the line."
        ) from error


def local_name(identifier: str) -> str:
    """The readable end of an IRI."""
    return "" if identifier.startswith("_:") else unquote(re.split(r"[/#]", identifier.rstrip("/#"))[-1])


def read_rows(content: bytes, name: str, texts: Texts) -> pa.Table:
    """The edges, as three columns of strings. English and untagged texts are added to `texts`."""

    def identify(node: Any) -> str:
        return node.value if isinstance(node, pyoxigraph.NamedNode) else str(node)

    heads, relations, tails = [], [], []
    literals = 0
    for quad in parse(content, name):
        head, relation, tail = identify(quad.subject), quad.predicate.value, quad.object
        if not isinstance(tail, pyoxigraph.Literal):
            heads.append(head)
            relations.append(relation)
            tails.append(identify(tail))
        elif relation in _TEXTS and (tail.language or "en").partition("-")[0] in ("en", "mul"):
            texts.setdefault(_TEXTS[relation], {}).setdefault(head, []).append(tail.value)
        else:
            literals += 1
    if literals:
        log.info("%s: statements left out, because their value is a literal: %s.", name, f"{literals:,}")
    columns = {"head": heads, "relation": relations, "tail": tails}
    return pa.table({column: pa.array(values, pa.string()) for column, values in columns.items()})
