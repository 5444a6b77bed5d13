"""Predicting for a report. Answers are kept by a hash of the review, and hold none of its words."""

import hashlib
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from itertools import batched

import msgspec

from absa.config.storage import user_cache
from absa.records import Review
from absa.reporting.mentions import Found, found_in
from absa.training import starter
from kgembed.common import InputError, store
from kgembed.common.progress import progress

log = logging.getLogger(__name__)

Answer = tuple[list[Found], str | None]  # and the language, if the model cannot read it

_VERSION = 1  # raise it when a model's answers, or `Found`, change
_BLOCK = 500  # reviews; a killed run loses no more


def _key(review: Review) -> bytes:
    named = None if review.aspects is None else [aspect.span for aspect in review.aspects]
    return hashlib.blake2b(f"{named}{review.text}".encode(errors="surrogatepass"), digest_size=16).digest()


@dataclass(frozen=True)
class Answerer:
    model: store.PathLike
    topics: Mapping[str, Sequence[str]] | None
    device: str
    any_language: bool

    def _open_kept(self) -> sqlite3.Connection:
        model = starter.open_model(self.model).as_input("").sha256
        identity = [model, self.topics, self.any_language, version("kgembed-absa"), _VERSION]
        path = user_cache() / "answers" / f"{store.hash_json(identity)[:16]}.sqlite"
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        kept = sqlite3.connect(path, timeout=600)
        try:
            kept.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer BLOB)")
        except sqlite3.DatabaseError as error:
            kept.close()
            raise InputError(f"The kept answers in {path} cannot be read ({error}). Delete it.") from error
        return kept

    def __call__(self, reviews: Mapping[int, Review]) -> Iterator[tuple[int, Answer]]:
        """Each review's number and answer, in any order. Copies of a review are predicted once."""
        decode = msgspec.msgpack.Decoder(Answer).decode
        missing: dict[bytes, list[int]] = defaultdict(list)
        with closing(self._open_kept()) as kept:
            for at, review in reviews.items():
                key = _key(review)
                if row := kept.execute("SELECT answer FROM answers WHERE key = ?", (key,)).fetchone():
                    yield at, decode(row[0])
                else:
                    missing[key].append(at)
            if not missing:
                return
            if known := len(reviews) - sum(map(len, missing.values())):
                log.info("The answers to %s reviews are kept from an earlier run.", f"{known:,}")

            from absa.inference.prediction import load

            model = load(self.model, topics=self.topics, device=self.device, any_language=self.any_language)
            log.info("Predicting %s reviews.", f"{len(missing):,}")
            with progress("Predicting", len(missing), "reviews") as advance:
                for keys in batched(missing, _BLOCK):
                    answered = model.stream((reviews[missing[key][0]] for key in keys), is_urgent=False)
                    answers = [(found_in(review), review.unsupported_language) for review in answered]
                    with kept:
                        rows = zip(keys, map(msgspec.msgpack.encode, answers), strict=True)
                        kept.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)
                    advance(len(keys))
                    for key, (found, language) in zip(keys, answers, strict=True):
                        yield from ((at, (list(found), language)) for at in missing[key])
