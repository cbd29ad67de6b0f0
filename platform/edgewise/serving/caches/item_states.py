"""Combines the item state reads of concurrent requests into one query per catalog."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import serving_reads
from edgewise.storage.graph.serving_reads import StateSnapshot
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.request_batcher import RequestBatcher

#: A larger read gets its own query, so that it does not delay other requests.
_MAX_BATCHED_ITEM_COUNT = 200


class _StateRequest(NamedTuple):
    catalog: Catalog
    item_ids: Sequence[str]
    user_id: str | None


class ItemStateBatcher:
    """Fetches current item states. It caches nothing, so hiding or deleting an item takes effect immediately."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store
        self._batchers: dict[str, RequestBatcher[_StateRequest, StateSnapshot]] = defaultdict(
            lambda: RequestBatcher(self._fetch_batch)
        )

    def fetch_snapshot(
        self, catalog: Catalog, item_ids: Sequence[str], user_id: str | None = None
    ) -> StateSnapshot:
        """Return the watermark, the states of `item_ids` and the history version of `user_id`.

        The snapshot may also contain the items and users of concurrent requests.
        """
        request = _StateRequest(catalog, item_ids, user_id)
        if len(item_ids) > _MAX_BATCHED_ITEM_COUNT:
            return self._fetch_batch(lambda: [request])
        snapshot, _ = self._batchers[catalog.name](request)
        return snapshot

    def _fetch_batch(self, get_requests: Callable[[], list[_StateRequest]]) -> StateSnapshot:
        catalogs, item_id_lists, user_ids = zip(*get_requests(), strict=True)
        return serving_reads.fetch_state_snapshot(
            self._store,
            max(catalogs, key=lambda catalog: len(catalog.attributes)),
            list(set(chain.from_iterable(item_id_lists))),
            [user_id for user_id in user_ids if user_id is not None],
        )
