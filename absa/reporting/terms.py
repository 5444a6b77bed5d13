"""From the terms that reviewers wrote to the aspects that a report counts."""

import io
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import kgembed
from absa.text.sentences import unescape
from absa.text.words import printable
from kgembed.common import InputError, resources, store, tables, textfiles

log = logging.getLogger(__name__)

_DETERMINER = re.compile(r"^(?:the|an?|this|these|my|its|their|our) (?=.)")
_OVERRIDE_COLUMNS = {"term": ("term",), "topic": ("topic",)}


@dataclass(frozen=True)
class TermRules:
    overrides: Mapping[str, str]
    synonyms: bool
    kge: store.PathLike | None


@dataclass(frozen=True)
class Term:
    name: str
    written: list[str]
    spellings: list[tuple[str, int, str]]  # each with its mentions and the reason that it is here, if any
    is_listed: bool  # as a topic, by --terms

    @property
    def is_joined(self) -> bool:
        return len(self.spellings) > 1 or self.is_listed


def _spelling(term: str) -> str:
    text = unicodedata.normalize("NFKC", unescape(printable(term))[0]).lower().replace("\u2019", "'")
    text = re.sub(r"[\u2010-\u2015]", "-", _DETERMINER.sub("", " ".join(text.split())))
    return " ".join(re.sub(r"(?<!^[a-z])-", " ", text).split()) or term  # "a-line" has no article


def _squeezed(spelling: str) -> str:
    return spelling.replace(" ", "").replace("-", "")


def read_overrides(path: store.PathLike) -> dict[str, str]:
    """Each term's topic. An empty one leaves the term out."""
    file = textfiles.TextFile.read(path)
    text = file.text()
    layout = tables.find_layout(text, lambda row: len(tables.find_columns(row, _OVERRIDE_COLUMNS)) > 1)
    known = tables.find_columns(layout.first_row if layout else (), _OVERRIDE_COLUMNS)
    if not layout or len(known) < len(_OVERRIDE_COLUMNS):
        raise InputError(f"{path}: --terms needs a header row with the columns term and topic.")
    overrides: dict[str, str] = {}
    for line, row in islice(tables.read_rows(io.StringIO(text, newline=""), layout, file.name), 1, None):
        term, topic = ("".join(row[at : at + 1]).strip() for at in known.values())
        if term and overrides.setdefault(_spelling(term), topic) != topic:
            raise InputError(f"{path}:{line}: {term!r} has another topic above. Keep one of the rows.")
    return overrides


def group_terms(mentions: Mapping[str, int], rules: TermRules) -> list[Term]:
    """The most mentioned first."""
    written: dict[str, list[str]] = defaultdict(list)
    for term in sorted(mentions):
        written[_spelling(term)].append(term)
    counts = Counter({spelling: sum(map(mentions.__getitem__, terms)) for spelling, terms in written.items()})
    overrides, has_wordnet = rules.overrides, rules.synonyms and resources.has_corpus(resources.WORDNET)
    if rules.synonyms and not has_wordnet:
        log.info("Synonyms are not joined, for WordNet is not installed. `kgembed setup` fetches it.")
    thesaurus = kgembed.Thesaurus(rules.kge, has_wordnet)
    named = {_spelling(topic): topic for topic in overrides.values() if topic} | dict(overrides)

    # A plural goes with its singular, and two words go with the same letters in one.
    met = {_squeezed(word) for word in [*counts, *named]}
    stems = {
        spelling: next((word for word in thesaurus.singulars(spelling) if _squeezed(word) in met), spelling)
        for spelling in counts
    }
    forms: dict[str, list[str]] = defaultdict(list)
    for spelling, _ in counts.most_common():
        forms[_squeezed(stems[spelling])].append(spelling)
    families = sorted(forms.values(), key=lambda family: -sum(map(counts.__getitem__, family)))
    chosen = {
        family[0]: topics[0]
        for family in families
        if (topics := [named[word] for word in [*map(stems.__getitem__, family), *family] if word in named])
    }
    # A term that is its own topic is kept apart. Any other takes its synonyms along.
    apart = {term for term, topic in overrides.items() if term == _spelling(topic)}
    free = {stems[family[0]]: family for family in families if apart.isdisjoint([stems[family[0]], *family])}
    sizes = {stem: sum(map(counts.__getitem__, family)) for stem, family in free.items()}
    same = {free[stem][0]: free[other][0] for stem, other in thesaurus.synonyms(sizes).items()}

    taken = {same[head]: topic for head, topic in reversed(chosen.items()) if head in same} | chosen

    members: dict[str, list[tuple[str, int, str]]] = defaultdict(list)
    for family in families:
        head = family[0]
        leader = same.get(head, head)
        reason = "your list" if head in chosen else "synonym" if head in same or head in taken else ""
        for spelling in family:
            topic = overrides.get(spelling, chosen.get(head, taken.get(leader, leader)))
            members[topic].append((spelling, counts[spelling], reason))
    members.pop("", None)
    listed = set(overrides.values())
    return [
        Term(name, [term for spelling, *_ in own for term in written[spelling]], own, name in listed)
        for name, own in sorted(members.items(), key=lambda item: -sum(count for _, count, _ in item[1]))
    ]
