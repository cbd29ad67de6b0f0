"""User erasure and event retention."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from support.product import wait_until

TRANSITIONS_QUERY = """
MATCH (a {catalog: $c})-[e:FOLLOWED_BY|READ_WITH]->(b) RETURN a.id, b.id, e.count ORDER BY a.id, b.id
"""
USERS_QUERY = "MATCH (u:User {catalog: $c}) RETURN u.id ORDER BY u.id"


def find_elements_containing(product, catalog, text):
    rows = product.run_cypher("MATCH (n {catalog: $c}) OPTIONAL MATCH (n)-[e]->() RETURN n, e", c=catalog)
    return [row for row in rows if text in str(row)]


def format_days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


def test_erasure_deletes_all_user_data_and_rejects_replays(product, catalog, load):
    items = [{"id": item_id, "entities": [item_id.upper()]} for item_id in "abc"]
    product.send_request("PUT", f"{catalog}/items", {"items": items})
    impressions = {
        "impressions": [{"id": "secret-list", "user": "secret", "shown": ["a", "c"], "clicked": ["c"]}]
    }
    event_log = "user,item\nsecret,a\nsecret,b\nother,a\nother,b\n"
    load("interactions", event_log)
    product.send_request("POST", f"{catalog}/impressions", impressions, wait=True)
    product.run_cli("train", catalog, "bigi", "--set", "epochs=1")
    assert ["a", "b", 2] in product.run_cypher(TRANSITIONS_QUERY, c=catalog)
    assert not product.get(f"{catalog}/recommendations", user="secret", k=1)["fallback"]

    assert "is erased" in product.run_cli("erase", catalog, "--user", "secret").stdout
    load("interactions", event_log)
    assert product.send_request("POST", f"{catalog}/impressions", impressions)["erased"] == 1
    events = {"events": [{"user": "secret", "item": "a"}]}
    assert product.send_request("POST", f"{catalog}/events", events, wait=True)["erased"] == 1
    assert not find_elements_containing(product, catalog, "secret")
    assert product.run_cypher(TRANSITIONS_QUERY, c=catalog) == [["A", "B", 1], ["a", "b", 1]]
    assert product.get(f"{catalog}/recommendations", user="secret", k=1)["fallback"]

    product.send_request("PUT", f"{catalog}/users", id="secret")
    assert product.send_request("POST", f"{catalog}/events", events)["created"] == 1


def test_erasure_restarts_running_training_without_the_user(product, catalog, make_films):
    make_films(catalog)
    job_id = product.send_request("POST", f"{catalog}/jobs", {"model": "bigi", "settings": {"epochs": 40}})[
        "id"
    ]
    wait_until(lambda: product.get_job(job_id)["stage"] == "bigi fit")
    product.send_request("DELETE", f"{catalog}/users", id="1")
    assert product.wait_for_job(job_id)["state"] == "succeeded"
    versions = product.get(f"{catalog}/versions")["versions"]
    (live_version,) = (version for version in versions if version["state"] == "live")
    assert live_version["sizes"]["users"] == product.get(catalog)["sizes"]["users"] == 399


def test_erased_user_id_is_removed_from_transaction_logs(product, catalog):
    directory = product.settings.home / "neo4j/data/transactions/neo4j"
    if not directory.exists():
        pytest.skip("The log files of an external Neo4j are not accessible.")
    # Neo4j stores a string of this length without compression.
    user_id = "A.Customer.With.A.Long.Address+erased~from~the~logs@subdomain.example.org"

    def is_in_logs():
        for path in directory.iterdir():
            with suppress(FileNotFoundError):
                if user_id.encode() in path.read_bytes():
                    return True
        return False

    product.send_request("POST", f"{catalog}/events", {"events": [{"user": user_id, "item": "a"}]})
    assert is_in_logs()
    product.run_cli("erase", catalog, "--user", user_id)
    # Skips the minimum interval after a rotation that an earlier test caused.
    product.run_cypher("MATCH (schema:EdgewiseSchema) REMOVE schema.rotated_at")
    wait_until(lambda: not is_in_logs(), 200, 1)


def test_retention_deletes_expired_events_their_transitions_and_empty_users(product, catalog):
    impression = {"user": "expired", "at": format_days_ago(60), "shown": ["a"]}
    product.send_request("POST", f"{catalog}/impressions", {"impressions": [impression]})
    rows = [
        ("expired", "a", 90),
        ("expired", "b", 80),
        ("active", "a", 70),
        ("active", "b", 2),
        ("active", "c", 1),
    ]
    events = [
        {"user": user_id, "item": item_id, "at": format_days_ago(days)} for user_id, item_id, days in rows
    ]
    product.send_request("POST", f"{catalog}/events", {"events": events})
    product.run_cli("catalog", catalog, "--set", "retention_days=30")
    wait_until(lambda: product.get(catalog)["sizes"]["events"] == 2)
    assert not find_elements_containing(product, catalog, "expired")
    assert product.run_cypher(TRANSITIONS_QUERY, c=catalog) == [["b", "c", 1]]


def test_retention_deletes_untimed_events_by_ingestion_time(product, catalog, load):
    product.send_request("POST", f"{catalog}/impressions", {"impressions": [{"user": "new", "shown": ["a"]}]})
    load("interactions", "user,item\nold,a\nold,b\nnew,a\nnew,b\nundated,b\nundated,c\n")
    match_events = "MATCH (:User {catalog: $c, id: $user})-[e:INTERACTED]->()"
    count_query = f"{match_events} RETURN count(e.ingested_at)"
    assert product.query_value(count_query, c=catalog, user="new") == 2
    product.run_cypher(
        f"{match_events} SET e.ingested_at = datetime() - duration('P31D')", c=catalog, user="old"
    )
    # Schemas 5 and 6 stored no ingestion time.
    product.run_cypher(f"{match_events} REMOVE e.ingested_at", c=catalog, user="undated")
    product.run_cli("catalog", catalog, "--set", "retention_days=30")
    wait_until(lambda: product.run_cypher(USERS_QUERY, c=catalog) == [["new"], ["undated"]])
    wait_until(lambda: product.run_cypher(TRANSITIONS_QUERY, c=catalog) == [["a", "b", 1], ["b", "c", 1]])
    assert product.query_value(count_query, c=catalog, user="undated") == 2
