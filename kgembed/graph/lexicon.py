"""From a word as people write it to the entry that a graph has for it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

# (ending, its replacement, the part of speech that inflects so). "e" comes before "", so that
# "hated" is "hate" and not "hat".
_INFLECTIONS = (
    ("s", "", "nv"),
    ("ies", "y", "nv"),
    *((f"{stem}es", stem, "nv") for stem in ("s", "x", "z", "ch", "sh", "o")),
    ("men", "man", "n"),
    ("ied", "y", "v"),
    ("ed", "e", "v"),
    ("ed", "", "v"),
    ("ing", "e", "v"),
    ("ing", "", "v"),
    ("er", "e", "a"),
    ("er", "", "a"),
    ("est", "e", "a"),
    ("est", "", "a"),
)
_ENDINGS = tuple(ending for ending, _, _ in _INFLECTIONS)
# Shorter stems are accidents: "us" is not the plural of "u", nor "his" of "hi".
_SHORTEST_STEM = 3
# Where a graph gives no part of speech, comparatives are not undone: "corner" is not more "corn".
_ASSUMED_POS = "nv"
_WRAPPED = re.compile(r'/c/en/([^/]+).*|"(.+)"@en|<?(https?://[^>]+)>?')


def normalise(word: str) -> str:
    """The spelling under which graphs list words: lower case, single spaces, no underscores."""
    word = unicodedata.normalize("NFKC", word).lower()
    return " ".join(word.replace("_", " ").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())


def local_name(identifier: str) -> str:
    """The readable end of an IRI."""
    return "" if identifier.startswith("_:") else unquote(re.split(r"[/#]", identifier.rstrip("/#"))[-1])


def inner_name(identifier: str) -> str:
    """The words inside an English ConceptNet id, an English literal or an IRI. Empty for any other id."""
    match = _WRAPPED.fullmatch(identifier)
    return "" if not match else match[1] or match[2] or local_name(match[3])


def _lemmas(word: str) -> Iterator[tuple[str, str]]:
    if not word.endswith(_ENDINGS) or word.endswith("ss"):
        return
    for ending, replacement, pos in _INFLECTIONS:
        if word.endswith(ending):
            lemma = word.removesuffix(ending) + replacement
            if len(lemma.rpartition(" ")[2]) >= _SHORTEST_STEM:
                yield lemma, pos


def possible_lemmas(word: str) -> list[str]:
    """All that `find_entry` may try for a normalised word, in a graph without parts of speech."""
    return [lemma for lemma, pos in _lemmas(word) if set(pos) & set(_ASSUMED_POS)]


def singulars(word: str) -> list[str]:
    """What a normalised word would be the plural of, if it were a regular noun."""
    return [lemma for lemma, pos in _lemmas(word) if "n" in pos]


def find_entry(word: str, entries: Mapping[str, str | None]) -> str | None:
    """The entry for the word itself, else for its lemma. `entries` gives each one's parts of speech."""
    word = normalise(word)
    if word in entries:
        return word
    for lemma, pos in _lemmas(word):
        if lemma in entries and set(pos) & set(entries[lemma] or _ASSUMED_POS):
            return lemma
    return None
