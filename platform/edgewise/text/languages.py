"""Language detection, case folding, and each language's stop words, full-text analyzer and sentence encoder."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache

from stop_words import LANGUAGE_MAPPING, get_stop_words

#: Neo4j's analyzers by ISO 639-1 code.
_ANALYZER_BY_LANGUAGE = {
    "ar": "arabic", "bg": "bulgarian", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german",
    "el": "greek", "en": "english", "es": "spanish", "fa": "persian", "fi": "finnish", "fr": "french",
    "hi": "hindi", "hu": "hungarian", "id": "indonesian", "it": "italian", "ja": "cjk", "ko": "cjk",
    "lt": "lithuanian", "lv": "latvian", "nb": "norwegian", "nl": "dutch", "no": "norwegian",
    "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish", "th": "thai", "tr": "turkish",
    "zh": "cjk",
}  # fmt: skip

#: An encoder name is `REPOSITORY@REVISION`. Weights store it, so a model version keeps its encoder's revision.
_ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
_MULTILINGUAL_ENCODER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
_MULTILINGUAL_ENCODER_LANGUAGES = (
    "ar bg ca cs da de el es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my nb nl "
    "no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)

# The library's English list has 1,300 words, including topical ones such as "computer" and "information".
_ENGLISH_FUNCTION_WORDS = """
a about above across after again against all almost along already also although always am among an and
another any are around as at be because been before being below between both but by can cannot could did do
does doing down due during each either else etc even ever every few for from further had has have having he
hence her here hers him his how however i if in into is it its itself just less many may me might more
moreover most much must my neither no nor not now of off often on once only onto or other others our ours out
over own per rather s same several shall she should since so some still such t than that the their theirs them
themselves then there thereby therefore these they this those though through thus to together too toward
towards under unless until up upon us very via was we well were what when where whereas whether which while
who whom whose why will with within without would yet you your yours
"""

#: Ranges for a character class. Kana and Han are written without spaces, and `\w` lacks the Indic vowel signs.
KANA_AND_HAN = "\u3040-\u30ff\u3400-\u9fff"
HANGUL = "\uac00-\ud7a3"
INDIC = "\u0900-\u0963\u0966-\u0dff"

_COMBINING_MARK_PATTERN = re.compile("[\u0300-\u036f]")
_ASCII_TRANSLITERATIONS = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i"}
)

_DETECTION_SAMPLE_LENGTH = 500
_MIN_DETECTION_CHARACTER_COUNT = 500
_ENGLISH_MARKERS = ("the", "of", "and", "with")
_MIN_ENGLISH_MARKER_FRACTION = 0.07
_MIN_MAJORITY_FRACTION = 0.6
#: Text with a smaller fraction of stop words is not prose.
_MIN_STOP_WORD_FRACTION = 0.1
#: Short or non-prose text is classified only if it has this many distinct samples and distinct words.
_MIN_TITLE_COUNT = 5
_MIN_TITLE_WORD_COUNT = 10
#: The characters that identify a language. Japanese also uses Han characters, so it is tested before Chinese.
_SCRIPT_PATTERN_BY_LANGUAGE = {
    "ko": re.compile(f"[{HANGUL}]"),
    "th": re.compile("[\u0e01-\u0e5b]"),
    "ja": re.compile("[\u3041-\u30fa]"),
    "zh": re.compile("[\u3400-\u9fff]"),
}
_MIN_KANA_SAMPLE_FRACTION = 0.2


def fold_text(text: str) -> str:
    """Case-fold `text` and strip its diacritics, so that `Misérables` equals `miserables`."""
    if text.isascii():
        return text.lower()
    stripped = _COMBINING_MARK_PATTERN.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", stripped).translate(_ASCII_TRANSLITERATIONS)


@cache
def load_stop_words(language: str) -> frozenset[str]:
    """Return the case-folded stop words of a language, or an empty set if it has no list."""
    if language == "en":
        return frozenset(_ENGLISH_FUNCTION_WORDS.split())
    code = "nb" if language == "no" else language
    return frozenset(map(fold_text, get_stop_words(code))) if code in LANGUAGE_MAPPING else frozenset()


def get_analyzer_name(language: str) -> str:
    """Return the name of Neo4j's full-text analyzer for a language, or of a language-neutral one."""
    return _ANALYZER_BY_LANGUAGE.get(language, "standard-no-stop-words")


