"""Nets the events that undo others, such as returns and unlikes, against the events that they undo."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgewise.data.arrays import BoolArray
from edgewise.schemas.event_types import PURCHASE, RATING, REFUND, RETURN, EventSemantics


class NettedEvents(NamedTuple):
    """The events after netting, in their original order.

    Attributes:
        values: The values, with each quantity reduced by the units that were undone later.
        is_neutral: The events that count neither for nor against the item.
    """

    values: NDArray[np.float64]
    is_neutral: BoolArray


def net_events(
    pair_keys: np.ndarray,
    semantics_by_type: Sequence[EventSemantics],
    type_codes: np.ndarray,
    values: NDArray[np.float64],
) -> NettedEvents:
    """Net each user's events on each item.

    A return, refund, cancellation or negative quantity removes units from the latest purchases, and counts
    against the item only if no unit remains. Any other undoing event, such as an unlike, only retracts.

    Args:
        pair_keys: (event_count,), equal for the same user and item. Events are in history order.
        semantics_by_type: The semantics of each event type.
        type_codes: (event_count,), each event's index in `semantics_by_type`.
        values: (event_count,), with NaN for a missing value.

    Returns:
        The net values, and which events are neutral.
    """
    netted = NettedEvents(values.copy(), np.zeros(len(values), bool))
    is_undo_type = np.array([semantics.undoes is not None for semantics in semantics_by_type], bool)
    is_undo = is_undo_type[type_codes] | (values < 0)
    if is_undo.any():
        pair_indices = np.unique(pair_keys, return_inverse=True)[1]
        affected_indices = np.flatnonzero(np.isin(pair_indices, pair_indices[is_undo]))
        balances = defaultdict[int, _PairBalance](lambda: _PairBalance(netted))
        for index, pair_index, type_code in zip(
            affected_indices.tolist(),
            pair_indices[affected_indices].tolist(),
            type_codes[affected_indices],
            strict=True,
        ):
            balances[pair_index].apply_event(index, semantics_by_type[type_code], type_code)
    return netted


class _PairBalance:
    """The events of one user on one item that are not undone yet. It writes its results into `netted`."""

    def __init__(self, netted: NettedEvents) -> None:
        self._values, self._is_neutral = netted
        #: Event indices by action, or by type code for plain interactions.
        self._stacks = defaultdict[str | int, list[int]](list)
        #: Units since the last purchase, by action.
        self._returned_units = defaultdict[str, float](float)

    def apply_event(self, index: int, semantics: EventSemantics, type_code: int) -> None:
        """Push the event at `index` onto its stack, or remove the units that it undoes."""
        value = self._values[index]
        action = semantics.action or type_code
        if semantics.undoes == PURCHASE:
            self._apply_return(index, semantics.action or RETURN, 1 if isnan(value) else abs(value))
        elif semantics.undoes is not None:
            is_quantity = semantics.undoes == "cart" and not isnan(value)
            self._remove_units(semantics.undoes, abs(value) if is_quantity else np.inf)
            self._is_neutral[index] = True
        elif value < 0 and semantics.weight > 0 and action != RATING:
            self._is_neutral[index] = self._remove_units(action, -value)
        elif semantics.action is not None or value > 0:
            self._stacks[action].append(index)
            if action == PURCHASE:
                self._returned_units.clear()

    def _apply_return(self, index: int, action: str, units: float) -> None:
        # A return and its refund are two events about the same units.
        already_removed_units = max(self._returned_units[RETURN], self._returned_units[REFUND])
        self._returned_units[action] += units
        self._is_neutral[index] = self._remove_units(
            PURCHASE, max(self._returned_units[action] - already_removed_units, 0)
        )

    def _remove_units(self, action: str | int, units: float) -> bool:
        """Remove `units` from the latest events of `action`, and return whether any such event remains."""
        stack = self._stacks[action]
        while stack and units > 0:
            quantity = 1 if isnan(self._values[stack[-1]]) else max(self._values[stack[-1]], 0)
            # The tolerance absorbs the rounding of fractional quantities.
            if quantity > units + 1e-9:
                self._values[stack[-1]] = quantity - units
            else:
                self._is_neutral[stack.pop()] = True
            units -= quantity
        return bool(stack)
