"""Recognizes the export format of a source of papers, and reads it with the matching reader or layout."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from edgewise.errors import InvalidInput
from edgewise.readers.bibliography import bibtex, layouts, openalex, ris, scopus, tagged_text
from edgewise.readers.bibliography.paper_records import build_paper_table
from edgewise.readers.formats import delimited, dispatch, json_records, query_rows, workbooks
from edgewise.readers.formats.detection import FileFormat, detect_format
from edgewise.readers.formats.json_records import RecordBatch
from edgewise.readers.formats.raw_table import RawTable, to_source_table
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ColumnSchema, normalize_name
from edgewise.readers.source_table import SourceTable

#: Columns that mark the header of an export whose other columns are not synonyms of paper fields.
_HEADER_SYNONYMS = {name: name for name in ("pt", "au", "ti", "ut", "displayname")}
#: The number of leading JSON records by which an export is recognized.
_SAMPLE_RECORD_COUNT = 20


def read_table(path: Path, schema: ColumnSchema, options: Options) -> SourceTable:
    """Read a file of papers. A file that is not a known export is returned as a generic table."""
    header_schema = replace(schema, synonyms={**schema.synonyms, **_HEADER_SYNONYMS})
    match detect_format(path, options.encoding):
        case FileFormat.BIBTEX:
            return bibtex.read_table(path, options.encoding)
        case FileFormat.RIS:
            return ris.read_table(path, options.encoding)
        case FileFormat.MEDLINE:
            return tagged_text.read_table(path, tagged_text.MEDLINE, options.encoding)
        case FileFormat.WEB_OF_SCIENCE:
            return tagged_text.read_table(path, tagged_text.WEB_OF_SCIENCE, options.encoding)
        case FileFormat.JSON:
            (batch,) = json_records.read_record_batches(path, options, single_chunk=True)
            return _convert_json_export(path, batch) or json_records.to_source_table(path, batch)
        case FileFormat.WORKBOOK:
            return _convert_raw_table(workbooks.read_raw_table(path, header_schema, options), schema)
        case FileFormat.DELIMITED:
            return _convert_raw_table(delimited.read_raw_table(path, header_schema, options), schema)
        case _:
            return _convert_parquet_table(path, dispatch.read_table(path, schema, options))


def _convert_raw_table(raw_table: RawTable, schema: ColumnSchema) -> SourceTable:
    # A --map that names a column of the file describes the file itself, instead of the converted export.
    mapped_names = {normalize_name(name) for mapping in raw_table.options.columns for name in mapping}
    mapped_columns = mapped_names.intersection(map(normalize_name, raw_table.header))
    if scopus.is_export(raw_table.header):
        return scopus.convert_export(raw_table)
    table = to_source_table(raw_table)
    if mapped_columns - {"", *schema.fields}:
        return table
    for layout in layouts.TABLE_LAYOUTS:
        if layout.matches_header(raw_table.header) and _has_expected_ids(table, layout):
            return layout.convert_table(table)
    return table


def _has_expected_ids(table: SourceTable, layout: layouts.ExportLayout) -> bool:
    """Return False for a table that has OpenAlex's column names, but ids of its own that must be kept."""
    if layout is not layouts.OPENALEX_CSV or "id" not in table.cells:
        return True
    return table.cells["id"].str.contains(r"(?i)(^|openalex\.org/)W\d+$").all()


def _convert_parquet_table(path: Path, table: SourceTable) -> SourceTable:
    def build_batch(row_count: int) -> RecordBatch:
        records = map(query_rows.to_json_value, table.cells.head(row_count).iter_rows(named=True))
        return RecordBatch(list(enumerate(records, 1)), table.position_unit)

    has_openalex_id = "id" in table.cells and "openalex.org/" in str(table.cells["id"].first())
    if has_openalex_id and openalex.is_export(build_batch(1)):
        return openalex.convert_export(path, build_batch(table.cells.height))
    return table


def _convert_json_export(path: Path, batch: RecordBatch) -> SourceTable | None:
    if openalex.is_export(batch):
        return openalex.convert_export(path, batch)
    sample_records = [record for _, record in batch.records[:_SAMPLE_RECORD_COUNT]]
    json_paths = {json_path for record in sample_records for json_path, _ in _iter_json_values(record)}
    if "authorfamily" in json_paths or "messageitemsdoi" in json_paths:
        raise InvalidInput(
            f"{path}: CSL JSON and Crossref JSON are not supported; export the records as RIS or BibTeX."
        )
    layout = layouts.SEMANTIC_SCHOLAR
    if not layout.matches_header(json_paths.union(*sample_records)):
        return None
    records = [
        layout.to_paper_record(position, _flatten_record(record)) for position, record in batch.records
    ]
    return build_paper_table(path, records, batch.position_unit, batch.notes)


def _flatten_record(record: dict[str, Any]) -> dict[str, str]:
    """Return the values of each normalized JSON path, one per line."""
    values_by_path = defaultdict(list)
    for json_path, value in _iter_json_values(record):
        values_by_path[json_path].append(value)
    return {json_path: "\n".join(values) for json_path, values in values_by_path.items()}


def _iter_json_values(value: Any, json_path: str = "") -> Iterator[tuple[str, str]]:
    """Yield each non-null scalar with the concatenation of the normalized keys that lead to it."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _iter_json_values(child, json_path + normalize_name(key))
    elif isinstance(value, list):
        for element in value:
            yield from _iter_json_values(element, json_path)
    elif value is not None:
        yield json_path, str(value)
