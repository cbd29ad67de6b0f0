"""The settings and the spec of the default model, which combines features and base models in a learned ranker."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from edgewise.models.blend.registry import list_base_models
from edgewise_workers.training.protocol import ModelSettings, ModelSpec

#: A learned ranker, the best single base model or feature, or a fixed weighted sum of features.
RankingMode = Literal["learned", "single", "formula"]


class BlendSettings(ModelSettings):
    """The settings of `blend`."""

    examples: int = Field(
        default=8000,
        ge=100,
        le=1_000_000,
        description="The maximum number of users or papers that the ranker is trained on.",
    )
    lists: int = Field(
        default=30_000,
        ge=100,
        le=10_000_000,
        description="The maximum number of impressions that the ranker is trained on.",
    )
    units: int = Field(
        default=48, ge=0, le=1024, description="The number of hidden units of the ranker; 0 makes it linear."
    )
    members: int = Field(
        default=4, ge=1, le=4, description="The number of rankers that are averaged on a small training set."
    )

    # Outputs of training. They are stored with a version, and a request cannot set them.
    #: The number of epochs of the learned ranker.
    epochs: SkipJsonSchema[int | None] = None
    #: The base models that the blend uses.
    kept: SkipJsonSchema[tuple[str, ...]] = ()
    ranking: SkipJsonSchema[RankingMode] = "formula"
    #: The validation metric of the blend, of each base model and of each single-feature baseline.
    validation: SkipJsonSchema[dict[str, float]] = Field(default_factory=dict)


MODEL = ModelSpec(
    "blend",
    BlendSettings,
    f"{__name__}.trainer",
    uses_text=True,
    uses_entities=True,
    base_models=list_base_models(),
)
