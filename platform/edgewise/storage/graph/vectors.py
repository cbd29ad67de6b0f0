"""Reads the vectors that a model version has stored on a catalog's nodes."""

import polars as pl

from edgewise.storage.batches import split_batches
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry.versions import NodeKind

_SCHEMA = {"id": pl.String(), "vector": pl.List(pl.Float32)}


def fetch_vectors(store: GraphStore, catalog_name: str, vector_property: str, kind: NodeKind) -> pl.DataFrame:
    """Return the `id` and `vector` of each node that has `vector_property`, sorted by id."""
    all_node_ids = sorted(store.run(f"graph/datasets/list_{kind}", catalog=catalog_name)[0][0])
    frames = [pl.DataFrame(schema=_SCHEMA)]
    for node_ids in split_batches(all_node_ids):
        ids_by_kind = {"items": (), "users": (), "entities": (), kind: node_ids}
        records = store.run(
            "registry/versions/get_vectors", catalog=catalog_name, property=vector_property, **ids_by_kind
        )
        frames.append(pl.DataFrame(records[0].data(), _SCHEMA))
    return pl.concat(frames)
