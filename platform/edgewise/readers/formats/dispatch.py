"""Selects the format reader for a tabular source by its type and file format."""

from collections.abc import Iterator

from edgewise.errors import InvalidInput
from edgewise.readers.formats import delimited, json_records, parquet, query_rows, workbooks
from edgewise.readers.formats.detection import BIBLIOGRAPHY_FORMATS, RDF_FORMATS, FileFormat, detect_format
from edgewise.readers.formats.query_rows import DataSource, QueryRows
from edgewise.readers.formats.raw_table import to_source_table
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ColumnSchema
from edgewise.readers.source_table import SourceTable


def read_table(source: DataSource, schema: ColumnSchema, options: Options) -> SourceTable:
    """Read an entire source as one table."""
    (table,) = read_chunks(source, schema, options, single_chunk=True)
    return table


def read_chunks(
    source: DataSource, schema: ColumnSchema, options: Options, *, single_chunk: bool = False
) -> Iterator[SourceTable]:
    """Return a source as one or more chunks. The chunks of a JSON file or query may have different columns.

    Args:
        source: A file or query result.
        schema: The fields by which a header row or worksheet is recognized.
        options: The options of the load.
        single_chunk: Whether to return all rows as one chunk.
    """
    if isinstance(source, QueryRows):
        return query_rows.read_chunks(source, options, single_chunk=single_chunk)
    file_format = detect_format(source, options.encoding)
    if file_format is FileFormat.PARQUET:
        return parquet.read_chunks(source, options, single_chunk=single_chunk)
    if file_format is FileFormat.JSON:
        return json_records.read_chunks(source, options, single_chunk=single_chunk)
    if file_format is FileFormat.WORKBOOK:
        return iter([to_source_table(workbooks.read_raw_table(source, schema, options))])
    if file_format in BIBLIOGRAPHY_FORMATS:
        raise InvalidInput(
            f"{source} is a bibliography in the {file_format} format; load it as the kind papers."
        )
    if file_format in RDF_FORMATS:
        raise InvalidInput(f"{source} is RDF in the {file_format} format; load it as the kind triples.")
    if single_chunk:
        return iter([delimited.read_table(source, schema, options)])
    return delimited.read_chunks(source, schema, options)
