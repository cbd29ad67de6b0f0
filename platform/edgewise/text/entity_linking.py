"""Dictionary-based entity linking: finds a catalog's entities in a document by their known surface forms."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from edgewise.data import Document, Mention
from edgewise.text.languages import INDIC, KANA_AND_HAN, fold_text, load_stop_words
from edgewise.text.word_classes import load_word_classes

#: The mention count from which a common word is linked even if it is not capitalized as a proper noun.
_MIN_COMMON_WORD_MENTIONS = 3
#: The fraction of a surface form's mentions that its most frequent entity must have.
_MIN_COMMONNESS = 0.6
#: The fraction of capitalized words from which a text is in title case.
_MIN_TITLE_CASE_FRACTION = 0.85

#: Thai, kana and Han are written without spaces, so each of their characters is a separate token.
_LETTERS = rf"(?:[^\W_\u0e00-\u0e7f{KANA_AND_HAN}]|[{INDIC}])+"
_TOKEN_PATTERN = re.compile(
    r"(?:[A-Za-z]\.)+[A-Za-z]\b\.?|(?:St|Mt|Ft|Dr|Jr|Sr|Inc|[A-Z])\."  # U.S., St.
    rf"|{_LETTERS}(?:(?:&|['\u2019](?![sS]\b)){_LETTERS})*"  # AT&T, O'Neal, don't
    r"|['\u2019][sS]\b"
    r"|(?<=\s)-|\n|[^\s_\-\u2010\u2011]"  # Other punctuation is a token; a hyphen equals a space.
)
#: Tokens after which any word may be capitalized.
_SENTENCE_OPENERS = frozenset(".!?:|-\n\"'\u2018\u201c\u2013\u2014")
#: A disambiguation suffix, as in "Amazon (company)".
_QUALIFIER_PATTERN = re.compile(r"\s\([^()]*\)$")


class _SurfaceForm(NamedTuple):
    text: str
    entity_id: str
    mention_count: int


def _normalize_token(token: str) -> str:
    return fold_text(token).replace("\u2019", "'").replace(".", "") or "."


class _TokenizedText:
    """The tokens of a title or a text, with their capitalization.

    Attributes:
        tokens: The normalized tokens.
        is_single_case: Whether the text is all lowercase or all uppercase.
    """

    def __init__(self, text: str, language: str) -> None:
        self._text = unicodedata.normalize("NFC", text)
        self._matches = list(_TOKEN_PATTERN.finditer(self._text))
        self.tokens = [_normalize_token(match[0]) for match in self._matches]
        self.is_single_case = self._text.islower() or self._text.isupper()
        self._is_capitalized = [match[0][0].isupper() for match in self._matches]
        stop_words = load_stop_words(language)
        content_indices = [
            index
            for index, token in enumerate(self.tokens)
            if index > 0 and token.isalpha() and token not in stop_words
        ]
        capitalized_count = sum(self._is_capitalized[index] for index in content_indices)
        self._is_title_case = capitalized_count >= _MIN_TITLE_CASE_FRACTION * len(content_indices)

    def get_span_text(self, span: range) -> str:
        """Return the original text of a range of tokens."""
        return self._text[self._matches[span[0]].start() : self._matches[span[-1]].end()]

    def is_proper_noun(self, index: int) -> bool:
        """Return whether a token is capitalized, but neither starts a sentence nor is in title-case text."""
        is_mid_sentence = 0 < index < len(self.tokens) and self.tokens[index - 1] not in _SENTENCE_OPENERS
        return is_mid_sentence and self._is_capitalized[index] and not self._is_title_case


class EntityLinker:
    """Links the longest matching surface forms to entities, using capitalization and mention counts.

    Args:
        surface_forms: (text, entity id, mention count) entries. The count is 0 for an entity's name.
        language: An ISO 639-1 code.
    """

    def __init__(self, surface_forms: Iterable[tuple[str, str, int]], language: str) -> None:
        self._language = language
        self._stop_words = load_stop_words(language)
        self._word_classes = load_word_classes() if language == "en" else {}
        self._forms_by_tokens: dict[tuple[str, ...], list[_SurfaceForm]] = {}
        self._max_length_by_first_token: dict[str, int] = {}
        for raw_text, entity_id, mention_count in surface_forms:
            text = raw_text if mention_count else _QUALIFIER_PATTERN.sub("", raw_text)
            text = unicodedata.normalize("NFC", text)
            if not any(map(str.isalpha, text)):
                continue
            tokens = tuple(map(_normalize_token, _TOKEN_PATTERN.findall(text)))
            self._forms_by_tokens.setdefault(tokens, []).append(_SurfaceForm(text, entity_id, mention_count))
            max_length = self._max_length_by_first_token.get(tokens[0], 0)
            self._max_length_by_first_token[tokens[0]] = max(len(tokens), max_length)

    def find_mentions(self, document: Document) -> list[Mention]:
        """Return each linked entity once, in order of appearance, with its surface forms in the document."""
        matches: list[tuple[str, Counter[str]]] = []
        for field_text in (document.title, document.text):
            matches += self._find_matches(_TokenizedText(field_text, self._language))
        # An unambiguous mention resolves the others: "Washington State" makes "Washington" the state.
        unambiguous_ids = {entity_id for _, weights in matches if len(weights) == 1 for entity_id in weights}
        texts_by_entity: dict[str, dict[str, None]] = {}
        for span_text, weights in matches:
            confirmed = Counter({key: weights[key] for key in weights if key in unambiguous_ids})
            candidates = confirmed or weights
            ((entity_id, weight),) = candidates.most_common(1)
            if weight >= _MIN_COMMONNESS * candidates.total():
                texts_by_entity.setdefault(entity_id, {})[span_text] = None
        return [Mention(entity_id, tuple(texts)) for entity_id, texts in texts_by_entity.items()]

    def _find_matches(self, text: _TokenizedText) -> Iterator[tuple[str, Counter[str]]]:
        """Yield the leftmost longest plausible spans, each with the weights of its candidate entities."""
        tokens = text.tokens
        previous_end = 0
        for start, first_token in enumerate(tokens):
            if start < previous_end:
                continue
            max_end = min(start + self._max_length_by_first_token.get(first_token, 0), len(tokens))
            for end in range(max_end, start, -1):
                span = range(start, end)
                forms = self._forms_by_tokens.get(tuple(tokens[start:end]))
                if forms:
                    forms = self._filter_by_case(text, span, forms)
                if forms and self._is_plausible_mention(text, span, forms):
                    weights: Counter[str] = Counter()
                    for form in forms:
                        # An entity's name has the weight of half a mention.
                        weights[form.entity_id] += 2 * form.mention_count or 1
                    yield text.get_span_text(span), weights
                    previous_end = end
                    break

    def _is_common_word(self, token: str) -> bool:
        return token in self._stop_words or token in self._word_classes

    def _filter_by_case(
        self, text: _TokenizedText, span: range, forms: list[_SurfaceForm]
    ) -> list[_SurfaceForm]:
        """Keep the forms with compatible case: Nato matches NATO, but not Aids AIDS, nor apple Apple."""
        span_text = text.get_span_text(span)
        if span_text.islower() and not text.is_single_case:
            return [form for form in forms if form.text.islower()]
        if not span_text.isupper() and (
            len(span_text) <= 3 or self._is_common_word(_normalize_token(span_text))
        ):
            return [form for form in forms if not form.text.isupper()]
        return forms

    def _is_plausible_mention(self, text: _TokenizedText, span: range, forms: list[_SurfaceForm]) -> bool:
        """Return whether a span that matches `forms` is likely to name an entity."""
        tokens = text.tokens[span.start : span.stop]
        mention_count = sum(form.mention_count for form in forms)
        has_proper_noun = any(map(text.is_proper_noun, span))
        if len(tokens) > 1:
            if self._stop_words.issuperset(tokens):
                return has_proper_noun
            if tokens[0] not in self._stop_words and tokens[-1] not in self._stop_words:
                return True
            # A single mention of "in New York" is an annotation error, but "The Crown" is a name.
            return mention_count > 1 or any(form.mention_count == 0 for form in forms)
        (token,) = tokens
        is_number_or_date = self._word_classes.get(token) == "#"
        if is_number_or_date or self._is_part_of_longer_name(text, span.start):
            return False
        span_text = text.get_span_text(span)
        is_acronym = span_text.isupper() and len(token) > 1 and ("." in span_text or not text.is_single_case)
        if is_acronym or not self._is_common_word(token):
            return True
        return token not in self._stop_words and (
            has_proper_noun or mention_count >= _MIN_COMMON_WORD_MENTIONS
        )

    def _is_part_of_longer_name(self, text: _TokenizedText, index: int) -> bool:
        """Return true for "Jordan" in "Michael Jordan" and "Jordan Park", but not in "President Jordan"."""
        if self._language == "de":
            return False  # German capitalizes every noun.
        if text.is_proper_noun(index - 1) and not self._is_common_word(text.tokens[index - 1]):
            return True
        return text.is_proper_noun(index + 1) and text.tokens[index + 1] not in self._stop_words
