"""Tunes VOPRec's hyperparameters by coordinate ascent on the validation metric."""

from collections.abc import Callable
from typing import NamedTuple

from edgewise_workers.trainers.voprec import VoprecSettings
from edgewise_workers.training.protocol import FitResult


class SearchRange(NamedTuple):
    """The ascending candidate values of one setting, and the value at which the search starts."""

    values: tuple[float, ...]
    default: float


#: Settings are tuned in this order. `prominence` is first because its trials share one embedding.
#: `text_weight` excludes 0, because a paper without citations gets its embedding from text alone.
SEARCH_GRID = {
    "prominence": SearchRange((0.0, 0.25, 0.5, 0.7), default=0.5),
    "text_weight": SearchRange((0.02, 0.06, 0.15, 0.4, 1.0), default=0.15),
    "structure_weight": SearchRange((0.0, 0.05, 0.2, 0.5), default=0.0),
}
#: A trial must exceed the best metric by this factor. A smaller improvement is noise.
_MIN_IMPROVEMENT_FACTOR = 1.005


def fill_default_settings(settings: VoprecSettings) -> VoprecSettings:
    """Return `settings` with the default value for each tunable setting that is None."""
    defaults = {name: search_range.default for name, search_range in SEARCH_GRID.items()} | {
        "text_encoder": "tfidf"
    }
    updates = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return settings.model_copy(update=updates)


def tune_hyperparameters(
    initial_settings: VoprecSettings,
    setting_names: list[str],
    run_trial: Callable[[VoprecSettings], tuple[float, FitResult[VoprecSettings]]],
) -> FitResult[VoprecSettings]:
    """Increase each named setting while the metric improves; if the first increase fails, decrease it.

    Args:
        initial_settings: The settings of the first trial.
        setting_names: The keys of `SEARCH_GRID` to tune.
        run_trial: Fits with the given settings, and returns the validation metric and the fit.

    Returns:
        The best fit.
    """
    best_metric, best_fit = run_trial(initial_settings)
    for name in setting_names:
        values, default = SEARCH_GRID[name]
        default_index = values.index(default)
        for direction_values in (values[default_index + 1 :], values[:default_index][::-1]):
            for value in direction_values:
                metric, fit_result = run_trial(best_fit.settings.model_copy(update={name: value}))
                if metric <= best_metric * _MIN_IMPROVEMENT_FACTOR:
                    break
                best_metric = metric
                best_fit = fit_result
            if getattr(best_fit.settings, name) != default:
                break
    return best_fit
