"""Loads from an external graph, which is the stack's own Neo4j under labels that Edgewise does not use."""

import contextlib
import json
import os
from functools import partial
from unittest.mock import patch

import pytest

from edgewise.config.settings import load_settings
from edgewise.errors import Conflict, InvalidInput
from edgewise.services import schedules
from edgewise.services.ingestion import sources

pytestmark = pytest.mark.usefixtures("shop_connection")

ORDERS_QUERY = (
    "MATCH (c:Customer {shop: '%s'})-[o:ORDERED]->(p) RETURN c.no AS user, p.sku AS item, o.at AS at"
)
PRODUCTS_QUERY = "MATCH (p:Product {shop: '%s'}) RETURN p.sku AS sku, p.name AS name, p.since AS since"
EVENTS_QUERY = (
    "MATCH (u:User {catalog: $c})-[e:INTERACTED]->(i) RETURN u.id + '>' + i.id AS pair ORDER BY pair"
)


@pytest.fixture
def load_query(product, catalog):
    def load_query(kind, query, *options):
        query = query.replace("%s", catalog)
        return product.run_cli(
            "load", catalog, kind, "--from-neo4j", "shop", "--query", query, *options
        ).stdout

    return load_query


@pytest.fixture
def run_cypher(product, catalog):
    return partial(product.run_cypher, c=catalog)


@pytest.fixture
def shop_graph(run_cypher):
    """Customer 1 ordered the products 1, 2 and 3, a day apart, and customer 2 ordered 1 and 2."""
    run_cypher(
        """UNWIND [1, 2, 3, 4] AS sku
        CREATE (p:Product {shop: $c, sku: sku, name: 'Thing ' + sku, since: date('2020-01-02')})
        WITH p UNWIND [no IN [1, 2] WHERE no + p.sku <= 4] AS no
        MERGE (c:Customer {shop: $c, no: no})
        WITH c, p, datetime({year: 2024, month: 1, day: p.sku, timezone: 'Europe/Oslo'}) AS at
        CREATE (c)-[:ORDERED {at: at}]->(p)"""
    )


def list_event_pairs(run_cypher):
    return [pair for (pair,) in run_cypher(EVENTS_QUERY)]


def test_query_loads_like_a_file_and_is_read_only(product, catalog, shop_graph, run_cypher, load_query):
    load_query("items", PRODUCTS_QUERY)
    assert "5 new events" in load_query("interactions", ORDERS_QUERY)
    assert product.get(f"{catalog}/items", id="1")["since"].startswith("2020-01-02T00:00")
    assert run_cypher("MATCH ()-[e:INTERACTED {catalog: $c}]->() RETURN min(e.at)") == [
        ["2023-12-31T23:00:00+00:00"]
    ]
    for query, expected_message in [
        ("CREATE (n:Customer) RETURN 1 AS user, 2 AS item", "may only read"),
        ("UNWIND [1, null] AS user RETURN user, 1 AS item", "row 2, column 'user'"),
        ("MATCH (n:Nothing) RETURN n.a AS user, n.b AS item", "no rows"),
        ("RETRUN 1", "rejected the query"),
    ]:
        with pytest.raises(InvalidInput, match=expected_message):
            load_query("interactions", query)
    assert product.run_cli_json("sources", catalog) == []
    stored_sources = run_cypher("MATCH (s:Source {catalog: $c}) RETURN properties(s)")
    assert stored_sources
    assert product.settings.neo4j_password not in json.dumps(stored_sources)


