"""Key2Vec's theme vector, and each candidate's similarity to it."""

import numpy as np
from numpy.typing import NDArray

from edgewise.data import FloatArray, normalize_rows
from edgewise.models.key2vec.candidates import ParsedDocument

#: A text with more sentences is treated as a full paper.
_MAX_ABSTRACT_SENTENCES = 30


def select_theme_tokens(document: ParsedDocument, lead_sentence_count: int) -> list[str]:
    """Return the distinct tokens of the title, plus the lead sentences' for a full paper or an untitled text."""
    end = document.title_length
    is_full_paper = len(document.sentence_ends) > _MAX_ABSTRACT_SENTENCES
    if lead_sentence_count and (is_full_paper or not document.title_length):
        sentence_ends = [*document.sentence_ends, len(document.tokens)]
        end = sentence_ends[:lead_sentence_count][-1]
    return list(dict.fromkeys(document.tokens[:end]))


def compute_theme_weights(
    candidate_embeddings: FloatArray, theme_embeddings: FloatArray
) -> NDArray[np.float64]:
    """Return each candidate's cosine to the sum of `theme_embeddings`, min-max scaled; all 1 if they are equal."""
    theme_vector = normalize_rows(theme_embeddings.sum(axis=0))
    cosines = (normalize_rows(candidate_embeddings) @ theme_vector).astype(np.float64)
    cosine_range = np.ptp(cosines)
    return (cosines - cosines.min()) / cosine_range if cosine_range > 1e-6 else np.ones(len(cosines))
