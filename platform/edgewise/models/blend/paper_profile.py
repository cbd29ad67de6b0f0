"""The query profile for citations: the links and terms of a paper, a draft or a reading list."""

from typing import NamedTuple

import numpy as np

from edgewise.data import FloatArray, IndexArray, create_empty_indices, find_unique_indices
from edgewise.models.blend.citation_graph import MAX_FRONTIER_SIZE, MAX_LINKS_PER_HOP
from edgewise.models.blend.context import RankingContext
from edgewise.models.blend.current_items import CurrentItems
from edgewise.models.blend.sparse_scores import SparseScores
from edgewise.models.blend.tfidf import EMPTY_TERM_VECTOR, FIELDS, TermVector
from edgewise.models.blend.weighted_history import WeightedHistory
from edgewise.scoring.scorer import ItemContent, ScoredItems, UserQuery
from edgewise.scoring.vector_scorer import ContentScorer, VectorScorer

_NO_LINKS = create_empty_indices(), np.empty(0, np.float32)
_TEXT_NEIGHBOR_COUNT = MAX_FRONTIER_SIZE // 2
#: For each field, the field weights that select only that field.
_FIELD_SELECTORS = dict(zip(FIELDS, np.eye(len(FIELDS), dtype=np.float32), strict=True))

type PaperContext = RankingContext[PaperProfile]


class TwoHopPaths(NamedTuple):
    """The weighted counts of two-hop paths from the query, by the directions of the hops.

    Attributes:
        reference_chain: To the references of its references.
        coupling: To the papers that share a reference with it.
        cocitation: To the papers that are cited together with it.
        citation_chain: To the papers that cite the papers that cite it.
    """

    reference_chain: SparseScores
    coupling: SparseScores
    cocitation: SparseScores
    citation_chain: SparseScores


class PaperProfile:
    """Implements `QueryProfile` for a query in the citation graph.

    Args:
        items: The item data of a blend of citations.
        source: The index of a paper, a draft or a user. A user is treated as a draft that cites their history and
            has its terms.

    Attributes:
        graph: The citation graph.
        term_vector: The query's TF-IDF vector.
        reference_count: The number of the query's references that are used.
        citation_count: The number of its citations that are used.
        linked_items: Those references, followed by those citations.
        link_weights: The weight of each of `linked_items`.
        paths: The two-hop paths by direction.
        two_hop_scores: The sum of `paths`.
        common_neighbor_counts: Like `two_hop_scores`, without damping of hubs.
        word_matches: The TF-IDF similarity by words.
        author_matches: The TF-IDF similarity by authors.
        text_neighbors: The top papers of `word_matches`.
        text_neighbor_links: The papers that are linked to `text_neighbors`.
    """

    def __init__(self, items: CurrentItems, source: int | ItemContent | UserQuery) -> None:
        assert items.citation_graph
        graph = self.graph = items.citation_graph
        self._items = items
        self._source = source
        self.query_item = np.array([source] if isinstance(source, int) else [], np.int32)

        references, citations, self.term_vector = self._get_links_and_terms()
        self.reference_count = len(references[0])
        self.citation_count = len(citations[0])
        self.linked_items = np.concatenate([references[0], citations[0]])
        self.link_weights = np.concatenate([references[1], citations[1]])
        self.known_items = self._find_known_items()

        second_hops = [
            *graph.propagate_damped_weights(*references),
            *graph.propagate_damped_weights(*citations),
        ]
        self.paths = TwoHopPaths(*map(self.sum_scores, second_hops))
        self.two_hop_scores = self.sum_scores(*(path.get_scored_items() for path in self.paths))
        self.common_neighbor_counts = self.sum_scores(
            *graph.propagate_weights(self.linked_items, self.link_weights)
        )

        self.word_matches = self._search_field("words")
        self.author_matches = self._search_field("authors")
        self.text_neighbors = self.word_matches.select_top(_TEXT_NEIGHBOR_COUNT)
        neighbors, cosines = self.text_neighbors
        neighbor_weights = (cosines / self.word_matches.max_value) ** 3
        self.text_neighbor_links = self.sum_scores(
            *graph.propagate_damped_weights(neighbors, neighbor_weights)
        )

    @property
    def is_user(self) -> bool:
        """Whether the query is a user's reading list."""
        return isinstance(self._source, UserQuery)

    def sum_scores(self, *terms: ScoredItems) -> SparseScores:
        """Sum scores, without those of the query paper."""
        return SparseScores.from_sum(self._items.item_count, *terms).remove_items(self.query_item)

    def match_content(self) -> SparseScores:
        """Return the TF-IDF similarity of papers to the query's words."""
        return self.word_matches

    def score_with(self, scorer: VectorScorer, item_indices: IndexArray | None) -> FloatArray:
        """Return another model's scores for the query."""
        if isinstance(self._source, ItemContent) and isinstance(scorer, ContentScorer):
            scores = scorer.score_similar_to_content([self._source])[0]
            return scores if item_indices is None else scores[item_indices]
        history = self.query_item if len(self.query_item) else self.linked_items
        return scorer.score([UserQuery(history[history < len(scorer.item_vectors)])], item_indices)[0]

    def _get_links_and_terms(self) -> tuple[ScoredItems, ScoredItems, TermVector]:
        """Return the query's weighted references, its weighted citations and its TF-IDF vector."""
        tfidf = self._items.tables.tfidf
        matrix = self._items.tfidf_matrix
        match self._source:
            case UserQuery() as query:
                history = WeightedHistory.from_query(query, MAX_FRONTIER_SIZE)
                weights = history.recency_weights.mean(axis=0)
                references = history.item_indices, weights * len(weights)
                if not matrix:
                    return references, _NO_LINKS, EMPTY_TERM_VECTOR
                unit_weights = weights / np.linalg.norm(weights)
                return references, _NO_LINKS, matrix.sum_items(history.item_indices, unit_weights)
            case ItemContent() as draft:
                links = find_unique_indices(draft.linked_items)[-MAX_LINKS_PER_HOP:]
                term_vector = tfidf.vectorize_document(draft.document) if tfidf else EMPTY_TERM_VECTOR
                return (links, np.ones(len(links), np.float32)), _NO_LINKS, term_vector
            case _:
                unit_weight = np.ones(1, np.float32)
                references, citations = self.graph.propagate_weights(self.query_item, unit_weight)
                term_vector = matrix.sum_items(self.query_item, unit_weight) if matrix else EMPTY_TERM_VECTOR
                return references, citations, term_vector

    def _find_known_items(self) -> IndexArray:
        index_arrays = [self.linked_items, self.query_item]
        index_arrays += [targets for _, targets in self.graph.get_links(self.query_item, max_count=None)]
        if isinstance(self._source, UserQuery):
            index_arrays += [self._source.history, self._source.disliked]
        return find_unique_indices(np.concatenate(index_arrays, dtype=np.int32))

    def _search_field(self, field: str) -> SparseScores:
        matrix = self._items.tfidf_matrix
        if not matrix:
            return self.sum_scores()
        return matrix.search(self.term_vector, _FIELD_SELECTORS[field]).remove_items(self.query_item)
