"""Import, export and write-back of vectors."""

import numpy as np
import polars as pl
import pytest

from edgewise.data import normalize_rows
from edgewise.errors import Conflict, InvalidInput
from edgewise.serving.artifacts import load_artifact
from edgewise.storage.registry import catalogs
from support.product import get_item_ids

ITEM_VECTORS = {"1": [2.0, 0.0], "2": [0.8, 0.6], "3": [0.0, 1.0], "007": [-0.6, 0.8], "unknown": [1.0, 1.0]}
ESCAPED_LABEL = "Odd`) Ware"


def write_vectors(path, vector_by_id):
    pl.DataFrame({"id": list(vector_by_id), "embedding": list(vector_by_id.values())}).write_parquet(path)
    return path


@pytest.fixture
def items_path(load, tmp_path):
    """Load four events, and return a file with vectors for their items and for one unknown item."""
    load("interactions", "user,item\n1,1\n2,3\n3,2\n3,007\n")
    return write_vectors(tmp_path / "items.parquet", ITEM_VECTORS)


def test_imported_vectors_are_served_indexed_and_exported(product, catalog, items_path, tmp_path):
    assert "'unknown'" in product.run_cli("import-vectors", catalog, "imported", items_path).stderr
    assert get_item_ids(product.get(f"{catalog}/similar", item="1", model="imported")) == ["2", "3", "007"]
    assert get_item_ids(product.get(f"{catalog}/recommendations", user="2", model="imported")) == [
        "007",
        "2",
        "1",
    ]
    index_query = """MATCH (m:Model {catalog: $c, name: 'imported'}), (u:User {catalog: $c, id: '2'})
    CALL db.index.vector.queryNodes(m.property, 2, u[m.property]) YIELD node RETURN node.id"""
    assert product.run_cypher(index_query, c=catalog) == [["3"], ["007"]]
    assert [job["state"] for job in product.run_cli_json("jobs", catalog)["jobs"]] == ["succeeded"]

    output_path = tmp_path / "exported.parquet"
    product.run_cli("export-vectors", catalog, output_path, "--model", "imported")
    exported = dict(pl.read_parquet(output_path).rows())
    assert len(exported) == 4
    assert np.allclose([exported["1"], exported["007"]], [[1, 0], [-0.6, 0.8]])
    with pytest.raises(InvalidInput, match="that Edgewise trains"):
        product.run_cli("import-vectors", catalog, "bigi", items_path)


def test_user_without_imported_vector_gets_one_from_history(product, catalog, items_path, tmp_path):
    users_path = write_vectors(tmp_path / "users.parquet", {"1": [0.0, -3.0], "unknown-user": [1.0, 0.0]})
    result = product.run_cli("import-vectors", catalog, "imported", items_path, "--users", users_path)
    assert "'unknown-user'" in result.stderr
    product.run_cli("export-vectors", catalog, users_path, "--of", "users")
    exported = dict(pl.read_parquet(users_path).rows())
    assert np.allclose([exported["1"], exported["2"]], [[0, -1], [0, 1]])


def test_imported_vectors_of_large_catalog_get_ivf_index(product, catalog, load, tmp_path):
    item_count = 1000
    cluster_count = 50
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(cluster_count, 16))
    vectors = normalize_rows(
        centers[np.arange(item_count) % cluster_count] + 0.1 * rng.normal(size=(item_count, 16))
    )
    item_ids = [f"i{index}" for index in range(item_count)]
    load("items", "\n".join(["id", *item_ids]))
    product.run_cli("catalog", catalog, "--set", f"large_from={item_count}")
    path = write_vectors(tmp_path / "items.parquet", dict(zip(item_ids, vectors.tolist(), strict=True)))
    product.run_cli("import-vectors", catalog, "imported", path)

    version = catalogs.get_catalog(product.store, catalog).versions["imported"]
    assert load_artifact(product.store, version).ivf_index is not None
    expected_ids = {item_ids[index] for index in np.argsort(-vectors @ vectors[0])[1:11]}
    assert set(get_item_ids(product.get(f"{catalog}/similar", item="i0", k=10))) == expected_ids


def test_write_back_replaces_only_its_own_results(product, catalog, items_path, shop_connection):
    product.run_cli("import-vectors", catalog, "imported", items_path)
    product.run_cypher(
        """UNWIND [1, 2, 3, 7] AS n CREATE (:Buyer {`the key`: n})-[:RECOMMENDED]->(:Friend),
        (:`Odd``) Ware` {`the key`: n, name: 'Kept', edgewise_vector: [9.0]})"""
    )
    command = ("write-back", catalog, "--to-neo4j", "shop", "--key", "the key")
    result = product.run_cli(*command, "vectors", "--label", ESCAPED_LABEL)
    assert "Wrote 3 vectors" in result.stdout
    assert "'007'" in result.stderr
    vector_by_key = dict(product.run_cypher("MATCH (n:`Odd``) Ware`) RETURN n.`the key`, n.edgewise_vector"))
    assert (vector_by_key[1], vector_by_key[7]) == ([1, 0], None)
    with pytest.raises(Conflict, match="not vectors"):
        product.run_cli(*command, "vectors", "--label", ESCAPED_LABEL, "--property", "name")

    for k in (3, 1):
        product.run_cli(
            *command, "recommendations", "--label", "Buyer", "--item-label", ESCAPED_LABEL, "-k", k
        )
    with pytest.raises(InvalidInput, match="Nothing was written"):
        product.run_cli(*command, "recommendations", "--label", "Buyer", "--item-label", "Mistyped")
    links_query = (
        "MATCH (:Buyer {`the key`: 1})-[r:RECOMMENDED]->(n) RETURN r.rank, n.`the key` ORDER BY r.rank"
    )
    assert product.run_cypher(links_query) == [[1, 2], [None, None]]
