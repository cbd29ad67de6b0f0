"""Selects the format of a column, such as its date order or decimal mark, by majority over all of its rows."""

from collections.abc import Sequence
from itertools import product

import polars as pl

from edgewise.readers.source_table import SourceTable

#: A format excludes another if the values that support it outnumber those that support the other by more than
#: this factor.
DOMINANCE_RATIO = 19


def select_best_parse(
    table: SourceTable, column: str, statistic: str, candidates: Sequence[pl.Series]
) -> tuple[pl.Series, pl.Series]:
    """Select the format that parses the most values of a column, counted over all chunks of the source.

    Args:
        table: The table or chunk that contains the column.
        column: The name of the column.
        statistic: A name for the counts that is unique within the column.
        candidates: The column parsed in each format, null where parsing failed. The first wins a tie.

    Returns:
        The best candidate, and a Boolean mask of the rows that have a different value in a candidate that the
        best one does not exclude.
    """
    candidate_indices = range(len(candidates))
    index_pairs = list(product(candidate_indices, repeat=2))
    masks = [
        candidates[first].is_not_null() & (candidates[second].is_null() | (first == second))
        for first, second in index_pairs
    ]
    # counts[i, j] is the number of values that format i parses and j does not; counts[i, i], all that i parses.
    counts = dict(zip(index_pairs, table.count_source_rows(column, statistic, *masks), strict=True))
    best_index = max(candidate_indices, key=lambda index: counts[index, index])
    best_candidate = candidates[best_index]
    is_ambiguous = pl.repeat(False, len(best_candidate), eager=True)
    for index, candidate in enumerate(candidates):
        if index != best_index and counts[best_index, index] <= DOMINANCE_RATIO * counts[index, best_index]:
            is_ambiguous |= (best_candidate != candidate).fill_null(False)
    return best_candidate, is_ambiguous
