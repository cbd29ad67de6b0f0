"""Evaluates DKN and GLORY through the command line and `POST /rank`, without updates after training.

python benchmarks/news.py DIRECTORY [--models MODEL...]

DIRECTORY is in MIND's layout: news.tsv, train/behaviors.tsv, dev/behaviors.tsv and, if there are any,
triples.tsv. Each may be gzipped. Each model is compared, impression by impression, with untrained text
similarity: the cosine of a title's sentence vector to the mean of the history's. Then dev is loaded too,
and the stored clicks are counted against the files.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from edgewise.data import FloatArray
from edgewise.evaluation.impressions import (
    MetricValues,
    build_diversity_embedding,
    compute_impression_metrics,
    score_impressions,
)
from edgewise.evaluation.metrics import compute_confidence_interval
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise.storage.connection import GraphStore
from edgewise.storage.user_queries import unrestricted
from edgewise.text.languages import get_sentence_encoder_name
from edgewise.text.sentence_encoder import encode_texts
from news_logs import Behavior, NewsLog, find_file, read_behaviors, read_log
from stack import Stack, start_temporary_stack

CATALOG = "news"
CLICKS_QUERY = """MATCH (user:User {catalog: $catalog})-[event:INTERACTED]->(item)
WITH user, item ORDER BY event.at IS NOT NULL, event.at, event.seq RETURN user.id, collect(item.id)"""


def compute_text_scores(log: NewsLog) -> FloatArray:
    """Score each held-out item by the cosine of its title embedding to the mean of the history's."""
    item_indices = np.unique(np.concatenate([log.dev.item_indices, *log.histories]))
    titles = encode_texts(
        get_sentence_encoder_name(log.train.language),
        [log.train.documents[index].title for index in item_indices],
    )
    vectors = np.zeros((len(log.train.items), titles.shape[1]), np.float32)
    vectors[item_indices] = titles
    return score_impressions(VectorScorer(vectors), log.histories, log.dev)


def request_scores(stack: Stack, log: NewsLog, model: str) -> tuple[FloatArray, list[float]]:
    """Return the score of each held-out item, and the latency of each request in seconds."""
    item_ids = log.train.items.ids
    scores = []
    latencies = []
    for history, candidate_indices in zip(
        log.histories, np.split(log.dev.item_indices, log.dev.offsets[1:-1]), strict=True
    ):
        candidate_ids = [item_ids[index] for index in candidate_indices]
        body = {"history": [item_ids[index] for index in history], "items": candidate_ids, "model": model}
        start = time.perf_counter()
        response = stack.http.post(f"{CATALOG}/rank", json=body).json()
        latencies.append(time.perf_counter() - start)
        # Score by rank, so that the API's handling of ties and unknown items is evaluated too.
        rank_by_id = {item["id"]: rank for rank, item in enumerate(response["items"])}
        scores += [-rank_by_id.get(item_id, len(candidate_ids)) for item_id in candidate_ids]
    return np.array(scores, np.float32), latencies


def audit_clicks(stack: Stack, behaviors: list[Behavior]) -> str:
    """Compare the stored clicks with the files: each user's history, plus the later clicks."""
    expected_counts = defaultdict(Counter)
    first_histories = {}
    clicks = set()
    for behavior in behaviors:
        first_histories.setdefault(behavior.user_id, behavior.history_ids)
        expected_counts[behavior.user_id] |= Counter(behavior.history_ids)
        expected_counts[behavior.user_id].update(
            item_id
            for item_id in behavior.clicked_ids
            if (behavior.user_id, behavior.timestamp, item_id) not in clicks
        )
        clicks.update((behavior.user_id, behavior.timestamp, item_id) for item_id in behavior.clicked_ids)
    with GraphStore(stack.settings) as store:
        stored = dict(unrestricted.run_unrestricted_query(store, CLICKS_QUERY, {"catalog": CATALOG})[1])
    miscounted = sum(Counter(stored.get(user, ())) != counts for user, counts in expected_counts.items())
    disordered = sum(
        stored.get(user, [])[: len(history)] != history for user, history in first_histories.items()
    )
    repeat_count = sum(len(history) - len(set(history)) for history in first_histories.values())
    stored_total = sum(map(len, stored.values()))
    expected_total = sum(counts.total() for counts in expected_counts.values())
    return (
        f"{stored_total} clicks stored, {expected_total} in "
        f"the files, with {repeat_count} repeated clicks in histories; "
        f"of {len(expected_counts)} users, {miscounted} are "
        f"miscounted and {disordered} out of order"
    )


def format_row(name: str, metrics: dict[str, MetricValues]) -> str:
    """Format each metric's mean and confidence half-width, in percent."""
    cells = (
        "{} {:.1f} ±{:.1f}".format(key, *compute_confidence_interval(100 * values))
        for key, values in metrics.items()
    )
    return f"{name:6} {'  '.join(cells)}"


def main() -> None:
    """Evaluate the models that the command-line arguments select."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--models", nargs="*", default=["dkn", "glory"])
    options = parser.parse_args()
    directory = options.directory
    log = read_log(directory)
    embedding = build_diversity_embedding(log.train.documents, log.train.language)
    text_metrics = compute_impression_metrics(compute_text_scores(log), log.dev, embedding)
    print(format_row("text", text_metrics), flush=True)
    with start_temporary_stack() as stack:
        paths = find_file(directory, "news.tsv"), find_file(directory / "train", "behaviors.tsv")
        seconds = stack.time_command("load", CATALOG, "mind", *paths)
        if triples := find_file(directory, "triples.tsv"):
            seconds += stack.time_command("load", CATALOG, "triples", triples)
        behaviors = read_behaviors(directory / "train")
        print(f"load   {seconds:.0f} s; {audit_clicks(stack, behaviors)}", flush=True)
        for model in options.models:
            seconds = stack.time_command("train", CATALOG, model)
            scores, latencies = request_scores(stack, log, model)
            metrics = compute_impression_metrics(scores, log.dev, embedding)
            gain, half_width = compute_confidence_interval(100 * (metrics["auc"] - text_metrics["auc"]))
            median, p99 = 1000 * np.percentile(latencies, [50, 99])
            print(format_row(model, metrics))
            print(f"{'':6} AUC over text {gain:+.1f} ±{half_width:.1f}; trained in {seconds:.0f} s; ", end="")
            print(f"/rank p50 {median:.1f} ms, p99 {p99:.1f} ms", flush=True)
        seconds = stack.time_command("load", CATALOG, "mind", find_file(directory / "dev", "behaviors.tsv"))
        print(f"dev    {seconds:.0f} s; {audit_clicks(stack, behaviors + read_behaviors(directory / 'dev'))}")


if __name__ == "__main__":
    main()
