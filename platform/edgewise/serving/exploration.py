"""Overviews of a catalog for the console: example ids, and a two-dimensional map of item vectors."""

from edgewise.errors import Conflict, InvalidInput
from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import select_versions
from edgewise.serving.results import Examples, ItemMap, MapPoint, build_model_reference, build_node
from edgewise.storage.graph import serving_reads

_EXAMPLE_COUNT = 20


def get_examples(context: ServingContext, catalog_name: str, *, include_users: bool) -> Examples:
    """Return a few servable items and, if `include_users`, a few users with events."""
    user_ids, items = serving_reads.fetch_examples(
        context.store, context.get_catalog(catalog_name), _EXAMPLE_COUNT
    )
    nodes = [build_node("Item", item_id, title) for item_id, title in items]
    return {"users": user_ids if include_users else [], "items": nodes}


def build_item_map(context: ServingContext, catalog_name: str, model_name: str | None) -> ItemMap:
    """Return the projected positions of the most popular items, omitting those that are hidden.

    Raises:
        InvalidInput: The named model has no indexed vectors.
        Conflict: No model is named, and none has indexed vectors.
    """
    catalog = context.get_catalog(catalog_name)
    version = next(
        (version for version in select_versions(catalog, "similar", model_name) if version.indexed), None
    )
    if version is None and model_name:
        raise InvalidInput(f"The model {model_name!r} has no vectors to project.")
    if version is None:
        raise Conflict(f"No model of {catalog_name!r} has vectors yet. Run `edgewise train {catalog_name}`.")
    artifact = context.get_artifact(catalog, version)
    item_ids, coordinates = context.projections.get_projection(version.weights_id, artifact)
    states = context.item_states.fetch_snapshot(catalog, item_ids).states
    points: list[MapPoint] = []
    for item_id, (x, y) in zip(item_ids, coordinates.tolist(), strict=True):
        state = states.get(item_id)
        if state and not state.hidden:
            category = next(iter(state.display_fields.get("categories", ())), None)
            points.append(
                {"id": item_id, "title": state.display_fields["title"], "x": x, "y": y, "category": category}
            )
    return {"points": points, "total": int(artifact.scorable_items.sum()), **build_model_reference(version)}
