"""Event weights, netting, per-user limits and the news settings, end to end."""

from datetime import UTC, datetime, timedelta

import pytest

from edgewise.storage.graph import activity
from edgewise.storage.registry import catalogs
from support.product import get_item_ids, wait_until

START = datetime(2024, 3, 1, tzinfo=UTC)


def format_time(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def post_sequences(product, catalog, sequences, start=0):
    """`sequences` maps each user to their events, each as ITEM or ITEM:TYPE, one second apart."""
    events = [
        {"user": user, "item": item, "type": event_type or "click", "at": format_time(start + index)}
        for user, text in sequences.items()
        for index, (item, _, event_type) in enumerate(event.partition(":") for event in text.split())
    ]
    product.send_request("POST", f"{catalog}/events", {"events": events}, wait=True)


def get_next_scores(product, catalog, item):
    response = product.http.get(f"{catalog}/next", params={"item": item})
    return {row["id"]: row["score"] for row in response.json()["items"]} if response.is_success else None


def count_transitions(product, catalog):
    return product.query_value("MATCH (:Item {catalog: $c})-[e:FOLLOWED_BY]->() RETURN count(e)", c=catalog)


def test_load_lists_event_weights_and_partial_return_keeps_the_product(product, catalog, load):
    rows = [
        "u,mugs,purchased,56",
        "u,mugs,returned,1",
        "u,lamp,purchased,2",
        "u,lamp,refunded,-2",
        "u,rug,AddToCart,1",
        "u,rug,remove_from_cart,1",
        *(f"v,{item},view,1" for item in ("mugs", "lamp", "rug")),
    ]
    output = load("interactions", "\n".join(["user,item,type,quantity", *rows])).stdout
    listing = "AddToCart 2, purchased 3, refunded -1, remove_from_cart -1, returned -1, view 1"
    assert listing in output
    assert listing in product.run_cli("catalog", catalog).stdout
    product.run_cli("train", catalog, "popular")
    items = product.get(f"{catalog}/recommendations", user="u", include_seen=True)["items"]
    assert [item["id"] for item in items] == ["mugs", "rug"]
    post_sequences(product, catalog, {"v": "rug:unlike"})
    settings = {"settings": {"event_types": {"view": {"weight": 0.5}}}}
    weights = product.send_request("PUT", catalog, settings)["event_weights"]
    assert (weights["unlike"], weights["view"]) == (-1, 0.5)


def test_single_user_cannot_dominate_cold_start_recommendations(product, catalog):
    sequences = {f"u{user}": " ".join(f"i{(user + step) % 6}" for step in range(3)) for user in range(24)}
    post_sequences(product, catalog, sequences)
    post_sequences(product, catalog, {"bot": "x y z " * 400}, start=100)
    for model in ("popular", "blend"):
        product.run_cli("train", catalog, model)
        assert set(
            get_item_ids(product.get(f"{catalog}/recommendations", user="new", model=model))[6:]
        ) == set("xyz")


def test_repeated_clicks_do_not_change_together(product, catalog):
    post_sequences(product, catalog, {f"u{user}": "a b c" if user < 3 else "a b" for user in range(6)})
    post_sequences(product, catalog, {"bot": "b " * 5100}, start=100)
    assert get_item_ids(product.get(f"{catalog}/together", item="a")) == ["b", "c"]
    assert get_item_ids(product.get(f"{catalog}/together", item="b")) == ["a", "c"]


@pytest.mark.parametrize(("user_count", "click_count"), [(6, 150), (320, 1000)])
def test_repeated_clicks_count_as_one_user_in_together(product, catalog, user_count, click_count):
    post_sequences(product, catalog, {f"u{user}": "a b c" for user in range(user_count)} | {"bot": "b c"})
    before = product.get(f"{catalog}/together", item="a")
    post_sequences(product, catalog, {"bot": "b " * click_count}, start=100)
    assert product.get(f"{catalog}/together", item="a") == before
    assert len(before["items"]) == 2


def test_together_by_type_matches_inflections_and_nets_returns(product, catalog):
    post_sequences(product, catalog, dict.fromkeys(["u1", "u2", "u3"], "a:Purchased b:Purchased c:view"))
    assert get_item_ids(product.get(f"{catalog}/together", item="a", type="purchase")) == ["b"]
    post_sequences(product, catalog, {"u3": "b:returned"}, start=10)
    assert get_item_ids(product.get(f"{catalog}/together", item="a", type="purchase")) == []


def test_live_activity_is_limited_across_requests(product, catalog):
    def read_activity(after):
        current = catalogs.get_catalog(product.store, catalog)
        records = activity.fetch_activity_since(product.store, current, after)
        return current.watermark.sequence_number, sorted(
            zip(records.item_ids, records.kinds.tolist(), strict=True)
        )

    def post_impressions(user, seconds):
        rows = [
            {"user": user, "at": format_time(offset), "shown": ["a"], "clicked": ["a"]} for offset in seconds
        ]
        product.send_request("POST", f"{catalog}/impressions", {"impressions": rows})

    click = ("a", activity.Activity.INTERACTED)
    impression = ("a", activity.Activity.SHOWN)
    post_impressions("bot", range(8))
    sequence_number, entries = read_activity(0)
    assert entries == [click] + [impression] * 8
    post_impressions("bot", range(8, 50))
    sequence_number, entries = read_activity(sequence_number)
    assert entries == [impression] * 2
    post_impressions("bot", [50, 86_400])
    post_impressions("other", [51])
    assert read_activity(sequence_number)[1] == [click] * 2 + [impression] * 2
    assert read_activity(0)[1] == [click] * 3 + [impression] * 12


def test_next_counts_distinct_users_of_positive_events(product, catalog):
    product.run_cli("catalog", catalog, "--transitions")
    post_sequences(product, catalog, {"bot": "a x " * 20, "u1": "a b", "u2": "a c:dislike b"})
    assert get_next_scores(product, catalog, "a") == {}
    assert "FOLLOWED_BY" not in str(product.get(f"{catalog}/neighbourhood", item="a"))
    post_sequences(product, catalog, {"u3": "a b:like"})
    assert get_next_scores(product, catalog, "a") == {"b": 3}
    post_sequences(product, catalog, {"u3": "b:unlike"}, start=10)
    assert get_next_scores(product, catalog, "a") == {}
    product.run_cli("catalog", catalog, "--set", "event_types.unlike.weight=1")
    wait_until(lambda: get_next_scores(product, catalog, "a") == {"b": 3})


def test_transitions_and_news_are_independent_and_reversible(product, catalog):
    def get_state():
        summary = product.get(catalog)
        return summary["news"], summary["transitions"], summary["settings"]["lifetime_days"]

    def list_recommendations():
        return get_item_ids(product.get(f"{catalog}/recommendations", user="new"))

    post_sequences(product, catalog, dict.fromkeys(["u1", "u2", "u3"], "a b"))
    post_sequences(product, catalog, {"u4": "c"}, start=10 * 86_400)
    product.run_cli("train", catalog, "popular")
    assert "--transitions" in product.http.get(f"{catalog}/next", params={"item": "a"}).json()["detail"]
    for _ in range(2):
        product.run_cli("catalog", catalog, "--transitions")
        assert (get_state(), len(list_recommendations())) == ((False, True, None), 3)
        wait_until(lambda: get_next_scores(product, catalog, "a") == {"b": 3})
        product.run_cli("catalog", catalog, "--no-transitions")
        assert (get_next_scores(product, catalog, "a"), count_transitions(product, catalog)) == (None, 0)
    product.send_request("PUT", catalog, {"news": True})
    assert (get_state(), list_recommendations()) == ((True, False, 1), ["c"])
    product.run_cli("catalog", catalog, "--no-news")
    assert (get_state(), len(list_recommendations())) == ((False, False, None), 3)
    assert product.query_value("MATCH (i:Article {catalog: $c}) RETURN count(i)", c=catalog) == 0


def test_catalog_of_the_previous_release_is_recounted(product, catalog):
    product.run_cli("catalog", catalog, "--news")
    post_sequences(product, catalog, {"bot": "a x " * 5, "u1": "a b", "u2": "a b", "u3": "a b:liked"})
    product.run_cypher(
        """MATCH (c:Catalog {name: $c}), (:Item {catalog: $c, id: 'a'})-[e:FOLLOWED_BY]->({id: 'x'})
        SET e.count = 5, c.stamp = randomUUID() REMOVE c.transition_state, c.event_types""",
        c=catalog,
    )
    summary = product.get(catalog)
    assert (summary["transitions"], summary["settings"]["lifetime_days"]) == (True, 1)
    assert summary["event_weights"] == {"click": 1, "liked": 2}
    assert wait_until(lambda: get_next_scores(product, catalog, "a")) == {"b": 3}
    assert catalogs.get_catalog(product.store, catalog).has_type_registry


@pytest.mark.parametrize("model", ["dkn", "glory"])
def test_failed_news_job_changes_nothing(product, catalog, model):
    post_sequences(product, catalog, {"u1": "a b", "u2": "b a"})
    before = product.get(catalog)
    job = product.send_request("POST", f"{catalog}/jobs", {"model": model})
    assert product.wait_for_job(job["id"])["state"] == "failed"
    assert product.get(catalog) == before
    assert count_transitions(product, catalog) == 0


def test_news_job_marks_the_catalog_only_if_it_succeeds(product, catalog, files, load):
    product.run_cli("load", catalog, "items", files["films"])
    load("interactions", "".join(files["views"].read_text().splitlines(keepends=True)[:300]))
    before = product.get(catalog)
    settings = {"word_vectors": "random", "epochs": 500}
    job_id = product.send_request("POST", f"{catalog}/jobs", {"model": "dkn", "settings": settings})["id"]
    wait_until(lambda: product.get_job(job_id)["stage"].startswith("dkn"))
    product.send_request("DELETE", f"{product.settings.url}/v1/jobs/{job_id}")
    assert product.wait_for_job(job_id)["state"] == "cancelled"
    assert product.get(catalog) == before
    product.run_cli("train", catalog, "dkn", "--set", "word_vectors=random", "--set", "epochs=1")
    after = product.get(catalog)
    assert (after["news"], after["transitions"], after["settings"]["lifetime_days"]) == (True, True, None)
