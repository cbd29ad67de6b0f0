"""The promotion gate, the default model, rollback, withdrawal and scheduled retraining on the real services."""

import json

import pytest

from edgewise import Client
from edgewise.errors import Conflict
from edgewise.storage.registry import catalogs
from support.product import wait_until

GOOD_BIGI_SETTINGS = {"epochs": 15}
BAD_BIGI_SETTINGS = {"epochs": 1, "dimension": 2, "start": "random"}


@pytest.fixture
def client(product, catalog):
    with Client(product.settings.url, product.settings.api_key) as server:
        yield server.catalog(catalog)


@pytest.fixture
def tiny_catalog(product, catalog):
    events = [{"user": user, "item": item} for user in "uv" for item in "abc"]
    product.send_request("POST", f"{catalog}/events", {"events": events})
    return catalog


def get_states(client, model):
    return {version.version: version.state for version in client.versions(model)}


def get_live_version(versions):
    return next((version.version for version in versions if version.state == "live"), None)


def get_default_model(product, catalog):
    return product.get(f"{catalog}/recommendations", user="1")["model"]


def wait_for_triggered_job(product, catalog):
    def find_job():
        jobs = product.run_cli_json("jobs", catalog)["jobs"]
        return next((job for job in jobs if job["trigger"] == "events"), None)

    return product.wait_for_job(wait_until(find_job, 60, 0.2)["id"])


def test_new_version_is_compared_with_the_default_model_on_new_events(
    product, client, tiny_catalog, make_films
):
    client.train("popular")
    make_films(tiny_catalog, "bigi")
    assert catalogs.get_catalog(product.store, tiny_catalog).versions["bigi"].outperforms == ["popular:1"]


def test_worse_version_is_held_on_unchanged_data(client, catalog, make_films):
    make_films(catalog)
    client.train("bigi", GOOD_BIGI_SETTINGS)
    for seed in (0, 1):
        client.train("bigi", BAD_BIGI_SETTINGS | {"seed": seed})
        assert "version 1's settings score" in client.versions("bigi")[0].reason
    assert get_states(client, "bigi") == {1: "live", 2: "pruned", 3: "held"}


def test_default_model_is_the_best_validated_one(product, client, catalog, make_films, files):
    product.run_cli("load", catalog, "items", files["films"])
    client.train("blend")
    assert get_default_model(product, catalog) == "blend"
    make_films(catalog, "bigi")
    assert get_default_model(product, catalog) == "bigi"
    client.train("dkn", {"word_vectors": "random", "epochs": 1, "samples": 200})
    assert get_default_model(product, catalog) == "bigi"


def test_rollback_skips_rejected_versions_and_pruning_keeps_its_target(product, client, tiny_catalog):
    for _ in range(2):
        client.train("popular")
    assert get_live_version(client.roll_back("popular", expected_version=2)) == 1
    client.train("popular")
    client.promote("popular", 2)
    assert get_live_version(client.roll_back("popular")) == 3

    with pytest.raises(Conflict, match="expected_version is 2 for popular, but version 3 is live"):
        product.run_cli("rollback", tiny_catalog, "popular", "--expected-version", 2)
    body = {"model": "popular", "version": 2, "expected_version": 1}
    assert product.http.post(f"{tiny_catalog}/versions/promote", json=body).status_code == 409

    assert [version.version for version in client.versions() if version.rollback_target] == [1]
    assert get_live_version(client.roll_back("popular")) == 1
    with pytest.raises(Conflict, match="withdraw"):
        client.roll_back("popular")


def test_rollback_reads_a_pointer_stored_by_schema_6(product, client, tiny_catalog):
    def remove_history():
        product.store.run_text("MATCH (m:Model {catalog: $c}) REMOVE m.history", c=tiny_catalog)

    for _ in range(2):
        client.train("popular")
    remove_history()
    assert get_live_version(client.roll_back("popular")) == 1
    remove_history()
    with pytest.raises(Conflict, match="served before"):
        client.roll_back("popular")


def test_first_version_can_be_withdrawn_and_promoted_again(product, client, tiny_catalog):
    def get_status():
        return product.http.get(f"{tiny_catalog}/recommendations", params={"user": "new"}).status_code

    client.train("popular")
    with pytest.raises(Conflict, match="version 1 is live"):
        client.withdraw("popular", expected_version=2)
    assert get_status() == 200
    product.run_cli("withdraw", tiny_catalog, "popular", "--expected-version", 1)
    assert (get_status(), get_states(client, "popular")) == (409, {1: "kept"})
    assert get_live_version(client.withdraw("popular")) is None
    client.promote("popular", 1)
    assert get_status() == 200


@pytest.mark.parametrize(
    ("model", "settings", "expected_message"),
    [
        ("blend", {"epochs": 3}, "no setting 'epochs'"),
        ("blend", {"kept": ["bigi"]}, "no setting 'kept'"),
        ("blend", {"ranking": "single"}, "no setting 'ranking'"),
        ("blend", {"validation": {}}, "no setting 'validation'"),
        ("blend", {"preset": "paper"}, "no preset 'paper'"),
        ("bigi", {"margin": 1}, "no effect with ranking='softmax'"),
        ("bigi", {"preset": "paper", "negatives": 5}, "no effect with ranking='margin'"),
        ("kge", {"projection_rate": 1}, "no effect with method='transe'"),
        ("voprec", {"walks": 3}, "no effect with solver='factorise'"),
        ("glory", {"hops": 2}, "no effect with rounds=1"),
    ],
)
def test_ignored_setting_is_rejected(product, tiny_catalog, model, settings, expected_message):
    response = product.http.post(f"{tiny_catalog}/jobs", json={"model": model, "settings": settings})
    assert response.status_code == 422
    assert expected_message in response.json()["detail"]


def test_retraining_drops_stored_settings_that_are_now_rejected(product, client, tiny_catalog):
    client.train("blend")
    stored_settings = json.dumps({"epochs": 3, "ranking": "single", "units": 8})
    product.store.run_text(
        "MATCH (v:Version {catalog: $c}) SET v.asked = $s", c=tiny_catalog, s=stored_settings
    )
    product.run_cli("catalog", tiny_catalog, "--set", "retrain_after_events=1")
    assert wait_for_triggered_job(product, tiny_catalog)["state"] == "succeeded"
    assert client.versions("blend")[0].asked == {"units": 8, "seed": 0}


def test_retraining_resumes_after_a_killed_load(product, client, tiny_catalog, tmp_path):
    client.train("popular")
    path = tmp_path / "events.csv"
    path.write_text("user,item\n" + "".join(f"u{index % 997},i{index % 1009}\n" for index in range(40_000)))
    process = product.spawn_cli("load", tiny_catalog, "interactions", path)
    match_load = "MATCH (l:Load {catalog: $c}) "
    wait_until(
        lambda: product.run_cypher(match_load + "WHERE l.active_at IS NOT NULL RETURN 1", c=tiny_catalog)
    )
    process.kill()
    process.communicate()
    metrics = product.http.get(f"{product.settings.url}/metrics").text
    assert f'edgewise_incomplete_loads{{catalog="{tiny_catalog}"}} 1' in metrics

    product.run_cli("catalog", tiny_catalog, "--set", "retrain_after_events=1")
    expire_load = "SET l.started_at = datetime('2020'), l.active_at = datetime('2020')"
    product.store.run_text(match_load + expire_load, c=tiny_catalog)
    assert wait_for_triggered_job(product, tiny_catalog)["state"] == "succeeded"
    assert get_live_version(client.versions("popular")) == 2
    assert len(product.get(tiny_catalog)["incomplete_loads"]) == 1
