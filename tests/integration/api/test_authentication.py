"""API key scopes, catalog restrictions, revocation and rate limits."""

import time

import pytest

from edgewise.api.routes import ROUTES


@pytest.fixture
def create_sender(product):
    """Creates a key, and returns a function that sends requests with it."""

    def create_sender(*options):
        key = product.run_cli_json("keys", "create", "test", *options)

        def send(method, path, **options):
            headers = {"Authorization": f"Bearer {key['key']}"}
            return product.http.request(method, product.settings.url + path, headers=headers, **options)

        send.key = key
        return send

    return create_sender


@pytest.mark.parametrize("scope", ["read", "write", "users", "metrics"])
def test_key_can_access_only_the_routes_of_its_scope(product, create_sender, scope):
    send = create_sender("--scope", scope)
    for route in filter(lambda route: route.scope, ROUTES):
        status = send(route.method, route.path.format(catalog="none", id="x"), json={"bad": 1}).status_code
        authorized = route.scope == scope or (scope, route.scope) == ("read", "metrics")
        assert (status != 403) == authorized, route.path
        path = product.settings.url + route.path.format(catalog="none", id="x")
        assert product.http.request(route.method, path, headers={"Authorization": ""}).status_code == 401
        assert route.scope != "read" or route.method in ("GET", "POST")


def test_catalog_restricted_key_cannot_access_other_catalogs(product, films, create_sender):
    send = create_sender("--scope", "admin", "--catalog", "mine")
    assert send("PUT", "/v1/catalogs/mine", json={}).status_code == 200
    assert send("GET", "/v1/catalogs").json() == {"catalogs": ["mine"]}
    job_id = product.run_cli_json("jobs", films)["jobs"][0]["id"]
    assert (
        send("GET", f"/v1/jobs/{job_id}").status_code
        == send("DELETE", f"/v1/jobs/{job_id}").status_code
        == 404
    )
    assert send("GET", "/v1/jobs").json() == send("GET", "/v1/jobs?catalog=films").json() == {"jobs": []}
    assert "films" not in send("GET", "/metrics").text
    for method, path in (("GET", "/v1/catalogs/films"), ("POST", "/v1/cypher"), ("POST", "/v1/keys")):
        assert send(method, path, json={"name": "other"}).status_code == 403


def test_key_is_hashed_never_logged_and_rejected_after_revocation(product, create_sender):
    send = create_sender()
    assert all(send("GET", "/v1/catalogs").is_success for _ in range(6))
    product.run_cli("keys", "revoke", send.key["id"])
    assert {send("GET", "/v1/catalogs").status_code for _ in range(6)} == {401}
    logs = "".join(path.read_text() for path in (product.settings.home / "logs").iterdir())
    stored_keys = str(product.run_cypher("MATCH (k:Key) RETURN k")) + product.run_cli("keys", "list").stdout
    assert send.key["id"] in logs
    assert not any(secret in logs + stored_keys for secret in (send.key["key"], product.settings.api_key))


def test_rate_limit_applies_across_api_processes(create_sender):
    send = create_sender("--rate", 5)
    time.sleep(2 * (time.time() % 60 > 58))
    responses = [send("GET", "/v1/catalogs") for _ in range(8)]
    assert [response.status_code for response in responses] == [200] * 5 + [429] * 3
    assert 0 < int(responses[-1].headers["Retry-After"]) <= 60
