"""Writes and reads the weights and vectors of model versions. Weights are opaque bytes in this layer."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from edgewise.data import Dataset, FloatArray, ItemUpdate
from edgewise.data.arrays import require_finite
from edgewise.errors import EdgewiseError, Unavailable
from edgewise.storage.batches import split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore, load_query
from edgewise.storage.registry import promotion
from edgewise.storage.registry.catalogs import Catalog, build_slug
from edgewise.storage.registry.jobs import JobLease
from edgewise.storage.registry.model_version import ModelVersion

type NodeKind = Literal["items", "users", "entities"]

_WEIGHTS_CHUNK_BYTES = 4 * 2**20
_FLOATS_PER_BATCH = 128_000


@dataclass(frozen=True)
class SerializedArtifact:
    """An artifact's weights, and the attributes that can be read without deserializing them.

    See `ModelVersion` for the attributes.
    """

    weights: bytes
    capabilities: list[str]
    dimension: int
    indexed: bool


@dataclass(frozen=True, kw_only=True)
class TrainingMetadata:
    """How a version was trained and validated. See `ModelVersion` for the attributes."""

    settings: dict[str, Any]
    requested_settings: dict[str, Any] = field(default_factory=dict)
    aliases: Sequence[str] = ()
    has_base_models: bool = False
    task_type: str = "interactions"
    catalog_task_type: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    baseline_metrics: dict[str, float] = field(default_factory=dict)
    outperforms: list[str] | None = None
    outperformed_by: list[str] | None = None


class VersionWriter:
    """Writes a new model version, which no request can read before `finish`.

    Each transaction extends the job's lease, and raises `LeaseLost` if the job no longer holds it.

    Attributes:
        vector_property: The name of the version's vector property and vector index.
        version: The version number.
    """

    def __init__(
        self,
        store: GraphStore,
        catalog: Catalog,
        lease: JobLease,
        model_name: str,
        dataset: Dataset,
        artifact: SerializedArtifact,
        metadata: TrainingMetadata,
    ) -> None:
        """Create the version and store its weights. `catalog` is the state from before `dataset` was fetched."""
        self._store = store
        self._catalog = catalog
        self._lease = lease
        self._model_name = model_name
        properties = _build_version_properties(catalog, dataset, artifact, metadata)
        records = self._run_leased_transaction(
            lambda transaction: transaction.run(
                "registry/versions/create_version",
                prefix=f"ew_{build_slug(catalog.name)}_{model_name}_",
                name=model_name,
                properties=properties | {"job": lease.job["id"]},
                lease=lease.job["lease"],
            )
        )
        self.vector_property: str = records[0][0]
        self.version: int = records[0][1]
        for chunk_index, chunk in enumerate(split_batches(artifact.weights, _WEIGHTS_CHUNK_BYTES)):
            store.run(
                "registry/versions/write_weights",
                property=self.vector_property,
                part=chunk_index,
                bytes=chunk,
            )

    def _run_leased_transaction[T](self, operation: Callable[[CatalogTransaction], T]) -> T:
        def run_with_lease(transaction: CatalogTransaction) -> T:
            self._lease.update(transaction)
            return operation(transaction)

        return self._store.run_locked_transaction(self._catalog.name, run_with_lease)

    def write_vectors(
        self,
        kind: NodeKind,
        node_ids: Sequence[str],
        vectors: FloatArray,
        report_progress: Callable[[float], None],
        suffix: str = "",
    ) -> None:
        """Store the nonzero rows of `vectors` on their nodes.

        Args:
            kind: The kind of the nodes.
            node_ids: The node id of each row.
            vectors: Shape `(node_count, dimension)`.
            report_progress: Called after each batch with the completed fraction.
            suffix: Appended to `vector_property`, for a second vector on the same nodes.

        Raises:
            Diverged: `vectors` contains a value that is not finite.
        """
        require_finite(vectors)
        nonzero_indices = np.flatnonzero(vectors.any(axis=1)).tolist()
        batch_size = max(1, _FLOATS_PER_BATCH // vectors.shape[1])
        for indices in split_batches(nonzero_indices, batch_size):
            write_batch = partial(
                set_vectors,
                kind=kind,
                vector_property=self.vector_property + suffix,
                node_ids=[node_ids[index] for index in indices],
                vectors=vectors[list(indices)].tolist(),
            )
            self._run_leased_transaction(write_batch)
            report_progress(indices[-1] / len(node_ids))

    def build_index(self, kind: NodeKind, vectors: FloatArray) -> None:
        """Create the vector index, and query it with one of the written `vectors`.

        The query is necessary because Neo4j omits an invalid vector from an index without an error.
        """
        probe_vector = vectors[vectors.any(axis=1).argmax()]
        label = "Entity" if kind == "entities" else self._catalog.label
        create_vector_index(self._store, label, self.vector_property, len(probe_vector))
        ((match_count,),) = self._store.run(
            "registry/versions/probe_index", property=self.vector_property, vector=probe_vector.tolist()
        )
        if not match_count:
            raise EdgewiseError(
                f"Version {self.version} of {self._model_name} was not published: its vector index is empty."
            )

    def finish(self, rejection_reason: str | None = None) -> None:
        """Make the version live, and prune the versions that the catalog no longer keeps.

        The version does not become live if a later version of the model was published first.

        Args:
            rejection_reason: If given, the version is stored as held, with this reason, instead.
        """

        def publish_version(transaction: CatalogTransaction) -> None:
            ((is_superseded,),) = transaction.run(
                "registry/versions/finish_version",
                property=self.vector_property,
                state="held" if rejection_reason else "published",
                reason=rejection_reason,
            )
            if not (rejection_reason or is_superseded):
                promotion.activate_version(transaction, self._model_name, self.version)

        self._run_leased_transaction(publish_version)
        promotion.prune_versions(
            self._store, self._catalog.name, self._model_name, self._catalog.policy.kept_versions
        )


def _build_version_properties(
    catalog: Catalog, dataset: Dataset, artifact: SerializedArtifact, metadata: TrainingMetadata
) -> dict[str, Any]:
    """Return the properties of a new version node. The keys are part of the stored schema."""
    sizes = {
        "items": int(dataset.has_item_record.sum()),
        "users": len(dataset.interactions.users),
        "events": len(dataset.interactions) + len(dataset.dislikes),
        "impressions": len(dataset.impressions),
        "citations": len(dataset.citations),
        "triples": len(dataset.knowledge),
        "bytes": len(artifact.weights),
    }
    return {
        "seq": catalog.watermark.sequence_number,
        "newest": catalog.watermark.newest_event_time,
        "revision": catalog.revision,
        "transitions": catalog.transitions_revision,
        "abilities": artifact.capabilities,
        "dimension": artifact.dimension,
        "indexed": artifact.indexed,
        "sizes": json.dumps({name: count for name, count in sizes.items() if count}),
        "aliases": list(metadata.aliases),
        "blends": metadata.has_base_models,
        "judged_on": metadata.task_type,
        "task": metadata.catalog_task_type,
        "metrics": json.dumps(metadata.metrics),
        "baseline": json.dumps(metadata.baseline_metrics),
        "asked": json.dumps(metadata.requested_settings),
        "settings": json.dumps(metadata.settings),
        "outperforms": metadata.outperforms,
        "outperformed_by": metadata.outperformed_by,
    }


def create_vector_index(store: GraphStore, label: str, vector_property: str, dimension: int) -> None:
    """Create a vector index with the name of `vector_property`, and wait until it is online."""
    template = load_query("indexes/create_vector_index")
    statement = template.replace("<label>", label).replace("<property>", vector_property)
    store.change_schema(statement, name=vector_property, dimension=dimension)
    store.run("indexes/await_index", name=vector_property)


def set_vectors(
    transaction: CatalogTransaction,
    kind: NodeKind,
    vector_property: str,
    node_ids: list[str],
    vectors: list[list[float]],
) -> None:
    """Set `vector_property` of each node in `node_ids` to the corresponding vector."""
    transaction.run(
        f"registry/versions/write_{kind}_vectors", property=vector_property, ids=node_ids, vectors=vectors
    )


def reset_refresh_progress(store: GraphStore, version: ModelVersion) -> None:
    """Make the next refresh recompute the vectors and keyphrases of `version` for all items."""
    store.run("registry/versions/reset_refresh_progress", property=version.vector_property)


def read_weights(store: GraphStore, version: ModelVersion) -> bytes:
    """Return the serialized weights of `version`.

    Raises:
        Unavailable: The version has been pruned.
    """
    chunks = store.run("registry/versions/get_weights", property=version.vector_property)
    if not chunks:
        raise Unavailable(f"Version {version.version} of {version.name} has just been pruned. Try again.")
    return b"".join(chunk["bytes"] for chunk in chunks)


def fetch_item_updates(
    store: GraphStore, catalog_name: str, version: ModelVersion, after_revision: int
) -> list[ItemUpdate]:
    """Return the item changes with a revision in `(after_revision, version.refreshed_revision]`."""
    records = store.run(
        "registry/versions/get_changed_vectors",
        catalog=catalog_name,
        property=version.vector_property,
        after=after_revision,
        until=version.refreshed_revision,
    )
    return [
        ItemUpdate(item_id, not is_placeholder, vector, published_time)
        for item_id, is_placeholder, vector, published_time in records
    ]
