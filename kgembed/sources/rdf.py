"""RDF in any syntax. Statements between resources are edges; literals give names and descriptions."""

import io
import logging
import re
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyoxigraph

from kgembed.common import InputError, progress
from kgembed.common.textfiles import HEAD, UTF8, TextFile, suffix_of
from kgembed.sources.source import RDF_ENDINGS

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

_OPENINGS = {
    "turtle": re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+#[^\n]*+\n)*+\s*+(@?prefix\s+[\w.-]*:\s*<|@base\s+<)"),
    "rdfxml": re.compile(rb"(\xef\xbb\xbf)?\s*+<(\?xml|!DOCTYPE|rdf:RDF)"),
    "ntriples": _STATEMENT,
}
_SYNTAXES = {
    "ntriples": pyoxigraph.RdfFormat.N_TRIPLES,
    "turtle": pyoxigraph.RdfFormat.TURTLE,
    "rdfxml": pyoxigraph.RdfFormat.RDF_XML,
    "nquads": pyoxigraph.RdfFormat.N_QUADS,
    "trig": pyoxigraph.RdfFormat.TRIG,
    "n3": pyoxigraph.RdfFormat.N3,
    "jsonld": pyoxigraph.RdfFormat.JSON_LD,
}
_MARK = b"\xef\xbb\xbf"  # of the byte order
_LONGEST_ENTITY = 500  # characters of an XML entity; ontologies use them for namespaces

Texts = dict[str, dict[str, list[str]]]  # by kind, then by id


def find_syntax(file: TextFile) -> str | None:
    """By --input-format, else by the name's ending, else by how the file opens. None for a table."""
    named = file.format or RDF_ENDINGS.get(suffix_of(file.name))
    if file.format or named not in (None, "rdfxml"):  # an .owl file may be Turtle
        return named if named in _SYNTAXES else None
    return next((name for name, opening in _OPENINGS.items() if opening.match(file.content[:HEAD])), named)


def parse(
    content: bytes | IO[bytes], name: str, first_line: int = 1, syntax: str = "ntriples"
) -> Iterator[Any]:
    form = _SYNTAXES[syntax]
    content = content.removeprefix(_MARK) if isinstance(content, bytes) else content
    try:
        # Lenient, because real dumps have IRIs that a validator refuses.
        yield from pyoxigraph.parse(content, form, lenient=True)
    except SyntaxError as error:
        place = f"{name}:{first_line + error.lineno - 1}" if error.lineno else name
        cause = error.msg.partition(": ")[2] or error.msg
        raise InputError(f"{place}: this is not {form.name} ({cause}). Mend or remove that part.") from error


def _require_plain_xml(content: bytes, name: str) -> None:
    """The parser expands entities without a bound, and reads OWL's own XML as if it were RDF."""
    if re.search(rb"<Ontology\s[^>]*\bontologyIRI=", content[:HEAD]):
        raise InputError(f"{name}: this is OWL/XML, which is not RDF. Save it as RDF/XML or Turtle.")
    sizes: dict[bytes, int] = {}
    for entity, _, value in re.findall(rb"""(?s)!ENTITY[\s%]*+(\S++)\s*+(["'])(.*?)\2""", content):
        sizes[entity] = len(value) + sum(sizes.get(inner, 0) for inner in re.findall(rb"&([^;&]+);", value))
        if sizes[entity] > _LONGEST_ENTITY:
            raise InputError(f"{name}: an XML entity has over {_LONGEST_ENTITY} characters. Write it out.")


def read_rows(file: TextFile, syntax: str, texts: Texts, blank_nodes: dict[Any, str]) -> pa.Table:
    """The edges, as three columns of strings. English and untagged texts are added to `texts`."""
    name, content = file.name, file.content
    if file.encoding not in (None, UTF8) or syntax == "rdfxml":
        content = re.sub(rb"\A\s*<\?xml[^>]*>", b"", file.text().encode())  # it may name the old encoding
    if syntax == "rdfxml":
        _require_plain_xml(content, name)
    log.info("%s: read as %s.", name, _SYNTAXES[syntax].name)

    def identify(node: Any) -> str:
        if isinstance(node, pyoxigraph.NamedNode):
            return node.value
        # Other syntaxes have nodes without names, which the parser numbers at random.
        return str(node) if syntax == "ntriples" else blank_nodes.setdefault(node, f"_:b{len(blank_nodes)}")

    def statements() -> Iterator[Any]:
        with progress.reading(
            f"Parsing {name}", io.BytesIO(content.removeprefix(_MARK)), len(content)
        ) as stream:
            yield from parse(stream, name, syntax=syntax)

    heads, relations, tails = [], [], []
    literals = 0
    for quad in statements():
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
