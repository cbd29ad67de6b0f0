"""The training procedure of every model: split the data, fit, evaluate, and refit on all data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from edgewise.data import Dataset
from edgewise.data.impressions import EVENTS_PER_IMPRESSION, MIN_IMPRESSIONS
from edgewise.errors import Unsuited
from edgewise.scoring.scorer import Scorer
from edgewise_workers.training.protocol import (
    DataSplit,
    FitResult,
    ModelSettings,
    ModelSpec,
    TaskType,
    TrainingContext,
)
from edgewise_workers.training.splits import SPLITTERS

#: The task type "impressions" requires this fraction of the timed events to be clicks in impressions.
_MIN_IMPRESSION_CLICK_FRACTION = 0.2


@dataclass(frozen=True)
class TrainingResult:
    """The result of `train_model`.

    Attributes:
        final_fit: The fit to publish.
        validation_fit: The fit on `split.train`, or `final_fit` if there is no split.
        split: None if the dataset is too small to split.
        metrics: The test metrics of `validation_fit`. Empty without a split.
        baseline_metrics: The test metrics of the popularity baseline. Empty without a split.
        fit_on_split: Repeats the validation fit with other settings.
        is_content_only: Whether the model uses no edges, so that no split can leak into it.
    """

    final_fit: FitResult[Any]
    validation_fit: FitResult[Any]
    split: DataSplit | None
    task_type: TaskType
    metrics: dict[str, float]
    baseline_metrics: dict[str, float]
    fit_on_split: Callable[[ModelSettings], FitResult[Any]] | None = None
    is_content_only: bool = False


def select_task_type(spec: ModelSpec, dataset: Dataset) -> TaskType:
    """Return the task type on which a model is split and evaluated."""
    if spec.task_type:
        return spec.task_type
    if spec.base_models:
        return infer_catalog_task_type(dataset)
    return "citations" if len(dataset.citations) else "interactions"


def infer_catalog_task_type(dataset: Dataset) -> TaskType:
    """Return the task type that matches most of the data. `dataset` must include the catalog's impressions."""
    if _has_enough_impressions(dataset):
        return "impressions"
    return "citations" if len(dataset.citations) > len(dataset.interactions) else "interactions"


def _has_enough_impressions(dataset: Dataset) -> bool:
    """Return whether impressions cover much of the activity. A few must not change a catalog's task type."""
    impressions = dataset.impressions
    events = dataset.interactions
    if len(impressions) <= min(MIN_IMPRESSIONS, len(events) / EVENTS_PER_IMPRESSION):
        return False
    return bool(impressions.clicked.sum() >= _MIN_IMPRESSION_CLICK_FRACTION * np.isfinite(events.times).sum())


def _require_training_data(spec: ModelSpec, dataset: Dataset) -> None:
    """Raise `Unsuited` if the dataset has no edges of the type that the model requires."""
    match spec.task_type:
        # Clicks suffice for an impression model, which then samples the unclicked items.
        case "interactions" | "impressions":
            edge_count = len(dataset.interactions)
        case "triples":
            edge_count = len(dataset.knowledge)
        case _:
            return
    if not edge_count:
        raise Unsuited(f"it learns from {spec.task_type}, and the catalog has none")


def train_model(
    spec: ModelSpec,
    dataset: Dataset,
    settings: ModelSettings,
    report_progress: Callable[..., None] = lambda stage, fraction, **metrics: None,
    previous_scorer: Scorer | None = None,
    trained_models: Mapping[str, TrainingResult] = {},
) -> TrainingResult:
    """Fit a model on a split, evaluate it, and refit it on all data with the settings that validation chose.

    A content-only model is not refitted. A dataset that is too small to split is fitted once, without metrics.

    Args:
        spec: The model to train.
        dataset: The training data.
        settings: An instance of `spec.settings`.
        report_progress: Receives the stage name, the completed fraction, and metrics as keyword arguments.
        previous_scorer: The scorer of the live version, for a model that reuses it.
        trained_models: The results of other models by name, from which the base models are taken. They must have been
            trained on `dataset` with the same seed, so that their splits are identical.

    Raises:
        Unsuited: The dataset lacks the data that the model requires.
        Diverged: The fit produced values that are not finite.
    """
    _require_training_data(spec, dataset)
    task_type = select_task_type(spec, dataset)
    is_content_only = not spec.task_type and not spec.base_models
    # A base model with another task type was trained on the edges that this split holds out.
    base_results = {
        name: trained_models[name]
        for name in spec.base_models
        if name in trained_models
        and (trained_models[name].is_content_only or trained_models[name].task_type == task_type)
    }
    context = TrainingContext(
        report_progress=partial(report_progress, "fit"),
        previous_scorer=previous_scorer,
        base_fits={name: result.final_fit for name, result in base_results.items()},
    )
    split = SPLITTERS[task_type](dataset, settings.seed)
    if split is None:
        fit_result = spec.fit(dataset, settings, context)
        return TrainingResult(
            fit_result, fit_result, None, task_type, {}, {}, is_content_only=is_content_only
        )

    split_context = replace(
        context,
        validate=split.evaluate_validation,
        base_fits={name: result.validation_fit for name, result in base_results.items()},
        split=split,
    )
    validation_fit = spec.fit(split.train, settings, split_context)
    report_progress("evaluate", 0.0)
    metrics = split.evaluate_test(validation_fit)
    if is_content_only:
        final_fit = validation_fit
    else:
        refit_context = replace(
            context, report_progress=partial(report_progress, "refit"), validation_fit=validation_fit
        )
        final_fit = spec.fit(dataset, validation_fit.settings, refit_context)
    comparison_context = replace(split_context, report_progress=partial(report_progress, "compare"))
    return TrainingResult(
        final_fit=final_fit,
        validation_fit=validation_fit,
        split=split,
        task_type=task_type,
        metrics=metrics,
        baseline_metrics=split.evaluate_baseline(),
        fit_on_split=partial(spec.fit, split.train, context=comparison_context),
        is_content_only=is_content_only,
    )
