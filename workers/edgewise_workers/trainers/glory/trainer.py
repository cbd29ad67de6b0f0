"""Trains GLORY. The network is in `edgewise.models.glory.network`, because serving runs it too."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from edgewise.data import Dataset, IndexArray
from edgewise.models.glory.network import EntityEncoder, GatedGraphNetwork, GloryNetwork
from edgewise.models.glory.scorer import GloryScorer
from edgewise.models.news.array_ops import gather_rows
from edgewise.models.news.linear_features import RankingBatch
from edgewise.models.news.padding import compact_indices
from edgewise_workers.trainers.glory import GlorySettings
from edgewise_workers.trainers.news.parameters import copy_to_numpy
from edgewise_workers.trainers.news.sampler import LogSnapshot
from edgewise_workers.trainers.news.trainer import NewsTrainer
from edgewise_workers.training.devices import run_on_best_device
from edgewise_workers.training.protocol import FitResult, TrainingContext


def fit(dataset: Dataset, settings: GlorySettings, context: TrainingContext) -> FitResult[GlorySettings]:
    """Train GLORY, on a GPU if one is usable."""

    def fit_on_device(device: torch.device) -> FitResult[GlorySettings]:
        trainer = NewsTrainer(dataset, settings, context, device)
        network = build_network(trainer)
        return trainer.fit(
            partial(compute_logits, network, trainer), partial(export_scorer, network, trainer)
        )

    return run_on_best_device(fit_on_device, settings.seed)


def build_network(trainer: NewsTrainer[GlorySettings]) -> GloryNetwork:
    """Create the network with randomly initialized parameters, without components that have no data."""
    settings = trainer.settings
    factory = trainer.factory
    snapshot = trainer.sampler.final_snapshot
    dimension = settings.dimension

    def create_entity_encoder() -> EntityEncoder:
        entity_dimension = settings.entity_dimension
        encoder = factory.create_self_attention(
            entity_dimension, entity_dimension, settings.entity_heads, settings.hidden, gain=0.5
        )
        return EntityEncoder(encoder, factory.create_linear(entity_dimension, dimension, gain=0.5))

    def create_graph_encoder() -> GatedGraphNetwork:
        message_fan_in = dimension * settings.news_neighbours
        return GatedGraphNetwork(
            message_weights=factory.create_normal(
                settings.rounds, dimension, dimension, fan_in=message_fan_in
            ),
            input_gates=factory.create_linear(dimension, 3 * dimension),
            recurrent_gates=factory.create_linear(dimension, 3 * dimension),
            hop_count=min(settings.hops, settings.rounds),
        )

    return GloryNetwork(
        title_encoder=factory.create_self_attention(
            settings.word_dimension, dimension, settings.heads, settings.hidden, gain=0.5
        ),
        content_weights=factory.create_normal(
            trainer.preprocessor.content_embedder.dimension, dimension, fan_in=dimension
        ),
        local_entity_encoder=create_entity_encoder() if trainer.preprocessor.entity_table else None,
        global_entity_encoder=create_entity_encoder() if snapshot.entity_neighbors else None,
        graph_encoder=create_graph_encoder() if snapshot.predecessors else None,
        history_pooling=factory.create_pooling(dimension, settings.hidden),
        user_encoder=factory.create_self_attention(
            dimension, dimension, settings.heads, settings.hidden, gain=0.3
        ),
        candidate_pooling=factory.create_pooling(dimension, settings.hidden),
    )


def compute_logits(
    network: GloryNetwork, trainer: NewsTrainer[GlorySettings], batch: RankingBatch, snapshot: LogSnapshot
) -> Tensor:
    """Return `(sample_count, candidate_count)` logits. Each distinct article in the batch is encoded once."""
    clicked_items, history_positions = compact_indices(batch.history_indices)
    candidate_items, candidate_positions = compact_indices(batch.candidate_indices)
    tree = network.build_tree(clicked_items, snapshot.predecessors)
    batch_items = np.unique(np.concatenate([candidate_items, *tree.levels]))
    titles = network.encode_titles(trainer.select_with_dropout(batch_items))
    entity_embeddings = trainer.device_articles.entity_embeddings
    mentioned_entities = trainer.articles.mentioned_entities

    def get_titles(item_indices: IndexArray) -> Tensor:
        return gather_rows(titles, np.searchsorted(batch_items, item_indices))

    history_entities = network.encode_entities(entity_embeddings, mentioned_entities[clicked_items], None)
    history = network.encode_history_items(
        [get_titles(level) for level in tree.levels], tree, history_entities
    )
    users = network.user_encoder(history, history_positions, batch.history_mask.sum(1).astype(np.int32))

    candidate_titles = get_titles(candidate_items)
    candidate_entities = network.encode_entities(
        entity_embeddings, mentioned_entities[candidate_items], snapshot.entity_neighbors
    )
    candidates = network.encode_candidates(candidate_titles, candidate_entities)
    return (gather_rows(candidates, candidate_positions) * users[:, None]).sum(-1)


def export_scorer(network: GloryNetwork, trainer: NewsTrainer[GlorySettings]) -> GloryScorer:
    """Return a scorer with a copy of the current parameters, and the graphs of the whole log."""
    snapshot = trainer.sampler.final_snapshot
    fields = trainer.export_scorer_fields(
        lambda articles: network.encode_articles(articles, snapshot.entity_neighbors)
    )
    return GloryScorer(
        **fields,
        network=copy_to_numpy(network),
        predecessors=snapshot.predecessors,
        entity_neighbors=snapshot.entity_neighbors,
        mentioned_entities=trainer.articles.mentioned_entities,
        vector_fingerprints=fields["item_vectors"][:, -1].copy(),
        has_changed_neighbors=np.zeros(len(trainer.articles.entity_embeddings), bool),
    )