def test_refresh_mirrors_only_data_that_the_source_owns(
    product, catalog, shop_graph, run_cypher, load_query, load
):
    load("interactions", "user,item,at\n2,1,2023-12-31T23:00:00Z\n")
    load("items", "id,title\n2,From a file\n")
    load_query("interactions", ORDERS_QUERY)
    load_query("interactions", ORDERS_QUERY, "--save", "orders")
    load_query("items", PRODUCTS_QUERY, "--save", "products")
    product.send_request("POST", f"{catalog}/events", {"events": [{"user": "1", "item": "4"}]})
    run_cypher("MATCH (n {shop: $c}) WHERE n.no = 2 OR n.sku > 1 DETACH DELETE n")
    run_cypher(
        "MATCH (p:Product {shop: $c}) SET p.name = 'New' CREATE (:Customer {shop: $c, no: 3})-[:ORDERED]->(p)"
    )
    counts = product.run_cli_json("sources", catalog, "--refresh")
    assert (counts["new events"], counts["deleted events"], counts["deleted items"]) == (1, 3, 2)
    assert list_event_pairs(run_cypher) == ["1>1", "1>4", "2>1", "3>1"]
    items = run_cypher("MATCH (i:Item {catalog: $c}) RETURN i.id, i.title, i.placeholder ORDER BY i.id")
    assert items == [["1", "New", False], ["2", "Thing 2", False], ["4", None, True]]

    run_cypher("MATCH (p:Product {shop: $c})<-[o]-() DELETE o SET p.name = 'Newer'")
    with pytest.raises(Conflict, match="'orders' returned no rows"):
        product.run_cli("sources", catalog, "--refresh")
    assert product.get(f"{catalog}/items", id="1")["title"] == "New"
    product.run_cli("sources", catalog, "orders", "--forget")
    product.run_cli("sources", catalog, "--refresh")
    assert [source["name"] for source in product.run_cli_json("sources", catalog)] == ["products"]
    assert len(list_event_pairs(run_cypher)) == 4
    assert product.get(catalog)["incomplete_loads"] == []


def test_refresh_uses_read_options_in_the_released_format(product, catalog, run_cypher, load_query):
    query = "RETURN 'ann' AS Buyer, 'x' AS item, '01/02/2024' AS at, '1,234' AS weight"
    options = ("--map", "user=Buyer", "--date-order", "dmy", "--decimal", "comma", "--skip-bad-rows")
    load_query("interactions", query, "--save", "orders", *options)
    ((stored_options,),) = run_cypher("MATCH (s:Source {catalog: $c}) RETURN s.reading")
    assert (
        stored_options
        == '{"columns": [["user", "Buyer"]], "date_order": "dmy", "decimal": "comma", "skip": true}'
    )
    assert product.run_cli_json("sources", catalog, "--refresh")["known events"] == 1
    events = run_cypher("MATCH (u:User {catalog: $c})-[e:INTERACTED]->() RETURN u.id, e.at.month, e.weight")
    assert events == [["ann", 2, 1.234]]


def interrupt_refresh(product, catalog):
    def raise_interruption(stage, fraction):
        raise InterruptedError

    with patch.dict(os.environ, product.environment, clear=True):
        settings = load_settings()
    with pytest.raises(InterruptedError):
        sources.refresh_sources(product.store, settings, catalog, raise_interruption)


def test_load_of_saved_source_completes_its_interrupted_refresh(product, catalog, shop_graph, load_query):
    load_query("interactions", ORDERS_QUERY, "--save", "orders")
    interrupt_refresh(product, catalog)
    assert len(product.get(catalog)["incomplete_loads"]) == 1
    load_query("interactions", ORDERS_QUERY + " LIMIT 2", "--save", "orders")
    assert product.get(catalog)["incomplete_loads"] == []


def test_interrupted_refresh_blocks_retraining_until_timeout(
    product, catalog, shop_graph, run_cypher, load_query
):
    def enqueue_and_list_triggers():
        schedules.enqueue_due_training(product.store)
        return [job["trigger"] for job in product.run_cli_json("jobs", catalog)["jobs"]]

    load_query("interactions", ORDERS_QUERY, "--save", "orders")
    interrupt_refresh(product, catalog)
    product.run_cli("catalog", catalog, "--set", "retrain_after_events=1")
    assert enqueue_and_list_triggers() == [], "the load counts as running until its timeout"
    run_cypher(
        "MATCH (l:Load {catalog: $c}) SET l.started_at = datetime('2020'), l.active_at = datetime('2020')"
    )
    assert enqueue_and_list_triggers() == ["events"]


def test_changed_event_is_replaced_and_orphaned_nodes_are_deleted(run_cypher, load_query):
    query = "UNWIND {} AS row RETURN row[0] AS id, row[1] AS user, row[2] AS item"
    load_query("interactions", query.format([[1, "ann", "x"], [2, "bob", "y"]]), "--save", "log")
    load_query("interactions", query.format([[1, "ann", "z"]]), "--save", "log")
    assert run_cypher("MATCH (n:User|Item {catalog: $c}) RETURN n.id ORDER BY n.id") == [["ann"], ["z"]]


