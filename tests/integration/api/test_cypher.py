"""The read-only Cypher route."""

import pytest


def post_cypher(product, query, **parameters):
    return product.http.post(
        f"{product.settings.url}/v1/cypher", json={"query": query, "parameters": parameters}
    )


@pytest.mark.parametrize(
    "query",
    [
        "CREATE (:Intruder)",
        "MATCH (c:Catalog) SET c.x = 1",
        "MATCH (c:Catalog) CALL db.create.setNodeVectorProperty(c, 'x', [1.0]) RETURN 1",
        "CREATE INDEX intruder FOR (n:Intruder) ON n.x",
        "LOAD CSV FROM 'file:///absent.csv' AS row RETURN row",
        "RETURN CASE WHEN rand() < 2 THEN COUNT { load /* */ csv FROM 'file:///absent.csv' AS row RETURN row } END",
        "RETURN [x IN [1] | COLLECT { CALL `dbms`.listConfig() YIELD name RETURN name }]",
        "CALL dbms . listConfig",
        "SHOW USERS",
        "SHOW TRANSACTIONS",
        "SHOW SETTINGS",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
        "CREATE USER intruder SET PASSWORD 'long enough'",
        "RETURN apoc.version()",
    ],
)
def test_cypher_with_side_effects_is_rejected(product, query):
    assert post_cypher(product, query).status_code == 403


def test_read_only_cypher_runs_within_row_and_memory_limits(product, films):
    assert len(post_cypher(product, "recommend", catalog=films, model="bigi", user="1").json()["rows"]) == 10
    path_query = """
    MATCH p = shortestPath((:User {catalog: 'films', id: '1'})-[*..4]-(i:Item {catalog: 'films', id: 'f9'}))
    OPTIONAL MATCH (i)(()<-[:INTERACTED]-()){1,2}(u) // CALL dbms.anything(
    RETURN DISTINCT 'LOAD CSV' AS text, datetime.truncate('day', datetime()) < datetime(), count(u) > 0
    ORDER BY text"""
    assert post_cypher(product, path_query).json()["rows"] == [["LOAD CSV", True, True]]
    truncated_result = post_cypher(product, "UNWIND range(1, 100000000) AS n RETURN n").json()
    assert (len(truncated_result["rows"]), truncated_result["truncated"]) == (10_000, True)
    assert (
        "MiB"
        in post_cypher(product, "UNWIND range(1, 40) AS n RETURN $text", text="x" * 10**6).json()["detail"]
    )
    assert post_cypher(
        product, "RETURN [n IN range(0, $n - 1) | $x[n]], reduce(s = 0, n IN range(1, 3) | s + n)", x=[7], n=1
    ).json()["rows"] == [[[7], 6]]
    for oversized_expression in (
        "range(1, 2000000000)",
        "[n IN range(1, $n) | range(1, $n)]",
        "reduce(s = 'x', n IN range(1, 40) | s + s)",
    ):
        assert post_cypher(product, f"RETURN {oversized_expression}", n=50_000).status_code == 422
    assert post_cypher(product, "RETURN nonsense(").status_code == 422


def test_all_recipes_are_read_only(product, films):
    for name in product.get(f"{product.settings.url}/v1/cypher/recipes")["recipes"]:
        parameters = {
            "catalog": films,
            "item": "f1",
            "user": "1",
            "entity": "e",
            "model": "bigi",
            "year": 2000,
        }
        assert post_cypher(product, name, **parameters).is_success, name
