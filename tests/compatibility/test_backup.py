"""A backup that the release wrote restores, and then gives the responses that the release gave.

The fixtures are in tests/compatibility. The module is in this package in order to share its stack.
"""

from unittest.mock import patch

import pytest

from compatibility.fixture_files import BACKUP_PATH, read_json
from compatibility.public_surface import list_metric_names

CATALOGS = ["released-shop", "released-papers", "released-news", "released-large"]
SHOP = CATALOGS[0]
#: An intended change: this route now lists only items that three users read next. It has its own test.
NEXT_PATH = "released-news/next"
EXCHANGES = [exchange for exchange in read_json("responses.json") if exchange["path"] != NEXT_PATH]
TOLERANCE = 1e-3
#: Only the presence of these is compared: messages may be reworded, and a migration changes the size of weights.
PRESENCE_ONLY_FIELDS = {"note", "reason", "bytes"}


@pytest.fixture(scope="module", autouse=True)
def restored_backup(product):
    product.run_cli("restore", BACKUP_PATH)
    yield
    for job in [product.send_request("DELETE", catalog) for catalog in CATALOGS]:
        assert product.wait_for_job(job["id"])["state"] == "succeeded"


def assert_contains(actual, expected, path):
    """Assert that `actual` equals `expected`, apart from added fields, rounding and the order of tied scores."""
    match expected:
        case dict():
            assert actual.keys() >= expected.keys(), path
            for key, value in expected.items():
                if key in PRESENCE_ONLY_FIELDS:
                    assert bool(actual[key]) == bool(value), f"{path}.{key}"
                else:
                    assert_contains(actual[key], value, f"{path}.{key}")
        case [{"id": _, "score": float()}, *_] if all(entry["score"] is not None for entry in expected):
            assert_same_ranking(actual, expected, path)
        case list():
            assert len(actual) == len(expected), path
            for index, value in enumerate(expected):
                assert_contains(actual[index], value, f"{path}[{index}]")
        case float():
            assert actual == pytest.approx(expected, abs=TOLERANCE), path
        case _:
            assert actual == expected, path


def assert_same_ranking(actual, expected, path):
    scores = [entry["score"] for entry in expected]
    assert [entry["score"] for entry in actual] == pytest.approx(scores, abs=TOLERANCE), path
    actual_by_id = {entry["id"]: entry for entry in actual}
    for entry in expected:
        if entry["id"] in actual_by_id:
            assert_contains(actual_by_id[entry["id"]], entry, f"{path}[{entry['id']}]")
        else:
            # Only an entry that ties with the last one may fall outside the top k.
            assert entry["score"] == pytest.approx(scores[-1], abs=TOLERANCE), f"{path} lacks {entry['id']}"


def format_exchange(exchange):
    arguments = exchange["arguments"]
    return "-".join(
        [exchange["path"], *(arguments[key] for key in ("model", "user", "item") if key in arguments)]
    )


@pytest.mark.parametrize("exchange", EXCHANGES, ids=format_exchange)
def test_response_matches_release(product, exchange):
    if exchange["method"] == "GET":
        response = product.get(exchange["path"], **exchange["arguments"])
    else:
        response = product.send_request(exchange["method"], exchange["path"], exchange["arguments"])
    assert_contains(response, exchange["response"], "response")


def test_transition_counts_match_release(product):
    (exchange,) = (exchange for exchange in read_json("responses.json") if exchange["path"] == NEXT_PATH)
    rows = product.run_cypher(
        "MATCH (:Item {catalog: 'released-news', id: $id})-[edge:FOLLOWED_BY]->(item) RETURN item.id, edge.count",
        id=exchange["arguments"]["item"],
    )
    assert dict(map(tuple, rows)) == {item["id"]: item["score"] for item in exchange["response"]["items"]}


def test_keys_keep_their_permissions(product):
    keys = read_json("keys.json")

    def get_status(key, method, path, body=None):
        headers = {"Authorization": f"Bearer {keys[key]['key']}"}
        return product.http.request(method, path, json=body, headers=headers).status_code

    assert get_status("active", "GET", SHOP) == 200
    assert get_status("active", "GET", CATALOGS[1]) == 403
    assert get_status("active", "POST", f"{SHOP}/events", {"events": []}) == 403
    assert get_status("revoked", "GET", SHOP) == 401


def test_erased_user_stays_erased(product):
    result = product.send_request("POST", f"{SHOP}/events", {"events": [{"user": "u44", "item": "i00"}]})
    assert (result["created"], result["erased"]) == (0, 1)


def test_saved_sources_refresh_with_their_reader_options(product):
    assert_contains(product.run_cli_json("sources", SHOP), read_json("sources.json"), "sources")
    expected_item = product.get(f"{SHOP}/items", id="s1")
    expected_history = product.get(f"{SHOP}/users/history", user="rater")
    changes = {"id": "s1", "title": "Edited", "published_at": "2020-01-01T00:00:00Z"}
    product.send_request("PATCH", f"{SHOP}/items", {"items": [changes]})
    connection = {
        "EDGEWISE_CONNECTIONS__WAREHOUSE__URI": product.settings.neo4j_uri,
        "EDGEWISE_CONNECTIONS__WAREHOUSE__PASSWORD": product.settings.neo4j_password,
    }
    with patch.dict(product.environment, connection):
        product.run_cli("sources", SHOP, "--refresh")
    assert product.get(f"{SHOP}/items", id="s1") == expected_item
    assert product.get(f"{SHOP}/users/history", user="rater") == expected_history


def test_training_continues_version_numbers_and_metric_names_match_release(product):
    assert "version 2 is live" in product.run_cli("train", SHOP, "popular").stdout
    exposition = product.http.get(f"{product.settings.url}/metrics").text
    assert set(read_json("metrics.json")) - set(list_metric_names(exposition)) == set()
