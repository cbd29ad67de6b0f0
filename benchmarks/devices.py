"""Training time and test quality of one torch model on the device that torch selects. It needs no services.

python benchmarks/devices.py DIRECTORY MODEL [-k N] [--set KEY=VALUE]...

Run it again with CUDA_VISIBLE_DEVICES= for the CPU. For bigi, DIRECTORY holds train.csv and test.csv with the
columns user and item. For dkn and glory it has MIND's layout. For text, the titles of its news.tsv are encoded.
The time is the wall-clock time of split, fit, evaluation and refit, or of one fit with --set epochs=N. It
includes the initialization of CUDA, and excludes imports, reading files and the kge fit.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edgewise.data import Dataset, Interactions, Vocabulary, build_binary_matrix
from edgewise.evaluation.full_ranking import Holdout, evaluate_holdout
from edgewise.evaluation.impressions import evaluate_impressions
from edgewise.scoring.batch import BatchScorer
from edgewise.text.languages import get_sentence_encoder_name
from edgewise.text.sentence_encoder import encode_texts
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import FitResult, TrainingContext
from news_ablations import add_entity_vectors
from news_logs import read_log

type Evaluator = Callable[[FitResult[Any]], str]


def load_interactions(directory: Path, k: int) -> tuple[Dataset, Evaluator]:
    """Return the training dataset and a function that formats a model's test metrics at `k`."""
    train_pairs, test_pairs = (
        np.loadtxt(next(directory.glob(f"{name}.csv*")), str, delimiter=",", skiprows=1, usecols=(0, 1))
        for name in ("train", "test")
    )
    train_pairs = train_pairs[np.argsort(train_pairs[:, 0], kind="stable")]
    users, items = (Vocabulary(np.unique(ids).tolist()) for ids in np.vstack([train_pairs, test_pairs]).T)
    train_indices, test_indices = (
        (users.get_indices(pairs[:, 0].tolist()), items.get_indices(pairs[:, 1].tolist()))
        for pairs in (train_pairs, test_pairs)
    )
    event_count = len(train_pairs)
    events = Interactions(
        users, *train_indices, np.ones(event_count, np.float32), np.full(event_count, np.nan)
    )
    dataset = Dataset(items, np.ones(len(items), bool), events)
    holdout = Holdout.from_relevance(build_binary_matrix(*test_indices, (len(users), len(items))))

    def format_metrics(fit_result: FitResult[Any]) -> str:
        batch_scorer = BatchScorer(fit_result.scorer, dataset, "interactions", fit_result.user_vectors)
        metrics = evaluate_holdout(batch_scorer, holdout, k, ranking_only=True)
        return f"NDCG@{k} {metrics['ndcg']:.4f}, Recall@{k} {metrics['recall']:.4f}"

    return dataset, format_metrics


def load_impressions(directory: Path) -> tuple[Dataset, Evaluator]:
    """Return the training dataset and a function that formats a model's AUC on the dev impressions."""
    log = read_log(directory)

    def format_metrics(fit_result: FitResult[Any]) -> str:
        return f"AUC {100 * evaluate_impressions(fit_result.scorer, log.histories, log.dev)['auc']:.2f}"

    return add_entity_vectors(log.train), format_metrics


def measure_training(
    model_name: str, dataset: Dataset, evaluator: Evaluator, overrides: dict[str, str]
) -> str:
    """Train the model with the settings in `overrides` and return a line with its time and quality."""
    spec = MODELS[model_name]
    settings = spec.settings.model_validate(overrides)
    start = time.perf_counter()
    fit_result = (
        spec.fit(dataset, settings, TrainingContext())
        if "epochs" in overrides
        else train_model(spec, dataset, settings).final_fit
    )
    seconds = time.perf_counter() - start
    return f"{seconds:.1f} s, {fit_result.settings.epochs} epochs, {evaluator(fit_result)}"


def measure_encoding(directory: Path) -> str:
    """Encode all titles, after a warm-up that loads the encoder, and return a line with the throughput."""
    dataset = read_log(directory).train
    encoder = get_sentence_encoder_name(dataset.language)
    titles = [document.title for document in dataset.documents]
    encode_texts(encoder, titles[:100])
    start = time.perf_counter()
    encode_texts(encoder, titles)
    return f"{len(titles) / (time.perf_counter() - start):.0f} titles/s"


def main() -> None:
    """Run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("model", choices=["bigi", "dkn", "glory", "text"])
    parser.add_argument("-k", type=int, default=10, help="the cutoff of bigi's ranking metrics")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    if options.model == "text":
        result = measure_encoding(options.directory)
    else:
        is_bigi = options.model == "bigi"
        data = (
            load_interactions(options.directory, options.k)
            if is_bigi
            else load_impressions(options.directory)
        )
        result = measure_training(options.model, *data, dict(pair.split("=", 1) for pair in options.set))
    if torch.cuda.is_available():
        device = f"{torch.cuda.get_device_name()}, peak {torch.cuda.max_memory_allocated() / 2**30:.2f} GiB"
    else:
        device = f"CPU, {torch.get_num_threads()} threads"
    print(" ".join([options.model, options.directory.name, *options.set]) + f": {result} ({device})")


if __name__ == "__main__":
    main()
