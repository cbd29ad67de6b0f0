"""The interface of a scorer that extracts keyphrases from documents."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgewise.data import Document
from edgewise.scoring.vector_scorer import ContentScorer


class Keyphrase(NamedTuple):
    """A phrase that was extracted from a document.

    Attributes:
        id: The normalized text, which all spellings of the phrase share.
        text: The phrase as the document spells it.
        score: Its relevance to the document. Higher is better.
    """

    id: str
    text: str
    score: float


@dataclass(frozen=True, eq=False)
class KeyphraseScorer(ContentScorer):
    """A scorer with the `keyphrases` capability."""

    @abstractmethod
    def extract_keyphrases(self, documents: Sequence[Document], k: int) -> list[list[Keyphrase]]:
        """Return up to `k` phrases with distinct ids for each document, by descending score."""

    @abstractmethod
    def get_phrase_id(self, text: str) -> str:
        """Return the id that `text` would have as a keyphrase."""
