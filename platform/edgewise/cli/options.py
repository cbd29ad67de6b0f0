"""Arguments and options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edgewise.errors import InvalidInput
from edgewise.schemas.limits import MAX_K

CatalogArgument = Annotated[str, typer.Argument(metavar="catalog", help="The catalog's name.")]
ModelOption = Annotated[
    str | None, typer.Option("--model", help="A trained model. Default: the best one for this request.")
]
KOption = Annotated[int, typer.Option("-k", min=1, max=MAX_K, help="The number of results.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
OutputOption = Annotated[
    Path | None, typer.Option("--output", help="Write a .csv, .tsv, .jsonl or .parquet file.")
]
LanguageOption = Annotated[
    str | None, typer.Option("--language", help="The catalog's language, such as da. Default: detected.")
]
TimeZoneOption = Annotated[
    str | None, typer.Option("--time-zone", help="The catalog's time zone, for timestamps without one.")
]
MappingOption = Annotated[
    list[str] | None,
    typer.Option("--map", help="FIELD=COLUMN, such as user=Buyer. FIELD= leaves the field unmapped."),
]
SheetOption = Annotated[str | None, typer.Option("--sheet", help="A workbook's sheet, by name or number.")]
EncodingOption = Annotated[
    str, typer.Option("--encoding", help="The encoding of text files, such as cp1252 or utf-16.")
]
DateOrderOption = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    typer.Option("--date-order", help="How to parse dates such as 01/02/2024."),
]
DecimalOption = Annotated[
    Literal["point", "comma"] | None,
    typer.Option("--decimal", help="The decimal separator in 1,234 and 1.234."),
]


def parse_mappings(mappings: list[str] | None) -> list[tuple[str, str]]:
    """Parse the `FIELD=COLUMN` values of `--map` into pairs."""
    pairs = []
    for mapping in mappings or ():
        field, separator, column = mapping.partition("=")
        if not separator:
            raise InvalidInput(f"Invalid --map {mapping!r}: expected FIELD=COLUMN, such as user=Buyer.")
        pairs.append((field.strip(), column.strip()))
    return pairs


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """Parse `NAME=VALUE` strings. A value is JSON if it parses as JSON, and a string otherwise."""
    values = {}
    for assignment in assignments or ():
        name, separator, text = assignment.partition("=")
        if not separator:
            raise InvalidInput(f"Invalid assignment {assignment!r}: expected NAME=VALUE.")
        try:
            # `parse_constant` keeps NaN and Infinity as strings.
            values[name] = json.loads(text.lower() if text in ("True", "False") else text, parse_constant=str)
        except ValueError:
            values[name] = text
    return values
