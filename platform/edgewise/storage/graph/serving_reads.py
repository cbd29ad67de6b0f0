"""Reads the user histories, item states and filter matches that responses are built from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from neo4j import Record

from edgewise.schemas.limits import ITEM_FIELDS
from edgewise.storage.connection import GraphStore, build_catalog_not_found_error
from edgewise.storage.graph import papers
from edgewise.storage.graph.event_columns import EventColumns
from edgewise.storage.graph.events import UNTIMED
from edgewise.storage.graph.items import build_item_not_found_error
from edgewise.storage.registry.catalogs import Catalog, CatalogWatermark
from edgewise.storage.values import to_json_value

_DISPLAY_FIELDS = ("title", "categories", "authors", "published_at")
#: The boolean attribute that marks a retracted paper.
RETRACTION_ATTRIBUTE = "is_retracted"

#: A user's event count, and a marker of the last write to their events. Equal versions mean equal histories.
type HistoryVersion = tuple[int, int | None]
#: A disjunction of conjunctions of conditions `(field, operator, value, is_negated)`.
type Filter = list[list[tuple[str, str, Any, bool]]]

EMPTY_HISTORY_VERSION: HistoryVersion = (0, None)


class ItemRecord(NamedTuple):
    """An item's JSON `fields`, and as `links` the ids of the items that it cites or is cited by."""

    fields: dict[str, Any]
    links: list[str]


class ItemState(NamedTuple):
    """What a response shows of an item, and whether it may include the item.

    Attributes:
        display_fields: The JSON fields of the item in a result list.
        hidden: Whether the item is hidden.
        is_past_expiry_time: Whether the item's own `expires_at` has passed.
        publication_time: The publication or first event time in microseconds, or None if it is unknown.
        is_retracted: Whether the item's `RETRACTION_ATTRIBUTE` is true.
    """

    display_fields: dict[str, Any]
    hidden: bool | None = False
    is_past_expiry_time: bool | None = False
    publication_time: int | None = None
    is_retracted: bool | None = False

    def is_expired(self, cutoff: int | None) -> bool:
        """Return whether the item is past its expiry time or was published before `cutoff`, in microseconds."""
        if self.is_past_expiry_time:
            return True
        return cutoff is not None and self.publication_time is not None and self.publication_time < cutoff

    def is_servable(self, cutoff: int | None, include_retracted: bool = True) -> bool:
        """Return whether the item is not hidden, not expired and, unless `include_retracted`, not retracted."""
        if self.is_retracted and not include_retracted:
            return False
        return not (self.hidden or self.is_expired(cutoff))


PLACEHOLDER_STATE = ItemState({"title": None})


class StateSnapshot(NamedTuple):
    """The state of a catalog, some users and some items, read in one query.

    Attributes:
        history_versions: By user id. Unknown users are omitted.
        states: By item id. Unknown items, and placeholders that are not hidden, are omitted.
    """

    watermark: CatalogWatermark
    history_versions: dict[str, HistoryVersion]
    states: dict[str, ItemState]


class UserHistory(NamedTuple):
    """A user's events, with the catalog watermark and the history version at which they were read."""

    watermark: CatalogWatermark
    history_version: HistoryVersion
    events: EventColumns


class FilterMatches(NamedTuple):
    """The items that match a filter, from a full scan and the item changes since.

    Attributes:
        ids: The matching item ids.
        watermark: The catalog state that `ids` is current for.
        cutoff: The expiry cutoff that the scan applied, in microseconds.
        scan_time: When the full scan ran.
    """

    ids: set[str]
    watermark: CatalogWatermark
    cutoff: int | None
    scan_time: float


def _require_catalog_record(records: list[Record], catalog_name: str) -> Record:
    """Return the single record of a query that returns none if the catalog does not exist."""
    if not records:
        raise build_catalog_not_found_error(catalog_name)
    return records[0]


