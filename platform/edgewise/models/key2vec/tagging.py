"""A rule-based part-of-speech tagger. `edgewise.text.word_classes` lists its one-character tags."""

import html
import re
import unicodedata
from functools import lru_cache

from edgewise.models.key2vec.lexicon import classify_word

_MAX_WORD_LENGTH = 40
_HTML_ENTITY_PATTERN = re.compile(r"&#?\w{1,10};")
_LATEX_ACCENT_PATTERN = re.compile(r"""\\['"`^~](?:\{(\w)\}|(\w))""")
_MARKUP_PATTERN = re.compile(
    r"\$\$[^$]{1,500}\$\$|\$[^\s$](?:[^$]{0,300}[^\s$])?\$(?!\d)|\\[a-zA-Z]+|</?[a-zA-Z][^<>]{0,200}>"
    r"|https?://\S+|www\.\S+|@[\w.-]+|\b[a-z-]{2,10}/\d{7}|\b(?:e\.g|i\.e)\."
)
_TOKEN_PATTERN = re.compile(r"[^\W_]+(?:(?:[-/'&]|(?<=[\dA-Z])\.(?=\d))[^\W_]+)*(?:\+\+)?|\n|\S")
_PUNCTUATION_REPLACEMENTS = str.maketrans({"\u2019": "'", "\u2010": "-", "\u2011": "-", "\u00ad": None})
#: A line break inside a sentence, as in hard-wrapped abstracts.
_LINE_WRAP_PATTERN = re.compile(r"(?<!\n)\n(?=[ \t]*[a-z])")

#: Disambiguation rules, applied in order to the string of tags. Each pattern matches the one tag that it replaces.
_CONTEXT_RULES = [
    (re.compile(pattern), tag)
    for pattern, tag in (
        # An adverb before a modifier is part of the noun phrase: "an exactly solvable model".
        (r"(?<=[DPQC,.])L(?=[JjE][JjNnSsU])", "J"),
        (r"L", "R"),
        (r"(?<=[DJjNnU])j(?=[.,PBMZzHT])", "N"),
        (r"j", "J"),
        # Verbs, by their left context.
        (r"(?<=[WM])[nvszJ]|(?<=W)S|(?<=[WM]R)[nvszJ]", "V"),
        (r"(?<=T)v|(?<=TR)[nv]|(?<=T)n(?=[DQJSsE#G])", "V"),
        (r"(?<=H)[zv]|(?<=[NnSsU]H)[sn](?![BMZ])|(?<=[H,]R)[szv]|(?<=,H)[sn]", "V"),
        (r"(?<=VC)[nv]|(?<=[ZV]C)[sz]", "V"),
        # Nouns, by their left context.
        (r"(?<=[DJQP])[vV]", "N"),
        (r"(?<=[JQP])z", "S"),
        (r"(?<=[NnU])V(?=[.,BMZzCPNnSs])", "N"),
        # Verbs, by an adjacent object or subject.
        (r"(?<![DJQP.])[sz](?=[DQ])|(?<=[SsC,R])[nv](?=[DQ])", "V"),
        (r"(?<=[NnU])s(?=[JNnSsU#]|R[JE])", "V"),
        (r"(?<=[Ss])[nv](?=[JHPTRSsE])|(?<=[SsR])v", "V"),
        (r"[zZ](?=[.,BM])", "S"),
        (r"z(?=[CV])", "S"),
        (r"[vn]", "N"),
        (r"s", "S"),
        (r"[zZ]", "V"),
        # A word in -ing is a noun or a modifier unless it takes an object or follows "be".
        (r"(?<=B)G|(?<=BR)G|G(?=[DQ#W])|(?<=[SR,])G(?=[JNSUEPT])|(?<=[PT])G(?=[JSE])", "V"),
        (r"(?<=[NU])G(?=[JET])", "V"),
        (r"G", "N"),
        # A participle is a modifier before a noun, unless it is part of a verb or follows its subject.
        (r"(?<=[DJQPTV.,C#NU])E(?=[JNSU])|(?<=[DPV]R)E(?=[JNSU])", "J"),
    )
]


def tag_text(text: str) -> tuple[list[str], str]:
    """Return the words and punctuation of `text`, and a string with one tag for each.

    Nouns are tagged N, S or U, and modifiers J.
    """
    text = _HTML_ENTITY_PATTERN.sub(lambda entity: html.unescape(entity.group()), text)
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION_REPLACEMENTS)
    text = _LINE_WRAP_PATTERN.sub(" ", text)
    text = _LATEX_ACCENT_PATTERN.sub(r"\1\2", text)
    text = _MARKUP_PATTERN.sub(" , ", text)
    words = _TOKEN_PATTERN.findall(text)
    # In title case or uppercase text, capitalization does not indicate a proper noun.
    is_sentence_case = sum(map(str.islower, words)) > sum(word[0].isupper() for word in words)
    tags = "." + "".join([_tag_word(word[: _MAX_WORD_LENGTH + 1], is_sentence_case) for word in words]) + "."
    for pattern, tag in _CONTEXT_RULES:
        tags = pattern.sub(tag, tags)
    return words, tags[1:-1]


@lru_cache(maxsize=2**17)
def _tag_word(word: str, is_sentence_case: bool) -> str:
    """Return the tag of a word or punctuation mark, before the context rules."""
    if not word[0].isalnum() or len(word) > _MAX_WORD_LENGTH:
        return "." if word in ".!?\n" else ","
    if "'" in word:
        stem, _, suffix = word.rpartition("'")
        if suffix.lower() == "s":
            return "J" if word[0].isupper() and classify_word(stem.lower()) in "NnUJj" else "D"
        if suffix.lower() in ("t", "ll", "ve", "re", "d", "m"):
            return "M"
    tag = classify_word(word.lower())
    if word[1:] != word[1:].lower() and "-" not in word and (is_sentence_case or tag in "NSns"):
        return "U"
    return tag
