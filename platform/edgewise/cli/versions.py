"""The commands `versions`, `promote`, `rollback`, `withdraw` and `prune`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from edgewise.cli import output
from edgewise.cli.connections import connect_api
from edgewise.cli.options import CatalogArgument, JsonOption
from edgewise.cli.training import format_primary_metric

ModelArgument = Annotated[str, typer.Argument(metavar="model", help="The model's name.")]
OptionalModelArgument = Annotated[str | None, typer.Argument(metavar="model", help="Default: all models.")]
ExpectedVersionOption = Annotated[
    int | None, typer.Option("--expected-version", help="Fail unless this version is live.")
]


def list_versions(
    catalog_name: CatalogArgument, model_name: OptionalModelArgument = None, as_json: JsonOption = False
) -> None:
    """List versions, with their metrics, settings and data size."""
    response = connect_api().send_catalog_request(catalog_name, "GET", "/versions", model=model_name)
    if as_json:
        output.print_json(response)
    else:
        _print_versions(response["versions"])


def promote_version(
    catalog_name: CatalogArgument,
    model_name: ModelArgument,
    version: int,
    expected_version: ExpectedVersionOption = None,
) -> None:
    """Make a kept or held version live."""
    _post_action(
        catalog_name, "promote", model=model_name, version=version, expected_version=expected_version
    )


def roll_back_version(
    catalog_name: CatalogArgument, model_name: ModelArgument, expected_version: ExpectedVersionOption = None
) -> None:
    """Return to the version that was serving before the live one."""
    _post_action(catalog_name, "rollback", model=model_name, expected_version=expected_version)


def withdraw_model(
    catalog_name: CatalogArgument, model_name: ModelArgument, expected_version: ExpectedVersionOption = None
) -> None:
    """Stop serving and retraining a model. Its versions are kept."""
    _post_action(catalog_name, "withdraw", model=model_name, expected_version=expected_version)


def prune_versions(catalog_name: CatalogArgument, model_name: OptionalModelArgument = None) -> None:
    """Delete the vectors, index and weights of every version that is not live."""
    _post_action(catalog_name, "prune", model=model_name)


def _post_action(catalog_name: str, action: str, **body: Any) -> None:
    response = connect_api().send_catalog_request(catalog_name, "POST", f"/versions/{action}", body)
    _print_versions(response["versions"])


def _print_versions(versions: Sequence[Mapping[str, Any]]) -> None:
    columns = ["model", "version", "state", "trained", "quality", "data", "settings"]
    output.print_table(columns, map(_format_version_row, versions))
    for version in versions:
        if version["state"] == "held":
            output.print_note(
                f"{version['model']} {version['version']} is held back, as {version['reason']}."
            )


def _format_version_row(version: Mapping[str, Any]) -> list[object]:
    return [
        version["model"],
        version["version"],
        version["state"] + (" (rollback target)" if version["rollback_target"] else ""),
        version["created_at"][:16],
        format_primary_metric(version),
        output.format_counts(version["sizes"]),
        " ".join(f"{name}={value}" for name, value in version["asked"].items()),
    ]
