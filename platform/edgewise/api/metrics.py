"""Prometheus metrics: request latencies summed over the API processes, and gauges fetched on each scrape."""

import os
import shutil
from collections.abc import Iterator

from prometheus_client import REGISTRY, CollectorRegistry, Histogram, Metric, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from edgewise.errors import Unavailable
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry import health
from edgewise.storage.registry.keys import ApiKey

_REQUEST_SECONDS = Histogram(
    "edgewise_request_seconds",
    "Request latency in seconds.",
    ["route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
_series_by_labels: dict[tuple[str, int], Histogram] = {}
_MIN_FREE_BYTES = 2**20
#: The description and label names of each per-catalog gauge. The first label is always the catalog.
_CATALOG_GAUGES = {
    "events": ("The number of events that a catalog has ingested.", ["catalog"]),
    "jobs": ("The number of stored jobs.", ["catalog", "state"]),
    "incomplete_loads": ("The number of loads that are running or were interrupted.", ["catalog"]),
    "model_version": ("The live version number.", ["catalog", "model"]),
    "model_age_seconds": ("Seconds since the live version was trained.", ["catalog", "model"]),
    "model_stale": ("1 while the vectors of changed items are pending.", ["catalog", "model"]),
}


def observe_request(operation_id: str, status: int, elapsed_seconds: float) -> None:
    """Record a request's latency. On a full disk, a new combination of labels is skipped."""
    series = _series_by_labels.get((operation_id, status))
    if series is None:
        # A new series is written to a sparse memory-mapped file, which raises SIGBUS if there is no free block.
        directory = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
        if directory and shutil.disk_usage(directory).free < _MIN_FREE_BYTES:
            return
        series = _REQUEST_SECONDS.labels(operation_id, status)
        _series_by_labels[operation_id, status] = series
    series.observe(elapsed_seconds)


def render_metrics(store: GraphStore, key: ApiKey) -> bytes:
    """Return all metrics in the Prometheus text format, omitting the catalogs that `key` may not access."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)
    else:
        registry.register(REGISTRY)
    registry.register(_StoreCollector(store, key))
    return generate_latest(registry)


class _StoreCollector(Collector):
    def __init__(self, store: GraphStore, key: ApiKey) -> None:
        self._store = store
        self._key = key

    def collect(self) -> Iterator[Metric]:
        try:
            families = self._fetch_gauge_families()
        except Unavailable:
            families = []
        yield from families
        yield GaugeMetricFamily("edgewise_neo4j_up", "1 if Neo4j is reachable.", bool(families))
        is_disk_full = not self._store.disk.has_space()
        yield GaugeMetricFamily(
            "edgewise_disk_full", "1 while writes are rejected for lack of space.", is_disk_full
        )

    def _fetch_gauge_families(self) -> list[Metric]:
        samples_by_gauge = health.fetch_gauges(self._store)
        families: list[Metric] = []
        for name, (description, label_names) in _CATALOG_GAUGES.items():
            family = GaugeMetricFamily(f"edgewise_{name}", description, labels=label_names)
            for *label_values, value in samples_by_gauge[name]:
                if self._key.can_access_catalog(label_values[0]):
                    family.add_metric(label_values, value)
            families.append(family)
        workers = GaugeMetricFamily("edgewise_workers", "Workers with a recent heartbeat.", labels=["role"])
        for role, worker_count in health.count_workers(self._store).items():
            workers.add_metric([role], worker_count)
        return [*families, workers]
