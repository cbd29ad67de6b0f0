"""Synthetic news data sets in which each user prefers one topic, which either words or entities identify."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Literal

import numpy as np

from edgewise.data import Dataset, Document, Impressions, Interactions, KnowledgeGraph, Mention, Vocabulary
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import TrainingResult, train_model
from edgewise_workers.training.protocol import TrainingContext
from edgewise_workers.training.splits.impressions import split_impressions

TOPIC_COUNT = 4
ITEM_COUNT = 160
#: Small model settings for short histories. They require no encoder download.
QUICK = {"word_vectors": "random", "history": 8, "sentence_dimension": 16, "word_dimension": 16}

#: (user index, item index, timestamp)
type Event = tuple[int, int, float]
#: (user index, timestamp, indices of the shown items). The first shown item is the clicked one.
type Impression = tuple[int, float, list[int]]


def build_news_dataset(
    documents: Sequence[Document], events: Sequence[Event], impressions: Sequence[Impression] = ()
) -> Dataset:
    """Build a data set with one item per document. The clicks of `impressions` are added to `events`."""
    items = Vocabulary([f"n{index:05}" for index in range(len(documents))])
    clicks = [(user_index, shown[0], timestamp) for user_index, timestamp, shown in impressions]
    sorted_events = sorted([*events, *clicks], key=lambda event: (event[0], np.nan_to_num(event[2], nan=-1)))
    user_indices, item_indices, timestamps = np.array(sorted_events).T
    interactions = Interactions(
        Vocabulary([f"u{index:05}" for index in range(int(user_indices.max()) + 1)]),
        user_indices.astype(np.int32),
        item_indices.astype(np.int32),
        np.ones(len(item_indices), np.float32),
        timestamps.copy(),
    )
    impression_records = [
        (timestamp, user_index, [items.ids[index] for index in shown], [items.ids[shown[0]]])
        for user_index, timestamp, shown in impressions
    ]
    entities = Vocabulary(sorted({mention.entity for document in documents for mention in document.mentions}))
    return Dataset(
        items,
        np.ones(len(items), bool),
        interactions,
        documents=documents,
        knowledge=KnowledgeGraph(entities),
        impressions=Impressions.from_records(sorted(impression_records), items),
    )


def generate_article(topic: int, signal: Literal["words", "entities"], rng: np.random.Generator) -> Document:
    """Generate an article whose topic is identified only by its title words or only by its entities."""
    if signal == "words":
        return Document(" ".join(f"topic{topic}word{word}" for word in rng.integers(6, size=3)))
    return Document("somebody speaks", mentions=[Mention(f"Q{topic}{rng.integers(3)}", ["Somebody"])])


def generate_topical_dataset(
    signal: Literal["words", "entities"], user_count: int = 600, fresh: bool = False
) -> Dataset:
    """Generate users with three clicks without timestamps and one impression each.

    The topic of a user or item is its index modulo `TOPIC_COUNT`.

    Args:
        signal: What identifies an article's topic.
        user_count: The number of users.
        fresh: Whether each item occurs only once, so that counts and transitions carry no signal.
    """
    rng = np.random.default_rng(0)
    item_counters = [count() for _ in range(TOPIC_COUNT)]

    def sample_item(topic: int) -> int:
        topic %= TOPIC_COUNT
        index_in_topic = next(item_counters[topic]) if fresh else int(rng.integers(ITEM_COUNT // TOPIC_COUNT))
        return index_in_topic * TOPIC_COUNT + topic

    user_indices = range(user_count)
    events = [(user_index, sample_item(user_index), np.nan) for user_index in user_indices for _ in range(3)]
    impressions = [
        (user_index, 60.0 * user_index, [sample_item(user_index + offset) for offset in range(TOPIC_COUNT)])
        for user_index in user_indices
    ]
    item_count = max(map(next, item_counters)) * TOPIC_COUNT if fresh else ITEM_COUNT
    documents = [generate_article(index % TOPIC_COUNT, signal, rng) for index in range(item_count)]
    return build_news_dataset(documents, events, impressions)


def generate_varied_dataset() -> Dataset:
    """Generate titles of 0 to 9 words, with and without entities. The entities have vectors and neighbors."""
    rng = np.random.default_rng(1)
    documents = [Document()]
    for index in range(1, ITEM_COUNT):
        words = [f"word{word}" for word in rng.integers(40, size=1 + index % 9)]
        surface_forms = {f"Q{rng.integers(20):02}": [word] for word in words[: index % 4]}
        mentions = [Mention(*pair) for pair in surface_forms.items()]
        documents.append(Document(" ".join(words), categories=[f"desk{index % 3}"], mentions=mentions))
    dataset = replace(generate_topical_dataset("words", 60), documents=documents)
    heads = np.arange(19, dtype=np.int32)
    entities = Vocabulary([f"Q{index:02}" for index in range(20)])
    vectors = rng.normal(size=(20, 12)).astype(np.float32)
    return replace(
        dataset, knowledge=KnowledgeGraph(entities, Vocabulary(["P"]), heads, heads * 0, heads + 1, vectors)
    )


def build_settings(model: str, **overrides: Any) -> Any:
    return MODELS[model].settings.model_validate((QUICK if "preset" not in overrides else {}) | overrides)


def fit_scorer(model: str, dataset: Dataset, **overrides: Any) -> Any:
    """Return the model's scorer after one epoch, unless `overrides` sets `epochs`."""
    return (
        MODELS[model]
        .fit(dataset, build_settings(model, **{"epochs": 1} | overrides), TrainingContext())
        .scorer
    )


def train_news_model(model: str, dataset: Dataset, **overrides: Any) -> TrainingResult:
    return train_model(MODELS[model], dataset, build_settings(model, **overrides))


def compute_held_out_auc(model: str, dataset: Dataset, **overrides: Any) -> float:
    """Return the test AUC that a training job would report, skipping its refit and baseline."""
    split = split_impressions(dataset, 0)
    return split.evaluate_test(
        MODELS[model].fit(split.train, build_settings(model, **overrides), TrainingContext())
    )["auc"]
