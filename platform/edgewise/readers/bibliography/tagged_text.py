"""Reads the tagged text exports of PubMed (MEDLINE format) and Web of Science."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgewise.errors import InvalidInput
from edgewise.readers.bibliography import layouts
from edgewise.readers.bibliography.paper_records import build_paper_table
from edgewise.readers.formats import files
from edgewise.readers.messages import format_value
from edgewise.readers.source_table import SourceTable


@dataclass(frozen=True)
class TaggedSyntax:
    """A format in which a line has a tag and a value, or is indented and continues the previous value.

    Attributes:
        layout: The meaning of the tags.
        line_pattern: Matches a line that has a tag, with the tag and the value as groups.
        start_tag: The first tag of a record.
        end_tag: The last tag of a record, if the format has one.
        line_list_tags: The tags whose continuation lines are separate list elements.
    """

    layout: layouts.ExportLayout
    line_pattern: re.Pattern[str]
    start_tag: str
    end_tag: str | None = None
    line_list_tags: tuple[str, ...] = ()


MEDLINE = TaggedSyntax(layouts.MEDLINE, re.compile(r"([A-Z]{2,4}) *-(.*)"), "PMID")
WEB_OF_SCIENCE = TaggedSyntax(
    layouts.WEB_OF_SCIENCE, re.compile(r"([A-Z][A-Z\d])( .*|$)"), "PT", "ER", ("AU", "AF", "CA", "CR")
)


def read_table(path: Path, syntax: TaggedSyntax, encoding: str) -> SourceTable:
    """Read a tagged file as a table of papers.

    Raises:
        InvalidInput: A line is malformed, a record is not terminated, or the file has no records.
    """
    rows = _parse_records(path, files.read_concatenated_text(path, encoding), syntax)
    return build_paper_table(path, [syntax.layout.to_paper_record(line, row) for line, row in rows])


def _parse_records(path: Path, text: str, syntax: TaggedSyntax) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the first line number of each record and its values by lowercase tag, with lists joined by `; `."""
    row: dict[str, str] = {}
    start_line = 0
    tag = ""
    for line_number, line in enumerate(text.split("\n"), 1):
        match = syntax.line_pattern.match(line)
        if match:
            tag = match[1]
        if match and tag == syntax.start_tag:
            if row and syntax.end_tag:
                break
            if row:
                yield start_line, row
            start_line = line_number
            row = {tag.lower(): match[2].strip()}
        elif not row or not line.strip():
            continue
        elif tag == syntax.end_tag:
            yield start_line, row
            row = {}
        elif match or line[0].isspace():
            value = (match[2] if match else line).strip()
            separator = "; " if match or tag in syntax.line_list_tags else " "
            key = tag.lower()
            row[key] = row[key] + separator + value if key in row else value
        else:
            raise InvalidInput(
                f"{path}, line {line_number}: {format_value(line)} has no tag; indent it to continue a value."
            )
    if row and syntax.end_tag:
        raise InvalidInput(
            f"{path}, line {start_line}: the record is not terminated; end it with {syntax.end_tag!r}."
        )
    if row:
        yield start_line, row
