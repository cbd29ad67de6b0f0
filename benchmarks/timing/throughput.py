"""Measures requests and events per second with `wrk`, with keys, metrics and logs on."""

import json
import random
import time
from collections.abc import Iterator

from timing.baseline import start_baseline_server
from timing.measurements import BenchmarkCase, Measurement, measure_median_ms
from timing.wrk import LoadResult, run_load

_USER_COUNT = 2000
_CONNECTION_COUNT = 32
_MEASUREMENT_SECONDS = 5
#: Neo4j's JIT compiler needs about this long under a new kind of load.
_WARMUP_SECONDS = 30
_DRIVER_WRITE_QUERY = """MATCH (catalog:Catalog {name: $catalog}) SET catalog.seq = catalog.seq + size($events)
WITH catalog UNWIND $events AS event
MERGE (user:User {catalog: $catalog, id: event.user}) MERGE (item:Item {catalog: $catalog, id: event.item})
CREATE (user)-[:INTERACTED {catalog: $catalog, type: 'click', seq: catalog.seq, at: datetime()}]->(item)"""


class ThroughputBenchmark:
    """Sends load for a sample of users. The constructor measures the Flask baseline."""

    def __init__(self, case: BenchmarkCase, user_ids: list[str]) -> None:
        self.stack = case.stack
        self.catalog_name = case.catalog_name
        self.rng = random.Random(0)
        self.user_ids = self.rng.sample(user_ids, min(_USER_COUNT, len(user_ids)))
        self.item_ids = case.list_ids_by_degree("Item")
        self.api_key = self.stack.run(
            "keys", "create", "speed", "--scope=read,write", f"--rate={10**8}"
        ).strip()
        paths = [f"/recommendations?user={self.rng.choice(self.user_ids)}" for _ in range(100_000)]
        self.read_requests = [f"GET /v1/catalogs/{self.catalog_name}{path}" for path in paths]
        baseline_requests = [f"GET {path}" for path in paths]
        with start_baseline_server(self.stack.settings, self.catalog_name) as url:
            run_load(url, "", baseline_requests, _CONNECTION_COUNT, _WARMUP_SECONDS)
            self.concurrent_baseline = run_load(
                url, "", baseline_requests, _CONNECTION_COUNT, _MEASUREMENT_SECONDS
            )
            self.serial_baseline = run_load(url, "", baseline_requests, 1, _MEASUREMENT_SECONDS)

    def measure_reads(self) -> Iterator[Measurement]:
        """Yield the throughput of read requests."""
        # Any ranking option bypasses the ranking cache.
        uncached_requests = [f"{request}&exclude=none" for request in self.read_requests]
        self._send_load(uncached_requests)
        yield self._measure_rate("Recommend, uncached", uncached_requests)
        self._send_load(self.read_requests, duration_seconds=4 * _MEASUREMENT_SECONDS)
        yield self._measure_rate("Recommend, cached", self.read_requests)
        idle = self._send_load(self.read_requests, connection_count=1)
        yield Measurement(
            "Recommend, cached, 1 connection",
            idle.median_ms,
            "ms",
            "baseline",
            self.serial_baseline.median_ms,
        )
        yield Measurement(
            "p99 while `bigi` trains", self._measure_p99_during_training(), "ms", "idle", idle.p99_ms
        )

    def measure_writes(self) -> Iterator[Measurement]:
        """Yield the throughput of single events and of event batches."""
        single_events = [self._build_event_request(1) for _ in range(20_000)]
        self._send_load(single_events, duration_seconds=_WARMUP_SECONDS)
        yield self._measure_rate("Single events", single_events)
        batches = [self._build_event_request(100) for _ in range(500)]
        event_rate = 100 * self._send_load(batches, connection_count=8).requests_per_second

        def write_with_driver() -> None:
            events = self._generate_events(100)
            self.stack.bolt.run(_DRIVER_WRITE_QUERY, catalog=self.catalog_name, events=events).consume()

        driver_rate = 100 * 1000 / measure_median_ms(write_with_driver, repeat_count=400)
        yield Measurement("Batches of 100 events", event_rate, "events/s", "driver", driver_rate)

    def measure_mixed_load(self) -> Iterator[Measurement]:
        """Yield the throughput of reads mixed with 5% writes."""
        self._send_load(self.read_requests, duration_seconds=3 * _MEASUREMENT_SECONDS)
        requests = [
            request if index % 20 else self._build_event_request(1)
            for index, request in enumerate(self.read_requests)
        ]
        yield self._measure_rate("Recommend, one event in 20 requests", requests)
        latency_ms = self._measure_latency_after_event()
        yield Measurement(
            "Recommend after an event", latency_ms, "ms", "baseline", self.serial_baseline.median_ms
        )

        _, initial_memory_gb = self.stack.get_resource_usage("api")
        request_count = 0.0
        while request_count < 100_000:
            self.rng.shuffle(requests)
            request_count += _MEASUREMENT_SECONDS * self._send_load(requests).requests_per_second
        _, memory_gb = self.stack.get_resource_usage("api")
        yield Measurement(
            "API memory after 100,000 more requests", memory_gb, "GB", "before", initial_memory_gb
        )

    def _measure_p99_during_training(self) -> float:
        job_id = self.stack.run("train", self.catalog_name, "bigi", "--detach", "--set=epochs=1000").strip()
        while "fit" not in self.stack.get_job(job_id)["stage"]:
            time.sleep(0.2)
        time.sleep(_MEASUREMENT_SECONDS)
        p99_ms = self._send_load(self.read_requests, connection_count=1).p99_ms
        self.stack.run("cancel", job_id)
        self._wait_until_trainer_is_idle()
        return p99_ms

    def _wait_until_trainer_is_idle(self) -> None:
        previous_cpu_seconds = 0.0
        while (cpu_seconds := self.stack.get_resource_usage("trainer")[0]) > previous_cpu_seconds + 0.2:
            previous_cpu_seconds = cpu_seconds
            time.sleep(1)

    def _measure_latency_after_event(self) -> float:
        """Return the median in milliseconds, less the HTTP client's own cost."""
        http = self.stack.http
        last_event: dict[str, str] = {}

        def post_event() -> None:
            last_event.update(self._generate_events(1)[0])
            http.post(f"{self.catalog_name}/events", json={"events": [last_event]})

        def get_recommendations() -> None:
            http.get(f"{self.catalog_name}/recommendations", params={"user": last_event["user"]})

        latency_ms = measure_median_ms(get_recommendations, post_event)
        return latency_ms - measure_median_ms(lambda: http.get(f"{self.stack.settings.url}/healthz"))

    def _generate_events(self, count: int) -> list[dict[str, str]]:
        return [
            {"user": self.rng.choice(self.user_ids), "item": self.rng.choice(self.item_ids)}
            for _ in range(count)
        ]

    def _build_event_request(self, event_count: int) -> str:
        body = json.dumps({"events": self._generate_events(event_count)})
        return f"POST /v1/catalogs/{self.catalog_name}/events {body}"

    def _send_load(
        self,
        requests: list[str],
        connection_count: int = _CONNECTION_COUNT,
        duration_seconds: int = _MEASUREMENT_SECONDS,
    ) -> LoadResult:
        return run_load(self.stack.settings.url, self.api_key, requests, connection_count, duration_seconds)

    def _measure_rate(self, name: str, requests: list[str]) -> Measurement:
        rate = self._send_load(requests).requests_per_second
        baseline_rate = self.concurrent_baseline.requests_per_second
        return Measurement(
            f"{name}, {_CONNECTION_COUNT} connections", rate, "requests/s", "baseline", baseline_rate
        )


def measure_throughput(case: BenchmarkCase) -> Iterator[Measurement]:
    """Yield the rates of reads, writes and a mix of both, if the catalog has users."""
    if user_ids := case.list_ids_by_degree("User"):
        benchmark = ThroughputBenchmark(case, user_ids)
        yield from benchmark.measure_reads()
        yield from benchmark.measure_writes()
        yield from benchmark.measure_mixed_load()
