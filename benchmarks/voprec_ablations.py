"""Evaluates VOPRec in one process: ablations, citation suggestions, and scaling with the catalog size.

python benchmarks/voprec_ablations.py DIRECTORY settings [NAME...] | drafts | growth

DIRECTORY holds papers.jsonl.gz, queries.txt, and train.csv and test.csv (either may be gzipped).
"""

import argparse
import gzip
import json
import resource
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from edgewise.data import Citations, Dataset, Document, FloatArray, IndexArray, Vocabulary
from edgewise.evaluation.full_ranking import Holdout, evaluate_holdout
from edgewise.evaluation.metrics import compute_ranking_metrics
from edgewise.models.voprec.scorer import VoprecScorer
from edgewise.scoring.batch import BatchScorer
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.top_k import MASKED_SCORE, select_top_k
from edgewise_workers.trainers.voprec import MODEL, VoprecSettings
from edgewise_workers.training.procedure import train_model
from edgewise_workers.training.protocol import TrainingContext

PAPER = {"preset": "paper"}
#: Each difference between the presets, as a change to the settings that validation chose for `default`.
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "no-text": {"text_weight": 0},
    "no-citations": {"citation_weight": 0},
    "structure-only": {"citation_weight": 0, "text_weight": 0, "structure_weight": 0.5},
    "structure-0.5": {"structure_weight": 0.5},
    "structure-as-in-paper": {"structure_weight": 0.5, "structure_neighbours": 1, "structure_layers": 3},
    "doc2vec": {"text_encoder": "doc2vec"},
    "1-text-neighbor-at-0.5": {"text_neighbours": 1, "text_weight": 0.5},
    "ungraded-text": {"graded_text": False},
    "no-prominence": {"prominence": 0},
    "dimension-128": {"dimension": 128},
    "dimension-256": {"dimension": 256},
    "dimension-512": {"dimension": 512},
    "skipgram-128": {"solver": "skipgram", "dimension": 128},
    "paper": PAPER,
    "paper-5-neighbors": PAPER | {"text_neighbours": 5, "structure_neighbours": 5},
    "paper-no-structure": PAPER | {"structure_weight": 0},
    "paper-no-text": PAPER | {"text_weight": 0},
    "paper-no-citations": PAPER | {"citation_weight": 0},
    "paper-citations-only": PAPER | {"text_weight": 0, "structure_weight": 0},
}


def read_citations(directory: Path, split_name: str, items: Vocabulary) -> Citations:
    """Read the distinct citations of the "train" or "test" split, without self-citations."""
    table = pl.read_csv(next(directory.glob(f"{split_name}.csv*")), infer_schema=False)
    table = table.filter(pl.col("source") != pl.col("target")).unique(maintain_order=True)
    return Citations(items.get_indices(table["source"]), items.get_indices(table["target"]))


def read_citation_dataset(directory: Path) -> Dataset:
    """Read the papers and the training citations."""
    with gzip.open(directory / "papers.jsonl.gz") as lines:
        papers = sorted(map(json.loads, lines), key=lambda paper: paper["id"])
    items = Vocabulary([paper["id"] for paper in papers])
    documents = [
        Document(paper.get("title") or "", paper.get("abstract") or "", paper.get("authors") or ())
        for paper in papers
    ]
    citations = read_citations(directory, "train", items)
    return Dataset(items, np.ones(len(items), bool), citations=citations, documents=documents)


def run_ablations(directory: Path, names: list[str]) -> None:
    """Print the test NDCG and the fit time of the named variants, or of all."""
    dataset = read_citation_dataset(directory)
    relevant = replace(dataset, citations=read_citations(directory, "test", dataset.items)).citation_adjacency
    test = Holdout(relevant, dataset.items.get_indices((directory / "queries.txt").read_text().split()))
    start = time.process_time()
    tuned_settings = train_model(MODEL, dataset, VoprecSettings()).final_fit.settings.model_dump()
    print(
        f"Validation chose {tuned_settings}; split, trials and refit took {time.process_time() - start:.1f} CPU s"
    )
    for name in names or VARIANTS:
        overrides = VARIANTS[name]
        start = time.process_time()
        fit_result = MODEL.fit(
            dataset,
            VoprecSettings(**(overrides if "preset" in overrides else tuned_settings | overrides)),
            TrainingContext(),
        )
        seconds = time.process_time() - start
        ndcg = evaluate_holdout(
            BatchScorer(fit_result.scorer, dataset, "citations"), test, ranking_only=True
        )["ndcg"]
        print(f"{name:26} NDCG@10 {ndcg:.3f}  one fit {seconds:5.1f} CPU s", flush=True)


