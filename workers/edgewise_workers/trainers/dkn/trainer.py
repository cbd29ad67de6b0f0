"""Trains DKN. The network is in `edgewise.models.dkn.network`, because serving runs it too."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from edgewise.data import Dataset
from edgewise.models.dkn.network import FILTER_WIDTHS, DknNetwork, Kcnn, PairMlp
from edgewise.models.dkn.scorer import DknScorer
from edgewise.models.news.array_ops import gather_rows
from edgewise.models.news.layers import Linear
from edgewise.models.news.linear_features import RankingBatch
from edgewise.models.news.padding import compact_indices
from edgewise_workers.trainers.dkn import DknSettings
from edgewise_workers.trainers.news.parameters import copy_to_numpy
from edgewise_workers.trainers.news.sampler import LogSnapshot
from edgewise_workers.trainers.news.trainer import NewsTrainer
from edgewise_workers.training.devices import run_on_best_device
from edgewise_workers.training.protocol import FitResult, TrainingContext

#: Initial filter gains. About one word in ten has an entity, so max pooling would rarely select an entity's
#: position unless the entity channels start with larger weights.
_WORD_CHANNEL_GAIN = 0.03
_ENTITY_CHANNEL_GAIN = 0.5
#: The initial dot product weight of a content embedding column. That of a KCNN column is 1.
_CONTENT_PRODUCT_WEIGHT = 0.3


def fit(dataset: Dataset, settings: DknSettings, context: TrainingContext) -> FitResult[DknSettings]:
    """Train DKN, on a GPU if one is usable."""

    def fit_on_device(device: torch.device) -> FitResult[DknSettings]:
        use_entity_contexts = settings.context and len(dataset.knowledge) > 0
        trainer = NewsTrainer(dataset, settings, context, device, use_entity_contexts)
        network = build_network(trainer)
        return trainer.fit(
            partial(compute_logits, network, trainer), partial(export_scorer, network, trainer), settings.loss
        )

    return run_on_best_device(fit_on_device, settings.seed)


def build_network(trainer: NewsTrainer[DknSettings]) -> DknNetwork:
    """Create the network with randomly initialized parameters."""
    settings = trainer.settings
    factory = trainer.factory
    filter_count = settings.dimension // len(FILTER_WIDTHS)
    content_dimension = trainer.preprocessor.content_embedder.dimension
    dimension = settings.dimension + content_dimension

    def create_transform(table: np.ndarray) -> Linear | None:
        return factory.create_linear(table.shape[1], settings.word_dimension) if table.shape[1] else None

    def create_pair_mlp() -> PairMlp:
        product_weights = np.repeat([1.0, _CONTENT_PRODUCT_WEIGHT], [settings.dimension, content_dimension])
        return PairMlp(
            left_layer=factory.create_linear(dimension, settings.hidden),
            right_weight=factory.create_normal(dimension, settings.hidden, fan_in=dimension),
            output_layer=factory.create_linear(settings.hidden, 1, gain=0.1),
            product_weights=factory.create_parameter(product_weights) if settings.product else None,
        )

    entity_transform = create_transform(trainer.articles.entity_embeddings)
    context_transform = create_transform(trainer.articles.context_embeddings)
    input_dimension = settings.word_dimension * (1 + bool(entity_transform) + bool(context_transform))
    is_word_channel = torch.arange(input_dimension) < settings.word_dimension
    gains = torch.where(is_word_channel, _WORD_CHANNEL_GAIN, _ENTITY_CHANNEL_GAIN)[:, None]
    filters = torch.randn(sum(FILTER_WIDTHS), input_dimension, filter_count) * gains / input_dimension**0.5
    kcnn = Kcnn(
        entity_transform,
        context_transform,
        filters=factory.create_parameter(filters),
        biases=factory.create_zeros(len(FILTER_WIDTHS), filter_count),
    )
    return DknNetwork(
        kcnn, attention=create_pair_mlp() if settings.attention else None, predictor=create_pair_mlp()
    )


def compute_logits(
    network: DknNetwork, trainer: NewsTrainer[DknSettings], batch: RankingBatch, _snapshot: LogSnapshot
) -> Tensor:
    """Return `(sample_count, candidate_count)` logits. Each distinct article in the batch is encoded once."""
    item_indices, positions = compact_indices(np.hstack([batch.history_indices, batch.candidate_indices]))
    articles = trainer.select_with_dropout(item_indices)
    embeddings = torch.cat([network.kcnn(articles), articles.content_embeddings], -1)
    history_length = batch.history_indices.shape[1]
    history = gather_rows(embeddings, positions[:, :history_length])
    candidates = gather_rows(embeddings, positions[:, history_length:])
    return network(history, batch.history_mask, candidates)


def export_scorer(network: DknNetwork, trainer: NewsTrainer[DknSettings]) -> DknScorer:
    """Return a scorer with a copy of the current parameters."""
    fields = trainer.export_scorer_fields(lambda articles: [network.kcnn(articles)])
    return DknScorer(**fields, network=copy_to_numpy(network))
