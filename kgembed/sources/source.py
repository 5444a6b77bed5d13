"""What every origin of a graph gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kgembed.common.store import Artifact, Input, Json, PathLike, Plan
from kgembed.graph import Graph

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame
    from pykeen.datasets import Dataset
    from pykeen.triples import CoreTriplesFactory

type InMemory = DataFrame | CoreTriplesFactory | NDArray[Any] | Sequence[Sequence[Any]]
type GraphLike = PathLike | InMemory | Dataset | Mapping[str, InMemory]
Columns = str | Sequence[str | int] | None

SPLIT_NAMES = {
    "train": {"train", "training", "train2id"},
    "valid": {"valid", "validation", "val", "dev", "valid2id"},
    "test": {"test", "testing", "test2id"},
}
RDF_ENDINGS = {
    "nt": "ntriples",
    "ttl": "turtle",
    "nq": "nquads",
    "trig": "trig",
    "n3": "n3",
    "jsonld": "jsonld",
}
RDF_ENDINGS |= dict.fromkeys(["rdf", "owl", "xml"], "rdfxml")


@dataclass(frozen=True)
class Source:
    """Known by its content hashes before it is parsed, so that finished work is found at once."""

    name: str
    inputs: Sequence[Input]
    read: Callable[[], Graph]
    licences: Sequence[str] = ()
    config: Json = field(default_factory=dict)
    artifact: Artifact | None = None  # where it comes from one

    @property
    def plan(self) -> Plan:
        return Plan("graph", self.name, self.config, self.inputs, ["pyarrow"], self.licences)

    def as_input(self) -> Input:
        """The same before and after extraction, so that either way of training finds the other's vectors."""
        fingerprint = self.artifact.manifest["fingerprint"] if self.artifact else self.plan.fingerprint
        return Input("graph", self.name, fingerprint)
