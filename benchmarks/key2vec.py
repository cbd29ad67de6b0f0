"""Compares Key2Vec's keyphrase quality and speed with YAKE, TF-IDF and KeyBERT (`pip install yake keybert`).

    python benchmarks/key2vec.py DATA                  test documents, through the CLI and HTTP
    python benchmarks/key2vec.py DATA --ablate         each difference between the presets
    python benchmarks/key2vec.py DATA --coefficients   fits the prior's coefficients

The last two use development documents only: Inspec's train and dev, and the papers of vis whose id has an
even CRC-32. The other half of vis, Inspec's test and all of SemEval-2010 are the test documents.
"""

import argparse
import csv
import gzip
import json
import re
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np
from nltk.stem.porter import PorterStemmer
from scipy.optimize import minimize
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer

from edgewise.data import Citations, Dataset, Document, Vocabulary
from edgewise.models.key2vec.candidates import parse_document
from edgewise.models.key2vec.prior import COEFFICIENTS, compute_prior_features
from edgewise.models.key2vec.scorer import Key2VecScorer
from edgewise.models.key2vec.theme import compute_theme_weights, select_theme_tokens
from edgewise_workers.trainers.key2vec import MODEL, Key2VecSettings
from edgewise_workers.training.procedure import train_model
from stack import Stack, start_temporary_stack

K = 10
DATASET_PATHS = {
    "inspec": "keyphrases/inspec.jsonl.gz",
    "semeval": "keyphrases/semeval2010-test.jsonl.gz",
    "vis": "citations/vis/papers.jsonl.gz",
}
#: The weight of each dataset's development documents when the coefficients are fitted.
DEVELOPMENT_WEIGHTS = {"inspec": 1.0, "vis": 0.5}
stem_word = cache(PorterStemmer().stem)


@dataclass(frozen=True)
class Paper:
    """A document with its stemmed gold keyphrases."""

    id: str
    document: Document
    gold_phrases: frozenset[str]
    is_test: bool

    @property
    def text(self) -> str:
        """The title and the text as one string."""
        return f"{self.document.title}. {self.document.text}"


#: The ranked keyphrases of each paper.
type Predictions = list[list[str]]
type Extractor = Callable[[Sequence[Paper]], Predictions]


def stem_phrase(phrase: str) -> str:
    """Return the lowercase Porter stems of a phrase's words."""
    return " ".join(map(stem_word, re.findall(r"\w+", phrase.lower())))


