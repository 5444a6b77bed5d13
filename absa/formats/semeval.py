"""SemEval 2014, 2015 and 2016 XML, and MAMS, which has the 2014 layout."""

import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from absa.formats.locating import make_review, parse_offset
from absa.formats.reading import DEEPEST
from absa.records import Aspect, Opinion, Record, Review, one_per_span
from kgembed.common import InputError, textfiles

_OPINIONS = ("Opinion", "aspectCategory")


def is_xml(head: str, is_expected: bool) -> bool:
    """A raw review may open with a tag too. XML may be in UTF-16 without being told so."""
    head = head.replace("\0", "").lstrip("\ufffd \t\r\n")
    has_sentences = head.startswith("<") and re.search(r"<sentence\b[^<>]*>\s*<text>|<sentences\b", head)
    return bool(has_sentences or (is_expected and re.match(r"<(\?xml|!|sentence)", head)))


def read(file: textfiles.TextFile) -> list[Review]:
    root, lines = _parse(file)
    sentences = list(root.iter("sentence"))
    if not sentences:
        raise InputError(f"{file.name}: it has no <sentence> elements. Give a SemEval or MAMS file.")
    has_opinions = any(element.tag in _OPINIONS for element in root.iter())
    return [_review(sentence, file.name, lines, has_opinions) for sentence in sentences]


def _parse(file: textfiles.TextFile) -> tuple[Element, dict[Element, int]]:
    """The tree, and each element's line, which ElementTree's own parser does not keep."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    lines: dict[Element, int] = {}

    unclosed: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        unclosed.append(tag)
        if len(unclosed) > DEEPEST:
            place = f"{file.name}:{parser.CurrentLineNumber}"
            raise InputError(f"{place}: elements are nested over {DEEPEST} deep. Close each one.")
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

    def refuse_entity(name: str, *_: object) -> None:
        raise InputError(
            f"{file.name}:{parser.CurrentLineNumber}: XML entities are not expanded. Write {name} out."
        )

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: builder.end(unclosed.pop())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(file.content if file.encoding in (None, textfiles.UTF8) else file.text(), True)
    except expat.ExpatError as error:
        fault = expat.errors.messages[error.code]
        raise InputError(
            f"{file.name}:{error.lineno}: broken XML ({fault}). Mend it, or fetch it again."
        ) from error
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"{file.name}:1: its declared encoding cannot be read. Save it as UTF-8.") from error
    return builder.close(), lines


def _review(sentence: Element, name: str, lines: dict[Element, int], has_opinions: bool) -> Review:
    place = f"{name}:{lines[sentence]}"
    text = sentence.findtext("text")
    if text is None:
        raise InputError(f"{place}: this <sentence> has no <text>. Add it, or remove the sentence.")

    aspects = one_per_span(
        _aspect(element, f"{name}:{lines[element]}")
        for element in (*sentence.iter("aspectTerm"), *sentence.iter("Opinion"))
        if element.tag != "Opinion" or element.get("target", "NULL") != "NULL"  # an opinion without a span
    )
    extra: Record = {"id": sentence.get("id")} if "id" in sentence.attrib else {}
    if sentence.get("OutOfScope", "").lower() == "true":  # its aspects were not marked
        extra["exhaustive"] = False
    # These layouts mark no phrases. Their opinions have a category, and maybe a target.
    opinions = [_opinion(one, f"{name}:{lines[one]}") for one in sentence.iter() if one.tag in _OPINIONS]
    return make_review(text, aspects, extra, place, opinions if has_opinions else None)


def _opinion(element: Element, place: str) -> Opinion:
    aspect = _aspect(element, place) if element.get("target", "NULL") != "NULL" else None
    return Opinion(
        polarity=element.get("polarity"), topic=element.get("category"), aspect=aspect, place=place
    )


def _aspect(element: Element, place: str) -> Aspect:
    start, end = (parse_offset(element.get(side), place) for side in ("from", "to"))
    return Aspect(
        element.get("term") or element.get("target", ""), start, end, element.get("polarity"), place=place
    )
