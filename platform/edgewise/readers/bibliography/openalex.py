"""Reads the Work objects of the OpenAlex API and snapshots, with all fields or a selection of them."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from edgewise.data.paper_identifiers import normalize_paper_id
from edgewise.errors import InvalidInput, format_validation_error
from edgewise.readers.bibliography.paper_records import PaperRecord, build_paper_table
from edgewise.readers.formats.json_records import RecordBatch
from edgewise.readers.parsing.html_text import strip_publisher_markup
from edgewise.readers.source_table import SourceTable

#: Fields that occur only in OpenAlex records.
_DISTINCTIVE_FIELDS = {"abstract_inverted_index", "authorships", "primary_location", "referenced_works"}


class _NamedObject(BaseModel):
    display_name: str | None = None


class _Authorship(BaseModel):
    author: _NamedObject | None = None
    raw_author_name: str | None = None


class _Location(BaseModel):
    source: _NamedObject | None = None
    raw_source_name: str | None = None
    landing_page_url: str | None = None


class _OpenAlexWork(_NamedObject):
    id: str | None = None
    doi: str | None = None
    ids: dict[str, str | None] | None = None
    title: str | None = None
    abstract: str | None = None
    abstract_inverted_index: dict[str, list[int]] | None = None
    publication_year: str | None = None
    publication_date: str | None = None
    primary_location: _Location | None = None
    authorships: list[_Authorship] | None = None
    keywords: list[_NamedObject] | None = None
    topics: list[_NamedObject] | None = None
    referenced_works: list[str] | None = None
    is_retracted: bool | None = None

    @field_validator("ids", "abstract_inverted_index", mode="before")
    @classmethod
    def _decode_mapping(cls, value: Any) -> Any:
        """Accept the forms of a mapping in Parquet: JSON text, a list of entries, or a struct with nulls."""
        if isinstance(value, str):
            value = json.loads(value or "null")
        if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
            value = {entry.get("key"): entry.get("value") for entry in value}
        if isinstance(value, dict):
            return {key: element for key, element in value.items() if element is not None}
        return value


def is_export(batch: RecordBatch) -> bool:
    """Return whether the first record of `batch` is an OpenAlex Work object."""
    _, record = batch.records[0]
    if _DISTINCTIVE_FIELDS & record.keys():
        return True
    has_openalex_id = "openalex.org/" in str(record.get("id"))
    return has_openalex_id and ("display_name" in record or "publication_year" in record)


def convert_export(path: Path, batch: RecordBatch) -> SourceTable:
    """Convert Work objects to a table of papers.

    Raises:
        InvalidInput: A field of a record has the wrong type.
    """
    records = []
    for position, record in batch.records:
        try:
            paper = _OpenAlexWork.model_validate(record)
        except ValidationError as error:
            raise InvalidInput(
                f"{path}, {batch.position_unit} {position}, column {format_validation_error(error, 1)}; "
                "export the record from OpenAlex again."
            ) from None
        records.append(_to_paper_record(position, paper))
    return build_paper_table(path, records, batch.position_unit, batch.notes)


def _to_paper_record(position: int, paper: _OpenAlexWork) -> PaperRecord:
    location = paper.primary_location or _Location()
    ids = paper.ids or {}
    return PaperRecord(
        position=position,
        title=strip_publisher_markup(paper.title or paper.display_name),
        text=strip_publisher_markup(
            _reconstruct_abstract(paper.abstract_inverted_index or {}) or paper.abstract
        ),
        authors=[
            _get_display_name(authorship.author) or authorship.raw_author_name or ""
            for authorship in paper.authorships or ()
        ],
        year=paper.publication_year or paper.publication_date,
        venue=_get_display_name(location.source) or location.raw_source_name,
        keywords=[_get_display_name(keyword) for keyword in paper.keywords or ()],
        ids=ids | {"doi": paper.doi or ids.get("doi"), "openalex": paper.id or ids.get("openalex")},
        references=[normalize_paper_id(cited_id) for cited_id in paper.referenced_works or ()],
        links=[location.landing_page_url or ""],
        categories=[_get_display_name(topic) for topic in paper.topics or ()],
        published_at=paper.publication_date or None,
        attributes={"is_retracted": paper.is_retracted},
    )


def _reconstruct_abstract(inverted_index: dict[str, list[int]]) -> str:
    indexed_words = sorted((index, word) for word, indices in inverted_index.items() for index in indices)
    return " ".join(word for _, word in indexed_words)


def _get_display_name(named_object: _NamedObject | None) -> str:
    return "" if named_object is None else named_object.display_name or ""
