"""The paper record that all bibliography formats produce, and its conversion to a table with identifiers."""

import hashlib
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import polars as pl

from edgewise.data.paper_identifiers import normalize_paper_id, parse_doi
from edgewise.errors import InvalidInput
from edgewise.readers.bibliography.shared_dois import TitledRecord, find_other_papers
from edgewise.readers.parsing.columns import normalize_name
from edgewise.readers.rejects import PositionUnit
from edgewise.readers.source_table import SourceTable


class IdScheme(NamedTuple):
    """A type of global identifier: the prefix that qualifies a bare value, and the pattern of a normalized id."""

    prefix: str
    pattern: str


#: The schemes in order of preference for the id of a paper.
ID_SCHEMES = {
    "doi": IdScheme("", r"10\.\d{4,9}[.\d]*/\S+"),
    "openalex": IdScheme("openalex:", r"W\d+"),
    "eid": IdScheme("scopus:", r"2-s2\.0-\d+"),
    "wos": IdScheme("wos:", r"WOS:\w+"),
    "pmid": IdScheme("pmid:", r"pmid:[1-9]\d*"),
    "pmcid": IdScheme("pmcid:", r"PMC\d+"),
    "arxiv": IdScheme("arxiv:", r"\d{4}\.\d{4,5}|[a-z-]+/\d{7}"),
    "ieee": IdScheme("ieee:", r"ieee:\d+"),
}
#: The column with the content digest, which is the id of a paper that has no global identifier.
DIGEST_COLUMN = "ew_digest"
_TEXT_FIELDS = ("title", "text", "venue")
_LIST_FIELDS = ("authors", "keywords", "categories", "references")
_CITED_DOI_PATTERN = re.compile(r"(?<![\w.])10\.\d{4,9}(?:/|%2[fF])[^\s,\"]+")
#: Web of Science lists misprinted DOIs after the correct one: `DOI [correct, misprinted]`.
_DOI_VARIANTS_PATTERN = re.compile(r"(DOI \[[^\s,]+),[^\]]*\]")
_OPENING_BRACKETS = {")": "(", "]": "["}

type _PaperRow = dict[str, str | bool | list[str] | None]


@dataclass
class PaperRecord:
    """One entry of a bibliography.

    Attributes:
        position: The 1-based line, row or record number in the source.
        text: The abstract.
        year: Text that contains the publication year, such as a date.
        ids: Unnormalized identifiers by scheme name.
        references: The normalized ids of the cited papers.
        links: URLs and other strings that may contain an identifier.
        locator: The volume, issue, pages and similar values, which distinguish papers with the same title.
        published_at: An ISO date. A future date is dropped, because journals postdate their issues.
        source_id: The exporting database's permanent id, if it has none of the `ID_SCHEMES`.
        attributes: Other values by column name. The type of a string is inferred.
    """

    position: int
    title: str | None
    text: str | None
    authors: list[str]
    year: str | None
    venue: str | None
    keywords: list[str]
    ids: dict[str, str | None]
    references: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    locator: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    published_at: str | None = None
    source_id: str | None = None
    attributes: dict[str, str | bool | None] = field(default_factory=dict)


def parse_scheme_id(scheme: str, text: str) -> str | None:
    """Return the normalized id for a value of `scheme`, or None if the value does not match its pattern.

    Papers with equal ids are merged, so a placeholder value such as "unknown" must not be accepted.
    """
    if scheme == "doi":
        return parse_doi(text)
    prefix, pattern = ID_SCHEMES[scheme]
    for candidate in (prefix + text, text):
        paper_id = normalize_paper_id(candidate)
        if re.fullmatch(pattern, paper_id):
            return paper_id
    return None


def extract_cited_dois(text: str) -> list[str]:
    """Return the normalized DOIs in a free-text reference list."""
    text = _DOI_VARIANTS_PATTERN.sub(r"\1", text)
    dois = (
        parse_scheme_id("doi", _strip_trailing_punctuation(doi)) for doi in _CITED_DOI_PATTERN.findall(text)
    )
    return [doi for doi in dois if doi]


