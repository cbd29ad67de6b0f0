"""Measures VOPRec's quality through the command line and HTTP, and its training time beside PecanPy's.

python benchmarks/voprec.py DIRECTORY [--pecanpy PATH] [--set KEY=VALUE]...

DIRECTORY holds papers.jsonl.gz, queries.txt, and train.csv and test.csv (either may be gzipped).
PecanPy needs an environment of its own: `pip install pecanpy 'numpy<2'`.
"""

import argparse
import resource
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edgewise.data import Dataset
from edgewise.evaluation.metrics import compute_ranking_metrics
from edgewise_workers.trainers.voprec import MODEL, VoprecSettings
from edgewise_workers.training.procedure import train_model
from stack import start_temporary_stack
from voprec_ablations import read_citation_dataset, read_citations

K = 10


def evaluate_served_model(directory: Path, dataset: Dataset, overrides: list[str]) -> None:
    """Train on a temporary stack, and print the NDCG of `GET /similar` on the test citations."""
    queries = (directory / "queries.txt").read_text().split()
    relevant = replace(dataset, citations=read_citations(directory, "test", dataset.items)).citation_adjacency
    relevant = relevant[dataset.items.get_indices(queries)]
    hits = np.zeros((len(queries), K), bool)
    with start_temporary_stack() as stack:
        stack.run("load", "papers", "papers", directory / "papers.jsonl.gz")
        stack.run("load", "papers", "citations", next(directory.glob("train.csv*")))
        seconds = stack.time_command(
            "train", "papers", "voprec", *(f"--set={override}" for override in overrides)
        )
        for query_index, query in enumerate(queries):
            parameters = {"item": query, "model": "voprec", "exclude_linked": "true", "k": K}
            items = stack.http.get("papers/similar", params=parameters).json()["items"]
            result_indices = dataset.items.get_indices(item["id"] for item in items)
            hits[query_index, : len(result_indices)] = np.isin(
                result_indices, relevant[[query_index]].indices
            )
    ndcg = compute_ranking_metrics(hits, np.diff(relevant.indptr))["ndcg"].mean()
    print(f"NDCG@{K} {ndcg:.3f} on {len(queries)} queries")
    print(f"`edgewise train`, with reading from and writing to Neo4j: {seconds:.1f} s")


def time_voprec(dataset: Dataset, overrides: list[str]) -> float:
    """Train in this process, print the resources used, and return the wall time in seconds."""
    settings = VoprecSettings(**dict(override.split("=", 1) for override in overrides))
    start = time.perf_counter()
    cpu_start = time.process_time()
    train_model(MODEL, dataset, settings)
    seconds = time.perf_counter() - start
    cpu_seconds = time.process_time() - cpu_start
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"VOPRec's split, trials, evaluation and refit: "
        f"{seconds:.1f} s, {cpu_seconds:.1f} CPU s, {peak_gigabytes:.2f} GB"
    )
    return seconds


def time_pecanpy(program: Path, dataset: Dataset) -> float:
    """Return the wall time in seconds of PecanPy's command, which trains with gensim, at its defaults."""
    with TemporaryDirectory() as temporary_directory:
        edges_path = Path(temporary_directory, "citations.edg")
        vectors_path = Path(temporary_directory, "vectors_path.npz")
        np.savetxt(edges_path, np.c_[dataset.citations.sources, dataset.citations.targets], "%d", "\t")
        start = time.perf_counter()
        cpu_start = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        subprocess.run(
            [program, "--input", edges_path, "--output", vectors_path], check=True, stdout=subprocess.DEVNULL
        )
        seconds = time.perf_counter() - start
    cpu_seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - cpu_start
    print(f"PecanPy: {seconds:.1f} s, {cpu_seconds:.1f} CPU s")
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--pecanpy", type=Path, help="the pecanpy program")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    dataset = read_citation_dataset(arguments.directory)
    voprec_seconds = time_voprec(dataset, arguments.set)
    if arguments.pecanpy:
        print(
            f"VOPRec takes {voprec_seconds / time_pecanpy(arguments.pecanpy, dataset):.2f} of PecanPy's time"
        )
    evaluate_served_model(arguments.directory, dataset, arguments.set)
