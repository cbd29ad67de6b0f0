"""Finds the items most similar to a catalog item, or to a document that is not in the catalog."""

from collections.abc import Sequence

from edgewise.data import Document
from edgewise.models.artifact import ModelArtifact
from edgewise.scoring.scorer import ItemContent
from edgewise.scoring.vector_scorer import ContentScorer
from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import select_versions
from edgewise.serving.nearest_neighbors import rank_by_cosine, rank_similar_items
from edgewise.serving.ordering import Ranking, rank_by_score
from edgewise.serving.post_filtering import build_page
from edgewise.serving.ranking_options import RankingOptions
from edgewise.serving.results import ItemList, build_item_list, build_model_reference
from edgewise.storage.graph import serving_reads


def find_similar_items(
    context: ServingContext,
    catalog_name: str,
    options: RankingOptions,
    *,
    item_id: str,
    model_name: str | None,
    exclude_linked: bool,
) -> ItemList:
    """Return the items most similar to `item_id`, from the best model that has a representation of it.

    With `exclude_linked`, the papers that it cites or is cited by are omitted.
    """
    catalog = context.get_catalog(catalog_name)
    versions = select_versions(catalog, "similar", model_name)
    fields, linked_ids = serving_reads.fetch_item(context.store, catalog, item_id, exclude_linked)
    for version in versions:
        if ranking := rank_similar_items(context.get_artifact(catalog, version), fields["id"], linked_ids):
            items = build_page(context, catalog, ranking, options, [fields["id"]])
            return build_item_list(items, build_model_reference(version))
    note = "The model has no vector for this item, because it has no usable text, links or events yet."
    return {"items": [], "note": note, "model": versions[0].name, "version": versions[0].version}


def suggest_citations(
    context: ServingContext,
    catalog_name: str,
    options: RankingOptions,
    *,
    document: Document,
    references: Sequence[str],
    model_name: str | None,
) -> ItemList:
    """Return the items that `document` should cite in addition to `references`, which are ids or aliases."""
    catalog = context.get_catalog(catalog_name)
    versions = select_versions(catalog, "encode", model_name)
    reference_ids = serving_reads.resolve_aliases(context.store, catalog, references)
    for version in versions:
        artifact = context.get_artifact(catalog, version)
        if ranking := _rank_similar_to_document(artifact, document, reference_ids):
            return {
                "items": build_page(context, catalog, ranking, options, reference_ids),
                "unknown_references": [item_id for item_id in reference_ids if item_id not in artifact.items],
                "model": version.name,
                "version": version.version,
            }
    note = "The model knows none of the draft's words or references."
    return {"items": [], "note": note, "model": versions[0].name, "version": versions[0].version}


def _rank_similar_to_document(
    artifact: ModelArtifact, document: Document, reference_ids: list[str]
) -> Ranking | None:
    scorer = artifact.get_scorer(ContentScorer)
    contents = [ItemContent(document, artifact.items.get_indices(reference_ids))]
    if scorer.is_indexable:
        return rank_by_cosine(artifact, scorer.encode_queries(contents)[0], reference_ids)
    (scores,) = scorer.score_similar_to_content(contents)
    return rank_by_score(artifact, scores, reference_ids) if scores.any() else None
