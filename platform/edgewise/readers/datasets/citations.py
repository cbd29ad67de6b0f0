"""Reads citation lists of any size. Each row has a citing and a cited paper, by id or alias."""

from collections.abc import Mapping, Sequence
from functools import partial

import polars as pl

from edgewise.readers.chunked_table import ChunkedTable
from edgewise.readers.formats import dispatch
from edgewise.readers.formats.query_rows import DataSource
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import ColumnSchema, build_id_synonyms
from edgewise.readers.source_table import SourceTable
from edgewise.readers.spool import FrameSpool
from edgewise.readers.tables import ParsedTables

SCHEMA = ColumnSchema(
    {
        "source": f"{build_id_synonyms('source citing citingpaper from fromnode')} citingdoi src paperid paper",
        "target": f"{build_id_synonyms('target cited citedpaper to tonode reference')} citeddoi dst cites",
    },
    required_fields=("source", "target"),
)


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read the citations of all sources, chunk by chunk."""
    citation_chunks = FrameSpool()
    notes = []
    for source in sources:
        table = ChunkedTable(dispatch.read_chunks(source, SCHEMA, options), SCHEMA)
        table.header.note_ignored_columns(table.field_columns.values())
        for citations in table.convert_chunks(partial(_parse_citations, field_columns=table.field_columns)):
            citation_chunks.append(citations.drop("row"))
        notes += table.header.notes
    return ParsedTables(citation_chunks=citation_chunks, items_are_papers=True, notes=tuple(notes))


def _parse_citations(table: SourceTable, field_columns: Mapping[str, str]) -> pl.DataFrame:
    return pl.DataFrame({field: values.parse_ids(table, column) for field, column in field_columns.items()})
