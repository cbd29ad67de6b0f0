"""Describes the columns of bibliographic exports as data, and converts their rows to paper records."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from edgewise.data.paper_identifiers import normalize_paper_id
from edgewise.readers.bibliography.paper_records import (
    ID_SCHEMES,
    PaperRecord,
    build_paper_table,
    extract_cited_dois,
    iter_export_rows,
)
from edgewise.readers.parsing.columns import normalize_name
from edgewise.readers.parsing.html_text import strip_publisher_markup
from edgewise.readers.source_table import SourceTable

#: An id with a scheme prefix in free text, or else a word, which may be a URL.
_LINK_PATTERN = re.compile(r"(?:doi|pmid|pmcid|arxiv):\s*\S+|\S+", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class ExportLayout:
    """The columns, tags or JSON paths of one export format, by normalized name.

    Attributes:
        signatures: Sets of space-separated columns. A table that has all columns of one set has this layout.
        columns: The space-separated columns of each field. The first nonempty cell is used, except that
            `links` and `locator` use all. A field is an attribute of `PaperRecord`, an id scheme, `references`
            (free text with DOIs), `cited_ids` (a list of ids) or `is_retracted`.
        list_separator: The pattern that separates the elements of a list.
        value_patterns: For a field whose cell also has other text, a pattern whose first group is the value.
        keeps_other_columns: Whether the remaining columns become attributes.
        has_markup: Whether titles and abstracts may contain HTML, MathML or JATS tags.
    """

    signatures: tuple[str, ...]
    columns: Mapping[str, str]
    list_separator: str = ";"
    value_patterns: Mapping[str, str] = field(default_factory=dict)
    keeps_other_columns: bool = False
    has_markup: bool = False

    @property
    def column_names(self) -> set[str]:
        """The columns whose values are stored as paper fields."""
        stored_columns = (names for name, names in self.columns.items() if name not in ("links", "locator"))
        return {name for names in stored_columns for name in names.split()}

    def matches_header(self, header: Iterable[str]) -> bool:
        """Return whether `header` has this layout. An added `id` column makes it a generic table."""
        names = set(map(normalize_name, header))
        has_added_id = "id" in names and "id" not in self.column_names
        return not has_added_id and any(names.issuperset(signature.split()) for signature in self.signatures)

    def convert_table(self, table: SourceTable) -> SourceTable:
        """Convert the rows of an export to a table of papers."""
        records = [self.to_paper_record(position, row) for position, row in iter_export_rows(table)]
        if self.keeps_other_columns:
            field_column_names = self.column_names
            for cells in table.cells:
                if cells.count() and normalize_name(cells.name) not in field_column_names:
                    for record, cell in zip(records, cells, strict=True):
                        record.attributes[cells.name] = cell
        return build_paper_table(table.path, records, table.position_unit, table.notes)

    def to_paper_record(self, position: int, row: Mapping[str, str]) -> PaperRecord:
        """Convert one row, which is keyed by normalized column name and may lack columns."""

        def get_cells(field_name: str) -> list[str]:
            return [row.get(name, "") for name in self.columns.get(field_name, "").split()]

        def get_value(field_name: str) -> str:
            cells = get_cells(field_name)
            if pattern := self.value_patterns.get(field_name):
                cells = [match[1] for cell in cells if (match := re.search(pattern, cell))]
            return next(filter(None, cells), "")

        def get_text(field_name: str) -> str:
            text = get_value(field_name)
            return strip_publisher_markup(text) if self.has_markup else text

        def get_list(field_name: str) -> list[str]:
            return re.split(self.list_separator, get_value(field_name)) if field_name in self.columns else []

        cited_ids = [normalize_paper_id(cited_id.strip()) for cited_id in get_list("cited_ids")]
        return PaperRecord(
            position=position,
            title=get_text("title"),
            text=get_text("text"),
            authors=get_list("authors"),
            year=get_value("year"),
            venue=get_value("venue"),
            keywords=get_list("keywords"),
            ids={scheme: get_value(scheme) for scheme in ID_SCHEMES if scheme in self.columns},
            references=extract_cited_dois(get_value("references")) + cited_ids,
            links=[link for cell in get_cells("links") for link in _LINK_PATTERN.findall(cell)],
            locator=get_cells("locator"),
            categories=get_list("categories"),
            published_at=get_value("published_at") or None,
            source_id=get_value("source_id") or None,
            attributes={"is_retracted": _BOOLEANS.get(get_value("is_retracted").lower())},
        )


#: The "Document Identifier" column is a publication type, not an id.
IEEE_XPLORE = ExportLayout(
    signatures=("documenttitle publicationtitle",),
    columns={
        "title": "documenttitle",
        "text": "abstract",
        "authors": "authors",
        "year": "publicationyear year",
        "venue": "publicationtitle",
        "keywords": "authorkeywords ieeeterms",
        "doi": "doi",
        "ieee": "pdflink",
        "locator": "volume issue startpage endpage",
    },
    value_patterns={"ieee": r"arnumber=(\d+)"},
)
#: Text exports have two-letter tags, of which ID is Keywords Plus. Excel exports have full names.
WEB_OF_SCIENCE = ExportLayout(
    signatures=("pt ti", "ti ut", "au ti so", "articletitle utuniquewosid"),
    columns={
        "title": "ti articletitle",
        "text": "ab abstract",
        "authors": "af au ca authorfullnames authors groupauthors",
        "year": "py publicationyear ea earlyaccessdate",
        "venue": "so sourcetitle",
        "keywords": "de id authorkeywords keywordsplus",
        "doi": "di doi",
        "wos": "ut utuniquewosid",
        "pmid": "pm pubmedid",
        "references": "cr citedreferences",
        "locator": "vl is bp ep volume issue startpage endpage",
    },
    value_patterns={"wos": r"^((?:WOS|ISI):.*)"},
)
MEDLINE = ExportLayout(
    signatures=(),
    columns={
        "title": "ti bti tt",
        "text": "ab oab",
        "authors": "fau au cn",
        "year": "dp",
        "venue": "jt ta bti",
        "keywords": "ot mh",
        "doi": "aid lid",
        "pmid": "pmid",
        "pmcid": "pmc",
    },
    value_patterns={"doi": r"(\S+) \[doi\]"},
)
PUBMED_CSV = ExportLayout(
    signatures=("pmid title journalbook", "pmid title firstauthor"),
    columns={
        "title": "title",
        "text": "abstract",
        "authors": "authors",
        "year": "publicationyear",
        "venue": "journalbook",
        "doi": "doi",
        "pmid": "pmid",
        "pmcid": "pmcid",
    },
    list_separator=r"[,;]|\.$",
    keeps_other_columns=True,
)
#: The "Key" column is local to one library, so it is not an id.
ZOTERO = ExportLayout(
    signatures=("key itemtype title", "title abstractnote"),
    columns={
        "title": "title",
        "text": "abstractnote",
        "authors": "author",
        "year": "publicationyear date",
        "venue": "publicationtitle conferencename",
        "keywords": "manualtags automatictags",
        "doi": "doi",
        "pmid": "pmid",
        "pmcid": "pmcid",
        "links": "url extra",
        "references": "references",
        "locator": "volume issue pages edition",
    },
    has_markup=True,
    keeps_other_columns=True,
)
LENS = ExportLayout(
    signatures=("lensid title",),
    columns={
        "title": "title",
        "text": "abstract",
        "authors": "authors",
        "year": "publicationyear datepublished",
        "published_at": "datepublished",
        "venue": "sourcetitle",
        "keywords": "keywords meshterms",
        "categories": "fieldsofstudy",
        "doi": "doi",
        "pmid": "pmid",
        "pmcid": "pmcid",
        "source_id": "lensid",
        "cited_ids": "references",
    },
    has_markup=True,
    keeps_other_columns=True,
)
#: The export of the website, whose column names are JSON paths.
OPENALEX_CSV = ExportLayout(
    signatures=(
        "authorshipsauthordisplayname",
        "authorshipsrawauthorname",
        "primarylocationsourcedisplayname",
        "id referencedworks",
        "id displayname publicationyear",
    ),
    columns={
        "title": "title displayname",
        "text": "abstract",
        "authors": "authorshipsauthordisplayname authorshipsrawauthorname",
        "year": "publicationyear publicationdate",
        "published_at": "publicationdate",
        "venue": "primarylocationsourcedisplayname",
        "keywords": "keywordsdisplayname",
        "categories": "topicsdisplayname primarytopicdisplayname",
        "doi": "doi idsdoi",
        "openalex": "id idsopenalex",
        "pmid": "idspmid",
        "pmcid": "idspmcid",
        "cited_ids": "referencedworks",
        "links": "primarylocationlandingpageurl",
        "is_retracted": "isretracted",
    },
    list_separator=r"\|",
    has_markup=True,
)
#: JSON paths of the Graph API and of the bulk datasets.
SEMANTIC_SCHOLAR = ExportLayout(
    signatures=tuple(
        f"{id_path} {nested_path}"
        for id_path in ("paperid", "corpusid")
        for nested_path in ("externalids", "authorsname", "referencespaperid")
    ),
    columns={
        "title": "title",
        "text": "abstract",
        "authors": "authorsname",
        "year": "year publicationdate",
        "published_at": "publicationdate",
        "venue": "venue journalname",
        "categories": "fieldsofstudy s2fieldsofstudycategory",
        "doi": "externalidsdoi",
        "pmid": "externalidspubmed",
        "pmcid": "externalidspubmedcentral",
        "arxiv": "externalidsarxiv",
        "source_id": "paperid url",
        "cited_ids": "referencespaperid",
    },
    list_separator="\n",
    value_patterns={"source_id": r"([^/]+)$"},
)
#: The layouts that are recognized by the header of delimited text or a worksheet.
TABLE_LAYOUTS = (IEEE_XPLORE, WEB_OF_SCIENCE, PUBMED_CSV, ZOTERO, LENS, OPENALEX_CSV)
