"""The result of reading: validated tables with fixed column names."""

from dataclasses import dataclass

import polars as pl

from edgewise.readers.spool import FrameSpool

TIMESTAMP_DTYPE = pl.Datetime("us", "UTC")
VECTOR_DTYPE = pl.List(pl.Float32)


@dataclass(frozen=True, eq=False)
class ParsedTables:
    """The tables of one load. A table is None if the sources do not provide it.

    A null value means that the source did not specify it. Timestamps have the type `TIMESTAMP_DTYPE`. Rows are
    in source order.

    Attributes:
        items: `id` (String, unique), then any of `title`, `text` (String); `categories`, `authors`, `aliases`
            (List(String)); `published_at`, `expires_at`; `hidden` (Boolean). Any other column is an attribute
            of type String, Int64, Float64, Boolean, timestamp or List(String).
        events: Chunks with `id`, `user`, `item`, `type` (String), `weight` (Float64) and `at`, of which only
            `user` and `item` are never null. `repeat` numbers the later occurrences of an identical event.
            `replay` is true for a row that a later row supersedes.
        citation_chunks: Chunks of citations from `source` to `target` (String), each a paper id or alias.
        items_are_papers: Whether the items are papers, which are merged by their ids and aliases.
        notes: Sentences that tell the user how the sources were interpreted.
        entities: `id` (unique), `name` (String) and `vector` (`VECTOR_DTYPE`, all of one dimension).
        relations: `id` (unique) and `name`.
        triples: `head`, `relation` and `tail` (String, never null).
        mentions: Unique pairs of `item` and `entity` (String, never null), and `surfaces` (List(String)).
        impressions: `id`, `user`, `at` (never null), and `shown`, `clicked` and `history` (List(String)).
            `history` has the user's items before the impression, oldest first. It is null if it equals the
            history of the user's previous impression.
        items_are_articles: Whether the items are news articles.
    """

    items: pl.DataFrame | None = None
    events: FrameSpool | None = None
    citation_chunks: FrameSpool | None = None
    items_are_papers: bool = False
    notes: tuple[str, ...] = ()
    entities: pl.DataFrame | None = None
    relations: pl.DataFrame | None = None
    triples: pl.DataFrame | None = None
    mentions: pl.DataFrame | None = None
    impressions: pl.DataFrame | None = None
    items_are_articles: bool = False

    @property
    def interactions(self) -> pl.DataFrame | None:
        """All events as one in-memory frame, without `repeat` and `replay`."""
        return None if self.events is None else pl.concat(self.events).drop("repeat", "replay")

    @property
    def citations(self) -> pl.DataFrame | None:
        """All citations as one in-memory frame."""
        return None if self.citation_chunks is None else pl.concat(self.citation_chunks)

    def get_chunks(self) -> dict[str, FrameSpool | list[pl.DataFrame]]:
        """Return the chunks of each table that is present, keyed by its user-facing name."""
        frames = {name: [frame] for name, frame in vars(self).items() if isinstance(frame, pl.DataFrame)}
        spools = {"events": self.events, "citations": self.citation_chunks}
        return {**frames, **{name: spool for name, spool in spools.items() if spool is not None}}

    def count_rows(self) -> dict[str, int]:
        """Return the row count of each table that is present, keyed like `get_chunks`."""
        return {
            name: chunks.row_count if isinstance(chunks, FrameSpool) else len(chunks[0])
            for name, chunks in self.get_chunks().items()
        }
