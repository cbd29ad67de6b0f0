"""Progress reporting for the nested steps of one fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class ProgressRange:
    """The interval of a fit's total progress that one step covers.

    Attributes:
        report_progress: Receives the completed fraction of the whole fit.
        start: The fraction of the whole fit at which the step starts.
        end: The fraction of the whole fit at which the step ends.
    """

    report_progress: Callable[[float], None] = lambda fraction: None
    start: float = 0.0
    end: float = 1.0

    def report_fraction(self, fraction: float) -> None:
        """Report the completed fraction of this range."""
        self.report_progress(self._to_total_fraction(fraction))

    def create_subrange(self, start: float, end: float) -> ProgressRange:
        """Return the range between two fractions of this range."""
        return ProgressRange(
            self.report_progress, self._to_total_fraction(start), self._to_total_fraction(end)
        )

    def iterate_blocks(self, total_count: int, block_size: int) -> Iterator[slice]:
        """Yield slices that cover `range(total_count)`, and report progress before each."""
        for start in range(0, total_count, block_size):
            self.report_fraction(start / total_count)
            yield slice(start, min(start + block_size, total_count))

    def _to_total_fraction(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)
