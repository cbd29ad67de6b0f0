"""Candidates for impressions: the items with recent activity."""

import numpy as np

from edgewise.models.blend.components import CandidateGenerator
from edgewise.models.blend.history_profile import HistoryContext, HistoryProfile
from edgewise.scoring.scorer import ScoredItems

#: The trending rank at which the score is half that of the first item.
_HALF_SCORE_RANK = 30
#: The additional factor of a trending item that is the best content match.
_CONTENT_BOOST = 4
#: The score of the best content match without activity. It is below that of every trending item.
_STALE_MATCH_SCORE = 0.01


class TrendingGenerator(CandidateGenerator[HistoryProfile]):
    """Retrieves items by their rank in recent activity, boosted by their content match to the history."""

    def generate_candidates(self, context: HistoryContext) -> list[ScoredItems]:
        """Return the trending items and, with lower scores, the content matches."""
        assert context.activity
        trending_items = context.activity.trending_items
        trending_items = trending_items[trending_items < context.items.item_count]
        matches = context.profile.match_content()
        boosts = 1 + _CONTENT_BOOST * matches.values[trending_items] / matches.max_value
        scores = boosts / (1 + np.arange(len(trending_items)) / _HALF_SCORE_RANK)
        return [
            (trending_items, scores.astype(np.float32)),
            matches.get_scored_items(_STALE_MATCH_SCORE / matches.max_value),
        ]
