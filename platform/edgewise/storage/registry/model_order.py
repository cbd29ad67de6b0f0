"""Orders a catalog's live versions by their stored validation results. The first is the default model."""

from collections.abc import Collection

from edgewise.data.impressions import EVENTS_PER_IMPRESSION, MIN_IMPRESSIONS
from edgewise.evaluation.metrics import get_primary_metric_name
from edgewise.storage.registry.model_version import ModelVersion

#: Breaks ties between tasks other than the catalog's own.
_TASK_ORDER = ("interactions", "citations", "impressions", "triples")


def order_by_capability(versions: Collection[ModelVersion]) -> dict[str, list[ModelVersion]]:
    """Order live versions for each capability, best first.

    Args:
        versions: The live versions of one catalog.

    Returns:
        For each capability of any version, the versions that have it.
    """
    recommendation_order = order_versions(versions)

    def get_item_similarity_key(version: ModelVersion) -> tuple[bool, bool, bool]:
        # Only citations validate item-to-item similarity, and a news model's vectors are not trained for it.
        is_news_model = version.task_type == "impressions" and not version.has_base_models
        return version.task_type != "citations", version.task_type == "triples", is_news_model

    similarity_order = sorted(recommendation_order, key=get_item_similarity_key)
    versions_by_capability = {}
    for capability in {capability for version in versions for capability in version.capabilities}:
        ordered = recommendation_order if capability == "recommend" else similarity_order
        versions_by_capability[capability] = [
            version for version in ordered if capability in version.capabilities
        ]
    return versions_by_capability


def order_versions(versions: Collection[ModelVersion]) -> list[ModelVersion]:
    """Order live versions for recommendation, best first.

    Metrics of different tasks are not comparable, so versions that beat popularity on the catalog's task come
    first, by their lift. A paired comparison on new events overrides lift, which may come from older data.

    Args:
        versions: The live versions of one catalog.

    Returns:
        The same versions, ordered.
    """
    task_type = _infer_task_type(versions) if versions else None
    remaining = sorted(versions, key=lambda version: _get_sort_key(version, task_type), reverse=True)
    ordered = []
    while remaining:
        best = next(
            (version for version in remaining if not _is_outperformed(version, remaining)), remaining[0]
        )
        ordered.append(best)
        remaining.remove(best)
    return ordered


def _is_outperformed(version: ModelVersion, other_versions: list[ModelVersion]) -> bool:
    return any(
        version.get_key() in (other.outperforms or ()) or other.get_key() in (version.outperformed_by or ())
        for other in other_versions
    )


def _get_sort_key(version: ModelVersion, task_type: str | None) -> tuple[bool | float | str, ...]:
    half_width = version.metrics.get(f"{get_primary_metric_name(version.metrics)}_margin", 0.0)
    is_catalog_task = version.task_type == task_type
    # Validation already compared a blend with its base models, so another model must lead it by more than noise.
    lift = version.compute_lift() + (half_width if version.has_base_models else 0.0)
    return (
        version.task_type != "triples",
        lift > (0.0 if is_catalog_task else half_width),
        is_catalog_task,
        -_TASK_ORDER.index(version.task_type),
        lift,
        # Without metrics: a blend, then a model of the edges, then one of text, then popularity.
        version.has_base_models,
        version.dimension > 0,
        "encode" not in version.capabilities,
        version.name,
    )


def _infer_task_type(versions: Collection[ModelVersion]) -> str:
    """Return the task that the data implied at the most recent training."""
    newest_first = sorted(versions, key=lambda version: version.sequence_number, reverse=True)
    impression_task_flags = (_has_impression_task(version) for version in newest_first)
    if next((has_task for has_task in impression_task_flags if has_task is not None), False):
        return "impressions"
    sizes = newest_first[0].sizes
    return "citations" if sizes.get("citations", 0) > sizes.get("events", 0) else "interactions"


def _has_impression_task(version: ModelVersion) -> bool | None:
    """Return None for a version whose training did not read impressions."""
    if version.catalog_task_type or version.has_base_models:
        return (version.catalog_task_type or version.task_type) == "impressions"
    if version.task_type != "impressions":
        return None
    # Schema 6 stored no task.
    required_count = min(MIN_IMPRESSIONS, version.sizes.get("events", 0) / EVENTS_PER_IMPRESSION)
    return version.sizes.get("impressions", 0) > required_count
