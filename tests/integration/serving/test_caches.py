"""Cached histories and filter matches never change a response."""

from edgewise.serving.artifacts import load_artifact
from edgewise.serving.context import ServingContext
from edgewise.serving.user_context import load_user_context
from edgewise.storage.registry import catalogs
from support.product import get_item_ids


def test_cached_history_reflects_appends_edits_and_deletions(product, catalog):
    context = ServingContext(product.store)

    def post_events(*events):
        product.send_request(
            "POST", f"{catalog}/events", {"events": [{"user": "u", **event} for event in events]}
        )

    def load_cached_user():
        cached = load_user_context(context, catalog, "u")
        uncached = load_user_context(ServingContext(product.store), catalog, "u")
        assert (cached.history_version, cached.events.item_ids) == (
            uncached.history_version,
            uncached.events.item_ids,
        )
        assert cached.feedback.strengths.tolist() == uncached.feedback.strengths.tolist()
        assert context.histories.get((catalog, "u")).history_version == cached.history_version
        return cached

    rating = {"item": "rated", "type": "rating", "at": "2021-01-01T00:00:00Z"}
    post_events(*({"item": f"i{index}"} for index in range(320)), rating | {"weight": 5})
    assert len(load_cached_user().events.item_ids) == len(load_cached_user().events.item_ids) == 321
    post_events({"item": "latest"})
    assert load_cached_user().events.item_ids[-1] == "latest"
    post_events({"item": "backdated", "at": "2020-01-01T00:00:00Z"})
    assert load_cached_user().events.item_ids[0] == "backdated"
    post_events(rating | {"weight": 1})
    post_events({"item": "next"})
    user = load_cached_user()
    assert user.get_item_ids(user.feedback.disliked) == ["rated"]
    product.run_cypher("MATCH (:Item {catalog: $c, id: 'i7'})<-[e:INTERACTED]-() DELETE e", c=catalog)
    post_events({"item": "last"})
    assert "i7" not in load_cached_user().events.item_ids
    product.send_request("DELETE", f"{catalog}/users", id="u")
    assert load_user_context(context, catalog, "u").events.item_ids == []


def test_large_catalog_gets_an_ivf_index_and_its_cached_filter_matches_stay_current(product, catalog):
    items = [
        {"id": f"i{index}", "title": f"Part {index}", "rare": index in (801, 802)} for index in range(1000)
    ]
    events = [
        {"user": f"u{user}", "item": f"i{user % 50 + 50 * ((user // 50 * 3 + step) % 20)}"}
        for user in range(400)
        for step in range(8)
    ]
    product.send_request("PUT", f"{catalog}/items", {"items": items})
    product.send_request("POST", f"{catalog}/events", {"events": events})
    product.run_cli("catalog", catalog, "--set", "large_from=1000")
    product.run_cli("train", catalog, "bigi", "--set", "epochs=5")
    version = catalogs.get_catalog(product.store, catalog).versions["bigi"]
    assert load_artifact(product.store, version).ivf_index
    recommended_ids = get_item_ids(product.get(f"{catalog}/recommendations", user="u7"))
    assert {int(item_id[1:]) % 50 for item_id in recommended_ids} == {7}

    def get_matching_ids():
        # The request is repeated to reach every API process.
        responses = [product.get(f"{catalog}/recommendations", user="u7", filter="rare") for _ in range(6)]
        (item_ids,) = {tuple(get_item_ids(response)) for response in responses}
        return set(item_ids)

    assert get_matching_ids() == {"i801", "i802"}
    patches = [{"id": "i5", "rare": True}, {"id": "i801", "rare": False}]
    product.send_request("PATCH", f"{catalog}/items", {"items": patches})
    assert get_matching_ids() == {"i5", "i802"}
    product.run_cypher("MATCH (i:Item {catalog: $c, id: 'i802'}) SET i.rare = false", c=catalog)
    assert get_matching_ids() == {"i5"}


def test_each_posted_event_consumes_one_sequence_number(product, catalog):
    # The artifact cache fetches activity from a bounded range of sequence numbers.
    events = [{"user": "u", "item": item_id} for item_id in "ab"]
    initial_number = catalogs.ensure_catalog(product.store, catalog).watermark.sequence_number
    for request_count in (1, 2, 3):
        product.send_request("POST", f"{catalog}/events", {"events": events})
        sequence_number = catalogs.get_catalog(product.store, catalog).watermark.sequence_number
        assert sequence_number == initial_number + 2 * request_count
