"""Knowledge-graph embeddings: TransE, TransH, TransR and TransD."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from edgewise.models.kge.translations import Method
from edgewise_workers.training.protocol import IgnoreConditions, ModelSettings, ModelSpec


class KgeSettings(ModelSettings):
    """The hyperparameters of the knowledge graph embeddings."""

    PAPER: ClassVar[dict[str, Any]] = {
        "dimension": 50,
        "batch": 64,
        "reciprocal": False,
        "loss": "margin",
        "optimizer": "sgd",
        "learning_rate": 0.01,
        "projection_rate": 1.0,
        "averaging": 0.0,
    }
    IGNORED_WHEN: ClassVar[IgnoreConditions] = {
        **{name: [{"loss": "margin"}] for name in ("negatives", "typed", "temperature")},
        "margin": [{"loss": "softmax"}],
        "projection_rate": [{"method": "transe"}],
    }

    method: Method = Field(default="transe", description="How a relation projects its entities.")
    scope: Literal["all", "mentioned"] = Field(
        default="all", description="Train on all entities, or on mentioned entities and their neighbors."
    )
    dimension: int = Field(default=128, ge=2, le=1024, description="Embedding dimension.")
    epochs: int | None = Field(
        default=None, ge=1, le=100_000, description="Number of epochs. Default: chosen by validation."
    )
    batch: int = Field(default=256, ge=1, le=8192, description="Maximum number of triples per step.")
    reciprocal: bool = Field(
        default=True, description="Learn a separate vector for each inverse relation instead of -r."
    )

    loss: Literal["softmax", "margin"] = Field(
        default="softmax", description="Sampled softmax, or a margin loss with one corrupted triple."
    )
    negatives: int = Field(
        default=128, ge=2, le=8192, description="Softmax: negative heads, and negative tails, per batch."
    )
    typed: float = Field(
        default=0.25,
        ge=0,
        le=0.95,
        description="Softmax: fraction of negatives sampled from the relation's entities.",
    )
    temperature: float | None = Field(
        default=None, ge=0.02, le=10, description="Softmax: temperature. Default: 1 / (2 + ln entity count)."
    )
    margin: float = Field(default=1.0, gt=0, le=10, description="Margin loss: the margin.")

    optimizer: Literal["adagrad", "sgd"] = Field(
        default="adagrad", description="Adagrad with one accumulator per vector, or SGD."
    )
    learning_rate: float = Field(
        default=0.6, gt=0, le=1e30, description="Learning rate of entity and relation vectors."
    )
    projection_rate: float = Field(
        default=0.5, ge=0, le=100, description="Learning rate of the projections, relative to learning_rate."
    )
    averaging: float = Field(
        default=0.2,
        ge=0,
        le=1,
        description="Average the weights over about this final fraction of the epochs.",
    )


MODEL = ModelSpec(
    "kge", KgeSettings, f"{__name__}.trainer", task_type="triples", uses_text=True, uses_entities=True
)
