"""BiGI: bipartite graph embedding by mutual information maximization (Cao et al., WSDM 2021)."""

from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from edgewise_workers.training.protocol import IgnoreConditions, ModelSettings, ModelSpec


class BigiSettings(ModelSettings):
    """The hyperparameters of BiGI."""

    PAPER: ClassVar[dict[str, Any]] = {
        "dimension": 128,
        "layers": 2,
        "user_input": "learned",
        "start": "random",
        "slope": 0.1,
        "dropout": 0.3,
        "ranking": "margin",
        "infomax": 0.3,
        "infomax_every": 1,
        "corruption": 1e-4,
        "learning_rate": 1e-3,
        "weight_rate": 1.0,
        "averaging": 0.0,
    }
    IGNORED_WHEN: ClassVar[IgnoreConditions] = {
        **{name: [{"ranking": "margin"}] for name in ("hidden", "temperature", "popularity", "negatives")},
        **{name: [{"infomax": 0}] for name in ("infomax_every", "corruption", "hops")},
        "margin": [{"ranking": "softmax"}],
        "batch": [{"ranking": "softmax", "infomax": 0}],
    }

    dimension: int = Field(default=128, ge=2, le=1024, description="Embedding dimension.")
    epochs: int | None = Field(
        default=None, ge=1, le=100_000, description="Number of epochs. Default: chosen by validation."
    )
    learning_rate: float = Field(default=0.007, gt=0, le=1e30, description="Learning rate of the embeddings.")
    weight_rate: float = Field(
        default=0.2,
        ge=0,
        le=10,
        description="Learning rate of the weight matrices, relative to learning_rate.",
    )
    averaging: float = Field(
        default=0.8, ge=0, lt=1, description="Per-epoch decay of the moving average of the weights."
    )

    layers: int = Field(default=1, ge=1, le=4, description="Number of two-hop encoder layers.")
    user_input: Literal["history", "learned"] = Field(
        default="history", description="User input: the mean of the user's items, or a learned embedding."
    )
    start: Literal["spectral", "random"] = Field(
        default="spectral", description="Initialization: the graph's SVD and identity weights, or random."
    )
    slope: float = Field(default=1.0, ge=0, le=1, description="Negative slope of LeakyReLU; 1 is linear.")
    dropout: float = Field(default=0.0, ge=0, lt=1, description="Dropout on each layer's input.")

    ranking: Literal["softmax", "margin"] = Field(
        default="softmax", description="Cosine with a softmax over items, or an MLP with a margin loss."
    )
    hidden: float = Field(
        default=0.5, gt=0, lt=1, description="Softmax: fraction of edges masked and predicted per epoch."
    )
    temperature: float | None = Field(
        default=None,
        ge=0.02,
        le=10,
        description="Softmax: temperature. Default: derived from the item count.",
    )
    popularity: float = Field(
        default=0.2, ge=-1, le=1, description="Softmax: bias toward popular items; 0 is neutral."
    )
    negatives: int = Field(
        default=1024, ge=1, le=2**20, description="Softmax: maximum number of negative samples per user."
    )
    margin: float = Field(default=0.3, gt=0, le=10, description="Margin loss: the margin.")
    batch: int = Field(default=128, ge=1, le=2**20, description="Edges per margin or infomax batch.")

    infomax: float = Field(default=0.1, ge=0, lt=1, description="Lambda, the weight of the infomax loss.")
    infomax_every: int = Field(default=10, ge=1, le=1000, description="Steps between infomax batches.")
    corruption: float | None = Field(
        default=None, gt=0, le=1, description="Beta, the corruption rate. Default: the graph's density."
    )
    hops: int = Field(default=1, ge=1, le=5, description="Radius of an edge's enclosing subgraph; odd.")

    @field_validator("hops")
    @classmethod
    def _require_odd(cls, hops: int) -> int:
        if hops % 2 == 0:
            raise ValueError(
                f"hops must be odd, because a node attends to nodes of the opposite type; got {hops}"
            )
        return hops


MODEL = ModelSpec("bigi", BigiSettings, f"{__name__}.trainer", task_type="interactions")
