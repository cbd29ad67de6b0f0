"""Reads papers from generic tables and from the exports of bibliographic databases and reference managers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from edgewise.data.paper_identifiers import get_paper_key
from edgewise.readers.bibliography import exports
from edgewise.readers.bibliography.paper_records import DIGEST_COLUMN, ID_SCHEMES, parse_scheme_id
from edgewise.readers.datasets import items
from edgewise.readers.formats import dispatch
from edgewise.readers.formats.query_rows import DataSource, QueryRows
from edgewise.readers.messages import format_value
from edgewise.readers.options import Options
from edgewise.readers.parsing import values
from edgewise.readers.parsing.columns import ColumnSchema
from edgewise.readers.source_table import SourceTable
from edgewise.readers.spool import FrameSpool
from edgewise.readers.tables import ParsedTables

SCHEMA = ColumnSchema(
    {
        **items.SCHEMA.synonyms,
        "id": "id paperid item itemid articleid",
        "title": "title papertitle articletitle documenttitle name",
        "year": "year publicationyear pubyear",
        "venue": "venue journal sourcetitle publicationtitle booktitle conference",
        "keywords": "keywords authorkeywords keyword",
        "references": "references",
        **{scheme: f"{scheme} {scheme}id" for scheme in ID_SCHEMES},
        "pmid": "pmid pubmedid",
        DIGEST_COLUMN: "ewdigest",
    },
    required_fields=(),
)
#: The fields that can provide the id of a paper, in order of preference. A source must have one of them.
_ID_FIELDS = ("id", *ID_SCHEMES, DIGEST_COLUMN)
_CITATION_DTYPES = {"source": pl.String(), "target": pl.String()}


def read_dataset(sources: Sequence[DataSource], options: Options) -> ParsedTables:
    """Read the papers of all sources, and the distinct citations in their reference lists."""
    parsed_sources = []
    citation_frames = []
    for source in sources:
        if isinstance(source, QueryRows):
            table = dispatch.read_table(source, SCHEMA, options)
        else:
            table = replace(exports.read_table(source, SCHEMA, options), options=options)
        (papers, citations), _ = table.convert_valid_rows(_parse_papers)
        parsed_sources.append(papers)
        citation_frames.append(citations)
    paper_ids = _resolve_paper_ids([source.items for source in parsed_sources])
    parsed_sources = [
        replace(source, items=_apply_paper_ids(source.items, paper_ids)) for source in parsed_sources
    ]
    citations = pl.concat(citation_frames).select(pl.all().replace(paper_ids)).unique(maintain_order=True)
    citation_chunks = FrameSpool([citations]) if citations.height else None
    return replace(items.merge_items(parsed_sources), citation_chunks=citation_chunks, items_are_papers=True)


def _resolve_paper_ids(frames: Sequence[pl.DataFrame]) -> dict[str, str]:
    """Map each id and alias to the id of the first row that is connected to it through shared identifiers.

    The store merges papers by the same rule. Applying it here makes a dry run report the papers of a load.
    """
    rows = [row for frame in frames for row in frame.select(pl.col("^(id|aliases)$")).iter_rows(named=True)]
    components = DisjointSet()
    for row in rows:
        for identifier in (row["id"], *(row.get("aliases") or ())):
            for spelling in (identifier, get_paper_key(identifier)):
                components.add(spelling)
                components.merge(row["id"], spelling)
    ids_by_root: dict[str, str] = {}
    for row in rows:
        ids_by_root.setdefault(components[row["id"]], row["id"])
    return {identifier: ids_by_root[components[identifier]] for identifier in components}


def _apply_paper_ids(papers: pl.DataFrame, paper_ids: Mapping[str, str]) -> pl.DataFrame:
    """Replace each `id` with the id of its paper, and keep a replaced one as an alias."""
    original_ids = papers["id"]
    papers = papers.with_columns(pl.col("id").replace(paper_ids))
    if "aliases" not in papers and papers["id"].equals(original_ids):
        return papers
    return _add_aliases(papers, [original_ids])


def _parse_papers(table: SourceTable) -> tuple[items.ParsedItems, pl.DataFrame]:
    """Return the papers of `table`, and their citations as the columns `source` and `target`."""
    present_fields = SCHEMA.match_columns(table.cells.columns, table.options)
    id_field = next((field for field in _ID_FIELDS if field in present_fields), "id")
    schema = items.exclude_flag_columns(table, replace(SCHEMA, required_fields=(id_field,)))
    field_columns = schema.resolve_columns(table)
    ids_by_scheme = {
        scheme: _parse_scheme_ids(table, field_columns[scheme], scheme)
        for scheme in ID_SCHEMES
        if scheme in field_columns
    }
    if "id" not in field_columns:
        candidate_ids = list(ids_by_scheme.values())
        if DIGEST_COLUMN in field_columns:
            candidate_ids.append(table.cells[field_columns[DIGEST_COLUMN]])
        paper_ids = pl.select(pl.coalesce(candidate_ids)).to_series()
        table.reject_rows(
            paper_ids.is_null(), field_columns[id_field], "is not a paper id; correct it or add an id column"
        )
        table.cells = table.cells.with_columns(id=paper_ids)
        field_columns["id"] = "id"

    parsed_items = items.parse_items(table, field_columns)
    parsers = {"year": _parse_years, "venue": values.parse_texts, "keywords": values.parse_text_lists}
    paper_attributes = {
        field: parse(table, field_columns[field])
        for field, parse in parsers.items()
        if field in field_columns
    }
    if "doi" in ids_by_scheme:
        paper_attributes["doi"] = ids_by_scheme["doi"]
    papers = parsed_items.items.with_columns(**paper_attributes)
    if ids_by_scheme:
        papers = _add_aliases(papers, ids_by_scheme.values())

    citations = pl.DataFrame(schema=_CITATION_DTYPES)
    if "references" in field_columns:
        cited_ids = values.parse_id_lists(table, field_columns["references"])
        citations = papers.select(source="id", target=cited_ids).explode("target").drop_nulls()
    return items.ParsedItems(table, papers, parsed_items.typed_attributes | set(paper_attributes)), citations


def _add_aliases(papers: pl.DataFrame, id_columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Append `id_columns` to `aliases`, without the `id` of each row. An empty list becomes null."""
    declared_aliases = [pl.col("aliases").fill_null([])] if "aliases" in papers else []
    # The id comes first, so that removing duplicates and then the first element removes it everywhere.
    identifiers = pl.concat_list("id", *declared_aliases, *map(pl.lit, id_columns))
    aliases = identifiers.list.drop_nulls().list.unique(maintain_order=True).list.slice(1)
    return papers.with_columns(aliases=pl.when(aliases.list.len() > 0).then(aliases))


def _parse_scheme_ids(table: SourceTable, column: str, scheme: str) -> pl.Series:
    """Return the normalized ids of a column. Invalid values become null and are reported in a note."""
    cells = values.normalize_missing(values.parse_ids(table, column, required=False))
    ids = pl.Series([parse_scheme_id(scheme, cell) if cell else None for cell in cells], dtype=pl.String)
    invalid_indices = (ids.is_null() & cells.is_not_null()).arg_true()
    if len(invalid_indices):
        row_index = invalid_indices[0]
        table.add_note(
            f"ignored {len(invalid_indices)} invalid {scheme} id(s), "
            f"such as {format_value(cells[row_index])} at {table.format_position(row_index)}"
        )
    return ids


def _parse_years(table: SourceTable, column: str) -> pl.Series:
    cells = values.normalize_missing(values.parse_strings(table, column))
    years = cells.str.extract(r"^(\d{1,4})(?:[.,]0+)?$").cast(pl.Int64, strict=False)
    is_invalid = years.is_null() & cells.is_not_null()
    table.reject_rows(is_invalid, column, "is not a year; write it like 2024 or leave it empty")
    return years
