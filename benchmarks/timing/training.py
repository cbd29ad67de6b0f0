"""Times each default training by the stages that its job reports, and samples the trainer's memory."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched

import numpy as np

from timing.measurements import BenchmarkCase, Measurement, measure_seconds

#: `blend` is first, because it would otherwise retrain the other models.
_MODELS_BY_DATASET_KIND = {"papers": ["blend", "voprec"], "news": ["blend", "kge", "dkn", "glory"]}
_DEFAULT_MODELS = ["blend", "bigi"]
_FIT_STAGES = ("fit", "evaluate", "refit", "keyphrases")
_BASELINE_NODE_COUNT = 10_000
_BATCH_SIZE = 1000
_WRITE_VECTORS_QUERY = """UNWIND range(0, size($ids) - 1) AS index
MATCH (item:Item {catalog: $catalog, id: $ids[index]})
CALL db.create.setNodeVectorProperty(item, 'baseline', $vectors[index])"""


@dataclass
class JobProfile:
    """The wall-clock and trainer CPU seconds of a job by stage, and the trainer's peak memory."""

    wall_seconds: Counter[str] = field(default_factory=Counter)
    cpu_seconds: Counter[str] = field(default_factory=Counter)
    peak_memory_gb: float = 0.0


def measure_driver_write_rate(case: BenchmarkCase, dimension: int) -> float:
    """Return the vectors per second that the driver alone writes to the nodes of the baseline load."""
    item_ids = case.list_ids_by_degree("Item")[:_BASELINE_NODE_COUNT]
    vectors = np.random.default_rng(0).random((_BATCH_SIZE, dimension))

    def write_vectors() -> None:
        for batch in batched(item_ids, _BATCH_SIZE, strict=False):
            case.stack.bolt.run(
                _WRITE_VECTORS_QUERY,
                ids=batch,
                vectors=vectors.tolist(),
                catalog=f"{case.catalog_name}-baseline",
            ).consume()

    return len(item_ids) / measure_seconds(write_vectors)


def profile_training_job(case: BenchmarkCase, model: str) -> JobProfile:
    """Train `model` and poll its job four times a second. Exits if the job does not succeed."""
    stack = case.stack
    profile = JobProfile()
    previous_time = time.perf_counter()
    job_id = stack.run("train", case.catalog_name, model, "--detach").strip()
    previous_cpu_seconds, _ = stack.get_resource_usage("trainer")
    while (job := stack.get_job(job_id))["state"] in ("queued", "running"):
        time.sleep(0.25)
        current_time = time.perf_counter()
        cpu_seconds, memory_gb = stack.get_resource_usage("trainer")
        stage = (job["stage"] or "").removeprefix(f"{model} ").partition(" ")[0]
        profile.wall_seconds[stage] += current_time - previous_time
        profile.cpu_seconds[stage] += cpu_seconds - previous_cpu_seconds
        profile.peak_memory_gb = max(profile.peak_memory_gb, memory_gb)
        previous_time = current_time
        previous_cpu_seconds = cpu_seconds
    if job["state"] != "succeeded":
        raise SystemExit(f"Training {model} ended in state {job['state']}: {job.get('error')}")
    return profile


def measure_training(case: BenchmarkCase) -> Iterator[Measurement]:
    """Yield the time and memory of training each model, and the time of publishing its vectors."""
    for model in case.models or _MODELS_BY_DATASET_KIND.get(case.dataset_kind, _DEFAULT_MODELS):
        profile = profile_training_job(case, model)
        yield Measurement(f"`train {model}`, total", profile.wall_seconds.total(), "s")
        fit_seconds = sum(profile.cpu_seconds[stage] for stage in _FIT_STAGES)
        yield Measurement(f"`{model}`: fit, evaluation and refit", fit_seconds, "CPU s")
        yield Measurement(f"`{model}`: peak trainer memory", profile.peak_memory_gb, "GB")
        if model in ("bigi", "voprec") and profile.wall_seconds["write"]:
            summary = case.stack.http.get(case.catalog_name).json()
            dimension = next(
                version["dimension"] for version in summary["models"] if version["name"] == model
            )
            write_rate = (summary["sizes"]["items"] + summary["sizes"]["users"]) / profile.wall_seconds[
                "write"
            ]
            driver_rate = measure_driver_write_rate(case, dimension)
            yield Measurement("Write vectors", write_rate, "vectors/s", "driver", driver_rate)
            yield Measurement("Build the vector index", profile.wall_seconds["index"], "s")
