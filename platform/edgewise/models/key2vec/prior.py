"""A log-linear keyphrase prior over surface and corpus features. It is an addition to the published method."""

import numpy as np
from numpy.typing import NDArray

from edgewise.models.key2vec.candidates import ParsedDocument
from edgewise.models.key2vec.corpus_statistics import CorpusStatistics

#: Log odds per unit of each feature. `benchmarks/key2vec.py --coefficients` fits them on development data.
COEFFICIENTS = {
    "theme_weight": 0.1,
    "log_mention_count": 0.3,
    "log_standalone_count": 0.75,
    "log_first_position": -0.1,
    "log_character_count": 0.8,
    "is_single_word": -0.6,
    "words_over_three": -0.25,
    "log_standalone_rate": 0.65,
    "log_document_frequency": 0.25,
    "min_title_lift": 0.65,
    "mean_idf": 0.2,
}


def compute_prior_features(
    document: ParsedDocument, theme_weights: NDArray[np.float64], statistics: CorpusStatistics
) -> dict[str, NDArray[np.float64]]:
    """Return a `(candidate_count,)` array for each key of `COEFFICIENTS`."""
    candidates = document.candidates
    phrase_ids = [candidate.id for candidate in candidates]
    mention_counts = np.array([len(candidate.positions) for candidate in candidates], np.float64)
    standalone_counts = np.array([candidate.standalone_count for candidate in candidates], np.float64)
    first_positions = np.array([candidate.positions[0] for candidate in candidates], np.float64)
    character_counts = np.array([len(phrase_id) for phrase_id in phrase_ids], np.float64)
    word_counts = np.array([phrase_id.count(" ") + 1 for phrase_id in phrase_ids], np.float64)

    # A phrase that the statistics omit occurs at least in this document.
    phrase_frequencies, standalone_frequencies = statistics.phrases.get_counts(phrase_ids)
    phrase_frequencies = np.maximum(phrase_frequencies, 1)
    standalone_frequencies = np.maximum(standalone_frequencies, standalone_counts > 0)

    words = " ".join(phrase_ids).split()
    word_offsets = (word_counts.cumsum() - word_counts).astype(np.intp)
    word_frequencies, title_frequencies = statistics.words.get_counts(words)
    # The ratio of observed to expected is constant in a catalog that has no titles, or only titles.
    title_lifts = np.log(
        (title_frequencies + 0.5) / (word_frequencies * statistics.words.salient_fraction + 0.5)
    )
    return {
        "theme_weight": theme_weights,
        "log_mention_count": np.log(mention_counts),
        "log_standalone_count": np.log1p(standalone_counts),
        "log_first_position": np.log1p(first_positions),
        "log_character_count": np.log(character_counts),
        "is_single_word": 1.0 * (word_counts == 1),
        "words_over_three": np.maximum(word_counts - 3, 0),
        "log_standalone_rate": np.log((standalone_frequencies + 0.5) / (phrase_frequencies + 1)),
        "log_document_frequency": np.log(phrase_frequencies) * (word_counts > 1),
        "min_title_lift": np.minimum.reduceat(title_lifts, word_offsets),
        "mean_idf": np.add.reduceat(statistics.compute_idf(words), word_offsets) / word_counts,
    }


def compute_prior_weights(
    document: ParsedDocument, theme_weights: NDArray[np.float64], statistics: CorpusStatistics
) -> NDArray[np.float64]:
    """Return a positive weight per candidate, which replaces its theme weight in PageRank's personalization."""
    features = compute_prior_features(document, theme_weights, statistics)
    log_odds = np.sum([coefficient * features[name] for name, coefficient in COEFFICIENTS.items()], axis=0)
    return np.exp(log_odds - log_odds.max())
