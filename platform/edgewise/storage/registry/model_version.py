"""The metadata of a published model version, and its mapping from the stored node."""

import json
from dataclasses import dataclass
from typing import Any

from edgewise.evaluation.metrics import get_primary_metric_name


@dataclass(frozen=True)
class ModelVersion:
    """A published version of a model.

    Attributes:
        name: The model's name.
        version: The version number, from 1.
        vector_property: The name of the version's vector property and vector index.
        weights_id: A random identifier of the stored weights.
        sequence_number: The last write that the training data includes.
        newest_event_time: The catalog's newest event time at training, in microseconds since the epoch.
        has_base_models: Whether the scorer combines the scores of other models.
        indexed: Whether the version has a vector index.
        revision: The last item change that the training data includes.
        refreshed_revision: The last item change that the version has a vector for.
        transitions_revision: The last change to the transition counts that the training data includes.
        aliases: Other names of the model.
        capabilities: The kinds of requests that the version can serve.
        dimension: The length of an item vector, or 0 without vectors.
        task_type: The task that `metrics` were measured on.
        metrics: The validation metrics.
        baseline_metrics: The validation metrics of the popularity baseline.
        requested_settings: The settings in the training request.
        settings: All settings, including those that were selected on validation data.
        sizes: The nonzero element counts of the training data, and `bytes` of the weights.
        catalog_task_type: The task that the catalog's data implies. None unless training read all of the data.
        outperforms: The keys of other models' versions that lost a paired comparison on new events.
        outperformed_by: The keys of other models' versions that won such a comparison.
    """

    name: str
    version: int
    vector_property: str
    weights_id: str
    sequence_number: int
    newest_event_time: int | None
    has_base_models: bool
    indexed: bool
    revision: int
    refreshed_revision: int
    transitions_revision: int
    aliases: list[str]
    capabilities: list[str]
    dimension: int
    task_type: str
    metrics: dict[str, float]
    baseline_metrics: dict[str, float]
    requested_settings: dict[str, Any]
    settings: dict[str, Any]
    sizes: dict[str, int]
    catalog_task_type: str | None
    outperforms: list[str] | None
    outperformed_by: list[str] | None

    def get_key(self) -> str:
        """Return an identifier that is unique within the catalog and survives a restore."""
        return f"{self.name}:{self.version}"

    def compute_lift(self) -> float:
        """Return the primary validation metric minus that of the popularity baseline."""
        metric_name = get_primary_metric_name(self.metrics) or ""
        return self.metrics.get(metric_name, 0) - self.baseline_metrics.get(metric_name, 0)


def parse_version(properties: dict[str, Any]) -> ModelVersion:
    """Build a version from the properties of a `Version` node. The keys are part of the stored schema."""
    return ModelVersion(
        name=properties["name"],
        version=properties["version"],
        vector_property=properties["property"],
        weights_id=properties["weights_id"],
        sequence_number=properties["seq"],
        newest_event_time=properties.get("newest"),
        has_base_models=properties["blends"],
        indexed=properties["indexed"],
        revision=properties["revision"],
        refreshed_revision=properties["refreshed"],
        transitions_revision=properties["transitions"],
        aliases=properties["aliases"],
        capabilities=properties["abilities"],
        dimension=properties["dimension"],
        task_type=properties["judged_on"],
        metrics=json.loads(properties["metrics"]),
        baseline_metrics=json.loads(properties["baseline"]),
        requested_settings=json.loads(properties["asked"]),
        settings=json.loads(properties["settings"]),
        sizes=json.loads(properties["sizes"]),
        catalog_task_type=properties.get("task"),
        outperforms=properties.get("outperforms"),
        outperformed_by=properties.get("outperformed_by"),
    )
