"""Fits a news model's preprocessor on a catalog: its word, entity, title and category embeddings."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewise.data import Dataset, FloatArray
from edgewise.errors import Unsuited
from edgewise.models.news.articles import ArticleBatch, ArticlePreprocessor, TokenizedTitles
from edgewise.models.news.embedders import ContentEmbedder, EntityTable, WordEmbedder
from edgewise.models.news.input_embeddings import (
    PcaProjection,
    compute_hash_embeddings,
    embed_titles,
    embed_words,
)
from edgewise.models.news.scorer import NewsScorer
from edgewise.models.news.titles import get_title
from edgewise.text.languages import get_sentence_encoder_name
from edgewise.text.sentence_encoder import hash_texts
from edgewise_workers.trainers.news.settings import NewsSettings
from edgewise_workers.training.protocol import TrainingContext
from edgewise_workers.training.text_encoding import encode_texts_cached

#: This many of the most frequent categories get one-hot codes. The rest get hash codes of the same dimension.
_MAX_ONE_HOT_CATEGORIES = 24
#: With fewer unchanged titles, the previous PCA is not worth keeping, and encoding them again is fast.
_MIN_REUSED_TITLE_COUNT = 5000


class PreprocessedCatalog(NamedTuple):
    """A fitted preprocessor, its output for every item, and the word in each row of that output's word table."""

    preprocessor: ArticlePreprocessor
    articles: ArticleBatch
    words: list[str]


def preprocess_catalog(
    dataset: Dataset, settings: NewsSettings, context: TrainingContext, use_entity_contexts: bool
) -> PreprocessedCatalog:
    """Fit the preprocessor on `dataset`, and apply it to all items.

    Raises:
        Unsuited: No item has a title word or an entity.
    """
    encoder_name = (
        get_sentence_encoder_name(dataset.language) if settings.word_vectors == "pretrained" else None
    )
    entity_table = None
    if settings.entities and any(document.mentions for document in dataset.documents):
        entity_table = _build_entity_table(dataset, settings.entity_dimension, use_entity_contexts)
    titles = TokenizedTitles.from_documents(dataset.documents, settings.title_length, entity_table)
    if not titles.title_lengths.any():
        raise Unsuited("it learns from titles and their entities, and no item has either")

    initial_embeddings = embed_words(encoder_name, titles.words)
    word_embedder = WordEmbedder(
        encoder_name,
        PcaProjection.from_vectors(initial_embeddings, settings.word_dimension),
        tuned_words=[],
        tuned_offsets=np.empty((0, settings.word_dimension), np.float32),
    )
    content_embedder, title_embeddings = _fit_content_embedder(dataset, settings, context, encoder_name)
    preprocessor = ArticlePreprocessor(settings.title_length, word_embedder, entity_table, content_embedder)
    articles = preprocessor.build_batch(
        titles,
        word_embedder.build_table(titles.words, initial_embeddings),
        content_embedder.embed_documents(dataset.documents, title_embeddings),
    )
    return PreprocessedCatalog(preprocessor, articles, titles.words)


def _build_entity_table(dataset: Dataset, dimension: int, use_entity_contexts: bool) -> EntityTable:
    """Project the knowledge graph embeddings. An entity without one gets a hash embedding."""
    knowledge = dataset.knowledge
    embeddings = np.zeros((len(knowledge.entities), dimension), np.float32)
    if knowledge.vectors is not None:
        embeddings = PcaProjection.from_vectors(knowledge.vectors, dimension)(knowledge.vectors)
    missing_indices = np.flatnonzero(~embeddings.any(axis=1))
    missing_ids = [knowledge.entities.ids[index] for index in missing_indices.tolist()]
    embeddings[missing_indices] = compute_hash_embeddings(missing_ids, dimension)
    embeddings *= dimension**0.5
    context_embeddings = (
        knowledge.compute_context_vectors(embeddings) if use_entity_contexts else embeddings[:, :0]
    )
    padding_row = ((1, 0), (0, 0))
    table = EntityTable(
        ["", *knowledge.entities.ids],
        np.pad(embeddings, padding_row).astype(np.float16),
        np.pad(context_embeddings, padding_row).astype(np.float16),
    )
    mentioned_ids = {mention.entity for document in dataset.documents for mention in document.mentions}
    unknown_ids = sorted(entity_id for entity_id in mentioned_ids if entity_id not in knowledge.entities)
    return EntityTable(table.entity_ids + unknown_ids, *table.extend_embeddings(unknown_ids))


