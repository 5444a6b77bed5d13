"""One training step: softmax cross-entropy over shared candidates, with reciprocal relations and N3."""

import torch
from torch import Tensor

from kgembed.scoring import Scorer
from kgembed.training.adagrad import RowAdagrad


class Step:
    """Updates the two tables in place. It reads nothing back from the device and changes no shape.

    The candidates are all entities or, given `log_expected_draws` [E], the batch's own plus a shared draw.
    """

    def __init__(
        self,
        scorer: Scorer,
        entities: Tensor,
        relations: Tensor,
        penalty: float,
        log_expected_draws: Tensor | None,
    ) -> None:
        self.scorer = scorer
        self.entities = RowAdagrad(entities)
        self.relations = RowAdagrad(relations)
        self.penalty = penalty
        self.log_expected_draws = log_expected_draws

    def __call__(self, triples: Tensor, drawn: Tensor, rate: Tensor) -> None:
        # triples: [B, 3], drawn: [K]. Query i < B asks for a tail, and query B + i for that triple's head.
        scorer, size = self.scorer, len(triples)
        heads, relation_ids, tails = triples.unbind(1)
        rows = torch.cat([heads, tails, drawn])
        relation_rows = torch.cat([2 * relation_ids, 2 * relation_ids + 1])
        vectors = self.entities.table.index_select(0, rows)  # [2B + K, D]
        asking, relations = vectors[: 2 * size], self.relations.table.index_select(0, relation_rows)
        answers = torch.cat([tails, heads])

        queries = scorer.query(asking, relations)  # [2B, D]
        candidates = self.entities.table if self.log_expected_draws is None else vectors
        scores = scorer.scores(queries, candidates)  # [2B, C]
        if self.log_expected_draws is None:
            errors = scores.softmax(1, dtype=torch.float32)
            errors.scatter_add_(1, answers[:, None], errors.new_full((2 * size, 1), -1))
        else:
            errors = _sampled_softmax(scores, self.log_expected_draws[rows], answers[:, None] == rows)
            for diagonal in _answer_diagonals(errors):
                diagonal.sub_(1)

        to_queries, to_candidates = scorer.score_gradients(
            queries, candidates, scores, errors.to(scores.dtype)
        )
        to_asking, to_relations = scorer.query_gradients(asking, relations, to_queries)
        if self.penalty:
            # Each entity is penalised twice: once as it asks, once as the answer to its partner.
            to_asking.add_(scorer.n3_gradient(asking), alpha=2 * self.penalty)
            to_relations.add_(scorer.n3_gradient(relations), alpha=self.penalty)

        self.relations.update_rows(relation_rows, to_relations, rate)
        if self.log_expected_draws is None:
            self.entities.update_all(to_candidates.index_add_(0, rows[: 2 * size], to_asking), rate)
        else:
            to_candidates[: 2 * size] += to_asking
            self.entities.update_rows(rows, to_candidates, rate)


def _answer_diagonals(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Views of where each query meets its answer: the other end of its triple."""
    size = len(matrix) // 2
    return matrix[:size].diagonal(size), matrix.diagonal(-size)


def _sampled_softmax(scores: Tensor, log_expected_draws: Tensor, is_answer: Tensor) -> Tensor:
    """Estimates the softmax over all entities: a candidate counts for as many as it stands for."""
    logits = scores - log_expected_draws
    # The asking entity and the answer are there for certain, so each counts once.
    logits.diagonal().copy_(scores.diagonal())
    logits.masked_fill_(is_answer, -torch.inf)
    for corrected, plain in zip(_answer_diagonals(logits), _answer_diagonals(scores), strict=True):
        corrected.copy_(plain)
    return logits.softmax(1)
