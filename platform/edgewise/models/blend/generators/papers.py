"""Candidates for citations: papers that are near the query in the graph or match its text or authors."""

from edgewise.models.blend.citation_graph import MAX_FRONTIER_SIZE
from edgewise.models.blend.components import CandidateGenerator
from edgewise.models.blend.paper_profile import PaperContext, PaperProfile
from edgewise.scoring.scorer import ScoredItems

_WORD_MATCH_COUNT = 300


class PaperGenerator(CandidateGenerator[PaperProfile]):
    """Retrieves papers by words, shared users, paths of two and three hops, text neighbors' links and authors."""

    def generate_candidates(self, context: PaperContext) -> list[ScoredItems]:
        """Return the papers from each source, scaled by the source's weight."""
        profile = context.profile
        graph = profile.graph
        word_matches, cosines = profile.word_matches.select_top(_WORD_MATCH_COUNT)
        read_papers = profile.linked_items if profile.is_user else profile.query_item
        frontier, frontier_scores = profile.two_hop_scores.select_top(MAX_FRONTIER_SIZE)
        third_hop = graph.propagate_weights(frontier, frontier_scores / (graph.link_counts[frontier] + 1))
        weighted_sources = (
            (profile.two_hop_scores, 1.5),
            (profile.sum_scores(*third_hop), 0.5),
            (profile.text_neighbor_links, 0.7),
            (profile.author_matches, 0.3),
        )
        return [
            (word_matches, (cosines / profile.word_matches.max_value) ** 2),
            context.items.tables.cooccurrence.get_neighbors(read_papers),
            *(scores.get_scored_items(weight / scores.max_value) for scores, weight in weighted_sources),
        ]
