"""Hu and Liu's product reviews: `feature[+2], other[-1][u]##sentence`, a line each."""

import re
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

from absa.formats.locating import make_review
from absa.records import CONFLICT, Aspect, Review
from kgembed.common import InputError, textfiles

# The files also have "[+]" without a strength, and braces for brackets. "[2]" has no sign, so no polarity.
TAG = re.compile(r"([^,\[\]{}]{1,80})(?:\[[a-z]+\])*[\[{]([+-])\d?[\]}]?")
_LARGEST_ARCHIVE = 1 << 30
_FIX = "Only xlsx files and Hu and Liu's archives are read as they are. Unpack others."


def share(lines: list[str]) -> float:
    """Of the lines that are sentences, titles or the header. A hashtag is not enough: some line has a tag."""
    has_tags = any(TAG.search(line.partition("##")[0][:1000]) for line in lines if "##" in line)
    return has_tags * sum("##" in line or line.startswith(("*", "[t]")) for line in lines) / len(lines)


def read(file: textfiles.TextFile) -> list[Review]:
    reviews, lines = [], textfiles.split_lines(file.text())
    filled = [line for line in lines if line.strip()]
    if filled and share(filled) < 0.5:
        raise InputError(
            f"{file.name}: most lines are not like feature[+2]##sentence. Give its --input-format."
        )
    for number, line in enumerate(lines, start=1):
        tags, separator, sentence = line.partition("##")
        if not separator or not sentence.strip():  # a header, a title, or one of a dozen mistyped lines
            continue
        polarities: dict[str, str] = {}
        for feature, sign in TAG.findall(tags):
            polarity = "positive" if sign == "+" else "negative"
            if feature.strip() and polarities.setdefault(feature.strip(), polarity) != polarity:
                polarities[feature.strip()] = CONFLICT
        aspects = [Aspect(feature, polarity=polarity) for feature, polarity in polarities.items()]
        extra = {"product": Path(file.name).stem, "exhaustive": False}
        reviews.append(make_review(sentence.strip(), aspects, extra, f"{file.name}:{number}"))
    return reviews


def unpack(file: textfiles.TextFile) -> list[textfiles.TextFile]:
    """One of the zip files in which NLTK publishes them."""
    try:
        with zipfile.ZipFile(BytesIO(file.content)) as archive:
            members = [
                item for item in archive.infolist() if re.search(r"(?i)(?<!readme)\.txt$", item.filename)
            ]
            if sum(item.file_size for item in members) > _LARGEST_ARCHIVE:
                raise InputError(f"{file.name}: it unpacks to over 1 GiB. {_FIX}")
            return [
                textfiles.TextFile(f"{file.name}/{item.filename}", archive.read(item), file.encoding)
                for item in sorted(members, key=lambda item: item.filename)
            ]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file.name}: this zip file cannot be read ({error}). {_FIX}") from error


def read_archive(file: textfiles.TextFile) -> list[Review]:
    reviews = [review for member in unpack(file) if b"]##" in member.content for review in read(member)]
    if not reviews:
        raise InputError(f"{file.name}: it is a zip file. {_FIX}")
    return reviews
