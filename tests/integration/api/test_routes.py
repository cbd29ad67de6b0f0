"""The OpenAPI document, error responses, and the event and item routes."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from openapi_spec_validator import validate

from edgewise.schemas.limits import MAX_BODY_BYTES
from support.product import get_item_ids


@pytest.fixture(scope="module")
def openapi_document(product):
    return httpx.get(f"{product.settings.url}/openapi.json", trust_env=False).json()


def test_openapi_document_is_valid(openapi_document):
    validate(openapi_document)
    assert "/v1/catalogs/{catalog}/recommendations" in openapi_document["paths"]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic eDp5"}])
def test_all_routes_except_health_checks_require_a_key(product, openapi_document, headers):
    with httpx.Client(base_url=product.settings.url, headers=headers, trust_env=False) as http:
        for path, operations in openapi_document["paths"].items():
            for method in operations:
                status = http.request(method, path.format(catalog="films", id="x")).status_code
                assert status == (200 if path in ("/healthz", "/readyz") else 401), (method, path)


def test_graph_contains_no_key_secret(product):
    keys = product.run_cypher("MATCH (k:Key) RETURN k")
    assert keys
    assert product.settings.api_key not in str(keys)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "nowhere/recommendations?user=1", None, 404, "no catalog"),
        ("GET", "films/recommendations", None, 422, "user"),
        ("GET", "films/recommendations?user=1&k=0", None, 422, "k"),
        ("GET", "films/recommendations?user=1&user=2", None, 422, "user"),
        ("GET", "films/recommendations?user=1&modle=bigi", None, 422, "modle"),
        ("GET", "films/recommendations?user=1&model=glory", None, 404, "bigi, popular"),
        ("GET", "films/similar?item=nothing", None, 404, "no item"),
        ("GET", "films/similar?item=f1&model=popular", None, 422, "cannot find similar"),
        ("GET", "films/keyphrases?item=f1", None, 409, "edgewise train"),
        ("GET", "films/next?item=f1", None, 409, "--transitions"),
        ("POST", "films/events", {"events": [{"user": "", "item": "f1"}]}, 422, "events.0.user"),
        ("POST", "films/events", {"events": [{"user": "é" * 513, "item": "f1"}]}, 422, "1024 bytes"),
        (
            "POST",
            "films/events",
            {"events": [{"user": "1", "item": "f1", "at": "2999-01-01"}]},
            422,
            "future",
        ),
        ("PATCH", "films/items", {"items": [{"id": "f1", "catalog": "other"}]}, 422, "Edgewise's own"),
        ("PATCH", "films/items", {"items": [{"id": "f1", "nested": {"a": 1}}]}, 422, "nested"),
        ("PATCH", "films/items", {"items": [{"id": "f1", "title": "x"}, {"id": "nothing"}]}, 404, "nothing"),
        ("POST", "films/jobs", {"model": "magic"}, 422, "bigi"),
        ("POST", "films/jobs", {"model": "bigi", "settings": {"dimensions": 8}}, 422, "dimension"),
        ("POST", "films/jobs", {"model": "bigi", "settings": {"epochs": -1}}, 422, "epochs"),
        ("POST", "nowhere/jobs", {}, 404, "no catalog"),
        ("PUT", "films", {"time_zone": "Mars/Olympus"}, 422, "IANA"),
        ("DELETE", "films/recommendations", None, 405, "not allowed"),
    ],
)
def test_invalid_request_is_rejected_with_its_cause(product, films, method, path, body, status, cause):
    response = product.http.request(method, path, json=body)
    assert response.status_code == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("content", "status"),
    [(b"{", 400), (b"\xff", 400), (b"[" * 100_000, 400), (b" " * (MAX_BODY_BYTES + 1), 413)],
    ids=["truncated", "not UTF-8", "deep", "large"],
)
def test_unreadable_body_is_rejected(product, content, status):
    assert product.http.post("films/events", content=content).status_code == status


def test_duplicate_events_are_not_stored(product, catalog):
    events = [
        {"id": "e1", "user": "u", "item": "x"},
        {"id": "e1", "user": "u", "item": "x"},
        {"user": "u", "item": "y", "at": "2024-01-01T00:00:00Z"},
        {"user": "u", "item": "y", "at": "2024-01-01T01:00:00+01:00"},
        {"user": "u", "item": "y", "at": "2024-01-01T00:00:00Z", "type": "buy"},
    ]
    assert product.send_request("POST", f"{catalog}/events", {"events": events})["created"] == 4
    assert product.send_request("POST", f"{catalog}/events", {"events": events})["duplicates"] == 5


def test_invalid_event_rejects_the_whole_batch(product, catalog):
    product.send_request("PUT", catalog, {})
    events = [{"user": "u", "item": "x"}, {"user": "u", "item": "y", "at": "2999-01-01"}]
    assert product.http.post(f"{catalog}/events", json={"events": events}).status_code == 422
    assert product.get(catalog)["sizes"]["events"] == 0


def test_concurrent_events_on_one_item_are_stored_exactly_once(product, catalog):
    def post_events(request_index):
        events = [
            {"id": f"{request_index // 2}-{index}", "user": f"u{index}", "item": "popular"}
            for index in range(5)
        ]
        return product.send_request("POST", f"{catalog}/events", {"events": events})["created"]

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(post_events, range(80))) == 200
    assert product.get(catalog)["sizes"]["events"] == 200


def test_put_replaces_and_patch_merges_fields_and_both_preserve_hidden(product, catalog):
    def write_item(method, **fields):
        product.send_request(method, f"{catalog}/items", {"items": [{"id": "10.1/a b?c", **fields}]})
        return product.get(f"{catalog}/items", id="10.1/a b?c")

    write_item("PUT", title="One", price=3, tags=["a"], hidden=True)
    assert write_item("PATCH", price=None, color="red").keys() >= {"title", "tags", "color"}
    assert write_item("PUT", title="Two") == {
        "id": "10.1/a b?c",
        "title": "Two",
        "hidden": True,
        "placeholder": False,
    }
    assert write_item("PATCH", hidden=False)["hidden"] is False


def test_hidden_expired_and_deleted_items_are_excluded_immediately(product, catalog, make_films):
    make_films(catalog, "popular")
    ranked_ids = get_item_ids(product.get(f"{catalog}/recommendations", user="new", k=120))
    product.run_cypher(
        "MATCH (i:Item {catalog: $c}) WHERE i.id IN $ids SET i.hidden = true", c=catalog, ids=ranked_ids[:60]
    )
    product.send_request(
        "PATCH", f"{catalog}/items", {"items": [{"id": ranked_ids[60], "expires_at": "2020-01-01"}]}
    )
    job = product.send_request("DELETE", f"{catalog}/items", id=ranked_ids[61])
    assert get_item_ids(product.get(f"{catalog}/recommendations", user="new")) == ranked_ids[62:72]
    assert product.wait_for_job(job["id"])["state"] == "succeeded"
    assert product.run_cypher("MATCH (n {catalog: $c, id: $id}) RETURN n", c=catalog, id=ranked_ids[61]) == []