def read_papers(data_directory: Path, dataset_name: str) -> list[Paper]:
    """Read one of `DATASET_PATHS`."""
    papers = []
    with gzip.open(data_directory / DATASET_PATHS[dataset_name], "rt", encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            phrases = record.get("keyphrases") or record.get("keywords") or []
            if record.get("stemmed"):
                gold_phrases = frozenset(" ".join(re.findall(r"\w+", phrase)) for phrase in phrases)
            else:
                gold_phrases = frozenset(map(stem_phrase, phrases))
            is_test = (
                record["split"] == "test" if "split" in record else zlib.crc32(record["id"].encode()) % 2 == 1
            )
            document = Document(record["title"] or "", record.get("text") or record.get("abstract") or "")
            papers.append(Paper(record["id"], document, gold_phrases, is_test))
    return papers


def select_test_papers(papers: list[Paper]) -> list[Paper]:
    """Return the test papers that have gold keyphrases."""
    return [paper for paper in papers if paper.is_test and paper.gold_phrases]


def select_development_papers(papers: list[Paper]) -> list[Paper]:
    """Return the development papers that have gold keyphrases."""
    return [paper for paper in papers if not paper.is_test and paper.gold_phrases]


def compute_f1(predictions: Predictions, papers: Sequence[Paper]) -> float:
    """Return the mean F1@K in percent. Absent gold phrases and the unfilled ranks of a short list are errors."""
    scores = []
    for phrases, paper in zip(predictions, papers, strict=True):
        hit_count = len(set(map(stem_phrase, phrases[:K])) & paper.gold_phrases)
        scores.append(2 * hit_count / (K + len(paper.gold_phrases)))
    return 100 * float(np.mean(scores))


def train_key2vec(
    papers: Sequence[Paper], citations_path: Path | None = None, **settings: Any
) -> tuple[Key2VecScorer, float]:
    """Return the scorer and, given citations, the NDCG@10 of its item vectors on the training split."""
    items = Vocabulary([paper.id for paper in papers])
    edges = list(csv.reader(citations_path.read_text().splitlines()))[1:] if citations_path else []
    citations = Citations(
        items.get_indices(edge[0] for edge in edges), items.get_indices(edge[1] for edge in edges)
    )
    documents = [paper.document for paper in papers]
    dataset = Dataset(items, np.ones(len(papers), bool), citations=citations, documents=documents)
    result = train_model(MODEL, dataset, Key2VecSettings(**settings))
    assert isinstance(result.final_fit.scorer, Key2VecScorer)
    return result.final_fit.scorer, result.metrics.get("ndcg", np.nan)


def extract_with_key2vec(scorer: Key2VecScorer, papers: Sequence[Paper]) -> Predictions:
    """Extract keyphrases with a trained scorer."""
    results = scorer.extract_keyphrases([paper.document for paper in papers], K)
    return [[phrase.text for phrase in phrases] for phrases in results]


def iterate_ngrams(paper: Paper) -> Iterator[str]:
    """Yield the n-grams of up to three words that contain no stop word, number or punctuation."""
    for clause in re.split(r"[^\w\s-]", paper.text.lower()):
        words = re.findall(r"\w[\w-]*", clause)
        for length in (1, 2, 3):
            for start in range(len(words) - length + 1):
                ngram = words[start : start + length]
                if all(
                    len(word) > 1 and word not in ENGLISH_STOP_WORDS and not word.isdigit() for word in ngram
                ):
                    yield " ".join(ngram)


def list_noun_phrases(paper: Paper) -> list[str]:
    """Return each candidate phrase once per mention."""
    candidates = parse_document(paper.document, include_nested=True).candidates
    return [candidate.id for candidate in candidates for _ in candidate.positions]


def extract_with_tfidf(
    analyzer: Callable[[Paper], Any], corpus: Sequence[Paper], papers: Sequence[Paper]
) -> Predictions:
    """Rank the terms from `analyzer` by TF-IDF, with document frequencies from `corpus`."""
    vectorizer = TfidfVectorizer(analyzer=analyzer).fit(corpus)
    terms = vectorizer.get_feature_names_out()
    return [
        list(terms[vector.indices[np.argsort(-vector.data)[:K]]]) for vector in vectorizer.transform(papers)
    ]


def extract_with_yake(papers: Sequence[Paper]) -> Predictions:
    """Extract keyphrases of up to three words with YAKE."""
    from yake import KeywordExtractor

    extractor = KeywordExtractor(lan="en", n=3, top=K)
    return [[phrase for phrase, _ in extractor.extract_keywords(paper.text)] for paper in papers]


def load_keybert_extractor() -> Extractor:
    """Load KeyBERT with whole noun phrases as candidates, which score far higher than its own n-grams."""
    from keybert import KeyBERT
    from sentence_transformers import SentenceTransformer

    model = KeyBERT(SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu"))
    model.extract_keywords("A first call warms the model up.")

    def list_candidates(text: str) -> list[str]:
        candidates = parse_document(Document(text=text), include_nested=False).candidates
        return [candidate.text.lower() for candidate in candidates]

    def extract_with_keybert(papers: Sequence[Paper]) -> Predictions:
        vectorizer = CountVectorizer(analyzer=list_candidates)
        results = model.extract_keywords([paper.text for paper in papers], vectorizer=vectorizer, top_n=K)
        return [[phrase for phrase, _ in keywords] for keywords in results]

    return extract_with_keybert


def evaluate_extractor(label: str, extractor: Extractor, papers: Sequence[Paper]) -> Predictions:
    """Print the F1 and the throughput of `extractor`, and return its predictions."""
    start = time.perf_counter()
    predictions = extractor(papers)
    rate = len(papers) / (time.perf_counter() - start)
    f1 = compute_f1(predictions, papers)
    print(f"  {label:<34} F1@10 {f1:5.1f} {rate:8.1f} documents/s  n={len(papers)}", flush=True)
    return predictions


def evaluate_served_model(stack: Stack, catalog_name: str, corpus: list[Paper]) -> Predictions:
    """Load titles and texts without gold phrases, train, and evaluate both keyphrase routes."""
    with TemporaryDirectory() as directory:
        path = Path(directory) / "papers.jsonl"
        records = (
            {"id": paper.id, "title": paper.document.title, "abstract": paper.document.text}
            for paper in corpus
        )
        path.write_text("\n".join(map(json.dumps, records)))
        stack.run("load", catalog_name, "papers", path)
    seconds = stack.time_command("train", catalog_name, "key2vec")
    print(f"  train and store {len(corpus)} documents: {seconds:.1f} s, {len(corpus) / seconds:.1f} a second")
    route = f"{catalog_name}/keyphrases"

    def parse_phrases(response: httpx.Response) -> list[str]:
        return [phrase["text"] for phrase in response.json()["keyphrases"]]

    def get_stored_phrases(papers: Sequence[Paper]) -> Predictions:
        return [parse_phrases(stack.http.get(route, params={"item": paper.id, "k": K})) for paper in papers]

    def post_documents(papers: Sequence[Paper]) -> Predictions:
        bodies = ({"title": paper.document.title, "text": paper.document.text, "k": K} for paper in papers)
        return [parse_phrases(stack.http.post(route, json=body)) for body in bodies]

    test_papers = select_test_papers(corpus)
    predictions = evaluate_extractor("key2vec, stored (GET)", get_stored_phrases, test_papers)
    post_documents(corpus[:1])  # The first request loads the weights.
    evaluate_extractor("key2vec, posted text (POST)", post_documents, test_papers)
    return predictions


def evaluate_in_process(corpus: list[Paper]) -> Predictions:
    """Train and evaluate Key2Vec without a stack."""
    start = time.perf_counter()
    scorer, _ = train_key2vec(corpus)
    print(f"  fit on {len(corpus)} documents: {time.perf_counter() - start:.1f} s")
    return evaluate_extractor("key2vec", partial(extract_with_key2vec, scorer), select_test_papers(corpus))


def evaluate_baselines(
    dataset_name: str, corpus: list[Paper], key2vec_predictions: Predictions, sample_size: int
) -> None:
    """Evaluate TF-IDF and YAKE, and KeyBERT on a sample of Inspec."""
    papers = select_test_papers(corpus)
    evaluate_extractor("TF-IDF, n-grams", partial(extract_with_tfidf, iterate_ngrams, corpus), papers)
    evaluate_extractor("TF-IDF, noun phrases", partial(extract_with_tfidf, list_noun_phrases, corpus), papers)
    evaluate_extractor("YAKE", extract_with_yake, papers)
    if dataset_name == "inspec" and sample_size:
        step = max(1, len(papers) // sample_size)
        evaluate_extractor("KeyBERT, on a sample", load_keybert_extractor(), papers[::step])
        f1 = compute_f1(key2vec_predictions[::step], papers[::step])
        print(f"  {'key2vec, on that sample':<34} F1@10 {f1:5.1f}")


def run_ablations(data_directory: Path) -> None:
    """Evaluate the default, the default with one of the paper's settings at a time, and the `paper` preset."""
    paper_settings = Key2VecSettings.PAPER
    ranking_variants = [
        {},
        {"damping": 0},
        *({name: paper_settings[name]} for name in ("prior", "damping", "candidates")),
    ]
    groups = [("nested",), ("compose",), ("whiten",), ("epochs", "shortest_ngram", "longest_ngram")]
    training_variants = [
        {},
        *({name: paper_settings[name] for name in group} for group in groups),
        {"preset": "paper"},
    ]
    for dataset_name in DEVELOPMENT_WEIGHTS:
        corpus = read_papers(data_directory, dataset_name)
        papers = select_development_papers(corpus)
        citations_path = data_directory / "citations/vis/train.csv" if dataset_name == "vis" else None
        for training_overrides in training_variants:
            start = time.process_time()
            scorer, ndcg = train_key2vec(corpus, citations_path, **training_overrides)
            cpu_seconds = time.process_time() - start
            print(f"{dataset_name} {training_overrides}: fit {cpu_seconds:.0f} CPU s, NDCG@10 {ndcg:.3f}")
            for ranking_overrides in [{}] if training_overrides else ranking_variants:
                predictions = extract_with_key2vec(replace(scorer, **ranking_overrides), papers)
                print(f"  F1@10 {compute_f1(predictions, papers):.1f}", ranking_overrides or "")


def fit_coefficients(data_directory: Path) -> None:
    """Maximize the likelihood of the gold phrases under a softmax over each document's candidates."""
    document_features = []
    document_targets = []
    for dataset_name, dataset_weight in DEVELOPMENT_WEIGHTS.items():
        corpus = read_papers(data_directory, dataset_name)
        scorer, _ = train_key2vec(corpus)
        document_labels = []
        for paper in select_development_papers(corpus):
            document = parse_document(paper.document, include_nested=True)
            if not document.candidates:
                continue
            embeddings = scorer.embed_phrases([candidate.id for candidate in document.candidates])
            theme_embeddings = scorer.embed_phrases(select_theme_tokens(document, scorer.lead_sentences))
            theme_weights = compute_theme_weights(embeddings, theme_embeddings)
            columns = compute_prior_features(document, theme_weights, scorer.corpus_statistics)
            document_features.append(np.column_stack([columns[name] for name in COEFFICIENTS]))
            is_gold = np.array(
                [stem_phrase(candidate.text) in paper.gold_phrases for candidate in document.candidates]
            )
            document_labels.append(is_gold / (K + len(paper.gold_phrases)))
        label_sum = sum(labels.sum() for labels in document_labels)
        document_targets += [dataset_weight * labels / label_sum for labels in document_labels]
    sizes = np.array(list(map(len, document_features)))
    offsets = sizes.cumsum() - sizes
    features = np.concatenate(document_features)
    targets = np.concatenate(document_targets)
    target_sums = np.add.reduceat(targets, offsets).repeat(sizes)

    def compute_loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(features @ coefficients)
        probabilities = odds / np.add.reduceat(odds, offsets).repeat(sizes)
        return -targets @ np.log(probabilities), (probabilities * target_sums - targets) @ features

    result = minimize(compute_loss_and_gradient, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B")
    for (name, shipped_value), fitted_value in zip(COEFFICIENTS.items(), result.x, strict=True):
        print(f"{name:<24} fitted {fitted_value:5.2f}  shipped {shipped_value:5.2f}")


def main() -> None:
    """Run the benchmark that the command-line arguments select."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the directory that contains keyphrases/ and citations/")
    parser.add_argument("--sets", nargs="+", choices=list(DATASET_PATHS), default=list(DATASET_PATHS))
    parser.add_argument("--sample", type=int, default=100, help="Inspec documents for KeyBERT; 0 skips it")
    parser.add_argument("--in-process", action="store_true", help="call the model directly, without a stack")
    parser.add_argument("--ablate", action="store_true")
    parser.add_argument("--coefficients", action="store_true")
    options = parser.parse_args()
    if options.ablate:
        return run_ablations(options.data)
    if options.coefficients:
        return fit_coefficients(options.data)
    with nullcontext() if options.in_process else start_temporary_stack() as stack:
        for dataset_name in options.sets:
            print(dataset_name)
            corpus = read_papers(options.data, dataset_name)
            predictions = (
                evaluate_in_process(corpus)
                if stack is None
                else evaluate_served_model(stack, dataset_name, corpus)
            )
            evaluate_baselines(dataset_name, corpus, predictions, options.sample)


if __name__ == "__main__":
    main()
