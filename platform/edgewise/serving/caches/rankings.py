"""Caches the top of each user's ranking, so that a repeated request needs one batched query and no scoring."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from edgewise.serving.caches.catalogs import CatalogCache
from edgewise.serving.caches.item_states import ItemStateBatcher
from edgewise.serving.caches.lru import LruCache
from edgewise.serving.results import ItemList, RankingSource, build_item_list, build_scored_item
from edgewise.storage.graph.serving_reads import EMPTY_HISTORY_VERSION, HistoryVersion
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.model_version import ModelVersion

_MAX_ENTRY_COUNT = 100_000
_MAX_RANKING_LENGTH = 120

#: The catalog name, the user id, the requested model name, and `offset + k`.
type RankingKey = tuple[str, str, str | None, int]


class _Entry(NamedTuple):
    """The top of a ranking before post-filtering."""

    catalog: Catalog
    depends_on_all_events: bool
    history_version: HistoryVersion
    item_ids: tuple[str, ...]
    scores: array[float]
    source: RankingSource


class RankingCache:
    """Rankings for requests that have a user and no options other than paging."""

    def __init__(self, catalogs: CatalogCache, item_states: ItemStateBatcher) -> None:
        self._catalogs = catalogs
        self._item_states = item_states
        self._entries = LruCache[_Entry](_MAX_ENTRY_COUNT)

    def put_ranking(
        self,
        key: RankingKey,
        catalog: Catalog,
        version: ModelVersion,
        history_version: HistoryVersion,
        scored_ids: Sequence[tuple[str, float]],
        source: RankingSource,
    ) -> None:
        """Cache the part of a ranking that was consumed to fill a page, unless it is too long."""
        if len(scored_ids) > _MAX_RANKING_LENGTH:
            return
        depends_on_all_events = (
            catalog.policy.has_seen_expiry
            or "activity" in version.capabilities
            or "transitions" in version.capabilities
        )
        item_ids, scores = zip(*scored_ids, strict=True)
        entry = _Entry(catalog, depends_on_all_events, history_version, item_ids, array("d", scores), source)
        self._entries.put(key, entry)

    def get_page(self, key: RankingKey, offset: int) -> ItemList | None:
        """Return the page that starts at `offset`, or None if the entry is absent, stale or too short."""
        entry = self._entries.get(key)
        if entry is None:
            return None
        catalog_name, user_id, _, end = key
        watermark, history_versions, states = self._item_states.fetch_snapshot(
            entry.catalog, entry.item_ids, user_id
        )
        cached_watermark = entry.catalog.watermark
        if (
            watermark.metadata_token != cached_watermark.metadata_token
            or (entry.depends_on_all_events and watermark.sequence_number != cached_watermark.sequence_number)
            or history_versions.get(user_id, EMPTY_HISTORY_VERSION) != entry.history_version
        ):
            return None
        expiry_cutoff = self._catalogs.get_catalog(catalog_name, watermark).get_expiry_cutoff(None)
        items = [
            build_scored_item(item_id, score, state)
            for item_id, score in zip(entry.item_ids, entry.scores, strict=True)
            if (state := states.get(item_id)) and state.is_servable(expiry_cutoff, include_retracted=False)
        ]
        if len(items) < end:
            return None
        return build_item_list(items[offset:end], entry.source)
