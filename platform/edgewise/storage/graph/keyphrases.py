"""Stores and queries the `HAS_KEYPHRASE` edges of items."""

from collections.abc import Sequence

from edgewise.scoring.keyphrases import Keyphrase
from edgewise.storage.batches import run_until_exhausted
from edgewise.storage.connection import CatalogTransaction, GraphStore

#: The number of keyphrases that are stored for each item.
STORED_KEYPHRASE_COUNT = 15


def write_keyphrases(
    transaction: CatalogTransaction, ids: Sequence[str], phrases: Sequence[Sequence[Keyphrase]]
) -> None:
    """Replace the keyphrases of each item in `ids` with the corresponding entry of `phrases`, best first."""
    rows = [
        {"id": item_id, "phrases": [list(phrase) for phrase in item_phrases]}
        for item_id, item_phrases in zip(ids, phrases, strict=True)
    ]
    transaction.run("graph/keyphrases/write_keyphrases", items=rows)


def delete_unused_keyphrases(store: GraphStore, catalog_name: str) -> None:
    """Delete the keyphrase nodes that no item refers to."""
    run_until_exhausted(store, catalog_name, "graph/keyphrases/delete_unused_keyphrases")


def find_items_by_keyphrase(
    store: GraphStore, catalog_name: str, phrase_id: str, limit: int
) -> dict[str, float]:
    """Return the keyphrase's score by item id, for the `limit` items in which it scores highest, best first."""
    records = store.run(
        "graph/keyphrases/find_items_by_keyphrase", catalog=catalog_name, id=phrase_id, limit=limit
    )
    return dict(records)
