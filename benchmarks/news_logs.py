"""Reads a directory in MIND's layout into arrays, with titles, first categories and title entities only."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewise.data import (
    Dataset,
    Document,
    Impressions,
    IndexArray,
    Interactions,
    KnowledgeGraph,
    Mention,
    Vocabulary,
)
from edgewise.text.languages import detect_language


class NewsLog(NamedTuple):
    """A news log, split as its files are.

    Attributes:
        train: The catalog and the training behaviors.
        histories: The click history of each impression in `dev`.
        dev: The held-out impressions.
    """

    train: Dataset
    histories: list[IndexArray]
    dev: Impressions


class Behavior(NamedTuple):
    """One line of behaviors.tsv."""

    timestamp: float
    user_id: str
    history_ids: list[str]
    shown_ids: list[str]
    clicked_ids: list[str]


def find_file(directory: Path, name: str) -> Path | None:
    """Return the file whose name starts with `name`, which includes a gzipped one."""
    return next(directory.glob(f"{name}*"), None)


def read_log(directory: Path) -> NewsLog:
    """Read news.tsv, train/behaviors.tsv, dev/behaviors.tsv and, if present, triples.tsv."""
    articles = sorted(_read_tsv(directory, "news.tsv"))
    items = Vocabulary([fields[0] for fields in articles])
    documents = [
        Document(fields[3], categories=[fields[1]], mentions=_parse_mentions(fields[6]))
        for fields in articles
    ]
    train_behaviors = read_behaviors(directory / "train")
    dev_behaviors = read_behaviors(directory / "dev")
    interactions = _build_interactions(train_behaviors, items)
    train_records = [
        (
            behavior.timestamp,
            interactions.users.index_by_id[behavior.user_id],
            behavior.shown_ids,
            behavior.clicked_ids,
        )
        for behavior in train_behaviors
    ]
    dataset = Dataset(
        items,
        np.ones(len(items), bool),
        interactions,
        documents=documents,
        language=detect_language([document.title for document in documents[:500]]) or "en",
        knowledge=_read_knowledge_graph(directory, documents),
        impressions=Impressions.from_records(train_records, items),
    )
    dev_records = [
        (behavior.timestamp, 0, behavior.shown_ids, behavior.clicked_ids) for behavior in dev_behaviors
    ]
    histories = [items.get_indices(behavior.history_ids) for behavior in dev_behaviors]
    return NewsLog(dataset, histories, Impressions.from_records(dev_records, items))


def read_behaviors(directory: Path) -> list[Behavior]:
    """Read behaviors.tsv, in order of time."""
    behaviors = []
    for _, user_id, time_text, history, impression in _read_tsv(directory, "behaviors.tsv"):
        timestamp = datetime.strptime(time_text, "%m/%d/%Y %I:%M:%S %p").replace(tzinfo=UTC).timestamp()
        labels = dict(entry.rsplit("-", 1) for entry in impression.split())
        clicked_ids = [item_id for item_id, label in labels.items() if label == "1"]
        behaviors.append(Behavior(timestamp, user_id, history.split(), list(labels), clicked_ids))
    return sorted(behaviors)


def _read_tsv(directory: Path, name: str) -> list[list[str]]:
    if (path := find_file(directory, name)) is None:
        raise SystemExit(f"The directory {directory} has no {name}.")
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [line.decode().split("\t") for line in data.splitlines()]


def _parse_mentions(field: str) -> list[Mention]:
    return [Mention(entity["WikidataId"], entity["SurfaceForms"]) for entity in json.loads(field or "[]")]


def _build_interactions(behaviors: list[Behavior], items: Vocabulary) -> Interactions:
    """Return each user's first history, without timestamps, followed by their clicks."""
    events_by_user: dict[str, list[tuple[int, float]]] = {}
    for behavior in behaviors:
        if behavior.user_id not in events_by_user:
            events_by_user[behavior.user_id] = [
                (index, np.nan) for index in items.get_indices(behavior.history_ids)
            ]
        events_by_user[behavior.user_id] += [
            (index, behavior.timestamp) for index in items.get_indices(behavior.clicked_ids)
        ]
    users = Vocabulary(sorted(events_by_user))
    events = [(index, *event) for index, user_id in enumerate(users.ids) for event in events_by_user[user_id]]
    user_indices, item_indices, timestamps = np.array(events).T
    weights = np.ones(len(events), np.float32)
    return Interactions(
        users, user_indices.astype(np.int32), item_indices.astype(np.int32), weights, timestamps
    )


def _read_knowledge_graph(directory: Path, documents: list[Document]) -> KnowledgeGraph:
    triples = _read_tsv(directory, "triples.tsv")[1:] if find_file(directory, "triples.tsv") else []
    head_ids, relation_ids, tail_ids = ([triple[column] for triple in triples] for column in range(3))
    mentioned_ids = {mention.entity for document in documents for mention in document.mentions}
    entities = Vocabulary(sorted({*head_ids, *tail_ids, *mentioned_ids}))
    relations = Vocabulary(sorted(set(relation_ids)))
    return KnowledgeGraph(
        entities,
        relations,
        entities.get_indices(head_ids),
        relations.get_indices(relation_ids),
        entities.get_indices(tail_ids),
    )
