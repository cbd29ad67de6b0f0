"""Stalled clients, hung services and a full disk. The tests share one stack, and print latencies for `pytest -s`."""

import os
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from threading import Event

import httpx
import psutil
import pytest
from neo4j.exceptions import SessionExpired

from edgewise.errors import DatabaseFailed, DiskFull, Unavailable
from edgewise.runtime.probes import HealthMonitor, can_shut_down_neo4j
from edgewise.storage.connection import GraphStore
from stack import start_stack
from support.product import Product, wait_until

TIMEOUT_SECONDS = 5
#: Only detects a hang.
HANG_SECONDS = 60
DISK_MB = 400
EVENT_NUMBERS = count()


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    """A small tmpfs, or a plain directory where mounting is not permitted."""
    path = tmp_path_factory.mktemp("volume")
    with suppress(FileNotFoundError):
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "tmpfs", path], capture_output=True)
    yield path
    if path.is_mount():
        subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture(scope="module")
def product(volume):
    with start_stack(
        volume / "home", clean_shutdown=False, EDGEWISE_TIMEOUT_SECONDS=str(TIMEOUT_SECONDS)
    ) as stack:
        product = Product(stack.environment)
        product.acknowledged_items = set()
        with GraphStore(
            product.settings.model_copy(update={"timeout_seconds": TIMEOUT_SECONDS})
        ) as product.store:
            wait_until(lambda: post_event(product).is_success)
            yield product


def post_event(product):
    item = f"item-{next(EVENT_NUMBERS)}"
    response = product.http.post("shop/events", json={"events": [{"user": "ann", "item": item}]})
    if response.is_success:
        product.acknowledged_items.add(item)
    return response


def wait_for_checkpoint(product):
    log_directory = product.home.path / "neo4j" / "data" / "transactions" / "neo4j"

    def get_checkpoint_time():
        return max(path.stat().st_mtime for path in log_directory.glob("checkpoint.*"))

    previous_time = get_checkpoint_time()
    wait_until(lambda: get_checkpoint_time() > previous_time, 120)


def assert_recovery(product):
    wait_until(lambda: post_event(product).is_success, 180, pause=0.25)
    stored_items = product.query_value("MATCH (:User {id: 'ann'})-[:INTERACTED]->(i) RETURN collect(i.id)")
    assert product.acknowledged_items <= set(stored_items)
    assert len(stored_items) == len(set(stored_items))


@contextmanager
def post_events_continuously(product):
    stop = Event()

    def post_events():
        while not stop.wait(0.05):
            assert post_event(product).status_code in (200, 503)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(post_events)
        try:
            yield
        finally:
            stop.set()
        future.result()


@contextmanager
def print_duration(label):
    start = time.monotonic()
    yield
    print(f"{label}: {time.monotonic() - start:.3f} s")


def format_request(product, method, path, body="", content_length=None, has_key=True):
    authorization = f"Authorization: Bearer {product.settings.api_key}\r\n" if has_key else ""
    length = content_length or len(body)
    return f"{method} {path} HTTP/1.1\r\nHost: api\r\n{authorization}Content-Length: {length}\r\n\r\n{body}"


@contextmanager
def open_connections(product, requests):
    url = httpx.URL(product.settings.url)
    with ExitStack() as stack:
        connections = []
        for request in requests:
            connections.append(
                stack.enter_context(socket.create_connection((url.host, url.port), HANG_SECONDS))
            )
            connections[-1].sendall(request.encode())
        yield connections


def read_statuses(connections):
    return {int(connection.recv(12).split()[1]) for connection in connections}


def assert_healthz_responds_first(product, connections):
    """`/healthz` responds before any of `connections` does, so it did not wait for one of their threads."""
    with (
        print_duration(f"/healthz behind {len(connections)} requests"),
        open_connections(
            product, [format_request(product, "GET", "/healthz", has_key=False)]
        ) as health_checks,
    ):
        assert read_statuses(health_checks) == {200}
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection, selectors.EVENT_READ)
        assert not selector.select(0)


@contextmanager
def suspend_supervisor(product):
    """Without restarts, only a timeout can end a request to a hung service."""
    pid = product.home.read_stack_record()["supervisor"][0]
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def fill_disk(volume, free_mb):
    if not volume.is_mount():
        pytest.skip("Mounting a tmpfs is not permitted.")
    path = volume / f"filler-{free_mb}"
    with path.open("wb", buffering=0) as file, suppress(OSError):
        while shutil.disk_usage(volume).free > free_mb * 2**20:
            file.write(bytes(2**20))
    try:
        yield
    finally:
        path.unlink()