def fetch_watermark(store: GraphStore, catalog_name: str) -> CatalogWatermark:
    """Return the current watermark of a catalog, or raise `NotFound`."""
    records = store.run("graph/serving_reads/get_watermark", catalog=catalog_name)
    return CatalogWatermark(*_require_catalog_record(records, catalog_name)["watermark"])


def fetch_user_history(
    store: GraphStore, catalog_name: str, user_id: str | None, cached: UserHistory | None = None
) -> UserHistory:
    """Return a user's events, except those on deleted items.

    Args:
        store: The database.
        catalog_name: The catalog's name.
        user_id: The user. An unknown user, or None, has an empty history.
        cached: An earlier result for this user. If events were only appended since, only those are read.

    Raises:
        NotFound: The catalog does not exist.
    """
    records = store.run(
        "graph/serving_reads/get_user_history",
        catalog=catalog_name,
        user=user_id,
        after=cached.watermark.sequence_number if cached else None,
        cached_version=cached.history_version if cached else None,
    )
    watermark_values, history_version, last_reweighting, rows = _require_catalog_record(records, catalog_name)
    event_count, edit_marker = history_version
    watermark = CatalogWatermark(*watermark_values)
    events = EventColumns.from_rows([row for row in rows if row[0] is not None])
    if cached is None:
        return UserHistory(watermark, (len(rows), edit_marker), events)
    is_append_only = (
        watermark.metadata_token == cached.watermark.metadata_token
        and (last_reweighting or 0) <= cached.watermark.sequence_number
        and cached.history_version[0] + len(rows) == event_count
    )
    if is_append_only and (all_events := cached.events.concatenate(events)):
        return UserHistory(watermark, (event_count, edit_marker), all_events)
    return fetch_user_history(store, catalog_name, user_id)


def resolve_aliases(store: GraphStore, catalog: Catalog, identifiers: Sequence[str]) -> list[str]:
    """Return `identifiers` with each paper alias replaced by the paper's item id."""
    if not (catalog.has_papers and identifiers):
        return list(identifiers)
    item_ids = papers.resolve_paper_ids(store, catalog.name, identifiers)
    return [item_ids.get(identifier, identifier) for identifier in identifiers]


def fetch_item(store: GraphStore, catalog: Catalog, identifier: str, links: bool = False) -> ItemRecord:
    """Return the item with the id or alias `identifier`. Its citation links are read only with `links`.

    Raises:
        NotFound: The item does not exist.
    """
    (item_id,) = resolve_aliases(store, catalog, [identifier])
    field_names = [*ITEM_FIELDS, *catalog.attributes]
    records = store.run(
        "graph/serving_reads/get_item",
        catalog=catalog.name,
        id=item_id,
        fields=field_names,
        include_links=links,
    )
    if not records:
        raise build_item_not_found_error(catalog.name, identifier)
    values, is_placeholder, entities, linked_ids = records[0]
    fields = _build_json_fields(field_names, values)
    fields["placeholder"] = is_placeholder
    if entities:
        fields["entities"] = entities
    return ItemRecord(fields, linked_ids)


def fetch_state_snapshot(
    store: GraphStore, catalog: Catalog, item_ids: Sequence[str], user_ids: Sequence[str] = ()
) -> StateSnapshot:
    """Return the current watermark, the states of `item_ids` and the history versions of `user_ids`."""
    attribute_names = list(catalog.attributes)
    records = store.run(
        "graph/serving_reads/get_item_states",
        catalog=catalog.name,
        ids=item_ids,
        users=user_ids,
        fields=[*_DISPLAY_FIELDS, *attribute_names],
    )
    watermark_values, user_rows, item_rows = _require_catalog_record(records, catalog.name)
    watermark = CatalogWatermark(*watermark_values)
    states = {}
    for item_id, hidden, is_past_expiry_time, first_time, *field_values in item_rows:
        title, categories, authors, published_at, *attribute_values = field_values
        display_fields = {"title": title}
        if categories is not None:
            display_fields["categories"] = categories
        if authors is not None:
            display_fields["authors"] = authors
        if published_at is not None:
            display_fields["published_at"] = to_json_value(published_at)
        is_retracted = False
        if attribute_values and (attributes := _build_json_fields(attribute_names, attribute_values)):
            display_fields["attributes"] = attributes
            is_retracted = attributes.get(RETRACTION_ATTRIBUTE) is True
        publication_time = _resolve_publication_time(first_time, watermark)
        states[item_id] = ItemState(
            display_fields, hidden, is_past_expiry_time, publication_time, is_retracted
        )
    history_versions = {
        user_id: (event_count, edit_marker) for user_id, event_count, edit_marker in user_rows
    }
    return StateSnapshot(watermark, history_versions, states)


