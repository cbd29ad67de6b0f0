"""A per-job cache of text embeddings, so that each distinct text is encoded once for all models and fits."""

from collections.abc import Callable, Sequence
from itertools import accumulate, groupby
from weakref import WeakKeyDictionary

import numpy as np

from edgewise.data import Dataset, FloatArray, Vocabulary
from edgewise.text.sentence_encoder import encode_texts

#: Encoding this many characters takes a few seconds, which is the interval between progress reports.
_CHARACTERS_PER_CHUNK = 65_536
#: Item vocabulary -> encoder name -> text -> vector. A dataset and its splits share one item vocabulary, so
#: an entry is freed together with the job's datasets.
_vector_cache: WeakKeyDictionary[Vocabulary, dict[str, dict[str, FloatArray]]] = WeakKeyDictionary()


def encode_texts_cached(
    dataset: Dataset, encoder_name: str, texts: Sequence[str], report_progress: Callable[..., None]
) -> FloatArray:
    """Embed texts like `encode_texts`, reusing the vectors computed for `dataset` or its splits.

    Args:
        dataset: The dataset that determines the lifetime of the cached vectors.
        encoder_name: The name of a sentence-transformers model.
        texts: At least one text.
        report_progress: As in `TrainingContext`.

    Returns:
        (text_count, dimension).
    """
    vector_by_text = _vector_cache.setdefault(dataset.items, {}).setdefault(encoder_name, {})
    # Sorting by length minimizes padding.
    pending_texts = sorted((text for text in dict.fromkeys(texts) if text not in vector_by_text), key=len)
    end_offsets = list(accumulate(map(len, pending_texts)))
    chunks = groupby(range(len(pending_texts)), lambda index: end_offsets[index] // _CHARACTERS_PER_CHUNK)
    encoded_count = 0
    for chunk_number, text_indices in chunks:
        report_progress(chunk_number * _CHARACTERS_PER_CHUNK / (end_offsets[-1] or 1), encoded=encoded_count)
        chunk = [pending_texts[index] for index in text_indices]
        vector_by_text.update(zip(chunk, encode_texts(encoder_name, chunk), strict=True))
        encoded_count += len(chunk)
    return np.stack([vector_by_text[text] for text in texts])
