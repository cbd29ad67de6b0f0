"""Measures the blend in one process, with or without base models: test metrics, training time and request time.

python benchmarks/blend_ablations.py DIRECTORY [-k N] [--sources MODEL...]

DIRECTORY is as for blend.py. No services are needed.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from blend_sets import read_benchmark
from edgewise.data import Dataset
from edgewise.models.serialization import serialize_weights
from edgewise.scoring.batch import build_user_query
from edgewise.scoring.scorer import Scorer
from edgewise_workers.trainers import MODELS
from edgewise_workers.trainers.blend import MODEL, BlendSettings
from edgewise_workers.training.procedure import train_model

REQUEST_COUNT = 300


def measure_request_milliseconds(scorer: Scorer, dataset: Dataset) -> float:
    """Return the mean CPU time to find one paper's related papers, or one user's top items."""
    rng = np.random.default_rng(0)
    if len(dataset.citations):
        handle_request = scorer.score_similar_items
        requests = rng.integers(len(dataset.items), size=(REQUEST_COUNT, 1), dtype=np.int32)
    else:
        handle_request = scorer.retrieve_top_items
        user_indices = rng.integers(len(dataset.interactions.users), size=REQUEST_COUNT)
        requests = [build_user_query(dataset, user_index) for user_index in user_indices]
    # The first request fills the scorer's caches.
    handle_request(requests[0])
    start_time = time.process_time()
    for request in requests:
        handle_request(request)
    return 1000 * (time.process_time() - start_time) / REQUEST_COUNT


def main() -> None:
    """Train the base models and the blend, and print the measurements."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("-k", type=int, default=10, help="the cutoff of the ranking metrics")
    parser.add_argument("--sources", nargs="+", default=[], choices=MODEL.base_models, help="the base models")
    arguments = parser.parse_args()
    dataset, evaluate_scorer = read_benchmark(arguments.directory, arguments.k)
    base_results = {
        name: train_model(MODELS[name], dataset, MODELS[name].settings()) for name in arguments.sources
    }

    start_time = time.process_time()
    fit_result = train_model(MODEL, dataset, BlendSettings(), trained_models=base_results).final_fit
    cpu_seconds = time.process_time() - start_time
    scorer = fit_result.scorer
    megabytes = len(serialize_weights(scorer)) / 1e6
    print(f"Trained in {cpu_seconds:.0f} CPU s; {megabytes:.0f} MB; {fit_result.settings}")
    print(f"{measure_request_milliseconds(scorer, dataset):.1f} ms per request")
    print(*(f"{name} {value:.4f}" for name, value in evaluate_scorer(scorer).items()), sep=", ")


if __name__ == "__main__":
    main()
