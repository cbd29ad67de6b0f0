"""Errors when model weights are serialized or deserialized."""

import numpy as np
import pytest

from edgewise.errors import Conflict, Diverged
from edgewise.models import serialization
from edgewise.models.popular.scorer import PopularityScorer
from edgewise.scoring.vector_scorer import VectorScorer


def test_non_finite_values_and_newer_formats_are_rejected(monkeypatch):
    with pytest.raises(Diverged):
        serialization.serialize_weights(PopularityScorer(np.array([np.inf], np.float32)))
    with monkeypatch.context() as patch:
        patch.setattr(serialization, "WEIGHTS_FORMAT", serialization.WEIGHTS_FORMAT + 1)
        newer_weights = serialization.serialize_weights(PopularityScorer(np.ones(1, np.float32)))
    with pytest.raises(Conflict, match="newer"):
        serialization.deserialize_weights(newer_weights)


@pytest.mark.parametrize("kind", ["popularity", "sentences"])
def test_mismatched_fields_raise_conflict_with_remedy(kind, monkeypatch):
    weights = serialization.serialize_weights(VectorScorer(np.ones((1, 1), np.float32)))
    monkeypatch.setitem(serialization.CLASS_PATHS, "vectors", serialization.CLASS_PATHS[kind])
    with pytest.raises(Conflict, match="Train again, or upgrade"):
        serialization.deserialize_weights(weights)
