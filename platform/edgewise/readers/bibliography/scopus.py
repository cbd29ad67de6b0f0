"""Reads the CSV export of Scopus."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from edgewise.readers.bibliography.paper_records import (
    PaperRecord,
    build_paper_table,
    extract_cited_dois,
    iter_export_rows,
    parse_scheme_id,
)
from edgewise.readers.formats.raw_table import RawTable, to_source_table
from edgewise.readers.parsing.columns import normalize_name
from edgewise.readers.source_table import SourceTable

#: The expected values of two columns near the end of a row. Another value there indicates shifted cells.
_COLUMN_PATTERNS = {"source": r"(?i)^scopus$", "eid": r"^2-s2\.0-"}
_PLACEHOLDER_PATTERN = re.compile(r"\[No .* available\]")
#: Older exports separate authors with commas, and also put a comma before a suffix such as "Jr.".
_AUTHOR_COMMA_PATTERN = re.compile(r"(?<=\.),(?! (?:[JS]r|II+)\b)")


def is_export(header: Sequence[str]) -> bool:
    """Return whether `header` is that of a Scopus export."""
    names = set(map(normalize_name, header))
    has_scopus_columns = "eid" in names or "authorsid" in names or {"link", "source"} <= names
    return has_scopus_columns and "sourcetitle" in names and "id" not in names


def convert_export(raw_table: RawTable) -> SourceTable:
    """Convert the rows of an export to a table of papers.

    Raises:
        InvalidInput: The cells of a row have shifted and cannot be realigned.
    """
    table = to_source_table(_realign_rows(raw_table))
    for cells in table.cells:
        if pattern := _COLUMN_PATTERNS.get(normalize_name(cells.name)):
            table.reject_column(
                ~cells.str.contains(pattern),
                cells.name,
                "is not valid in this column, so the cells of the row have shifted; export the file again",
            )
    records = [_to_paper_record(position, row) for position, row in iter_export_rows(table)]
    return build_paper_table(raw_table.path, records, notes=table.notes)


def _to_paper_record(position: int, row: dict[str, str]) -> PaperRecord:
    authors = _remove_placeholder(row["authors"])
    return PaperRecord(
        position=position,
        title=_remove_placeholder(row["title"]),
        text=_remove_placeholder(row["abstract"]),
        authors=authors.split(";") if ";" in authors else _AUTHOR_COMMA_PATTERN.split(authors),
        year=row["year"],
        venue=row["sourcetitle"],
        keywords=(row["authorkeywords"] or row["indexkeywords"]).split(";"),
        ids={"doi": row["doi"], "eid": row["eid"], "pmid": row["pubmedid"]},
        references=extract_cited_dois(row["references"]),
        links=[row["link"]],
        locator=[row[name] for name in ("volume", "issue", "pagestart", "pageend")],
    )


def _remove_placeholder(cell: str) -> str:
    return "" if _PLACEHOLDER_PATTERN.fullmatch(cell) else cell


def _realign_rows(raw_table: RawTable) -> RawTable:
    """Remove the funding text cells that have no column in the header.

    Scopus writes one cell per paragraph of funding text, but its header may have too few columns for them. The
    extra cells are removed only if the EID after them equals the EID in the link before them. Any other row
    keeps its width and is rejected later.
    """
    names = [normalize_name(name) for name in raw_table.header]
    funding_indices = [index for index, name in enumerate(names) if name.startswith("fundingtext")]
    if not funding_indices:
        return raw_table
    funding_end = funding_indices[-1] + 1
    if "link" not in names[:funding_end] or "eid" not in names[funding_end:]:
        return raw_table
    link_index = names.index("link")
    eid_index = names.index("eid")
    rows = raw_table.rows["cells"].to_list()
    realigned_count = 0
    for cells in rows:
        if len(cells) <= eid_index:
            continue
        linked_eid = parse_scheme_id("eid", cells[link_index])
        if linked_eid in cells[eid_index + 1 :]:
            extra_count = cells.index(linked_eid, eid_index + 1) - eid_index
            del cells[funding_end : funding_end + extra_count]
            cells += [""] * (len(names) - len(cells))
            realigned_count += 1
    if not realigned_count:
        return raw_table
    note = f"{realigned_count} row(s) have more funding text cells than the header; they were realigned by their EID"
    return replace(
        raw_table, rows=raw_table.rows.with_columns(cells=pl.Series(rows)), notes=(*raw_table.notes, note)
    )
