"""Converts the markup in product descriptions, paper titles and abstracts to plain text."""

import html
import re
from html.parser import HTMLParser
from typing import override

_INLINE_TAGS = frozenset(
    ("a", "abbr", "b", "code", "em", "font", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "u")
)
_INVISIBLE_TAGS = ("script", "style")
_PUBLISHER_BLOCK_TAG_PATTERN = re.compile(r"</?jats:(?:p|title|sec)(?:\s[^<>]*)?>")
_PUBLISHER_TAG_PATTERN = re.compile(r"</?(?:i|b|em|strong|sub|sup|scp|(?:mml|jats):\w+)(?:\s[^<>]*)?>")


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[str] = []
        self._is_visible = True

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._is_visible = tag not in _INVISIBLE_TAGS

    @override
    def handle_endtag(self, tag: str) -> None:
        self._is_visible = True
        if tag not in _INLINE_TAGS:
            self.fragments.append("\n")

    @override
    def handle_data(self, data: str) -> None:
        if self._is_visible:
            self.fragments.append(data)


def convert_html_to_text(markup: str) -> str:
    """Return the visible text of `markup`, with entities decoded and one line per block element."""
    extractor = _TextExtractor()
    extractor.feed(markup)
    extractor.close()
    lines = (" ".join(line.split()) for line in "".join(extractor.fragments).splitlines())
    return "\n".join(filter(None, lines))


def strip_publisher_markup(text: str | None) -> str:
    """Remove known HTML, MathML and JATS tags from a title or abstract, and keep other angle brackets."""
    text = _PUBLISHER_BLOCK_TAG_PATTERN.sub(" ", html.unescape(text or ""))
    return _PUBLISHER_TAG_PATTERN.sub("", text)
