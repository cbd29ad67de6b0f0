"""GLORY: global graph-enhanced personalized news recommendation (Yang et al., RecSys 2023)."""

from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from edgewise.scoring.transitions import NEIGHBOR_COUNT
from edgewise_workers.trainers.news.settings import SHARED_PAPER_SETTINGS, NewsSettings
from edgewise_workers.training.protocol import IgnoreConditions, ModelSpec


class GlorySettings(NewsSettings):
    """GLORY's hyperparameters."""

    PAPER: ClassVar[dict[str, Any]] = SHARED_PAPER_SETTINGS | {
        "dimension": 400,
        "heads": 20,
        "hidden": 200,
        "word_dimension": 300,
        "title_length": 30,
        "entity_dimension": 100,
        "entity_heads": 5,
        "hops": 2,
        "rounds": 3,
        "dropout": 0.2,
        "batch": 32,
        "learning_rate": 0.0002,
    }
    IGNORED_WHEN: ClassVar[IgnoreConditions] = {
        **{name: [{"entities": False}] for name in ("entity_dimension", "entity_heads")},
        **{name: [{"news_graph": False}] for name in ("news_neighbours", "rounds")},
        "entity_neighbours": [{"entities": False}, {"entity_graph": False}],
        "hops": [{"news_graph": False}, {"rounds": 1}],
    }

    dimension: int = Field(default=48, ge=2, le=1024, description="Title and user embedding dimension.")
    heads: int = Field(default=2, ge=1, le=64, description="Attention heads over words and over clicks.")
    entity_heads: int = Field(default=1, ge=1, le=64, description="Attention heads over entities.")
    hidden: int = Field(default=24, ge=1, le=1024, description="Hidden units of attention pooling.")

    news_graph: bool = Field(
        default=True, description="Use the articles clicked before each clicked article."
    )
    news_neighbours: int = Field(default=8, ge=1, le=NEIGHBOR_COUNT, description="Predecessors per article.")
    hops: int = Field(default=1, ge=1, le=3, description="Depth of a click's tree of predecessors.")
    rounds: int = Field(default=1, ge=1, le=6, description="Rounds of the gated graph network.")
    entity_graph: bool = Field(default=True, description="Use the graph neighbors of a candidate's entities.")
    entity_neighbours: int = Field(default=10, ge=1, le=NEIGHBOR_COUNT, description="Neighbors per entity.")

    @property
    def neighbor_counts(self) -> tuple[int, int]:
        """The maximum neighbors per article and per entity, or 0 for a disabled graph."""
        return self.news_neighbours * self.news_graph, self.entity_neighbours * self.entity_graph

    @model_validator(mode="after")
    def _validate_head_counts(self) -> Self:
        if self.dimension % self.heads or self.entity_dimension % self.entity_heads:
            raise ValueError(
                f"heads ({self.heads}) must divide dimension ({self.dimension}), and entity_heads "
                f"({self.entity_heads}) must divide entity_dimension ({self.entity_dimension})"
            )
        return self


MODEL = ModelSpec(
    "glory",
    GlorySettings,
    f"{__name__}.trainer",
    task_type="impressions",
    uses_text=True,
    uses_entities=True,
    entity_model="kge",
    reuses_previous_version=True,
)
