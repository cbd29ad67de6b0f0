"""The commands `recommend`, `similar`, `together`, `search`, `suggest` and `keyphrases`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgewise.cli import output
from edgewise.cli.connections import connect_api, open_store
from edgewise.cli.options import CatalogArgument, JsonOption, KOption, ModelOption, OutputOption
from edgewise.errors import InvalidInput

if TYPE_CHECKING:
    import polars as pl

type JsonObject = dict[str, Any]

TitleOption = Annotated[str, typer.Option("--title", help="The title of a text that is not in the catalog.")]
TextOption = Annotated[str, typer.Option("--text", "--abstract", help="Its text or abstract.")]
ItemOption = Annotated[str | None, typer.Option("--item", help="The item's id, or an alias.")]
FilterOption = Annotated[
    str | None, typer.Option("--filter", help="Such as 'category = Drama and year >= 1990'.")
]
BoostOption = Annotated[
    list[str] | None, typer.Option("--boost", help="FILTER:FACTOR, such as 'category = Drama:2'.")
]
CapOption = Annotated[
    list[str] | None, typer.Option("--cap", help="FIELD:COUNT, the maximum number of items per field value.")
]
ExcludeOption = Annotated[list[str] | None, typer.Option("--exclude", help="An item to exclude.")]
DiversityOption = Annotated[
    float | None, typer.Option("--diversity", help="The weight of diversity, from 0 to 1.")
]
ExplainOption = Annotated[bool, typer.Option("--explain", help="Include explanations.")]


def recommend_items(
    catalog_name: CatalogArgument,
    user_id: Annotated[str | None, typer.Option("--user", help="The user's id.")] = None,
    history: Annotated[list[str] | None, typer.Option(help="An item of this session, oldest first.")] = None,
    all_users: Annotated[bool, typer.Option("--all", help="Recommend for every user.")] = False,
    model_name: ModelOption = None,
    k: KOption = 10,
    filter_expression: FilterOption = None,
    excluded_ids: ExcludeOption = None,
    boosts: BoostOption = None,
    caps: CapOption = None,
    diversity: DiversityOption = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Also recommend seen items.")] = False,
    explain: ExplainOption = False,
    output_path: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recommend items that a user has not seen."""
    options = _omit_unset(
        exclude=excluded_ids,
        boost=boosts,
        cap=caps,
        diversity=diversity,
        explain=explain,
        history=history,
        include_seen=include_seen,
    )
    _validate_mode("--user", user_id is not None or bool(history), all_users, options)
    _validate_output_path(output_path)
    if all_users:
        from edgewise.serving.batch import recommend_for_all_users
        from edgewise.serving.context import ServingContext

        with open_store() as store:
            table = recommend_for_all_users(
                ServingContext(store), catalog_name, k, model_name, filter_expression or ""
            )
        _export_table(table, output_path, as_json)
        return
    response = connect_api().send_catalog_request(
        catalog_name,
        "GET",
        "/recommendations",
        user=user_id,
        model=model_name,
        k=k,
        filter=filter_expression,
        **options,
    )
    if output_path is None:
        _print_items(response, as_json)
    else:
        _export_items(response, user_id, ("user", "item"), output_path)