def test_stalled_clients_time_out_and_do_not_block_other_requests(product):
    def format_stalled_request(has_key):
        return format_request(product, "POST", "/v1/catalogs/shop/events", "{", 100, has_key)

    with open_connections(product, ["POST /v1/cat"] * 100):
        with open_connections(product, [format_stalled_request(has_key=False)] * 100) as connections:
            with print_duration("100 stalled bodies without a key"):
                assert read_statuses(connections) == {401}
            assert all(
                b"connection: close" in connection.makefile("rb").read().lower() for connection in connections
            )
        requests = [format_stalled_request(has_key=True)] * 300
        with (
            open_connections(product, requests) as connections,
            print_duration("300 stalled bodies with a key"),
        ):
            assert_healthz_responds_first(product, connections)
            assert post_event(product).is_success
            assert read_statuses(connections) == {408}


def test_query_may_run_longer_than_the_timeout(product):
    """The query waits for a lock, so Neo4j sends nothing on its connection."""
    settings = product.settings.model_copy(update={"timeout_seconds": 3})
    lock_query = "MATCH (c:Catalog {name: 'shop'}) SET c.seq = c.seq + 1 RETURN c.name"
    with GraphStore(settings) as store, ThreadPoolExecutor(1) as pool:
        with product.bolt.begin_transaction() as transaction:
            transaction.run(lock_query).consume()
            future = pool.submit(store.run_text, lock_query)
            time.sleep(4)
            assert not future.done()
        assert future.result()[0][0] == "shop"


def test_transaction_is_retried_after_a_lost_connection_or_a_failover(product):
    attempt_numbers = count(1)

    def write_attempt_number(transaction):
        number = next(attempt_numbers)
        transaction.run("registry/catalogs/update_catalog", changes={"attempt": number})
        if number == 1:
            product.run_cypher(
                "CALL dbms.killConnection($id)", id=transaction._transaction._connection.connection_id
            )
            transaction.run("migrations/get_schema_state")
        if number == 2:
            # Neo4j Community has no cluster. This is the driver's error when the leader changes.
            raise SessionExpired("The leader has changed.")

    product.store.run_locked_transaction("shop", write_attempt_number)
    assert product.query_value("MATCH (c:Catalog {name: 'shop'}) RETURN c.attempt") == 3


@pytest.mark.parametrize(
    ("code", "requires_restart"), [("import time; time.sleep(99)", True), ("while 1: 0", False)]
)
def test_unresponsive_process_is_restarted_only_if_it_is_idle(code, requires_restart):
    probe_numbers = count()

    def fail_probe():
        next(probe_numbers)
        raise Unavailable("No response.")

    with subprocess.Popen([sys.executable, "-c", code]) as process:
        monitor = HealthMonitor(process.pid, fail_probe, timeout_seconds=0.5)
        try:
            deadline = time.monotonic() + (HANG_SECONDS if requires_restart else 2.5)
            while not monitor.requires_restart and time.monotonic() < deadline:
                time.sleep(0.05)
            assert next(probe_numbers) > 0
            assert monitor.requires_restart == requires_restart
        finally:
            monitor.close()
            process.kill()


def test_hung_services_time_out_and_are_replaced(product):
    old_pids = {name: product.services[name][0] for name in ("neo4j", "broker", "beat")}
    healthy_services = {name: product.services[name] for name in ("api", "trainer", "upkeep")}
    with post_events_continuously(product):
        with suspend_supervisor(product):
            os.kill(old_pids["broker"], signal.SIGSTOP)
            requests = [format_request(product, "GET", "/readyz")] * 50
            requests += [format_request(product, "POST", "/v1/catalogs/shop/jobs", "{}")] * 50
            with open_connections(product, requests) as connections, print_duration("Hung broker"):
                with print_duration("/healthz"):
                    assert product.http.get(f"{product.settings.url}/healthz").is_success
                assert read_statuses(connections) == {503}
            assert post_event(product).is_success

            for name in ("neo4j", "beat"):
                os.kill(old_pids[name], signal.SIGSTOP)
            body = '{"events": [{"user": "bob", "item": "x"}]}'
            requests = [format_request(product, "GET", "/v1/catalogs/shop/recommendations?user=ann")] * 300
            requests += [format_request(product, "POST", "/v1/catalogs/shop/events", body)] * 50
            with open_connections(product, requests) as connections, print_duration("Hung Neo4j"):
                assert_healthz_responds_first(product, connections[:300])
                assert read_statuses(connections) == {503}
            with pytest.raises(Unavailable, match="neo4j: not responding, broker: not responding"):
                product.run_cli("status")
        with print_duration("Recovery from the hang"):
            assert_recovery(product)
    wait_until(lambda: set(product.home.read_stack_record()["states"].values()) == {"running"})
    assert "ready" in product.run_cli("status").stdout
    assert not any(map(psutil.pid_exists, old_pids.values()))
    # The time for which the supervisor was suspended does not count against them.
    assert healthy_services.items() <= product.services.items()
    assert_recovery(product)


