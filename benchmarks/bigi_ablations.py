"""Ablates each difference between BiGI's presets, in process and using only train.csv.

python benchmarks/bigi_ablations.py DIRECTORY [VARIANT]...

Prints NDCG@10 on the test holdout of the training split, with the epoch count chosen by validation.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.data import Dataset, Interactions, Vocabulary
from edgewise_workers.trainers.bigi import MODEL, BigiSettings
from edgewise_workers.training.protocol import TrainingContext
from edgewise_workers.training.splits.edges import split_edges

#: Overrides of the default preset. The last two take one step per batch of edges, so they run a single epoch.
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "two-layers": {"layers": 2},
    "learned-users": {"user_input": "learned"},
    "random-start": {"start": "random"},
    "leaky": {"slope": 0.1},
    "dropout": {"dropout": 0.3},
    "one-rate": {"learning_rate": 1e-3, "weight_rate": 1},
    "no-averaging": {"averaging": 0},
    "no-popularity": {"popularity": 0},
    "no-infomax": {"infomax": 0},
    "paper-infomax": {"infomax": 0.3, "infomax_every": 1, "corruption": 1e-4},
    "margin": {"ranking": "margin", "epochs": 1, "averaging": 0},
    "paper": {"preset": "paper", "epochs": 1},
}


def read_training_dataset(directory: Path) -> Dataset:
    """Read train.csv as untimed interactions."""
    table = pl.read_csv(next(directory.glob("train.csv*")), infer_schema=False).sort(
        "user", maintain_order=True
    )
    users, items = (Vocabulary(table[column].unique().sort().to_list()) for column in ("user", "item"))
    indices = users.get_indices(table["user"]), items.get_indices(table["item"])
    events = Interactions(users, *indices, np.ones(len(table), np.float32), np.full(len(table), np.nan))
    return Dataset(items, np.ones(len(items), bool), events)


def report_variant(dataset: Dataset, variant_name: str) -> None:
    """Fit one of `VARIANTS`, and print its NDCG, epoch count and CPU time."""
    split = split_edges(dataset, seed=0, edge_kind="interactions")
    assert split is not None, "too few interactions for a split"
    start = time.process_time()
    fit_result = MODEL.fit(
        split.train, BigiSettings(**VARIANTS[variant_name]), TrainingContext(split.evaluate_validation)
    )
    seconds = time.process_time() - start
    ndcg = split.evaluate_test(fit_result)["ndcg"]
    print(f"{variant_name}: {ndcg:.3f} after {fit_result.settings.epochs} epochs, {seconds:.1f} CPU s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("variants", nargs="*", default=list(VARIANTS), help=", ".join(VARIANTS))
    arguments = parser.parse_args()
    dataset = read_training_dataset(arguments.directory)
    for variant_name in arguments.variants:
        report_variant(dataset, variant_name)
