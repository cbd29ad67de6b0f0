"""Migrates blends from weights format 1, which has one scorer class per task, to one scorer with components."""

from collections.abc import Callable
from typing import Any

from edgewise.models.blend.registry import get_component_kind
from edgewise.models.stored_object import StoredObject

#: The fields of each component by its registry name. None marks a component that the blend does not have.
type _ComponentFields = dict[str, dict[str, Any] | None]

#: Format 1 feature name -> format 2 feature name.
_FEATURE_RENAMES = {
    "first": "retrieval_score",
    "place": "retrieval_rank",
    "popular": "popularity",
    "history": "history_length",
    # Interactions
    "readers": "user_count",
    "walks rare": "cooccurrence_with_rare",
    "walks common": "cooccurrence_with_popular",
    "walks wide": "cooccurrence_sqrt",
    "walks sharp": "cooccurrence_squared",
    "walks reach": "cooccurrence_coverage",
    "onward": "two_hop_cooccurrence",
    "onward close": "two_hop_cooccurrence_nearest",
    "mass": "neighbor_weight_sum",
    "taste": "history_popularity",
    "text close": "text_cubed",
    "since first event": "time_since_first_event",
    "since events": "time_since_mean_event",
    "since date": "time_since_publication",
    "gap in first event": "first_event_time_gap",
    "gap in events": "mean_event_time_gap",
    "gap in date": "publication_time_gap",
    # Impressions
    "earlier": "untimed_user_count",
    "reread": "in_history",
    "reread last": "in_latest_history",
    "offered": "list_length",
    "idle": "idle_time",
    "since met": "time_since_first_activity",
    "since debut": "time_since_first_impression",
    "since click": "time_since_last_interaction",
    "since showing": "time_since_last_impression",
    "has met": "has_first_activity",
    "has debut": "has_first_impression",
    "has click": "has_last_interaction",
    "has showing": "has_last_impression",
    "has date": "has_publication",
    # Citations
    "references": "reference_count",
    "links": "link_count",
    "own references": "query_reference_count",
    "own citers": "query_citation_count",
    "paths": "two_hop_paths",
    "paths counted": "common_neighbor_count",
    "paths onward": "reference_chain_paths",
    "paths coupled": "coupling_paths",
    "paths cocited": "cocitation_paths",
    "paths back": "citation_chain_paths",
    "borrowed": "text_neighbor_links",
    "best words": "best_word_match",
    "words share": "relative_word_match",
    "years before": "year_gap",
    "years apart": "absolute_year_gap",
    "years sign": "year_gap_sign",
    "years of links": "neighborhood_year_gap",
    "years from links": "year_distance_to_links",
    "own age": "query_age",
}

#: Every other feature name is split into words, which are renamed by this table and joined with underscores.
_WORD_RENAMES = {
    "walks": "cooccurrence",
    "after": "transition",
    "linear": "ease",
    "spectrum": "svd",
    "broad": "16",
    "middle": "48",
    "fine": "full",
    "best": "max",
    "link": "of_links",
    "section": "category",
    "rate": "click_rate",
    "taken": "interaction_share",
    "shown": "impression_share",
    "showings": "impression_count",
    "citers": "citations",
    "coupled": "coupling",
    "cocited": "cocitation",
    "first": "retrieval_score",
}


def migrate_blend_object(stored: StoredObject) -> StoredObject:
    """Restructure a blend scorer or rename a ranker's features. Any other object is returned unchanged.

    Args:
        stored: An object to which the renames of `weights_migration` have been applied, recursively.
    """
    if stored.kind == "blend-ranker":
        feature_names = [_rename_feature(name) for name in stored.fields["feature_names"]]
        return StoredObject(stored.kind, stored.fields | {"feature_names": feature_names})
    if stored.kind in _COMPONENT_BUILDERS:
        return _compose_scorer(stored.fields, _COMPONENT_BUILDERS[stored.kind](stored.fields))
    return stored


def _rename_feature(name: str) -> str:
    return _FEATURE_RENAMES.get(name) or "_".join(_WORD_RENAMES.get(word, word) for word in name.split())


def _compose_scorer(fields: dict[str, Any], component_fields: _ComponentFields) -> StoredObject:
    table_fields = {
        "has_item_record": fields["listed"],
        "popularity": fields["prior"],
        "training_end_time": fields["until"],
        "cooccurrence": fields["together"],
        "tfidf": fields["content"],
        "sentence_embeddings": fields["sentences"],
        "user_counts": fields.get("readers"),
        "transitions": fields.get("after"),
        "references": fields.get("cites"),
    }
    components = {
        name: StoredObject(get_component_kind(name), values)
        for name, values in component_fields.items()
        if values is not None
    }
    scorer_fields = {
        "item_vectors": fields["item_vectors"],
        "tables": StoredObject("blend-item-tables", table_fields),
        "components": components,
        "ranker": fields["ranker"],
        "catalog_ranker": fields.get("browser"),
        "activity": fields.get("pulse"),
        "auxiliary": fields["advisor"],
    }
    return StoredObject("blend", scorer_fields)


def _include_if_present(required_value: object, **fields: Any) -> dict[str, Any] | None:
    return None if required_value is None else fields


def _build_interaction_components(fields: dict[str, Any]) -> _ComponentFields:
    ease = fields["linear"]
    svd_space = fields["spectrum"]
    return {
        "neighbor-candidates": {},
        "content-candidates": _include_if_present(fields["content"]),
        "popularity": {},
        "retrieval": {},
        "cooccurrence": {},
        "tfidf": _include_if_present(fields["content"]),
        "transitions": _include_if_present(fields["after"]),
        "event-times": _include_if_present(fields["days"], ages_in_days=fields["days"]),
        "ease": ease and {"model_indices": ease.fields["places"], "weights": ease.fields["weights"]},
        "svd": svd_space and {"item_vectors": svd_space.fields["item_vectors"]},
        "bigi": _include_if_present(fields["bigi"], model_name="bigi", space=fields["bigi"]),
        "text": _include_if_present(fields["sentences"]),
    }


def _build_impression_components(fields: dict[str, Any]) -> _ComponentFields:
    return {
        "trending-candidates": {},
        "impression": {"untimed_user_counts": fields["earlier"]},
        "categories": _include_if_present(fields["content"], category_terms=fields["sections"]),
        "activity": {},
        "tfidf": _include_if_present(fields["content"]),
        "text": _include_if_present(fields["sentences"]),
    }


def _build_citation_components(fields: dict[str, Any]) -> _ComponentFields:
    return {
        "paper-candidates": {},
        "citation-paths": {},
        "retrieval": {},
        "citation-neighbors": {},
        "paper-tfidf": _include_if_present(fields["content"]),
        "publication-years": _include_if_present(fields["years"], ages_in_years=fields["years"]),
        "voprec": _include_if_present(fields["voprec"], model_name="voprec", space=fields["voprec"]),
        "paper-text": _include_if_present(fields["sentences"]),
    }


#: By format 1 kind.
_COMPONENT_BUILDERS: dict[str, Callable[[dict[str, Any]], _ComponentFields]] = {
    "blend-histories": _build_interaction_components,
    "blend-news": _build_impression_components,
    "blend-papers": _build_citation_components,
}
