"""Synthetic news in MIND format, with users who each prefer two categories, and a matching knowledge graph."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise, product
from typing import NamedTuple

#: The comma-separated entity names and predicates from which each category's titles are built.
_CATEGORIES = {
    "sport": (
        "Harbour Rovers, Northgate United, Millbrook Town, Eastfield Athletic",
        "win the cup final, sign a new striker, lose the derby, sack their coach, top the league",
    ),
    "business": (
        "Copperline Bank, Halden Works, Brightwater Energy, Tern Air",
        "reports record profit, cuts 300 jobs, buys a rival, shares fall sharply, opens talks with lenders",
    ),
    "weather": (
        "Port Vantry, Kestrel Valley, Lake Orrin, Cape Merrow",
        "braces for a storm, has its driest summer, is hit by floods, wakes to snow, gets a heat warning",
    ),
    "culture": (
        "Lantern Theatre, Old Mint Gallery, Riverside Opera, Quayside Festival",
        "unveils its new season, sells out in an hour, wins an arts prize, finds a lost score, turns fifty",
    ),
}
_TITLE_SUFFIXES = ("", " again", " at last")
_USER_COUNT = 150
_IMPRESSIONS_PER_USER = 4


class _Article(NamedTuple):
    category: str
    entity_name: str
    title: str


def _build_entity_id(name: str) -> str:
    return name.lower().replace(" ", "-")


def generate_triples() -> list[dict[str, str]]:
    """Return triples that link each entity to its category and to the next entity of that category."""
    triples = []
    for category, (joined_names, _) in _CATEGORIES.items():
        entity_names = joined_names.split(", ")
        triples += [(name, "covered in", category.title()) for name in entity_names]
        triples += [(head, "linked to", tail) for head, tail in pairwise(entity_names)]
    return [
        {
            "head": _build_entity_id(head),
            "relation": relation,
            "tail": _build_entity_id(tail),
            "head_name": head,
            "tail_name": tail,
        }
        for head, relation, tail in triples
    ]


def generate_mind_files(rng: random.Random) -> dict[str, list[list[str]]]:
    """Return the rows of `news.tsv` and `behaviors.tsv`, by file name."""
    articles = [
        _Article(category, name, f"{name} {predicate}{suffix}")
        for category, (names, predicates) in _CATEGORIES.items()
        for name, predicate, suffix in product(names.split(", "), predicates.split(", "), _TITLE_SUFFIXES)
    ]
    news_rows = []
    for index, (category, name, title) in enumerate(articles):
        entities = json.dumps([{"Label": name, "WikidataId": _build_entity_id(name), "SurfaceForms": [name]}])
        news_rows.append([f"n{index}", category, "", title, "", "", entities, "[]"])
    return {"news.tsv": news_rows, "behaviors.tsv": _generate_behaviors(rng, articles)}


def _generate_behaviors(rng: random.Random, articles: list[_Article]) -> list[list[str]]:
    article_indices = range(len(articles))
    rows: list[list[str]] = []
    for user_id in range(1, _USER_COUNT + 1):
        primary_category, secondary_category = rng.sample(list(_CATEGORIES), 2)
        category_weights = {primary_category: 60, secondary_category: 5}
        article_weights = [category_weights.get(article.category, 1) for article in articles]
        history_indices = dict.fromkeys(rng.choices(article_indices, article_weights, k=8))
        history = " ".join(f"n{index}" for index in history_indices)
        for _ in range(_IMPRESSIONS_PER_USER):
            timestamp = datetime(2024, 3, 13, tzinfo=UTC) + timedelta(seconds=rng.randrange(7 * 86_400))
            shown_indices = rng.sample(article_indices, 8)
            (clicked_index,) = rng.choices(shown_indices, [article_weights[index] for index in shown_indices])
            labeled_items = " ".join(f"n{index}-{int(index == clicked_index)}" for index in shown_indices)
            rows.append(
                [str(len(rows)), str(user_id), f"{timestamp:%m/%d/%Y %I:%M:%S %p}", history, labeled_items]
            )
    return rows
