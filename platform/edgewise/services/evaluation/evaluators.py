"""Evaluates one live version on a table of held-out data, with one evaluator per task type."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from edgewise.data import Impressions, IndexArray, Vocabulary, build_binary_matrix
from edgewise.data.feedback import classify_feedback
from edgewise.errors import InvalidInput
from edgewise.evaluation.full_ranking import Holdout, evaluate_holdout
from edgewise.evaluation.impressions import build_diversity_embedding, evaluate_impressions
from edgewise.evaluation.triples import evaluate_triples
from edgewise.models.kge.scorer import KnowledgeScorer
from edgewise.models.popular.scorer import PopularityScorer
from edgewise.schemas.limits import DEFAULT_EVENT_TYPE
from edgewise.scoring.batch import EdgeKind
from edgewise.serving.batch import load_batch_snapshot
from edgewise.serving.context import ServingContext
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import datasets
from edgewise.storage.graph.serving_reads import resolve_aliases
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.model_version import ModelVersion

type Metrics = dict[str, float]
#: (query id, relevant item id), where the query is a user or a paper.
type IdPair = tuple[str, str]


class EvaluationResult(NamedTuple):
    """A version's metrics, and a function that evaluates popularity on the same data."""

    metrics: Metrics
    evaluate_baseline: Callable[[], Metrics]


type Evaluator = Callable[[ServingContext, Catalog, ModelVersion, pl.DataFrame, int], EvaluationResult]


def _evaluate_edges(
    context: ServingContext,
    catalog: Catalog,
    version: ModelVersion,
    table: pl.DataFrame,
    k: int,
    edge_kind: EdgeKind,
) -> EvaluationResult:
    """Rank all items. An item unknown to the model counts as a miss; a known or disliked pair is ignored."""
    is_citation_task = edge_kind == "citations"
    extract_pairs = _extract_citation_pairs if is_citation_task else _extract_positive_pairs
    pairs = list(extract_pairs(context.store, catalog, table))
    query_ids = [query_id for query_id, _ in pairs]
    batch_scorer = load_batch_snapshot(
        context, catalog, version, edge_kind, [] if is_citation_task else query_ids
    ).scores
    dataset = batch_scorer.dataset
    query_indices = _look_up_indices(
        dataset.items if is_citation_task else dataset.interactions.users, query_ids
    )
    item_indices = _look_up_indices(dataset.items, [item_id for _, item_id in pairs])
    holdout = _build_holdout(query_indices, item_indices, batch_scorer.known_items)
    baseline = replace(
        batch_scorer, scorer=PopularityScorer(dataset.popularity), user_vectors=None, ivf_index=None
    )
    return EvaluationResult(
        evaluate_holdout(batch_scorer, holdout, k), partial(evaluate_holdout, baseline, holdout, k)
    )


def _extract_citation_pairs(store: GraphStore, catalog: Catalog, table: pl.DataFrame) -> set[IdPair]:
    """Return each citation in both directions, without self-citations."""
    source_ids = resolve_aliases(store, catalog, table["source"].to_list())
    target_ids = resolve_aliases(store, catalog, table["target"].to_list())
    pairs = zip(source_ids + target_ids, target_ids + source_ids, strict=True)
    return {(query_id, item_id) for query_id, item_id in pairs if query_id != item_id}


def _extract_positive_pairs(store: GraphStore, catalog: Catalog, table: pl.DataFrame) -> set[IdPair]:
    """Return the (user, item) pairs whose events are positive feedback under the catalog's settings."""
    table = table.sort("at", maintain_order=True)
    pairs = zip(table["user"], resolve_aliases(store, catalog, table["item"].to_list()), strict=True)
    pair_keys = table.select(pl.struct("user", "item").rank("dense")).to_series().to_numpy()
    event_types = table["type"].fill_null(DEFAULT_EVENT_TYPE).to_list()
    feedback = classify_feedback(
        catalog.policy, None, pair_keys, event_types, table["weight"].to_numpy(), np.empty(0)
    )
    return set(compress(pairs, feedback.liked))


def _look_up_indices(vocabulary: Vocabulary, ids: list[str]) -> IndexArray:
    """Return the index of each id, or -1 if it is unknown."""
    return np.array([vocabulary.index_by_id.get(node_id, -1) for node_id in ids], np.int32)


def _build_holdout(query_indices: IndexArray, item_indices: IndexArray, known_items: csr_array) -> Holdout:
    has_query = query_indices >= 0
    is_rankable = has_query & (item_indices >= 0)
    pair_matrix = build_binary_matrix(
        query_indices[is_rankable], item_indices[is_rankable], known_items.shape
    )
    relevant = pair_matrix > known_items
    if not relevant.nnz:
        raise InvalidInput(
            "The test file has no pair that is new to the catalog and refers to one of its items."
        )
    unknown_item_counts = np.bincount(
        query_indices[has_query & (item_indices < 0)], minlength=known_items.shape[0]
    )
    evaluated_indices = np.flatnonzero(np.diff(relevant.indptr) + unknown_item_counts).astype(np.int32)
    return Holdout(relevant, evaluated_indices, unknown_item_counts)


def _evaluate_impressions(
    context: ServingContext, catalog: Catalog, version: ModelVersion, table: pl.DataFrame, k: int
) -> EvaluationResult:
    """Rank each impression for the history in its row. Items that the catalog lacks are omitted."""
    artifact = context.get_artifact(catalog, version)
    records = [(0, 0, shown, clicked) for shown, clicked in table.select("shown", "clicked").iter_rows()]
    impressions = Impressions.from_records(records, artifact.items)
    # A null history repeats the user's previous one.
    id_histories = table.select(pl.col("history").forward_fill().over("user"))["history"].to_list()
    histories = [artifact.items.get_indices(item_ids or ()) for item_ids in id_histories]
    documents = datasets.fetch_documents(context.store, catalog.name, artifact.items)
    embedding = build_diversity_embedding(documents, catalog.language or "en")
    evaluate_scorer = partial(
        evaluate_impressions, histories=histories, impressions=impressions, embedding=embedding
    )
    baseline = PopularityScorer(artifact.popularity)
    return EvaluationResult(evaluate_scorer(artifact.scorer), partial(evaluate_scorer, baseline))


def _evaluate_triples(
    context: ServingContext, catalog: Catalog, version: ModelVersion, table: pl.DataFrame, k: int
) -> EvaluationResult:
    scorer = context.get_artifact(catalog, version).get_scorer(KnowledgeScorer)
    knowledge_graph = datasets.fetch_knowledge_graph(context.store, catalog)
    test_triples = table.select("head", "relation", "tail").rows()
    metrics, baseline_metrics = evaluate_triples(scorer, knowledge_graph, test_triples)
    return EvaluationResult(metrics, lambda: baseline_metrics)


EVALUATORS: dict[str, Evaluator] = {
    "interactions": partial(_evaluate_edges, edge_kind="interactions"),
    "citations": partial(_evaluate_edges, edge_kind="citations"),
    "impressions": _evaluate_impressions,
    "triples": _evaluate_triples,
}
