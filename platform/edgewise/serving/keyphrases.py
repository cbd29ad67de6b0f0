"""Extracts the keyphrases of an item or a text, and finds the items that have a keyphrase."""

from functools import partial

from edgewise.data import Document
from edgewise.scoring.keyphrases import KeyphraseScorer
from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import select_versions
from edgewise.serving.ordering import rank_search_results
from edgewise.serving.post_filtering import build_page
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.results import (
    ItemList,
    ModelReference,
    PhraseList,
    build_item_list,
    build_model_reference,
)
from edgewise.storage.graph import keyphrases, serving_reads
from edgewise.storage.graph.items import build_item_not_found_error
from edgewise.storage.registry.catalogs import Catalog


def extract_text_keyphrases(
    context: ServingContext, catalog_name: str, document: Document, k: int
) -> PhraseList:
    """Return the top `k` keyphrases of `document`."""
    scorer, model_reference = _get_keyphrase_model(context, context.get_catalog(catalog_name))
    (phrases,) = scorer.extract_keyphrases([document], k)
    return {
        "keyphrases": [{"text": phrase.text, "score": phrase.score} for phrase in phrases],
        **model_reference,
    }


def extract_item_keyphrases(context: ServingContext, catalog_name: str, item_id: str, k: int) -> PhraseList:
    """Return the top `k` keyphrases of an item's current text. `k` may exceed the number of stored keyphrases.

    Raises:
        NotFound: The item does not exist or is hidden.
    """
    fields = serving_reads.fetch_item(context.store, context.get_catalog(catalog_name), item_id).fields
    if fields.get("hidden"):
        raise build_item_not_found_error(catalog_name, item_id)
    document = Document(fields.get("title", ""), fields.get("text", ""))
    return extract_text_keyphrases(context, catalog_name, document, k)


def find_keyphrase_items(
    context: ServingContext, catalog_name: str, options: RankingOptions, phrase: str
) -> ItemList:
    """Return the items that have `phrase`, in any spelling, among their stored keyphrases."""
    catalog = context.get_catalog(catalog_name)
    scorer, model_reference = _get_keyphrase_model(context, catalog)
    search = partial(
        keyphrases.find_items_by_keyphrase, context.store, catalog_name, scorer.get_phrase_id(phrase)
    )
    items = build_page(context, catalog, rank_search_results(search), options, include_retracted=True)
    return build_item_list(items, model_reference)


def _get_keyphrase_model(context: ServingContext, catalog: Catalog) -> tuple[KeyphraseScorer, ModelReference]:
    version = select_versions(catalog, "keyphrases", None)[0]
    return context.get_artifact(catalog, version).get_scorer(KeyphraseScorer), build_model_reference(version)
