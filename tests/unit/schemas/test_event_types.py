"""Default semantics of event types, netting, and the per-user limits."""

import numpy as np
import pytest

from edgewise.data import Activity
from edgewise.data.feedback import classify_feedback
from edgewise.data.influence import select_within_daily_limits
from edgewise.data.transitions import count_item_transitions
from edgewise.schemas.catalog_settings import Policy
from edgewise.schemas.event_types import infer_event_semantics, is_rating

NAMES_BY_WEIGHT = {
    3: "purchase purchased PURCHASES bought buying order ordered transaction Order_Completed "
    "checkout_completed in_app_purchase orders/create placeOrder",
    2: "like liked track_liked thumbs_up THUMBSUP upvoted favourited star starred bookmarked saved shared "
    "cart AddToCart addtocart aDdToCaRt added-to-cart add_to_wishlist Product_Added product_added_to_cart "
    "begin_checkout followed subscribe",
    1: "click view read view_item view_cart Cart_Viewed select_item page_viewed order_shipped download "
    "sort_order return_home returning_visit heart_rate started notes video_muted underline 点击",
    0: "purchase_failed skip unread unhide undislike return_cancelled not_purchased clear_filter",
    -1: "dislike disliked thumbs_down downvoted NotInterested not_liked don't_like hide hidden return "
    "returned refund refunded cancel canceled Order_Cancelled cancellation unlike unliked un-favorite "
    "unstar unsubscribe remove_from_cart REMOVEFROMCART Product_Removed product_removed_from_cart "
    "remove_recipe_from_favorites purchase_cancelled_by_admin order_returned_by_mail",
}


@pytest.mark.parametrize("weight", NAMES_BY_WEIGHT)
def test_default_weights(weight):
    names = NAMES_BY_WEIGHT[weight].split()
    assert {name: infer_event_semantics(name).weight for name in names} == dict.fromkeys(names, weight)


def test_long_name_is_a_plain_interaction():
    assert infer_event_semantics("a" * 2000).weight == 1


def test_rating_names():
    assert all(map(is_rating, ["rating", "Rated", "rate", "stars", "review", "Product Reviewed"]))
    assert not any(map(is_rating, ["star", "heart_rate", "review_viewed", "remove_rating"]))


def test_event_type_settings_apply_to_inflections_without_own_settings():
    policy = Policy(event_types={"view": {"weight": 0.5}, "Views": {"weight": 4}})
    assert [policy.get_event_weight(name) for name in ("VIEWED", "views", "review")] == [0.5, 4, 1]


def classify_events(text, **settings):
    """`text` has the events of one user on one item, each as TYPE or TYPE:VALUE."""
    types, _, values = zip(*(event.partition(":") for event in text.split()), strict=True)
    numbers = np.array([value or np.nan for value in values], float)
    return classify_feedback(
        Policy(**settings), None, np.zeros(len(types)), types, numbers, np.zeros(len(types))
    )


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("purchase:56 return:1", "+."),
        ("purchase:56 return:-1", "+."),
        ("purchase:56 purchase:-1", "+."),
        ("click:56 click:-1", "+."),
        ("purchase:56 returned:30 refunded:30", "+.."),
        ("purchase:56 return:30 return:26", "..-"),
        ("purchase:0.1 purchase:0.2 return:0.3", "..-"),
        ("purchase purchase cancel", "+.."),
        ("purchase return purchase", "..+"),
        ("view purchase refund view", "..-."),
        ("return", "-"),
        ("click click:-1", ".-"),
        ("view like unlike", "+.."),
        ("like unlike like", "..+"),
        ("purchase add_to_cart remove_from_cart", "+.."),
        ("add_to_cart:3 remove_from_cart:1", "+."),
        ("view hide unhide", "+.."),
        ("rating:1 remove_rating", ".."),
        ("purchase:5 dislike return:1", ".-."),
    ],
)
def test_netting(events, expected):
    feedback = classify_events(events)
    assert "".join(np.where(feedback.liked, "+", np.where(feedback.disliked, "-", "."))) == expected


def test_purchase_strength_uses_the_net_quantity():
    assert classify_events("purchase:56 return:50").strengths[0] == classify_events("purchase:6").strengths[0]


def test_configured_weight_overrides_the_inferred_semantics():
    assert classify_events("like unlike", event_types={"unlike": {"weight": -2}}).disliked[1]
    assert classify_events("purchase return", event_types={"return": {"weight": 1}}).liked.all()
    assert classify_events("purchase:2 return", event_types={"return": {"weight": -5}}).liked[0]


def test_daily_limits_apply_per_user_item_and_day():
    users, items = np.array([0, 0, 1, 0, 0] + [0] * 12), np.array([0, 0, 0, 1, 0] + [0] * 12)
    times = np.array([1.0, 2, 3, 4, 86_400] + [5] * 12)
    kinds = np.repeat([Activity.INTERACTED, Activity.SHOWN], [5, 12])
    is_counted = select_within_daily_limits(users, Activity(items, times, kinds))
    assert np.flatnonzero(~is_counted).tolist() == [1, 15, 16]


def test_transitions_count_distinct_users():
    users, items = np.repeat([0, 1], [100, 2]), np.arange(102) % 2
    assert count_item_transitions(users, items, np.arange(102.0), 2).toarray().tolist() == [[0, 2], [1, 0]]
