"""Reads the datasets of the blend's benchmarks, each with its evaluation protocol."""

import gzip
import json
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

import bigi_ablations
import voprec_ablations
from edgewise.data import Dataset, Document, Interactions, Vocabulary, build_binary_matrix
from edgewise.evaluation.full_ranking import Holdout, evaluate_holdout
from edgewise.evaluation.impressions import (
    compute_impression_metrics,
    extract_activity,
    score_impressions_live,
)
from edgewise.evaluation.metrics import summarize_metrics
from edgewise.scoring.batch import BatchScorer, EdgeKind
from edgewise.scoring.scorer import Scorer, UserQuery
from news_logs import read_behaviors, read_log

type DatasetKind = Literal["ratings", "papers", "news", "interactions"]

#: A lower rating is a dislike. At this rating, an event has the weight of a click.
NEUTRAL_RATING = 2.5
SECONDS_PER_YEAR = 365.25 * 86_400
#: The file that identifies each kind of dataset, in the order of precedence.
KIND_BY_FILE_NAME: dict[str, DatasetKind] = {
    "ratings.csv": "ratings",
    "papers.jsonl": "papers",
    "news.tsv": "news",
    "train.csv": "interactions",
}


class Benchmark(NamedTuple):
    """A training dataset, and a function that returns a scorer's test metrics."""

    train: Dataset
    evaluate: Callable[[Scorer], dict[str, float]]


def detect_dataset_kind(directory: Path) -> DatasetKind:
    """Return the kind of dataset in `directory`, or exit if it contains none."""
    for file_name, kind in KIND_BY_FILE_NAME.items():
        if any(directory.glob(f"{file_name}*")):
            return kind
    raise SystemExit(f"Directory {directory} contains none of these files: {', '.join(KIND_BY_FILE_NAME)}.")


def read_benchmark(directory: Path, k: int) -> Benchmark:
    """Read the dataset in `directory`. `k` is the cutoff of the full-ranking metrics."""
    match detect_dataset_kind(directory):
        case "ratings":
            train_ratings, test_ratings = split_ratings(read_ratings(directory))
            dataset = build_rating_dataset(directory, train_ratings)
            return _create_ranking_benchmark(dataset, "interactions", build_holdout(dataset, test_ratings), k)
        case "papers":
            dataset = _read_paper_dataset(directory)
            return _create_ranking_benchmark(dataset, "citations", read_paper_holdout(directory, dataset), k)
        case "news":
            return _read_news_benchmark(directory)
        case "interactions":
            dataset = bigi_ablations.read_training_dataset(directory)
            holdout = build_holdout(dataset, read_test_interactions(directory))
            return _create_ranking_benchmark(dataset, "interactions", holdout, k)


def read_test_interactions(directory: Path) -> pl.DataFrame:
    """Return the columns `user` and `item` of the test file."""
    return pl.read_csv(next(directory.glob("test.csv*")), infer_schema=False)


def build_holdout(dataset: Dataset, test_events: pl.DataFrame) -> Holdout:
    """Return the holdout of the users of `dataset`. A test item that `dataset` lacks counts as a miss."""
    users = dataset.interactions.users
    test_events = test_events.filter(pl.col("user").is_in(users.ids)).unique(["user", "item"])
    known_events = test_events.filter(pl.col("item").is_in(dataset.items.ids))
    relevant = build_binary_matrix(
        users.get_indices(known_events["user"]),
        dataset.items.get_indices(known_events["item"]),
        dataset.seen_items.shape,
    )
    test_counts = np.bincount(users.get_indices(test_events["user"]), minlength=len(users))
    return Holdout(
        relevant, np.flatnonzero(test_counts).astype(np.int32), test_counts - np.diff(relevant.indptr)
    )


def read_ratings(directory: Path) -> pl.DataFrame:
    """Return MovieLens ratings with the columns `user`, `item`, `rating` and `timestamp`."""
    ratings = pl.read_csv(directory / "ratings.csv", new_columns=["user", "item", "rating", "timestamp"])
    return ratings.cast({"user": pl.String, "item": pl.String})


