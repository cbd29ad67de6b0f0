"""Reads knowledge-graph triples: a head entity, a relation and a tail entity, each with an optional name."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.datasets import knowledge
from edgewise.readers.formats import dispatch, headerless, rdf
from edgewise.readers.formats.detection import RDF_FORMATS, FileFormat, detect_format
from edgewise.readers.formats.query_rows import DataSource
from edgewise.readers.formats.raw_table import to_source_table
from edgewise.readers.messages import format_names
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ColumnSchema, build_id_synonyms
from edgewise.readers.source_table import SourceTable, collect_notes
from edgewise.readers.tables import ParsedTables

_TRIPLE_FIELDS = ("head", "relation", "tail")
SCHEMA = ColumnSchema(
    {
        "head": f"{build_id_synonyms('head subject source start from')} headentity entity1 node1 src h s",
        "relation": f"{build_id_synonyms('relation predicate property')} "
        "relationship relationtype rel type label r p",
        "tail": f"{build_id_synonyms('tail object target end to')} tailentity entity2 node2 dst t o",
        "head_name": "headname headlabel subjectname subjectlabel sourcename",
        "relation_name": "relationname relationlabel predicatename predicatelabel propertylabel",
        "tail_name": "tailname taillabel objectname objectlabel targetname",
    },
    required_fields=_TRIPLE_FIELDS,
)


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read the distinct triples of all sources, and the entities and relations that they name."""
    tables = [_read_table(source, options) for source in sources]
    rows = pl.concat(knowledge.parse_table(table, SCHEMA) for table in tables)
    entity_names = [knowledge.select_names(rows, field, f"{field}_name") for field in ("head", "tail")]
    return ParsedTables(
        triples=rows.select(_TRIPLE_FIELDS).unique(maintain_order=True),
        entities=knowledge.merge_entities(entity_names),
        relations=knowledge.merge_relations([knowledge.select_names(rows, "relation", "relation_name")]),
        notes=collect_notes(tables),
    )


def _read_table(source: DataSource, options: Options) -> SourceTable:
    if not isinstance(source, Path):
        return dispatch.read_table(source, SCHEMA, options)
    file_format = detect_format(source, options.encoding)
    if file_format in RDF_FORMATS:
        return rdf.read_table(source, file_format, options)
    if file_format is not FileFormat.DELIMITED:
        return dispatch.read_table(source, SCHEMA, options)
    raw_table = headerless.read_raw_table(source, SCHEMA, _TRIPLE_FIELDS, options, separators="\t,;| ")
    table = to_source_table(raw_table)
    if not raw_table.has_header_row and table.cells.height:
        if _has_relation_last(table.cells):
            raise InvalidInput(
                f"{source} has no header, and its third column looks like the relation; "
                "add a header that names the columns head, tail and relation in their order."
            )
        table.add_note(
            f"found no header, so read {format_names(table.cells.row(0))} as head, relation and tail"
        )
    return table


def _has_relation_last(cells: pl.DataFrame) -> bool:
    """Return whether the third column has fewer distinct values and fewer head entities than the second."""
    heads, second_values, third_values = (column.drop_nulls().unique() for column in cells)
    if len(second_values) <= len(third_values):
        return False
    return second_values.is_in(heads.implode()).sum() > third_values.is_in(heads.implode()).sum()
