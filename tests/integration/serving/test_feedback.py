"""How feedback, seen items and item lifetimes affect recommendations."""

import pytest

from edgewise.errors import InvalidInput
from edgewise.storage.graph import datasets
from edgewise.storage.registry import catalogs
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import select_task_type
from support.product import get_item_ids


@pytest.fixture(scope="module")
def item_ids_by_genre(product, make_films):
    """Creates the catalog `cinema`, with the models bigi and blend."""
    make_films("cinema", "bigi", "blend")
    rows = product.run_cypher("MATCH (i:Item {catalog: 'cinema'}) RETURN i.categories[0], collect(i.id)")
    return dict(sorted(rows))


def recommend_ids(product, catalog, **parameters):
    return get_item_ids(product.get(f"{catalog}/recommendations", **parameters))


def recommend_genres(product, **parameters):
    return [
        item["categories"][0] for item in product.get("cinema/recommendations", k=20, **parameters)["items"]
    ]


def post_events(product, catalog, user_id, *events):
    product.send_request(
        "POST", f"{catalog}/events", {"events": [{"user": user_id, **event} for event in events]}
    )


@pytest.mark.parametrize("model", ["blend", "bigi"])
@pytest.mark.parametrize("negative_event", [{"type": "dislike"}, {"type": "rating", "weight": 1}])
def test_negative_feedback_demotes_similar_items(product, item_ids_by_genre, model, negative_event):
    liked_genre, disliked_genre, *_ = item_ids_by_genre
    liked_ids = item_ids_by_genre[liked_genre][:2]
    disliked_ids = item_ids_by_genre[disliked_genre][:3]
    user_id = f"{model}-{negative_event['type']}"
    post_events(product, "cinema", user_id, *({"item": item_id} for item_id in liked_ids + disliked_ids))
    assert disliked_genre in recommend_genres(product, user=user_id, model=model)[:10]
    post_events(
        product, "cinema", user_id, *({"item": item_id, **negative_event} for item_id in disliked_ids)
    )
    assert recommend_genres(product, user=user_id, model=model)[:10] == [liked_genre] * 10
    all_ids = recommend_ids(product, "cinema", user=user_id, include_seen=True, k=1000)
    assert set(liked_ids) <= set(all_ids)
    assert set(disliked_ids).isdisjoint(all_ids)


def test_cached_ranking_reflects_new_events_and_cypher_writes(product, item_ids_by_genre):
    def get_top_ids():
        # The request is repeated to reach every API process.
        (item_ids,) = {tuple(recommend_ids(product, "cinema", user="2")) for _ in range(6)}
        return item_ids

    clicked_id = get_top_ids()[0]
    post_events(product, "cinema", "2", {"item": clicked_id})
    top_ids = get_top_ids()
    assert clicked_id not in top_ids
    set_hidden = "MATCH (i:Item {catalog: 'cinema', id: $id}) SET i.hidden = $hidden"
    product.run_cypher(set_hidden, id=top_ids[0], hidden=True)
    assert get_top_ids()[:9] == top_ids[1:]
    product.run_cypher(set_hidden, id=top_ids[0], hidden=False)
    assert get_top_ids() == top_ids


def test_new_item_with_only_text_is_recommended_without_retraining(product, item_ids_by_genre):
    genre, item_ids = next(iter(item_ids_by_genre.items()))
    original = product.get("cinema/items", id=item_ids[0])
    copied_fields = {field: original[field] for field in ("text", "categories") if field in original}
    new_item = {"id": "new", "title": original["title"] + " II", **copied_fields}
    product.send_request("PUT", "cinema/items", {"items": [new_item]}, wait=True)
    similar = product.get("cinema/similar", item="new")
    assert (similar["model"], similar["items"][0]["categories"][0]) == ("blend", genre)
    assert "new" in recommend_ids(product, "cinema", history=original["id"], k=40)
    assert recommend_genres(product, history="new")[0] == genre


def test_event_type_settings_control_which_items_are_seen_and_for_how_long(product, catalog):
    post_events(
        product, catalog, "other", *({"item": item_id, "at": "2024-03-10T00:00:00Z"} for item_id in "abcd")
    )
    post_events(
        product,
        catalog,
        "u",
        {"item": "a", "type": "view", "at": "2024-03-09T00:00:00Z"},
        {"item": "b", "type": "purchase", "at": "2024-01-01T00:00:00Z"},
        {"item": "c", "type": "purchase", "at": "2024-03-08T00:00:00Z"},
        {"item": "d", "type": "click", "at": "2024-01-01T00:00:00Z"},
    )
    product.run_cli("train", catalog, "popular")
    assert not recommend_ids(product, catalog, user="u")
    options = ["--set", "event_types.View.seen=false", "--set", "event_types.purchase.seen_days=30"]
    product.run_cli("catalog", catalog, *options)
    assert set(recommend_ids(product, catalog, user="u")) == {"a", "b"}
    batch_rows = product.run_cli_json("recommend", catalog, "--all")
    assert {row["item"] for row in batch_rows if row["user"] == "u"} == {"a", "b"}
    assert set(recommend_ids(product, catalog, user="u", at="2024-06-01T00:00:00Z")) == {"a", "b", "c"}
    response = product.http.put(catalog, json={"settings": {"event_types": {"view": {"sen": True}}}})
    assert "event_types.view.sen" in response.json()["detail"]
    with pytest.raises(InvalidInput, match="assigns both"):
        product.run_cli(
            "catalog", catalog, "--set", "event_types=null", "--set", "event_types.view.seen=false"
        )


def test_news_expires_after_a_day_and_undated_items_age_from_their_first_event(product, catalog):
    items = [
        {"id": "old", "published_at": "2024-03-01T00:00:00Z"},
        {"id": "recent", "published_at": "2024-03-09T20:00:00Z"},
        *({"id": item_id, "published_at": None} for item_id in ("clicked", "shown", "inactive")),
    ]
    product.send_request("PUT", f"{catalog}/items", {"items": items})
    post_events(product, catalog, "a", {"item": "clicked", "at": "2024-03-10T00:00:00Z"})
    post_events(product, catalog, "b", {"item": "clicked", "at": "2024-03-05T00:00:00Z"})
    impression = {"user": "c", "at": "2024-03-06T00:00:00Z", "shown": ["shown"]}
    product.send_request("POST", f"{catalog}/impressions", {"impressions": [impression]})
    product.run_cli("train", catalog, "popular")
    assert len(recommend_ids(product, catalog, user="x")) == 5
    product.run_cli("catalog", catalog, "--news")
    assert set(recommend_ids(product, catalog, user="x")) == {"recent", "inactive"}
    assert "clicked" in recommend_ids(product, catalog, user="x", at="2024-03-05T12:00:00Z")


def test_single_impression_changes_neither_the_default_model_nor_its_task_type(product, item_ids_by_genre):
    impression = {"user": "1", "shown": ["f1", "f2"], "clicked": ["f1"]}
    product.send_request("POST", "cinema/impressions", {"impressions": [impression]})
    product.run_cli("train", "cinema", "popular")
    dataset = datasets.fetch_dataset(
        product.store, catalogs.get_catalog(product.store, "cinema"), entities=True
    )
    assert (len(dataset.impressions), select_task_type(MODELS["blend"], dataset)) == (1, "interactions")
    assert product.get("cinema/recommendations", user="1")["model"] == "blend"
    product.send_request("DELETE", "cinema/items", id="f2")
    response = product.send_request("POST", "cinema/rank", {"user": "1", "items": ["f2", "unknown"]})
    assert response["dropped"] == ["f2"]
