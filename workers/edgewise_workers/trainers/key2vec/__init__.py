"""Key2Vec (Mahata et al., NAACL 2018): keyphrases ranked with phrase embeddings and PageRank."""

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from edgewise_workers.training.protocol import ModelSettings, ModelSpec


class Key2VecSettings(ModelSettings):
    """Key2Vec's hyperparameters."""

    PAPER: ClassVar[dict[str, Any]] = {
        "nested": False,
        "epochs": 10,
        "shortest_ngram": 3,
        "longest_ngram": 6,
        "compose": False,
        "whiten": False,
        "prior": False,
        "candidates": 5000,
        "damping": 0.85,
    }

    nested: bool = Field(default=True, description="Shorter phrases inside a noun phrase are candidates too.")
    dimension: int = Field(default=100, ge=2, le=1024, description="Dimension of phrase and item vectors.")
    epochs: int = Field(default=5, ge=1, le=200, description="Training epochs of fastText.")
    context: int = Field(default=5, ge=1, le=50, description="Context radius of skip-gram, in tokens.")
    shortest_ngram: int = Field(default=5, ge=2, le=10, description="Minimum characters in a subword.")
    longest_ngram: int = Field(default=5, ge=2, le=10, description="Maximum characters in a subword.")
    vocabulary: int = Field(default=50_000, ge=10, le=2_000_000, description="Maximum vocabulary size.")
    buckets: int = Field(
        default=50_000, ge=100, le=2_000_000, description="Maximum number of subword hash buckets."
    )
    compose: bool = Field(
        default=True, description="Learn a rare phrase as its words, and add words to a phrase's vector."
    )
    whiten: bool = Field(default=True, description="Give all directions of the vector space equal variance.")
    lead_sentences: int = Field(
        default=10, ge=0, le=1000, description="Sentences in the theme of a full paper or an untitled text."
    )
    prior: bool = Field(
        default=True, description="Also weight a candidate by its length, mentions and catalog frequency."
    )
    candidates: int = Field(
        default=500, ge=1, le=5000, description="Maximum candidates in a document's graph."
    )
    window: int = Field(default=5, ge=2, le=20, description="Candidates within this many tokens are linked.")
    damping: float = Field(default=0.15, ge=0, le=0.95, description="PageRank's damping factor.")

    @model_validator(mode="after")
    def _validate_ngram_range(self) -> Self:
        if self.shortest_ngram > self.longest_ngram:
            raise ValueError(
                f"shortest_ngram ({self.shortest_ngram}) must not exceed longest_ngram ({self.longest_ngram})"
            )
        return self


MODEL = ModelSpec("key2vec", Key2VecSettings, f"{__name__}.trainer", uses_text=True)
