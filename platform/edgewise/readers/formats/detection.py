"""Identifies the format of a file by its suffix or, if the suffix does not determine it, by its first bytes."""

import re
from enum import StrEnum
from pathlib import Path

from edgewise.errors import InvalidInput
from edgewise.readers.formats import files


class FileFormat(StrEnum):
    """A supported format. The value is its name in messages."""

    DELIMITED = "delimited text"
    JSON = "JSON"
    PARQUET = "Parquet"
    WORKBOOK = "workbook"
    BIBTEX = "BibTeX"
    RIS = "RIS"
    MEDLINE = "PubMed"
    WEB_OF_SCIENCE = "Web of Science"
    N_QUADS = "N-Triples or N-Quads"
    TURTLE = "Turtle"


BIBLIOGRAPHY_FORMATS = (FileFormat.BIBTEX, FileFormat.RIS, FileFormat.MEDLINE, FileFormat.WEB_OF_SCIENCE)
RDF_FORMATS = (FileFormat.N_QUADS, FileFormat.TURTLE)

_SAMPLE_BYTES = 4096
_FORMAT_SUFFIXES = {
    FileFormat.JSON: files.JSON_SUFFIXES,
    FileFormat.PARQUET: files.PARQUET_SUFFIXES,
    FileFormat.WORKBOOK: files.WORKBOOK_SUFFIXES,
    FileFormat.BIBTEX: (".bib", ".bibtex"),
    FileFormat.RIS: (".ris",),
    FileFormat.N_QUADS: (".nt", ".nq"),
    FileFormat.TURTLE: (".ttl",),
}
#: A few leading lines, in which databases name themselves. They contain no tab or quote, unlike most tables.
_PREAMBLE = r'(?:[^\t"\n]*\n){0,8}?'
_COMMENTS = r"(?:#.*\n\s*)*"
#: Patterns that match at the start of a file.
_FORMAT_SIGNATURES = {
    FileFormat.PARQUET: r"PAR1\x15",
    FileFormat.JSON: r'(?:\[\s*)?\{\s*"',
    FileFormat.MEDLINE: r"PMID- *\d",
    FileFormat.WEB_OF_SCIENCE: r"FN\s.*\n\s*VR\s\d|PT [A-Z] *\n",
    FileFormat.RIS: rf"{_PREAMBLE}TY +- +[A-Za-z]+ *\n",
    FileFormat.TURTLE: rf"{_COMMENTS}(?:@prefix|PREFIX) +\S*: *<",
    FileFormat.BIBTEX: rf"{_PREAMBLE}@[A-Za-z]+ *\{{",
    FileFormat.N_QUADS: rf"{_COMMENTS}(?:<\S+>|_:\S+)[ \t]+<\S+>[ \t]+.*\. *(?:\n|$)",
}
_BIBLIOGRAPHY_HINT = "export the records as RIS or BibTeX"
_TABLE_HINT = "export the data as CSV, JSON or Parquet"
#: The pattern, name and remedy of each format that is recognized but not supported. The first match applies.
_UNSUPPORTED_FORMATS = (
    (r"%0 \w", "EndNote tagged", _BIBLIOGRAPHY_HINT),
    (r"RT [A-Z][\w ,]+\n[A-Z][A-Z\d] ", "RefWorks tagged", _BIBLIOGRAPHY_HINT),
    (r"(?s)<.*<PubmedArticle", "PubMed XML", "save the records in the format PubMed or CSV"),
    (
        r"(?s)1[.:] .*\sPMID:\s\d",
        "PubMed summary or abstract",
        "save the records in the format PubMed or CSV",
    ),
    (r"(?s)<.*<records>\s*<record>", "EndNote XML", _BIBLIOGRAPHY_HINT),
    (r"(?s)<.*base\.google\.com/ns", "Google Merchant XML", "export the feed as tab-separated text"),
    (r"(?s)<.*<rdf:RDF", "RDF/XML", f"convert triples to N-Triples or Turtle, or {_BIBLIOGRAPHY_HINT}"),
    (r"(?i)<!doctype html|<html[\s>]", "HTML", _TABLE_HINT),
    (r"<\?xml|<\w+(?: xmlns|>\s*<\w+[ >][^\t]*</)", "XML", _TABLE_HINT),
    (r"%PDF-", "PDF", _TABLE_HINT),
    (r"\{\\rtf", "RTF", _TABLE_HINT),
    (r"SQLite format 3", "SQLite", _TABLE_HINT),
    (r"ARROW1", "Arrow or Feather", _TABLE_HINT),
    (r"Obj\x01", "Avro", _TABLE_HINT),
    (r"-- (?:MySQL|MariaDB) dump|--\n-- PostgreSQL database dump", "SQL dump", _TABLE_HINT),
    (r"PK\x03\x04", "ZIP", "extract the archive, or give a workbook its suffix, such as .xlsx"),
)


def detect_format(path: Path, encoding: str) -> FileFormat:
    """Return the format of a file. Delimited text is the default.

    Raises:
        InvalidInput: The content has a format that is recognized but not supported.
    """
    suffix = files.get_suffix(path)
    for file_format, suffixes in _FORMAT_SUFFIXES.items():
        if suffix in suffixes:
            return file_format
    # A pipe can be read only once.
    if not path.is_file():
        return FileFormat.DELIMITED
    with files.open_binary(path) as file:
        sample = file.read(_SAMPLE_BYTES).decode(encoding, "replace")
    sample = re.sub(r"\r\n?", "\n", sample).removeprefix("\ufeff").lstrip()
    for file_format, pattern in _FORMAT_SIGNATURES.items():
        if re.match(pattern, sample):
            return file_format
    for pattern, format_name, hint in _UNSUPPORTED_FORMATS:
        if re.match(pattern, sample):
            raise InvalidInput(f"{path}: the {format_name} format is not supported; {hint}.")
    return FileFormat.DELIMITED
