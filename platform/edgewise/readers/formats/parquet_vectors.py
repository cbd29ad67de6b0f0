"""Reads vectors from Parquet: an id column, and either a list column or one float column per dimension."""

from pathlib import Path

import polars as pl
import polars.selectors as cs

from edgewise.data import FloatArray
from edgewise.errors import InvalidInput
from edgewise.readers.formats import files, parquet
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import ITEM_ID_SYNONYMS, ColumnSchema

_SCHEMA = ColumnSchema(
    {
        "id": f"id {ITEM_ID_SYNONYMS} user userid customerid key",
        "vector": "vector embedding vectors embeddings",
    },
    required_fields=("id",),
)
#: The maximum dimension of a Neo4j vector index.
_MAX_DIMENSION = 4096


def read_parquet_vectors(path: Path) -> tuple[list[str], FloatArray]:
    """Read and validate a vector file.

    Returns:
        The unique ids, and their finite vectors with shape `(id_count, dimension)`.

    Raises:
        InvalidInput: The file has no vectors, a duplicate id, or an invalid vector.
    """
    if files.get_suffix(path) not in files.PARQUET_SUFFIXES:
        raise InvalidInput(f"{path}: vectors must be in a Parquet file with the columns id and vector.")
    (table,) = parquet.read_chunks(path, Options(), single_chunk=True)
    field_columns = _SCHEMA.resolve_columns(table)
    id_column = field_columns["id"]
    ids = values.parse_ids(table, id_column)
    table.reject_rows(~ids.is_first_distinct(), id_column, "is a duplicate id; keep one vector per id")

    other_cells = table.cells.drop(id_column)
    nested_columns = other_cells.select(cs.nested()).columns
    list_columns = [field_columns["vector"]] if "vector" in field_columns else nested_columns
    if not list_columns and other_cells.select(cs.float()).width > 1:
        table.cells = other_cells.select(vector=pl.concat_list(cs.float()))
        list_columns = ["vector"]
    dtype = table.cells.schema[list_columns[0]] if len(list_columns) == 1 else None
    if not (isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric() and len(ids)):
        raise InvalidInput(
            f"{path} must have at least one row and one column of lists of numbers; name that column vector."
        )

    (vector_column,) = list_columns
    vectors = table.cells[vector_column].cast(pl.List(pl.Float32))
    lengths = vectors.list.len().fill_null(0)
    dimension = lengths.mode().sort()[-1]
    if not 0 < dimension <= _MAX_DIMENSION:
        raise InvalidInput(f"{path} has vectors of {dimension} numbers; Neo4j indexes 1 to {_MAX_DIMENSION}.")
    table.reject_rows(
        lengths != dimension, vector_column, f"does not have {dimension} numbers like the other vectors"
    )
    is_finite = vectors.list.eval(pl.element().is_finite().fill_null(False)).list.all()
    table.reject_rows(~is_finite, vector_column, "contains a null or a number that is not finite")
    return ids.to_list(), vectors.list.to_array(dimension).to_numpy()
