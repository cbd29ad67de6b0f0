"""Filters, boosts, caps, diversity and paging, and the invariants of every list."""

import json
import math
import random
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.product import get_item_ids

ITEMS = {
    f"i{index}": {
        "title": f"Widget {index}",
        "categories": [["Toys"], ["Tools"], ["Toys", "Kid's"]][index % 3] if index < 60 else ["Bulk"],
        "price": index / 2,
        "published_at": f"2024-01-{index % 28 + 1:02}T12:00:00Z",
        **({"brand": "abc"[index // 3 % 3]} if index % 10 else {}),
        **({"sale": index % 4 == 0} if index % 7 else {}),
        **({"rare": 1} if index in (801, 802, 803) else {}),
    }
    for index in range(900)
}
HIDDEN_IDS = {"i3", "i25", "i803"}
EXPIRED_IDS = {"i4", "i26"}


@pytest.fixture(scope="module")
def widgets(product):
    rng = random.Random(0)
    items = [{"id": item_id, **fields} for item_id, fields in ITEMS.items()]
    product.send_request("PUT", "widgets/items", {"items": items})
    events = [
        {"user": f"u{user}", "item": f"i{item}"}
        for user in range(240)
        for item in [*rng.sample(range(user % 3, 60, 3), 8), *rng.sample(range(60, 900), 3)]
    ]
    product.send_request("POST", "widgets/events", {"events": events})
    product.run_cli("catalog", "widgets", "--news", "--set", "lifetime_days=null")
    product.send_request("POST", "widgets/events", {"events": events[:1]}, wait=True)
    product.run_cli("train", "widgets", "bigi", "--set", "epochs=10")
    product.run_cli("train", "widgets", "blend")
    product.run_cypher(
        "MATCH (i:Item {catalog: 'widgets'}) WHERE i.id IN $ids SET i.hidden = true", ids=list(HIDDEN_IDS)
    )
    expiry_patches = [{"id": item_id, "expires_at": "2020-01-01T00:00:00Z"} for item_id in EXPIRED_IDS]
    product.send_request("PATCH", "widgets/items", {"items": expiry_patches})
    return "widgets"


PREDICATES_BY_FILTER = {
    "": lambda item: True,
    "category = Toys": lambda item: "Toys" in item["categories"],
    "categories != 'Kid''s' AND price < 20": lambda item: (
        "Kid's" not in item["categories"] and item["price"] < 20
    ),
    'not (brand in (a, "b") or price >= 9.5)': lambda item: (
        not (item.get("brand") in ("a", "b") or item["price"] >= 9.5)
    ),
    "brand not in [a] and not sale": lambda item: item.get("brand") != "a" and not item.get("sale"),
    "brand is null or (sale and Price<=2)": lambda item: (
        "brand" not in item or (item.get("sale") and item["price"] <= 2)
    ),
    "published_at = 2024-01-05": lambda item: item["published_at"].startswith("2024-01-05"),
    "not published_at <= 2024-01-26": lambda item: item["published_at"] > "2024-01-27",
    "published_at > 2024-01-28T11:00:00Z": lambda item: item["published_at"] > "2024-01-28",
    "rare is not null": lambda item: "rare" in item,
    'title = "x\' OR 1=1 //"': lambda item: False,
}
PARAMETERS_BY_ROUTE = {
    "recommendations": {"user": "u7"},
    "recommendations ": {"history": ["i1", "i10"], "model": "bigi"},
    "similar": {"item": "i6"},
    "together": {"item": "i9"},
    "next": {"item": "i9"},
    "search": {"q": "widget"},
}


def get_seen_ids(product, user):
    return {event["item"] for event in product.get("widgets/users/history", user=user, k=100)["events"]}


@pytest.mark.parametrize("expression", PREDICATES_BY_FILTER)
def test_filter_returns_all_matching_items_regardless_of_selectivity(product, widgets, expression):
    matching_ids = (
        {item_id for item_id, item in ITEMS.items() if PREDICATES_BY_FILTER[expression](item)}
        - HIDDEN_IDS
        - EXPIRED_IDS
    )
    response = product.get("widgets/recommendations", user="u7", filter=expression, k=1000)
    assert set(get_item_ids(response)) == matching_ids - get_seen_ids(product, "u7")
    assert (
        get_item_ids(product.get("widgets/recommendations", user="u7", filter=expression, k=2))
        == get_item_ids(response)[:2]
    )


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    route=st.sampled_from(list(PARAMETERS_BY_ROUTE)),
    expression=st.sampled_from(list(PREDICATES_BY_FILTER)),
    k=st.integers(1, 12),
    options=st.fixed_dictionaries(
        {},
        optional={
            "diversity": st.sampled_from([0.3, 1]),
            "boost": st.sampled_from(["brand = a:3", "sale:0.2"]),
            "cap": st.sampled_from(["brand:2", "category:4"]),
            "exclude": st.just(["i0", "i12", "i13"]),
        },
    ),
)
def test_lists_satisfy_their_options_and_pages_concatenate(product, widgets, route, expression, k, options):
    parameters = {**PARAMETERS_BY_ROUTE[route], "filter": expression, **options}
    double_page = product.get(f"widgets/{route.strip()}", **parameters, k=2 * k)["items"]
    item_ids = [item["id"] for item in double_page]
    scores = [item["score"] for item in double_page]
    assert len(set(item_ids)) == len(item_ids)
    assert all(PREDICATES_BY_FILTER[expression](ITEMS[item_id]) for item_id in item_ids)
    excluded_ids = {
        *HIDDEN_IDS,
        *EXPIRED_IDS,
        *options.get("exclude", ()),
        *parameters.get("history", ()),
        parameters.get("item"),
    }
    assert (excluded_ids | (get_seen_ids(product, "u7") if "user" in parameters else set())).isdisjoint(
        item_ids
    )
    assert all(map(math.isfinite, scores))
    assert scores == sorted(scores, reverse=True)
    if options.get("cap") == "brand:2":
        assert (
            max(
                Counter(
                    ITEMS[item_id]["brand"] for item_id in item_ids if "brand" in ITEMS[item_id]
                ).values(),
                default=0,
            )
            <= 2
        )
    pages = [
        product.get(f"widgets/{route.strip()}", **parameters, k=k, offset=offset)["items"]
        for offset in (0, k)
    ]
    assert pages[0] + pages[1] == double_page


def test_boosts_diversity_and_allow_lists_change_the_ranking(product, widgets):
    def get_categories(**options):
        return [
            item["categories"]
            for item in product.get("widgets/recommendations", user="u1", **options)["items"]
        ]

    assert get_categories()[:5] == [["Tools"]] * 5
    assert all("Toys" in categories for categories in get_categories(boost="category = Toys:200"))
    assert ["Tools"] not in get_categories(boost="category = Tools:0.01")
    assert len(set(map(tuple, get_categories(diversity=1)))) > len(set(map(tuple, get_categories())))
    allowed = product.send_request(
        "POST", "widgets/recommendations", {"user": "u1", "allow": ["i700", "i3", "nope"]}
    )
    assert get_item_ids(allowed) == ["i700"]
    assert not get_item_ids(
        product.send_request("POST", "widgets/recommendations", {"user": "u1", "allow": []})
    )
    assert get_seen_ids(product, "u1") & set(
        get_item_ids(product.get("widgets/recommendations", user="u1", include_seen=True, k=30))
    )


def test_rank_reports_the_items_that_its_options_drop(product, widgets):
    parameters = {
        "user": "u1",
        "items": ["i1", "i2", "i3", "i4", "i700"],
        "filter": "price < 100",
        "exclude": ["i2"],
    }
    response = product.send_request("POST", "widgets/rank", parameters)
    assert response["dropped"] == ["i2", "i3", "i700"]
    assert {item["id"]: item["expired"] for item in response["items"]} == {"i1": False, "i4": True}


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("filter", "colour = red", "no field 'colour'"),
        ("filter", "hidden = true", "no field 'hidden'"),
        ("filter", "price < cheap", "expected a number"),
        ("filter", "published_at > 01/02/2024", "expected a date"),
        ("filter", "category = Science Fiction", "in quotes"),
        ("filter", "brand = 'a", "a value for brand"),
        ("filter", "category > a", "is a list"),
        ("filter", "(" * 50 + "sale" + ")" * 50, "nest"),
        ("filter", " and ".join(["(sale or price > 1)"] * 30), "expands"),
        ("boost", "sale", "FILTER:FACTOR"),
        ("boost", "sale:nan", "FILTER:FACTOR"),
        ("boost", "sale:5000", "factor must be between"),
        ("cap", "brand:0", "count must be an integer"),
        ("cap", "expires_at:1", "not a field of result lists"),
    ],
)
def test_invalid_option_is_rejected_with_its_cause(product, widgets, option, value, cause):
    response = product.http.get("widgets/recommendations", params={"user": "u1", option: value})
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_batch_applies_filters_and_excludes_unservable_items(product, widgets):
    rows = product.run_cli_json("recommend", "widgets", "--all", "-k", 3, "--filter", "brand = b")
    response = json.loads(
        product.run_cli(
            "recommend", "widgets", "--user", "u5", "-k", 3, "--filter", "brand = b", "--json"
        ).stdout
    )
    assert [row["item"] for row in rows if row["user"] == "u5"] == get_item_ids(response)
    assert (HIDDEN_IDS | EXPIRED_IDS).isdisjoint(row["item"] for row in rows)
