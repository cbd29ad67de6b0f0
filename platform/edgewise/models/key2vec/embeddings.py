"""fastText's embedding lookup, implemented without gensim so that serving does not need it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from edgewise.data import FloatArray, Vocabulary

_FNV_OFFSET_BASIS = 2166136261
_FNV_PRIME = 16777619


@dataclass(frozen=True, eq=False)
class PhraseEmbeddings:
    """The weights of a fastText model whose tokens are words and phrases.

    Attributes:
        token_embeddings: `(len(tokens), dimension)`.
        ngram_embeddings: `(bucket_count, dimension)`, indexed by the hash of a character n-gram.
    """

    tokens: list[str]
    token_embeddings: NDArray[np.float16]
    ngram_embeddings: NDArray[np.float16]
    min_ngram_length: int
    max_ngram_length: int

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The index of `tokens`."""
        return Vocabulary(self.tokens)

    def embed_tokens(self, tokens: Sequence[str]) -> FloatArray:
        """Return `(token_count, dimension)`. An out-of-vocabulary token gets the mean of its n-gram embeddings."""
        token_indices = np.array([self.vocabulary.index_by_id.get(token, -1) for token in tokens], np.int32)
        embeddings = self.token_embeddings[token_indices].astype(np.float32)
        if unknown_positions := np.flatnonzero(token_indices < 0).tolist():
            unknown_tokens = [tokens[position] for position in unknown_positions]
            distinct_tokens = Vocabulary(list(set(unknown_tokens)))
            distinct_embeddings = self._average_ngrams(distinct_tokens.ids)
            embeddings[unknown_positions] = distinct_embeddings[distinct_tokens.get_indices(unknown_tokens)]
        return embeddings

    def _average_ngrams(self, tokens: Sequence[str]) -> FloatArray:
        hashes_by_token = [
            _hash_ngrams(token, self.min_ngram_length, self.max_ngram_length) for token in tokens
        ]
        ngram_counts = np.array([len(hashes) for hashes in hashes_by_token])
        all_hashes = np.array([ngram_hash for hashes in hashes_by_token for ngram_hash in hashes], np.int64)
        used_buckets, columns = np.unique(all_hashes % len(self.ngram_embeddings), return_inverse=True)
        weights = np.repeat(1 / np.maximum(ngram_counts, 1), ngram_counts)
        indptr = np.append(0, ngram_counts.cumsum())
        mean_matrix = csr_array(
            (weights, columns, indptr), shape=(len(tokens), len(used_buckets)), dtype=np.float32
        )
        return mean_matrix @ self.ngram_embeddings[used_buckets].astype(np.float32)


def _hash_ngrams(token: str, min_length: int, max_length: int) -> list[int]:
    """Return the FNV-1a hash of each character n-gram of `<token>`. Bytes are sign-extended, as in fastText."""
    characters = [
        [byte | 0xFFFFFF00 if byte > 127 else byte for byte in character.encode()]
        for character in f"<{token}>"
    ]
    hashes = []
    for start in range(len(characters) - min_length + 1):
        state = _FNV_OFFSET_BASIS
        for length, character_bytes in enumerate(characters[start : start + max_length], 1):
            for byte in character_bytes:
                state = (state ^ byte) * _FNV_PRIME & 0xFFFFFFFF
            if length >= min_length:
                hashes.append(state)
    return hashes
