"""The commands `train`, `job`, `jobs`, `cancel` and `evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from edgewise.cli import output
from edgewise.cli.connections import connect_api, open_store
from edgewise.cli.options import (
    CatalogArgument,
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    JsonOption,
    KOption,
    MappingOption,
    SheetOption,
    parse_assignments,
    parse_mappings,
)
from edgewise.errors import InvalidInput, JobFailed

_RANKING_METRIC_LABELS = {
    "ndcg": "NDCG@{k}",
    "precision": "precision@{k}",
    "recall": "recall@{k}",
    "f1": "F1@{k}",
    "map": "MAP@{k}",
    "mrr": "MRR@{k}",
    "auc_roc": "AUC-ROC",
    "auc_pr": "AUC-PR",
    "coverage": "coverage",
    "diversity": "diversity",
}
#: The label of each metric, by task type. The first metric is the one that `train` prints.
_METRIC_LABELS = {
    "interactions": _RANKING_METRIC_LABELS,
    "citations": _RANKING_METRIC_LABELS,
    "impressions": {
        "auc": "AUC",
        "mrr": "MRR",
        "ndcg5": "nDCG@5",
        "ndcg10": "nDCG@10",
        "ilad": "ILAD",
        "ilmd": "ILMD",
    },
    "triples": {"mrr": "MRR", "hits1": "Hits@1", "hits3": "Hits@3", "hits10": "Hits@10"},
}

JobArgument = Annotated[str, typer.Argument(metavar="id", help="A job id from `train --detach` or `jobs`.")]


def train_models(
    catalog_name: CatalogArgument,
    model_name: Annotated[
        str | None, typer.Argument(metavar="model", help="Default: every model that applies to the data.")
    ] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", help="NAME=VALUE, such as preset=paper.")
    ] = None,
    detach: Annotated[bool, typer.Option(help="Print the job's id and return.")] = False,
) -> None:
    """Train on a worker. Each model goes live as it finishes."""
    body = {"model": model_name, "settings": parse_assignments(assignments)}
    job = connect_api().send_catalog_request(catalog_name, "POST", "/jobs", body)
    if detach:
        print(job["id"])
    else:
        follow_job(job["id"])


def follow_job(job_id: JobArgument) -> None:
    """Show a job's progress until it finishes."""
    from edgewise.client.progress import show_progress

    printed_count = 0
    try:
        with show_progress() as report_progress:
            for job in connect_api().poll_job(job_id):
                metrics = "".join(f"  {name} {value:.4g}" for name, value in job.get("figures", {}).items())
                report_progress(job["stage"] + metrics, job["progress"])
                # Failures, and the skipping of a named model, are reported in the job's error instead.
                for result in job["results"][printed_count:]:
                    if "version" in result or (result["state"] == "skipped" and not job.get("model")):
                        print(_format_model_result(result), flush=True)
                printed_count = len(job["results"])
    except KeyboardInterrupt:
        output.print_note(f"The job is still running. Follow it with `edgewise job {job_id}`.")
        raise
    if job["state"] == "failed":
        raise JobFailed(f"The job failed. {job['error']}")
    if job["state"] != "succeeded":
        raise JobFailed("The job was cancelled.")


def _format_model_result(result: Mapping[str, Any]) -> str:
    match result["state"]:
        case "skipped":
            outcome = f"skipped, as {result['reason']}"
        case "held":
            outcome = f"version {result['version']} is held back, as {result['reason']}"
        case _:
            outcome = f"version {result['version']} is live ({format_primary_metric(result)})"
    return f"{result['model']}: {outcome}"


def format_primary_metric(version: Mapping[str, Any]) -> str:
    """Return the primary metric of a version or a job result from the API, with the popularity baseline."""
    metric_name, label = next(iter(_METRIC_LABELS[version["judged_on"]].items()))
    if metric_name not in version["metrics"]:
        return "too few edges for a holdout"
    value = version["metrics"][metric_name]
    baseline_value = version["baseline"][metric_name]
    return f"held-out {label.format(k=10)} {value:.3f}, popularity {baseline_value:.3f}"


def list_jobs(
    catalog_name: Annotated[
        str | None, typer.Argument(metavar="catalog", help="Default: all catalogs.")
    ] = None,
    state: Annotated[
        str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    k: KOption = 20,
    as_json: JsonOption = False,
) -> None:
    """List the latest jobs."""
    response = connect_api().send_request("GET", "/v1/jobs", catalog=catalog_name, state=state, k=k)
    if as_json:
        output.print_json(response)
        return
    fields = ["id", "catalog", "kind", "model", "trigger", "state"]
    rows = (
        [*map(job.get, fields), f"{job['progress']:.0%}", job["created_at"][:16], job.get("error")]
        for job in response["jobs"]
    )
    output.print_table([*fields, "done", "created", "error"], rows)


def cancel_job(job_id: JobArgument) -> None:
    """Cancel a training job. The versions that it has already published stay live."""
    from edgewise.client.transport import encode_path_segment

    job = connect_api().send_request("DELETE", f"/v1/jobs/{encode_path_segment(job_id)}")
    print(f"The job {job['id']} is cancelled.")


def evaluate_models(
    catalog_name: CatalogArgument,
    test_path: Annotated[
        Path | None,
        typer.Option("--test", help="Held-out interactions, citations, triples or behaviors.tsv."),
    ] = None,
    model_name: Annotated[str | None, typer.Option("--model", help="Only this model.")] = None,
    k: KOption = 10,
    as_json: JsonOption = False,
    time_zone: Annotated[
        str | None, typer.Option(help="The time zone of the file's timestamps. Default: the catalog's.")
    ] = None,
    mappings: MappingOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    date_order: DateOrderOption = None,
    decimal: DecimalOption = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Evaluate on the valid rows of the file.")
    ] = False,
) -> None:
    """Show the metrics of the live models and of the popularity baseline."""
    from edgewise.readers.options import Options
    from edgewise.services.evaluation.report import HoldoutFile, evaluate_catalog

    options = Options.from_arguments(
        "UTC",
        skip_bad_rows,
        columns=parse_mappings(mappings),
        sheet=sheet,
        encoding=encoding,
        date_order=date_order,
        decimal=decimal,
    )
    if test_path is None and (time_zone or options.command_line_arguments):
        raise InvalidInput(f"{(options.command_line_arguments or ['--time-zone'])[0]} requires --test FILE.")
    holdout_file = HoldoutFile(test_path, options, time_zone, output.print_note) if test_path else None
    with open_store() as store:
        rows = evaluate_catalog(store, catalog_name, model_name, holdout_file, k)
    if as_json:
        output.print_json([row.to_dict() for row in rows])
        return
    for task_type, labels in _METRIC_LABELS.items():
        table_rows = [
            [row.model_name, *(_format_metric(row.metrics, name) for name in labels)]
            for row in rows
            if row.task_type == task_type
        ]
        if table_rows:
            output.print_table(
                [f"On {task_type}", *(label.format(k=k) for label in labels.values())], table_rows
            )
    output.print_note("± is the half-width of a 95% confidence interval.")


def _format_metric(metrics: Mapping[str, float], name: str) -> str | None:
    if name not in metrics:
        return None
    half_width = metrics.get(f"{name}_margin")
    return f"{metrics[name]:.3f}" + ("" if half_width is None else f" ±{half_width:.3f}")
