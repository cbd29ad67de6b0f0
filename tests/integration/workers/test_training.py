"""Training jobs: results, failures, deduplication, cancellation and triggers."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from edgewise.errors import Conflict, EdgewiseError
from support.product import get_item_ids, wait_until


def test_job_stores_metrics_and_baseline(product, catalog, make_films):
    make_films(catalog)
    response = product.http.post(f"{catalog}/jobs", json={"model": "bigi", "settings": {"epochs": 15}})
    assert (response.status_code, response.json()["state"]) == (202, "queued")
    job = product.wait_for_job(response.json()["id"])
    (result,) = job["results"]
    assert (job["state"], job["progress"], result["version"]) == ("succeeded", 1, 1)
    assert result["metrics"]["ndcg"] > 2 * result["baseline"]["ndcg"]
    assert product.query_value("MATCH (j:Job {id: $id}) RETURN j.state", id=job["id"]) == "succeeded"


def test_diverged_fit_fails_and_live_version_keeps_serving(product, catalog, make_films):
    make_films(catalog, "bigi")
    expected_response = product.get(f"{catalog}/recommendations", user="1")
    with pytest.raises(EdgewiseError, match="diverged"):
        product.run_cli("train", catalog, "bigi", "--set", "learning_rate=1e30")
    assert product.get(f"{catalog}/recommendations", user="1") == expected_response


def test_inapplicable_model_is_skipped_with_reason(product, catalog, load):
    load("interactions", "user,item\na,x\nb,x\nb,y\n")
    with pytest.raises(EdgewiseError, match="kge: it learns from triples"):
        product.run_cli("train", catalog, "kge")
    output = product.run_cli("train", catalog).stdout
    assert "bigi: version 1 is live" in output
    assert "text: skipped" in output
    assert get_item_ids(product.get(f"{catalog}/recommendations", user="a")) == ["y"]


def test_requests_succeed_during_load_and_retraining(product, catalog, make_films, tmp_path):
    make_films(catalog, "bigi")
    loaded_count = 9000
    path = tmp_path / "events.csv"
    path.write_text(
        "user,item\n" + "".join(f"m{index // 9},f{index % 119 + 1}\n" for index in range(loaded_count))
    )

    def load_and_retrain():
        product.run("load", catalog, "interactions", path)
        for dimension in (16, 24):
            product.run("train", catalog, "bigi", "--set", "epochs=3", "--set", f"dimension={dimension}")

    served_versions = []
    initial_count = product.get(catalog)["sizes"]["events"]
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(load_and_retrain)
        for posted_count in count(1):
            is_last_request = future.done()
            user_id = f"live{posted_count}"
            product.send_request("POST", f"{catalog}/events", {"events": [{"user": user_id, "item": "f1"}]})
            response = product.get(f"{catalog}/recommendations", user=user_id)
            assert len(response["items"]) == 10
            served_versions.append(response["version"])
            if is_last_request:
                break
        future.result()
    assert served_versions == sorted(served_versions)
    assert (served_versions[0], served_versions[-1]) == (1, 3)
    assert product.get(catalog)["sizes"]["events"] == initial_count + loaded_count + posted_count

    versions_query = """MATCH (v:Version {catalog: $c})
    RETURN v.version, EXISTS { MATCH (n {catalog: $c}) WHERE n[v.property] IS NOT NULL }, v.property
    ORDER BY v.version"""
    rows = product.run_cypher(versions_query, c=catalog)
    index_names = product.query_value("SHOW VECTOR INDEXES YIELD name RETURN collect(name)")
    assert [
        (version, has_vectors, index_name in index_names) for version, has_vectors, index_name in rows
    ] == [
        (1, False, False),
        (2, True, True),
        (3, True, True),
    ]


def test_learned_user_vectors_are_served_from_user_nodes(product, catalog, make_films):
    make_films(catalog)
    product.run_cli("train", catalog, "bigi", "--set=preset=paper", "--set=epochs=1", "--set=batch=2048")
    response = product.run_cli_json("recommend", catalog, "--user", "1")
    batch_ids = {
        row["item"] for row in product.run_cli_json("recommend", catalog, "--all") if row["user"] == "1"
    }
    assert not response["fallback"]
    assert len(batch_ids.intersection(get_item_ids(response))) >= 9


def test_long_jobs_are_deduplicated_cancellable_and_do_not_block_short_tasks(product, catalog, make_films):
    def submit_job(epochs):
        return product.send_request(
            "POST", f"{catalog}/jobs", {"model": "bigi", "settings": {"epochs": epochs}}
        )["id"]

    make_films(catalog)
    with ThreadPoolExecutor(4) as executor:
        (first_id,) = set(executor.map(submit_job, [5000] * 4))
    second_id = submit_job(4999)
    wait_until(
        lambda: all(product.get_job(job_id).get("curves", {}).get("bigi") for job_id in (first_id, second_id))
    )
    assert submit_job(5000) == first_id

    purge_id = product.send_request("DELETE", f"{catalog}/items", id="f1")["id"]
    assert product.wait_for_job(purge_id)["state"] == "succeeded"
    running_jobs = product.run_cli_json("jobs", catalog, "--state", "running")["jobs"]
    assert [job["id"] for job in running_jobs] == [second_id, first_id]

    product.run_cli("cancel", first_id)
    product.run_cli("cancel", second_id)
    product.run_cli("train", catalog, "popular")
    assert product.get_job(first_id)["state"] == "cancelled"
    assert product.get(f"{catalog}/versions", model="bigi")["versions"] == []
    with pytest.raises(Conflict, match="only training"):
        product.run_cli("cancel", purge_id)


def test_schedule_and_event_count_each_trigger_retraining(product, catalog):
    def post_events(*item_ids):
        events = [{"user": "u", "item": item_id} for item_id in item_ids]
        product.send_request("POST", f"{catalog}/events", {"events": events})

    def list_succeeded_triggers():
        return [
            job["trigger"] for job in product.run_cli_json("jobs", catalog, "--state", "succeeded")["jobs"]
        ]

    post_events("a")
    product.run_cli("train", catalog, "popular")
    product.run_cli("catalog", catalog, "--set", "retrain_after_events=3")
    post_events("b", "c", "d")
    wait_until(lambda: "events" in list_succeeded_triggers())
    product.run_cli("catalog", catalog, "--set", "schedule=* * * * * *")
    wait_until(lambda: "schedule" in list_succeeded_triggers())
    product.run_cli("catalog", catalog, "--set", "schedule=null")
    assert list_succeeded_triggers().count("events") == 1
    assert [model["name"] for model in product.get(catalog)["models"]] == ["popular"]
