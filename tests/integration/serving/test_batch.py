"""Batch scoring returns the same lists as single requests."""

import polars as pl
import pytest

from support.product import get_item_ids


@pytest.mark.parametrize(
    ("command", "query_column", "item_column"),
    [("recommend", "user", "item"), ("similar", "item", "similar")],
)
def test_batch_matches_single_requests(product, films, tmp_path, command, query_column, item_column):
    product.run_cli(command, films, "--all", "--output", tmp_path / "all.csv")
    table = pl.read_csv(tmp_path / "all.csv", infer_schema=False)
    for query_id in table[query_column].unique(maintain_order=True)[:5]:
        rows = table.filter(pl.col(query_column) == query_id)
        response = product.run_cli_json(command, films, f"--{query_column}", query_id)
        expected_scores = [item["score"] for item in response["items"]]
        assert rows[item_column].to_list() == get_item_ids(response)
        assert rows["score"].cast(float).to_list() == pytest.approx(expected_scores, abs=1e-5)


def test_batch_falls_back_to_the_next_model_like_a_single_request(product, catalog, make_films):
    make_films(catalog, "bigi")
    items = [{"id": item_id, "title": item_id, "recent": True} for item_id in ("new-1", "new-2")]
    product.send_request("PUT", f"{catalog}/items", {"items": items})
    events = [
        {"user": "0-new", "item": "new-1"},
        {"user": "0-critic", "item": "f1", "type": "dislike"},
        {"user": "2", "item": "new-2"},
    ]
    product.send_request("POST", f"{catalog}/events", {"events": events})
    product.run_cli("train", catalog, "popular")
    assert product.get(f"{catalog}/recommendations", user="1")["model"] == "bigi"

    rows = product.run_cli_json("recommend", catalog, "--all", "-k", 5)
    for user_id in ("0-new", "0-critic", "1"):
        response = product.get(f"{catalog}/recommendations", user=user_id, k=5)
        assert [row["item"] for row in rows if row["user"] == user_id] == get_item_ids(response)
    assert rows == sorted(rows, key=lambda row: (row["user"], row["rank"]))
    # Only the fallback model knows the new items, and only the user whom bigi cannot personalize for gets it.
    rows = product.run_cli_json("recommend", catalog, "--all", "--filter", "recent")
    assert [(row["user"], row["rank"], row["title"]) for row in rows] == [("0-new", 1, "new-2")]
