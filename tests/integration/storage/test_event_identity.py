"""Duplicate detection, idempotency keys, and the catalog's newest event time."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from edgewise import Client
from edgewise.client import records
from edgewise.storage.registry import idempotency
from support.product import get_item_ids, wait_until

EVENT_TIME = "2024-05-01T00:00:00Z"
WEIGHTS_QUERY = (
    "MATCH (:User {catalog: $catalog})-[e:INTERACTED]->() RETURN e.weight AS weight ORDER BY weight"
)


@pytest.fixture
def post_events(product, catalog):
    return lambda events: product.send_request("POST", f"{catalog}/events", {"events": events})


@pytest.fixture
def read_weights(product, catalog):
    return lambda: [weight for (weight,) in product.run_cypher(WEIGHTS_QUERY, catalog=catalog)]


def test_id_reused_with_another_user_item_type_or_time_is_a_new_event(post_events):
    first = {"id": "order-1001", "user": "u", "item": "x", "type": "purchase", "at": EVENT_TIME}
    changes = [{}, {"user": "v"}, {"item": "y"}, {"type": "view"}, {"at": "2024-05-02T00:00:00Z"}]
    events = [first | change for change in changes]
    assert [post_events([event])["created"] for event in events] == [1] * 5
    assert post_events(events)["duplicates"] == 5
    assert post_events([{name: value for name, value in first.items() if name != "at"}])["duplicates"] == 1


def test_order_lines_that_share_an_id_are_stored_once_each(post_events, read_weights):
    lines = [("x", 1), ("y", 2), ("x", 3)]
    events = [{"id": "order-1001", "user": "u", "item": item, "weight": weight} for item, weight in lines]
    assert [post_events(events)["created"] for _ in range(2)] == [3, 0]
    assert read_weights() == [1, 2, 3]


def test_export_that_restarts_its_ids_keeps_its_rows(load, read_weights):
    january = "id,user,item,date\n1,ana,tea,2024-01-03\n2,ben,jam,2024-01-09\n"
    february = "id,user,item,date\n1,cy,rye,2024-02-01\n2,dee,oats,2024-02-05\n"
    for text in (january, february) * 2:
        load("interactions", text)
    assert len(read_weights()) == 4


def test_equal_rows_are_kept_from_a_file_a_request_and_split_client_batches(
    product, catalog, load, post_events, read_weights, monkeypatch
):
    quantities = 6, 6, 6, 1
    events = [{"user": "u", "item": "x", "weight": quantity, "at": EVENT_TIME} for quantity in quantities]
    monkeypatch.setattr(records, "_MAX_BATCH_ROWS", 3)
    with Client(product.settings.url, product.settings.api_key) as client:
        assert client.catalog(catalog).add_events(events).created == 4
    assert post_events(events)["duplicates"] == 4
    text = "user,item,quantity,at\n" + "".join(f"u,x,{quantity},{EVENT_TIME}\n" for quantity in quantities)
    assert "4 known events" in load("interactions", text).stdout
    assert read_weights() == [1, 6, 6, 6]


def test_reload_restores_rows_that_schema_6_collapsed(load, read_weights):
    # Schema 6 kept the last of the equal rows, without `repeat`, as a load of that row alone does.
    header = "user,item,quantity,at\n"
    format_row = "u,x,{},2024-05-01\n".format
    load("interactions", header + format_row(1))
    for _ in range(2):
        load("interactions", header + format_row(6) * 3 + format_row(1))
        assert read_weights() == [1, 6, 6, 6]


def test_backup_keeps_events_that_share_an_id(product, catalog, post_events, tmp_path):
    events = [{"id": "1", "user": "u", "item": item} for item in "xy"]
    product.http.post(f"{catalog}/events", json={"events": events}, headers={"Idempotency-Key": "k"})
    product.run_cli("backup", tmp_path / "backup.zip", "--catalog", catalog)
    copy = f"{catalog}-copy"
    product.run_cli("restore", tmp_path / "backup.zip", "--as", copy)
    assert product.send_request("POST", f"{copy}/events", {"events": events})["duplicates"] == 2
    assert (
        product.query_value("MATCH (n:IdempotencyKey {catalog: $catalog}) RETURN count(n)", catalog=copy) == 0
    )


@pytest.mark.parametrize("item_count", [3, 50])
def test_large_batch_for_a_user_with_a_long_history(post_events, item_count):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    events = [
        {"user": "u", "item": index % item_count, "at": (start + timedelta(seconds=index)).isoformat()}
        for index in range(15_000)
    ]
    assert post_events(events[:9400])["created"] == 9400
    result = post_events(events[5000:])
    assert (result["created"], result["duplicates"]) == (5600, 4400)


@pytest.mark.parametrize(
    ("route", "row"),
    [("events", {"item": "x"}), ("impressions", {"shown": ["x"], "clicked": ["x"]})],
)
def test_idempotency_key_applies_a_request_once(product, catalog, read_weights, route, row):
    def post_row(key, user="u"):
        body = {route: [row | {"user": user}]}
        return product.http.post(f"{catalog}/{route}", json=body, headers={"Idempotency-Key": key})

    product.send_request("PUT", catalog, {})
    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(post_row, ["a", "b"] * 8))
    assert [response.json()["created"] for response in responses] == [1] * 16
    conflict = post_row("a", user="other")
    assert conflict.status_code == 422 and "Idempotency-Key" in conflict.json()["detail"]
    assert len(read_weights()) == 2

    backdate_query = (
        "MATCH (n:IdempotencyKey {catalog: $catalog}) SET n.created_at = n.created_at - $milliseconds"
    )
    for expected_status in (422, 200):
        product.store.run_text(
            backdate_query, catalog=catalog, milliseconds=600 * idempotency.RETENTION_SECONDS
        )
        idempotency.delete_expired_keys(product.store)
        assert post_row("a", user="other").status_code == expected_status


def test_client_retry_after_a_lost_response_stores_events_once(product, catalog, read_weights, monkeypatch):
    handle_request = httpx.HTTPTransport.handle_request
    keys = []

    def drop_first_response(transport, request):
        response = handle_request(transport, request)
        keys.append(request.headers["Idempotency-Key"])
        if len(keys) == 1:
            response.close()
            raise httpx.ReadTimeout("The response was lost")
        return response

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", drop_first_response)
    with Client(product.settings.url, product.settings.api_key) as client:
        assert client.catalog(catalog).add_events([{"user": "u", "item": "x"}] * 2).created == 2
    assert keys == [keys[0]] * 2 and len(read_weights()) == 2


@pytest.fixture
def get_recommended_ids(product, catalog, post_events):
    """Create a catalog with old events, with a one-day item lifetime."""
    product.send_request("PUT", catalog, {"settings": {"lifetime_days": 1}})
    post_events([{"user": user, "item": item, "at": EVENT_TIME} for user in "abc" for item in "xy"])
    product.run_cli("train", catalog, "popular")
    return lambda: sorted(get_item_ids(product.get(f"{catalog}/recommendations", user="new")))


def test_future_event_and_erased_user_do_not_expire_items(product, catalog, post_events, get_recommended_ids):
    now = datetime.now(UTC)
    post_events([{"user": "ahead", "item": "x", "at": (now + timedelta(hours=47)).isoformat()}])
    assert get_recommended_ids() == ["x", "y"]
    post_events([{"user": "current", "item": "x"}])
    assert get_recommended_ids() == []
    product.send_request("DELETE", f"{catalog}/users", id="current")
    assert get_recommended_ids() == ["x", "y"]


def test_future_newest_time_from_schema_6_is_repaired(product, catalog, get_recommended_ids):
    future = round((datetime.now(UTC) + timedelta(hours=47)).timestamp() * 1e6)
    query = "MATCH (c:Catalog {name: $catalog}) SET c.newest = $future REMOVE c.newest_verified"
    product.store.run_text(query, catalog=catalog, future=future)
    assert wait_until(get_recommended_ids) == ["x", "y"]
