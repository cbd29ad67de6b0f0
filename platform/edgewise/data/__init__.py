"""Immutable array types shared by all layers. An id is an external string; an index is its array position."""

from edgewise.data.activity import Activity
from edgewise.data.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    TimestampArray,
    build_binary_matrix,
    create_empty_indices,
    find_unique_indices,
    locate_row_entries,
    normalize_rows,
)
from edgewise.data.dataset import Citations, Dataset, Document, Interactions, Mention
from edgewise.data.impressions import Impressions
from edgewise.data.item_updates import ItemUpdate
from edgewise.data.knowledge import KnowledgeGraph
from edgewise.data.vocabulary import Vocabulary

__all__ = [
    "Activity",
    "BoolArray",
    "Citations",
    "Dataset",
    "Document",
    "FloatArray",
    "Impressions",
    "IndexArray",
    "Interactions",
    "ItemUpdate",
    "KnowledgeGraph",
    "Mention",
    "TimestampArray",
    "Vocabulary",
    "build_binary_matrix",
    "create_empty_indices",
    "find_unique_indices",
    "locate_row_entries",
    "normalize_rows",
]
