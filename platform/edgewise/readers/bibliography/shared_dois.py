"""Finds distinct papers that have the same DOI, such as chapters that carry the DOI of their book."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

#: Titles with at least this similarity are spellings of one title, unless their numbers differ.
_MIN_TITLE_SIMILARITY = 0.85
_NUMBER_PATTERN = re.compile(r"\d+|[ivx]+")


class TitledRecord(NamedTuple):
    """The index, title and venue of a record."""

    record_index: int
    title: str
    venue: str | None


def find_other_papers(records: Sequence[TitledRecord]) -> list[int]:
    """Return the indices of those `records` of one DOI that are not the paper which keeps the DOI.

    The book itself keeps it, or else the first title in alphabetical order, so the file order has no effect.
    """
    owner = min(records, key=lambda record: (record.venue not in (None, record.title), record.title))
    return [record.record_index for record in records if not _is_same_title(owner.title, record.title)]


def _is_same_title(first_title: str, second_title: str) -> bool:
    short_words, long_words = sorted(
        (re.findall(r"\w+", title.casefold()) for title in (first_title, second_title)), key=len
    )
    # Databases omit subtitles and append translations.
    if long_words[: len(short_words)] == short_words:
        return True
    if any(map(_NUMBER_PATTERN.fullmatch, set(short_words) ^ set(long_words))):
        return False
    matcher = SequenceMatcher(None, "".join(short_words), "".join(long_words), autojunk=False)
    return matcher.ratio() >= _MIN_TITLE_SIMILARITY
