"""Measures the quality of the default model through the command line and HTTP.

python benchmarks/blend.py DIRECTORY [-k N] [--sources [MODEL...]]

DIRECTORY contains split interactions (train.csv, test.csv), a MovieLens dataset (ratings.csv, movies.csv), papers
(papers.jsonl.gz, train.csv, test.csv, queries.txt) or news in MIND's format (news.tsv, train/, dev/).
"""

import argparse
import gzip
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import voprec_ablations
from blend_peers import evaluate_baselines
from blend_sets import (
    DatasetKind,
    detect_dataset_kind,
    read_paper_holdout,
    read_ratings,
    read_test_interactions,
    split_ratings,
)
from edgewise.evaluation.impressions import MAX_ACTIVITY_LAG, compute_impression_metrics
from edgewise.evaluation.metrics import compute_ranking_metrics, summarize_metrics
from news_logs import find_file, read_behaviors, read_log
from stack import Stack, start_temporary_stack

CATALOG_NAME = "blend"


def print_ranking_metrics(rankings: dict[str, list[str]], relevant_ids: dict[str, set[str]], k: int) -> None:
    """Print NDCG and recall. Both dicts have query ids as keys and item ids as values."""
    hits = np.zeros((len(relevant_ids), k), bool)
    for row, (query_id, expected_ids) in zip(hits, relevant_ids.items(), strict=True):
        ranking = rankings.get(query_id, [])
        row[: len(ranking)] = [item_id in expected_ids for item_id in ranking]
    relevant_counts = np.array([len(item_ids) for item_ids in relevant_ids.values()])
    metrics = summarize_metrics(compute_ranking_metrics(hits, relevant_counts))
    print(f"blend: NDCG@{k} {metrics['ndcg']:.4f}, Recall@{k} {metrics['recall']:.4f}, on {len(hits)} lists")


def print_latency(route: str, durations_in_seconds: list[float]) -> None:
    """Print the median and the 99th percentile."""
    p50, p99 = 1000 * np.percentile(durations_in_seconds, [50, 99])
    print(f"{route}: p50 {p50:.1f} ms, p99 {p99:.1f} ms")


def evaluate_users(stack: Stack, test_events: pl.DataFrame, k: int, temporary_directory: Path) -> None:
    """Evaluate `edgewise recommend --all`."""
    path = temporary_directory / "recommendations.parquet"
    seconds = stack.time_command("recommend", CATALOG_NAME, "--all", "-k", k, "--output", path)
    print(f"`recommend --all`: {seconds:.0f} s")
    rankings = dict(pl.read_parquet(path).sort("user", "rank").group_by("user").agg("item").iter_rows())
    test_items = test_events.group_by("user").agg("item").iter_rows()
    relevant_ids = {user_id: set(item_ids) for user_id, item_ids in test_items if user_id in rankings}
    print_ranking_metrics(rankings, relevant_ids, k)


def evaluate_papers(stack: Stack, directory: Path, k: int) -> None:
    """Evaluate `/similar` for each query paper."""
    dataset = voprec_ablations.read_graph(directory)
    holdout = read_paper_holdout(directory, dataset)
    item_ids = dataset.items.ids
    rankings = {}
    relevant_ids = {}
    durations = []
    for query_index in holdout.query_indices:
        query_id = item_ids[query_index]
        parameters = {"item": query_id, "exclude_linked": "true", "k": k}
        start_time = time.perf_counter()
        response = stack.http.get(f"{CATALOG_NAME}/similar", params=parameters).json()
        durations.append(time.perf_counter() - start_time)
        rankings[query_id] = [item["id"] for item in response["items"]]
        relevant_ids[query_id] = {item_ids[index] for index in holdout.relevant[[query_index]].indices}
    print_ranking_metrics(rankings, relevant_ids, k)
    print_latency("/similar", durations)


