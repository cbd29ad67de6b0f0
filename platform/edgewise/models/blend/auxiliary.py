"""A complete base model that is part of a blend."""

from dataclasses import dataclass

from edgewise.scoring.vector_scorer import VectorScorer


@dataclass(frozen=True, eq=False)
class AuxiliaryScorer:
    """A base model whose score is added to the ranker's score.

    Attributes:
        scorer: The base model.
        weight: The factor of its score.
        is_standalone: Whether the blend has fallen back to this model, which then also selects the candidates.
    """

    scorer: VectorScorer
    weight: float
    is_standalone: bool = False
