"""Converts the weights trained on a subgraph into a scorer for the whole dataset."""

from dataclasses import replace

import numpy as np

from edgewise.data import Dataset, FloatArray
from edgewise.models.kge.scorer import KnowledgeScorer
from edgewise.models.kge.translations import Method, TranslationParameters
from edgewise.scoring.scorer import ItemContent
from edgewise_workers.trainers.kge.model import KgeWeights
from edgewise_workers.trainers.kge.subgraph import TrainingSubgraph


def build_triple_scorer(
    dataset: Dataset, subgraph: TrainingSubgraph, method: Method, weights: KgeWeights
) -> KnowledgeScorer:
    """Copy `weights` into a scorer that supports only triples, which is sufficient for validation."""

    def expand_to_all_entities(values: FloatArray) -> FloatArray:
        expanded = np.zeros((len(dataset.knowledge.entities), *values.shape[1:]), np.float32)
        expanded[subgraph.entity_indices] = values
        return expanded

    empty_vectors = np.zeros((0, weights.entity_vectors.shape[1]), np.float32)
    return KnowledgeScorer(
        item_vectors=empty_vectors,
        entity_ids=list(dataset.knowledge.entities.ids),
        entity_vectors=expand_to_all_entities(weights.entity_vectors),
        context_vectors=empty_vectors,
        entity_idf=np.zeros(0, np.float32),
        is_mentioned=np.zeros(0, bool),
        relation_ids=list(subgraph.knowledge.relations.ids),
        translations=TranslationParameters(
            method,
            weights.relation_vectors.copy(),
            weights.projections.copy(),
            expand_to_all_entities(weights.entity_projection_dots),
        ),
    )


def add_context_and_item_vectors(scorer: KnowledgeScorer, dataset: Dataset) -> KnowledgeScorer:
    """Return a copy of a scorer from `build_triple_scorer` with the remaining fields computed."""
    mention_counts = np.bincount(dataset.item_entities.indices, minlength=len(scorer.entity_ids))
    context_vectors = dataset.knowledge.compute_context_vectors(scorer.entity_vectors)
    scorer = replace(
        scorer,
        context_vectors=context_vectors * scorer.is_trained[:, None],
        entity_idf=np.log1p((len(dataset.items) + 1) / (mention_counts + 1)).astype(np.float32),
        is_mentioned=mention_counts > 0,
    )
    item_vectors = np.zeros((len(dataset.items), scorer.entity_vectors.shape[1]), np.float32)
    contents = [ItemContent(document) for document in dataset.documents]
    item_vectors[: len(contents)] = scorer.encode(contents)
    return replace(scorer, item_vectors=item_vectors)
