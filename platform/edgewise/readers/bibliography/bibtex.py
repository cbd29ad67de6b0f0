"""Reads BibTeX and BibLaTeX files. Citation keys are unique only within a file, so they are not used as ids."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from bibtexparser.entrypoint import parse_string
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import Block, Entry, ParsingFailedBlock, String
from pylatexenc.latex2text import LatexNodes2Text, MacroTextSpec, get_default_latex_context_db

from edgewise.errors import InvalidInput
from edgewise.readers.bibliography.paper_records import PaperRecord, build_paper_table, extract_cited_dois
from edgewise.readers.formats import files
from edgewise.readers.messages import format_value
from edgewise.readers.source_table import SourceTable

# These libraries warn about conditions that this module either raises as errors or repairs.
for _logger_name in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_logger_name).setLevel(logging.ERROR)

#: Commands whose argument is kept as text.
_FORMATTING_COMMANDS = (
    "texttt", "textsf", "textup", "textmd", "textnormal", "textsuperscript", "textsubscript", "mbox", "hbox",
    "url", "path", "enquote", "mkbibquote", "mkbibemph", "NoCaseChange",
)  # fmt: skip
_TEXT_COMMANDS = {name: name for name in ("TeX", "LaTeX", "BibTeX", "XeTeX", "LuaTeX", "ConTeXt")} | {
    "LaTeXe": "LaTeX2e",
    "textless": "<",
    "textgreater": ">",
    "textbar": "|",
    "textunderscore": "_",
    "slash": "/",
}
_FORMATTING_COMMAND_PATTERN = re.compile(rf"\\(?:{'|'.join(_FORMATTING_COMMANDS)})\s*(?=\{{)")
#: A command with its first argument, where only the second argument is text.
_STYLE_ARGUMENT_PATTERN = re.compile(r"\\(?:href|textcolor|colorbox|foreignlanguage)\s*\{[^{}]*\}")
#: A nonbreaking space, as in "D.~E. Knuth". After a backslash, the tilde is an accent.
_TIE_PATTERN = re.compile(r"(?<!\\)~")
_LOGO_PATTERN = re.compile(r"\\(\w*TeX)(\s+\w?)")
_LATEX_CONTEXT = get_default_latex_context_db()
_LATEX_CONTEXT.add_context_category(
    "bibliography", [MacroTextSpec(name, text) for name, text in _TEXT_COMMANDS.items()], prepend=True
)
_LATEX_CONVERTER = LatexNodes2Text(_LATEX_CONTEXT, math_mode="verbatim")
#: Inline math, a command with its argument, an accent or escape with its argument, or a single brace.
_LATEX_TOKEN_PATTERN = re.compile(
    r"\$[^$]*\$|\\[a-zA-Z]+\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|\w)?|\\.(?:\{[^{}]*\}|\\?\w)?|[{}]"
)
#: A brace, a quote or the concatenation operator, or an escaped character, which is none of these.
_VALUE_DELIMITER_PATTERN = re.compile(r'\\.|[{}"#]')
#: The fields that an entry inherits through `crossref`. Identifiers belong to the parent alone.
_INHERITED_FIELDS = ("year", "date", "booktitle", "journal", "journaltitle", "volume", "number", "edition")


def read_table(path: Path, encoding: str) -> SourceTable:
    """Read a BibTeX file as a table of papers.

    Raises:
        InvalidInput: An entry is malformed, or the file has no entries.
    """
    macros: dict[str, str] = {}
    entries = []
    for block in parse_string(files.read_text(path, encoding), parse_stack=[]).blocks:
        # Exports contain duplicate keys and fields. The parser wraps such an entry, intact, in a failed block.
        while isinstance(block, ParsingFailedBlock):
            if block.ignore_error_block is None:
                raise InvalidInput(
                    f"{path}, line {_get_line_number(block)}: the entry {format_value(block.raw)} is not valid "
                    "BibTeX; check its braces, quotes and commas."
                )
            block = block.ignore_error_block
        if isinstance(block, Entry):
            entries.append(block)
        elif isinstance(block, String):
            macros[block.key.lower()] = _evaluate_value(block.value, macros)
    entry_fields = [
        {field.key.lower(): " ".join(_evaluate_value(field.value, macros).split()) for field in entry.fields}
        for entry in entries
    ]
    fields_by_key = {entry.key.lower(): fields for entry, fields in zip(entries, entry_fields, strict=True)}
    records = []
    for entry, fields in zip(entries, entry_fields, strict=True):
        parent_fields = fields_by_key.get(fields["crossref"].lower(), {}) if "crossref" in fields else {}
        records.append(
            _to_paper_record(_get_line_number(entry), _get_inherited_fields(parent_fields) | fields)
        )
    return build_paper_table(path, records)


def _evaluate_value(expression: str, macros: Mapping[str, str]) -> str:
    """Concatenate the operands of `#`, which bibtexparser leaves unevaluated, and expand `@string` macros."""
    operands = []
    start = depth = 0
    is_quoted = False
    for delimiter in _VALUE_DELIMITER_PATTERN.finditer(expression):
        match delimiter[0]:
            case "{":
                depth += 1
            case "}":
                depth -= 1
            case '"' if depth == 0:
                is_quoted = not is_quoted
            case "#" if depth == 0 and not is_quoted:
                operands.append(expression[start : delimiter.start()].strip())
                start = delimiter.end()
    operands.append(expression[start:].strip())
    return "".join(
        operand[1:-1] if operand[:1] + operand[-1:] in ("{}", '""') else macros.get(operand.lower(), operand)
        for operand in operands
    )


def _get_inherited_fields(parent_fields: Mapping[str, str]) -> dict[str, str]:
    fields = {name: parent_fields[name] for name in _INHERITED_FIELDS if name in parent_fields}
    if "title" in parent_fields:
        fields.setdefault("booktitle", parent_fields["title"])
    return fields


def _get_line_number(block: Block) -> int:
    return (block.start_line or 0) + 1


def _to_paper_record(position: int, fields: Mapping[str, str]) -> PaperRecord:
    def get_field(*names: str) -> str:
        """Return the first nonempty value of the fields `names`."""
        return next((fields[name] for name in names if fields.get(name)), "")

    def get_verbatim(*names: str) -> str:
        return re.sub(r"[{}\\]", "", get_field(*names))

    def get_text(*names: str) -> str:
        return _convert_latex(get_field(*names))

    # The splitter drops a command at the start of a name, unless an empty group precedes it.
    author_names = split_multiple_persons_names(re.sub(r"(?i)(^| and )(?=\\)", r"\1{}", get_field("author")))
    keywords = get_text("author_keywords", "keywords", "keywords-plus")
    references = get_verbatim("cited-references", "references")
    archive = get_verbatim("archiveprefix", "eprinttype").lower()
    arxiv_match = re.search(r"arXiv:\s*\S+", get_verbatim("journal"))
    return PaperRecord(
        position=position,
        title=get_text("title"),
        text=get_text("abstract"),
        authors=[_convert_latex(_TIE_PATTERN.sub(" ", name)) for name in author_names if name != "others"],
        year=get_field("year", "date"),
        venue=get_text("journal", "journaltitle", "booktitle", "school", "institution"),
        # A keyword may contain a comma, so commas separate only if there is no semicolon.
        keywords=keywords.split(";" if ";" in keywords else ","),
        ids={
            "doi": get_verbatim("doi"),
            "pmid": get_verbatim("pmid", "pubmed_id"),
            "pmcid": get_verbatim("pmcid"),
        },
        references=extract_cited_dois(references),
        links=[
            get_verbatim("url"),
            get_verbatim("unique-id"),
            f"{archive}:{get_verbatim('eprint')}",
            arxiv_match[0] if arxiv_match else "",
        ],
        locator=[get_verbatim(name) for name in ("volume", "number", "pages", "edition")],
    )


def _convert_latex(latex: str) -> str:
    """Convert only commands and braces to Unicode text, because exports leave %, & and ~ unescaped."""
    latex = _STYLE_ARGUMENT_PATTERN.sub("", latex)
    return _LATEX_TOKEN_PATTERN.sub(_convert_latex_token, latex)


def _convert_latex_token(match: re.Match[str]) -> str:
    token = match[0]
    if token.startswith("$"):
        return token
    if "\\" not in token:
        return ""
    # TeX drops the space after a command, but authors write "\LaTeX tables" and mean two words.
    if logo_match := _LOGO_PATTERN.fullmatch(token):
        return logo_match[1] + logo_match[2]
    escaped_token = re.sub(r"(?<!\\)[%&]", r"\\\g<0>", _FORMATTING_COMMAND_PATTERN.sub("", token))
    try:
        return _LATEX_CONVERTER.latex_to_text(escaped_token)
    except LookupError, AttributeError, TypeError:
        # pylatexenc fails on some commands that lack arguments, and a token has at most one.
        return re.sub(r"\\[a-zA-Z]+|[{}]", "", token)
