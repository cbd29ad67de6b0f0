"""Trains gensim's fastText skip-gram on text in which each phrase is one token, and exports its weights."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import batched, chain, cycle

import numpy as np
from gensim.models import FastText
from gensim.models.callbacks import CallbackAny2Vec

from edgewise.data import FloatArray, normalize_rows
from edgewise.models.key2vec.embeddings import PhraseEmbeddings
from edgewise_workers.trainers.key2vec import Key2VecSettings

#: Documents are split into sentences of this length, because gensim truncates a sentence at 10,000 tokens.
_MAX_SENTENCE_TOKENS = 1000
_SHARD_TOKENS = 100_000
_BUCKETS_PER_TOKEN = 4
_WHITENING_EPSILON = 1e-4


class _ShardedCorpus(CallbackAny2Vec):  # type: ignore[misc]
    """Presents one shard of the corpus per gensim epoch, to report progress within a real epoch.

    Only gensim's epoch callbacks run on the calling thread.
    """

    def __init__(
        self, sentences: list[list[str]], epoch_count: int, report_progress: Callable[[float], None]
    ) -> None:
        shard_count = 1 + sum(map(len, sentences)) // _SHARD_TOKENS
        self.step_count = epoch_count * shard_count
        self.shard_size = math.ceil(len(sentences) / shard_count)
        self._shards = cycle([sentences[start::shard_count] for start in range(shard_count)])
        self._report_progress = report_progress
        self._completed_step_count = 0

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._current_shard)

    def on_epoch_begin(self, model: FastText) -> None:
        self._current_shard = next(self._shards)

    def on_epoch_end(self, model: FastText) -> None:
        self._completed_step_count += 1
        self._report_progress(self._completed_step_count / self.step_count)


def train_fasttext(
    documents: Sequence[list[str]], settings: Key2VecSettings, report_progress: Callable[[float], None]
) -> FastText:
    """Train on tokenized `documents`. `report_progress` receives the completed fraction."""
    sentences = [
        list(sentence)
        for tokens in documents
        for sentence in batched(tokens, _MAX_SENTENCE_TOKENS, strict=False)
    ]
    token_counts = dict(Counter(chain.from_iterable(sentences)).most_common(settings.vocabulary))
    model = FastText(
        sg=1,
        vector_size=settings.dimension,
        window=settings.context,
        min_count=1,
        min_n=settings.shortest_ngram,
        max_n=settings.longest_ngram,
        bucket=min(settings.buckets, _BUCKETS_PER_TOKEN * len(token_counts) + 100),
        alpha=0.05,
        seed=settings.seed,
        workers=1,  # Updates from several threads race, so the seed would not determine the result.
    )
    model.build_vocab_from_freq(token_counts)
    corpus = _ShardedCorpus(sentences, settings.epochs, report_progress)
    model.train(corpus, total_examples=corpus.shard_size, epochs=corpus.step_count, callbacks=[corpus])
    return model


def export_embeddings(model: FastText, whiten: bool) -> PhraseEmbeddings:
    """Return the model's token and n-gram embeddings in half precision, optionally whitened."""
    token_embeddings = model.wv.vectors
    ngram_embeddings = model.wv.vectors_ngrams
    if whiten:
        whitening_matrix = _compute_whitening_matrix(token_embeddings, model.wv.expandos["count"])
        token_embeddings = token_embeddings @ whitening_matrix
        ngram_embeddings = ngram_embeddings @ whitening_matrix
    return PhraseEmbeddings(
        list(model.wv.index_to_key),
        token_embeddings.astype(np.float16),
        ngram_embeddings.astype(np.float16),
        model.wv.min_n,
        model.wv.max_n,
    )


def _compute_whitening_matrix(embeddings: FloatArray, token_counts: FloatArray) -> FloatArray:
    """Return the `(dimension, dimension)` matrix that whitens the frequency-weighted unit embeddings.

    On a small corpus, fastText's embeddings are nearly collinear without it.
    """
    unit_embeddings = normalize_rows(embeddings).astype(np.float64)
    second_moments = (unit_embeddings.T * (token_counts / token_counts.sum())) @ unit_embeddings
    eigenvalues, eigenvectors = np.linalg.eigh(second_moments)
    return (eigenvectors / np.sqrt(eigenvalues + _WHITENING_EPSILON)).astype(np.float32)
