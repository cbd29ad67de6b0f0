"""Builds the context of a request: the user's stored events merged with the request's history."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, repeat

import numpy as np

from edgewise.data import BoolArray, FloatArray, Vocabulary
from edgewise.data.feedback import Feedback
from edgewise.data.histories import find_unrecorded_items
from edgewise.schemas.limits import DEFAULT_EVENT_TYPE
from edgewise.scoring.scorer import UserQuery
from edgewise.serving.context import ServingContext
from edgewise.storage.graph import serving_reads
from edgewise.storage.graph.event_columns import EventColumns
from edgewise.storage.graph.serving_reads import HistoryVersion
from edgewise.storage.registry.catalogs import Catalog


@dataclass(frozen=True)
class UserContext:
    """A user's events and their classification, independent of any model.

    Attributes:
        user_id: None for an anonymous session.
        history_version: Identifies the state of the stored events.
        reference_time: The Unix time to score for, or None if the catalog has no timestamps.
        events: In history order.
        feedback: One entry per event.
    """

    catalog: Catalog
    user_id: str | None
    history_version: HistoryVersion
    reference_time: float | None
    events: EventColumns
    feedback: Feedback

    def get_item_ids(self, event_mask: BoolArray) -> list[str]:
        """Return the item id of each event that `event_mask` selects."""
        return list(compress(self.events.item_ids, event_mask.tolist()))

    def list_liked_item_ids(self) -> list[str]:
        """Return the distinct liked items, latest first."""
        return list(dict.fromkeys(reversed(self.get_item_ids(self.feedback.liked))))

    def build_query(self, items: Vocabulary, stored_vector: FloatArray | None) -> UserQuery:
        """Return the scorer input for a model with the vocabulary `items`, omitting items unknown to it."""
        item_indices = np.fromiter(map(items.index_by_id.get, self.events.item_ids, repeat(-1)), np.int32)
        is_known = item_indices >= 0
        is_liked = self.feedback.liked & is_known
        return UserQuery(
            item_indices[is_liked],
            stored_vector,
            self.feedback.strengths[is_liked],
            self.events.times[is_liked],
            item_indices[self.feedback.disliked & is_known],
            self.reference_time or np.nan,
        )


def load_user_context(
    context: ServingContext,
    catalog_name: str,
    user_id: str | None,
    history: Sequence[str] = (),
    timestamp: float | None = None,
) -> UserContext:
    """Fetch a user's events and merge the request's history into them.

    Args:
        context: The serving state.
        catalog_name: The catalog.
        user_id: The user, or None for an anonymous session.
        history: Item ids or aliases, oldest first. Those without a stored event are appended as clicks.
        timestamp: A Unix time to score for. Events from that time on are ignored.
    """
    stored_history = context.histories.fetch_history(catalog_name, user_id)
    catalog = context.get_catalog(catalog_name, stored_history.watermark)
    events = stored_history.events.select_before(timestamp)
    reference_time = catalog.get_reference_time(timestamp)
    request_item_ids = serving_reads.resolve_aliases(context.store, catalog, history)
    if request_item_ids:
        # An anonymous session is happening now. The extra items of a known user have no known time.
        event_time = reference_time if reference_time and user_id is None else np.nan
        events = _append_clicks(events, find_unrecorded_items(events.item_ids, request_item_ids), event_time)
    feedback = events.classify(catalog, reference_time)
    if request_item_ids:
        # The request's items count as seen regardless of the catalog's settings for stored clicks.
        feedback.seen[:] |= np.array(list(map(set(request_item_ids).__contains__, events.item_ids)))
    return UserContext(catalog, user_id, stored_history.history_version, reference_time, events, feedback)


def _append_clicks(events: EventColumns, item_ids: list[str], timestamp: float) -> EventColumns:
    if not item_ids:
        return events
    return EventColumns(
        events.item_ids + item_ids,
        events.types + [DEFAULT_EVENT_TYPE] * len(item_ids),
        np.r_[events.weights, np.full(len(item_ids), np.nan)],
        np.r_[events.times, np.full(len(item_ids), timestamp)],
    )
