"""Reads the names of knowledge-graph relations."""

from collections.abc import Sequence

from edgewise.readers.datasets import knowledge
from edgewise.readers.formats import dispatch
from edgewise.readers.formats.query_rows import DataSource
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ColumnSchema, build_id_synonyms
from edgewise.readers.source_table import collect_notes
from edgewise.readers.tables import ParsedTables

SCHEMA = ColumnSchema(
    {
        "id": f"id {build_id_synonyms('relation predicate property')} pid",
        "name": "name relationname label relationlabel propertylabel title",
    },
    required_fields=("id", "name"),
)


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read the relations of all sources, merged by relation id."""
    tables = [dispatch.read_table(source, SCHEMA, options) for source in sources]
    relations = knowledge.merge_relations(knowledge.parse_table(table, SCHEMA) for table in tables)
    return ParsedTables(relations=relations, notes=collect_notes(tables))