def get_sentence_encoder_name(language: str) -> str | None:
    """Return `REPOSITORY@REVISION` of the sentence encoder for a language, or None if it is unsupported."""
    if language == "en":
        return _ENGLISH_ENCODER
    return _MULTILINGUAL_ENCODER if language in _MULTILINGUAL_ENCODER_LANGUAGES.split() else None


def split_encoder_name(encoder_name: str) -> tuple[str, str | None]:
    """Return the repository or directory of an encoder, and its revision or None."""
    repository, _, revision = encoder_name.partition("@")
    return repository, revision or None


def detect_language(texts: Sequence[str]) -> str | None:
    """Return the ISO 639-1 code of the majority language, or None for too little or mixed text."""
    samples = [text[:_DETECTION_SAMPLE_LENGTH] for text in texts if text.strip()]
    if language := _detect_language_by_script(samples):
        return language
    words = re.findall(r"\w+", fold_text(" ".join(samples)))
    has_enough_text = sum(map(len, words)) >= _MIN_DETECTION_CHARACTER_COUNT
    # Loading the classifier takes most of a second, so plain English is recognized without it.
    if sum(word in _ENGLISH_MARKERS for word in words) >= _MIN_ENGLISH_MARKER_FRACTION * len(words):
        return "en" if has_enough_text else None
    if has_enough_text and (language := _classify_majority(samples)):
        stop_words = load_stop_words(language)
        if sum(word in stop_words for word in words) >= _MIN_STOP_WORD_FRACTION * len(words):
            return language
    return _detect_title_language(samples)


def _detect_language_by_script(samples: Sequence[str]) -> str | None:
    """Return a language of `_SCRIPT_PATTERN_BY_LANGUAGE` if most samples are written in those scripts."""
    sample_counts: Counter[str] = Counter()
    for sample in samples:
        for language, pattern in _SCRIPT_PATTERN_BY_LANGUAGE.items():
            # A few quoted characters do not determine the language of a long text.
            if len(pattern.findall(sample)) > len(sample) // 20:
                sample_counts[language] += 1
                break
    if sample_counts.total() < max(2, _MIN_MAJORITY_FRACTION * len(samples)):
        return None
    # Many Japanese titles have no kana.
    if sample_counts["ja"] >= _MIN_KANA_SAMPLE_FRACTION * sample_counts.total():
        sample_counts["ja"] += sample_counts.pop("zh", 0)
    return sample_counts.most_common(1)[0][0]


def _detect_title_language(samples: Sequence[str]) -> str | None:
    """Classify text that is too short, or has too few stop words, to be verified as prose.

    The distinct titles must have the same language individually and concatenated, and it must have an analyzer.
    English is not returned: it is the default, and later items may provide better evidence.
    """
    titles = sorted({" ".join(re.findall(r"[^\W\d_]{2,}", sample)) for sample in samples} - {""})
    text = " ".join(titles)
    if len(titles) < _MIN_TITLE_COUNT or len(set(text.lower().split())) < _MIN_TITLE_WORD_COUNT:
        return None
    language = _classify_majority([text])
    if language == "en" or language not in _ANALYZER_BY_LANGUAGE:
        return None
    return language if _classify_majority(titles) == language else None


def _classify_majority(samples: Sequence[str]) -> str | None:
    """Return the ISO 639-1 code that the classifier assigns to a large majority of `samples`, or None."""
    from py3langid import classify

    ((language, sample_count),) = Counter(classify(sample)[0] for sample in samples).most_common(1)
    has_majority = sample_count >= _MIN_MAJORITY_FRACTION * len(samples)
    return language if has_majority and len(language) == 2 else None
