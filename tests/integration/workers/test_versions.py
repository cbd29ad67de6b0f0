"""Serving and refresh across version changes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from edgewise.errors import Conflict
from edgewise.serving.artifacts import load_artifact
from edgewise.storage.registry import catalogs
from support.product import get_item_ids, wait_until


def get_bigi_states(product, catalog):
    versions = product.get(f"{catalog}/versions", model="bigi")["versions"]
    return {version["version"]: version["state"] for version in versions}


def test_promotion_and_rollback_during_requests_never_mix_versions(product, catalog, make_films):
    make_films(catalog)
    product.run_cli("train", catalog, "bigi", "--set", "epochs=15", "--set", "dimension=16")

    def train_and_switch_versions():
        job = product.send_request("POST", f"{catalog}/jobs", {"model": "bigi", "settings": {"epochs": 15}})
        product.wait_for_job(job["id"])
        for _ in range(5):
            product.send_request("POST", f"{catalog}/versions/rollback", {"model": "bigi"})
            product.send_request("POST", f"{catalog}/versions/promote", {"model": "bigi", "version": 2})

    distinct_responses = set()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(train_and_switch_versions)
        while not future.done():
            response = product.get(f"{catalog}/recommendations", user="1")
            distinct_responses.add((response["version"], str(response["items"])))
        future.result()
    assert sorted(version for version, _ in distinct_responses) == [1, 2]

    assert "dimension=16" in product.run_cli("rollback", catalog, "bigi").stdout
    recipe_rows = product.run_cypher("recommend", catalog=catalog, model="bigi", user="1")
    assert [row[0] for row in recipe_rows[:3]] == get_item_ids(
        product.get(f"{catalog}/recommendations", user="1", k=3)
    )
    with pytest.raises(Conflict, match="served before the live one"):
        product.run_cli("rollback", catalog, "bigi")
    product.run_cli("prune", catalog)
    assert get_bigi_states(product, catalog) == {1: "live", 2: "pruned"}
    with pytest.raises(Conflict, match="pruned"):
        product.run_cli("promote", catalog, "bigi", 2)


def test_worse_version_is_held_with_reason_and_can_be_promoted(product, catalog, make_films, files, load):
    def train_bad_version():
        settings = ("preset=paper", "epochs=1", "batch=2048", "learning_rate=1e-9")
        return product.run_cli("train", catalog, "bigi", *(f"--set={setting}" for setting in settings)).stdout

    make_films(catalog, "bigi")
    assert "held back, as its held-out NDCG@10" in train_bad_version()
    header, *rows = files["views"].read_text().splitlines()
    load("interactions", "\n".join([header, *(f"new{row}" for row in rows)]))
    assert "on events since version 1" in train_bad_version()
    assert product.get(f"{catalog}/recommendations", user="1")["version"] == 1
    assert get_bigi_states(product, catalog) == {1: "live", 2: "pruned", 3: "held"}
    product.run_cli("promote", catalog, "bigi", 3)
    assert product.get(f"{catalog}/recommendations", user="1")["version"] == 3
    assert "is live" in product.run_cli("train", catalog, "bigi", "--set", "epochs=15").stdout


def test_retraining_replaces_unreadable_weights(product, catalog, load):
    load("items", "id,title\na,Cats\nb,Dogs\nc,Kittens")
    product.run_cli("train", catalog, "text")
    version = catalogs.get_catalog(product.store, catalog).versions["text"]
    match_weights = "MATCH (:Version {property: $property})-[:HAS_WEIGHTS]->(w)"
    ((weights,),) = product.store.run_text(
        f"{match_weights} RETURN w.bytes", property=version.vector_property
    )
    unreadable_weights = weights.replace(b'"text_hashes"', b'"renamed_key"')
    assert unreadable_weights != weights
    product.store.run_text(
        f"{match_weights} SET w.bytes = $weights",
        property=version.vector_property,
        weights=unreadable_weights,
    )
    with pytest.raises(Conflict, match="Train again"):
        load_artifact(product.store, version)
    product.run_cli("train", catalog, "text")
    assert get_item_ids(product.get(f"{catalog}/similar", item="a", model="text")) == ["c", "b"]


def test_item_added_before_rollback_gets_vector_of_older_version(product, catalog, files):
    def get_nonempty_response():
        response = product.get(f"{catalog}/similar", item="new")
        return response if response["items"] else None

    product.run_cli("load", catalog, "papers", files["papers"])
    for _ in range(2):
        product.run_cli("train", catalog, "key2vec")
    new_item = {"id": "new", "title": product.get(f"{catalog}/items", id="p1")["title"]}
    product.send_request("PUT", f"{catalog}/items", {"items": [new_item]}, wait=True)
    product.run_cli("rollback", catalog, "key2vec")
    assert wait_until(get_nonempty_response)["version"] == 1
