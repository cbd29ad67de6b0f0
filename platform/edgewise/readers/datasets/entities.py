"""Reads the names of knowledge-graph entities from tables, and their vectors from `.vec` files."""

from collections.abc import Sequence
from pathlib import Path

from edgewise.readers.datasets import knowledge
from edgewise.readers.formats import dispatch, files
from edgewise.readers.formats.query_rows import DataSource
from edgewise.readers.formats.text_vectors import read_text_vectors
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ColumnSchema
from edgewise.readers.source_table import collect_notes
from edgewise.readers.tables import ParsedTables

SCHEMA = ColumnSchema(
    {"id": "id entityid entity wikidataid qid", "name": "name entityname label entitylabel title"},
    required_fields=("id", "name"),
)


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read names and vectors, and merge them by entity id."""
    vector_paths = [
        source
        for source in sources
        if isinstance(source, Path) and files.get_suffix(source) in files.VECTOR_SUFFIXES
    ]
    tables = [
        dispatch.read_table(source, SCHEMA, options) for source in sources if source not in vector_paths
    ]
    name_frames = [knowledge.parse_table(table, SCHEMA) for table in tables]
    vector_frames = read_text_vectors(vector_paths, options)
    return ParsedTables(
        entities=knowledge.merge_entities(name_frames + vector_frames), notes=collect_notes(tables)
    )
