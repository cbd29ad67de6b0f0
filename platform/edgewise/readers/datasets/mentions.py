"""Reads links from items to knowledge-graph entities, with optional entity names and surface forms."""

from collections.abc import Sequence

from edgewise.readers.datasets import knowledge
from edgewise.readers.formats import dispatch
from edgewise.readers.formats.query_rows import DataSource
from edgewise.readers.options import Options
from edgewise.readers.parsing.columns import ITEM_ID_SYNONYMS, ColumnSchema
from edgewise.readers.source_table import collect_notes
from edgewise.readers.tables import ParsedTables

SCHEMA = ColumnSchema(
    {
        "item": f"{ITEM_ID_SYNONYMS} product movie article paper news",
        "entity": "entityid entity wikidataid qid",
        "name": "name entityname label entitylabel",
        "surfaces": "surfaces surface surfaceforms surfaceform mention",
    },
    required_fields=("item", "entity"),
)


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read the mentions of all sources, and the entities that they name."""
    tables = [dispatch.read_table(source, SCHEMA, options) for source in sources]
    frames = [knowledge.parse_table(table, SCHEMA) for table in tables]
    return ParsedTables(
        mentions=knowledge.merge_mentions(frames),
        entities=knowledge.merge_entities(knowledge.select_names(frame, "entity") for frame in frames),
        notes=collect_notes(tables),
    )
