"""Decides which models a job trains, in which order, and with which settings."""

from typing import Any, NamedTuple

from edgewise.errors import InvalidInput
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.jobs import Job
from edgewise.storage.registry.model_version import ModelVersion
from edgewise_workers.trainers import MODELS, MODELS_BY_NAME
from edgewise_workers.training.protocol import ModelSpec


class TrainingStep(NamedTuple):
    """One model to train, with its settings before validation."""

    spec: ModelSpec
    settings: dict[str, Any]


def get_requested_settings(spec: ModelSpec, version: ModelVersion) -> dict[str, Any]:
    """Return the settings that `version` was requested with, without those that `spec` does not accept.

    A stored version may come from a release that accepted a blend's output fields as settings.
    """
    accepted_names = spec.settings.model_json_schema()["properties"]
    return {name: value for name, value in version.requested_settings.items() if name in accepted_names}


def plan_training(job: Job, catalog: Catalog) -> list[TrainingStep]:
    """Return the steps of a training job, in execution order.

    Raises:
        InvalidInput: This worker does not have the requested model.
    """
    model_name = job.get("model")
    if model_name is not None:
        return _plan_named_model(model_name, job["settings"], catalog)
    if job["trigger"] != "request" and catalog.versions.keys() & MODELS:
        return _plan_retraining(catalog)
    return _plan_all_models(job["settings"], catalog)


def _plan_named_model(model_name: str, settings: dict[str, Any], catalog: Catalog) -> list[TrainingStep]:
    """Plan one model, after its live base models."""
    if model_name not in MODELS_BY_NAME:
        raise InvalidInput(f"This worker has no model {model_name!r}.")
    spec = MODELS_BY_NAME[model_name]
    # A blend and its base models must use the same split.
    live_steps = _plan_live_models(catalog, {"seed": settings.get("seed", 0)})
    base_steps = [step for step in live_steps if step.spec.name in spec.base_models]
    return [*base_steps, TrainingStep(spec, settings)]


def _plan_retraining(catalog: Catalog) -> list[TrainingStep]:
    """Plan all live models, with the seed of the live blend if there is one."""
    blend = next((version for version in catalog.versions.values() if version.has_base_models), None)
    return _plan_live_models(catalog, {"seed": blend.settings["seed"]} if blend else {})


def _plan_live_models(catalog: Catalog, overrides: dict[str, Any]) -> list[TrainingStep]:
    return [
        TrainingStep(spec, get_requested_settings(spec, catalog.versions[spec.name]) | overrides)
        for spec in MODELS.values()
        if spec.name in catalog.versions
    ]


def _plan_all_models(settings: dict[str, Any], catalog: Catalog) -> list[TrainingStep]:
    """Plan every model. A catalog without a blend also gets one first and before each slow model."""
    missing_blends = [
        TrainingStep(spec, settings)
        for spec in MODELS.values()
        if spec.base_models and spec.name not in catalog.versions
    ]
    steps: list[TrainingStep] = []
    for spec in MODELS.values():
        if spec.is_slow or not steps:
            steps += missing_blends
        steps.append(TrainingStep(spec, settings))
    return steps
