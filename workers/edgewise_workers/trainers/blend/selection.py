"""Model selection on validation data: the base models to keep, the auxiliary model and the ranking mode."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgewise.evaluation.metrics import compute_confidence_interval
from edgewise.models.blend.auxiliary import AuxiliaryScorer
from edgewise.models.blend.ranker import Ranker
from edgewise.models.blend.registry import AUXILIARY_MODELS
from edgewise.models.blend.scorer import BlendScorer
from edgewise.scoring.vector_scorer import VectorScorer
from edgewise_workers.trainers.blend import BlendSettings, RankingMode
from edgewise_workers.trainers.blend.assembly import list_used_base_models, remove_base_models
from edgewise_workers.trainers.blend.formulas import build_formula_ranker
from edgewise_workers.trainers.blend.ranker_datasets import ImpressionDatasetBuilder, RankerDatasetBuilder
from edgewise_workers.trainers.blend.ranker_training import TrainedRanker, train_ranker
from edgewise_workers.training.protocol import FitResult, TrainingContext

#: The weights that are tried for an auxiliary model's score.
_AUXILIARY_WEIGHTS = (0.15, 0.3, 0.6)
#: The weight of the score of a base model that the blend has fallen back to.
_STANDALONE_WEIGHT = 5.0


class BlendSelection(NamedTuple):
    """A blend with the choices that produced it.

    Attributes:
        scorer: The blend.
        ranking: Its ranking mode.
        epoch_count: The number of epochs of a learned ranker.
        auxiliary_model: The name of the base model in `scorer.auxiliary`.
    """

    scorer: BlendScorer
    ranking: RankingMode
    epoch_count: int | None = None
    auxiliary_model: str | None = None


def select_blend(
    scorer: BlendScorer, builder: RankerDatasetBuilder, settings: BlendSettings, context: TrainingContext
) -> tuple[BlendSelection, dict[str, float]]:
    """Train the ranker, and fall back to a formula, a single feature or a base model if that validates better.

    Returns:
        The selected blend, and the validation metric of each alternative by name.
    """
    assert context.validate
    selection = _select_ranker(scorer, builder, settings, context)
    context.report_progress(0.85)
    base_scorers = {
        name: fit_result.scorer
        for name, fit_result in context.base_fits.items()
        if isinstance(fit_result.scorer, VectorScorer)
    }
    if isinstance(builder, ImpressionDatasetBuilder):
        selection = _select_auxiliary_model(selection, builder, base_scorers)

    baseline_rankers = {
        name: Ranker.from_coefficients({feature_name: 1})
        for name, feature_name in builder.baseline_features.items()
        if feature_name in builder.feature_names
    }
    metrics = {"blend": context.validate(FitResult(selection.scorer, settings))}
    metrics |= {name: builder.evaluate_ranker(ranker) for name, ranker in baseline_rankers.items()}
    metrics |= {name: context.validate(context.base_fits[name]) for name in base_scorers}
    best_name = max(metrics, key=lambda name: round(metrics[name], 6))
    if best_name == "blend":
        return selection, metrics

    if best_name in base_scorers:
        auxiliary = AuxiliaryScorer(base_scorers[best_name], _STANDALONE_WEIGHT, is_standalone=True)
        scorer = replace(scorer, ranker=Ranker.from_coefficients({}), auxiliary=auxiliary)
    else:
        scorer = replace(scorer, ranker=baseline_rankers[best_name])
    scorer = remove_base_models(scorer, list_used_base_models(scorer))
    return BlendSelection(scorer, "single", auxiliary_model=best_name if scorer.auxiliary else None), metrics


def _select_ranker(
    scorer: BlendScorer, builder: RankerDatasetBuilder, settings: BlendSettings, context: TrainingContext
) -> BlendSelection:
    """Remove the base models that do not help, by backward elimination, and compare with the formula."""

    def train_with_features_of(candidate: BlendScorer) -> TrainedRanker | None:
        context.report_progress(0.75)
        feature_names = candidate.list_feature_names()
        return train_ranker(
            builder.folds, builder.feature_names, feature_names, settings.units, settings.seed
        )

    trained = train_with_features_of(scorer)
    if trained is None:
        return BlendSelection(scorer, "formula")
    for base_model in list_used_base_models(scorer):
        ablated_scorer = remove_base_models(scorer, [base_model])
        ablated = train_with_features_of(ablated_scorer)
        if ablated and not _has_lower_loss(trained, ablated):
            scorer = ablated_scorer
            trained = ablated
    formula = build_formula_ranker(scorer)
    if builder.evaluate_ranker(trained.ranker) >= builder.evaluate_ranker(formula):
        return BlendSelection(replace(scorer, ranker=trained.ranker), "learned", trained.epoch_count)
    return BlendSelection(replace(scorer, ranker=formula), "formula")


def _has_lower_loss(trained: TrainedRanker, baseline: TrainedRanker) -> bool:
    """Return whether the validation loss is lower by more than one standard error."""
    if len(trained.validation_losses) < 2:
        return False
    improvement, half_width = compute_confidence_interval(
        baseline.validation_losses - trained.validation_losses
    )
    return improvement > half_width / 2


def _select_auxiliary_model(
    selection: BlendSelection, builder: ImpressionDatasetBuilder, base_scorers: Mapping[str, VectorScorer]
) -> BlendSelection:
    """Add the auxiliary model and weight with the highest AUC gain, if that gain is significant.

    Such a model was trained on the ranker's training impressions, so only validation data can determine its weight.
    It is much larger and slower than the ranker, so a gain within the confidence interval does not justify it.
    """
    scorer = selection.scorer
    ranker_scores = np.concatenate(builder.score_validation_groups(scorer.ranker))
    ranker_aucs = builder.compute_aucs(ranker_scores)
    best_gain = 0.0
    for name in AUXILIARY_MODELS:
        if name not in base_scorers:
            continue
        auxiliary_scores = builder.split.validation_holdout.compute_scores(base_scorers[name])
        for weight in _AUXILIARY_WEIGHTS:
            aucs = builder.compute_aucs(ranker_scores + weight * auxiliary_scores)
            gain, half_width = compute_confidence_interval(aucs - ranker_aucs)
            if gain > max(half_width, best_gain):
                best_gain = gain
                extended = replace(scorer, auxiliary=AuxiliaryScorer(base_scorers[name], weight))
                selection = selection._replace(scorer=extended.reset_item_vectors(), auxiliary_model=name)
    return selection