def iter_export_rows(table: SourceTable) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the position of each row and its cells by normalized column name.

    Users select the columns of an export, so looking up an absent column returns "".
    """
    names = [normalize_name(column) for column in table.cells.columns]
    for position, cells in zip(table.positions, table.cells.fill_null("").iter_rows(), strict=True):
        yield position, defaultdict(str, zip(names, cells, strict=True))


def build_paper_table(
    path: Path | str,
    records: Sequence[PaperRecord],
    position_unit: PositionUnit = "line",
    notes: Sequence[str] = (),
) -> SourceTable:
    """Convert records to a table with their fields, one column per id scheme, and `DIGEST_COLUMN`.

    Records without a title, abstract, author or id are skipped with a note. Empty columns are omitted.

    Raises:
        InvalidInput: No record remains.
    """
    titles = [record.title for record in records]
    file_digest = _compute_digest(titles, [record.ids for record in records], Path(path).name)
    rows = []
    positions = []
    skipped_positions = []
    all_rows = [_build_row(record) for record in records]
    shared_doi_indices = _remove_shared_dois(all_rows)
    for record, row in zip(records, all_rows, strict=True):
        if record.source_id or any(row[name] for name in ("title", "text", "authors", *ID_SCHEMES)):
            row["aliases"] = [record.source_id] if record.source_id else None
            row[DIGEST_COLUMN] = record.source_id or _compute_paper_digest(record, row, file_digest)
            rows.append(record.attributes | row)
            positions.append(record.position)
        else:
            skipped_positions.append(record.position)
    if not rows:
        raise InvalidInput(f"{path} contains no records; export it again.")
    cells = pl.DataFrame(rows, infer_schema_length=None)
    cells = cells.select(column for column in cells if column.count())
    table = SourceTable(
        path, cells, pl.Series(positions), position_unit, frozenset(records[0].attributes), notes=list(notes)
    )
    if shared_doi_indices:
        table.add_note(
            f"{len(shared_doi_indices)} record(s) have the DOI of a record with another title, the first at "
            f"{position_unit} {records[min(shared_doi_indices)].position}; they were kept as separate papers"
        )
    if skipped_positions:
        table.add_note(
            f"skipped {len(skipped_positions)} record(s) with no title, author or id, "
            f"the first at {position_unit} {skipped_positions[0]}"
        )
    return table


def _remove_shared_dois(rows: Sequence[_PaperRow]) -> list[int]:
    """Move each DOI that also belongs to a different paper to `shared_doi`, and return the changed indices."""
    records_by_doi = defaultdict(list)
    for row_index, row in enumerate(rows):
        if row["title"] and (doi := parse_doi(str(row["doi"]))):
            venue = str(row["venue"]) if row["venue"] else None
            records_by_doi[doi].append(TitledRecord(row_index, str(row["title"]), venue))
    changed_indices = []
    for doi, records in records_by_doi.items():
        for row_index in find_other_papers(records):
            rows[row_index].update(doi=None, shared_doi=doi)
            changed_indices.append(row_index)
    return changed_indices


def _strip_trailing_punctuation(doi: str) -> str:
    """Remove sentence punctuation and unbalanced closing brackets from the end of `doi`."""
    while True:
        last_char = doi[-1]
        opening_bracket = _OPENING_BRACKETS.get(last_char)
        is_unbalanced = opening_bracket is not None and doi.count(last_char) > doi.count(opening_bracket)
        if last_char not in ".;:" and not is_unbalanced:
            return doi
        doi = doi[:-1]


def _build_row(record: PaperRecord) -> _PaperRow:
    row: _PaperRow = {name: _normalize_text(getattr(record, name)) for name in _TEXT_FIELDS}
    for name in _LIST_FIELDS:
        texts = filter(None, map(_normalize_text, getattr(record, name)))
        row[name] = list(dict.fromkeys(texts)) or None
    year_match = re.search(r"(?<!\d)[12]\d{3}", record.year or "")
    row["year"] = year_match[0] if year_match else None
    row["published_at"] = None if _is_future_date(record.published_at or "") else record.published_at
    for scheme in ID_SCHEMES:
        row[scheme] = record.ids.get(scheme) or _find_linked_id(scheme, record.links)
    return row


def _is_future_date(iso_date: str) -> bool:
    return iso_date[:4].isdigit() and iso_date > datetime.now(UTC).date().isoformat()


def _normalize_text(text: str | None) -> str | None:
    return " ".join(unicodedata.normalize("NFC", text or "").split()) or None


def _find_linked_id(scheme: str, links: Iterable[str]) -> str | None:
    for link in links:
        # A value without a prefix or URL may be the internal record number of a database.
        if ":" in link or "/" in link or link.startswith("2-s2"):
            paper_id = normalize_paper_id(link)
            if re.fullmatch(ID_SCHEMES[scheme].pattern, paper_id):
                return paper_id
    return None


def _compute_paper_digest(record: PaperRecord, row: _PaperRow, file_digest: str) -> str:
    """Return the fallback id of a paper. Catalogs store these ids, so the hashed values must not change."""
    title, *details = (normalize_name(str(row[name] or "")) for name in ("title", "authors", "year", "venue"))
    if title and any(details):
        # The locator distinguishes papers such as two editorials of one year.
        return _compute_digest([title, *details], normalize_name(" ".join(record.locator)))
    # A title alone could be any paper, so the file digest prevents a merge with a paper from another file.
    # The keys and their order are part of the digest.
    content = {
        "place": None,
        "title": record.title,
        "text": record.text,
        "authors": record.authors,
        "year": record.year,
        "venue": record.venue,
        "keywords": record.keywords,
        "ids": record.ids,
        "references": record.references,
        "links": record.links,
        "locator": record.locator,
        "categories": record.categories,
        "published_at": record.published_at,
    }
    return _compute_digest(file_digest, content)


def _compute_digest(*values: object) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]
