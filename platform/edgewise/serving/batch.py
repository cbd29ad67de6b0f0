"""Batch scoring: top-k lists for all users or all items, from one snapshot of the catalog."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from edgewise.data import IndexArray, create_empty_indices
from edgewise.scoring.batch import BatchScorer, EdgeKind
from edgewise.serving.context import ServingContext
from edgewise.serving.filters import parse_filter, references_field
from edgewise.serving.model_selection import select_versions
from edgewise.serving.user_context import load_user_context
from edgewise.serving.user_ranking import allows_model_fallback, rank_for_user
from edgewise.storage.graph import datasets, serving_reads
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.model_version import ModelVersion


@dataclass(frozen=True)
class BatchSnapshot:
    """A model version combined with the current state of its catalog.

    Attributes:
        scores: Scores the version's items for the catalog's current users.
        titles: The title of each item that is servable and matches the filter, by item id.
    """

    scores: BatchScorer
    titles: dict[str, str | None]


def load_batch_snapshot(
    context: ServingContext,
    catalog: Catalog,
    version: ModelVersion,
    edge_kind: EdgeKind,
    extra_user_ids: Sequence[str] = (),
    filter_expression: str = "",
) -> BatchSnapshot:
    """Fetch the catalog's edges and item states for batch scoring with `version`.

    Args:
        context: The serving state.
        catalog: The catalog.
        version: The model version.
        edge_kind: Whether queries are users ("interactions") or items ("citations").
        extra_user_ids: Users who get an index even if the catalog does not know them.
        filter_expression: Restricts the eligible items.
    """
    store = context.store
    expiry_cutoff = catalog.get_expiry_cutoff(None)
    with ThreadPoolExecutor(1) as executor:
        states = executor.submit(serving_reads.fetch_all_item_states, store, catalog)
        artifact = context.get_artifact(catalog, version)
        dataset, seen_items = datasets.fetch_edges(
            store, catalog, artifact.items, artifact.has_item_record, extra_user_ids
        )
    item_filter = parse_filter(filter_expression, catalog)
    include_retracted = references_field(item_filter, serving_reads.RETRACTION_ATTRIBUTE)
    titles = {
        item_id: state.display_fields["title"]
        for item_id, state in states.result().items()
        if state.is_servable(expiry_cutoff, include_retracted)
    }
    if filter_expression:
        (matching_ids,) = serving_reads.find_matching_items(store, catalog, [item_filter], None)
        titles = {item_id: titles[item_id] for item_id in matching_ids & titles.keys()}
    is_servable = np.array([item_id in titles for item_id in artifact.item_ids])
    dataset = replace(dataset, has_item_record=artifact.has_item_record & is_servable)
    user_vectors = None
    if artifact.uses_stored_user_vectors:
        user_vectors = datasets.fetch_user_vectors(
            store, catalog.name, version, dataset.interactions.users.ids
        )
    scorer = BatchScorer(artifact.scorer, dataset, edge_kind, user_vectors, seen_items, artifact.ivf_index)
    return BatchSnapshot(scorer, titles)


def recommend_for_all_users(
    context: ServingContext, catalog_name: str, k: int, model_name: str | None, filter_expression: str = ""
) -> pl.DataFrame:
    """Return each user's top `k` unseen items, with the same model fallback as a single request.

    Returns:
        The columns user, rank, item, score and title, ordered by user and rank.
    """
    catalog = context.get_catalog(catalog_name)
    version, *fallback_versions = select_versions(catalog, "recommend", model_name)
    snapshot = load_batch_snapshot(context, catalog, version, "interactions", (), filter_expression)
    user_ids = snapshot.scores.dataset.interactions.users.ids
    user_indices = np.arange(len(user_ids), dtype=np.int32)
    table = _build_top_k_table(snapshot, user_indices, user_ids, k, True, ("user", "item"))
    if not (fallback_versions and allows_model_fallback(snapshot.scores.scorer)):
        return table
    fallback_lists = dict(_rank_with_fallback_models(context, catalog_name, version, snapshot, k))
    if not fallback_lists:
        return table
    fallback_rows = [
        (user_id, rank, item_id, score, snapshot.titles[item_id])
        for user_id, scored_ids in fallback_lists.items()
        for rank, (item_id, score) in enumerate(scored_ids, 1)
    ]
    unchanged_rows = table.filter(~pl.col("user").is_in(list(fallback_lists)))
    return pl.concat([unchanged_rows, pl.DataFrame(fallback_rows, table.schema, orient="row")]).sort(
        "user", "rank"
    )


def find_similar_for_all_items(
    context: ServingContext, catalog_name: str, k: int, model_name: str | None, exclude_linked: bool
) -> pl.DataFrame:
    """Return the `k` most similar items of each servable item.

    Returns:
        The columns item, rank, similar, score and title.
    """
    catalog = context.get_catalog(catalog_name)
    version = select_versions(catalog, "similar", model_name)[0]
    snapshot = load_batch_snapshot(context, catalog, version, "citations")
    item_indices = np.flatnonzero(snapshot.scores.eligible_items).astype(np.int32)
    item_ids = snapshot.scores.dataset.items.ids
    return _build_top_k_table(snapshot, item_indices, item_ids, k, exclude_linked, ("item", "similar"))


def _rank_with_fallback_models(
    context: ServingContext, catalog_name: str, version: ModelVersion, snapshot: BatchSnapshot, k: int
) -> Iterator[tuple[str, list[tuple[str, float]]]]:
    """Yield the top `k` of each user for whom `rank_for_user` selects a version other than `version`.

    Only users without a liked item that `version` can score are examined.
    """
    dataset = snapshot.scores.dataset
    interactions = dataset.interactions
    is_scorable = snapshot.scores.scorer.get_scorable_items(len(dataset.items))
    is_cold_start = np.ones(len(interactions.users), bool)
    is_cold_start[interactions.user_indices[is_scorable[interactions.item_indices]]] = False
    for user_index in np.flatnonzero(is_cold_start).tolist():
        user_id = interactions.users.ids[user_index]
        user = load_user_context(context, catalog_name, user_id)
        selected_version, ranking, _ = rank_for_user(
            context, user, None, user.get_item_ids(user.feedback.seen)
        )
        if selected_version.name != version.name:
            eligible = (scored_id for scored_id in ranking(None) if scored_id[0] in snapshot.titles)
            yield user_id, list(islice(eligible, k))


def _build_top_k_table(
    snapshot: BatchSnapshot,
    query_indices: IndexArray,
    query_ids: Sequence[str],
    k: int,
    exclude_known: bool,
    id_columns: tuple[str, str],
) -> pl.DataFrame:
    top_k_lists = snapshot.scores.find_top_k(query_indices, k, exclude_known)
    lengths = np.array([len(indices) for indices, _ in top_k_lists], int)
    item_indices = np.concatenate([create_empty_indices(), *(indices for indices, _ in top_k_lists)])
    scores = np.concatenate([np.empty(0, np.float32), *(list_scores for _, list_scores in top_k_lists)])
    list_offsets = lengths.cumsum() - lengths
    item_ids = snapshot.scores.dataset.items.ids
    titles = [snapshot.titles.get(item_id) for item_id in item_ids]
    query_column, item_column = id_columns
    return pl.DataFrame(
        {
            query_column: pl.Series(query_ids, dtype=pl.String).gather(query_indices.repeat(lengths)),
            "rank": 1 + np.arange(len(item_indices)) - list_offsets.repeat(lengths),
            item_column: pl.Series(item_ids, dtype=pl.String).gather(item_indices),
            "score": scores,
            "title": pl.Series(titles, dtype=pl.String).gather(item_indices),
        }
    )