def evaluate_news(stack: Stack, directory: Path) -> None:
    """Evaluate `/rank` live: each impression is ranked and then recorded."""
    news_log = read_log(directory)
    shown_lists = np.split(news_log.dev.item_indices, news_log.dev.offsets[1:-1])
    behaviors = read_behaviors(directory / "dev")
    scores = []
    durations = []
    for impression_count, (behavior, item_indices) in enumerate(zip(behaviors, shown_lists, strict=True), 1):
        item_ids = [news_log.train.items.ids[index] for index in item_indices]
        user_fields = {
            "user": behavior.user_id,
            "at": datetime.fromtimestamp(behavior.timestamp, UTC).isoformat(),
        }
        request = user_fields | {"history": behavior.history_ids, "items": item_ids}
        start_time = time.perf_counter()
        response = stack.http.post(f"{CATALOG_NAME}/rank", json=request).json()
        durations.append(time.perf_counter() - start_time)
        rank_by_id = {item["id"]: rank for rank, item in enumerate(response["items"])}
        scores += [-rank_by_id.get(item_id, len(item_ids)) for item_id in item_ids]

        impression = user_fields | {"shown": behavior.shown_ids, "clicked": behavior.clicked_ids}
        parameters = {"wait": "true"} if impression_count % MAX_ACTIVITY_LAG == 0 else {}
        stack.http.post(f"{CATALOG_NAME}/impressions", json={"impressions": [impression]}, params=parameters)
    metrics = summarize_metrics(compute_impression_metrics(np.array(scores, np.float32), news_log.dev))
    print(f"blend: live AUC {100 * metrics['auc']:.1f} ±{100 * metrics['auc_margin']:.1f}")
    print_latency("/rank", durations)


def write_title_only_news(directory: Path, output_directory: Path) -> Path:
    """Copy news.tsv without subcategories, abstracts and their entities, which leak the dev day in mind-sample."""
    input_path = find_file(directory, "news.tsv")
    assert input_path
    data = gzip.decompress(input_path.read_bytes()) if input_path.suffix == ".gz" else input_path.read_bytes()
    lines = []
    for line in data.splitlines():
        news_id, category, _, title, _, _, title_entities, *_ = line.split(b"\t")
        lines.append(b"\t".join([news_id, category, b"", title, b"", b"", title_entities, b"[]\n"]))
    output_path = output_directory / "news.tsv"
    output_path.write_bytes(b"".join(lines))
    return output_path


def prepare_loads(kind: DatasetKind, directory: Path, temporary_directory: Path) -> list[tuple[object, ...]]:
    """Write any derived input files, and return the arguments of each `edgewise load`."""
    match kind:
        case "interactions":
            return [("interactions", find_file(directory, "train.csv"))]
        case "papers":
            return [
                ("papers", find_file(directory, "papers.jsonl")),
                ("citations", find_file(directory, "train.csv")),
            ]
        case "news":
            news_path = write_title_only_news(directory, temporary_directory)
            triple_loads = [("triples", path) for path in directory.glob("triples.tsv*")]
            return [("mind", news_path, find_file(directory / "train", "behaviors.tsv")), *triple_loads]
        case "ratings":
            train_ratings, _ = split_ratings(read_ratings(directory))
            train_ratings.rename({"user": "userId", "item": "movieId"}).write_csv(
                temporary_directory / "ratings.csv"
            )
            shutil.copy(directory / "movies.csv", temporary_directory)
            return [("movielens", temporary_directory)]


def main() -> None:
    """Load, train and evaluate on a temporary stack."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("-k", type=int, default=10, help="the cutoff of the ranking metrics")
    parser.add_argument(
        "--sources", nargs="*", metavar="MODEL", help="train only these models, then the blend"
    )
    arguments = parser.parse_args()
    directory = arguments.directory
    kind = detect_dataset_kind(directory)
    train_calls = [[]] if arguments.sources is None else [[model] for model in [*arguments.sources, "blend"]]
    with start_temporary_stack() as stack, TemporaryDirectory() as directory_name:
        temporary_directory = Path(directory_name)
        loads = prepare_loads(kind, directory, temporary_directory)
        seconds = sum(stack.time_command("load", CATALOG_NAME, *load_arguments) for load_arguments in loads)
        print(f"`load`: {seconds:.0f} s", flush=True)
        for model_names in train_calls:
            seconds = stack.time_command("train", CATALOG_NAME, *model_names)
            print(f"`train` {' '.join(model_names)}: {seconds:.0f} s", flush=True)
        match kind:
            case "papers":
                evaluate_papers(stack, directory, arguments.k)
            case "news":
                evaluate_news(stack, directory)
            case "interactions":
                evaluate_users(stack, read_test_interactions(directory), arguments.k, temporary_directory)
            case "ratings":
                _, test_ratings = split_ratings(read_ratings(directory))
                evaluate_users(stack, test_ratings, arguments.k, temporary_directory)
    if kind == "ratings":
        print(*evaluate_baselines(directory, arguments.k), sep="\n")


if __name__ == "__main__":
    main()
