"""Infers the default semantics of an event type from its name, in any inflection, letter case and separator."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

PURCHASE = "purchase"
RATING = "rating"
DISLIKE = "dislike"
RETURN = "return"
REFUND = "refund"


class EventSemantics(NamedTuple):
    """The semantics of an event type.

    Attributes:
        weight: The default weight. A click has 1.
        action: The action that the type records, shared by its synonyms. None for a plain interaction.
        undoes: The action whose earlier events this type reverses, if any.
    """

    weight: float
    action: str | None = None
    undoes: str | None = None


#: Each action with its weight and its keywords. The first match applies.
_ACTIONS = {
    DISLIKE: (-1.0, "dislike downvote hate disinterest irrelevant"),
    "hide": (-1.0, "hide dismiss block report"),
    RATING: (1.0, "rate review"),
    "cart": (2.0, "cart basket bag"),
    "wishlist": (2.0, "wishlist wish watchlist playlist"),
    PURCHASE: (3.0, "purchase buy order transaction reorder preorder repurchase"),
    "checkout": (2.0, "checkout"),
    "like": (2.0, "like love upvote"),
    "favorite": (2.0, "favorite favourite star"),
    "save": (2.0, "save bookmark"),
    "share": (2.0, "share"),
    "follow": (2.0, "follow subscribe subscription"),
}
#: With one of these, a name describes navigation or a status change: view_cart, order_shipped.
_PASSIVE_WORDS = {
    *("view", "click", "tap", "open", "visit", "read", "watch", "play", "search", "select", "impression"),
    *("update", "ship", "deliver", "fulfill", "abandon"),
}
_FAILURES = {"fail", "failure", "error", "decline", "reject", "deny", "skip"}
_REMOVALS = {"un", "undo", "remove", "delete", "clear", "cancel", "retract", "revoke"}
_NEGATIONS = {"not", "no", "dont", "never"}
_APPROVALS = {"like", "love", "interest", "helpful", "relevant", "recommend"}
_COMPLETIONS = {"complete", "success", "finish"}
#: These have other senses (sort_order, return_home, heart_rate), so they count only among known words.
_AMBIGUOUS_WORDS = {
    *("return", "hide", "dismiss", "block", "report", "rate", "review", "order"),
    "bag",
}
_OTHER_WORDS = (
    "return refund chargeback thumb vote up down add to from a an the my do did on of for as is mark "
    "item product article video movie film song book paper post story content listing recommendation "
    "user customer event line list place create submit request confirm start begin partial full"
)
#: Bounds the recursion depth of `_segment_text`.
_MAX_SEGMENTED_LENGTH = 64
_IRREGULAR_FORMS = {"bought": "buy", "hid": "hide", "hidden": "hide", "denied": "deny", "didnt": "dont"}
_PHRASES = {
    ("thumb", "up"): "like",
    ("thumb", "down"): "dislike",
    ("vote", "up"): "upvote",
    ("vote", "down"): "downvote",
    ("un", "interest"): "dislike",
    ("un", "helpful"): "dislike",
}


def _inflect_word(word: str) -> Iterator[str]:
    if len(word) > 2:
        for stem in (word.removesuffix("e"), word + word[-1]):
            yield from (stem + suffix for suffix in ("ed", "es", "ing", "al", "ation", "ly"))
        yield f"{word}s"


_KEYWORDS = {
    *(word for _, words in _ACTIONS.values() for word in words.split()),
    *_OTHER_WORDS.split(),
    *_PASSIVE_WORDS | _FAILURES | _REMOVALS | _NEGATIONS | _APPROVALS | _COMPLETIONS,
}
_LEMMAS = (
    {form: word for word in sorted(_KEYWORDS - _NEGATIONS) for form in _inflect_word(word)}
    | {word: word for word in _KEYWORDS}
    | _IRREGULAR_FORMS
)


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Return `name` in lower case and without separators."""
    return re.sub(r"[\W_]", "", name).lower()


@lru_cache(maxsize=4096)
def _segment_text(text: str) -> tuple[str, ...] | None:
    """Return the lemmas of the known words that concatenate to `text`, or None if there are none."""
    if not text:
        return ()
    if len(text) > _MAX_SEGMENTED_LENGTH:
        return None
    for end in range(len(text), 0, -1):
        if text[:end] in _LEMMAS and (remaining_lemmas := _segment_text(text[end:])) is not None:
            return _LEMMAS[text[:end]], *remaining_lemmas
    return None


@lru_cache(maxsize=4096)
def lemmatize_name(name: str) -> tuple[str, ...]:
    """Split an event type into lower-case words, with known words in their base form.

    Args:
        name: An event type, such as `AddedToCart` or `removefromcart`.

    Returns:
        The words in order.
    """
    name = re.sub(r"['\u2019]", "", name)
    tokens = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())
    return _segment_text("".join(tokens)) or tuple(
        word for token in tokens for word in _segment_text(token) or (token,)
    )


def _find_keywords(name: str) -> set[str]:
    words = set(lemmatize_name(name))
    if not words <= _KEYWORDS:
        mentions_product = words & {"purchase", "order", "product", "item"}
        words -= _AMBIGUOUS_WORDS - {"return"} if mentions_product else _AMBIGUOUS_WORDS
    for phrase, keyword in _PHRASES.items():
        if words.issuperset(phrase):
            words = words.difference(phrase) | {keyword}
    if "checkout" in words and words & _COMPLETIONS:
        words.add("purchase")
    # Segment's name for an addition to the cart.
    return {"cart"} if words == {"product", "add"} else words


@lru_cache(maxsize=4096)
def infer_event_semantics(name: str) -> EventSemantics:
    """Infer the semantics of an event type from its name.

    Args:
        name: An event type.

    Returns:
        Its semantics. An unrecognized name is a plain interaction of weight 1.
    """
    if normalize_name(name) == "stars":
        return EventSemantics(1.0, RATING)
    words = _find_keywords(name)
    if words & _NEGATIONS:
        return EventSemantics(-1.0, DISLIKE) if words & _APPROVALS else EventSemantics(0.0)
    if words & _FAILURES:
        return EventSemantics(0.0)
    if words & _PASSIVE_WORDS:
        return EventSemantics(0.0 if words & _REMOVALS else 1.0)
    if words & {"return", "refund", "chargeback"}:
        action = RETURN if "return" in words else REFUND
        return EventSemantics(0.0) if words & _REMOVALS else EventSemantics(-1.0, action, PURCHASE)
    matches = (
        EventSemantics(weight, action)
        for action, (weight, keywords) in _ACTIONS.items()
        if words.intersection(keywords.split())
    )
    semantics = next(matches, EventSemantics(1.0))
    if not words & _REMOVALS:
        return semantics
    if semantics.action is None and not words <= _KEYWORDS:
        # It removes something other than an opinion or a purchase, as in clear_filter.
        return EventSemantics(0.0)
    undone_action = semantics.action or (PURCHASE if "cancel" in words else "cart")
    return EventSemantics(
        -1.0 if semantics.weight > 0 else 0.0, RETURN if undone_action == PURCHASE else None, undone_action
    )


def is_rating(name: str) -> bool:
    """Return whether the values of events of the type `name` are ratings instead of quantities."""
    return infer_event_semantics(name).action == RATING
