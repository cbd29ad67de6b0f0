"""Reuse of text embeddings between model versions."""

from dataclasses import replace

import numpy as np

from edgewise.data import Dataset, Document, Vocabulary
from edgewise_workers.trainers import text
from edgewise_workers.training.protocol import ModelSettings, TrainingContext


def test_text_model_encodes_only_changed_texts():
    dataset = Dataset(
        Vocabulary(["a", "b"]), np.ones(2, bool), documents=[Document("Cats"), Document("Dogs")]
    )
    first_scorer = text.MODEL.fit(dataset, ModelSettings(), TrainingContext()).scorer
    negated_scorer = replace(first_scorer, item_vectors=-first_scorer.item_vectors)
    edited_dataset = replace(dataset, documents=[Document("Birds"), Document("Cats")])
    second_scorer = text.MODEL.fit(
        edited_dataset, ModelSettings(), TrainingContext(previous_scorer=negated_scorer)
    ).scorer
    assert np.array_equal(second_scorer.item_vectors[1], negated_scorer.item_vectors[0])
    assert second_scorer.item_vectors[0] @ first_scorer.item_vectors[0] > 0