def split_ratings(ratings: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split off each user's latest 20% of ratings. Ties are shuffled, because the file is sorted by movie id."""
    ratings = ratings.sample(fraction=1, shuffle=True, seed=0).sort("user", "timestamp", maintain_order=True)
    is_training = pl.int_range(pl.len()).over("user") < (0.8 * pl.len().over("user")).ceil()
    return ratings.filter(is_training), ratings.filter(~is_training)


def build_rating_dataset(directory: Path, ratings: pl.DataFrame) -> Dataset:
    """Return `ratings` as a dataset, with the titles, genres and years of the movies in `directory`."""
    movies = pl.read_csv(directory / "movies.csv", infer_schema=False).sort("movieId")
    items = Vocabulary(movies["movieId"].to_list())
    users = Vocabulary(sorted(set(ratings["user"])))
    years = movies["title"].str.extract(r"\((\d{4})\)\s*$").cast(pl.Float64).to_numpy()

    def build_interactions(rows: pl.DataFrame) -> Interactions:
        return Interactions(
            users,
            users.get_indices(rows["user"]),
            items.get_indices(rows["item"]),
            (rows["rating"] / NEUTRAL_RATING).to_numpy().astype(np.float32),
            rows["timestamp"].to_numpy().astype(np.float64),
        )

    is_liked = pl.col("rating") >= NEUTRAL_RATING
    return Dataset(
        items,
        np.ones(len(items), bool),
        build_interactions(ratings.filter(is_liked)),
        documents=[Document(title, categories=genres.split("|")) for _, title, genres in movies.iter_rows()],
        dislikes=build_interactions(ratings.filter(~is_liked)),
        publication_times=(years - 1970) * SECONDS_PER_YEAR,
    )


def read_paper_holdout(directory: Path, dataset: Dataset) -> Holdout:
    """Return the test citations, in both directions, of the query papers."""
    test_citations = voprec_ablations.read_citations(directory, "test", dataset.items)
    query_ids = (directory / "queries.txt").read_text().split()
    return Holdout(
        replace(dataset, citations=test_citations).citation_adjacency, dataset.items.get_indices(query_ids)
    )


def _create_ranking_benchmark(dataset: Dataset, edge_kind: EdgeKind, holdout: Holdout, k: int) -> Benchmark:
    def evaluate_scorer(scorer: Scorer) -> dict[str, float]:
        return evaluate_holdout(BatchScorer(scorer, dataset, edge_kind), holdout, k, ranking_only=True)

    return Benchmark(dataset, evaluate_scorer)


def _read_paper_dataset(directory: Path) -> Dataset:
    dataset = voprec_ablations.read_graph(directory)
    with gzip.open(directory / "papers.jsonl.gz") as lines:
        year_by_id = {paper["id"]: paper.get("year") for paper in map(json.loads, lines)}
    years = [year_by_id[item_id] for item_id in dataset.items.ids]
    timestamps = [datetime(int(year), 1, 1, tzinfo=UTC).timestamp() if year else np.nan for year in years]
    return replace(dataset, publication_times=np.array(timestamps))


def _read_news_benchmark(directory: Path) -> Benchmark:
    """Evaluate live: a user's history is their stored events plus the items that only the impression lists."""
    dataset, histories, impressions = read_log(directory)
    events = dataset.interactions
    stored_events = {}
    for user_index, user_id in enumerate(events.users.ids):
        user_slice = events.get_user_slice(user_index)
        stored_events[user_id] = events.item_indices[user_slice], events.times[user_slice]

    queries = []
    behaviors = read_behaviors(directory / "dev")
    for behavior, history in zip(behaviors, histories, strict=True):
        item_indices, timestamps = stored_events.get(behavior.user_id, (history[:0], np.empty(0)))
        unrecorded_items = history[~np.isin(history, item_indices)]
        untimed_count = np.isnan(timestamps).sum()
        query = UserQuery(
            np.insert(item_indices, untimed_count, unrecorded_items),
            times=np.insert(timestamps, untimed_count, np.full(len(unrecorded_items), np.nan)),
            timestamp=behavior.timestamp,
        )
        queries.append(query)
        clicked_items = dataset.items.get_indices(behavior.clicked_ids)
        click_times = np.full(len(clicked_items), behavior.timestamp)
        stored_events[behavior.user_id] = np.r_[item_indices, clicked_items], np.r_[timestamps, click_times]

    # Activity has a daily limit per user, so the impressions need user indices.
    _, user_indices = np.unique([behavior.user_id for behavior in behaviors], return_inverse=True)
    impressions = replace(impressions, user_indices=user_indices)
    click_impressions = impressions.group_indices[impressions.clicked]
    clicks = Interactions(
        user_indices=user_indices[click_impressions],
        item_indices=impressions.item_indices[impressions.clicked],
        times=impressions.times[click_impressions],
    )
    activity = extract_activity(replace(dataset, interactions=clicks, impressions=impressions))

    def evaluate_scorer(scorer: Scorer) -> dict[str, float]:
        scores = score_impressions_live(scorer, queries, impressions, activity)
        return summarize_metrics(compute_impression_metrics(scores, impressions))

    return Benchmark(dataset, evaluate_scorer)
