"""From the terms that reviewers wrote to the topics that a report counts."""

import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import kgembed
from absa.data import delimited
from absa.data.reading import Reading
from absa.features.words import printable
from kgembed import InputError, store, textfiles

_DETERMINER = re.compile(r"^(?:the|an?|this|these|my|its|their|our) (?=.)")
_OVERRIDE_COLUMNS = {"term": ("term",), "topic": ("topic",)}


@dataclass(frozen=True)
class Topic:
    name: str
    terms: list[str]  # as they were written
    spellings: list[tuple[str, int, str]]  # each with its mentions and the reason that it is here, if any


def _spelling(term: str) -> str:
    words = re.sub(r"[-\u2010-\u2015]", " ", unicodedata.normalize("NFKC", printable(term)).lower()).split()
    return _DETERMINER.sub("", " ".join(words).replace("\u2019", "'")) or term


def read_overrides(path: store.PathLike) -> dict[str, str]:
    """Each term's topic. An empty one leaves the term out."""
    file = textfiles.TextFile.read(path)
    text = file.text()
    layout = delimited.Head(text).named_layout("term")
    known = textfiles.find_columns(layout.names if layout else (), _OVERRIDE_COLUMNS)
    if not layout or len(known) < len(_OVERRIDE_COLUMNS):
        raise InputError(f"{path}: --terms needs a header row with the columns term and topic.")
    overrides: dict[str, str] = {}
    for place, row in delimited.read(io.StringIO(text, newline=""), layout, file.name, Reading()).rows:
        term, topic = ("".join(row[at : at + 1]).strip() for at in known.values())
        if term and overrides.setdefault(_spelling(term), topic) != topic:
            raise InputError(f"{place}: {term!r} has another topic above. Keep one of the rows.")
    return overrides


def choose_topics(
    mentions: Mapping[str, int], overrides: Mapping[str, str], synonyms: bool, kge: store.PathLike | None
) -> list[Topic]:
    """The most mentioned first."""
    written: dict[str, list[str]] = defaultdict(list)
    for term in sorted(mentions):
        written[_spelling(term)].append(term)
    counts = Counter({spelling: sum(map(mentions.__getitem__, terms)) for spelling, terms in written.items()})
    thesaurus = kgembed.Thesaurus(kge, has_wordnet=synonyms)
    named = {_spelling(topic): topic for topic in overrides.values() if topic} | dict(overrides)

    # A plural goes with its singular, and two words go with the same letters in one.
    met = {word.replace(" ", "") for word in [*counts, *named]}
    stems = {
        spelling: next(
            (word for word in thesaurus.singulars(spelling) if word.replace(" ", "") in met), spelling
        )
        for spelling in counts
    }
    forms: dict[str, list[str]] = defaultdict(list)
    for spelling, _ in counts.most_common():
        forms[stems[spelling].replace(" ", "")].append(spelling)
    families = sorted(forms.values(), key=lambda family: -sum(map(counts.__getitem__, family)))
    chosen = {
        family[0]: topics[0]
        for family in families
        if (topics := [named[word] for word in [*map(stems.__getitem__, family), *family] if word in named])
    }
    free = {stems[family[0]]: family for family in families if family[0] not in chosen}
    sizes = {stem: sum(map(counts.__getitem__, family)) for stem, family in free.items()}
    same = {free[stem][0]: free[other][0] for stem, other in thesaurus.synonyms(sizes).items()}

    members: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
    for family in families:
        head = family[0]
        reason = "your list" if head in chosen else "synonym" if head in same else ""
        for spelling in family:
            topic = overrides.get(spelling, chosen.get(head, same.get(head, head)))
            members[topic].append((spelling, counts[spelling], reason))
    members.pop("", None)
    return [
        Topic(name, [term for spelling, *_ in own for term in written[spelling]], own)
        for name, own in sorted(members.items(), key=lambda item: -sum(count for _, count, _ in item[1]))
    ]
