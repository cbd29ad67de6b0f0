"""Features from the citation graph."""

import numpy as np

from edgewise.data import FloatArray, IndexArray
from edgewise.models.blend.arrays import scale_log
from edgewise.models.blend.citation_graph import MAX_LINKS_PER_HOP
from edgewise.models.blend.components import FeatureExtractor
from edgewise.models.blend.paper_profile import PaperContext, PaperProfile
from edgewise.models.blend.ranker import Features
from edgewise.models.blend.sparse_scores import SparseScores


class CitationPathFeatures(FeatureExtractor[PaperProfile]):
    """The degrees of a paper and of the query, and the paths between them."""

    def extract_features(self, context: PaperContext, item_indices: IndexArray) -> Features:
        """Return degrees and weighted path counts, on a log scale."""
        profile = context.profile
        reference_counts, citation_counts = profile.graph.degrees[:, item_indices]
        features: Features = {
            "reference_count": np.log1p(reference_counts),
            "popularity": np.log1p(citation_counts),
            "link_count": np.log1p(profile.graph.link_counts[item_indices]),
            "query_reference_count": np.log1p(profile.reference_count),
            "query_citation_count": np.log1p(profile.citation_count),
            "two_hop_paths": scale_log(profile.two_hop_scores.values[item_indices], 0.1),
            "common_neighbor_count": np.log1p(profile.common_neighbor_counts.values[item_indices]),
            "text_neighbor_links": scale_log(profile.text_neighbor_links.values[item_indices], 0.05),
        }
        for name, scores in profile.paths._asdict().items():
            features[f"{name}_paths"] = scale_log(scores.values[item_indices], 0.1)
        return features


class CitationNeighborFeatures(FeatureExtractor[PaperProfile]):
    """How similar a paper's references, and the papers that cite it, are to the query."""

    def extract_features(self, context: PaperContext, item_indices: IndexArray) -> Features:
        """Return several similarities, each summed over the references and over the citations."""
        profile = context.profile
        graph = profile.graph
        links = graph.get_links(item_indices)
        features: Features = {}
        for direction, (positions, neighbors), degrees in zip(
            ("references", "citations"), links, graph.degrees[:, item_indices], strict=True
        ):
            damping = 1 / np.sqrt(graph.link_counts[neighbors] + 1)
            similarities: dict[str, np.ndarray] = {
                "paths": profile.two_hop_scores.values[neighbors]
                * damping
                / profile.two_hop_scores.max_value,
                "coupling": _get_relative_scores(profile.paths.coupling, neighbors) ** 2,
                "cocitation": _get_relative_scores(profile.paths.cocitation, neighbors) ** 2,
                "retrieval_score": _get_relative_scores(context.retrieval_scores, neighbors) ** 2,
                "words": _get_relative_scores(profile.word_matches, neighbors) ** 3,
                "authors": profile.author_matches.values[neighbors],
            }
            for name, values in similarities.items():
                sums = np.bincount(positions, values, len(item_indices))
                features[f"{direction}_by_{name}"] = scale_log(sums, 0.03)
            word_sums = np.bincount(positions, profile.word_matches.values[neighbors], len(item_indices))
            word_means = word_sums / (np.minimum(degrees, MAX_LINKS_PER_HOP) + 1)
            features[f"{direction}_mean_words"] = scale_log(word_means, 0.02)
        return features


def _get_relative_scores(scores: SparseScores, item_indices: IndexArray) -> FloatArray:
    return scores.values[item_indices] / scores.max_value
