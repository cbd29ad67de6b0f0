"""Measures the peak memory and CPU time of `load --dry-run` on generated event logs. Requires no stack or data.

Usage: python benchmarks/reading.py [MILLIONS_OF_ROWS:FORMAT ...]
"""

import multiprocessing
import os
import subprocess
import sys
from pathlib import Path
from resource import struct_rusage
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from stack import build_isolated_environment

DEFAULT_CASES = ["1:csv", "4:csv", "16:csv", "1:jsonl", "4:parquet"]


def write_event_log(path: Path, row_count: int) -> None:
    """Write random ratings in the format that the suffix of `path` names."""
    rng = np.random.default_rng(0)
    events = pl.DataFrame(
        {
            "user": rng.integers(row_count // 20, size=row_count),
            "item": rng.integers(row_count // 50, size=row_count),
            "rating": rng.integers(1, 11, row_count) / 2,
            "timestamp": rng.integers(1.5e9, 1.7e9, row_count),
        }
    )
    writers = {".csv": events.write_csv, ".jsonl": events.write_ndjson, ".parquet": events.write_parquet}
    writers[path.suffix](path)


def measure_dry_run(path: Path) -> struct_rusage:
    """Return the resource usage of a dry run that loads `path` in a child process."""
    command = [sys.executable, "-m", "edgewise", "load", "benchmark", "interactions", path, "--dry-run"]
    environment = build_isolated_environment(path.parent)
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, wait_status, usage = os.wait4(process.pid, 0)
    assert wait_status == 0
    return usage


def main(cases: list[str]) -> None:
    """Print one line of measurements for each case, such as `4:csv`."""
    for case in cases:
        million_rows, file_format = case.split(":")
        with TemporaryDirectory() as directory:
            path = Path(directory, f"log.{file_format}")
            # A child inherits the peak memory of its parent, so another process generates the log.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(write_event_log, (path, int(float(million_rows) * 1e6)))
            usage = measure_dry_run(path)
            print(
                f"{million_rows} million rows, {path.stat().st_size / 1e6:.0f} MB of {file_format}: "
                f"peak {usage.ru_maxrss / 1000:.0f} MB, {usage.ru_utime + usage.ru_stime:.0f} CPU seconds",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:] or DEFAULT_CASES)
