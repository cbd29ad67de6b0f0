"""Fits a blend: assembles its components, selects a ranker on validation data, and refits on all data."""

from dataclasses import dataclass, replace

from edgewise.data import Dataset
from edgewise.errors import Unsuited
from edgewise.models.blend.scorer import BlendScorer
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise_workers.trainers.blend import MODEL, BlendSettings
from edgewise_workers.trainers.blend.assembly import assemble_scorer, list_used_base_models
from edgewise_workers.trainers.blend.formulas import build_formula_catalog_ranker, build_formula_ranker
from edgewise_workers.trainers.blend.ranker_datasets import (
    EdgeDatasetBuilder,
    ImpressionDatasetBuilder,
    RankerDatasetBuilder,
    count_ensemble_members,
)
from edgewise_workers.trainers.blend.ranker_training import Fold, train_ranker
from edgewise_workers.trainers.blend.selection import BlendSelection, select_blend
from edgewise_workers.training.procedure import select_task_type
from edgewise_workers.training.protocol import FitResult, TaskType, TrainingContext
from edgewise_workers.training.splits.edges import EdgeSplit
from edgewise_workers.training.splits.impressions import ImpressionSplit

_NO_DATA_MESSAGE = "it requires events, citations, impressions or item text, and the catalog has none"


@dataclass(frozen=True, eq=False, kw_only=True)
class _ValidationFit(FitResult[BlendSettings]):
    """The fit on the training split, with the state that the refit continues from."""

    task_type: TaskType
    builder: RankerDatasetBuilder
    selection: BlendSelection


def fit(dataset: Dataset, settings: BlendSettings, context: TrainingContext) -> FitResult[BlendSettings]:
    """Fit a blend. Without a split in `context`, it ranks by a fixed formula.

    Raises:
        Unsuited: The dataset has no events, citations, impressions or item text.
    """
    if isinstance(context.validation_fit, _ValidationFit):
        return _refit_blend(dataset, context.validation_fit, context)
    context.report_progress(0.0)
    if not len(dataset.items):
        raise Unsuited(_NO_DATA_MESSAGE)
    split = context.split
    task_type: TaskType
    match split:
        case EdgeSplit():
            task_type = split.edge_kind
        case ImpressionSplit():
            task_type = "impressions"
        case _:
            task_type = select_task_type(MODEL, dataset)
    base_scorers = {name: fit_result.scorer for name, fit_result in context.base_fits.items()}
    scorer = assemble_scorer(dataset, task_type, base_scorers, settings.seed)
    if not (scorer.tables.tfidf or scorer.tables.popularity.any() or len(dataset.impressions)):
        raise Unsuited(_NO_DATA_MESSAGE)
    scorer = replace(scorer, ranker=build_formula_ranker(scorer))

    def report_progress(fraction: float) -> None:
        context.report_progress(0.2 + 0.5 * fraction)

    builder: RankerDatasetBuilder
    match split:
        case EdgeSplit():
            builder = EdgeDatasetBuilder(split, scorer, settings, report_progress)
        case ImpressionSplit():
            builder = ImpressionDatasetBuilder(split, scorer, settings, report_progress)
        case _:
            settings = _record_selection(settings, BlendSelection(scorer, "formula"), {})
            return FitResult(_add_catalog_ranker(scorer, None, settings), settings)
    selection, metrics = select_blend(scorer, builder, settings, context)
    settings = _record_selection(settings, selection, metrics)
    return _ValidationFit(
        selection.scorer, settings, task_type=task_type, builder=builder, selection=selection
    )


def _record_selection(
    settings: BlendSettings, selection: BlendSelection, metrics: dict[str, float]
) -> BlendSettings:
    base_models = list_used_base_models(selection.scorer)
    if selection.auxiliary_model:
        base_models.append(selection.auxiliary_model)
    outputs = {
        "kept": tuple(base_models),
        "ranking": selection.ranking,
        "epochs": selection.epoch_count,
        "validation": {name: round(metric, 4) for name, metric in metrics.items()},
    }
    return settings.model_copy(update=outputs)


def _refit_blend(
    dataset: Dataset, validation_fit: _ValidationFit, context: TrainingContext
) -> FitResult[BlendSettings]:
    """Rebuild the components from all data, and retrain the ranker with the test holdout's labels too."""
    settings = validation_fit.settings
    builder = validation_fit.builder
    selection = validation_fit.selection
    previous = selection.scorer
    context.report_progress(0.0)
    base_scorers = {name: context.base_fits[name].scorer for name in list_used_base_models(previous)}
    scorer = assemble_scorer(dataset, validation_fit.task_type, base_scorers, settings.seed, previous)

    ranker = previous.ranker
    if selection.ranking == "learned":
        groups = builder.build_refit_groups(lambda fraction: context.report_progress(0.4 + 0.3 * fraction))
        folds = [Fold(groups)] * count_ensemble_members(groups, settings)
        trained = train_ranker(
            folds,
            builder.feature_names,
            ranker.feature_names,
            settings.units,
            settings.seed,
            selection.epoch_count,
        )
        ranker = trained.ranker if trained else ranker

    auxiliary = previous.auxiliary
    if auxiliary and selection.auxiliary_model:
        auxiliary_scorer = context.base_fits[selection.auxiliary_model].scorer
        assert isinstance(auxiliary_scorer, VectorScorer)
        auxiliary = replace(auxiliary, scorer=auxiliary_scorer)
    context.report_progress(0.8)
    scorer = replace(scorer, ranker=ranker, auxiliary=auxiliary).reset_item_vectors()
    return FitResult(_add_catalog_ranker(scorer, builder, settings), settings)


def _add_catalog_ranker(
    scorer: BlendScorer, builder: RankerDatasetBuilder | None, settings: BlendSettings
) -> BlendScorer:
    """Give a blend of impressions its catalog ranker. The split's metrics do not depend on it."""
    if scorer.catalog_ranker is None:
        return scorer
    trained = None
    if isinstance(builder, ImpressionDatasetBuilder):
        feature_names = [name for name in scorer.list_feature_names() if name != "list_length"]
        folds = builder.build_catalog_folds(feature_names)
        trained = train_ranker(folds, feature_names, feature_names, settings.units, settings.seed)
    return replace(scorer, catalog_ranker=trained.ranker if trained else build_formula_catalog_ranker(scorer))
