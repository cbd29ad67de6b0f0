"""Key2Vec (Mahata et al., 2018): theme-weighted PageRank over a document's candidate phrases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgewise.data import Document, FloatArray, normalize_rows
from edgewise.models.key2vec.candidates import Candidate, ParsedDocument, normalize_phrase, parse_document
from edgewise.models.key2vec.corpus_statistics import CorpusStatistics
from edgewise.models.key2vec.embeddings import PhraseEmbeddings
from edgewise.models.key2vec.pagerank import compute_pagerank, compute_relatedness, count_cooccurrences
from edgewise.models.key2vec.prior import compute_prior_weights
from edgewise.models.key2vec.theme import compute_theme_weights, select_theme_tokens
from edgewise.scoring.keyphrases import Keyphrase, KeyphraseScorer
from edgewise.scoring.scorer import ItemContent

#: A multiword phrase that is standalone in this many documents is never dropped as part of a longer keyphrase.
_MIN_STANDALONE_FREQUENCY = 3


@dataclass(frozen=True, eq=False)
class Key2VecScorer(KeyphraseScorer):
    """Extracts keyphrases and embeds documents. The fields from `nested` on are the settings of those names."""

    phrase_embeddings: PhraseEmbeddings
    corpus_statistics: CorpusStatistics
    nested: bool
    compose: bool
    prior: bool
    lead_sentences: int
    candidates: int
    window: int
    damping: float

    def get_phrase_id(self, text: str) -> str:
        """Return the normalized form that the spelling variants of a phrase share."""
        return normalize_phrase(text)

    def extract_keyphrases(self, documents: Sequence[Document], k: int) -> list[list[Keyphrase]]:
        """Return up to `k` keyphrases per document, in descending order of score."""
        return [self._select_keyphrases(parse_document(document, self.nested), k) for document in documents]

    def encode(self, contents: Sequence[ItemContent]) -> FloatArray:
        """Return `(content_count, dimension)` item vectors."""
        documents = (parse_document(content.document, include_nested=False) for content in contents)
        vectors = [self.embed_document(document.title_tokens, document.tokens) for document in documents]
        return np.array(vectors, np.float32).reshape(
            len(contents), self.phrase_embeddings.token_embeddings.shape[1]
        )

    def embed_document(self, title_tokens: list[str], tokens: list[str]) -> FloatArray:
        """Return the normalized sum of the token embeddings. `tokens` includes the title, which counts twice."""
        return normalize_rows(self.embed_phrases(title_tokens + tokens).sum(axis=0))

    def embed_phrases(self, phrase_ids: Sequence[str]) -> FloatArray:
        """Return `(phrase_count, dimension)`.

        With `compose`, an embedding is the IDF-weighted sum over the phrase's words and, if it is in the
        vocabulary, the phrase itself.
        """
        if not self.compose or not phrase_ids:
            return self.phrase_embeddings.embed_tokens(phrase_ids)
        known_tokens = self.phrase_embeddings.vocabulary.index_by_id
        tokens: list[str] = []
        phrase_offsets = []
        for phrase_id in phrase_ids:
            phrase_offsets.append(len(tokens))
            tokens += phrase_id.split()
            if " " in phrase_id and phrase_id in known_tokens:
                tokens.append(phrase_id)
        weights = self.corpus_statistics.compute_idf(tokens).astype(np.float32)
        embeddings = normalize_rows(self.phrase_embeddings.embed_tokens(tokens))
        return np.add.reduceat(embeddings * weights[:, None], phrase_offsets)

    def _rank_candidates(self, document: ParsedDocument) -> list[tuple[Candidate, float]]:
        """Return candidates with their PageRank, in descending order. Ties keep the order of first mention."""
        if not document.candidates:
            return []
        phrase_ids = [candidate.id for candidate in document.candidates]
        theme_tokens = select_theme_tokens(document, self.lead_sentences)
        embeddings, theme_embeddings = np.split(
            self.embed_phrases(phrase_ids + theme_tokens), [len(phrase_ids)]
        )
        weights = compute_theme_weights(embeddings, theme_embeddings)
        if self.prior:
            weights = compute_prior_weights(document, weights, self.corpus_statistics)

        node_indices = np.sort(np.argsort(-weights, kind="stable")[: self.candidates])
        nodes = [document.candidates[index] for index in node_indices]
        node_weights = weights[node_indices]
        cooccurrences = count_cooccurrences([node.positions for node in nodes], self.window)
        edges = compute_relatedness(cooccurrences, normalize_rows(embeddings[node_indices]))
        scores = compute_pagerank(edges, node_weights / node_weights.sum(), self.damping)
        return sorted(zip(nodes, scores.tolist(), strict=True), key=lambda pair: -pair[1])

    def _select_keyphrases(self, document: ParsedDocument, k: int) -> list[Keyphrase]:
        selected_candidates: list[Candidate] = []
        keyphrases: list[Keyphrase] = []
        for candidate, score in self._rank_candidates(document):
            if len(keyphrases) >= k:
                break
            if not self._is_redundant(candidate, selected_candidates):
                selected_candidates.append(candidate)
                keyphrases.append(Keyphrase(candidate.id, candidate.text, score))
        return keyphrases

    def _is_redundant(self, candidate: Candidate, selected_candidates: list[Candidate]) -> bool:
        """Return whether `candidate` occurs only inside selected phrases, and is not an established term."""
        if candidate.standalone_count:
            return False
        covered_positions = {
            position
            for selected in selected_candidates
            if candidate.id in selected.id
            for position in selected.positions
        }
        if not covered_positions.issuperset(candidate.positions):
            return False
        if " " not in candidate.id:
            return True
        return self.corpus_statistics.phrases.get_counts([candidate.id])[1, 0] < _MIN_STANDALONE_FREQUENCY
