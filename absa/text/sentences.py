"""A review's prose, and where its sentences start. Rules do it, for a parser is slower than the encoder."""

import html
import re

EMAIL = re.compile(r"(?<![\w.+%'-])[\w.+%'-]{1,64}+@[\w-]++(?:\.[\w-]++)++")
_ENTITY = re.compile(r"&(?:amp;){0,3}(?:[a-zA-Z][a-zA-Z\d]{1,31}|#\d{1,7}|#[xX][\da-fA-F]{1,6});")
# A tag's name stands alone or before attributes, so "<3" and "a <b and c> d" are prose.
_MARKUP = re.compile(
    r"""<!--(?:(?!<!--).)*?--> | <(script|style)\b(?:(?!<\1).)*?</\1\s*> | <!doctype[^<>]*+>
      | </?(?P<name>[a-z][\w:-]*+) (?: \s*+/? | \s[^<>=]*+= (?:[^<>"]++|"[^"<]*+"|")*+ ) >""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_BLOCK = re.compile(r"(?i)br|hr|p|div|li|[uod]l|d[dt]|t[rdh]|table|h\d|blockquote|section|article|pre|title")
_LINK = re.compile(r"""\b(?:https?://|www\.)[^\s<>"]*[^\s<>".,!?)]|[\u200b\ufeff]""", re.IGNORECASE)
_ESCAPE = re.compile(r"\b[A-Z]:\\\S+|\\{1,2}([nrt])")  # a Windows path has none
_ABBREVIATIONS = "mr mrs ms dr st vs etc approx esp oz lb lbs ft pkg inc".split()  # noqa: SIM905
_NOT_SHORTENED = "".join(rf"(?<!\b{word})" for word in [*_ABBREVIATIONS, r"[a-z]\.[a-z]"])
_END = re.compile(
    rf"""(?=[^\w\ ,'-]) (?:  # most characters are ruled out at once
         (?: [!?] | (?=\.)(?<!\.)(?i:{_NOT_SHORTENED})\. ) ["'\u201d\u2019)\]]{{0,3}} \s
       | (?<=[a-z]{{2}}) [.!?] (?=[A-Z][a-z\ ])  # the space was left out
       # The full stops, question marks and exclamation marks of other scripts need no space after them.
       | [\u3002\uff01\uff1f\uff61\u0964\u0965\u061f\u06d4\u1362\u104b\u17d4]++
         [\u201d\u300d\u300f\uff09]{{0,3}}
       | (?<=[\u3040-\u9fff]) [!?]++ (?=[\u3040-\u9fff])
       | [\n\r\v\f\x85\u2028\u2029]
    )""",
    re.VERBOSE,
)


def unescape(text: str) -> tuple[str, list[int] | range]:
    """The text with its HTML entities as letters, and where each of its characters, and its end, was."""
    if "&" not in text or not _ENTITY.search(text):
        return text, range(len(text) + 1)
    parts, places, done = [], list[int](), 0
    for entity in _ENTITY.finditer(text):
        letters = html.unescape(re.sub("^&(amp;)*(?=.)", "&", entity[0]))
        if ";" not in letters[1:]:  # else it is no entity
            parts += [text[done : entity.start()], letters]
            places += [*range(done, entity.start()), *[entity.start()] * len(letters)]
            done = entity.end()
    return "".join(parts) + text[done:], [*places, *range(done, len(text) + 1)]


def without_markup(text: str) -> str:
    """The text, of the same length, without tags, and with real line breaks."""
    if "<" in text:
        text = _MARKUP.sub(
            lambda tag: ("\n" if _BLOCK.fullmatch(tag["name"] or "") else " ") * len(tag[0]), text
        )
    if "\\" in text:
        text = _ESCAPE.sub(
            lambda mark: (" " if mark[1] == "t" else "\n") * len(mark[0]) if mark[1] else mark[0], text
        )
    return text


def prose(text: str) -> str:
    """The text, of the same length, without markup, links and addresses."""
    text = without_markup(text)
    for pattern in (_LINK, EMAIL)[: 1 + ("@" in text)]:
        text = pattern.sub(lambda found: " " * len(found[0]), text)
    return text


def sentence_starts(text: str) -> list[int]:
    """Of all sentences but the first. White space may follow each."""
    return [match.end() for match in _END.finditer(text)]
