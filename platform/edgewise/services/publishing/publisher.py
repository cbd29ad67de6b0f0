"""Publishes a scorer as a model version: weights, vectors, indexes and keyphrases, then the live pointer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edgewise.data import Dataset, FloatArray
from edgewise.errors import Unsuited
from edgewise.models.artifact import ModelArtifact
from edgewise.models.kge.scorer import KnowledgeScorer
from edgewise.models.serialization import serialize_weights
from edgewise.scoring.keyphrases import KeyphraseScorer
from edgewise.scoring.scorer import Scorer, UserQuery
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.services.publishing.ivf_builder import build_ivf_index
from edgewise.storage.batches import BATCH_SIZE, ProgressCallback, split_batches
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import keyphrases
from edgewise.storage.registry import versions
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.jobs import JobLease
from edgewise.storage.registry.versions import NodeKind, SerializedArtifact, TrainingMetadata, VersionWriter

_KEYPHRASE_BATCH_SIZE = BATCH_SIZE // 8


@dataclass(frozen=True)
class PendingVersion:
    """A stored version that serves no request yet. Unless it is published, it is pruned after its job has ended."""

    store: GraphStore
    catalog: Catalog
    dataset: Dataset
    model_name: str
    scorer: Scorer
    writer: VersionWriter
    report_progress: ProgressCallback

    def publish(self, rejection_reason: str | None = None) -> int:
        """Make the version live, or hold it with `rejection_reason`, and return its number.

        Raises:
            LeaseLost: The job was cancelled or reassigned.
        """
        # A held version writes its keyphrases only when it is promoted.
        if rejection_reason or not isinstance(self.scorer, KeyphraseScorer):
            self.writer.finish(rejection_reason)
            return self.writer.version
        try:
            # Written before the version is live, so that the refresh of items edited during training overwrites them.
            _write_keyphrases(self.store, self.catalog.name, self.dataset, self.scorer, self.report_progress)
            self.writer.finish()
        except Exception:
            # All versions share the keyphrase edges, so the live version must write its own again.
            if live_version := self.catalog.versions.get(self.model_name):
                versions.reset_refresh_progress(self.store, live_version)
            raise
        return self.writer.version


def write_version(
    store: GraphStore,
    lease: JobLease,
    *,
    catalog: Catalog,
    dataset: Dataset,
    model_name: str,
    scorer: Scorer,
    user_vectors: FloatArray | None,
    metadata: TrainingMetadata,
    report_progress: ProgressCallback = lambda stage, fraction: None,
) -> PendingVersion:
    """Store a new version without making it live. A large catalog's item vectors also get an IVF index.

    Args:
        store: The database.
        lease: The lease of the job that publishes.
        catalog: The catalog's state from before `dataset` was fetched.
        dataset: The data whose item and user indices `scorer` and `user_vectors` use.
        model_name: The name to serve the version under.
        scorer: The model.
        user_vectors: Shape `(user_count, dimension)`, or None if user vectors are computed from histories.
        metadata: The settings and metrics to store with the version.
        report_progress: Receives the current job stage and its completed fraction.

    Raises:
        Unsuited: `scorer` cannot score any item that has an item record.
        LeaseLost: The job was cancelled or reassigned.
    """
    artifact = ModelArtifact(
        list(dataset.items.ids), dataset.has_item_record, dataset.popularity, scorer, user_vectors is not None
    )
    if not artifact.scorable_items.any() and not isinstance(scorer, KnowledgeScorer):
        raise Unsuited("it cannot score any of the catalog's items")
    indexable_scorer = scorer if isinstance(scorer, VectorScorer) and scorer.is_indexable else None
    if indexable_scorer is not None and artifact.scorable_items.sum() >= catalog.policy.large_from:
        report_progress("cells", 0.0)
        artifact = replace(artifact, ivf_index=build_ivf_index(indexable_scorer, dataset, user_vectors))

    writer = VersionWriter(
        store, catalog, lease, model_name, dataset, _serialize_artifact(artifact), metadata
    )
    if indexable_scorer is not None:
        _write_vectors(writer, dataset, indexable_scorer, user_vectors, report_progress)
    return PendingVersion(store, catalog, dataset, model_name, scorer, writer, report_progress)


def compute_user_vectors(scorer: VectorScorer, queries: Sequence[UserQuery]) -> FloatArray:
    """Return the user vectors of any number of `queries`, with shape `(query_count, dimension)`."""
    batches = [scorer.compute_user_vectors(batch) for batch in split_batches(queries)]
    return np.concatenate([scorer.item_vectors[:0], *batches])


def _serialize_artifact(artifact: ModelArtifact) -> SerializedArtifact:
    scorer = artifact.scorer
    return SerializedArtifact(
        weights=serialize_weights(artifact),
        capabilities=artifact.capabilities,
        dimension=scorer.item_vectors.shape[1] if isinstance(scorer, VectorScorer) else 0,
        indexed=isinstance(scorer, VectorScorer) and scorer.is_indexable,
    )


def _write_vectors(
    writer: VersionWriter,
    dataset: Dataset,
    scorer: VectorScorer,
    user_vectors: FloatArray | None,
    report_progress: ProgressCallback,
) -> None:
    """Store the vectors on their nodes and create the Neo4j vector index."""

    def write_node_vectors(
        kind: NodeKind, node_ids: Sequence[str], vectors: FloatArray, suffix: str = ""
    ) -> None:
        writer.write_vectors(kind, node_ids, vectors, partial(report_progress, f"write {kind}"), suffix)

    # A placeholder with a vector would appear in the results of Cypher index queries.
    item_vectors = scorer.item_vectors * dataset.has_item_record[:, None]
    write_node_vectors("items", dataset.items.ids, item_vectors)
    if isinstance(scorer, KnowledgeScorer):
        write_node_vectors("entities", scorer.entity_ids, scorer.entity_vectors)
        write_node_vectors("entities", scorer.entity_ids, scorer.context_vectors, "_context")
        writer.build_index("entities", scorer.entity_vectors)
        return
    if user_vectors is None:
        queries = [UserQuery(history) for history in dataset.interactions.histories]
        user_vectors = compute_user_vectors(scorer, queries)
    write_node_vectors("users", dataset.interactions.users.ids, user_vectors)
    report_progress("index", 0.0)
    writer.build_index("items", item_vectors)


def _write_keyphrases(
    store: GraphStore,
    catalog_name: str,
    dataset: Dataset,
    scorer: KeyphraseScorer,
    report_progress: ProgressCallback,
) -> None:
    for item_indices in split_batches(
        np.flatnonzero(dataset.has_item_record).tolist(), _KEYPHRASE_BATCH_SIZE
    ):
        report_progress("keyphrases", item_indices[0] / len(dataset.items))
        documents = [dataset.documents[index] for index in item_indices]
        phrases = scorer.extract_keyphrases(documents, keyphrases.STORED_KEYPHRASE_COUNT)
        item_ids = [dataset.items.ids[index] for index in item_indices]
        store.run_locked_transaction(
            catalog_name, partial(keyphrases.write_keyphrases, ids=item_ids, phrases=phrases)
        )
    keyphrases.delete_unused_keyphrases(store, catalog_name)
