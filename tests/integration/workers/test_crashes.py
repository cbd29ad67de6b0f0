"""SIGKILL of each service. No acknowledged event is lost, and no partially written version is served."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from threading import Event

import httpx
import pytest

from edgewise.config.home import HomeDirectory
from edgewise.errors import Unavailable
from edgewise.storage.registry import jobs
from edgewise.storage.task_queue import TaskQueue
from support.product import wait_until


def kill_services(product, *service_names):
    identities = HomeDirectory(product.settings.home).read_json("running")["services"]
    for name in identities.keys() & service_names:
        os.killpg(identities[name][0], signal.SIGKILL)


def is_api_ready(product):
    try:
        return product.http.get(f"{product.settings.url}/readyz").is_success
    except httpx.TransportError:
        return False


def expire_lease(product, job_id):
    product.run_cypher("MATCH (j:Job {id: $id, state: 'running'}) SET j.lease_until = datetime()", id=job_id)


def submit_bigi_job(product, catalog, **settings):
    return product.send_request("POST", f"{catalog}/jobs", {"model": "bigi", "settings": settings})["id"]


def test_worker_killed_during_fit_and_publishing_leaves_no_partial_version(product, catalog, make_films):
    make_films(catalog, "bigi")
    expected_response = product.get(f"{catalog}/recommendations", user="1")
    job_id = submit_bigi_job(product, catalog, epochs=40, dimension=192)
    wait_until(lambda: product.get_job(job_id).get("curves", {}).get("bigi"))
    kill_services(product, "trainer")
    expire_lease(product, job_id)

    # Holding the catalog's lock pauses the publishing between two of its transactions.
    def kill_trainer_if_publishing(transaction):
        versions = product.run_cypher(
            "MATCH (v:Version {catalog: $c, state: 'writing'}) RETURN v.version", c=catalog
        )
        if versions:
            kill_services(product, "trainer")
        return bool(versions)

    wait_until(lambda: product.store.run_locked_transaction(catalog, kill_trainer_if_publishing), 60, 0.002)
    assert product.get(f"{catalog}/recommendations", user="1") == expected_response
    expire_lease(product, job_id)
    job = product.wait_for_job(job_id)
    assert (job["state"], job["attempts"]) == ("succeeded", 3)
    versions = product.get(f"{catalog}/versions")["versions"]
    assert [(version["version"], version["state"]) for version in versions] == [
        (3, "live"),
        (2, "pruned"),
        (1, "kept"),
    ]
    count_query = "MATCH (n {catalog: $c}) WHERE n[$property] IS NOT NULL RETURN count(n)"
    vector_counts = [
        product.query_value(count_query, c=catalog, property=version["property"]) for version in versions
    ]
    assert vector_counts == [520, 0, 520]


def test_job_fails_with_reason_after_max_attempts(product, catalog):
    product.send_request("PUT", catalog, {})

    def create_job_on_last_attempt(transaction):
        job_id = jobs.create_job(transaction, "train")["id"]
        jobs.claim_job(transaction, job_id).update(transaction, attempts=jobs.MAX_ATTEMPTS)
        return job_id

    job_id = product.store.run_locked_transaction(catalog, create_job_on_last_attempt)
    expire_lease(product, job_id)
    assert "stopped 3 times" in product.wait_for_job(job_id)["error"]


def test_redelivered_task_does_not_run_job_twice(product, catalog, make_films):
    # The broker redelivers a task after its visibility timeout.
    make_films(catalog)
    job_id = submit_bigi_job(product, catalog, epochs=40)
    wait_until(lambda: product.get_job(job_id)["state"] == "running")
    TaskQueue(product.settings).send_job(job_id, "train")
    assert product.wait_for_job(job_id)["attempts"] == 1
    assert len(product.get(f"{catalog}/versions")["versions"]) == 1


@pytest.mark.parametrize("service_names", [("api", "broker"), ("neo4j",)], ids="+".join)
def test_service_crash_loses_no_acknowledged_event_or_job(product, catalog, make_films, service_names):
    make_films(catalog, "popular")
    acknowledged_ids = []
    stopped = Event()

    def post_events(writer_index):
        for event_index in count():
            with suppress(httpx.TransportError):
                event = {"id": f"{writer_index}-{event_index}", "user": f"w{writer_index}", "item": "f1"}
                response = product.http.post(f"{catalog}/events", json={"events": [event]})
                assert response.status_code in (200, 503)
                if response.is_success:
                    acknowledged_ids.append(event["id"])
            if stopped.wait(0.02):
                return

    with ThreadPoolExecutor(3) as executor:
        writer_futures = [executor.submit(post_events, writer_index) for writer_index in range(3)]
        try:
            wait_until(lambda: len(acknowledged_ids) > 20)
            # This job is stored, but the broker has no task for it.
            unsent_job_id = product.store.run_locked_transaction(
                catalog, lambda transaction: jobs.create_training_job(transaction, "popular", {})
            )["id"]
            running_job_id = submit_bigi_job(product, catalog, epochs=40)
            wait_until(lambda: product.get_job(running_job_id)["stage"] == "bigi fit")
            kill_services(product, *service_names)
            count_at_crash = len(acknowledged_ids)
            wait_until(lambda: len(acknowledged_ids) > count_at_crash + 20 and is_api_ready(product), 120)
        finally:
            stopped.set()
        for future in writer_futures:
            future.result()

    def skip_timeouts_and_check_jobs():
        with suppress(Unavailable):
            product.run_cypher(
                "MATCH (j:Job {id: $id}) SET j.sent_at = j.sent_at - duration('PT1M')", id=unsent_job_id
            )
            # Expires the lease only if it has not been renewed for 5 s.
            product.run_cypher(
                """MATCH (j:Job {id: $id}) WHERE j.lease_until < datetime() + duration({seconds: $seconds})
                SET j.lease_until = datetime()""",
                id=running_job_id,
                seconds=jobs.LEASE_SECONDS - 5,
            )
            return all(
                product.get_job(job_id)["state"] == "succeeded" for job_id in (unsent_job_id, running_job_id)
            )

    wait_until(skip_timeouts_and_check_jobs, 120, 0.3)
    stored_ids = product.query_value(
        "MATCH ()-[e:INTERACTED {catalog: $c}]->() RETURN collect(e.id)", c=catalog
    )
    assert set(acknowledged_ids) <= set(stored_ids)
    assert product.get(f"{catalog}/recommendations", user="1", model="bigi")["items"]
