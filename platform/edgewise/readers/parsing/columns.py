"""Maps the column names of a source to the fields of a data kind."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from edgewise.errors import InvalidInput
from edgewise.readers.messages import format_names, format_value
from edgewise.readers.options import Options
from edgewise.readers.source_table import SourceTable

ITEM_ID_SYNONYMS = (
    "item itemid productid sku movieid articleid paperid newsid bookid trackid songid videoid contentid "
    "businessid stockcode productcode asin isbn parentasin"
)
#: Synonyms that can refer to only one field, so that their use is not reported in a note.
_UNAMBIGUOUS_SYNONYMS = ("abstract", "genres", "movieid", "itemid", "rating", "timestamp")
_INTERNAL_FIELD_PREFIX = "ew_"
_TYPE_SUFFIX_PATTERN = re.compile(r":(token|float)(_seq)?$", re.IGNORECASE)


def normalize_name(name: str) -> str:
    """Return `name` case-folded and without whitespace or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def strip_type_suffix(column: str) -> str:
    """Remove the type that RecBole appends to a column name, as in `user_id:token`."""
    return _TYPE_SUFFIX_PATTERN.sub("", column)


def build_id_synonyms(nouns: str) -> str:
    """Return each of the space-separated `nouns` with the suffix "id", followed by the nouns themselves."""
    return " ".join(noun + suffix for suffix in ("id", "") for noun in nouns.split())


class HeaderScore(NamedTuple):
    """How closely a row resembles a header. A greater tuple is a better match.

    Attributes:
        has_required_fields: Whether the row names all required fields.
        field_count: The number of fields that the row names.
        nonempty_cell_count: Capped at 2, which is enough to rank a table row above a title line.
    """

    has_required_fields: bool
    field_count: int
    nonempty_cell_count: int


