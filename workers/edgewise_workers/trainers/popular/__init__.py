"""The popularity baseline, against which every other model is compared."""

from edgewise_workers.training.protocol import ModelSettings, ModelSpec

MODEL = ModelSpec("popular", ModelSettings, f"{__name__}.trainer", task_type="interactions")
