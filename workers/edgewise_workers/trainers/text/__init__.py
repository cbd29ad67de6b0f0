"""Item embeddings from a pretrained sentence encoder, for content similarity and semantic search."""

from edgewise_workers.training.protocol import ModelSettings, ModelSpec

MODEL = ModelSpec(
    "text", ModelSettings, f"{__name__}.trainer", uses_text=True, reuses_previous_version=True, is_slow=True
)
