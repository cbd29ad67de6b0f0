"""Measures BiGI's quality through the CLI, and its training CPU time relative to implicit's ALS.

python benchmarks/bigi.py DIRECTORY [-k N] [--set KEY=VALUE]...

DIRECTORY contains train.csv and test.csv (either may be gzipped), with the columns user and item.
"""

import argparse
import json
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from bigi_ablations import read_training_dataset
from edgewise.data import Dataset
from edgewise_workers.trainers.bigi import MODEL, BigiSettings
from edgewise_workers.training.procedure import train_model
from stack import start_temporary_stack


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the process CPU time of one call."""
    start = time.process_time()
    function()
    return time.process_time() - start


def measure_als_seconds(dataset: Dataset) -> float:
    """Return the median CPU time of three ALS fits, on one thread because busy-waiting threads would inflate it."""

    def fit_als() -> None:
        als = AlternatingLeastSquares(factors=32, regularization=30, alpha=3, num_threads=1, random_state=0)
        als.fit(csr_matrix(dataset.user_items), show_progress=False)

    with threadpool_limits(1):
        return statistics.median(measure_cpu_seconds(fit_als) for _ in range(3))


def report_training_cost(dataset: Dataset, overrides: list[str]) -> None:
    """Print the time and peak memory of in-process training. `overrides` are KEY=VALUE settings."""
    settings = BigiSettings(**dict(override.split("=", 1) for override in overrides))
    als_seconds = measure_als_seconds(dataset)
    start = time.perf_counter()
    cpu_seconds = measure_cpu_seconds(lambda: train_model(MODEL, dataset, settings))
    wall_seconds = time.perf_counter() - start
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        "Importing torch, split, fit, evaluation and refit: "
        f"{wall_seconds:.1f} s, {cpu_seconds:.1f} CPU s, {peak_gigabytes:.2f} GB"
    )
    print(f"implicit ALS: {als_seconds:.2f} CPU s. BiGI takes {cpu_seconds / als_seconds:.0f} times that")


def report_cli_quality(directory: Path, k: int, overrides: list[str]) -> None:
    """Load, train and evaluate on a temporary stack, and print the test metrics at `k`."""
    train_path = next(directory.glob("train.csv*"))
    test_path = next(directory.glob("test.csv*"))
    with start_temporary_stack() as stack:
        stack.run("load", "log", "interactions", train_path)
        seconds = stack.time_command("train", "log", "bigi", *(f"--set={override}" for override in overrides))
        output = stack.run("evaluate", "log", "--test", test_path, "-k", k, "--json")
    print(f"`edgewise train`, including Neo4j reads and writes: {seconds:.1f} s")
    for metrics in json.loads(output):
        print(
            f"{metrics['model']}: NDCG@{k} {metrics['ndcg']:.4f}, Recall@{k} {metrics['recall']:.4f}, "
            f"AUC-ROC {metrics['auc_roc']:.3f}, AUC-PR {metrics['auc_pr']:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("-k", type=int, default=10, help="the cutoff of the ranking metrics")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    report_training_cost(read_training_dataset(arguments.directory), arguments.set)
    report_cli_quality(arguments.directory, arguments.k, arguments.set)
