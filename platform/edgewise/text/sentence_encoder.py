"""Text embeddings from a pretrained sentence-transformers model, which is loaded on first use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from threading import Lock
from typing import Any

import numpy as np

from edgewise.config.gpu import is_gpu_usable
from edgewise.data import Document, FloatArray, normalize_rows
from edgewise.errors import Unavailable, Unsuited
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.vector_scorer import ContentScorer
from edgewise.text.languages import split_encoder_name

#: The encoders truncate their input to a few hundred tokens, so tokenizing more text is wasted.
_MAX_TEXT_LENGTH = 3000
_CPU_TOKENS_PER_BATCH = 768
_GPU_TOKENS_PER_BATCH = 16_384
#: The tokenizers are not thread-safe.
_ENCODER_LOCK = Lock()


def get_document_text(document: Document) -> str:
    """Return the encoder input for a document: its title and text, joined and truncated."""
    fields = document.title.strip(), document.text.strip()
    return ". ".join(filter(None, fields))[:_MAX_TEXT_LENGTH]


@cache
def _load_encoder(encoder_name: str) -> Any:
    """Load a `SentenceTransformer` from the local cache, or download it."""
    try:
        import torch
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise Unavailable("Text vectors need the `workers` extra: install edgewise[workers].") from None

    repository, revision = split_encoder_name(encoder_name)
    # With None, the library selects the device.
    device = "cpu" if torch.cuda.is_available() and not is_gpu_usable() else None
    try:
        try:
            model = SentenceTransformer(repository, revision=revision, device=device, local_files_only=True)
        except OSError:
            model = SentenceTransformer(repository, revision=revision, device=device)
    except OSError as error:
        reason = str(error).splitlines()[0]
        raise Unsuited(f"the encoder {encoder_name} cannot be downloaded: {reason}") from None
    # Native bfloat16 is several times faster, and changes cosine similarities by less than 0.001.
    if model.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
        return model.to(torch.bfloat16)
    return model


def encode_texts(encoder_name: str, texts: Sequence[str]) -> FloatArray:
    """Embed texts with a sentence-transformers model.

    Returns:
        (text_count, dimension), with unit rows, and a zero row for an empty text.

    Raises:
        Unavailable: The `workers` extra is not installed.
        Unsuited: The model is not cached and cannot be downloaded.
    """
    with _ENCODER_LOCK:
        model = _load_encoder(encoder_name)
        encodings = model.tokenizer(list(texts), truncation=True, max_length=model.max_seq_length)
        token_counts = np.array(list(map(len, encodings["input_ids"])))
        # Batching by token count encodes titles in 20% less time than the library's batching by length.
        longest_first = np.argsort(-token_counts, kind="stable")
        tokens_per_batch = _CPU_TOKENS_PER_BATCH if model.device.type == "cpu" else _GPU_TOKENS_PER_BATCH
        vector_batches = []
        start = 0
        while start < len(texts):
            batch_size = max(1, tokens_per_batch // token_counts[longest_first[start]])
            batch = [texts[index] for index in longest_first[start : start + batch_size]]
            vector_batches.append(model.encode(batch, batch_size=len(batch), show_progress_bar=False))
            start += len(batch)
    vectors = np.concatenate(vector_batches, dtype=np.float32)[np.argsort(longest_first)]
    is_nonempty = np.array([[bool(text)] for text in texts])
    return normalize_rows(vectors * is_nonempty)


def hash_texts(texts: Sequence[str]) -> np.ndarray:
    """Return a 64-bit hash of each text, by which a later model version finds the vectors that it can reuse."""
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), np.int64)


@dataclass(frozen=True, eq=False)
class SentenceScorer(ContentScorer):
    """Scores items by the cosine similarity of their text embeddings.

    Attributes:
        encoder: The sentence-transformers model, as `REPOSITORY@REVISION`.
        text_hashes: (trained_item_count,), the byte-swapped `hash_texts` of the text of each item vector.
    """

    encoder: str
    text_hashes: np.ndarray

    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Embed the title and text of each item, shape (content_count, dimension)."""
        return encode_texts(self.encoder, [get_document_text(content.document) for content in contents])
