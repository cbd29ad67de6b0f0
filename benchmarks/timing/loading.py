"""Times loading a data set and fetching it again, beside the driver alone on the same server and indexes."""

import time
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

import polars as pl
from neo4j import Session

from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import datasets
from edgewise.storage.registry import catalogs
from news_logs import find_file
from timing.measurements import BenchmarkCase, Measurement, measure_seconds

_BATCH_SIZE = 10_000
#: The baseline writes at most this many edges, and extrapolates the rest at the same rate.
_MAX_BASELINE_EDGE_COUNT = 1_000_000


class EdgeSchema(NamedTuple):
    """The source node label and the relationship type of a data set's edges."""

    source_label: str
    relationship_type: str


def get_edge_schema(case: BenchmarkCase) -> EdgeSchema:
    """Return the schema of citations for papers, and of interactions otherwise."""
    if case.dataset_kind == "papers":
        return EdgeSchema("Item", "CITES")
    return EdgeSchema("User", "INTERACTED")


def time_driver_load(session: Session, catalog_name: str, edges: pl.DataFrame, schema: EdgeSchema) -> float:
    """Return the seconds to MERGE the nodes and then CREATE edges with three properties by element id."""
    start_time = time.perf_counter()
    element_ids: dict[str, dict[str, str]] = {schema.source_label: {}, "Item": {}}
    for label, column in zip((schema.source_label, "Item"), edges, strict=True):
        query = (
            f"UNWIND $ids AS id MERGE (node:{label} {{catalog: $catalog, id: id}}) RETURN id, elementId(node)"
        )
        new_ids = [node_id for node_id in column.unique() if node_id not in element_ids[label]]
        for batch in batched(new_ids, _BATCH_SIZE, strict=False):
            element_ids[label].update(session.run(query, ids=batch, catalog=catalog_name).values())
    node_seconds = time.perf_counter() - start_time

    sampled_edges = edges.head(_MAX_BASELINE_EDGE_COUNT)
    query = f"""UNWIND $rows AS row
    MATCH (source) WHERE elementId(source) = row[0] MATCH (target) WHERE elementId(target) = row[1]
    CREATE (source)-[:{schema.relationship_type} {{catalog: $catalog, type: 'click', seq: row[2]}}]->(target)"""

    def write_edges() -> None:
        for chunk in sampled_edges.with_row_index().iter_slices(_BATCH_SIZE):
            rows = [
                (element_ids[schema.source_label][source_id], element_ids["Item"][target_id], index)
                for index, source_id, target_id in chunk.iter_rows()
            ]
            session.run(query, rows=rows, catalog=catalog_name).consume()

    return node_seconds + measure_seconds(write_edges) * len(edges) / len(sampled_edges)


def time_driver_fetch(case: BenchmarkCase) -> float:
    """Return the seconds to fetch one row with four collected lists for each user or paper."""
    schema = get_edge_schema(case)
    query = f"""MATCH (source:{schema.source_label} {{catalog: $catalog}}) WHERE source.id IS NOT NULL
    CALL (source) {{
      MATCH (source)-[edge:{schema.relationship_type}]->(target)
      RETURN collect(target.id) AS ids, collect(edge.type) AS types, collect(edge.seq) AS sequence_numbers,
        collect(coalesce(edge.at.epochMillis, 1)) AS times
    }}
    RETURN source.id, ids, types, sequence_numbers, times"""
    return measure_seconds(lambda: sum(1 for _ in case.stack.bolt.run(query, catalog=case.catalog_name)))


def measure_load(case: BenchmarkCase) -> Iterator[Measurement]:
    """Load the data set with `edgewise load`, and yield the time of each step."""
    directory = case.data_directory

    def time_load(*arguments: object) -> float:
        return case.stack.time_command("load", case.catalog_name, *arguments)

    if case.dataset_kind == "news":
        seconds = time_load(
            "mind", find_file(directory, "news.tsv"), find_file(directory / "train", "behaviors.tsv")
        )
        seconds += sum(time_load("triples", path) for path in directory.glob("triples.tsv*"))
        yield Measurement("Load news", seconds, "s")
        return
    if items_path := find_file(directory, "papers.jsonl") or find_file(directory, "items.csv"):
        item_kind = "papers" if case.dataset_kind == "papers" else "items"
        yield Measurement("Load items", time_load(item_kind, items_path), "s")
    edges_path = find_file(directory, "ratings.csv" if case.dataset_kind == "ratings" else "train.csv")
    arguments_by_kind = {
        "ratings": ("movielens", directory),
        "papers": ("citations", edges_path),
        "interactions": ("interactions", edges_path),
    }
    seconds = time_load(*arguments_by_kind[case.dataset_kind])
    edges = pl.read_csv(edges_path, infer_schema=False, columns=[0, 1])
    driver_seconds = time_driver_load(
        case.stack.bolt, f"{case.catalog_name}-baseline", edges, get_edge_schema(case)
    )
    yield Measurement("Load edges", seconds, "s", "driver", driver_seconds)


def measure_fetch(case: BenchmarkCase) -> Iterator[Measurement]:
    """Yield the time of fetching the training data set, as the better of two runs."""
    durations = []
    driver_durations = []
    with GraphStore(case.stack.settings) as store:
        catalog = catalogs.get_catalog(store, case.catalog_name)
        for _ in range(2):
            durations.append(measure_seconds(lambda: datasets.fetch_dataset(store, catalog)))
            driver_durations.append(time_driver_fetch(case))
    yield Measurement("Fetch the data set", min(durations), "s", "driver", min(driver_durations))
