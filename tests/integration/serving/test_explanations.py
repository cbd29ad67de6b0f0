"""Reasons, and the results that come from the graph without a model."""

import pytest

from support.product import get_item_ids


def path_exists(product, catalog, path):
    """Return whether the graph contains `path`, with at least as many users as it states."""
    nodes = path["nodes"]
    patterns = []
    counted_index = 0
    for index, node in enumerate(nodes):
        if node["id"] is None:
            counted_index = index
            patterns.append(f"(n{index}:{node['label']} {{catalog: $catalog}})")
        else:
            patterns.append(f"(n{index}:{node['label']} {{catalog: $catalog, id: $ids[{index}]}})")
    patterns += [f"(n{edge['source']})-[:{edge['type']}]->(n{edge['target']})" for edge in path["edges"]]
    query = f"MATCH {', '.join(patterns)} RETURN count(DISTINCT n{counted_index})"
    match_count = product.query_value(query, catalog=catalog, ids=[node["id"] for node in nodes])
    user_counts = [node["count"] for node in nodes if node["label"] == "User"]
    return match_count >= max([1, *user_counts])


def verify_reasons(product, catalog, route, **parameters):
    """Check the reasons of a response against the graph, and return their kinds."""
    items = product.get(f"{catalog}/{route}", explain=True, **parameters)["items"]
    assert all(item["reasons"] for item in items[:3])
    kinds = set()
    for item in items:
        for reason in item["reasons"]:
            assert path_exists(product, catalog, reason["path"])
            assert reason["path"]["nodes"][-1]["id"] == item["id"]
            kinds.add(reason["kind"])
    return kinds


def test_every_reason_is_a_path_in_the_graph(product, films, files, catalog):
    assert "read_together" in verify_reasons(product, films, "recommendations", user="1")
    assert verify_reasons(product, films, "recommendations", user="unknown") == {"popular"}
    product.run_cli("load", catalog, "papers", files["papers"])
    product.run_cli("load", catalog, "citations", files["citations"])
    product.run_cli("train", catalog, "key2vec")
    kinds = verify_reasons(product, catalog, "similar", item="p100", k=30)
    assert {"shares_keyphrase", "shares_reference", "cited_together"} <= kinds
    assert kinds & {"cites", "cited_by"}
    neighborhood = product.get(f"{catalog}/neighbourhood", item="p100", k=2)
    assert {edge["type"] for edge in neighborhood["edges"]} == {"CITES", "HAS_KEYPHRASE"}
    assert path_exists(product, catalog, neighborhood)


@pytest.fixture
def cooccurrence_catalog(product, catalog):
    """Three users have the items a and x, two have b and y, and three have c and z. The user `me` dislikes c."""
    histories = {
        **dict.fromkeys(["p1", "p2", "p3"], "ax"),
        **dict.fromkeys(["q1", "q2"], "by"),
        **dict.fromkeys(["r1", "r2", "r3"], "cz"),
        "me": "ab",
    }
    events = [
        {"user": user_id, "item": item_id} for user_id, history in histories.items() for item_id in history
    ]
    events.append({"user": "me", "item": "c", "type": "dislike"})
    items = [
        {"id": item_id, "title": item_id.upper(), "entities": ["E"] if item_id in "by" else []}
        for item_id in "abcxyz"
    ]
    product.send_request("PUT", f"{catalog}/items", {"items": items})
    product.run_cli("catalog", catalog, "--news")
    product.send_request("POST", f"{catalog}/events", {"events": events}, wait=True)
    product.run_cli("train", catalog, "popular")
    return catalog


def test_reasons_require_a_liked_item_and_three_other_users(product, cooccurrence_catalog):
    def get_reason_texts():
        response = product.get(f"{cooccurrence_catalog}/recommendations", user="me", explain=True)
        assert "p1" not in str(response)
        return {item["id"]: [reason["text"] for reason in item["reasons"]] for item in response["items"]}

    assert get_reason_texts() == {
        "x": ["Often read after “A”", "Chosen by the same people as “A”"],
        "y": ["Also about “E”, like “B”"],
        "z": ["Chosen by at least 3 people"],
    }
    product.send_request("PATCH", f"{cooccurrence_catalog}/items", {"items": [{"id": "a", "hidden": True}]})
    assert get_reason_texts()["x"] == ["Chosen by at least 3 people"]


def test_cooccurring_items_and_similar_users(product, cooccurrence_catalog):
    together_path = f"{cooccurrence_catalog}/together"
    assert get_item_ids(product.get(together_path, item="a")) == ["x"]
    assert not get_item_ids(product.get(together_path, item="a", type="purchase"))
    assert "3 users" in product.get(together_path, item="b")["note"]
    similar_users_path = f"{cooccurrence_catalog}/users/similar"
    assert [user["id"] for user in product.get(similar_users_path, user="p1")["users"]] == ["p2", "p3", "me"]
    assert "me" not in str(product.get(similar_users_path, user="r1"))
