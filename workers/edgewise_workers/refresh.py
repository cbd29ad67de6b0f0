"""Updates derived data incrementally, without retraining: transitions, entity links, vectors and keyphrases."""

import logging
from functools import lru_cache, partial
from typing import NamedTuple

from edgewise.data import FloatArray, ItemUpdate
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.keyphrases import KeyphraseScorer
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.vector_scorer import ContentScorer, VectorScorer
from edgewise.serving.context import ServingContext
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import item_changes, keyphrases, knowledge, transitions
from edgewise.storage.graph.item_changes import ChangedItem
from edgewise.storage.registry import catalogs, event_type_registry
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.model_version import ModelVersion
from edgewise.text.entity_linking import EntityLinker

logger = logging.getLogger(__name__)

#: Items per model and task, so that a large load does not starve other catalogs.
_BATCH_SIZE = 200


class _ChangeBatch(NamedTuple):
    """Changed items that have an item record, and the revision up to which the batch is complete."""

    items: list[ChangedItem]
    revision: int


def refresh_next_batch(context: ServingContext, catalog_name: str) -> bool:
    """Process one batch of a catalog's pending changes, and return whether more remain."""
    store = context.store
    catalog = catalogs.get_catalog(store, catalog_name)
    if not catalog.has_type_registry:
        store.run_locked_transaction(catalog_name, event_type_registry.backfill_event_types)
    if catalog.transition_state != ("on" if catalog.transitions_enabled else "off"):
        transitions.reconcile_state(store, catalog_name)
    has_pending_work = catalog.transitions_enabled and transitions.count_pending_batch(store, catalog_name)
    if catalog.surface_forms_revision and catalog.linked_revision < catalog.revision:
        _link_entities(store, catalog)
        # Models encode an item only after its entities are linked.
        return True
    # The sentence encoder is slow to load and to run, so the search model is refreshed last.
    for version in sorted(catalog.versions.values(), key=lambda version: "search" in version.capabilities):
        if version.refreshed_revision < catalog.revision:
            try:
                has_pending_work |= _refresh_version(context, catalog, version)
            except Exception:
                logger.exception("Refreshing %s of %s failed", version.name, catalog.name)
    return has_pending_work


def _fetch_change_batch(
    store: GraphStore, catalog: Catalog, after_revision: int, only_unannotated: bool = False
) -> _ChangeBatch:
    items = item_changes.fetch_changed_items(
        store, catalog.name, after_revision, _BATCH_SIZE, only_unannotated
    )
    revisions = [item.revision for item in items]
    if len(items) < _BATCH_SIZE:
        revisions.append(catalog.revision)
    return _ChangeBatch([item for item in items if item.has_item_record], max(revisions))


@lru_cache(maxsize=4)
def _get_entity_linker(
    store: GraphStore, catalog_name: str, language: str, surface_forms_revision: int
) -> EntityLinker:
    """Return a cached linker. `surface_forms_revision` is only part of the cache key."""
    return EntityLinker(knowledge.fetch_surface_forms(store, catalog_name), language)


def _link_entities(store: GraphStore, catalog: Catalog) -> None:
    batch = _fetch_change_batch(store, catalog, catalog.linked_revision, only_unannotated=True)
    mentions = {}
    if batch.items:
        linker = _get_entity_linker(
            store, catalog.name, catalog.language or "en", catalog.surface_forms_revision
        )
        mentions = {item.id: linker.find_mentions(item.document) for item in batch.items}
    write_links = partial(item_changes.write_entity_links, revision=batch.revision, mentions=mentions)
    store.run_locked_transaction(catalog.name, write_links)


def _refresh_version(context: ServingContext, catalog: Catalog, version: ModelVersion) -> bool:
    """Write the vectors and keyphrases of one batch of changed items, and return whether more remain."""
    batch = _fetch_change_batch(context.store, catalog, version.refreshed_revision)
    artifact = context.get_artifact(catalog, version)
    vectors = _compute_item_vectors(artifact, batch.items) if batch.items else []
    updates = [
        ItemUpdate(item.id, True, vector if vector is not None and vector.any() else None)
        for item, vector in zip(batch.items, vectors, strict=True)
    ]
    phrases = None
    if isinstance(artifact.scorer, KeyphraseScorer):
        documents = [item.document for item in batch.items]
        phrases = artifact.scorer.extract_keyphrases(documents, keyphrases.STORED_KEYPHRASE_COUNT)
    write_updates = partial(
        item_changes.write_item_updates,
        version=version,
        revision=batch.revision,
        changes=updates,
        phrases=phrases,
    )
    context.store.run_locked_transaction(catalog.name, write_updates)
    return batch.revision < catalog.revision


def _compute_item_vectors(artifact: ModelArtifact, items: list[ChangedItem]) -> list[FloatArray | None]:
    """Encode each item's content if the model can. Otherwise return its trained vector, if it has one."""
    scorer = artifact.scorer
    if isinstance(scorer, ContentScorer):
        contents = [ItemContent(item.document, artifact.items.get_indices(item.links)) for item in items]
        return list(scorer.encode(contents))
    if isinstance(scorer, VectorScorer):
        index_by_id = artifact.items.index_by_id
        return [
            scorer.item_vectors[index_by_id[item.id]] if item.id in index_by_id else None for item in items
        ]
    return [None] * len(items)
