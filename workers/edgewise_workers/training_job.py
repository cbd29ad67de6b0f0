"""Runs a training job: fetches the dataset, then trains, gates and publishes each planned model."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import numpy as np
from pydantic import ValidationError

from edgewise import logging_config
from edgewise.config.settings import load_settings
from edgewise.data import Dataset, FloatArray
from edgewise.errors import (
    Conflict,
    EdgewiseError,
    InvalidInput,
    Unavailable,
    Unsuited,
    format_validation_error,
)
from edgewise.models.kge.scorer import KnowledgeScorer
from edgewise.scoring.scorer import Scorer
from edgewise.services.ingestion.sources import refresh_sources
from edgewise.services.leases import format_job_error
from edgewise.services.publishing.publisher import PendingVersion, write_version
from edgewise.serving.artifacts import load_artifact
from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import datasets, news
from edgewise.storage.registry import catalogs, loads, model_order, schedules
from edgewise.storage.registry.catalogs import Catalog
from edgewise.storage.registry.jobs import Job, JobLease, LeaseLost
from edgewise.storage.registry.versions import TrainingMetadata
from edgewise_workers import promotion_gate
from edgewise_workers.job_plan import TrainingStep, get_requested_settings, plan_training
from edgewise_workers.job_progress import JobProgress, ProgressRange
from edgewise_workers.trainers import MODELS
from edgewise_workers.training.procedure import TrainingResult, infer_catalog_task_type, train_model
from edgewise_workers.training.protocol import ModelSettings, ModelSpec

logger = logging.getLogger(__name__)

#: The fraction of a model's progress range that training its entity model takes.
_ENTITY_MODEL_PROGRESS_FRACTION = 0.25


class ModelResult(TypedDict):
    """One entry of a job's `results`. The keys are part of the API and of the stored schema.

    `reason` is absent for a live version. The other optional keys are present for a live or held version.
    """

    model: str
    state: Literal["live", "held", "skipped", "failed"]
    reason: NotRequired[str]
    version: NotRequired[int]
    judged_on: NotRequired[str]
    metrics: NotRequired[dict[str, float]]
    baseline: NotRequired[dict[str, float]]


class _TrainedModel(NamedTuple):
    """A stored version that is not published yet, with the promotion gate's decision."""

    spec: ModelSpec
    training: TrainingResult
    version: PendingVersion
    rejection_reason: str | None


def run_training_job(store: GraphStore, lease: JobLease, progress: JobProgress) -> None:
    """Train the job's model, or all applicable models. A failed model does not stop the others.

    Raises:
        EdgewiseError: A model failed, or the job produced no version of a requested model.
    """
    job = lease.job
    if job["trigger"] != "request":
        _refresh_sources(store, job["catalog"], progress)
    progress.report_progress("pull", 0.0)
    _require_no_blocking_load(store, job)
    if load_commands := catalogs.list_incomplete_loads(store, job["catalog"]):
        message = "Retraining on the rows that an interrupted load has written. Run the load again."
        logging_config.write_log(
            "warning", message, job=job["id"], catalog=job["catalog"], loads=load_commands
        )
    catalog = catalogs.get_catalog(store, job["catalog"])
    steps = plan_training(job, catalog)
    specs = [step.spec for step in steps]
    uses_text = any(spec.uses_text for spec in specs)
    uses_entities = any(spec.uses_entities for spec in specs)
    dataset = datasets.fetch_dataset(store, catalog, uses_text, uses_entities)
    # A load may have started during the fetch.
    _require_no_blocking_load(store, job)

    pipeline = _TrainingPipeline(store, lease, progress, catalog, dataset, {spec.name for spec in specs})
    for step_index, step in enumerate(steps):
        pipeline.run_step(step, ProgressRange(step_index / len(steps), 1 / len(steps)))
    # A named model is the last step; the earlier ones are its base models.
    named_spec = specs[-1] if job.get("model") else None
    _require_success(pipeline.results, [named_spec] if named_spec else specs)
    # This is last, so that a failed or cancelled job does not mark the catalog.
    is_live = pipeline.results[-1]["state"] == "live"
    if named_spec and named_spec.task_type == "impressions" and is_live and not catalog.is_news:
        news.mark_news(store, catalog.name)


def _refresh_sources(store: GraphStore, catalog_name: str, progress: JobProgress) -> None:
    progress.report_progress("sources", 0.0)
    try:
        refresh_sources(store, load_settings(), catalog_name, progress.report_progress)
    except Unavailable as error:
        # If Edgewise's own database is the unavailable one, recording the failure fails too, and the job is retried.
        raise EdgewiseError(f"The catalog's sources could not be refreshed: {error}") from None
    schedules.reset_new_event_count(store, catalog_name)


def _require_no_blocking_load(store: GraphStore, job: Job) -> None:
    """Reject training during a load. An interrupted load blocks only a requested job, whose sender can repeat it."""
    if job["trigger"] == "request" or loads.has_active_load(store, job["catalog"]):
        catalogs.require_complete_loads(store, job["catalog"])


