"""DKN's network: the KCNN title encoder, candidate-aware attention over clicks, and the click predictor."""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from edgewise.data import BoolArray, IndexArray
from edgewise.models.news.array_ops import Array, convert_like, gather_rows, mask_logits, relu, softmax
from edgewise.models.news.articles import MAX_FILTER_WIDTH, ArticleBatch
from edgewise.models.news.layers import Linear
from edgewise.models.news.padding import build_length_mask, compact_indices, encode_in_length_buckets

FILTER_WIDTHS = range(1, MAX_FILTER_WIDTH + 1)


@dataclass(frozen=True, eq=False)
class Kcnn:
    """The knowledge-aware CNN over up to three aligned channels: words, entities and entity contexts.

    Attributes:
        entity_transform: Maps entity embeddings to the word dimension. None omits the channel.
        context_transform: The same for context embeddings.
        filters: `(tap_count, channel_count * word_dimension, filter_count)`: the one tap of width 1, then
            the two taps of width 2, and so on.
        biases: `(len(FILTER_WIDTHS), filter_count)`.
    """

    entity_transform: Linear | None
    context_transform: Linear | None
    filters: Array
    biases: Array

    def __call__(self, articles: ArticleBatch) -> Array:
        """Return `(article_count, len(FILTER_WIDTHS) * filter_count)`, zero for an empty title.

        A tap's response depends only on the word and entity at its position. It is computed once per
        distinct pair, which makes the convolution a sum of gathered rows.
        """
        xp = array_namespace(self.filters)
        pair_embeddings, pair_indices = self._embed_word_entity_pairs(articles)
        tap_responses = [pair_embeddings @ tap for tap in self.filters]

        def encode_bucket(indices: IndexArray, lengths: IndexArray) -> Array:
            responses = iter(tap_responses)
            features = []
            for width, bias in zip(FILTER_WIDTHS, self.biases, strict=True):
                window_count = indices.shape[1] - width + 1
                feature_map = gather_rows(next(responses), indices[:, :window_count])
                for offset in range(1, width):
                    feature_map = feature_map + gather_rows(
                        next(responses), indices[:, offset : offset + window_count]
                    )
                # A title shorter than the filter has one window, which extends into the padding.
                window_mask = build_length_mask(np.maximum(lengths - width + 1, 1), window_count)
                pooled = xp.max(mask_logits(feature_map, window_mask[..., None]), axis=1)
                features.append(relu(pooled + bias))
            return xp.concat(features, axis=-1) * convert_like(lengths[:, None] > 0, pair_embeddings)

        return encode_in_length_buckets(
            encode_bucket, pair_indices, articles.title_lengths, pair_embeddings, MAX_FILTER_WIDTH
        )

    def _embed_word_entity_pairs(self, articles: ArticleBatch) -> tuple[Array, IndexArray]:
        """Return the concatenated channels of each distinct pair, and the pair at each title position."""
        xp = array_namespace(self.filters)
        entity_count = len(articles.entity_embeddings)
        pair_keys, pair_indices = compact_indices(
            articles.word_indices.astype(np.int64) * entity_count + articles.entity_indices
        )
        channels = [gather_rows(articles.word_embeddings, pair_keys // entity_count)]
        used_entities, entity_positions = compact_indices(pair_keys % entity_count)
        for transform, table in (
            (self.entity_transform, articles.entity_embeddings),
            (self.context_transform, articles.context_embeddings),
        ):
            if transform:
                transformed = xp.tanh(transform(gather_rows(table, used_entities)))
                channels.append(gather_rows(transformed, entity_positions))
        return xp.concat(channels, axis=-1), pair_indices


@dataclass(frozen=True, eq=False)
class PairMlp:
    """A two-layer MLP on the concatenation of a left and a right vector.

    The first layer is stored in two halves, so that each side is multiplied once however many pairs it is in.

    Attributes:
        product_weights: `(dimension,)` weights of an added dot product, which an MLP is slow to learn.
    """

    left_layer: Linear
    right_weight: Array
    output_layer: Linear
    product_weights: Array | None

    def score_all_pairs(self, left: Array, right: Array) -> Array:
        """Map `(user_count, m, dimension)` and `(user_count, n, dimension)` to `(user_count, n, m)`."""
        hidden = relu(self.left_layer(left)[:, None] + (right @ self.right_weight)[:, :, None])
        logits = self.output_layer(hidden)[..., 0]
        if self.product_weights is None:
            return logits
        return logits + right @ (left * self.product_weights).swapaxes(1, 2)

    def score_aligned_pairs(self, left: Array, right: Array) -> Array:
        """Map two `(user_count, n, dimension)` arrays to `(user_count, n)`."""
        logits = self.output_layer(relu(self.left_layer(left) + right @ self.right_weight))[..., 0]
        if self.product_weights is None:
            return logits
        return logits + (left * right) @ self.product_weights


@dataclass(frozen=True, eq=False)
class DknNetwork:
    """The whole network. An article's embedding is its KCNN output followed by its content embedding."""

    kcnn: Kcnn
    attention: PairMlp | None
    predictor: PairMlp

    def encode_users(self, history: Array, history_mask: BoolArray, candidates: Array) -> Array:
        """Compute each user's embedding with respect to each candidate.

        Args:
            history: `(user_count, history_length, dimension)` embeddings of the clicked articles.
            history_mask: `(user_count, history_length)`, false at padding.
            candidates: `(user_count, candidate_count, dimension)`.

        Returns:
            `(user_count, candidate_count, dimension)`. Without attention, the mean of the clicks, as
            `(user_count, 1, dimension)`.
        """
        mask = convert_like(history_mask[:, None], history)
        if self.attention is None:
            click_counts = np.maximum(history_mask.sum(1), 1)
            return mask @ history / convert_like(click_counts[:, None, None], history)
        logits = self.attention.score_all_pairs(history, candidates)
        return (softmax(mask_logits(logits, history_mask[:, None])) * mask) @ history

    def __call__(self, history: Array, history_mask: BoolArray, candidates: Array) -> Array:
        """Return `(user_count, candidate_count)` click logits, for the arguments of `encode_users`."""
        return self.predictor.score_aligned_pairs(
            self.encode_users(history, history_mask, candidates), candidates
        )
