"""Where the sentences of a review start. Rules do it, for a parser would take longer than the encoder."""

import re

_LINE_TAG = re.compile(r"</?(?:br|p|div|li|ul|ol|tr|h\d)\b[^<>]{0,500}>", re.IGNORECASE)
_NOT_PROSE = re.compile(
    r"</?(?:a|b|i|u|em|strong|span|font|img)(?:\s+\w+=[^<>]{0,500})?>|&nbsp;"
    r"""|\b(?:https?://|www\.)[^\s<>"]*[^\s<>".,!?)]""",
    re.IGNORECASE,
)
_ABBREVIATIONS = "mr mrs ms dr st vs etc approx esp oz lb lbs ft pkg inc".split()  # noqa: SIM905
_NOT_SHORTENED = "".join(rf"(?<!\b{word})" for word in [*_ABBREVIATIONS, r"[a-z]\.[a-z]"])
_END = re.compile(
    rf"""(?: [!?] | (?=\.)(?<!\.)(?i:{_NOT_SHORTENED})\. ) ["'\u201d\u2019)\]]{{0,3}} \s
       | (?<=[a-z]{{2}}) [.!?] (?=[A-Z][a-z\ ])  # the space was left out
       | (?<![a-z,]) \n | \n (?![a-z])  # unless the line was only wrapped
    """,
    re.VERBOSE,
)


def prose(text: str) -> str:
    """The text, of the same length, with markup and links blanked out."""
    text = _LINE_TAG.sub(lambda tag: "\n" * len(tag[0]), text.replace("&quot;", '  "   '))
    return _NOT_PROSE.sub(lambda markup: " " * len(markup[0]), text)


def sentence_starts(text: str) -> list[int]:
    """Of all sentences but the first. White space may follow each."""
    return [match.end() for match in _END.finditer(text)]
