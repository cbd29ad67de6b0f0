import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise
from itertools import product as cartesian_product

from support.product import get_item_ids, wait_until

COUNTS_QUERY = (
    "MATCH (source {catalog: $catalog})-[edge:%s]->(target) RETURN source.id, target.id, edge.count"
)


def fetch_stored_counts(product, catalog):
    """Return the item and the entity transition counts, by (source id, target id)."""
    return [
        {
            (source, target): count
            for source, target, count in product.run_cypher(COUNTS_QUERY % edge_type, catalog=catalog)
        }
        for edge_type in ("FOLLOWED_BY", "READ_WITH")
    ]


def compute_expected_counts(events, entities):
    """A reference implementation of the counts that `fetch_stored_counts` returns."""
    item_counts = Counter()
    distinct_events = sorted({(event["user"], event["at"], event["item"]) for event in events})
    for _, user_events in groupby(distinct_events, lambda event: event[0]):
        steps = [[event[2] for event in step] for _, step in groupby(user_events, lambda event: event[1])]
        pairs = {pair for sources, targets in pairwise(steps) for pair in cartesian_product(sources, targets)}
        item_counts.update((source, target) for source, target in pairs if source != target)
    entity_counts = Counter()
    for (source, target), count in item_counts.items():
        for source_entity, target_entity in cartesian_product(entities[source], entities[target]):
            if source_entity != target_entity:
                entity_counts[source_entity, target_entity] += count
    return [dict(item_counts), dict(entity_counts)]


def test_counts_equal_a_recount_after_unordered_events_and_item_changes(product, catalog):
    rng = random.Random(0)
    entities = {f"n{index}": rng.sample("ABCDEF", index % 3) for index in range(12)}
    product.send_request("PUT", catalog, {"news": True})
    product.send_request(
        "PUT",
        f"{catalog}/items",
        {"items": [{"id": item_id, "entities": entities[item_id]} for item_id in entities]},
    )
    events = [
        {
            "user": f"u{rng.randrange(8)}",
            "item": rng.choice(list(entities)),
            "at": f"2024-01-01T00:{rng.randrange(30):02}",
        }
        for _ in range(160)
    ]
    delivered = rng.sample(events * 2, 320)

    def post_batch(start):
        product.send_request(
            "POST", f"{catalog}/events", {"events": delivered[start : start + 16]}, wait=start % 32 == 0
        )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(post_batch, range(0, 320, 16)))
    wait_until(lambda: fetch_stored_counts(product, catalog) == compute_expected_counts(events, entities))

    entities |= {"n1": ["A", "G"], "n3": ["B"], "n2": []}
    product.send_request(
        "PATCH",
        f"{catalog}/items",
        {"items": [{"id": item_id, "entities": entities[item_id]} for item_id in ("n1", "n2", "n3")]},
    )
    assert fetch_stored_counts(product, catalog) == compute_expected_counts(events, entities)

    product.wait_for_job(product.send_request("DELETE", f"{catalog}/items", id="n4")["id"])
    expected = compute_expected_counts([event for event in events if event["item"] != "n4"], entities)
    assert fetch_stored_counts(product, catalog) == expected
    successors = sorted(
        (-count, target) for (source, target), count in expected[0].items() if source == "n5" and count >= 3
    )
    assert get_item_ids(product.get(f"{catalog}/next", item="n5", k=3)) == [
        item_id for _, item_id in successors[:3]
    ]


def test_click_sent_as_an_event_and_in_an_impression_counts_once(product, catalog):
    def post_event(item, **fields):
        product.send_request("POST", f"{catalog}/events", {"events": [{"user": "u", "item": item, **fields}]})

    event_time = "2024-01-01T00:00:00Z"
    post_event("a", at=event_time, id="before")
    impression = {
        "id": "i",
        "user": "u",
        "at": event_time,
        "shown": ["a", "b", "c", "d"],
        "clicked": ["a", "b", "c"],
    }
    for expected_count in (1, 0):
        assert (
            product.send_request("POST", f"{catalog}/impressions", {"impressions": [impression]})["created"]
            == expected_count
        )
    post_event("b", at=event_time)
    post_event("c", at="2024-01-01T00:00:09Z", impression="i")
    sizes = product.get(catalog)["sizes"]
    assert (sizes["events"], sizes["impressions"]) == (3, 1)
    conflict = product.http.post(
        f"{catalog}/impressions", json={"impressions": [impression | {"user": "other"}]}
    )
    assert "is already used with another user" in conflict.json()["detail"]


def test_mind_history_with_a_sliding_window_is_stored_once(product, catalog, load):
    train = "1\tU\t11/9/2019 1:00:00 AM\tA B A\tC-1 X-0\n2\tU\t11/9/2019 2:00:00 AM\tA B A\tD-1 X-0\n"
    dev = "1\tU\t11/10/2019 1:00:00 AM\tB A C D\tE-1 X-0\n2\tV\t11/10/2019 1:00:00 AM\t\tE-1 X-0\n"
    for text in (train, dev, train, dev):
        load("mind", text, name="behaviors.tsv")
    history_query = """MATCH (:User {catalog: $catalog, id: 'U'})-[e:INTERACTED]->(i)
    RETURN i.id ORDER BY e.at IS NOT NULL, e.at, e.seq"""
    assert "".join(item_id for (item_id,) in product.run_cypher(history_query, catalog=catalog)) == "ABACDE"
    assert product.get(catalog)["sizes"]["impressions"] == 4
    assert fetch_stored_counts(product, catalog)[0] == dict.fromkeys(pairwise("ABACDE"), 1)


def test_entity_linker_skips_annotated_articles(product, catalog, load):
    load("entities", "id,name\nQ1,Port Vantry\nQ2,Halden Works\n")
    articles = [
        {"id": "bare", "title": "Storm closes Port Vantry"},
        {"id": "tagged", "title": "Port Vantry hires", "entities": ["Q2"]},
    ]
    product.send_request("PUT", f"{catalog}/items", {"items": articles}, wait=True)
    mentions_query = "MATCH (i:Item {catalog: $catalog})-[:MENTIONS]->(e) RETURN i.id, e.id ORDER BY i.id"
    assert product.run_cypher(mentions_query, catalog=catalog) == [["bare", "Q1"], ["tagged", "Q2"]]
    product.send_request(
        "PATCH", f"{catalog}/items", {"items": [{"id": "bare", "title": "Fire at Halden Works"}]}, wait=True
    )
    assert product.run_cypher(mentions_query, catalog=catalog)[0] == ["bare", "Q2"]
