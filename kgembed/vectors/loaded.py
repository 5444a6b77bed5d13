"""Vectors in Python: they answer queries, and give frames and PyKEEN's objects."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from kgembed.common import store
from kgembed.common.errors import choose
from kgembed.graph import SPLITS, read_table
from kgembed.vectors import evaluation, picture, queries
from kgembed.vectors.table import VectorTable

if TYPE_CHECKING:
    from pandas import DataFrame
    from pykeen.datasets import Dataset
    from pykeen.triples import TriplesFactory


class Vectors(VectorTable):
    """`vectors["battery"]` is the vector of the entity with that id, else of that word."""

    # These functions take loaded vectors in the place of a path, so they are the methods too.
    neighbors = queries.neighbors
    predict = queries.predict
    score = evaluation.score
    evaluate = evaluation.evaluate
    plot = picture.plot

    def __repr__(self) -> str:
        return f"<Vectors {self.artifact.path}: {self.model}, {len(self):,} entities of width {self.dim}>"

    def to_frame(self, relations: bool = False) -> "DataFrame":
        """The vectors that `export` writes, indexed by id, with a column for each number."""
        import pandas as pd

        ids, matrix = self.usable(relations)
        return pd.DataFrame(matrix, pd.Index(ids, name="id"), copy=True)

    def entity_frame(self) -> "DataFrame":
        """The `label`, `type` and `description` of the rows of `to_frame`."""
        frame = read_table(self.artifact, "entities", ["id", "label", "description"]).to_pandas()
        frame.insert(2, "type", ["; ".join(self.types.get(row, ())) or None for row in range(len(frame))])
        return frame.drop(index=self.unseen).set_index("id")

    def triples(self, split: str | None = None) -> "DataFrame":
        """The `head`, `relation` and `tail` of one split, by id. Without one: all, and their `split`."""
        import pandas as pd

        if split is None:
            return pd.concat([self.triples(one).assign(split=one) for one in SPLITS], ignore_index=True)
        heads, relations, tails = self.splits[choose("split", split, SPLITS)].T
        ids, links = pd.Index(self.entity_ids), pd.Index(self.relation_ids)
        return pd.DataFrame({"head": ids[heads], "relation": links[relations], "tail": ids[tails]})

    def to_factory(self, split: str = "train") -> "TriplesFactory":
        """One split, with the ids of `to_pykeen`. As that model does, the training split has inverses."""
        self.require_model()
        split = choose("split", split, SPLITS)
        from pykeen.triples import TriplesFactory

        ids = (
            {name: row for row, name in enumerate(names)} for names in (self.entity_ids, self.relation_ids)
        )
        return TriplesFactory(np.array(self.splits[split]), next(ids), next(ids), split == "train")

    def to_dataset(self) -> "Dataset":
        """PyKEEN's `training`, `validation` and `testing`, with the triples that were held out."""
        training, validation, testing = map(self.to_factory, SPLITS)
        from pykeen.datasets import EagerDataset

        return EagerDataset(training, testing, validation)


def load(path: store.PathLike) -> Vectors:
    """Open the vectors that `kgembed train` stored at `path`."""
    return Vectors(store.open_artifact(path, "kge"))


def to_frame(records: Iterable[store.Json] | store.Json) -> "DataFrame":
    """The `records` of `predict`, `neighbors`, `score` or `evaluate`, with a row for each answer or group."""
    import pandas as pd

    if isinstance(records, dict):
        records = records.get("groups", [records])
    rows = []
    for at, record in enumerate(records):
        if "answers" not in record:
            rows.append(record)
            continue
        query = {"query": at} | {name: value for name, value in record.items() if name != "answers"}
        ranked = [query | {"rank": rank} | answer for rank, answer in enumerate(record["answers"], start=1)]
        rows += ranked or [query]
    return pd.DataFrame(rows)
