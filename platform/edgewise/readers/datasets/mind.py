"""Reads a news dataset in the MIND layout: discovers and classifies its files, and combines their tables."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from edgewise.errors import InvalidInput
from edgewise.readers.datasets import knowledge, mind_behaviors, mind_news
from edgewise.readers.formats import delimited, files
from edgewise.readers.formats.text_vectors import read_text_vectors
from edgewise.readers.options import Options
from edgewise.readers.tables import ParsedTables


class _FileType(Enum):
    NEWS = auto()
    BEHAVIORS = auto()
    ENTITY_VECTORS = auto()
    RELATION_VECTORS = auto()


_FILE_NAMES = (
    "behaviors.tsv",
    "behaviours.tsv",
    "news.tsv",
    "entity_embedding.vec",
    "relation_embedding.vec",
)
_EXPECTED_NAMES = "news.tsv, behaviors.tsv, entity_embedding.vec or relation_embedding.vec"
#: Substrings of a file name that identify its type, in order of precedence.
_VECTOR_NAME_KEYWORDS = {"relation": _FileType.RELATION_VECTORS, "entit": _FileType.ENTITY_VECTORS}
_TABLE_NAME_KEYWORDS = {"behavio": _FileType.BEHAVIORS, "news": _FileType.NEWS}
_TABLE_SCHEMAS = {_FileType.NEWS: mind_news.SCHEMA, _FileType.BEHAVIORS: mind_behaviors.SCHEMA}


def read_dataset(paths: Sequence[Path], options: Options) -> ParsedTables:
    """Read articles, impressions and embeddings from MIND files or directories."""
    # The train and dev directories may both use the files of their parent, which must be read once.
    files_by_resolved_path = {}
    for path in paths:
        for file_path in _select_files(path) if path.is_dir() else [path]:
            files_by_resolved_path[file_path.resolve()] = file_path
    paths_by_type: dict[_FileType, list[Path]] = {file_type: [] for file_type in _FileType}
    for file_path in files_by_resolved_path.values():
        paths_by_type[_detect_file_type(file_path, options.encoding)].append(file_path)

    news_paths = paths_by_type[_FileType.NEWS]
    news = mind_news.read_news(news_paths, options) if news_paths else ParsedTables()
    behaviors_paths = paths_by_type[_FileType.BEHAVIORS]
    behaviors = mind_behaviors.read_behaviors(behaviors_paths, options) if behaviors_paths else ParsedTables()
    entity_names = [] if news.entities is None else [news.entities]
    entity_vectors = read_text_vectors(paths_by_type[_FileType.ENTITY_VECTORS], options)
    relation_vectors = read_text_vectors(paths_by_type[_FileType.RELATION_VECTORS], options)
    skipped_file_notes: list[str] = []
    for directory in filter(Path.is_dir, paths):
        skipped_file_notes += _describe_skipped_files(directory, set(files_by_resolved_path))
    return ParsedTables(
        items=news.items,
        mentions=news.mentions,
        entities=knowledge.merge_entities(entity_names + entity_vectors),
        relations=knowledge.merge_relations(frame.select("id") for frame in relation_vectors),
        impressions=behaviors.impressions,
        items_are_articles=True,
        notes=(*skipped_file_notes, *news.notes, *behaviors.notes),
    )


def _detect_file_type(path: Path, encoding: str = "utf-8") -> _FileType:
    """Classify a file by its name, or a table with an unrecognized name by its column count."""
    is_vector_file = files.get_suffix(path) in files.VECTOR_SUFFIXES
    name_keywords = _VECTOR_NAME_KEYWORDS if is_vector_file else _TABLE_NAME_KEYWORDS
    for keyword, file_type in name_keywords.items():
        if keyword in path.name.lower():
            return file_type
    sample_lines = delimited.get_sample_lines(files.read_text(path, encoding))
    column_counts = {line.count("\t") + 1 for line in sample_lines}
    for file_type, schema in _TABLE_SCHEMAS.items():
        if len(schema.fields) in column_counts and not is_vector_file:
            return file_type
    raise InvalidInput(f"{path} is not a recognized MIND file; name it {_EXPECTED_NAMES}.")


def _list_mind_files(directory: Path) -> list[Path]:
    """Return the MIND files directly in `directory`. An uncompressed file replaces its `.gz` copy."""
    paths_by_name = {path.name.lower(): path for path in sorted(directory.glob("*"))}
    candidates = (paths_by_name.get(name) or paths_by_name.get(f"{name}.gz") for name in _FILE_NAMES)
    return [path for path in candidates if path is not None]


def _find_behaviors_file(directory: Path) -> Path | None:
    paths = _list_mind_files(directory)
    return next((path for path in paths if _detect_file_type(path) is _FileType.BEHAVIORS), None)


def _find_splits(directory: Path) -> dict[Path, Path]:
    """Return the behaviors file of each subdirectory that has one."""
    splits = {}
    for subdirectory in sorted(directory.glob("*/")):
        if behaviors_path := _find_behaviors_file(subdirectory):
            splits[subdirectory] = behaviors_path
    return splits


def _select_files(directory: Path) -> list[Path]:
    """Return the files to load for a split directory, or for a root directory with one training split."""
    paths = _list_mind_files(directory)
    if _find_behaviors_file(directory):
        if _FileType.NEWS in map(_detect_file_type, paths):
            return paths
        parent = directory / ".." if directory.name in ("", "..") else directory.parent
        shared_paths = [
            path for path in _list_mind_files(parent) if _detect_file_type(path) is not _FileType.BEHAVIORS
        ]
        return shared_paths + paths
    splits = list(_find_splits(directory))
    training_splits = [split for split in splits if re.search(r"(?<![a-z])train", split.name.lower())]
    if len(training_splits) == 1:
        return paths + _list_mind_files(training_splits[0])
    if paths:
        return paths
    expected = f"one of {', '.join(map(str, splits))}" if splits else "the extracted MIND directory"
    raise InvalidInput(f"{directory} contains no {_EXPECTED_NAMES}; specify {expected}.")


def _describe_skipped_files(directory: Path, loaded_paths: set[Path]) -> Iterator[str]:
    for split, behaviors_path in _find_splits(directory).items():
        if behaviors_path.resolve() not in loaded_paths:
            yield (
                f"Skipped {split}, which may be held-out data; "
                f"to load it too, run `edgewise load CATALOG mind {split}`."
            )
    for triples_path in sorted(directory.glob("triples.*")):
        yield f"Skipped {triples_path}; to load it too, run `edgewise load CATALOG triples {triples_path}`."
