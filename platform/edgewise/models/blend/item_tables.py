"""The item data from training that several components of a blend share."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from edgewise.data import BoolArray, FloatArray
from edgewise.models.blend.embeddings import SentenceEmbeddings
from edgewise.models.blend.neighbor_table import NeighborTable
from edgewise.models.blend.tfidf import TfidfModel


@dataclass(frozen=True, eq=False)
class ItemTables:
    """Shared tables. A table that only one component reads is a field of that component instead.

    Attributes:
        has_item_record: The `(item_count,)` mask that is false for placeholders.
        popularity: The `(item_count + 1,)` popularity from 0 to 1, in which recent events count more.
        training_end_time: The timestamp of the last training event, if any event has one.
        cooccurrence: The neighbors by the cosine between the items' sets of users.
        tfidf: The term statistics, if any item has content.
        sentence_embeddings: The vectors of the `text` model, if the blend uses it.
        user_counts: For interactions, the `(item_count + 1,)` number of users of each item.
        transitions: For interactions with timestamps, the items that users chose soon after each item.
        references: For citations, the `(item_count, item_count)` matrix of citing and cited papers.
    """

    has_item_record: BoolArray
    popularity: FloatArray
    training_end_time: float | None
    cooccurrence: NeighborTable
    tfidf: TfidfModel | None = None
    sentence_embeddings: SentenceEmbeddings | None = None
    user_counts: FloatArray | None = None
    transitions: NeighborTable | None = None
    references: csr_array | None = None

    @property
    def item_count(self) -> int:
        """The number of items at training time."""
        return len(self.has_item_record)
