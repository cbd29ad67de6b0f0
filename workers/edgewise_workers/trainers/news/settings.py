"""The settings that DKN and GLORY share."""

from typing import Any, Literal

from pydantic import Field

from edgewise_workers.training.protocol import ModelSettings

#: The part of the `paper` preset that both models share. It disables the additions to the published methods.
SHARED_PAPER_SETTINGS: dict[str, Any] = {
    "tune_words": True,
    "sentence_dimension": 0,
    "categories": False,
    "cues": False,
    "averaging": False,
    "weight_decay": 0.0,
    "negatives": 4,
    "samples": 10**9,
}


class NewsSettings(ModelSettings):
    """The hyperparameters of both news models."""

    epochs: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="Training epochs. If unset, early stopping selects the count.",
    )
    learning_rate: float = Field(default=0.003, gt=0, le=1e30, description="Adam's learning rate.")
    weight_decay: float = Field(
        default=0.4, ge=0, le=1, description="Total weight decay over one pass through all clicks."
    )
    averaging: bool = Field(default=True, description="Serve the mean of the weights over the last epoch.")
    dropout: float = Field(default=0.5, ge=0, lt=1, description="Dropout on word and content embeddings.")
    batch: int = Field(default=256, ge=1, le=4096, description="Maximum batch size, in clicks.")
    samples: int = Field(default=25_000, ge=1, le=10**9, description="Maximum clicks per epoch.")
    negatives: int = Field(default=8, ge=1, le=64, description="Negative samples per click.")
    history: int = Field(default=50, ge=1, le=500, description="Maximum history length, in clicks.")
    periods: int = Field(
        default=8,
        ge=1,
        le=64,
        description="Time periods of the log; each uses only the counts from before it.",
    )

    word_vectors: Literal["pretrained", "random"] = Field(
        default="pretrained",
        description="Initialize from the language's encoder, or from hashes (no download).",
    )
    word_dimension: int = Field(default=48, ge=2, le=384, description="Word embedding dimension.")
    tune_words: bool = Field(default=False, description="Fine-tune the word embeddings.")
    title_length: int = Field(default=20, ge=1, le=100, description="Maximum title length, in words.")
    sentence_dimension: int = Field(
        default=128,
        ge=0,
        le=384,
        description="Dimension of the title's frozen sentence embedding; 0 for none.",
    )
    categories: bool = Field(default=True, description="Use an article's first category.")
    entities: bool = Field(default=True, description="Use the entities that a title mentions.")
    entity_dimension: int = Field(default=24, ge=2, le=512, description="Entity embedding dimension.")
    cues: bool = Field(
        default=True, description="Add a linear term of similarity, repeat clicks and item statistics."
    )

    @property
    def neighbor_counts(self) -> tuple[int, int]:
        """The maximum neighbors per article and per entity, or 0 for a graph that the model does not use."""
        return 0, 0
