"""Finds each paper's nearest neighbors by text, and selects the text encoder."""

import logging
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, triu

from edgewise.data import Document
from edgewise.runtime.gensim_installer import MISSING_MESSAGE, is_gensim_installed
from edgewise.text.tfidf import tokenize_text
from edgewise_workers.trainers.voprec import VoprecSettings
from edgewise_workers.trainers.voprec.gensim_models import train_doc2vec
from edgewise_workers.trainers.voprec.neighbors import find_dense_neighbors, find_sparse_neighbors
from edgewise_workers.trainers.voprec.progress import ProgressRange

logger = logging.getLogger(__name__)

type TextEncoder = Literal["tfidf", "doc2vec"]

_DOC2VEC_DIMENSION = 100
#: The encoders are compared on the papers of this many citations, truncated to this many words.
_SAMPLE_CITATION_COUNT = 500
_SAMPLE_WORD_COUNT = 200


def find_text_neighbors(
    documents: Sequence[Document],
    tfidf_vectors: csr_array,
    language: str,
    settings: VoprecSettings,
    progress: ProgressRange,
) -> csr_array:
    """Return `(paper_count, paper_count)` cosines to each paper's nearest under `settings.text_encoder`.

    `tfidf_vectors` is `(paper_count, term_count)`.
    """
    if settings.text_encoder != "doc2vec":
        return find_sparse_neighbors(tfidf_vectors, settings.text_neighbours, progress)
    texts = [
        tokenize_text(f"{document.title} {document.text}", language)
        for block in progress.create_subrange(0, 0.05).iterate_blocks(len(documents), 5000)
        for document in documents[block]
    ]
    training_progress = progress.create_subrange(0.05, 0.9)
    embeddings = train_doc2vec(
        texts, _DOC2VEC_DIMENSION, settings.window, settings.text_epochs, settings.seed, training_progress
    )
    return find_dense_neighbors(
        embeddings, settings.text_neighbours, settings.seed, progress.create_subrange(0.9, 1)
    )


def select_text_encoder(
    documents: Sequence[Document],
    tfidf_vectors: csr_array,
    language: str,
    adjacency: csr_array,
    settings: VoprecSettings,
    progress: ProgressRange,
) -> TextEncoder:
    """Return the encoder whose neighbors recover more of the citations in `adjacency`.

    Neither encoder trains on citations. The comparison uses a sample, because Doc2Vec on a whole catalog
    takes longer than the rest of the fit. Without gensim, the result is always `"tfidf"`.
    """
    if not is_gensim_installed():
        logger.warning(MISSING_MESSAGE)
        return "tfidf"
    citations = np.stack(triu(adjacency).coords, axis=1)
    sample_indices = np.unique(
        np.random.default_rng(settings.seed).permutation(citations)[:_SAMPLE_CITATION_COUNT]
    )
    sample_vectors = tfidf_vectors[sample_indices]
    if not sample_vectors.nnz:
        return "tfidf"
    sample_adjacency = adjacency[sample_indices][:, sample_indices]
    sample_documents = [
        Document(documents[index].title, " ".join(documents[index].text.split()[:_SAMPLE_WORD_COUNT]))
        for index in sample_indices
    ]

    def count_recovered_citations(encoder: TextEncoder, encoder_progress: ProgressRange) -> int:
        encoder_settings = settings.model_copy(update={"text_encoder": encoder})
        neighbors = find_text_neighbors(
            sample_documents, sample_vectors, language, encoder_settings, encoder_progress
        )
        return (neighbors * sample_adjacency).nnz

    tfidf_count = count_recovered_citations("tfidf", progress.create_subrange(0, 0.1))
    doc2vec_count = count_recovered_citations("doc2vec", progress.create_subrange(0.1, 1))
    return "doc2vec" if doc2vec_count > tfidf_count else "tfidf"
