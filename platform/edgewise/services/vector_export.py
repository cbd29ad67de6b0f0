"""Exports the stored vectors of a live model version."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from edgewise.data import table_export
from edgewise.errors import InvalidInput
from edgewise.serving.model_selection import select_versions
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph.vectors import fetch_vectors
from edgewise.storage.registry import catalogs
from edgewise.storage.registry.versions import NodeKind


class ModelVectors(NamedTuple):
    """A model's name, and a table with the columns `id` and `vector`."""

    model_name: str
    table: pl.DataFrame


def fetch_model_vectors(
    store: GraphStore, catalog_name: str, model_name: str | None, kind: NodeKind
) -> ModelVectors:
    """Return the vectors of `model_name`, or of the best live model with vectors, as Cypher queries see them.

    Raises:
        InvalidInput: The model has no vectors for nodes of `kind`.
    """
    catalog = catalogs.get_catalog(store, catalog_name)
    version = select_versions(catalog, "entities" if kind == "entities" else "similar", model_name)[0]
    table = fetch_vectors(store, catalog_name, version.vector_property, kind)
    if table.is_empty():
        raise InvalidInput(f"The model {version.name!r} has no vectors for {kind}.")
    return ModelVectors(version.name, table)


def export_vectors(
    store: GraphStore, catalog_name: str, model_name: str | None, kind: NodeKind, output_path: Path
) -> ModelVectors:
    """Write the result of `fetch_model_vectors` to a Parquet file, and return it."""
    if output_path.suffix.lower() != ".parquet":
        raise InvalidInput(f"Invalid output path {output_path}: vectors require the suffix .parquet.")
    table_export.validate_output_path(output_path)
    vectors = fetch_model_vectors(store, catalog_name, model_name, kind)
    table_export.write_table(vectors.table, output_path)
    return vectors
