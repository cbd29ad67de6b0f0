"""Recommendations and similar items through the API, the command line and Cypher."""

from collections import Counter

import numpy as np
import polars as pl
import py2neo
import pytest

from support.product import get_item_ids

SEEN_ITEMS_QUERY = "MATCH (:User {catalog: $c, id: $u})-[:INTERACTED]->(i) RETURN collect(i.id)"


def test_recommendations_match_preferred_genres_and_exclude_seen_items(product, films, files):
    genre_by_id = dict(pl.read_csv(files["films"]).select("id", "categories").rows())
    genre_matches = []
    for user_id in map(str, range(1, 21)):
        response = product.get("films/recommendations", user=user_id, k=5)
        seen_ids = product.query_value(SEEN_ITEMS_QUERY, c=films, u=user_id)
        assert (response["model"], response["fallback"]) == ("bigi", False)
        assert not set(get_item_ids(response)) & set(seen_ids)
        assert all(item["title"].startswith("The ") for item in response["items"])
        assert (np.diff([item["score"] for item in response["items"]]) <= 0).all()
        preferred_genres = dict(Counter(map(genre_by_id.get, seen_ids)).most_common(2))
        genre_matches += [genre_by_id[item_id] in preferred_genres for item_id in get_item_ids(response)]
    assert np.mean(genre_matches) > 0.85


def test_unknown_user_gets_a_labeled_fallback(product, films):
    response = product.get("films/recommendations", user="unknown", model="bigi")
    assert (response["model"], response["fallback"]) == ("popular", True)
    assert get_item_ids(response) == get_item_ids(
        product.get("films/recommendations", user="unknown", model="popular")
    )
    assert "fallback" in product.run_cli("recommend", films, "--user", "unknown").stderr


def test_request_history_is_equivalent_to_stored_history_and_not_counted_twice(product, films):
    seen_ids = product.query_value(SEEN_ITEMS_QUERY, c=films, u="7")
    expected_ids = get_item_ids(product.get("films/recommendations", user="7"))
    assert (
        get_item_ids(product.send_request("POST", "films/recommendations", {"history": seen_ids}))
        == expected_ids
    )
    assert (
        get_item_ids(
            product.get("films/recommendations", user="7", history=seen_ids[:3], exclude=expected_ids[0], k=9)
        )
        == expected_ids[1:]
    )


def test_new_events_affect_the_next_response(product, catalog, make_films):
    make_films(catalog, "bigi")
    product.send_request(
        "POST",
        f"{catalog}/events",
        {"events": [{"user": "new", "item": f"f{index}"} for index in (21, 22, 23)]},
    )
    response = product.get(f"{catalog}/recommendations", user="new", k=5)
    assert not response["fallback"]
    assert {item["categories"][0] for item in response["items"]} == {"Western"}


def test_similar_items_share_a_genre(product, films):
    response = product.run_cli_json("similar", films, "--item", "f1", "-k", 5)
    assert "f1" not in get_item_ids(response)
    assert {item["categories"][0] for item in response["items"]} == {"Science fiction"}


def test_cypher_recipe_agrees_with_the_api(product, films):
    overlap_sizes = []
    for user_id in map(str, range(1, 21)):
        rows = product.run_cypher("recommend", catalog=films, model="bigi", user=user_id)
        served_ids = get_item_ids(product.get("films/recommendations", user=user_id))
        overlap_sizes.append(len({row[0] for row in rows}.intersection(served_ids)))
    assert np.mean(overlap_sizes) >= 9


def test_titles_are_escaped_in_csv_and_terminal_output(product, catalog, load, tmp_path):
    items = [{"id": "-5", "title": "=1+1"}, {"id": "y", "title": "[red]\x1b[2J"}]
    product.send_request("PUT", f"{catalog}/items", {"items": items})
    load("interactions", "user,item\na,-5\nb,y\n")
    product.run_cli("train", catalog, "popular")
    product.run_cli("recommend", catalog, "--user", "b", "--output", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text().splitlines()[1] == "b,1,-5,1.0,'=1+1"
    assert "[red] [2J" in product.run_cli("recommend", catalog, "--user", "a").stdout


def test_py2neo_reads_nodes_and_vectors(product, films):
    settings = product.settings
    graph = py2neo.Graph(settings.neo4j_uri, auth=(settings.neo4j_user, settings.neo4j_password))
    model_node = graph.nodes.match("Model", catalog=films, name="bigi").first()
    film = graph.nodes.match("Item", catalog=films, id="f1").first()
    assert film["title"] == "The Orbit of Mars"
    assert np.linalg.norm(film[model_node["property"]]) == pytest.approx(1, abs=1e-4)