def find_similar_items(
    catalog_name: CatalogArgument,
    item_id: ItemOption = None,
    all_items: Annotated[bool, typer.Option("--all", help="Find similar items for every item.")] = False,
    model_name: ModelOption = None,
    k: KOption = 10,
    exclude_linked: Annotated[
        bool, typer.Option(help="Exclude papers that it cites or is cited by.")
    ] = False,
    filter_expression: FilterOption = None,
    excluded_ids: ExcludeOption = None,
    boosts: BoostOption = None,
    caps: CapOption = None,
    diversity: DiversityOption = None,
    explain: ExplainOption = False,
    output_path: OutputOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the items that are most similar to an item."""
    options = _omit_unset(
        filter=filter_expression,
        exclude=excluded_ids,
        boost=boosts,
        cap=caps,
        diversity=diversity,
        explain=explain,
    )
    _validate_mode("--item", item_id is not None, all_items, options)
    _validate_output_path(output_path)
    if all_items:
        from edgewise.serving.batch import find_similar_for_all_items
        from edgewise.serving.context import ServingContext

        with open_store() as store:
            table = find_similar_for_all_items(
                ServingContext(store), catalog_name, k, model_name, exclude_linked
            )
        _export_table(table, output_path, as_json)
        return
    response = connect_api().send_catalog_request(
        catalog_name,
        "GET",
        "/similar",
        item=item_id,
        model=model_name,
        k=k,
        exclude_linked=exclude_linked,
        **options,
    )
    if output_path is None:
        _print_items(response, as_json)
    else:
        _export_items(response, item_id, ("item", "similar"), output_path)


def find_cooccurring_items(
    catalog_name: CatalogArgument,
    item_id: Annotated[str, typer.Option("--item", help="The item's id, or an alias.")],
    event_type: Annotated[
        str | None, typer.Option("--type", help="Only events of this type, such as purchase.")
    ] = None,
    k: KOption = 10,
    filter_expression: FilterOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the other items that an item's users interacted with."""
    response = connect_api().send_catalog_request(
        catalog_name, "GET", "/together", item=item_id, type=event_type, k=k, filter=filter_expression
    )
    _print_items(response, as_json)


def search_items(
    catalog_name: CatalogArgument,
    query: list[str],
    k: KOption = 10,
    filter_expression: FilterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Search by words, meaning, author or id."""
    response = connect_api().send_catalog_request(
        catalog_name, "GET", "/search", q=" ".join(query), k=k, filter=filter_expression
    )
    _print_items(response, as_json)


def suggest_citations(
    catalog_name: CatalogArgument,
    title: TitleOption = "",
    text: TextOption = "",
    references: Annotated[
        list[str] | None, typer.Option("--reference", help="A paper that it already cites.")
    ] = None,
    model_name: ModelOption = None,
    k: KOption = 10,
    filter_expression: FilterOption = None,
    explain: ExplainOption = False,
    as_json: JsonOption = False,
) -> None:
    """Suggest papers for a draft to cite."""
    body = _omit_unset(
        title=title,
        text=text,
        references=references,
        model=model_name,
        k=k,
        filter=filter_expression,
        explain=explain,
    )
    _print_items(connect_api().send_catalog_request(catalog_name, "POST", "/suggestions", body), as_json)


def list_keyphrases(
    catalog_name: CatalogArgument,
    item_id: ItemOption = None,
    title: TitleOption = "",
    text: TextOption = "",
    k: KOption = 10,
    as_json: JsonOption = False,
) -> None:
    """List the keyphrases of an item, or of any text."""
    if (item_id is not None) == bool(title or text):
        raise InvalidInput("Pass either --item, or --title and --text.")
    if item_id is None:
        response = connect_api().send_catalog_request(
            catalog_name, "POST", "/keyphrases", {"title": title, "text": text, "k": k}
        )
    else:
        response = connect_api().send_catalog_request(catalog_name, "GET", "/keyphrases", item=item_id, k=k)
    if as_json:
        output.print_json(response)
    else:
        rows = ([phrase["score"], phrase["text"]] for phrase in response["keyphrases"])
        output.print_table(["score", "keyphrase"], rows)


def _omit_unset(**options: Any) -> JsonObject:
    return {name: value for name, value in options.items() if value}


def _validate_mode(id_option: str, has_id: bool, is_batch: bool, single_request_options: JsonObject) -> None:
    if has_id == is_batch:
        raise InvalidInput(f"Pass either {id_option} ID or --all.")
    if is_batch and single_request_options:
        option_name = next(iter(single_request_options)).replace("_", "-")
        raise InvalidInput(f"--{option_name} cannot be combined with --all.")


def _validate_output_path(output_path: Path | None) -> None:
    if output_path is not None:
        from edgewise.data import table_export

        table_export.validate_output_path(output_path)


def _get_first_reason(item: JsonObject) -> str | None:
    return next((reason["text"] for reason in item.get("reasons", ())), None)


def _print_items(response: JsonObject, as_json: bool) -> None:
    if as_json:
        output.print_json(response)
        return
    columns = ["id", "score", "title"]
    if any("reasons" in item for item in response["items"]):
        columns.append("why")
    output.print_records(columns, (item | {"why": _get_first_reason(item)} for item in response["items"]))
    _print_model_note(response)


def _print_model_note(response: JsonObject) -> None:
    if response.get("note"):
        fallback_note = " These are popular items, as a fallback." if response.get("fallback") else ""
        output.print_note(response["note"] + fallback_note)
    elif response["model"]:
        output.print_note(f"Model: {response['model']}, version {response['version']}")


def _export_items(
    response: JsonObject, query_id: str | None, id_columns: tuple[str, str], output_path: Path
) -> None:
    """Write one response in the format of a batch export. `id_columns` names the query and result columns."""
    import polars as pl

    query_column, result_column = id_columns
    rows = [
        (query_id, rank, item["id"], item["score"], item["title"], _get_first_reason(item))
        for rank, item in enumerate(response["items"], 1)
    ]
    schema = {query_column: str, "rank": int, result_column: str, "score": float, "title": str, "why": str}
    table = pl.DataFrame(rows, schema, orient="row")
    if not table["why"].count():
        table = table.drop("why")
    _export_table(table, output_path, as_json=False)
    _print_model_note(response)


def _export_table(table: pl.DataFrame, output_path: Path | None, as_json: bool) -> None:
    """Write `table` to `output_path`, or else to standard output as JSON or CSV."""
    from edgewise.data import table_export

    if output_path is not None:
        table_export.write_table(table, output_path)
        output.print_note(f"Wrote {len(table):,} rows to {output_path}")
    elif as_json:
        print(table.write_json())
    else:
        table_export.write_csv(table, sys.stdout)