def _fit_content_embedder(
    dataset: Dataset, settings: NewsSettings, context: TrainingContext, encoder_name: str | None
) -> tuple[ContentEmbedder, FloatArray | None]:
    """Return the embedder, and the items' projected title embeddings if it uses any."""
    category_counts = Counter(
        document.categories[0]
        for document in dataset.documents
        if document.categories and settings.categories
    )
    categories = sorted(category_counts, key=lambda category: (-category_counts[category], category))
    code_dimension = min(len(categories), _MAX_ONE_HOT_CATEGORIES)
    hash_codes = compute_hash_embeddings(categories[code_dimension:], code_dimension)
    codes = np.vstack([np.eye(code_dimension, dtype=np.float32), hash_codes])
    if not settings.sentence_dimension:
        return ContentEmbedder(
            encoder_name, dataset.language, None, categories, codes, np.empty(0, np.int64)
        ), None

    titles = [get_title(document) for document in dataset.documents]
    title_hashes = hash_texts(titles)
    reused = _reuse_title_embeddings(
        dataset, context, encoder_name, settings.sentence_dimension, titles, title_hashes
    )
    if reused:
        projection, title_embeddings = reused
    else:
        # Rounding to half precision removes most of the noise that depends on the encoder's batching.
        sentence_embeddings = (
            _encode_titles(dataset, encoder_name, titles, context).astype(np.float16).astype(np.float32)
        )
        projection = PcaProjection.from_vectors(sentence_embeddings, settings.sentence_dimension)
        title_embeddings = projection(sentence_embeddings)
    embedder = ContentEmbedder(encoder_name, dataset.language, projection, categories, codes, title_hashes)
    return embedder, title_embeddings


def _reuse_title_embeddings(
    dataset: Dataset,
    context: TrainingContext,
    encoder_name: str | None,
    dimension: int,
    titles: Sequence[str],
    title_hashes: np.ndarray,
) -> tuple[PcaProjection, FloatArray] | None:
    """Return the live version's projection and title embeddings, completed with those of the new titles.

    Returns None unless that version has the same encoder and dimension, and most of the titles.
    """
    previous_scorer = context.previous_scorer
    if encoder_name is None or not isinstance(previous_scorer, NewsScorer):
        return None
    embedder = previous_scorer.preprocessor.content_embedder
    if (
        not embedder.projection
        or embedder.encoder_name != encoder_name
        or embedder.title_dimension != dimension
    ):
        return None
    is_known = np.isin(title_hashes, embedder.title_hashes)
    if is_known.sum() < max(_MIN_REUSED_TITLE_COUNT, len(titles) / 2):
        return None

    index_by_hash = {title_hash: index for index, title_hash in enumerate(embedder.title_hashes.tolist())}
    previous_indices = [index_by_hash[title_hash] for title_hash in title_hashes[is_known].tolist()]
    content_embeddings = previous_scorer.layout.unpack_vectors(
        previous_scorer.item_vectors[previous_indices]
    )[-1]
    title_embeddings = np.empty((len(titles), dimension), np.float32)
    title_embeddings[is_known] = content_embeddings[:, :dimension]
    if not is_known.all():
        new_titles = [titles[index] for index in np.flatnonzero(~is_known).tolist()]
        title_embeddings[~is_known] = embedder.projection(
            _encode_titles(dataset, encoder_name, new_titles, context)
        )
    return embedder.projection, title_embeddings


def _encode_titles(
    dataset: Dataset, encoder_name: str | None, titles: Sequence[str], context: TrainingContext
) -> FloatArray:
    if encoder_name is None:
        return embed_titles(None, titles, dataset.language)
    return encode_texts_cached(
        dataset, encoder_name, titles, lambda _, **metrics: context.report_progress(0.0, **metrics)
    )
