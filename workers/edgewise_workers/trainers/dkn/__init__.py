"""DKN: a deep knowledge-aware network for news recommendation (Wang et al., WWW 2018)."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from edgewise_workers.trainers.news.settings import SHARED_PAPER_SETTINGS, NewsSettings
from edgewise_workers.training.protocol import IgnoreConditions, ModelSpec


class DknSettings(NewsSettings):
    """DKN's hyperparameters."""

    PAPER: ClassVar[dict[str, Any]] = SHARED_PAPER_SETTINGS | {
        "dimension": 400,
        "word_dimension": 100,
        "entity_dimension": 100,
        "hidden": 100,
        "product": False,
        "loss": "log",
        "dropout": 0.0,
        "batch": 128,
        "learning_rate": 0.001,
    }
    IGNORED_WHEN: ClassVar[IgnoreConditions] = {
        name: [{"entities": False}] for name in ("entity_dimension", "context")
    }

    dimension: int = Field(
        default=64, ge=4, le=1024, multiple_of=4, description="Total KCNN filters, divided among four widths."
    )
    hidden: int = Field(default=16, ge=1, le=512, description="Hidden units of attention and predictor.")
    context: bool = Field(default=True, description="Add a channel with the mean of each entity's neighbors.")
    attention: bool = Field(default=True, description="Weight clicks by attention instead of uniformly.")
    product: bool = Field(default=True, description="Add a weighted dot product to both MLPs.")
    loss: Literal["softmax", "log"] = Field(
        default="softmax", description="A softmax over a click and its negatives, or log loss on each."
    )


MODEL = ModelSpec(
    "dkn",
    DknSettings,
    f"{__name__}.trainer",
    task_type="impressions",
    uses_text=True,
    uses_entities=True,
    entity_model="kge",
    reuses_previous_version=True,
    aliases=("kcnn",),
)
