"""Reads N-Triples, N-Quads and Turtle. The id of an entity or relation is its IRI."""

import hashlib
from pathlib import Path

import polars as pl
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from edgewise.errors import InvalidInput
from edgewise.readers.formats import files
from edgewise.readers.formats.detection import FileFormat
from edgewise.readers.options import Options
from edgewise.readers.source_table import SourceTable

_RDF_FORMATS = {FileFormat.N_QUADS: RdfFormat.N_QUADS, FileFormat.TURTLE: RdfFormat.TURTLE}
_LABEL_PREDICATES = {
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
}
_TRIPLE_COLUMNS = ("head", "relation", "tail")


def read_table(path: Path, file_format: FileFormat, options: Options) -> SourceTable:
    """Read the statements that link two resources, with the labels of the resources as their names.

    An English or untagged label is preferred. Other statements with a literal are skipped with a note.

    Raises:
        InvalidInput: The file has a syntax error, or no statement that links two resources.
    """
    text = files.read_concatenated_text(path, options.encoding)
    file_digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    blank_node_indices: dict[BlankNode, int] = {}

    def get_id(node: NamedNode | BlankNode) -> str:
        if isinstance(node, NamedNode):
            return node.value
        # The label of a blank node is local to its file, and the parser generates random ones.
        return f"_:{file_digest}-{blank_node_indices.setdefault(node, len(blank_node_indices))}"

    triples = []
    positions = []
    names: dict[str, str] = {}
    skipped_count = 0
    try:
        for position, quad in enumerate(parse(text, _RDF_FORMATS[file_format], lenient=True), 1):
            match quad.subject, quad.object:
                case (NamedNode() | BlankNode()) as head, (NamedNode() | BlankNode()) as tail:
                    triples.append((get_id(head), quad.predicate.value, get_id(tail)))
                    positions.append(position)
                case (NamedNode() | BlankNode()) as head, Literal() as label if (
                    quad.predicate.value in _LABEL_PREDICATES
                ):
                    primary_language = (label.language or "en").partition("-")[0].lower()
                    if primary_language == "en" or get_id(head) not in names:
                        names[get_id(head)] = label.value
                case _:
                    skipped_count += 1
    except SyntaxError as error:
        raise InvalidInput(f"{path}, line {error.lineno}: invalid {file_format} ({error.msg}).") from None
    if not triples:
        raise InvalidInput(f"{path} has no statement that links two resources; load it with such statements.")
    cells = pl.DataFrame(triples, dict.fromkeys(_TRIPLE_COLUMNS, pl.String), orient="row")
    cells = cells.with_columns(
        pl.col(_TRIPLE_COLUMNS)
        .replace_strict(names, default=None, return_dtype=pl.String)
        .name.suffix("_name")
    )
    table = SourceTable(path, cells, pl.Series(positions), "record", options=options)
    if skipped_count:
        table.add_note(f"skipped {skipped_count} statement(s) whose object is neither a resource nor a label")
    return table
