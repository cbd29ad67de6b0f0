"""The commands `export-vectors`, `import-vectors` and `write-back`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edgewise.cli import output
from edgewise.cli.connections import open_store
from edgewise.cli.options import CatalogArgument, KOption, ModelOption

NodeKindOption = Annotated[
    Literal["items", "users", "entities"], typer.Option("--of", help="The kind of node whose vectors to use.")
]


def export_vectors(
    catalog_name: CatalogArgument,
    output_path: Annotated[Path, typer.Argument(metavar="output", help="A .parquet file.")],
    model_name: ModelOption = None,
    node_kind: NodeKindOption = "items",
) -> None:
    """Write a model's vectors to Parquet, with the columns id and vector."""
    from edgewise.services import vector_export

    with open_store() as store:
        vectors = vector_export.export_vectors(store, catalog_name, model_name, node_kind, output_path)
    print(f"Wrote {vectors.model_name}'s vectors of {len(vectors.table):,} {node_kind} to {output_path}")


def import_vectors(
    catalog_name: CatalogArgument,
    model_name: Annotated[str, typer.Argument(metavar="model", help="The name to serve the vectors under.")],
    items_path: Annotated[
        Path, typer.Argument(metavar="items", help="Parquet with the columns id and vector.")
    ],
    users_path: Annotated[
        Path | None, typer.Option("--users", help="The user vectors. Default: the mean of each history.")
    ] = None,
) -> None:
    """Publish externally computed vectors as a model."""
    from edgewise.services import vector_import

    with open_store() as store:
        result = vector_import.import_vectors(store, catalog_name, model_name, items_path, users_path)
    for node_kind, ids in result.unmatched_ids.items():
        _print_skipped_ids(ids, f"are not among the {node_kind} of {catalog_name}")
    for node_kind, ids in result.zero_vector_ids.items():
        _print_skipped_ids(ids, f"of {node_kind} have a zero vector, which is skipped")
    print(f"{model_name}: version {result.version} is live")


def write_back(
    catalog_name: CatalogArgument,
    content: Annotated[
        Literal["vectors", "recommendations", "similar"], typer.Argument(help="What to write.")
    ],
    connection: Annotated[str, typer.Option("--to-neo4j", help="The connection to the external graph.")],
    label: Annotated[str, typer.Option(help="The label of its nodes: for recommendations, of the users.")],
    key: Annotated[str, typer.Option(help="Their property that contains the id.")] = "id",
    vector_property: Annotated[
        str, typer.Option("--property", help="The property for vectors.")
    ] = "edgewise_vector",
    node_kind: NodeKindOption = "items",
    item_label: Annotated[str | None, typer.Option(help="The label of the recommended nodes.")] = None,
    item_key: Annotated[
        str | None, typer.Option(help="Their id property. Default: the value of --key.")
    ] = None,
    relationship_type: Annotated[
        str | None, typer.Option("--type", help="The relationship type. Default: RECOMMENDED or SIMILAR_TO.")
    ] = None,
    model_name: ModelOption = None,
    k: KOption = 10,
) -> None:
    """Write results onto the nodes of an external graph, replacing the previous ones."""
    from edgewise.config.settings import load_settings
    from edgewise.services import write_back as write_back_service

    request = write_back_service.WriteBackRequest(
        catalog_name=catalog_name,
        content=content,
        connection=connection,
        label=label,
        key=key,
        item_label=item_label,
        item_key=item_key,
        vector_property=vector_property,
        node_kind=node_kind,
        relationship_type=relationship_type,
        model_name=model_name,
        k=k,
    )
    with open_store() as store:
        result = write_back_service.write_back(store, load_settings(), request)
    for selector, ids in result.unmatched.items():
        _print_skipped_ids(ids, f"match no node by {selector}")
    unit = "vectors" if content == "vectors" else "relationships"
    print(f"Wrote {result.written:,} {unit} to {connection}.")


def _print_skipped_ids(ids: list[str], description: str) -> None:
    from edgewise.readers.messages import format_names

    if ids:
        output.print_note(f"{len(ids):,} id(s) {description}: {format_names(ids)}.")
