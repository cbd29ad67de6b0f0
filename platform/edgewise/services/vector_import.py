"""Publishes externally computed vectors as a model version."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewise.data import Dataset, FloatArray, Vocabulary, normalize_rows
from edgewise.errors import InvalidInput
from edgewise.readers.formats.parquet_vectors import read_parquet_vectors
from edgewise.scoring.scorer import UserQuery
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.services import leases
from edgewise.services.publishing.publisher import compute_user_vectors, write_version
from edgewise.storage.batches import split_batches
from edgewise.storage.connection import CatalogTransaction, GraphStore
from edgewise.storage.graph import datasets, serving_reads
from edgewise.storage.registry import catalogs, jobs
from edgewise.storage.registry.versions import TrainingMetadata

_MODEL_NAME_PATTERN = r"[a-z][a-z0-9_-]{0,39}"


class ImportResult(NamedTuple):
    """The new version number, and the ids whose vectors were skipped, under the keys `items` and `users`.

    Attributes:
        unmatched_ids: The ids that match no node.
        zero_vector_ids: The ids whose vector is zero, for which cosine similarity is undefined.
    """

    version: int
    unmatched_ids: dict[str, list[str]]
    zero_vector_ids: dict[str, list[str]]


class _VectorTable(NamedTuple):
    ids: Sequence[str]
    vectors: FloatArray

    def list_zero_vector_ids(self) -> list[str]:
        return list(compress(self.ids, ~self.vectors.any(axis=1)))


def import_vectors(
    store: GraphStore, catalog_name: str, model_name: str, items_path: Path, users_path: Path | None
) -> ImportResult:
    """Publish the vectors in Parquet files as a live version of `model_name`.

    A user without an imported vector gets one computed from their history.

    Raises:
        InvalidInput: A file or `model_name` is invalid, the dimensions differ, or no item has a nonzero vector.
        Conflict: The catalog has an incomplete load.
    """
    items = _VectorTable(*read_parquet_vectors(items_path))
    users = _VectorTable(*read_parquet_vectors(users_path)) if users_path else None
    _validate_model_name(store, model_name)
    if users and users.vectors.shape[1] != items.vectors.shape[1]:
        raise InvalidInput(
            f"The user vectors have dimension {users.vectors.shape[1]}, "
            f"but the item vectors have dimension {items.vectors.shape[1]}."
        )
    if not items.vectors.any():
        raise InvalidInput(f"Every vector in {items_path} is zero, so cosine similarity is undefined.")
    zero_vector_ids = {
        "items": items.list_zero_vector_ids(),
        "users": users.list_zero_vector_ids() if users else [],
    }
    catalog = catalogs.get_catalog(store, catalog_name)
    catalogs.require_complete_loads(store, catalog_name)
    dataset = datasets.fetch_dataset(store, catalog)

    item_ids: list[str] = []
    for batch in split_batches(items.ids):
        item_ids += serving_reads.resolve_aliases(store, catalog, batch)
    item_vectors = _align_vectors(dataset.items, _VectorTable(item_ids, items.vectors))
    scorer = VectorScorer(item_vectors * dataset.has_item_record[:, None])
    if not scorer.item_vectors.any():
        if any(_has_item_record(dataset, item_id) for item_id in item_ids):
            raise InvalidInput(
                f"Every vector in {items_path} that matches an item of {catalog_name!r} is zero."
            )
        raise InvalidInput(
            f"No id in {items_path}, such as {item_ids[0]!r}, matches an item of the catalog {catalog_name!r}. "
            "Load the items first."
        )
    unmatched_ids = {"items": [item_id for item_id in item_ids if not _has_item_record(dataset, item_id)]}
    user_vectors = None
    if users:
        unmatched_ids["users"] = [
            user_id for user_id in users.ids if user_id not in dataset.interactions.users
        ]
        user_vectors = _complete_user_vectors(scorer, dataset, users)

    lease = store.run_locked_transaction(catalog_name, partial(_start_import_job, model_name=model_name))
    try:
        with leases.LeaseRenewer(store, lease):
            version = write_version(
                store,
                lease,
                catalog=catalog,
                dataset=dataset,
                model_name=model_name,
                scorer=scorer,
                user_vectors=user_vectors,
                metadata=TrainingMetadata(settings={"imported": True}),
            ).publish()
    except Exception as error:
        leases.mark_job_failed(store, lease, error)
        raise
    leases.mark_job_succeeded(store, lease)
    return ImportResult(version, unmatched_ids, zero_vector_ids)


def _validate_model_name(store: GraphStore, model_name: str) -> None:
    if not re.fullmatch(_MODEL_NAME_PATTERN, model_name):
        raise InvalidInput(
            f"Invalid model name {model_name!r}: use up to 40 lowercase letters, digits, '_' or '-', "
            "starting with a letter."
        )
    if model_name in jobs.get_trainer_schemas(store):
        raise InvalidInput(
            f"{model_name!r} is a model that Edgewise trains. Import the vectors under another name."
        )


def _has_item_record(dataset: Dataset, item_id: str) -> bool:
    return item_id in dataset.items and bool(dataset.has_item_record[dataset.items.index_by_id[item_id]])


def _align_vectors(vocabulary: Vocabulary, table: _VectorTable) -> FloatArray:
    """Return unit vectors in the order of `vocabulary`, with zero rows for the ids that `table` lacks."""
    aligned = np.zeros((len(vocabulary), table.vectors.shape[1]), np.float32)
    is_known = [node_id in vocabulary for node_id in table.ids]
    aligned[vocabulary.get_indices(table.ids)] = table.vectors[is_known]
    return normalize_rows(aligned)


def _complete_user_vectors(scorer: VectorScorer, dataset: Dataset, users: _VectorTable) -> FloatArray:
    """Return each user's imported vector, or one computed from their history if there is none."""
    imported_vectors = _align_vectors(dataset.interactions.users, users)
    queries = [
        UserQuery(history, vector if vector.any() else None)
        for history, vector in zip(dataset.interactions.histories, imported_vectors, strict=True)
    ]
    return compute_user_vectors(scorer, queries)


def _start_import_job(transaction: CatalogTransaction, model_name: str) -> jobs.JobLease:
    """Create a job that this process holds, on its last attempt, because no worker has the files to retry it."""
    job = jobs.create_job(transaction, "import", model=model_name)
    lease = jobs.claim_job(transaction, job["id"])
    assert lease is not None
    lease.update(transaction, attempts=jobs.MAX_ATTEMPTS, stage="import")
    return lease