@dataclass(frozen=True)
class ColumnSchema:
    """The fields of a data kind and the column names that identify them.

    Attributes:
        synonyms: For each field, the accepted normalized column names, space-separated, in order of priority.
        required_fields: The fields that every source must have.
    """

    synonyms: Mapping[str, str]
    required_fields: tuple[str, ...]

    @property
    def fields(self) -> list[str]:
        """The names of all fields, in declaration order."""
        return list(self.synonyms)

    def remove_synonym(self, synonym: str) -> ColumnSchema:
        """Return a copy in which the normalized column name `synonym` identifies no field."""
        synonyms = {
            field: " ".join(name for name in names.split() if name != synonym)
            for field, names in self.synonyms.items()
        }
        return replace(self, synonyms=synonyms)

    def match_columns(self, header: Sequence[str], options: Options) -> dict[str, str]:
        """Return the column of each field that `header` has. A `--map` overrides the synonyms."""
        mappings = (self._resolve_mapping(mapping, header) for mapping in options.columns)
        mapped_columns = dict(filter(None, mappings))
        unassigned = {
            normalize_name(strip_type_suffix(name)): name
            for name in header
            if name not in mapped_columns.values()
        }
        field_columns = {}
        for field, synonyms in self.synonyms.items():
            if field in mapped_columns:
                field_columns[field] = mapped_columns[field]
            elif synonym := next((name for name in synonyms.split() if name in unassigned), None):
                field_columns[field] = unassigned.pop(synonym)
        return {field: column for field, column in field_columns.items() if column}

    def score_header(self, cells: Sequence[str], options: Options) -> HeaderScore:
        """Score a row as a candidate for the header."""
        field_columns = self.match_columns(cells, options)
        return HeaderScore(
            has_required_fields=field_columns.keys() >= set(self.required_fields),
            field_count=len(field_columns),
            nonempty_cell_count=min(sum(bool(cell.strip()) for cell in cells), 2),
        )

    def resolve_columns(self, table: SourceTable) -> dict[str, str]:
        """Match and validate the columns of `table`.

        The result is also recorded in `table.options`, and the synonyms that were used are added to the notes.
        A column whose name a `--map` assigns to another column is dropped from `table`.

        Returns:
            The source column of each field that is present.

        Raises:
            InvalidInput: A `--map` is invalid, a required field is missing, or several columns name one field.
        """
        mapped_columns = self._validate_mappings(table)
        self._drop_shadowed_columns(table, mapped_columns)
        header = table.cells.columns
        if table.options.rejects:
            table.options.rejects.set_header(table.path, header)
        field_columns = self.match_columns(header, table.options)
        table.options.resolved_columns[str(table.path)] = dict(field_columns)
        self._validate_columns(table, field_columns)
        _note_synonyms(table, field_columns)
        return field_columns

    def _find_field(self, name: str, *, use_synonyms: bool) -> str | None:
        normalized_name = normalize_name(name)
        for field, synonyms in self.synonyms.items():
            accepted_names = synonyms.split() if use_synonyms else [normalize_name(field)]
            if normalized_name in accepted_names:
                return field
        return None

    def _resolve_mapping(self, mapping: tuple[str, str], header: Sequence[str]) -> tuple[str, str] | None:
        """Return the field and column that a `--map` names, in either order. The column "" disables a field."""
        columns_by_name = {normalize_name(column) or column: column for column in header}
        columns_by_name |= {column: column for column in ("", *header)}
        for use_synonyms in (False, True):
            for field_name, column_name in (mapping, mapping[::-1]):
                field = self._find_field(field_name, use_synonyms=use_synonyms)
                column = columns_by_name.get(column_name)
                if column is None:
                    column = columns_by_name.get(normalize_name(column_name) or column_name)
                if field and column is not None:
                    return field, column
        return None

    def _validate_mappings(self, table: SourceTable) -> dict[str, str]:
        """Return the column that the `--map` options assign to each mapped field."""
        header = table.cells.columns
        mapped_columns: dict[str, str] = {}
        for mapping in table.options.columns:
            argument = f"--map {'='.join(mapping)}"
            if not any(
                self._find_field(name, use_synonyms=False) or self._find_field(name, use_synonyms=True)
                for name in mapping
            ):
                fields = [field for field in self.fields if not field.startswith(_INTERNAL_FIELD_PREFIX)]
                raise InvalidInput(f"{argument} names no field; the fields are {', '.join(fields)}.")
            resolved_mapping = self._resolve_mapping(mapping, header)
            if resolved_mapping is None:
                raise InvalidInput(
                    f"{table.path}: {argument} names none of the columns {format_names(header)}."
                )
            field, column = resolved_mapping
            if mapped_columns.setdefault(field, column) != column:
                raise InvalidInput(
                    f"--map assigns two columns to the field {field}: "
                    f"{format_names([mapped_columns[field], column])}; remove one."
                )
        return mapped_columns

    def _drop_shadowed_columns(self, table: SourceTable, mapped_columns: Mapping[str, str]) -> None:
        # Such a column cannot become an attribute, because its name is the name of a field.
        shadowed_columns = [
            column
            for column in table.cells.columns
            if self._find_field(column, use_synonyms=False) in mapped_columns
            and column not in mapped_columns.values()
        ]
        if shadowed_columns:
            table.add_note(f"ignored the column(s) {format_names(shadowed_columns)} because of --map")
            table.cells = table.cells.drop(shadowed_columns)

    def _validate_columns(self, table: SourceTable, field_columns: Mapping[str, str]) -> None:
        header = table.cells.columns
        if missing_fields := [field for field in self.required_fields if field not in field_columns]:
            raise InvalidInput(
                f"{table.path}: no column is named {format_names(missing_fields)} among {format_names(header)}; "
                f"the header must name {' and '.join(self.required_fields)}, "
                f"or select the column with --map {missing_fields[0]}=COLUMN."
            )
        for field, column in field_columns.items():
            duplicates = [name for name in header if normalize_name(name) == normalize_name(column)]
            if len(duplicates) > 1:
                raise InvalidInput(
                    f"{table.path}: the columns {format_names(duplicates)} all name {field}; keep only one."
                )


def _note_synonyms(table: SourceTable, field_columns: Mapping[str, str]) -> None:
    descriptions = []
    for field, column in field_columns.items():
        field_name = normalize_name(field)
        if normalize_name(column) not in (field_name, f"{field_name}id", *_UNAMBIGUOUS_SYNONYMS):
            descriptions.append(f"{format_value(column)} as {field}")
    if descriptions:
        table.add_note(f"read {', '.join(descriptions)}")
