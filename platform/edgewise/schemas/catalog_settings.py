"""Per-catalog settings: event type semantics, item and event lifetimes, and retraining triggers."""

from datetime import UTC, datetime
from typing import Annotated, Any

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from edgewise.errors import InvalidInput, format_validation_error
from edgewise.schemas.event_types import (
    PURCHASE,
    EventSemantics,
    infer_event_semantics,
    lemmatize_name,
    normalize_name,
)

SECONDS_PER_DAY = 86_400
Days = Annotated[float, Field(gt=0, le=100_000)]


class _FrozenModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EventType(_FrozenModel):
    """The settings of one event type."""

    weight: float | None = Field(
        default=None,
        ge=-100,
        le=100,
        description="A click has weight 1, and a negative weight is a dislike. Default: inferred from the name.",
    )
    seen: bool = Field(default=True, description="Excludes the item from the user's recommendations.")
    seen_days: Days | None = Field(
        default=None, description="The duration of the exclusion. Default: unlimited."
    )


class Policy(_FrozenModel):
    """The settings of a catalog."""

    event_types: dict[str, EventType] = Field(default={}, max_length=200)
    rating_scale: float | None = Field(
        default=None,
        gt=0,
        description="The maximum rating. A rating below half of it is a dislike. Default: inferred.",
    )
    lifetime_days: Days | None = Field(default=None, description="Older items are not recommended.")
    training_days: Days | None = Field(default=None, description="Training ignores older events.")
    retention_days: Days | None = Field(
        default=None, description="Events older by wall-clock time are deleted."
    )
    kept_versions: int = Field(
        default=2, ge=2, le=20, description="The number of versions per model whose weights are retained."
    )
    large_from: int = Field(
        default=30_000,
        ge=1,
        description="The item count from which models get an approximate index and filter scans are cached.",
    )
    schedule: str | None = Field(
        default=None, description="The retraining schedule: a cron expression in the catalog's time zone."
    )
    retrain_after_events: int | None = Field(
        default=None, ge=1, description="The number of new events that triggers retraining."
    )

    @field_validator("schedule")
    @classmethod
    def _validate_schedule(cls, schedule: str | None) -> str | None:
        try:
            if schedule is not None:
                next(CronSim(schedule, datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"Expected a cron expression such as '0 3 * * *': {error}") from None
        return schedule

    @property
    def has_seen_expiry(self) -> bool:
        """Whether any event type has `seen_days`, so that a seen item can become recommendable again."""
        return any(event_type.seen_days for event_type in self.event_types.values())

    def get_event_type(self, type_name: str) -> EventType:
        """Return the settings of an event type, matched by exact name, else by spelling, else by inflection."""
        if type_name in self.event_types:
            return self.event_types[type_name]
        for normalize in (normalize_name, lemmatize_name):
            for configured_name, event_type in self.event_types.items():
                if normalize(configured_name) == normalize(type_name):
                    return event_type
        return _DEFAULT_EVENT_TYPE_SETTINGS

    def get_event_semantics(self, type_name: str) -> EventSemantics:
        """Return the semantics of an event type in this catalog.

        A configured weight overrides the inferred one. The type then undoes nothing, unless it is a return
        with a negative weight.
        """
        semantics = infer_event_semantics(type_name)
        weight = self.get_event_type(type_name).weight
        if weight is None or weight == semantics.weight:
            return semantics
        if semantics.undoes is None or (semantics.undoes == PURCHASE and weight < 0):
            return semantics._replace(weight=weight)
        return EventSemantics(weight)

    def get_event_weight(self, type_name: str) -> float:
        """Return the configured or inferred weight of an event type."""
        return self.get_event_semantics(type_name).weight

    def apply_patch(self, patch: dict[str, Any]) -> Policy:
        """Return a copy with a JSON merge patch applied: omitted settings stay, and null restores a default.

        Raises:
            InvalidInput: The resulting settings are invalid.
        """
        try:
            return Policy.model_validate(_apply_merge_patch(self.model_dump(exclude_defaults=True), patch))
        except ValidationError as error:
            raise InvalidInput(format_validation_error(error)) from None


_DEFAULT_EVENT_TYPE_SETTINGS = EventType()


def _apply_merge_patch(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        merged[name] = _apply_merge_patch(merged.get(name), value)
    return {name: value for name, value in merged.items() if value is not None}
