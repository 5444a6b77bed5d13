"""How the starter is made: WordNet's vectors, then `absa fit` on MAMS and on Hu and Liu's reviews."""

import logging
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import kgembed
from absa.datasets import Dataset, open_dataset
from absa.datasets.completion import complete
from absa.models import hub
from absa.records import Review
from absa.text.pipelines import PARSER
from absa.training.job import Job
from absa.training.options import check_options
from absa.training.starter import clauses, patterns
from absa.training.starter.semeval_sentences import IN_SEMEVAL
from absa.training.storing import store_model
from kgembed.common import resources, store

log = logging.getLogger(__name__)

ENCODER = "intfloat/e5-small-v2"
_OPTIONS: store.Json = {
    "views": "context,knowledge",
    "attention": "published",
    "by_sentence": True,
    "layers": 9,
    "epochs": 3,
    "neutral_weight": 0.4,
}
_VECTOR_WIDTH = 64  # they are read at every start
HELD_OUT_PRODUCTS = ("Diaper_Champ", "Hitachi_router", "Nokia_6610")


def _derived(source: Dataset, name: str, derive: Callable[[list[Review]], list[Review]]) -> Dataset:
    inputs = [replace(item, name=f"{item.name}, {name}") for item in source.inputs]
    return replace(source, inputs=inputs, read=lambda: derive(source.read()))


def mams(part: str, role: str = "data") -> Dataset:
    def unshared(reviews: list[Review]) -> list[Review]:
        kept = [review for at, review in enumerate(reviews) if at not in IN_SEMEVAL[part]]
        return clauses.vary(kept) if role == "data" else kept

    return _derived(open_dataset(f"mams-{part}", role), "without SemEval's sentences", unshared)


def huliu(role: str = "data") -> Dataset:
    def own(reviews: list[Review]) -> list[Review]:
        kept = [review for review in reviews if (review.extra["product"] in HELD_OUT_PRODUCTS) == is_held_out]
        if is_held_out:
            return kept
        completed = complete(kept)
        terms = [aspect.term for review in completed for aspect in review.aspects or () if aspect.is_example]
        return completed + patterns.sentences(terms)

    is_held_out = role == "valid"
    return _derived(open_dataset("huliu", role), "three products" if is_held_out else "completed", own)


def build(path: Path, device: str) -> None:
    log.warning("Building the starter model. This is done once, and takes up to 20 minutes on two cores.")
    # All that is fetched comes first, so that a missing network costs no training.
    data, valid = [mams("train"), huliu()], [mams("valid", "valid"), huliu("valid")]
    hub.find_encoder(ENCODER)
    resources.install([resources.WORDNET], [PARSER])
    vectors = path.with_name(f"{path.name}-vectors")
    if not store.is_artifact(vectors):
        kgembed.train("wordnet", model="distmult", dim=_VECTOR_WIDTH, device=device, out=vectors)
    options = check_options(_OPTIONS | {"encoder": ENCODER, "device": device})
    store_model(Job.plan(options, {"data": data, "valid": valid}, vectors), onnx=True, out=path, force=True)
    shutil.rmtree(vectors)
    log.info("The starter is in %s", path)