def _require_success(results: list[ModelResult], requested_specs: list[ModelSpec]) -> None:
    failures = [result for result in results if result["state"] == "failed"]
    published_names = {result["model"] for result in results if "version" in result}
    if failures or published_names.isdisjoint(spec.name for spec in requested_specs):
        causes = failures or [result for result in results if "reason" in result]
        raise EdgewiseError("; ".join(f"{result['model']}: {result['reason']}" for result in causes))


class _TrainingPipeline:
    """Runs the steps of one job on one dataset. `catalog` is the state from before the dataset was fetched."""

    def __init__(
        self,
        store: GraphStore,
        lease: JobLease,
        progress: JobProgress,
        catalog: Catalog,
        dataset: Dataset,
        planned_model_names: set[str],
    ) -> None:
        self.results: list[ModelResult] = []
        self._store = store
        self._lease = lease
        self._progress = progress
        self._catalog = catalog
        self._dataset = dataset
        self._planned_model_names = planned_model_names
        self._load_artifact = partial(load_artifact, store)
        # The base models that this job has trained, and those that each blend was last trained with.
        self._base_results: dict[str, TrainingResult] = {}
        self._base_names_by_blend: dict[str, set[str]] = {}

    def run_step(self, step: TrainingStep, progress_range: ProgressRange) -> None:
        """Train one model and record its result. A blend is skipped if it has no new base model."""
        spec = step.spec
        if spec.base_models:
            base_names = self._base_results.keys() & spec.base_models
            if self._base_names_by_blend.get(spec.name) == base_names:
                return
            self._base_names_by_blend[spec.name] = base_names
        entity_model = None
        with self._record_failure(spec):
            self._require_applicable(spec)
            dataset = self._dataset
            if spec.entity_model and dataset.knowledge.vectors is None and len(dataset.knowledge):
                entity_range, progress_range = progress_range.split_at(_ENTITY_MODEL_PROGRESS_FRACTION)
                entity_spec = MODELS[spec.entity_model]
                entity_model = self._train_entity_model(entity_spec, entity_range)
                entity_scorer: Scorer | None
                if entity_model and not entity_model.rejection_reason:
                    entity_scorer = entity_model.version.scorer
                else:
                    entity_scorer = self._load_live_scorer(entity_spec)
                entity_vectors = self._align_entity_vectors(entity_scorer)
                dataset = replace(dataset, knowledge=replace(dataset.knowledge, vectors=entity_vectors))
            self._progress.start_model(spec.name, progress_range)
            model = self._train_and_write(spec, dataset, step.settings)
            # The entity model goes live only now, so that a job that fails or is cancelled earlier changes nothing.
            if entity_model:
                self._publish(entity_model)
                entity_model = None
            self._publish(model)
        if entity_model:
            self._publish(
                entity_model._replace(rejection_reason=f"it was trained for {spec.name}, which failed")
            )

    @contextmanager
    def _record_failure(self, spec: ModelSpec) -> Iterator[None]:
        """Record an exception in the `with` block as the model's result, unless it interrupts the whole job."""
        try:
            yield
        except Unsuited as error:
            self._record_result(ModelResult(model=spec.name, state="skipped", reason=str(error)))
        except LeaseLost, Unavailable:
            raise
        except Exception as error:
            logger.exception("Training %s failed", spec.name)
            self._record_result(ModelResult(model=spec.name, state="failed", reason=format_job_error(error)))

    def _record_result(self, result: ModelResult) -> None:
        self.results.append(result)
        self._lease.update(self._store, results=self.results)

    def _require_applicable(self, spec: ModelSpec) -> None:
        is_requested = self._lease.job.get("model") or spec.name in self._catalog.versions
        if spec.task_type == "impressions" and not (self._catalog.is_news or is_requested):
            raise Unsuited("it is a model for news, and the catalog has no impressions")
        if spec.task_type == "citations" and not self._catalog.has_papers:
            raise Unsuited("it is a model for papers, and the catalog has no papers")

    def _train_and_write(
        self, spec: ModelSpec, dataset: Dataset, requested_settings: dict[str, Any]
    ) -> _TrainedModel:
        try:
            settings = spec.settings.model_validate(requested_settings)
        except ValidationError as error:
            raise InvalidInput(format_validation_error(error)) from None
        previous_scorer = self._load_live_scorer(spec) if spec.reuses_previous_version else None
        training = train_model(
            spec, dataset, settings, self._progress.report_progress, previous_scorer, self._base_results
        )
        current_catalog = catalogs.get_catalog(self._store, self._catalog.name)
        rejection_reason = self._find_rejection_reason(current_catalog, dataset, spec, settings, training)
        metadata = _build_metadata(spec, dataset, requested_settings, training)
        version = write_version(
            self._store,
            self._lease,
            catalog=self._catalog,
            dataset=dataset,
            model_name=spec.name,
            scorer=training.final_fit.scorer,
            user_vectors=training.final_fit.user_vectors,
            metadata=self._add_default_model_comparison(metadata, current_catalog, dataset, spec, training),
            report_progress=self._progress.report_progress,
        )
        return _TrainedModel(spec, training, version, rejection_reason)

    def _publish(self, model: _TrainedModel) -> None:
        spec, training, version, rejection_reason = model
        version_number = version.publish(rejection_reason)
        if any(spec.name in other_spec.base_models for other_spec in MODELS.values()):
            self._base_results[spec.name] = training
        result = ModelResult(
            model=spec.name,
            state="held" if rejection_reason else "live",
            version=version_number,
            judged_on=training.task_type,
            metrics=training.metrics,
            baseline=training.baseline_metrics,
        )
        if rejection_reason:
            result["reason"] = rejection_reason
        self._record_result(result)

    def _find_rejection_reason(
        self,
        current_catalog: Catalog,
        dataset: Dataset,
        spec: ModelSpec,
        settings: ModelSettings,
        training: TrainingResult,
    ) -> str | None:
        if live_version := current_catalog.versions.get(spec.name):
            return promotion_gate.find_regression(
                dataset, spec, settings, training, live_version, self._load_artifact
            )
        if spec.name in self._catalog.versions:
            return "the model was withdrawn during this job"
        return None

    def _add_default_model_comparison(
        self,
        metadata: TrainingMetadata,
        current_catalog: Catalog,
        dataset: Dataset,
        spec: ModelSpec,
        training: TrainingResult,
    ) -> TrainingMetadata:
        """Record a significant difference from the best other model, whose stored metrics may be from older data."""
        other_versions = [
            version for version in current_catalog.versions.values() if version.name != spec.name
        ]
        default_version = next(iter(model_order.order_versions(other_versions)), None)
        if default_version is None or default_version.name in self._planned_model_names:
            return metadata
        try:
            comparison = promotion_gate.compare_on_new_events(
                dataset, training, default_version, self._load_artifact
            )
        except Conflict:
            return metadata
        if comparison is None or not comparison.is_significant:
            return metadata
        if comparison.new_value > comparison.live_value:
            return replace(metadata, outperforms=[default_version.get_key()])
        return replace(metadata, outperformed_by=[default_version.get_key()])

    def _load_live_scorer(self, spec: ModelSpec) -> Scorer | None:
        """Return the live scorer, or None if there is none or its weights are unreadable, which training repairs."""
        live_version = catalogs.get_catalog(self._store, self._catalog.name).versions.get(spec.name)
        try:
            return self._load_artifact(live_version).scorer if live_version else None
        except Conflict:
            return None

    def _train_entity_model(
        self, entity_spec: ModelSpec, progress_range: ProgressRange
    ) -> _TrainedModel | None:
        """Train the entity model if its live version lacks a mentioned entity with triples, at most once per job."""
        knowledge = self._dataset.knowledge
        triple_entities = np.concatenate([knowledge.heads, knowledge.tails])
        required_indices = np.intersect1d(self._dataset.item_entities.indices, triple_entities)
        was_attempted = any(result["model"] == entity_spec.name for result in self.results)
        if was_attempted or not len(required_indices):
            return None
        vectors = self._align_entity_vectors(self._load_live_scorer(entity_spec))
        if vectors is not None and vectors[required_indices].any(axis=1).all():
            return None
        live_version = self._catalog.versions.get(entity_spec.name)
        settings = (
            get_requested_settings(entity_spec, live_version) if live_version else {"scope": "mentioned"}
        )
        with self._record_failure(entity_spec):
            self._progress.start_model(entity_spec.name, progress_range)
            return self._train_and_write(entity_spec, self._dataset, settings)
        return None

    def _align_entity_vectors(self, scorer: Scorer | None) -> FloatArray | None:
        """Return the scorer's vectors in the dataset's entity order, with zero rows for unknown entities."""
        if not isinstance(scorer, KnowledgeScorer):
            return None
        entities = self._dataset.knowledge.entities
        is_known = [entity_id in entities for entity_id in scorer.entity_ids]
        vectors = np.zeros((len(entities), scorer.entity_vectors.shape[1]), np.float32)
        vectors[entities.get_indices(scorer.entity_ids)] = scorer.entity_vectors[is_known]
        return vectors


def _build_metadata(
    spec: ModelSpec, dataset: Dataset, requested_settings: dict[str, Any], training: TrainingResult
) -> TrainingMetadata:
    return TrainingMetadata(
        settings=training.final_fit.settings.model_dump(mode="json"),
        requested_settings=requested_settings,
        aliases=spec.aliases,
        has_base_models=bool(spec.base_models),
        task_type=training.task_type,
        catalog_task_type=infer_catalog_task_type(dataset) if spec.uses_entities else None,
        metrics=training.metrics,
        baseline_metrics=training.baseline_metrics,
    )
