"""Reads RIS files. Record numbers are unique only within a file, so they are not used as ids."""

import re
from pathlib import Path

import rispy

from edgewise.data.paper_identifiers import parse_doi
from edgewise.errors import InvalidInput
from edgewise.readers.bibliography.paper_records import PaperRecord, build_paper_table, extract_cited_dois
from edgewise.readers.formats import files
from edgewise.readers.messages import format_value
from edgewise.readers.source_table import SourceTable

#: A tag at the start of a line, with any spacing and dash character.
_TAG_PATTERN = re.compile(r"^[ \t\ufeff]*([A-Z][A-Z0-9])[^\S\n]+[-\u2013\u2014](?:[^\S\n]|$)", re.MULTILINE)


def read_table(path: Path, encoding: str) -> SourceTable:
    """Read a RIS file as a table of papers.

    Raises:
        InvalidInput: A record lacks its TY or ER tag, or the file has no records.
    """
    text = _TAG_PATTERN.sub(r"\1  - ", files.read_text(path, encoding))
    # Databases disagree on the meaning of tags, so each tag is parsed under its own name as a list of lines.
    tags = sorted({"TY", "UK", *_TAG_PATTERN.findall(text)})
    entries = rispy.loads(text, mapping={tag: tag for tag in tags}, list_tags=tags, delimiter_tags_mapping={})
    start_lines = _find_record_starts(path, text)
    records = [_to_paper_record(line, entry) for line, entry in zip(start_lines, entries, strict=True)]
    return build_paper_table(path, records)


def _find_record_starts(path: Path, text: str) -> list[int]:
    """Return the first line number of each record, and reject records that rispy would drop or merge."""
    start_lines: list[int] = []
    is_in_record = False
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.startswith("TY") and not is_in_record:
            start_lines.append(line_number)
            is_in_record = True
        elif line.startswith("TY  - "):
            break
        elif _TAG_PATTERN.match(line):
            if not is_in_record:
                raise InvalidInput(
                    f"{path}, line {line_number}: {format_value(line)} is outside a record; "
                    "start the record with 'TY  - JOUR'."
                )
            is_in_record = not line.startswith("ER")
    if is_in_record:
        raise InvalidInput(
            f"{path}, line {start_lines[-1]}: the record is not terminated; end it with 'ER  - '."
        )
    return start_lines


def _to_paper_record(position: int, entry: dict[str, list[str]]) -> PaperRecord:
    def get_lines(*tags: str) -> list[str]:
        """Return the lines of the first of `tags` that has a nonempty value."""
        return next((entry[tag] for tag in tags if any(entry.get(tag, ()))), [])

    def get_text(*tags: str) -> str:
        return " ".join(dict.fromkeys(get_lines(*tags))).strip()

    is_pubmed = re.search("pubmed|medline", get_text("DB"), re.IGNORECASE)
    references_in_notes = get_text("N1").partition("References:")[2]
    urls = [url for line in get_lines("UR") for url in re.split(r";\s+", line)]
    # EBSCO, Taylor & Francis and other publishers write the DOI under a link or miscellaneous tag.
    doi_lines = [line for tag in ("L3", "M3", "L2", "M1", "N1") for line in get_lines(tag) if parse_doi(line)]
    return PaperRecord(
        position=position,
        title=get_text("TI", "T1"),
        text=get_text("AB", "N2"),
        authors=get_lines("AU", "A1"),
        year=get_text("PY", "Y1", "DA"),
        venue=get_text("T2", "JF", "JO", "BT", "JA", "J2"),
        keywords=[keyword for line in get_lines("KW") for keyword in line.split(";")],
        ids={"doi": get_text("DO", "DI").partition(" [")[0], "pmid": get_text("AN") if is_pubmed else None},
        references=extract_cited_dois(f"{get_text('CR')} {references_in_notes}"),
        links=[*get_lines("AN"), *urls, *doi_lines],
        locator=[get_text(tag) for tag in ("VL", "IS", "SP", "EP", "ET")],
    )
