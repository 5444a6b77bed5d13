"""TransE, DistMult, ComplEx and ANALOGY as PyKEEN models."""

from typing import Any

import torch
from pykeen.models import ComplEx, DistMult, ERModel, TransE
from pykeen.nn.modules import ComplExInteraction, DistMultInteraction, Interaction
from pykeen.triples import KGInfo
from torch import Tensor

from kgembed.models.scoring import count_scalars

Model = ERModel[Tensor, Tensor, Tensor]


class AnalogyInteraction(Interaction[Tensor, Tensor, Tensor]):
    """ANALOGY (Liu, Wu and Yang, 2017): DistMult on the first `scalars` numbers, ComplEx on the rest.

    That equals h' B t for the paper's block-diagonal B, which is never built.
    """

    def __init__(self, scalars: int) -> None:
        super().__init__()
        self.scalars = scalars
        self.real_part = DistMultInteraction()
        self.complex_part = ComplExInteraction()

    def forward(self, h: Tensor, r: Tensor, t: Tensor) -> Tensor:
        split = self.scalars
        real = (x[..., :split] for x in (h, r, t))
        paired = (torch.complex(x[..., split::2], x[..., split + 1 :: 2]) for x in (h, r, t))
        return self.real_part(*real) + self.complex_part(*paired)


class Analogy(ERModel[Tensor, Tensor, Tensor]):
    """Half of the `embedding_dim` real numbers are scalars, as in OpenKE."""

    def __init__(
        self,
        *,
        embedding_dim: int = 200,
        entity_initializer: Any = "xavier_uniform",
        relation_initializer: Any = "xavier_uniform",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            interaction=AnalogyInteraction(count_scalars("analogy", embedding_dim)),
            entity_representations_kwargs={"shape": embedding_dim, "initializer": entity_initializer},
            relation_representations_kwargs={"shape": embedding_dim, "initializer": relation_initializer},
            **kwargs,
        )


def build_model(model: str, entities: int, relations: int, dim: int, norm: int, seed: int) -> Model:
    """A model with reciprocal relations and tables of zeros. `dim` counts real numbers."""
    shared: dict[str, Any] = {
        "triples_factory": KGInfo(entities, relations, create_inverse_triples=True),
        "entity_initializer": torch.nn.init.zeros_,
        "relation_initializer": torch.nn.init.zeros_,
        "random_seed": seed,
    }
    # PyKEEN's constrainers would rescale every entity to length 1; our penalty is N3.
    if model == "transe":
        return TransE(embedding_dim=dim, scoring_fct_norm=norm, entity_constrainer=None, **shared)
    if model == "distmult":
        return DistMult(embedding_dim=dim, entity_constrainer=None, **shared)
    if model == "complex":
        return ComplEx(embedding_dim=dim // 2, **shared)
    return Analogy(embedding_dim=dim, **shared)


def tables(model: Model) -> tuple[Tensor, Tensor]:
    """The model's own memory: entities [E, D], and relations [2R, D], each followed by its inverse."""
    (entities,) = model.entity_representations[0].parameters()
    (relations,) = model.relation_representations[0].parameters()
    return entities.detach(), relations.detach()
