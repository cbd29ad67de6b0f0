"""Initial word and title embeddings: from a pretrained encoder, or from hashes if there is no encoder."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import shake_128
from typing import Any

import numpy as np
from safetensors import safe_open
from scipy.sparse import csr_array

from edgewise.data import FloatArray, normalize_rows
from edgewise.errors import Unavailable, Unsuited
from edgewise.text.languages import split_encoder_name
from edgewise.text.sentence_encoder import encode_texts
from edgewise.text.tfidf import tokenize_text

_HASH_DIMENSION = 384
_TOKEN_TABLE_KEY = "embeddings.word_embeddings.weight"
#: The PCA mean is shrunk as if there were this many extra zero vectors. Otherwise centering a few vectors
#: would remove most of their content.
_MEAN_SHRINKAGE_COUNT = 10


def compute_hash_embeddings(names: Sequence[str], dimension: int = _HASH_DIMENSION) -> FloatArray:
    """Return `(name_count, dimension)` pseudorandom unit vectors that depend only on each name."""
    digests = b"".join(shake_128(name.encode(errors="replace")).digest(dimension) for name in names)
    return normalize_rows(np.frombuffer(digests, np.uint8).reshape(len(names), dimension) - np.float32(127.5))


def embed_words(encoder_name: str | None, words: Sequence[str]) -> FloatArray:
    """Return for each word the normalized sum of its subword tokens' input embeddings, or its hash embedding.

    Raises:
        Unavailable: The libraries that load an encoder are not installed.
        Unsuited: The encoder cannot be downloaded.
    """
    if encoder_name is None:
        return compute_hash_embeddings(words)
    tokenizer, weights_path = _load_tokenizer_and_weights_path(encoder_name)
    encodings = tokenizer.encode_batch(words, add_special_tokens=False)
    token_ids, token_counts = _count_tokens([encoding.ids for encoding in encodings])
    with safe_open(weights_path, "np") as weights:
        table = weights.get_slice(_TOKEN_TABLE_KEY)
        # The empty slice sets the shape if there are no tokens.
        embeddings = np.concatenate(
            [table[0:1][:0], *(table[token_id : token_id + 1] for token_id in token_ids)]
        )
    return normalize_rows(token_counts @ embeddings)


def embed_titles(encoder_name: str | None, titles: Sequence[str], language: str) -> FloatArray:
    """Return for each title its sentence embedding or, without an encoder, its hashed bag of words."""
    if encoder_name is not None:
        return encode_texts(encoder_name, titles)
    words, word_counts = _count_tokens([tokenize_text(title, language) for title in titles])
    return normalize_rows(word_counts @ compute_hash_embeddings(words))


def _count_tokens[Token: Hashable](sequences: Sequence[Sequence[Token]]) -> tuple[list[Token], csr_array]:
    """Return the distinct tokens, and the `(sequence_count, token_count)` matrix of their counts."""
    column_by_token: dict[Token, int] = {}
    columns = [
        column_by_token.setdefault(token, len(column_by_token)) for tokens in sequences for token in tokens
    ]
    indptr = np.cumsum([0, *map(len, sequences)])
    shape = len(sequences), len(column_by_token)
    counts = csr_array((np.ones(len(columns), np.float32), np.array(columns, np.int32), indptr), shape)
    return list(column_by_token), counts


@cache
def _load_tokenizer_and_weights_path(encoder_name: str) -> tuple[Any, str]:
    """Fetch the encoder's files. Token embeddings are read from the file, without loading the transformer."""
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from tokenizers import Tokenizer
    except ImportError:
        raise Unavailable("Word vectors need the `workers` extra: install edgewise[workers].") from None

    repository, revision = split_encoder_name(encoder_name)

    def fetch_file(file_name: str) -> str:
        cached_path = try_to_load_from_cache(repository, file_name, revision=revision)
        if isinstance(cached_path, str):
            return cached_path
        return hf_hub_download(repository, file_name, revision=revision)

    try:
        tokenizer = Tokenizer.from_file(fetch_file("tokenizer.json"))
        weights_path = fetch_file("model.safetensors")
    except OSError as error:
        reason = str(error).partition("\n")[0]
        raise Unsuited(
            f"the encoder {encoder_name} cannot be downloaded ({reason}); set word_vectors=random to train without it"
        ) from None
    tokenizer.no_padding()
    return tokenizer, weights_path


@dataclass(frozen=True, eq=False)
class PcaProjection:
    """Centers vectors, projects them onto their principal components and normalizes them.

    Attributes:
        mean: `(input_dimension,)`.
        basis: `(input_dimension, dimension)`, padded with zero columns beyond `input_dimension`.
    """

    mean: FloatArray
    basis: FloatArray

    @classmethod
    def from_vectors(cls, vectors: FloatArray, dimension: int) -> PcaProjection:
        """Fit the projection on the nonzero rows of `vectors`."""
        samples = vectors[vectors.any(axis=1)]
        mean = samples.sum(axis=0) / np.float32(len(samples) + _MEAN_SHRINKAGE_COUNT)
        samples -= mean
        basis = np.linalg.eigh(samples.T @ samples).eigenvectors[:, ::-1][:, :dimension]
        return cls(mean, np.pad(basis, ((0, 0), (0, dimension - basis.shape[1]))))

    @property
    def dimension(self) -> int:
        """The output dimension."""
        return self.basis.shape[1]

    def __call__(self, vectors: FloatArray) -> FloatArray:
        """Return `(vector_count, dimension)` unit vectors. A zero row stays zero."""
        return normalize_rows((vectors - self.mean) @ self.basis * vectors.any(axis=1, keepdims=True))
