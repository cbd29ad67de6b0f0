"""Ablations and training speed of DKN and GLORY, in one process without services.

python benchmarks/news_ablations.py DIRECTORY MODEL [VARIANT]... [--epochs N] [--speed]

Trains as the pipeline does, then prints the AUC on dev, and its paired difference from the first variant.
With --epochs it fits once, for N epochs, without a validation split.
With --speed it prints the samples (a click with its negatives) per CPU second of an epoch instead.
"""

import argparse
import resource
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgewise.data import Dataset
from edgewise.evaluation.impressions import MetricValues, compute_impression_metrics, score_impressions
from edgewise.evaluation.metrics import compute_confidence_interval
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import TrainingContext
from news_logs import NewsLog, read_log

_COMPONENT_ABLATIONS: dict[str, dict[str, dict[str, Any]]] = {
    "dkn": {"no-context": {"context": False}, "no-attention": {"attention": False}},
    "glory": {"no-news-graph": {"news_graph": False}, "no-entity-graph": {"entity_graph": False}},
}
#: The differences between the presets, in groups of related settings.
_PAPER_SETTING_GROUPS = {
    "no-sentence": ["sentence_dimension"],
    "no-categories": ["categories"],
    "tuned-words": ["tune_words"],
    "no-regularization": ["averaging", "weight_decay", "dropout"],
    "paper-steps": ["batch", "learning_rate", "negatives", "samples"],
    "paper-widths": ["dimension", "word_dimension", "entity_dimension", "hidden", "heads", "entity_heads"],
    "paper-head": ["product", "loss"],
    "paper-graph": ["hops", "rounds"],
}


def build_variants(model: str) -> dict[str, dict[str, Any]]:
    """Return setting overrides by name. Each ablation also runs without the linear term, which can mask it."""
    ablations = {"no-entities": {"entities": False}, **_COMPONENT_ABLATIONS[model]}
    paper = MODELS[model].settings.PAPER
    paper_variants = {
        name: {key: paper[key] for key in keys if key in paper}
        for name, keys in _PAPER_SETTING_GROUPS.items()
    }
    return {
        "default": {},
        **ablations,
        "no-cues": {"cues": False},
        **{f"no-cues,{name}": {"cues": False, **overrides} for name, overrides in ablations.items()},
        "no-cues,no-content": {"cues": False, "sentence_dimension": 0, "categories": False},
        **{name: overrides for name, overrides in paper_variants.items() if overrides},
        "random-words": {"word_vectors": "random"},
        "untrained-network": {"learning_rate": 1e-12, "epochs": 1},
        "paper": {"preset": "paper"},
    }


def compute_dev_auc(log: NewsLog, model: str, overrides: dict[str, Any]) -> MetricValues:
    """Train, and return the AUC of each held-out impression in percent."""
    spec = MODELS[model]
    settings = spec.settings.model_validate(overrides)
    fit_result = (
        spec.fit(log.train, settings, TrainingContext())
        if settings.epochs
        else train_model(spec, log.train, settings).final_fit
    )
    scores = score_impressions(fit_result.scorer, log.histories, log.dev)
    return 100 * compute_impression_metrics(scores, log.dev)["auc"]


def measure_throughput(dataset: Dataset, model: str, overrides: dict[str, Any]) -> float:
    """Return the samples per CPU second of the second epoch, which excludes encoding and export.

    With the `paper` preset, an epoch is limited to 4 batches.
    """
    spec = MODELS[model]
    cpu_time_by_progress = {}
    settings = spec.settings.model_validate(overrides | {"epochs": 2})
    if settings.preset == "paper":
        settings = settings.model_copy(update={"samples": 4 * settings.batch})
    spec.fit(
        dataset,
        settings,
        TrainingContext(
            report_progress=lambda fraction, **_: cpu_time_by_progress.update({fraction: time.process_time()})
        ),
    )
    return min(settings.samples, dataset.impressions.clicked.sum()) / (
        cpu_time_by_progress[0.5] - cpu_time_by_progress[0]
    )


def add_entity_vectors(dataset: Dataset) -> Dataset:
    """Return the dataset with entity embeddings from the `kge` model, if it has triples."""
    if not len(dataset.knowledge):
        return dataset
    scorer = train_model(MODELS["kge"], dataset, MODELS["kge"].settings(scope="mentioned")).final_fit.scorer
    return replace(dataset, knowledge=replace(dataset.knowledge, vectors=scorer.entity_vectors))


def main() -> None:
    """Run the ablations or the speed measurement that the command-line arguments select."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("model", choices=list(_COMPONENT_ABLATIONS))
    parser.add_argument("variants", nargs="*")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    variants = build_variants(options.model)
    baseline_auc = None
    log = read_log(options.directory)
    log = log._replace(train=add_entity_vectors(log.train))
    for name in options.variants or variants:
        start = time.process_time()
        if options.speed:
            result = (
                f"{measure_throughput(log.train, options.model, variants[name]):.0f} samples per CPU second"
            )
        else:
            auc = compute_dev_auc(log, options.model, {"epochs": options.epochs} | variants[name])
            baseline_auc = auc if baseline_auc is None else baseline_auc
            result = "AUC {:.1f} ±{:.1f}, {:+.1f} ±{:.1f}".format(
                *compute_confidence_interval(auc), *compute_confidence_interval(auc - baseline_auc)
            )
        peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{name:26} {result}; {time.process_time() - start:.0f} CPU s, peak {peak_gigabytes:.1f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main()
