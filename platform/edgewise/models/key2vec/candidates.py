"""Extracts candidate keyphrases: noun phrases and names, without numbers, stop words or punctuation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from edgewise.data import Document
from edgewise.models.key2vec.lexicon import singularize_word
from edgewise.models.key2vec.tagging import tag_text
from edgewise.text.languages import fold_text, load_stop_words

#: A longer text is truncated, which bounds the time and memory per document.
_MAX_TEXT_CHARACTERS = 100_000
_MAX_PHRASE_WORDS = 6
_MAX_PHRASE_ID_LENGTH = 200
_WORD_PATTERN = re.compile(r"[^\W_]+(?:\.\d[^\W_]*)*(?:\+\+)?")
_POSSESSIVE_PATTERN = re.compile("['\u2019]s\\b")
#: Matches, in a string of tags, a noun phrase, a content word outside one, or the end of a sentence.
_CHUNK_PATTERN = re.compile(
    rf"(?P<phrase>[JNSU]{{0,{_MAX_PHRASE_WORDS - 1}}}[NSU])|[JVE]|(?P<sentence_end>\.)"
)
_FUNCTION_WORD_TAGS = "DPTBCHWM"
_NON_WORD_TAGS = ".,#"
_FALLBACK_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "da", "sv", "pl", "ru", "tr")


@dataclass(slots=True)
class Candidate:
    """A candidate keyphrase of one document.

    Attributes:
        id: The normalized phrase.
        text: The phrase as the document spells it.
        positions: The index in `ParsedDocument.tokens` of each mention.
        standalone_count: The number of mentions that are not inside a longer phrase.
    """

    id: str
    text: str
    positions: list[int] = field(default_factory=list)
    standalone_count: int = 0


@dataclass(frozen=True)
class ParsedDocument:
    """A document as a sequence of normalized tokens, with one token per phrase and no stop words.

    Attributes:
        title_length: The number of leading tokens that come from the title.
        sentence_ends: The end index in `tokens` of each sentence after the title.
    """

    tokens: list[str]
    title_length: int
    sentence_ends: list[int]
    candidates: list[Candidate]

    @property
    def title_tokens(self) -> list[str]:
        """The tokens of the title."""
        return self.tokens[: self.title_length]


def normalize_phrase(text: str) -> str:
    """Return a phrase's id: singular words without case, accents or hyphens (`Neural-Nets` is `neural net`)."""
    words = _WORD_PATTERN.findall(_POSSESSIVE_PATTERN.sub("", fold_text(text)))
    return " ".join(map(singularize_word, words))


_normalize_word = lru_cache(maxsize=2**17)(normalize_phrase)


def parse_document(document: Document, include_nested: bool) -> ParsedDocument:
    """Tokenize `document`. With `include_nested`, noun phrases inside a longer one are candidates too."""
    tokens: list[str] = []
    candidates: dict[str, Candidate] = {}
    title_length = 0
    sentence_ends = []
    for is_title, text in ((True, document.title), (False, document.text)):
        words, tags = _tag_with_language_fallback(text[:_MAX_TEXT_CHARACTERS])
        for chunk in _CHUNK_PATTERN.finditer(tags):
            if chunk.lastgroup == "sentence_end":
                if not is_title:
                    sentence_ends.append(len(tokens))
                continue
            chunk_words = words[chunk.start() : chunk.end()]
            word_ids = [_normalize_word(word) for word in chunk_words]
            if not all(word_ids):
                continue
            spans = _iterate_spans(chunk.group(), include_nested) if chunk.lastgroup == "phrase" else ()
            for start, end in spans:
                phrase_id = " ".join(word_ids[start:end])
                if not 1 < len(phrase_id) <= _MAX_PHRASE_ID_LENGTH:
                    continue
                candidate = candidates.get(phrase_id)
                if candidate is None:
                    candidate = Candidate(phrase_id, " ".join(chunk_words[start:end]))
                    candidates[phrase_id] = candidate
                elif candidate.positions[-1] < title_length and not is_title:
                    # Prefer the body's spelling, because a title may capitalize every word.
                    candidate.text = " ".join(chunk_words[start:end])
                candidate.positions.append(len(tokens))
                candidate.standalone_count += end - start == len(word_ids)
            tokens.append(" ".join(word_ids))
        if is_title:
            title_length = len(tokens)
    return ParsedDocument(tokens, title_length, sentence_ends, list(candidates.values()))


def _iterate_spans(tags: str, include_nested: bool) -> Iterator[tuple[int, int]]:
    """Yield the span of a whole noun phrase or, with `include_nested`, every span in it that ends in a noun."""
    if not include_nested:
        yield 0, len(tags)
        return
    for end in range(len(tags), 0, -1):
        if tags[end - 1] != "J":
            for start in range(end):
                yield start, end


def _tag_with_language_fallback(text: str) -> tuple[list[str], str]:
    """Tag `text`. If it is not English, tag the runs between its language's stop words as noun phrases."""
    words, tags = tag_text(text)
    function_word_count = sum(map(tags.count, _FUNCTION_WORD_TAGS))
    word_count = len(words) - sum(map(tags.count, _NON_WORD_TAGS))
    if function_word_count * 6 >= word_count:
        return words, tags

    folded_words = [fold_text(word) for word in words]
    remaining_words = [word for word in folded_words if len(word) > 1 and word not in load_stop_words("en")]
    stop_words = max(
        map(load_stop_words, _FALLBACK_LANGUAGES),
        key=lambda stop_list: len(stop_list.intersection(remaining_words)),
    )
    if sum(word in stop_words for word in remaining_words) <= max(function_word_count, len(words) // 10):
        return words, tags
    fallback_tags = []
    for word, tag in zip(folded_words, tags, strict=True):
        if tag in _NON_WORD_TAGS:
            fallback_tags.append(tag)
        else:
            fallback_tags.append("P" if word in stop_words else "N")
    return words, "".join(fallback_tags)
