"""Reports the metrics of a catalog's live versions and of the popularity baseline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from edgewise import readers
from edgewise.errors import InvalidInput
from edgewise.readers.options import Options
from edgewise.readers.rejects import RejectLog
from edgewise.services.evaluation.evaluators import EVALUATORS, Metrics
from edgewise.serving.context import ServingContext
from edgewise.serving.model_selection import select_versions
from edgewise.storage.connection import GraphStore
from edgewise.storage.registry.catalogs import Catalog

_TRAINING_K = 10
_BASELINE_NAME = "popularity"


@dataclass(frozen=True)
class EvaluationRow:
    """The metrics of one version, or of the baseline, for which `version` is None."""

    model_name: str
    version: int | None
    task_type: str
    k: int
    metrics: Metrics

    def to_dict(self) -> dict[str, str | float | None]:
        """Return the documented JSON form. It includes `k` only for the tasks that have a cutoff."""
        cutoff = {"k": self.k} if self.task_type in ("interactions", "citations") else {}
        return {
            "model": self.model_name,
            "version": self.version,
            "on": self.task_type,
            **cutoff,
            **self.metrics,
        }


@dataclass(frozen=True)
class HoldoutFile:
    """A file of held-out data, and how to read it.

    Attributes:
        options: The read options. Their `zone` is replaced by `time_zone` or, if that is None, by the catalog's.
        report_note: Receives the reader's notes and the number of skipped rows.
    """

    path: Path
    options: Options
    time_zone: str | None
    report_note: Callable[[str], None]


def evaluate_catalog(
    store: GraphStore, catalog_name: str, model_name: str | None, holdout_file: HoldoutFile | None, k: int
) -> list[EvaluationRow]:
    """Return one row per live version, followed by the baseline rows.

    Args:
        store: The database.
        catalog_name: The catalog.
        model_name: Restricts the report to one model.
        holdout_file: Held-out data to evaluate the live weights on. If None, the report has the stored metrics,
            which each version reached on its own split before it was refitted on all data.
        k: The ranking cutoff.

    Raises:
        InvalidInput: The file is unusable, or `k` differs from the training cutoff without a file.
    """
    if holdout_file is None and k != _TRAINING_K:
        raise InvalidInput(
            f"Stored metrics use k = {_TRAINING_K}, got {k}. Pass a file with --test for another k."
        )
    context = ServingContext(store)
    catalog = context.get_catalog(catalog_name)
    if holdout_file is None:
        return _get_stored_metrics(catalog, model_name)
    return _evaluate_file(context, catalog, model_name, holdout_file, k)


def _get_stored_metrics(catalog: Catalog, model_name: str | None) -> list[EvaluationRow]:
    version_rows = []
    baseline_rows = []
    for version in select_versions(catalog, "recommend", model_name):
        task_type = version.task_type
        version_rows.append(
            EvaluationRow(version.name, version.version, task_type, _TRAINING_K, version.metrics)
        )
        baseline_row = EvaluationRow(_BASELINE_NAME, None, task_type, _TRAINING_K, version.baseline_metrics)
        if version.baseline_metrics and baseline_row not in baseline_rows:
            baseline_rows.append(baseline_row)
    return version_rows + baseline_rows


def _evaluate_file(
    context: ServingContext, catalog: Catalog, model_name: str | None, holdout_file: HoldoutFile, k: int
) -> list[EvaluationRow]:
    task_type, table = _read_holdout_file(catalog, holdout_file)
    rows = []
    for version in select_versions(
        catalog, "entities" if task_type == "triples" else "recommend", model_name
    ):
        result = EVALUATORS[task_type](context, catalog, version, table, k)
        rows.append(EvaluationRow(version.name, version.version, task_type, k, result.metrics))
    return [*rows, EvaluationRow(_BASELINE_NAME, None, task_type, k, result.evaluate_baseline())]


def _list_candidate_task_types(catalog: Catalog, path: Path) -> list[str]:
    if path.is_dir() or "behavio" in path.name.lower():
        return ["impressions"]
    task_types = ["citations", "interactions"] if catalog.has_papers else ["interactions"]
    if any("entities" in version.capabilities for version in catalog.versions.values()):
        task_types.append("triples")
    return task_types


def _read_holdout_file(catalog: Catalog, holdout_file: HoldoutFile) -> tuple[str, pl.DataFrame]:
    """Return the first of the catalog's task types that the file parses as, and the parsed table."""
    path = holdout_file.path
    task_types = _list_candidate_task_types(catalog, path)
    error_messages = []
    for task_type in task_types:
        data_kind = "mind" if task_type == "impressions" else task_type
        # Rows that were invalid for an earlier task type must not be reported.
        rejects = None if holdout_file.options.rejects is None else RejectLog()
        options = replace(
            holdout_file.options, zone=holdout_file.time_zone or catalog.time_zone, rejects=rejects
        )
        try:
            tables = readers.read(data_kind, [path], options)
        except InvalidInput as error:
            error_messages.append(f"As {task_type}: {error}" if len(task_types) > 1 else str(error))
            continue
        table = getattr(tables, task_type)
        if table is not None and len(table):
            for note in tables.notes:
                holdout_file.report_note(note)
            for file_name, rows in rejects.rows_by_source.items() if rejects else ():
                holdout_file.report_note(f"{file_name}: {rows.errors.row_count:,} bad row(s) are skipped.")
            return task_type, table
    raise InvalidInput(" ".join(error_messages) or f"{path} contains no test rows.")
