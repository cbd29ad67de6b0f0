"""Tracks a training job's stage, overall progress and learning curves. Lease renewals store them."""

import math
from typing import NamedTuple

from edgewise.services.leases import LeaseRenewer

_MAX_CURVE_POINTS = 120


class ProgressRange(NamedTuple):
    """A subinterval of the progress scale from 0 to 1."""

    start: float
    width: float

    def interpolate(self, fraction: float) -> float:
        """Return the overall progress when `fraction` of this range is complete."""
        return self.start + self.width * fraction

    def split_at(self, fraction: float) -> tuple[ProgressRange, ProgressRange]:
        """Return the ranges before and after `fraction` of this one."""
        return (
            ProgressRange(self.start, self.width * fraction),
            ProgressRange(self.interpolate(fraction), self.width * (1 - fraction)),
        )


#: The range of each stage within one model's range. Other stages do not advance the progress.
_STAGE_RANGES = {
    "fit": ProgressRange(0.0, 0.55),
    "evaluate": ProgressRange(0.55, 0.05),
    "refit": ProgressRange(0.6, 0.25),
    "cells": ProgressRange(0.85, 0.0),
    "write items": ProgressRange(0.85, 0.05),
    "write users": ProgressRange(0.9, 0.03),
    "write entities": ProgressRange(0.9, 0.03),
    "index": ProgressRange(0.93, 0.02),
    "keyphrases": ProgressRange(0.95, 0.05),
}


class JobProgress:
    """Converts per-stage progress reports to the job properties that `renewer` writes."""

    def __init__(self, renewer: LeaseRenewer) -> None:
        self._renewer = renewer
        self._model_name = ""
        self._model_range = ProgressRange(0.0, 1.0)
        self._progress = 0.0
        # The renewal thread serializes this dict, so it is replaced instead of mutated.
        self._curves: dict[str, list[dict[str, float]]] = {}

    def start_model(self, model_name: str, progress_range: ProgressRange) -> None:
        """Attribute the following reports to `model_name`, within `progress_range` of the job."""
        self._model_name = model_name
        self._model_range = progress_range
        self._curves = self._curves | {model_name: []}
        self.report_progress("fit", 0.0)

    def report_progress(self, stage: str, fraction: float, **metrics: float) -> None:
        """Record the completed `fraction` of `stage`, and the finite values among `metrics`.

        Raises:
            LeaseLost: The job was cancelled or reassigned. This interrupts the running fit.
        """
        self._renewer.require_lease()
        fraction = float(fraction)
        finite_metrics = {name: float(value) for name, value in metrics.items() if math.isfinite(value)}
        if finite_metrics and stage == "fit":
            self._append_curve_point({"fraction": fraction, **finite_metrics})
        model_fraction = _STAGE_RANGES[stage].interpolate(fraction) if stage in _STAGE_RANGES else 0.0
        self._progress = max(self._progress, self._model_range.interpolate(model_fraction))
        self._renewer.job_properties = {
            "stage": f"{self._model_name} {stage}".strip(),
            "progress": self._progress,
            "figures": finite_metrics,
            "curves": self._curves,
        }

    def _append_curve_point(self, point: dict[str, float]) -> None:
        curve = self._curves.get(self._model_name, [])
        if len(curve) >= _MAX_CURVE_POINTS:
            # Downsampling, unlike truncation, keeps the curve spanning the whole fit.
            curve = curve[::2]
        self._curves = self._curves | {self._model_name: [*curve, point]}
