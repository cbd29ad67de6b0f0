"""The interface between the training procedure and the trainers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, model_validator

from edgewise.data import Dataset, FloatArray
from edgewise.schemas.model_settings import IGNORED_WHEN, PAPER_PRESET
from edgewise.scoring.scorer import Scorer

#: The type of edge that a model is trained on, and that is held out to evaluate it.
TaskType = Literal["interactions", "citations", "impressions", "triples"]
#: For each setting, the combinations of other settings' values under which it has no effect.
type IgnoreConditions = dict[str, list[dict[str, Any]]]
#: The time between progress reports within an epoch.
PROGRESS_INTERVAL_SECONDS = 1.0


def _extend_schema(schema: dict[str, Any], settings_class: Any) -> None:
    schema[PAPER_PRESET] = settings_class.PAPER
    schema[IGNORED_WHEN] = settings_class.IGNORED_WHEN


class ModelSettings(BaseModel):
    """A model's hyperparameters. Field defaults form the `default` preset; `PAPER` overrides them for `paper`.

    The API validates a request against the JSON Schema. It rejects a setting that `IGNORED_WHEN` marks as having
    no effect, and an output field, which is declared with `SkipJsonSchema`.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=_extend_schema
    )
    PAPER: ClassVar[dict[str, Any]] = {}
    IGNORED_WHEN: ClassVar[IgnoreConditions] = {}

    preset: Literal["default", "paper"] = "default"
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("preset") == "paper":
            return cls.PAPER | values
        return values


@dataclass(frozen=True, eq=False)
class FitResult[Settings: ModelSettings]:
    """The result of one fit.

    Attributes:
        settings: The settings including those chosen by validation, such as `epochs`, which a refit repeats.
        user_vectors: (user_count, dimension), or None if the scorer computes them from histories.
    """

    scorer: Scorer
    settings: Settings
    user_vectors: FloatArray | None = None


class DataSplit(Protocol):
    """Training data, a validation holdout for choosing settings, and a test holdout for the reported metrics."""

    @property
    def train(self) -> Dataset:
        """The training data. Nothing in it is derived from a held-out edge."""

    def evaluate_validation(self, fit_result: FitResult[Any]) -> float:
        """Return the validation metric, for which higher is better. It is cheap enough for every few epochs."""

    def evaluate_test(self, fit_result: FitResult[Any]) -> dict[str, float]:
        """Return the test metrics by name."""

    def evaluate_baseline(self) -> dict[str, float]:
        """Return the test metrics of the popularity baseline."""


def _ignore_progress(fraction: float, **metrics: float) -> None:
    pass


@dataclass(frozen=True)
class TrainingContext:
    """The callbacks and inputs that the training procedure provides to one fit.

    Attributes:
        validate: Returns the validation metric of a checkpoint. None in a refit and if there is no split.
        report_progress: Takes the completed fraction and metrics such as `loss=`. Call it every few seconds.
        previous_scorer: The scorer of the live version, for a model with `reuses_previous_version`.
        base_fits: The fits of the model's `base_models` by name, on the same dataset as this fit.
        split: The split that `validate` uses, on whose holdouts a model with base models is trained.
        validation_fit: In a refit, the model's result on the split.
    """

    validate: Callable[[FitResult[Any]], float] | None = None
    report_progress: Callable[..., None] = _ignore_progress
    previous_scorer: Scorer | None = None
    base_fits: Mapping[str, FitResult[Any]] = field(default_factory=dict)
    split: DataSplit | None = None
    validation_fit: FitResult[Any] | None = None


@dataclass(frozen=True)
class ModelSpec:
    """The registry entry of a model. It is cheap to import, because the trainer is imported only by `fit`.

    Attributes:
        trainer: The path of a module with a function `fit(dataset, settings, context) -> FitResult`.
        task_type: The type of edge that the model is trained on, or None if it requires none in particular.
        uses_text: Whether the dataset must include the documents.
        uses_entities: Whether the dataset must include the knowledge graph and the mentions.
        entity_model: The name of the model that provides the entity vectors.
        base_models: The names of the models whose fits this model combines.
        reuses_previous_version: Whether the fit needs `TrainingContext.previous_scorer`.
        is_slow: Whether a job publishes a blend of the earlier models before it trains this one.
        aliases: Other names by which a request can select the model.
    """

    name: str
    settings: type[ModelSettings]
    trainer: str
    task_type: TaskType | None = None
    uses_text: bool = False
    uses_entities: bool = False
    entity_model: str | None = None
    base_models: tuple[str, ...] = ()
    reuses_previous_version: bool = False
    is_slow: bool = False
    aliases: tuple[str, ...] = ()

    def fit[Settings: ModelSettings](
        self, dataset: Dataset, settings: Settings, context: TrainingContext
    ) -> FitResult[Settings]:
        """Run the trainer once. It raises `Unsuited` if `dataset` lacks the data that the model requires."""
        return import_module(self.trainer).fit(dataset, settings, context)
