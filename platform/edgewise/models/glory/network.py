"""GLORY's network: the title, entity, news graph, user and candidate encoders."""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from edgewise.data import IndexArray
from edgewise.models.news.array_ops import Array, convert_like, gather_rows, sigmoid
from edgewise.models.news.articles import ArticleBatch
from edgewise.models.news.layers import AttentionPooling, Linear, SelfAttentionEncoder
from edgewise.models.news.neighbors import NeighborTable, NeighborTree


@dataclass(frozen=True, eq=False)
class GatedGraphNetwork:
    """A gated graph neural network: one GRU cell whose input is the sum of a node's incoming messages.

    Attributes:
        message_weights: `(round_count, dimension, dimension)`.
        input_gates: Maps the messages to the reset gate, update gate and new state, in that order.
        recurrent_gates: The same for the previous state.
        hop_count: The depth of the neighbor tree.
    """

    message_weights: Array
    input_gates: Linear
    recurrent_gates: Linear
    hop_count: int

    def __call__(self, states: list[Array], tree: NeighborTree) -> Array:
        """Return the roots' final states, from one `(level_size, dimension)` array per level of `tree`."""
        round_count = len(self.message_weights)
        for round_index, message_weight in enumerate(self.message_weights):
            next_states = []
            # Deeper levels cannot reach the roots in the remaining rounds.
            for level, state in enumerate(states[: round_count - round_index]):
                if level < len(tree.edges):
                    positions, mask = tree.edges[level]
                    neighbor_sums = convert_like(mask[:, None], state) @ gather_rows(
                        states[level + 1], positions
                    )
                    input_terms = self.input_gates(neighbor_sums[:, 0] @ message_weight)
                else:
                    input_terms = self.input_gates.bias[None]
                next_states.append(self._apply_gru(input_terms, state))
            states = next_states
        return states[0]

    def _apply_gru(self, input_terms: Array, state: Array) -> Array:
        dimension = state.shape[1]
        recurrent_terms = self.recurrent_gates(state)
        gates = sigmoid(input_terms[:, : 2 * dimension] + recurrent_terms[:, : 2 * dimension])
        reset_gate = gates[:, :dimension]
        update_gate = gates[:, dimension:]
        new_state = array_namespace(state).tanh(
            input_terms[:, 2 * dimension :] + reset_gate * recurrent_terms[:, 2 * dimension :]
        )
        return new_state + update_gate * (state - new_state)


@dataclass(frozen=True, eq=False)
class EntityEncoder:
    """Encodes a set of entities.

    Attributes:
        output_projection: Maps the encoded set to the title dimension. It is applied only when the article's
            views are pooled, so that item vectors store the smaller embedding.
    """

    encoder: SelfAttentionEncoder
    output_projection: Linear

    def __call__(self, entity_embeddings: Array, entity_indices: IndexArray) -> Array:
        """Map `(article_count, n)` indices, with 0 as padding anywhere, to `(article_count, entity_dimension)`."""
        padding_last = np.argsort(entity_indices == 0, axis=1, kind="stable")
        lengths = np.count_nonzero(entity_indices, axis=1).astype(np.int32)
        return self.encoder(entity_embeddings, np.take_along_axis(entity_indices, padding_last, 1), lengths)


def gather_neighbor_entities(mentioned_entities: IndexArray, entity_neighbors: NeighborTable) -> IndexArray:
    """Return the concatenated neighbors of each article's entities, with 0 as padding."""
    neighbor_indices, mask = entity_neighbors.get_neighbors(mentioned_entities)
    return (neighbor_indices * mask).reshape(len(mentioned_entities), -1)


@dataclass(frozen=True, eq=False)
class GloryNetwork:
    """The whole network, without the components that are None. A score is `user . candidate`.

    Attributes:
        content_weights: `(content_dimension, dimension)`, which projects a content embedding so that it can
            be added to the title embedding.
    """

    title_encoder: SelfAttentionEncoder
    content_weights: Array
    local_entity_encoder: EntityEncoder | None
    global_entity_encoder: EntityEncoder | None
    graph_encoder: GatedGraphNetwork | None
    history_pooling: AttentionPooling
    user_encoder: SelfAttentionEncoder
    candidate_pooling: AttentionPooling

    def encode_titles(self, articles: ArticleBatch) -> Array:
        """Return `(article_count, dimension)` title embeddings."""
        titles = self.title_encoder(articles.word_embeddings, articles.word_indices, articles.title_lengths)
        return titles + articles.content_embeddings @ self.content_weights

    def encode_entities(
        self, entity_embeddings: Array, mentioned_entities: IndexArray, entity_neighbors: NeighborTable | None
    ) -> list[Array]:
        """Return the local entity view and, given `entity_neighbors`, the global one.

        Each is `(article_count, entity_dimension)`, and zero for an article without such entities.
        """
        views = []
        if self.local_entity_encoder:
            views.append(self.local_entity_encoder(entity_embeddings, mentioned_entities))
        if self.global_entity_encoder and entity_neighbors:
            neighbor_entities = gather_neighbor_entities(mentioned_entities, entity_neighbors)
            views.append(self.global_entity_encoder(entity_embeddings, neighbor_entities))
        return views

    def encode_articles(self, articles: ArticleBatch, entity_neighbors: NeighborTable | None) -> list[Array]:
        """Return the segments that an item vector stores: the title embedding, then the entity views."""
        entity_views = self.encode_entities(
            articles.entity_embeddings, articles.mentioned_entities, entity_neighbors
        )
        return [self.encode_titles(articles), *entity_views]

    def build_tree(self, clicked_indices: IndexArray, predecessors: NeighborTable | None) -> NeighborTree:
        """Return the clicked articles with the predecessors that the graph encoder needs."""
        if self.graph_encoder and predecessors:
            return predecessors.build_tree(clicked_indices, self.graph_encoder.hop_count)
        return NeighborTree([clicked_indices], [])

    def encode_history_items(
        self, titles_by_level: list[Array], tree: NeighborTree, entity_views: list[Array]
    ) -> Array:
        """Pool the title, graph state and local entity view of each root into `(root_count, dimension)`."""
        title_views = [titles_by_level[0]]
        if self.graph_encoder:
            title_views.append(self.graph_encoder(titles_by_level, tree))
        return self._pool_views(self.history_pooling, title_views, entity_views[:1])

    def encode_candidates(self, titles: Array, entity_views: list[Array]) -> Array:
        """Pool the title and the local and global entity views into `(candidate_count, dimension)`."""
        return self._pool_views(self.candidate_pooling, [titles], entity_views)

    def _pool_views(
        self, pooling: AttentionPooling, title_views: list[Array], entity_views: list[Array]
    ) -> Array:
        """Pool each article's views. An entity view that is zero is masked."""
        views = list(title_views)
        masks = [np.ones(len(views[0]), bool)] * len(views)
        encoders = self.local_entity_encoder, self.global_entity_encoder
        for encoder, entity_view in zip(encoders, entity_views, strict=False):
            assert encoder is not None
            views.append(encoder.output_projection(entity_view))
            masks.append(np.array((entity_view != 0).any(1).tolist(), bool))
        if len(views) == 1:
            return views[0]
        return pooling(array_namespace(views[0]).stack(views, axis=1), np.stack(masks, 1))
