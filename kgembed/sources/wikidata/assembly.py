"""From a scanned dump to the graph's files, without holding the graph in memory."""

import logging
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import regex

from kgembed.common import InputError
from kgembed.common.progress import counted
from kgembed.common.store import Json
from kgembed.common.textfiles import TextFile
from kgembed.graph.lexicon import normalise, possible_lemmas
from kgembed.sources.names import ONE_ENTITY_A_WORD
from kgembed.sources.wikidata.parsing import ALIAS, DESCRIPTION, LABEL, PROPERTY_LABEL

log = logging.getLogger(__name__)

_LONGEST_PHRASE = 4  # words, within a text. A line of a word list is tried whole as well.
# Chinese and Japanese have no spaces, so each character may begin a name.
_WORD = regex.compile(r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\w", regex.V1)
_PHRASES_AT_A_TIME = 500_000
_LONGEST_REDIRECT_CHAIN = 8

_TIDY = f"""
CREATE TABLE links AS
    SELECT DISTINCT coalesce(h.new, head) AS head, property, coalesce(t.new, tail) AS tail
    FROM edges LEFT JOIN redirects h ON h.old = head LEFT JOIN redirects t ON t.old = tail;
CREATE VIEW ends AS SELECT head AS id FROM links UNION ALL SELECT tail FROM links;
CREATE TABLE degrees AS SELECT id, count(*) AS degree FROM ends GROUP BY id;
CREATE TABLE texts AS
    SELECT id, kind, text, word FROM terms WHERE kind <> {ALIAS}
    QUALIFY row_number() OVER (PARTITION BY id, kind ORDER BY is_mul, text) = 1;
CREATE VIEW names AS
    SELECT id, word, text, false AS is_alias FROM texts WHERE kind = {LABEL}
    UNION ALL SELECT id, word, text, true FROM terms WHERE kind = {ALIAS};
CREATE TABLE named AS {ONE_ENTITY_A_WORD};
"""
_NUMBER = """
CREATE TABLE items AS SELECT id, (row_number() OVER (ORDER BY id) - 1)::INTEGER AS row
    FROM (SELECT DISTINCT id FROM ends);
CREATE TABLE properties AS SELECT id, (row_number() OVER (ORDER BY id) - 1)::INTEGER AS row
    FROM (SELECT DISTINCT property AS id FROM links);
"""
_FILES = {
    "triples": """
        SELECT h.row AS head, p.row AS relation, t.row AS tail, 0::TINYINT AS split
        FROM links JOIN items h ON h.id = head JOIN items t ON t.id = tail
        JOIN properties p ON p.id = property ORDER BY 1, 2, 3""",
    "entities": f"""
        SELECT 'Q' || i.id AS id, l.text AS label, NULL::VARCHAR AS pos, d.text AS description FROM items i
        LEFT JOIN (FROM texts WHERE kind = {LABEL}) l ON l.id = i.id
        LEFT JOIN (FROM texts WHERE kind = {DESCRIPTION}) d ON d.id = i.id ORDER BY row""",
    "relations": f"""
        SELECT 'P' || p.id AS id, text AS label, false AS links_words FROM properties p
        LEFT JOIN (FROM texts WHERE kind = {PROPERTY_LABEL}) l ON l.id = p.id ORDER BY row""",
    "words": """
        SELECT word, row AS entity, NULL::VARCHAR AS pos FROM named JOIN items USING (id) ORDER BY word""",
    "aliases": f"""
        SELECT DISTINCT row AS entity, text AS alias FROM terms JOIN items USING (id)
        WHERE kind = {ALIAS} ORDER BY 1, 2""",
}


def assemble(database: duckdb.DuckDBPyConnection, words: TextFile | None, hops: int, folder: Path) -> Json:
    """Write the graph's files, and return its sizes."""

    def count(table: str) -> int:
        return database.table(table).shape[0]

    for _ in range(_LONGEST_REDIRECT_CHAIN if count("redirects") else 0):
        database.execute(
            "UPDATE redirects SET new = next.new FROM redirects next WHERE next.old = redirects.new"
        )
    _run("Joining the statements", database, _TIDY.split(";")[:-1])
    if not count("links"):
        raise InputError(
            "The dump has no statement from one item to another. Give a JSON or truthy dump of Wikidata."
        )
    if not database.sql("FROM terms WHERE NOT is_mul LIMIT 1").fetchall():
        log.warning("The dump has no names in this --language. Check its code.")
    if words:
        database.execute("CREATE TABLE phrases (word VARCHAR)")
        for phrases in _phrases(words.text()):
            database.from_arrow(pa.table({"word": pa.array(phrases, pa.string())})).insert_into("phrases")
        database.execute("CREATE TABLE kept AS SELECT DISTINCT id FROM named SEMI JOIN phrases USING (word)")
        log.info("The words name %s items.", f"{count('kept'):,}")
        for _ in range(hops):
            database.execute(
                "INSERT INTO kept SELECT tail FROM links SEMI JOIN kept ON id = head EXCEPT FROM kept"
            )
        database.execute(
            "CREATE OR REPLACE TABLE links AS "
            "FROM links SEMI JOIN kept h ON h.id = head SEMI JOIN kept t ON t.id = tail"
        )
        if not count("links"):
            raise InputError(
                f"No statement joins the items that {words.name} names. Give more words, or more --hops."
            )
    _run("Numbering the items", database, _NUMBER.split(";")[:-1])
    for name, query in counted("Writing the graph", _FILES.items(), "files"):
        database.sql(query).write_parquet(str(folder / f"{name}.parquet"), compression="zstd")
    return {"entities": count("items"), "relations": count("properties"), "train_triples": count("links")}


def _run(step: str, database: duckdb.DuckDBPyConnection, statements: list[str]) -> None:
    for statement in counted(step, statements, "queries"):
        database.execute(statement)


def _phrases(text: str) -> Iterator[list[str]]:
    """Every short run of words, and its possible lemmas, a bounded number at a time."""
    phrases: set[str] = set()

    def with_lemmas() -> list[str]:
        return [*phrases, *(lemma for phrase in phrases for lemma in possible_lemmas(phrase))]

    for line in map(normalise, text.splitlines()):
        spans = [word.span() for word in _WORD.finditer(line)]
        phrases.add(line[:400])  # Wikidata allows no longer name
        for at, (start, _) in enumerate(spans):
            phrases.update(line[start:end] for _, end in spans[at : at + _LONGEST_PHRASE])
            if len(phrases) >= _PHRASES_AT_A_TIME:
                yield with_lemmas()
                phrases.clear()
    yield with_lemmas()
