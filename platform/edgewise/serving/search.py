"""Hybrid search: an exact id match first, then BM25 matches combined with sentence embedding similarity."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import accumulate, islice

from edgewise.data import Document
from edgewise.data.paper_identifiers import is_paper_identifier, parse_doi
from edgewise.errors import Unavailable
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.vector_scorer import ContentScorer
from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import list_capable_versions
from edgewise.serving.nearest_neighbors import rank_by_cosine
from edgewise.serving.ordering import rank_search_results
from edgewise.serving.post_filtering import build_page
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.results import ItemList, build_item_list, build_model_reference
from edgewise.storage.graph import serving_reads
from edgewise.storage.registry.catalogs import Catalog
from edgewise.text.languages import HANGUL, KANA_AND_HAN, fold_text, get_analyzer_name, load_stop_words

# A score is the cosine, plus the weighted BM25 score relative to the best match, plus a bonus for all terms.
_BM25_WEIGHT = 0.25
_ALL_TERMS_BONUS = 0.25
_EXACT_TITLE_SCORE = 0.5
_EXACT_ID_SCORE = 2.0
#: An item that contains no query term is omitted if its cosine is below this threshold.
_MIN_COSINE = 0.25
#: These keep a query within Lucene's 1,024 clauses, which count per field. The encoder gets the whole query.
_MAX_TERM_COUNT = 24
_MAX_QUERY_BYTES = 280
_MAX_TERM_LENGTH = 40
#: Lower-case letters and digits, optionally joined by `.` or `'`, are never Lucene syntax.
_TERM_PATTERN = re.compile(r"[^\x00-\x2f:-@\[-`{-\x7f\s]+(?:[.'][^\W_]+)*")
_CJK_CHARACTER_PATTERN = re.compile(f"[{KANA_AND_HAN}{HANGUL}]")
#: The analyzers treat the typographic apostrophe as a different character than the ASCII one.
_TYPOGRAPHIC_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"
#: The characters that may surround an identifier that was copied from a sentence.
_SENTENCE_PUNCTUATION = ".,;:"
_ENCLOSING_CHARACTERS = "()[]<>\"'"

#: Takes the full-text matches and a limit. Returns their cosines and those of up to `limit` nearest items.
type _VectorSearch = Callable[[Collection[str], int], dict[str, float]]


def search_items(context: ServingContext, catalog_name: str, options: RankingOptions, query: str) -> ItemList:
    """Return the items that match `query`, including retracted papers.

    A query that is a paper identifier matches only that paper. Without a live model that supports search, or
    without the libraries that run its encoder, only BM25 is used.
    """
    catalog = context.get_catalog(catalog_name)
    language = catalog.language or "en"
    query = query.strip()
    identifiers = _extract_identifiers(query, catalog.has_papers)
    exact_ids = serving_reads.resolve_aliases(context.store, catalog, [query, *identifiers]) if query else []
    terms = [] if identifiers else _extract_terms(query, language)
    clauses = _build_lucene_clauses(terms, language)
    version = next(iter(list_capable_versions(catalog, "search")), None)
    search_vectors = None
    if version and terms:
        artifact = context.get_artifact(catalog, version)
        try:
            search_vectors = _prepare_vector_search(artifact, query)
        except Unavailable:
            version = None

    def search(limit: int) -> dict[str, float]:
        scores = _score_full_text(context, catalog, clauses, limit)
        if not scores and _has_only_stop_words(terms, language):
            # The analyzers index no stop words, so the index cannot find a title such as "It".
            for item_id in serving_reads.find_items_by_title(context.store, catalog, query, limit):
                scores[item_id] = _EXACT_TITLE_SCORE
        if search_vectors:
            for item_id, cosine in search_vectors(scores, limit).items():
                scores[item_id] += cosine
        return scores | dict.fromkeys(exact_ids, _EXACT_ID_SCORE)

    items = build_page(context, catalog, rank_search_results(search), options, include_retracted=True)
    return build_item_list(items, build_model_reference(version))


def _extract_identifiers(query: str, has_papers: bool) -> list[str]:
    """Return the paper identifiers that `query` may denote, with and without surrounding punctuation.

    A DOI can itself end in punctuation. In a catalog without papers, only a DOI is recognized.
    """
    unpunctuated = query.rstrip(_SENTENCE_PUNCTUATION)
    unenclosed = query.strip(_SENTENCE_PUNCTUATION + _ENCLOSING_CHARACTERS)
    is_identifier = is_paper_identifier if has_papers else parse_doi
    return [text for text in dict.fromkeys([query, unpunctuated, unenclosed]) if is_identifier(text)]


def _has_only_stop_words(terms: list[str], language: str) -> bool:
    # The analyzer for Chinese, Japanese and Korean removes English stop words.
    return bool(terms) and all(
        term in load_stop_words(language) or term in load_stop_words("en") for term in terms
    )


def _score_full_text(
    context: ServingContext, catalog: Catalog, clauses: list[str], limit: int
) -> defaultdict[str, float]:
    scores = defaultdict[str, float](float)
    if not clauses:
        return scores
    bm25_scores = serving_reads.search_full_text(context.store, catalog, " ".join(clauses), limit)
    max_bm25_score = max(bm25_scores.values(), default=0) or 1
    for item_id, bm25_score in bm25_scores.items():
        scores[item_id] += _BM25_WEIGHT * (bm25_score / max_bm25_score)
    # With one clause, the conjunction is the same query.
    conjunction_scores = bm25_scores
    if len(clauses) > 1:
        conjunction_scores = serving_reads.search_full_text(
            context.store, catalog, " AND ".join(clauses), limit
        )
    for item_id in conjunction_scores:
        scores[item_id] += _ALL_TERMS_BONUS
    return scores


def _prepare_vector_search(artifact: ModelArtifact, query: str) -> _VectorSearch | None:
    """Encode `query` once. Return None if its vector is zero."""
    scorer = artifact.get_scorer(ContentScorer)
    query_vectors = scorer.encode_queries([ItemContent(Document(query))])
    ranking = rank_by_cosine(artifact, query_vectors[0], [])
    if ranking is None:
        return None

    def search_vectors(matched_ids: Collection[str], limit: int) -> dict[str, float]:
        nearest_ids = (item_id for item_id, cosine in islice(ranking(None), limit) if cosine >= _MIN_COSINE)
        item_indices = artifact.items.get_indices({*matched_ids, *nearest_ids})
        (cosines,) = scorer.compute_cosines(query_vectors, item_indices)
        item_ids = (artifact.item_ids[index] for index in item_indices.tolist())
        return dict(zip(item_ids, cosines.tolist(), strict=True))

    return search_vectors


def _extract_terms(query: str, language: str) -> list[str]:
    """Return the distinct terms of `query`. Stop words are kept only if there is no other term."""
    tokens = dict.fromkeys(_TERM_PATTERN.findall(fold_text(query).replace(_TYPOGRAPHIC_APOSTROPHE, "'")))
    words = [token for token in tokens if any(map(str.isalnum, token))]
    terms = [word[:_MAX_TERM_LENGTH] for word in words if word not in load_stop_words(language)] or words
    return terms[:_MAX_TERM_COUNT]


def _build_lucene_clauses(terms: list[str], language: str) -> list[str]:
    """Return one Lucene clause for each of the first terms that fit in `_MAX_QUERY_BYTES`."""
    indexes_bigrams = get_analyzer_name(language) == "cjk"
    clauses = []
    for term in terms:
        if "'" in term:
            clauses.append(f"({term} OR {term.replace("'", _TYPOGRAPHIC_APOSTROPHE)})")
        elif indexes_bigrams and _CJK_CHARACTER_PATTERN.fullmatch(term):
            # A single character is indexed only as part of the bigrams that contain it.
            clauses.append(f"*{term}*")
        else:
            clauses.append(term)
    byte_counts = accumulate(len(clause.encode()) for clause in clauses)
    return [
        clause
        for clause, byte_count in zip(clauses, byte_counts, strict=True)
        if byte_count <= _MAX_QUERY_BYTES
    ]
