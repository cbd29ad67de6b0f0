"""A synthetic data set in which events, citations, text and entities all cluster by topic."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

START_TIME = datetime(2024, 3, 1, tzinfo=UTC)
TOPIC_PHRASES = {
    "sport": ["football striker", "league match", "penalty kick", "goal keeper", "cup final", "home crowd"],
    "finance": [
        "interest rate",
        "central bank",
        "stock market",
        "bond yield",
        "credit risk",
        "trade deficit",
    ],
    "biology": ["protein folding", "gene expression", "cell membrane", "enzyme activity", "amino acid"],
}
TOPIC_COUNT = len(TOPIC_PHRASES)
ENTITY_COUNT = 18


@dataclass(frozen=True)
class Dataset:
    """Records with the field names of the HTTP API. Times are `datetime` objects."""

    items: list[dict]
    events: list[dict]
    impressions: list[dict]
    citations: list[tuple[str, str]]
    triples: list[tuple[str, str, str]]


def create_dataset(item_count=48, user_count=45):
    """Return a deterministic data set. Item n, user n and entity n belong to topic n % TOPIC_COUNT."""
    rng = random.Random(0)

    def sample_item_ids(topic, count):
        indices = rng.sample(range(topic % TOPIC_COUNT, item_count, TOPIC_COUNT), count)
        return [f"i{index:02}" for index in indices]

    items = [create_item(index, rng) for index in range(item_count)]
    events = []
    impressions = []
    for user in range(user_count):
        for item_id in sample_item_ids(user, 7):
            time = START_TIME + timedelta(minutes=rng.randrange(3 * 24 * 60), seconds=user)
            common = {"user": f"u{user:02}", "at": time}
            shown = [item_id, *sample_item_ids(user + 1, 2), *sample_item_ids(user + 2, 2)]
            rng.shuffle(shown)
            events.append(common | {"item": item_id})
            impressions.append(common | {"shown": shown, "clicked": [item_id]})
    citations = [
        (item["id"], target)
        for index, item in enumerate(items)
        for target in sample_item_ids(index, 5)
        if target != item["id"]
    ]
    triples = [
        (f"e{index:02}", relation, f"e{(index + distance * TOPIC_COUNT) % ENTITY_COUNT:02}")
        for index in range(ENTITY_COUNT)
        for distance, relation in enumerate(["precedes", "contains"], 1)
    ]
    return Dataset(items, events, impressions, citations, triples)


def create_item(index, rng):
    topic = list(TOPIC_PHRASES)[index % TOPIC_COUNT]
    phrases = rng.sample(TOPIC_PHRASES[topic], 4)
    return {
        "id": f"i{index:02}",
        "title": f"The {phrases[0]} and the {phrases[1]} in round {index}",
        "text": f"We report on the {phrases[2]}. It depends on the {phrases[3]}.",
        "authors": [f"Author {index % 9}"],
        "categories": [topic],
        "entities": [{"id": f"e{index % ENTITY_COUNT:02}", "surfaces": [phrases[0]]}],
        "published_at": START_TIME - timedelta(hours=rng.randrange(1, 20_000)),
    }
