"""Measures the quality of each `kge` method through the CLI, and TransE's speed relative to PyKEEN's.

python benchmarks/kge.py DIRECTORY [--method M]... [--set KEY=VALUE]... [--direct] [--peer SECONDS]

DIRECTORY contains train.tsv, valid.tsv and test.tsv (any may be gzipped), with the columns head, relation and tail.
Training uses only train.tsv. `--direct` trains in this process, without services, and counts CPU seconds.
`--peer` trains PyKEEN for that many CPU seconds, then measures how long TransE takes to reach each of
its validation MRRs.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from edgewise.data import Dataset, KnowledgeGraph, Vocabulary
from edgewise.evaluation.triples import evaluate_triples
from edgewise.models.kge.translations import Method
from edgewise_workers.trainers.kge import MODEL, KgeSettings
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import TrainingContext
from stack import start_temporary_stack


def find_split_file(directory: Path, name: str) -> Path:
    """Return the path of the file NAME.tsv, which may be gzipped."""
    return next(directory.glob(f"{name}.tsv*"))


def read_triples(path: Path) -> list[tuple[str, str, str]]:
    """Read the distinct (head, relation, tail) rows of a TSV file."""
    table = pl.read_csv(path, separator="\t", infer_schema=False, quote_char=None)
    return table.select("head", "relation", "tail").unique(maintain_order=True).rows()


def build_dataset(triples: list[tuple[str, str, str]]) -> Dataset:
    """Build a dataset that has only a knowledge graph."""
    heads, relations, tails = zip(*triples, strict=True)
    entities = Vocabulary(sorted({*heads, *tails}))
    relation_vocabulary = Vocabulary(sorted(set(relations)))
    knowledge = KnowledgeGraph(
        entities,
        relation_vocabulary,
        entities.get_indices(heads),
        relation_vocabulary.get_indices(relations),
        entities.get_indices(tails),
    )
    return Dataset(Vocabulary([]), np.zeros(0, bool), knowledge=knowledge)


def print_metrics(name: str, metrics: dict[str, float], suffix: str = "") -> None:
    """Print the MRR and the hit rates on one line."""
    hits = ", ".join(f"Hits@{k} {metrics[f'hits{k}']:.3f}" for k in (1, 3, 10))
    print(f"{name}: MRR {metrics['mrr']:.3f}, {hits}{suffix}", flush=True)


def report_in_process_quality(directory: Path, methods: list[str], overrides: list[str]) -> None:
    """Train each method in this process, and print its test metrics and CPU time."""
    dataset = build_dataset(read_triples(find_split_file(directory, "train")))
    test_triples = read_triples(find_split_file(directory, "test"))
    for method in methods:
        settings = KgeSettings(method=method, **dict(override.split("=", 1) for override in overrides))
        start = time.process_time()
        fit_result = (
            MODEL.fit(dataset, settings, TrainingContext())
            if settings.epochs
            else train_model(MODEL, dataset, settings).final_fit
        )
        suffix = f"; {fit_result.settings.epochs} epochs, {time.process_time() - start:.1f} CPU s"
        metrics, baseline_metrics = evaluate_triples(fit_result.scorer, dataset.knowledge, test_triples)
        print_metrics(method, metrics, suffix)
    print_metrics("entity frequency", baseline_metrics)


def report_cli_quality(directory: Path, methods: list[str], overrides: list[str]) -> None:
    """Train each method on a temporary stack, and print its test metrics and wall-clock time."""
    with start_temporary_stack() as stack:
        stack.run("load", "facts", "triples", find_split_file(directory, "train"))
        for method in methods:
            settings = (f"--set={override}" for override in [f"method={method}", *overrides])
            seconds = stack.time_command("train", "facts", "kge", *settings)
            results = json.loads(
                stack.run("evaluate", "facts", "--test", find_split_file(directory, "test"), "--json")
            )
            print_metrics(
                method,
                next(metrics for metrics in results if metrics["model"] == "kge"),
                f"; trained in {seconds:.1f} s",
            )
    print_metrics("entity frequency", next(metrics for metrics in results if metrics["model"] != "kge"))


def measure_learning_curve(directory: Path) -> Iterator[tuple[int, float, float]]:
    """Yield the epoch count, CPU seconds and validation MRR of separate, increasingly long fits."""
    dataset = build_dataset(read_triples(find_split_file(directory, "train")))
    validation_triples = read_triples(find_split_file(directory, "valid"))
    # This warm-up excludes imports and compilation from the timings, as for PyKEEN.
    MODEL.fit(dataset, KgeSettings(epochs=1), TrainingContext())
    for epochs in 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64:
        start = time.process_time()
        scorer = MODEL.fit(dataset, KgeSettings(epochs=epochs), TrainingContext()).scorer
        seconds = time.process_time() - start
        yield epochs, seconds, evaluate_triples(scorer, dataset.knowledge, validation_triples)[0]["mrr"]


def compare_speed(directory: Path, seconds: float) -> None:
    """Train PyKEEN for `seconds` of CPU time, and print the time that `kge` needs for the same MRR."""
    from kge_peer import measure_pykeen_curve

    curve = measure_learning_curve(directory)
    target_mrr = 0.0
    epochs, cpu_seconds, mrr = next(curve)
    train_triples, validation_triples = (
        read_triples(find_split_file(directory, name)) for name in ("train", "valid")
    )
    for peer_epochs, peer_cpu_seconds, peer_mrr in measure_pykeen_curve(
        train_triples, validation_triples, seconds
    ):
        if peer_mrr <= target_mrr:
            continue
        target_mrr = peer_mrr
        while mrr < target_mrr and (next_point := next(curve, None)):
            epochs, cpu_seconds, mrr = next_point
        comparison = (
            f"{peer_cpu_seconds / cpu_seconds:.1f} times as fast" if mrr >= target_mrr else "did not reach it"
        )
        print(
            f"PyKEEN: MRR {peer_mrr:.3f} after {peer_epochs} epochs, {peer_cpu_seconds:.1f} CPU s. "
            f"kge: {mrr:.3f} after {epochs} epochs, {cpu_seconds:.1f} CPU s: {comparison}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--method", action="append", choices=get_args(Method))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--direct", action="store_true")
    parser.add_argument("--peer", type=float, metavar="SECONDS")
    arguments = parser.parse_args()
    report_quality = report_in_process_quality if arguments.direct else report_cli_quality
    report_quality(arguments.directory, arguments.method or list(get_args(Method)), arguments.set)
    if arguments.peer:
        # Busy-waiting threads would count as CPU time.
        with threadpool_limits(1):
            compare_speed(arguments.directory, arguments.peer)
