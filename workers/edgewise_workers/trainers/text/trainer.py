"""Embeds item texts, reusing the previous version's vectors for unchanged texts."""

from functools import partial

import numpy as np

from edgewise.data import Dataset, FloatArray
from edgewise.errors import Unsuited
from edgewise.text.languages import get_sentence_encoder_name
from edgewise.text.sentence_encoder import SentenceScorer, get_document_text, hash_texts
from edgewise_workers.training.protocol import FitResult, ModelSettings, TrainingContext
from edgewise_workers.training.text_encoding import encode_texts_cached


def fit(dataset: Dataset, settings: ModelSettings, context: TrainingContext) -> FitResult[ModelSettings]:
    """Embed the title and text of each item.

    Raises:
        Unsuited: No item has a title or text, or no encoder is available for the catalog's language.
    """
    if not any(dataset.documents):
        raise Unsuited("it requires item titles or texts, and no item has one")
    encoder_name = get_sentence_encoder_name(dataset.language)
    if encoder_name is None:
        raise Unsuited(f"it has no encoder for the catalog's language, {dataset.language!r}")
    texts = list(map(get_document_text, dataset.documents))
    # Stored versions of this model hold their hashes in big-endian order.
    text_hashes = hash_texts(texts).byteswap()

    vector_by_hash: dict[int, FloatArray] = {}
    previous = context.previous_scorer
    if isinstance(previous, SentenceScorer) and previous.encoder == encoder_name:
        vector_by_hash.update(zip(previous.text_hashes.tolist(), previous.item_vectors, strict=True))
    new_texts = {
        text_hash: text
        for text_hash, text in zip(text_hashes.tolist(), texts, strict=True)
        if text_hash not in vector_by_hash
    }
    if new_texts:
        report_progress = partial(context.report_progress, reused=len(texts) - len(new_texts))
        new_vectors = encode_texts_cached(dataset, encoder_name, list(new_texts.values()), report_progress)
        vector_by_hash.update(zip(new_texts, new_vectors, strict=True))
    item_vectors = np.stack([vector_by_hash[text_hash] for text_hash in text_hashes.tolist()])
    return FitResult(SentenceScorer(item_vectors, encoder_name, text_hashes), settings)
