"""Builds a blend's shared tables and its registered components from a dataset and the base models."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from edgewise.data import Activity, Dataset, FloatArray, build_binary_matrix, normalize_rows
from edgewise.evaluation.impressions import extract_activity
from edgewise.models.blend.activity import ActivityStatistics
from edgewise.models.blend.arrays import append_padding_row
from edgewise.models.blend.components import ComponentInputs
from edgewise.models.blend.embeddings import EmbeddingSpace, QuantizedMatrix, SentenceEmbeddings
from edgewise.models.blend.item_tables import ItemTables
from edgewise.models.blend.ranker import Ranker
from edgewise.models.blend.registry import COMPONENTS
from edgewise.models.blend.scorer import BlendScorer
from edgewise.models.blend.tfidf import TfidfModel, count_terms
from edgewise.models.linear_algebra import decompose_gram_matrix
from edgewise.scoring.scorer import Scorer
from edgewise.text.sentence_encoder import SentenceScorer
from edgewise_workers.trainers.blend.neighbors import build_cooccurrence_table, build_transition_table
from edgewise_workers.training.protocol import TaskType

#: The base model that provides `ItemTables.sentence_embeddings`.
_SENTENCE_MODEL = "text"
_SENTENCE_DIMENSION = 160


def assemble_scorer(
    dataset: Dataset,
    task_type: TaskType,
    base_scorers: Mapping[str, Scorer],
    seed: int,
    previous: BlendScorer | None = None,
) -> BlendScorer:
    """Return a blend whose rankers have no features yet.

    Args:
        dataset: The training data.
        task_type: The task, which selects the components.
        base_scorers: The base models, fitted on `dataset`.
        seed: The random seed.
        previous: In a refit, the blend of the training split. Its tables of document content are reused.
    """
    tables = _build_tables(dataset, task_type, base_scorers, previous.tables if previous else None)
    components = {}
    for name, spec in COMPONENTS.items():
        base_scorer = base_scorers.get(spec.base_model) if spec.base_model else None
        if task_type not in spec.task_types or (spec.base_model and base_scorer is None):
            continue
        previous_component = previous.components.get(name) if previous else None
        inputs = ComponentInputs(dataset, tables, seed, spec.base_model, base_scorer, previous_component)
        component = resolve_name(spec.class_path).fit(inputs)
        if component is not None:
            components[name] = component

    empty_ranker = Ranker.from_coefficients({})
    scorer = BlendScorer(np.zeros((tables.item_count, 1), np.float32), tables, components, empty_ranker)
    if task_type == "impressions":
        activity = build_publication_activity(dataset).with_activity(extract_activity(dataset))
        scorer = replace(scorer, activity=activity, catalog_ranker=empty_ranker)
    return scorer.reset_item_vectors()


def list_used_base_models(scorer: BlendScorer) -> list[str]:
    """Return the base models that the scorer's components were fitted from."""
    base_models = (COMPONENTS[name].base_model for name in scorer.components)
    return list(dict.fromkeys(name for name in base_models if name))


def remove_base_models(scorer: BlendScorer, base_models: Collection[str]) -> BlendScorer:
    """Return the scorer without the components and tables that come from `base_models`."""
    components = {
        name: component
        for name, component in scorer.components.items()
        if COMPONENTS[name].base_model not in base_models
    }
    tables = scorer.tables
    if _SENTENCE_MODEL in base_models:
        tables = replace(tables, sentence_embeddings=None)
    return replace(scorer, tables=tables, components=components).reset_item_vectors()


def build_publication_activity(dataset: Dataset) -> ActivityStatistics:
    """Return activity statistics that contain the items' publication times and no events."""
    if dataset.publication_times is None:
        return ActivityStatistics()
    item_indices = np.arange(len(dataset.items), dtype=np.int32)
    kinds = np.full(len(item_indices), Activity.PUBLISHED)
    return ActivityStatistics().with_activity(Activity(item_indices, dataset.publication_times, kinds))


def _build_tables(
    dataset: Dataset, task_type: TaskType, base_scorers: Mapping[str, Scorer], previous: ItemTables | None
) -> ItemTables:
    if previous:
        tfidf = previous.tfidf
        sentence_embeddings = previous.sentence_embeddings
    else:
        term_counts = count_terms(dataset.documents, dataset.language)
        tfidf = TfidfModel(dataset.language, term_counts) if term_counts.nnz else None
        sentence_embeddings = _build_sentence_embeddings(base_scorers.get(_SENTENCE_MODEL))
    timestamps = dataset.interactions.times[np.isfinite(dataset.interactions.times)]
    tables = ItemTables(
        has_item_record=dataset.has_item_record,
        popularity=_compute_popularity(dataset),
        training_end_time=float(timestamps.max()) if len(timestamps) else None,
        cooccurrence=build_cooccurrence_table(dataset),
        tfidf=tfidf,
        sentence_embeddings=sentence_embeddings,
    )
    item_count = len(dataset.items)
    if task_type == "interactions":
        user_counts = np.bincount(dataset.user_items.indices, minlength=item_count + 1).astype(np.float32)
        # A refit keeps the table even if few events are timed, because the ranker reads its features.
        is_mostly_timed = 2 * len(timestamps) > len(dataset.interactions)
        has_transitions = is_mostly_timed or (previous and previous.transitions)
        transitions = build_transition_table(dataset) if has_transitions else None
        return replace(tables, user_counts=user_counts, transitions=transitions)
    if task_type == "citations":
        citations = dataset.citations
        references = build_binary_matrix(citations.sources, citations.targets, (item_count, item_count))
        return replace(tables, references=references.astype(bool))
    return tables


def _compute_popularity(dataset: Dataset) -> FloatArray:
    """Return popularity, half of it from the latest fifth of the timed (user, item) pairs. Newer items win ties."""
    events = dataset.interactions.limit_repeats(1)
    popularity = dataset.popularity.astype(np.float64)
    timestamps = events.times[np.isfinite(events.times)]
    if len(timestamps):
        latest_items = events.item_indices[events.times >= np.quantile(timestamps, 0.8)]
        popularity += 5 * np.bincount(latest_items, minlength=len(popularity))
    if dataset.publication_times is not None:
        publication_times = np.nan_to_num(dataset.publication_times, nan=-np.inf)
        publication_ranks = np.sort(publication_times).searchsorted(publication_times)
        popularity += 0.5 * publication_ranks / len(publication_times)
    return append_padding_row((popularity / max(popularity.max(), 1)).astype(np.float32))


def _build_sentence_embeddings(scorer: Scorer | None) -> SentenceEmbeddings | None:
    if not isinstance(scorer, SentenceScorer) or not scorer.item_vectors.any():
        return None
    item_count, encoder_dimension = scorer.item_vectors.shape
    if item_count < 4 * _SENTENCE_DIMENSION:
        # The principal components of so few texts would not represent the texts that are added later.
        projection = np.eye(encoder_dimension, dtype=np.float32)
    else:
        _, eigenvectors = decompose_gram_matrix(scorer.item_vectors)
        projection = eigenvectors[:, -_SENTENCE_DIMENSION:].astype(np.float32)
    vectors = QuantizedMatrix.from_floats(normalize_rows(scorer.item_vectors @ projection))
    return SentenceEmbeddings(scorer.encoder, projection, EmbeddingSpace(vectors))