def test_almost_full_disk_rejects_inserts_but_allows_reads_and_deletions(product, volume, tmp_path):
    product.send_request(
        "POST", "old/events", {"events": [{"user": user, "item": "x"} for user in ("eve", "joe")]}
    )
    (events_file := tmp_path / "events.csv").write_text("user,item\nann,x\n")
    with fill_disk(volume, free_mb=DISK_MB // 8):
        wait_until(lambda: post_event(product).status_code == 503)
        time.sleep(0.1)
        assert "disk is full" in post_event(product).json()["detail"]
        for command in (
            ["load", "shop", "interactions", events_file],
            ["cypher", "CREATE (:Note)"],
            ["status"],
        ):
            with pytest.raises(DiskFull):
                product.run_cli(*command)
        assert "edgewise_disk_full 1" in product.http.get(f"{product.settings.url}/metrics").text
        assert product.get("shop/users/history", user="ann")
        assert product.send_request("DELETE", "old/users", id="eve")["known"]
        assert product.wait_for_job(product.send_request("DELETE", "old")["id"])["state"] == "succeeded"
        job_id = product.send_request("POST", "shop/jobs", {"model": "popular"})["id"]
        time.sleep(1)
        assert product.get_job(job_id)["state"] == "queued"
        product.run_cli("cancel", job_id)
    assert_recovery(product)


def test_completely_full_disk_serves_reads_and_recovers_from_a_panic(product, volume):
    key = product.send_request(
        "POST", f"{product.settings.url}/v1/keys", {"name": "rate-limited", "rate": 999}
    )["key"]
    old_pids = {name: identity[0] for name, identity in product.services.items()}
    api_processes = psutil.Process(old_pids["api"]).children()
    unguarded_settings = product.settings.model_copy(update={"disk_reserve_mb": 0})
    assert can_shut_down_neo4j(unguarded_settings, has_started=True)
    with post_events_continuously(product):
        # A periodic checkpoint on the full disk would make Neo4j panic before the reads below.
        wait_for_checkpoint(product)
        with fill_disk(volume, free_mb=4):
            # Lets the writes in progress commit, so that Neo4j does not panic yet.
            time.sleep(1)
            with fill_disk(volume, free_mb=0):
                with print_duration("/healthz on a full disk"):
                    assert product.http.get(f"{product.settings.url}/healthz").is_success
                response = product.http.get("shop", headers={"Authorization": f"Bearer {key}"})
                assert response.is_success, response.text
                # Each status of each route is a new series in the memory-mapped metrics files.
                for path in (
                    "",
                    "/versions",
                    "/examples",
                    "/map",
                    "/search",
                    "/similar",
                    "/next",
                    "/together",
                ):
                    assert product.http.get(f"missing{path}").status_code in (404, 422)
                os.kill(old_pids["broker"], signal.SIGKILL)

                with suspend_supervisor(product), GraphStore(unguarded_settings) as store:
                    with pytest.raises(DatabaseFailed):
                        store.run_text("CREATE (:Note {text: $text})", text="x" * 100_000)
                    assert not can_shut_down_neo4j(unguarded_settings, has_started=True)
                    assert product.http.get("shop").status_code == 503
                wait_until(
                    lambda: product.home.read_stack_record()["states"]["neo4j"] == "waiting for disk space"
                )
                wait_until(lambda: product.services["broker"][0] != old_pids["broker"])
                with pytest.raises(DiskFull):
                    product.run_cli("status")
        with print_duration("Recovery from the panic"):
            assert_recovery(product)
    assert product.services["neo4j"][0] != old_pids["neo4j"]
    assert all(process.is_running() for process in api_processes)
    assert_recovery(product)