def fetch_all_item_states(store: GraphStore, catalog: Catalog) -> dict[str, ItemState]:
    """Return the state of every item that is not a placeholder, with the title as its only display field."""
    rows = store.run("graph/serving_reads/list_item_states", catalog=catalog.name)[0]["items"]
    return {
        item_id: ItemState(
            {"title": title},
            hidden,
            is_past_expiry_time,
            _resolve_publication_time(first_time, catalog.watermark),
            is_retracted,
        )
        for item_id, title, hidden, is_past_expiry_time, first_time, is_retracted in rows
    }


def _resolve_publication_time(first_time: int | None, watermark: CatalogWatermark) -> int | None:
    """Date an item whose first event is untimed to the catalog's oldest event time."""
    return watermark.oldest_event_time if first_time == UNTIMED else first_time


def _build_json_fields(names: Sequence[str], values: Sequence[Any]) -> dict[str, Any]:
    return {
        name: to_json_value(value) for name, value in zip(names, values, strict=True) if value is not None
    }


def find_matching_items(
    store: GraphStore,
    catalog: Catalog,
    filters: Sequence[Filter],
    item_ids: Sequence[str] | None,
    cutoff: int | None = None,
    after: int | None = None,
) -> list[set[str]]:
    """Return the ids of the items that match each filter.

    Args:
        store: The database.
        catalog: The catalog.
        filters: The filters to evaluate.
        item_ids: The items to test, or None for all that are not placeholders.
        cutoff: A time in microseconds. A scan of all items may omit those that were published before it.
        after: If given, the items that changed after this sequence number are also tested.
    """
    oldest_event_time = catalog.watermark.oldest_event_time
    if oldest_event_time is None or (cutoff is not None and cutoff <= oldest_event_time):
        cutoff = None
    records = store.run(
        "graph/serving_reads/find_matching_items",
        catalog=catalog.name,
        filters=filters,
        ids=item_ids,
        cutoff=cutoff,
        after=after,
    )
    matches: dict[int, list[str]] = dict(records)
    return [set(matches.get(filter_index, ())) for filter_index in range(len(filters))]


def search_full_text(store: GraphStore, catalog: Catalog, lucene_query: str, limit: int) -> dict[str, float]:
    """Return the BM25 scores of the best `limit` items, by item id."""
    if catalog.search_index is None:
        return {}
    records = store.run(
        "graph/serving_reads/search_full_text", index=catalog.search_index, query=lucene_query, limit=limit
    )
    return dict(records)


def find_items_by_title(store: GraphStore, catalog: Catalog, title: str, limit: int) -> list[str]:
    """Return the ids of up to `limit` items with this title, ignoring case. This scans the catalog."""
    records = store.run(
        "graph/serving_reads/find_items_by_title", catalog=catalog.name, title=title, limit=limit
    )
    return [record["id"] for record in records]


def fetch_examples(store: GraphStore, catalog: Catalog, count: int) -> tuple[list[str], list[list[Any]]]:
    """Return the ids of up to `count` users with events, and `[id, title]` of up to `count` visible items."""
    user_ids, items = store.run("graph/serving_reads/get_examples", catalog=catalog.name, count=count)[0]
    return user_ids, items
