"""Reads a MovieLens directory in any of the three GroupLens layouts: CSV, 100K (`u.data`) and 1M/10M (`.dat`)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from edgewise.errors import InvalidInput
from edgewise.readers.chunked_table import ChunkedTable
from edgewise.readers.datasets import interactions, items
from edgewise.readers.formats import delimited, files
from edgewise.readers.formats.raw_table import RawTable, to_source_table
from edgewise.readers.formats.row_splitting import split_rows
from edgewise.readers.options import Options
from edgewise.readers.source_table import SourceTable
from edgewise.readers.tables import ParsedTables

_RATINGS_HEADER = ("user", "item", "rating", "at")
_MOVIES_SCHEMA = replace(items.SCHEMA, required_fields=("id", "title", "categories"))
#: The genre indicator columns of `u.item`, in order.
_GENRES = (
    "unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western",
)  # fmt: skip
_PLACEHOLDER_GENRES = ["unknown", "(no genres listed)"]


def read_dataset(directories: Sequence[Path], options: Options) -> ParsedTables:
    """Read the ratings and movies of all directories. The attribute `year` is parsed from the title."""
    rating_sources, movie_tables = zip(*(_read_directory(path, options) for path in directories), strict=True)
    rating_tables = [ChunkedTable(chunks, interactions.SCHEMA) for chunks in rating_sources]
    ratings = interactions.merge_event_tables(rating_tables, options)
    movies = items.merge_items([items.parse_table(table, _MOVIES_SCHEMA) for table in movie_tables])
    assert movies.items is not None
    year = pl.col("title").str.extract(r"\((\d{4})\)\s*$").cast(pl.Int64, strict=False)
    genres = pl.col("categories").list.eval(pl.element().filter(~pl.element().is_in(_PLACEHOLDER_GENRES)))
    return ParsedTables(
        items=movies.items.with_columns(genres, year=year),
        events=ratings.events,
        notes=movies.notes + ratings.notes,
    )


def _read_directory(directory: Path, options: Options) -> tuple[Iterable[SourceTable], SourceTable]:
    """Return the chunks of the ratings file and the table of the movies file."""
    if (directory / "ratings.csv").exists():
        rating_chunks = delimited.read_chunks(directory / "ratings.csv", interactions.SCHEMA, options)
        return rating_chunks, delimited.read_table(directory / "movies.csv", _MOVIES_SCHEMA, options)
    if (directory / "u.data").exists():
        movies_header = ("id", "title", "published_at", "video", "url", *_GENRES)
        movies = _read_fixed_columns(directory / "u.item", "|", movies_header, options)
        genres = pl.concat_list(pl.when(pl.col(genre) == "1").then(pl.lit(genre)) for genre in _GENRES)
        movies.cells = movies.cells.select("id", "title", "published_at", categories=genres.list.drop_nulls())
        return [_read_fixed_columns(directory / "u.data", "\t", _RATINGS_HEADER, options)], movies
    if (directory / "ratings.dat").exists():
        # MovieLens 1M is Latin-1 and has users.dat. MovieLens 10M is UTF-8 and does not have it.
        encoding = "latin-1" if (directory / "users.dat").exists() else "utf-8"
        dat_header = ("id", "title", "categories")
        movies = _read_fixed_columns(directory / "movies.dat", "::", dat_header, options, encoding)
        return [_read_fixed_columns(directory / "ratings.dat", "::", _RATINGS_HEADER, options)], movies
    raise InvalidInput(
        f"{directory} is not a MovieLens directory; specify the extracted directory that contains ratings.csv, "
        "u.data or ratings.dat."
    )


def _read_fixed_columns(
    path: Path, separator: str, header: Sequence[str], options: Options, encoding: str = "latin-1"
) -> SourceTable:
    """Read a file that has no header row and no quoting."""
    rows = split_rows(path, files.read_text(path, encoding), separator, options, quoting=False)
    return to_source_table(RawTable(path, header, rows, separator, options, has_header_row=False))
