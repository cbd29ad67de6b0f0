"""Behavior that must be equal on Neo4j 5.26 and on later servers.

`support/neo4j_server.py` selects the server.
"""

import pytest

from edgewise.storage.user_queries import unrestricted


def post_cypher(product, query, **parameters):
    body = {"query": query, "parameters": parameters}
    return product.http.post(f"{product.settings.url}/v1/cypher", json=body)


@pytest.mark.parametrize("recipe", unrestricted.list_recipes())
def test_recipe_raises_no_deprecation_warning(product, films, recipe):
    parameters = {"catalog": films, "item": "f1", "user": "1", "entity": "e", "model": "bigi", "year": 2000}
    summary = product.store.run_with_retries(
        lambda session: session.run(unrestricted.resolve_recipe(recipe), parameters).consume(),
        notifications_min_severity="INFORMATION",
    )
    statuses = summary.gql_status_objects
    assert [
        status.status_description for status in statuses if status.raw_classification == "DEPRECATION"
    ] == []


def test_vector_indexes_are_not_quantized(product, films):
    configurations = product.run_cypher("SHOW VECTOR INDEXES YIELD options RETURN options.indexConfig")
    assert configurations
    for (configuration,) in configurations:
        quantization = configuration.get(
            "vector.quantization.type", configuration.get("vector.quantization.enabled")
        )
        assert quantization in ("NONE", False)


def test_read_only_cypher_accepts_dynamic_labels_and_types(product, films):
    for query in ("MATCH (n:$($label)) RETURN 1 LIMIT 1", "MATCH ()-[r:$($type)]->() RETURN 1 LIMIT 1"):
        assert post_cypher(product, query, label="Item", type="INTERACTED").json()["rows"] == [[1]]


def test_read_only_cypher_limits_all_reduce(product):
    response = post_cypher(product, "CYPHER 25 RETURN allReduce(s = 'x', n IN range(1, 3) | s + s, true)")
    assert response.status_code == 422
    assert "must start from a number" in response.json()["detail"]