def evaluate_suggestions(directory: Path) -> None:
    """Hold out papers with at least four references, and predict those references from title and abstract."""
    dataset = read_citation_dataset(directory)
    rng = np.random.default_rng(0)
    citations = dataset.citations
    eligible_indices = np.flatnonzero(np.bincount(citations.sources) >= 4)
    held_out_indices = rng.choice(
        eligible_indices, min(len(dataset.items) // 10, len(eligible_indices), 1000), replace=False
    )
    is_retained = ~np.isin(np.arange(len(dataset.items)), held_out_indices)
    train_dataset = replace(
        dataset,
        has_item_record=is_retained,
        citations=citations.select(is_retained[citations.sources] & is_retained[citations.targets]),
    )
    scorer = train_model(MODEL, train_dataset, VoprecSettings()).final_fit.scorer
    assert isinstance(scorer, VoprecScorer)
    references = {
        index: rng.permutation(
            citations.targets[(citations.sources == index) & is_retained[citations.targets]]
        )
        for index in held_out_indices
    }
    references = {index: cited for index, cited in references.items() if len(cited) > 1}
    for label, known_fraction in (("text only", 0.0), ("text and half the references", 0.5)):
        known_references = [cited[: int(known_fraction * len(cited))] for cited in references.values()]
        expected_references = [cited[int(known_fraction * len(cited)) :] for cited in references.values()]
        documents = [replace(dataset.documents[index], authors=()) for index in references]
        contents = list(map(ItemContent, documents, known_references, strict=True))
        start = time.process_time()
        queries = scorer.encode_queries(contents)
        print(
            f"{label}: {len(contents)} drafts, {1000 * (time.process_time() - start) / len(contents):.2f} ms each"
        )
        for name, scores in (
            (
                "TF-IDF",
                np.array([scorer.tfidf_index.compute_similarities(document) for document in documents]),
            ),
            ("as a new paper", scorer.compute_cosines(scorer.encode(contents))),
            ("as a query", scorer.compute_cosines(queries)),
        ):
            print(
                f"  {name:15} NDCG@10 {compute_suggestion_ndcg(scores, known_references, expected_references):.3f}"
            )


def compute_suggestion_ndcg(
    scores: FloatArray, known_references: list[IndexArray], expected_references: list[IndexArray]
) -> float:
    """Return the mean NDCG@10 for the expected references. The known ones are masked in `scores`."""
    for row_scores, known_indices in zip(scores, known_references, strict=True):
        row_scores[known_indices] = MASKED_SCORE
    hits = [
        np.isin(select_top_k(row_scores, 10), cited)
        for row_scores, cited in zip(scores, expected_references, strict=True)
    ]
    return float(
        compute_ranking_metrics(np.array(hits), np.array(list(map(len, expected_references))))["ndcg"].mean()
    )


def measure_scaling(directory: Path) -> None:
    """Time a fit with all three channels, on copies of the dataset that a tenth of the citations connect."""
    dataset = read_citation_dataset(directory)
    rng = np.random.default_rng(0)
    item_count = len(dataset.items)
    citations = dataset.citations
    for copy_count in (1, 10):
        source_copies = np.repeat(np.arange(copy_count), len(citations))
        target_copies = np.where(
            rng.random(len(source_copies)) < 0.1,
            rng.integers(copy_count, size=len(source_copies)),
            source_copies,
        )
        sources = np.tile(citations.sources, copy_count) + item_count * source_copies
        targets = np.tile(citations.targets, copy_count) + item_count * target_copies
        scaled_dataset = Dataset(
            Vocabulary([f"{index:09}" for index in range(copy_count * item_count)]),
            np.ones(copy_count * item_count, bool),
            citations=Citations(sources.astype(np.int32), targets.astype(np.int32)),
            documents=list(dataset.documents) * copy_count,
        )
        report_times = [time.process_time()]
        context = TrainingContext(
            report_progress=lambda fraction, report_times=report_times: report_times.append(
                time.process_time()
            )
        )
        MODEL.fit(scaled_dataset, VoprecSettings(structure_weight=0.05), context)
        intervals = np.diff([*report_times, time.process_time()])
        peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{copy_count * item_count} papers: {intervals.sum():.0f} CPU s, "
            f"{peak_gigabytes:.1f} GB, longest step {intervals.max():.1f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("study", choices=["settings", "drafts", "growth"])
    parser.add_argument("names", nargs="*", help=", ".join(VARIANTS))
    arguments = parser.parse_args()
    if arguments.study == "settings":
        run_ablations(arguments.directory, arguments.names)
    else:
        {"drafts": evaluate_suggestions, "growth": measure_scaling}[arguments.study](arguments.directory)
