"""VOPRec (Kong et al.): paper embeddings from a citation graph with text and structural neighbor edges."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from edgewise_workers.training.protocol import IgnoreConditions, ModelSettings, ModelSpec

_WITHOUT_TEXT: list[dict[str, Any]] = [{"text_weight": 0}, {"text_neighbours": 0}]
_WITHOUT_STRUCTURE: list[dict[str, Any]] = [{"structure_weight": 0}, {"structure_neighbours": 0}]


class VoprecSettings(ModelSettings):
    """VOPRec's hyperparameters. A setting that is None is tuned on the validation split."""

    PAPER: ClassVar[dict[str, Any]] = {
        "dimension": 128,
        "text_encoder": "doc2vec",
        "text_neighbours": 1,
        "text_weight": 0.5,
        "graded_text": False,
        "structure_layers": 3,
        "structure_neighbours": 1,
        "structure_weight": 0.5,
        "solver": "skipgram",
        "prominence": 0.0,
    }
    IGNORED_WHEN: ClassVar[IgnoreConditions] = {
        "text_encoder": _WITHOUT_TEXT,
        "graded_text": _WITHOUT_TEXT,
        "text_epochs": [{"text_encoder": "tfidf"}, *_WITHOUT_TEXT],
        "structure_layers": _WITHOUT_STRUCTURE,
        "walks": [{"solver": "factorise"}],
        "walk_length": [{"solver": "factorise"} | condition for condition in _WITHOUT_STRUCTURE],
        "window": [{"solver": "factorise", "text_encoder": "tfidf"}],
    }

    dimension: int = Field(default=384, ge=4, le=1024, description="Dimension of a paper's embedding.")
    text_encoder: Literal["tfidf", "doc2vec"] | None = Field(
        default=None, description="Encoder for the text neighbor search."
    )
    text_epochs: int = Field(default=10, ge=1, le=200, description="Training epochs of Doc2Vec.")
    text_neighbours: int = Field(default=20, ge=0, le=100, description="Text neighbors per paper (m).")
    text_weight: float | None = Field(
        default=None, ge=0, le=100, description="Weight of an edge to a text neighbor."
    )
    graded_text: bool = Field(
        default=True, description="Scale each text edge by its squared cosine, keeping the mean weight."
    )
    structure_layers: int = Field(
        default=2, ge=1, le=8, description="Layers of struc2vec; layer k compares rings 0 to k."
    )
    structure_neighbours: int = Field(
        default=5, ge=0, le=100, description="Structural neighbors per paper (n)."
    )
    structure_weight: float | None = Field(
        default=None, ge=0, le=100, description="Weight of an edge to a structural neighbor."
    )
    citation_weight: float = Field(
        default=1.0, ge=0, le=100, description="Factor on a citation's weight of 0.5 plus Amsler similarity."
    )
    solver: Literal["factorise", "skipgram"] = Field(
        default="factorise",
        description="Factorize the expected walk matrix, or sample walks and train skip-gram.",
    )
    walks: int = Field(default=10, ge=1, le=200, description="Sampled walks per paper.")
    walk_length: int = Field(default=40, ge=2, le=1000, description="Papers in a sampled walk.")
    window: int = Field(default=5, ge=1, le=50, description="Context radius of skip-gram and Doc2Vec.")
    prominence: float | None = Field(
        default=None, ge=0, le=0.9, description="Bias of the cosine toward papers with many citation links."
    )


MODEL = ModelSpec("voprec", VoprecSettings, f"{__name__}.trainer", task_type="citations", uses_text=True)
