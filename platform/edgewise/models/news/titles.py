"""Tokenizes a title and aligns each word with the entity that it mentions."""

import re
from collections.abc import Iterable, Sequence

from edgewise.data import Document
from edgewise.text.languages import INDIC, KANA_AND_HAN

#: Each kana or Han character is a word of its own.
_WORD_PATTERN = re.compile(rf"[{KANA_AND_HAN}]|(?:[^\W{KANA_AND_HAN}]|[{INDIC}]){{1,40}}")
_MAX_TITLE_CHARACTERS = 300


def get_title(document: Document) -> str:
    """Return the truncated title, or the start of the text if there is no title."""
    return (document.title.strip() or document.text.strip())[:_MAX_TITLE_CHARACTERS]


def align_title(document: Document, max_length: int, include_entities: bool) -> tuple[list[str], list[str]]:
    """Return the title's words and the entity id at each word: at most `max_length` of each, "" for none.

    An entity that occurs only in the text is omitted. Any other entity that gets no word is appended after
    the title, with "" as its word.
    """
    words = _split_words(get_title(document))
    entity_ids = [""] * len(words)
    unaligned_ids = []
    mentions = sorted(document.mentions, key=lambda mention: mention.entity) if include_entities else []
    for entity_id, surface_forms in mentions:
        phrases = [phrase for phrase in map(_split_words, surface_forms) if phrase]
        positions = _find_phrase_positions(phrases, words)
        free_positions = [
            position for position in positions if position < max_length and not entity_ids[position]
        ]
        for position in free_positions:
            entity_ids[position] = entity_id
        if free_positions:
            continue
        is_only_in_text = (
            not positions and phrases and _find_phrase_positions(phrases, _split_words(document.text))
        )
        if not is_only_in_text:
            unaligned_ids.append(entity_id)
    unaligned_ids = unaligned_ids[: (max_length + 1) // 2]
    word_count = max_length - len(unaligned_ids)
    return words[:word_count] + [""] * len(unaligned_ids), entity_ids[:word_count] + unaligned_ids


def _split_words(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.lower())


def _find_phrase_positions(phrases: Iterable[Sequence[str]], words: Sequence[str]) -> list[int]:
    """Return the positions in `words` that an occurrence of any phrase covers."""
    positions: list[int] = []
    for phrase in phrases:
        for start, word in enumerate(words):
            if word == phrase[0] and words[start : start + len(phrase)] == phrase:
                positions.extend(range(start, start + len(phrase)))
    return positions
