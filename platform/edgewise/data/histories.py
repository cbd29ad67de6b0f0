"""Reconciles a history that a request supplies with the user's stored events."""

from collections import Counter
from collections.abc import Iterable


def find_unrecorded_items(stored_item_ids: Iterable[str], request_item_ids: Iterable[str]) -> list[str]:
    """Return the multiset difference `request_item_ids - stored_item_ids`, in request order."""
    unmatched_counts = Counter(stored_item_ids)
    unrecorded_ids = []
    for item_id in request_item_ids:
        unmatched_counts[item_id] -= 1
        if unmatched_counts[item_id] < 0:
            unrecorded_ids.append(item_id)
    return unrecorded_ids
