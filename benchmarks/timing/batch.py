"""Times the commands that read a whole catalog: `recommend --all`, beside `implicit`, and `backup`."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from edgewise.storage.connection import GraphStore
from edgewise.storage.graph import datasets
from edgewise.storage.registry import catalogs
from timing.loading import time_driver_fetch
from timing.measurements import BenchmarkCase, Measurement, measure_seconds

_K = 10


def time_implicit_batch(case: BenchmarkCase, dimension: int) -> float:
    """Return the seconds that `implicit` needs to write the same file, with its imports, data and model loaded."""
    from implicit.cpu.als import AlternatingLeastSquares

    with GraphStore(case.stack.settings) as store:
        dataset = datasets.fetch_dataset(store, catalogs.get_catalog(store, case.catalog_name))
    user_items = csr_matrix(dataset.user_items)
    user_ids = pl.Series(dataset.interactions.users.ids)
    item_ids = pl.Series(dataset.items.ids)

    def write_recommendations() -> None:
        user_indices = np.arange(len(user_ids))
        item_indices, scores = model.recommend(user_indices, user_items, _K)
        recommendations = {
            "user": user_ids.gather(user_indices.repeat(_K)),
            "rank": np.tile(np.arange(_K) + 1, len(user_ids)),
            "item": item_ids.gather(item_indices.ravel()),
            "score": scores.ravel(),
        }
        pl.DataFrame(recommendations).write_parquet(case.work_directory / "recommendations.parquet")

    # `implicit` has its own thread pool, and its documentation recommends one BLAS thread.
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(dimension, iterations=1, random_state=0)
        model.fit(user_items, show_progress=False)
        return min(measure_seconds(write_recommendations) for _ in range(2))


def measure_batch_scoring(case: BenchmarkCase) -> Iterator[Measurement]:
    """Yield the time of `recommend --all` by `bigi` and by `blend`, if the catalog has `bigi`."""
    dimensions = {version["name"]: version["dimension"] for version in case.catalog_summary["models"]}
    if "bigi" not in dimensions:
        return
    implicit_seconds = time_implicit_batch(case, dimensions["bigi"])
    output_path = case.work_directory / "recommendations.parquet"
    for model, repeat_count in ("bigi", 2), ("blend", 1):
        command = "recommend", case.catalog_name, "--all", "--model", model, "-k", _K, "--output", output_path
        seconds = min(case.stack.time_command(*command) for _ in range(repeat_count))
        yield Measurement(f"`recommend --all` by `{model}`", seconds, "s", "`implicit`", implicit_seconds)


def measure_backup(case: BenchmarkCase) -> Iterator[Measurement]:
    """Yield the time of `backup`, beside that of fetching the edges with the driver alone."""
    backup_path = case.work_directory / "backup.zip"
    seconds = case.stack.time_command("backup", backup_path, "--catalog", case.catalog_name)
    backup_path.unlink()
    yield Measurement("`backup`", seconds, "s", "driver fetch of the edges", time_driver_fetch(case))