def test_papers_are_mirrored_by_id_or_alias(run_cypher, load_query):
    query = "UNWIND {} AS row RETURN row[0] AS id, row[1] AS doi, row[2] AS references"
    papers = [["a", "10.1234/A", ["10.1234/B", "c"]], ["b", "10.1234/b", []], ["c", "10.1234/c", []]]
    load_query("papers", query.format(papers), "--save", "library")
    assert "deleted" not in load_query("papers", query.format(papers), "--save", "library")
    load_query("papers", query.format([["a", "10.1234/A", ["10.1234/B"]], papers[1]]), "--save", "library")
    references = run_cypher(
        "MATCH (p:Item {catalog: $c}) RETURN p.id, [(p)-[:CITES]->(q) | q.id] ORDER BY p.id"
    )
    assert references == [["a", ["b"]], ["b", []]]


def test_deleted_event_is_subtracted_from_transitions(product, catalog, shop_graph, run_cypher, load_query):
    product.run_cli("catalog", catalog, "--news")
    load_query("interactions", ORDERS_QUERY, "--save", "clicks")
    run_cypher("MATCH (:Customer {shop: $c, no: 1})-[o]->({sku: 2}) DELETE o")
    product.run_cli("sources", catalog, "--refresh")
    transitions_query = (
        "MATCH (a:Item {catalog: $c})-[f:FOLLOWED_BY]->(b) RETURN a.id, b.id, f.count ORDER BY b.id"
    )
    assert run_cypher(transitions_query) == [["1", "2", 1], ["1", "3", 1]]
    assert "1>2" not in list_event_pairs(run_cypher)


@pytest.mark.parametrize(
    ("kind", "columns", "relationship_type"),
    [
        ("citations", ("source", "target"), "CITES"),
        ("mentions", ("item", "entity"), "MENTIONS"),
        ("triples", ("head", "tail"), "RELATED"),
    ],
)
def test_only_owned_edges_are_deleted(run_cypher, load_query, load, kind, columns, relationship_type):
    load(kind, "{},{},relation\na,from-file,r\n".format(*columns))
    query = "UNWIND {} AS end RETURN 'a' AS {}, end AS {}, 'r' AS relation"
    load_query(kind, query.format(["from-file", "removed", "kept"], *columns), "--save", "edges")
    assert f"1 deleted {kind}" in load_query(kind, query.format(["kept"], *columns), "--save", "edges")
    end_ids = run_cypher(f"MATCH ({{catalog: $c}})-[:{relationship_type}]->(b) RETURN b.id ORDER BY b.id")
    assert end_ids == [["from-file"], ["kept"]]


def test_connection_combines_config_file_and_environment(tmp_path):
    (tmp_path / "edgewise.toml").write_text('[connections.My-Shop]\nuri = "neo4j+s://host"\n')
    with contextlib.chdir(tmp_path), patch.dict(os.environ, EDGEWISE_CONNECTIONS__MY_SHOP__PASSWORD="12345"):
        settings = load_settings()
    connection = settings.get_connection("My-Shop")
    assert (connection.uri, connection.password) == ("neo4j+s://host", "12345")
    assert "12345" not in repr(settings)
    with pytest.raises(InvalidInput, match=r"\[connections.other\]"):
        settings.get_connection("other")


def test_refresh_keeps_rows_with_equal_ids_and_recomputes_newest_time(
    product, catalog, shop_graph, run_cypher, load_query
):
    newest_time_query = "MATCH (c:Catalog {name: $c}) RETURN c.newest"
    load_query("interactions", ORDERS_QUERY + ", c.no AS id", "--save", "orders")
    initial_newest_time = product.query_value(newest_time_query, c=catalog)
    run_cypher("MATCH (:Customer {shop: $c})-[o:ORDERED]->(:Product {sku: 3}) DELETE o")
    product.run_cli("sources", catalog, "--refresh")
    assert list_event_pairs(run_cypher) == ["1>1", "1>2", "2>1", "2>2"]
    assert product.query_value(newest_time_query, c=catalog) < initial_newest_time


def test_refresh_does_not_restore_events_past_the_retention_period(
    product, catalog, shop_graph, run_cypher, load_query
):
    product.run_cli("catalog", catalog, "--set", "retention_days=30")
    load_query("interactions", ORDERS_QUERY, "--save", "orders")
    run_cypher("MATCH (:Customer {shop: $c})-[o:ORDERED]->(:Product {sku: 3}) SET o.at = datetime()")
    assert product.run_cli_json("sources", catalog, "--refresh")["new events"] == 1
    assert list_event_pairs(run_cypher) == ["1>3"]
