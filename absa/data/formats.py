"""Telling a file's format from its content, whatever it is named."""

import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from io import BytesIO
from itertools import chain
from pathlib import Path

from absa.data import huliu, jsonl, semeval, table, three_line, tokenised
from absa.data.records import Review
from kgembed import InputError, store, textfiles

_JSON_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\{[ \t]*[^\s]")
_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*<")


def read_file(file: textfiles.TextFile) -> list[Review]:
    if _JSON_LINE.match(file.content):
        return list(jsonl.read_lines(BytesIO(file.content), file.name))
    if file.content.startswith(b"PK\x03\x04"):
        return huliu.read_archive(file)
    lines = [
        line for line in textfiles.head_lines(file.content[:100_000].decode(errors="ignore")) if line.strip()
    ]
    if lines and three_line.MARKER in lines[0] and not lines[0].lstrip().startswith(("<?xml", "[{")):
        return three_line.read(file)
    if lines and "####" in lines[0] and tokenised.ASTE_LINE.match(lines[0]):
        return tokenised.read_aste(file)
    if lines and tokenised.PYABSA_LINE.fullmatch(lines[0]) and len(lines[0].split()) == 3:
        return tokenised.read_pyabsa(file)
    if _XML.match(file.content):
        return semeval.read(file)
    text = file.text()
    if not text.strip():
        return []
    if re.match(r'\s*(\{|\[\s*["{\]])', text):
        return jsonl.read_list(file)
    if header := table.find_header(text):
        return table.read(file, header)
    if any(re.match(r"(.*[\]}][ ,]*)?##(?!#)", line) for line in lines):
        return huliu.read(file)
    if 2 * sum(any(map(tokenised.KGAN_MARK.fullmatch, line.split())) for line in lines) >= max(1, len(lines)):
        return tokenised.read_kgan(file)
    raise InputError(
        f"{file.name}: the format is not one that absa reads. A CSV file needs a header row with the columns "
        f"text, aspect and, for training, polarity; this file starts with {text.strip()[:60]!r}. "
        "Also read: JSON Lines records, SemEval and MAMS XML, three-line $T$ files, Hu and Liu's reviews, "
        "and the files of ARTS, KGAN, ASTE, DualGCN, PyABSA and SetFit."
    )


def stream_file(path: store.PathLike) -> Iterator[Review]:
    """As `read_file`, but JSON Lines are read as they are needed. `-` is standard input."""
    name = "stdin" if path == "-" else str(path)
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream:
        first = stream.readline()
        if _JSON_LINE.match(first):
            yield from jsonl.read_lines(chain([first], stream), name)
        else:
            yield from read_file(textfiles.TextFile(name, first + stream.read()))
