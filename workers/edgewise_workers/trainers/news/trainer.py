"""The training procedure that DKN and GLORY share: inputs, the linear term, the loss, and the export."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, TypedDict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgewise.data import Dataset, FloatArray, IndexArray
from edgewise.models.news.articles import ArticleBatch, ArticlePreprocessor
from edgewise.models.news.linear_features import LinearTerm, RankingBatch, compute_linear_features
from edgewise.models.news.scorer import NewsScorer
from edgewise.models.news.vector_layout import VectorLayout
from edgewise_workers.trainers.news.parameters import ParameterAverage, ParameterFactory, copy_to_numpy
from edgewise_workers.trainers.news.preprocessing import preprocess_catalog
from edgewise_workers.trainers.news.regression import fit_linear_weights
from edgewise_workers.trainers.news.sampler import ClickSampler, LogSnapshot
from edgewise_workers.trainers.news.settings import NewsSettings
from edgewise_workers.training.adam import Adam
from edgewise_workers.training.epoch_loop import Losses, StoppingCriteria, run_epochs
from edgewise_workers.training.protocol import FitResult, TrainingContext

type LossType = Literal["softmax", "log"]

_STOPPING_CRITERIA = StoppingCriteria(
    max_epoch_count=12, default_epoch_count=3, max_checks_without_improvement=2, min_improvement=0.002
)
#: Enough clicks to fit the few dozen weights of the linear term.
_MAX_REGRESSION_SAMPLES = 25_000
_EXPORT_BLOCK_SIZE = 8192
#: In an item vector, the norm of each network segment relative to that of the content embedding.
_NETWORK_SEGMENT_NORM = 0.35


class NewsScorerFields(TypedDict):
    """The constructor arguments of `NewsScorer`."""

    item_vectors: FloatArray
    preprocessor: ArticlePreprocessor
    layout: VectorLayout
    linear_term: LinearTerm | None
    history_length: int


class NewsTrainer[Settings: NewsSettings]:
    """The state of one fit of a news model. The constructor preprocesses the data and fits the linear term.

    Attributes:
        factory: Creates the parameters that `fit` optimizes.
        articles: All items, as NumPy arrays.
        device_articles: All items, with the embedding tables as tensors on the training device.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: Settings,
        context: TrainingContext,
        device: torch.device,
        use_entity_contexts: bool = False,
    ) -> None:
        self.settings = settings
        self._context = context
        self.factory = ParameterFactory(device)
        self.preprocessor, self.articles, self._words = preprocess_catalog(
            dataset, settings, context, use_entity_contexts
        )
        self.sampler = ClickSampler(dataset, self.articles, settings)
        self.device_articles = self._move_articles_to_device(device)
        self._linear_term = self._fit_linear_term() if settings.cues else None

    def fit(
        self,
        compute_logits: Callable[[RankingBatch, LogSnapshot], Tensor],
        export_scorer: Callable[[], NewsScorer],
        loss_type: LossType = "softmax",
    ) -> FitResult[Settings]:
        """Train the parameters that `factory` has created.

        Args:
            compute_logits: The network's forward pass, which returns `(sample_count, candidate_count)`.
            export_scorer: Builds a scorer from the current parameter values.
            loss_type: The loss, as in `compute_click_loss`.
        """
        settings = self.settings
        average = ParameterAverage(self.factory.parameters)

        def iterate_losses(_epoch: int) -> Iterator[Losses]:
            for step_number, (batch, snapshot) in enumerate(self.sampler.sample_epoch(settings.samples), 1):
                logits = self.add_linear_term(compute_logits(batch, snapshot), batch, snapshot)
                yield {"loss": compute_click_loss(logits, loss_type)}
                if settings.averaging:
                    average.record_step(step_number)

        def export_fit(epoch: int) -> FitResult[Settings]:
            with average.use_means():
                return FitResult(export_scorer(), settings.model_copy(update={"epochs": epoch}))

        optimizer = self._create_optimizer()
        return run_epochs(
            optimizer, iterate_losses, export_fit, self._context, settings.epochs, _STOPPING_CRITERIA
        )

    def add_linear_term(self, logits: Tensor, batch: RankingBatch, snapshot: LogSnapshot) -> Tensor:
        """Return the network's `logits` plus the linear term, if the model has one."""
        if self._linear_term is None:
            return logits
        return logits + logits.new_tensor(self._compute_features(batch, snapshot) @ self._linear_term.weights)

    def select_with_dropout(self, item_indices: IndexArray) -> ArticleBatch:
        """Return the given articles, with dropout on their word and content embeddings."""
        articles = self.device_articles.select_articles(item_indices)
        return replace(
            articles,
            word_embeddings=functional.dropout(articles.word_embeddings, self.settings.dropout),
            content_embeddings=functional.dropout(articles.content_embeddings, self.settings.dropout),
        )

    @torch.no_grad()
    def export_scorer_fields(
        self, encode_articles: Callable[[ArticleBatch], Sequence[Tensor]]
    ) -> NewsScorerFields:
        """Encode all items with `encode_articles`, which returns the network's segments of an item vector."""
        item_indices = np.arange(len(self.articles.title_lengths), dtype=np.int32)
        blocks = []
        for start in range(0, len(item_indices), _EXPORT_BLOCK_SIZE):
            articles = self.device_articles.select_articles(item_indices[start : start + _EXPORT_BLOCK_SIZE])
            blocks.append([copy_to_numpy(segment) for segment in encode_articles(articles)])
        network_segments = [np.concatenate(segment_blocks) for segment_blocks in zip(*blocks, strict=True)]
        segments = [*network_segments, self.articles.content_embeddings]
        layout = VectorLayout.from_segments(segments, [_NETWORK_SEGMENT_NORM] * len(network_segments) + [1])

        word_offsets = copy_to_numpy(self.device_articles.word_embeddings) - self.articles.word_embeddings
        tuned_indices = np.flatnonzero(word_offsets.any(axis=1))
        word_embedder = replace(
            self.preprocessor.word_embedder,
            tuned_words=[self._words[index] for index in tuned_indices],
            tuned_offsets=word_offsets[tuned_indices],
        )
        return NewsScorerFields(
            item_vectors=layout.pack_segments(segments),
            preprocessor=replace(self.preprocessor, word_embedder=word_embedder),
            layout=layout,
            linear_term=self._linear_term,
            history_length=self.settings.history,
        )

    def _move_articles_to_device(self, device: torch.device) -> ArticleBatch:
        def to_tensor(table: np.ndarray) -> Tensor:
            return torch.as_tensor(table, dtype=torch.float32, device=device)

        if self.settings.tune_words:
            word_embeddings = self.factory.create_parameter(self.articles.word_embeddings)
            # Row 0 is padding, and must stay zero.
            word_embeddings.register_hook(lambda gradient: functional.pad(gradient[1:], (0, 0, 1, 0)))
        else:
            word_embeddings = to_tensor(self.articles.word_embeddings)
        return replace(
            self.articles,
            word_embeddings=word_embeddings,
            entity_embeddings=to_tensor(self.articles.entity_embeddings),
            context_embeddings=to_tensor(self.articles.context_embeddings),
            content_embeddings=to_tensor(self.articles.content_embeddings),
        )

    def _compute_features(self, batch: RankingBatch, snapshot: LogSnapshot) -> FloatArray:
        return compute_linear_features(
            batch,
            self.articles.content_embeddings[batch.history_indices],
            self.articles.content_embeddings[batch.candidate_indices],
            self.preprocessor.content_embedder.title_dimension,
            snapshot.item_statistics,
            snapshot.predecessors,
        )

    def _fit_linear_term(self) -> LinearTerm:
        final_snapshot = self.sampler.final_snapshot
        # An empty feature array supplies the shape if the log has no samples.
        zeros = np.zeros((1, 1 + self.settings.negatives), np.int32)
        feature_batches = [self._compute_features(RankingBatch(zeros, zeros > 0, zeros), final_snapshot)[:0]]
        for batch, snapshot in self.sampler.sample_epoch(_MAX_REGRESSION_SAMPLES):
            feature_batches.append(self._compute_features(batch, snapshot))
        return LinearTerm(fit_linear_weights(np.concatenate(feature_batches)), final_snapshot.item_statistics)

    def _create_optimizer(self) -> Adam:
        parameters = self.factory.parameters
        # The decay is fixed per pass over the log, not per step, so it regularizes a small log more strongly.
        steps_per_pass = max(1, len(self.sampler) / self.sampler.batch_size)
        decayed_parameters = [
            parameter for parameter in parameters if parameter is not self.device_articles.word_embeddings
        ]
        return Adam(
            dict.fromkeys(parameters, self.settings.learning_rate),
            dict.fromkeys(decayed_parameters, self.settings.weight_decay / steps_per_pass),
        )


def compute_click_loss(logits: Tensor, loss_type: LossType) -> Tensor:
    """Compute the mean loss of `(sample_count, candidate_count)` logits, in which candidate 0 is the click.

    `"softmax"` is the cross entropy over each sample's candidates. `"log"` is the binary cross entropy of each.
    """
    if loss_type == "softmax":
        return -logits.log_softmax(1)[:, 0].mean()
    return -functional.logsigmoid(torch.cat([logits[:, :1], -logits[:, 1:]], 1)).mean()
