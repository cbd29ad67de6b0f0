"""Trains Key2Vec: parses the catalog, learns phrase embeddings, and embeds each document."""

import sys
from collections import Counter
from itertools import chain

import numpy as np

from edgewise.data import Dataset
from edgewise.errors import Unsuited
from edgewise.models.key2vec.candidates import parse_document
from edgewise.models.key2vec.corpus_statistics import CorpusStatisticsBuilder
from edgewise.models.key2vec.scorer import Key2VecScorer
from edgewise.runtime.gensim_installer import require_gensim
from edgewise_workers.trainers.key2vec import Key2VecSettings
from edgewise_workers.training.protocol import FitResult, TrainingContext

#: With `compose`, a phrase with fewer mentions is split into words for training.
_MIN_PHRASE_MENTIONS = 10
_DOCUMENTS_PER_REPORT = 100


def fit(dataset: Dataset, settings: Key2VecSettings, context: TrainingContext) -> FitResult[Key2VecSettings]:
    """Train Key2Vec on the catalog's titles and texts.

    Raises:
        Unsuited: The catalog is not in English or has no text, or gensim is not installed.
    """
    if dataset.language != "en":
        raise Unsuited(
            f"it extracts phrases by English grammar, and the catalog's language is {dataset.language}"
        )
    require_gensim("key2vec")
    from edgewise_workers.trainers.key2vec.fasttext import export_embeddings, train_fasttext

    title_tokens = []
    document_tokens = []
    statistics_builder = CorpusStatisticsBuilder()
    for item_index, document in enumerate(dataset.documents):
        parsed_document = parse_document(document, settings.nested)
        statistics_builder.add_document(parsed_document)
        title_tokens.append(parsed_document.title_tokens)
        document_tokens.append(list(map(sys.intern, parsed_document.tokens)))
        if item_index % _DOCUMENTS_PER_REPORT == 0:
            context.report_progress(0.2 * item_index / len(dataset.documents))
    if not any(document_tokens):
        raise Unsuited("it learns from titles and texts, and the catalog has none")
    statistics = statistics_builder.build_statistics()
    # Free the builder before training: it holds every phrase of the catalog, most of which occur once.
    del statistics_builder

    corpus = _split_rare_phrases(document_tokens) if settings.compose else document_tokens
    model = train_fasttext(corpus, settings, lambda fraction: context.report_progress(0.2 + 0.7 * fraction))
    item_vectors = np.zeros((len(dataset.items), settings.dimension), np.float32)
    scorer = Key2VecScorer(
        item_vectors,
        export_embeddings(model, settings.whiten),
        statistics,
        nested=settings.nested,
        compose=settings.compose,
        prior=settings.prior,
        lead_sentences=settings.lead_sentences,
        candidates=settings.candidates,
        window=settings.window,
        damping=settings.damping,
    )
    for item_index, tokens in enumerate(document_tokens):
        item_vectors[item_index] = scorer.embed_document(title_tokens[item_index], tokens)
        if item_index % _DOCUMENTS_PER_REPORT == 0:
            context.report_progress(0.9 + 0.1 * item_index / len(document_tokens))
    return FitResult(scorer, settings)


def _split_rare_phrases(documents: list[list[str]]) -> list[list[str]]:
    """Replace each rare phrase with its words.

    A catalog is far smaller than the paper's million abstracts, so most of its phrases occur only once.
    """
    token_counts = Counter(chain.from_iterable(documents))
    split_documents = []
    for tokens in documents:
        split_tokens = []
        for token in tokens:
            if token_counts[token] >= _MIN_PHRASE_MENTIONS:
                split_tokens.append(token)
            else:
                split_tokens.extend(map(sys.intern, token.split()))
        split_documents.append(split_tokens)
    return split_documents
