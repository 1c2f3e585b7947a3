"""The C filters as masks, and rows of any kind of events by a mask."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from evflux import _arrays
from evflux._adapter import as_events
from evflux._events import Events
from evflux._native import filters as native
from evflux.errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    from numpy.typing import NDArray

# By the values of evf_noise_method.
_NOISE_METHODS = {None: 0, "refractory": 1, "background": 2}


def keep(
    events: Events,
    *,
    hot_pixel_percentile: float | None = None,
    noise: str | None = None,
    period_us: float = 0.0,
    like_tonic: bool = False,
    threads: int | None = None,
) -> NDArray[np.bool_]:
    """Which events pass the hot-pixel filter and then the noise filter, in the order given."""
    if noise not in _NOISE_METHODS:
        raise ArgumentError(f"method must be 'refractory' or 'background', not {noise!r}")
    for name, value in (("percentile", hot_pixel_percentile or 0), ("period", period_us)):
        if not isinstance(value, numbers.Real):
            raise ArgumentTypeError(f"the {name} must be a number, not {value!r}")
    mask = _arrays.empty((len(events),), np.bool_)
    native.mask(
        events,
        mask,
        hot_pixel_percentile is not None,
        hot_pixel_percentile or 0.0,
        _NOISE_METHODS[noise],
        period_us,
        like_tonic,
        threads,
    )
    return mask


def select(source: Any, choose: Callable[[Events], NDArray[np.bool_]]) -> Any:
    """The rows of `source` that `choose` marks, in the source's own type and encoding.

    A path or a recording gives `Events`.
    """
    polars = sys.modules.get("polars")
    if polars and isinstance(source, polars.LazyFrame):
        return source.map_batches(
            lambda frame: select(frame, choose),
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=False,
        )
    events = as_events(source, optional="yp")
    mask = choose(events)
    if isinstance(source, np.ndarray):
        return source.compress(mask)
    if isinstance(source, Mapping):
        return {name: np.asarray(column)[mask] for name, column in source.items()}
    arrow = sys.modules.get("pyarrow")
    if (polars and isinstance(source, polars.DataFrame)) or (
        arrow and isinstance(source, (arrow.Table, arrow.RecordBatch))
    ):
        return source.filter(mask)
    return events[mask]
