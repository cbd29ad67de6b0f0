"""The input and output types of the parts of `speed.py`, and their timers."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from blend_sets import detect_dataset_kind
from stack import Stack

type Operation = Callable[[], object]

_IDS_BY_DEGREE_QUERY = """
MATCH (node:{label} {{catalog: $catalog}}) WHERE node.id IS NOT NULL AND NOT coalesce(node.placeholder, false)
WITH node.id AS id, COUNT {{ (node)-[:INTERACTED|CITES]-() }} AS degree WHERE degree > 0 ORDER BY degree DESC, id
RETURN collect(id)"""


@dataclass
class BenchmarkCase:
    """One data set on a running stack.

    Attributes:
        work_directory: Where a part may write temporary files.
        models: The models to train. If empty, they follow from `dataset_kind`.
    """

    stack: Stack
    data_directory: Path
    work_directory: Path
    models: list[str]

    @property
    def catalog_name(self) -> str:
        """The name of the catalog, which is that of the data directory."""
        return self.data_directory.name

    @cached_property
    def dataset_kind(self) -> str:
        """The kind of data set, detected from its file names."""
        return detect_dataset_kind(self.data_directory)

    @cached_property
    def catalog_summary(self) -> dict[str, Any]:
        """The API's summary of the catalog at the first access."""
        return self.stack.http.get(self.catalog_name).json()

    def list_ids_by_degree(self, label: str) -> list[str]:
        """Return the ids of the `User` or `Item` nodes that have edges, by descending degree."""
        query = _IDS_BY_DEGREE_QUERY.format(label=label)
        return self.stack.bolt.run(query, catalog=self.catalog_name).single()[0]


class Measurement(NamedTuple):
    """A measured value and, optionally, its baseline's value in the same unit."""

    name: str
    value: float
    unit: str
    baseline_name: str = ""
    baseline_value: float | None = None

    def format_cell(self) -> str:
        """Return the value, followed by its ratio to the baseline."""
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        if not self.baseline_value:
            return value
        return f"{value} ({self.value / self.baseline_value:.2f}\N{MULTIPLICATION SIGN})"


class MeasurementLog:
    """A JSON Lines file of measurements. A later one replaces an earlier one of the same data set and name."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def append(self, dataset_name: str, measurement: Measurement) -> None:
        """Store `measurement` and print it to standard error."""
        description = f"{dataset_name}: {measurement.name}, {measurement.unit}:"
        print(description, measurement.format_cell(), measurement.baseline_name, file=sys.stderr, flush=True)
        with self._path.open("a") as file:
            print(json.dumps([dataset_name, *measurement]), file=file)

    def format_table(self, dataset_names: list[str]) -> str:
        """Return a Markdown table with a row for each measurement and a column for each data set."""
        cells_by_row: dict[tuple[str, str], dict[str, str]] = {}
        for dataset_name, *fields in map(json.loads, self._path.read_text().splitlines()):
            if dataset_name in dataset_names:
                measurement = Measurement(*fields)
                row_header = f"{measurement.name}, {measurement.unit}", measurement.baseline_name
                cells_by_row.setdefault(row_header, {})[dataset_name] = measurement.format_cell()
        rows = [["", "Baseline", *dataset_names], ["---"] * (2 + len(dataset_names))]
        for row_header, cells in cells_by_row.items():
            rows.append([*row_header, *(cells.get(name, "") for name in dataset_names)])
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def measure_seconds(operation: Operation) -> float:
    """Return the wall-clock duration of one call."""
    start_time = time.perf_counter()
    operation()
    return time.perf_counter() - start_time


def measure_median_ms(operation: Operation, setup: Operation | None = None, repeat_count: int = 200) -> float:
    """Return the median duration of `operation`. `setup` runs before each call and is not timed."""
    durations = []
    for _ in range(repeat_count):
        if setup:
            setup()
        durations.append(measure_seconds(operation))
    return 1000 * median(durations)


def measure_driver_import_ms() -> float:
    """Return the duration of a process that only imports the Neo4j driver, the baseline of CLI commands."""
    command = [sys.executable, "-c", "import neo4j"]
    return measure_median_ms(lambda: subprocess.run(command, check=True), repeat_count=7)
