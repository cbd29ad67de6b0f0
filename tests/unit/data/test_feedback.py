"""Feedback classification and rating scale inference."""

import numpy as np
import pytest

from edgewise.data.feedback import add_rating_counts, classify_feedback, infer_rating_scale
from edgewise.schemas.catalog_settings import Policy


def classify_events(*events, **policy):
    item_ids, event_types, values = zip(*events, strict=True)
    return classify_feedback(
        Policy(**policy),
        None,
        np.array(item_ids),
        event_types,
        np.array(values, float),
        np.zeros(len(item_ids)),
    )


def test_strength_depends_on_event_type_and_value():
    events = [
        ("a", "Add to cart", None),
        ("b", "rating", 5),
        ("c", "rating", 2),
        ("d", "play", np.e),
        ("e", "view", 0),
    ]
    assert classify_events(*events).strengths == pytest.approx([2, 2, -1, 2, 0])
    assert classify_events(*events, rating_scale=10, event_types={"play": {"weight": 0.5}}).strengths[
        1:4
    ] == pytest.approx([1, -1, 1])


def test_dislike_is_overridden_by_purchase_but_not_by_click():
    event_types = "click", "dislike", "click"
    feedback = classify_events(
        *(("a", event_type, None) for event_type in event_types),
        *(("b", event_type, None) for event_type in (*event_types, "purchase")),
    )
    assert feedback.liked.tolist() == [False] * 3 + [True, False, True, True]
    assert feedback.disliked.tolist() == [False, True, False] + [False] * 4


@pytest.mark.parametrize(
    ("ratings", "scale"),
    [([1], 5), ([0, 1] * 10, 1), ([1, 3, 4.5], 5), ([4] * 99 + [44], 5), ([2, 9], 10), ([80], 100)],
)
def test_rating_scale_inference_ignores_outliers(ratings, scale):
    assert infer_rating_scale(add_rating_counts([0] * 4, ratings)) == scale
