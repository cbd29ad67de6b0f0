"""Selects the subgraph of a knowledge graph that the embeddings are trained on."""

from typing import NamedTuple

import numpy as np

from edgewise.data import Dataset, IndexArray, KnowledgeGraph, Vocabulary


class TrainingSubgraph(NamedTuple):
    """A knowledge graph in which every entity and relation has a triple.

    Attributes:
        entity_indices: For each entity of `knowledge`, its index in the dataset's knowledge graph.
    """

    knowledge: KnowledgeGraph
    entity_indices: IndexArray


def extract_training_subgraph(dataset: Dataset, mentioned_only: bool) -> TrainingSubgraph:
    """Select the training triples and reindex their entities and relations.

    Args:
        dataset: The dataset with the knowledge graph and the mentions.
        mentioned_only: Whether to keep only the triples among mentioned entities and their neighbors. It has
            no effect if no mentioned entity has a triple.
    """
    knowledge = dataset.knowledge
    if mentioned_only:
        is_selected = np.zeros(len(knowledge.entities), bool)
        is_selected[dataset.item_entities.indices] = True
        is_incident = is_selected[knowledge.heads] | is_selected[knowledge.tails]
        if is_incident.any():
            is_selected[knowledge.heads[is_incident]] = True
            is_selected[knowledge.tails[is_incident]] = True
            knowledge = knowledge.select(is_selected[knowledge.heads] & is_selected[knowledge.tails])
    entity_indices, endpoints = np.unique(np.stack([knowledge.heads, knowledge.tails]), return_inverse=True)
    relation_indices, triple_relations = np.unique(knowledge.relation_indices, return_inverse=True)
    heads, tails = endpoints.reshape(2, -1).astype(np.int32)
    reindexed = KnowledgeGraph(
        entities=Vocabulary([knowledge.entities.ids[index] for index in entity_indices]),
        relations=Vocabulary([knowledge.relations.ids[index] for index in relation_indices]),
        heads=heads,
        relation_indices=triple_relations.astype(np.int32),
        tails=tails,
    )
    return TrainingSubgraph(reindexed, entity_indices)
