"""tonic's transforms on the C kernels, with its arguments, shapes and types.

`sensor_size` is (width, height, polarities), and times are in the events' own unit. The three
representations also take the keywords `dtype` and `threads`.
"""

from __future__ import annotations

import os
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from evflux import _arrays, _columns, _masks, _represent, _stages
from evflux._adapter import as_events
from evflux._native import stages as native
from evflux.errors import ArgumentError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from evflux._adapter import EventsLike

__all__ = ["Denoise", "Rectify", "RefractoryPeriod", "ToFrame", "ToTimesurface", "ToVoxelGrid"]

_Events = TypeVar("_Events", bound="EventsLike")


@dataclass(frozen=True)
class ToFrame:
    """Counts events in slices: int16 (slices, polarities, height, width), saturating.

    Events without a field y, such as audio, give (slices, polarities, width).

    Args:
        sensor_size: None takes the smallest that holds each sample.
        time_window, event_count, n_time_bins, n_event_bins: Exactly one of them chooses slices of
            a fixed time, of a fixed number of events, or a fixed number of either kind.
        overlap: In time, in events, or as a share of a bin.
        include_incomplete: Add the partly filled last slice of `time_window` or `event_count`.
        start_time, end_time: For `time_window`, in place of the first and last event's time.
    """

    sensor_size: Sequence[int] | None
    time_window: float | None = None
    event_count: int | None = None
    n_time_bins: int | None = None
    n_event_bins: int | None = None
    overlap: float = 0
    include_incomplete: bool = False
    start_time: float | None = None
    end_time: float | None = None
    _: KW_ONLY
    dtype: DTypeLike = np.int16
    threads: int | None = None

    def __call__(self, events: EventsLike) -> NDArray[Any]:
        slicing, bins, window = self._slicing()
        columns = _represent.fields(events, self.threads, optional="y")
        size = _smallest_sensor(columns) if self.sensor_size is None else self.sensor_size
        options = _represent.Options(
            _represent.EVENT_FRAME,
            *_slice_shape(size, columns),
            bins,
            window,
            slicing=slicing,
            overlap=_represent.number(self.overlap, "overlap"),
            include_incomplete=self.include_incomplete,
            start_time=_optional_number(self.start_time, "start_time"),
            end_time=_optional_number(self.end_time, "end_time"),
        )
        frames = _represent.tensor(columns, options, self.dtype, None, self.threads)
        names = events.dtype.names if isinstance(events, np.ndarray) else None
        return frames[:, :, 0] if names and not _columns.find_name("y", names) else frames

    def _slicing(self) -> tuple[int, int, float]:
        """The way of slicing, with its bins and its window."""
        ways = (self.time_window, self.event_count, self.n_time_bins, self.n_event_bins)
        if ways.count(None) != len(ways) - 1:
            raise ArgumentError(
                "give exactly one of time_window, event_count, n_time_bins and n_event_bins"
            )
        if self.n_time_bins is not None:
            return _represent.BY_TIME_BINS, _represent.bin_count(self.n_time_bins, "n_time_bins"), 0
        if self.n_event_bins is not None:
            bins = _represent.bin_count(self.n_event_bins, "n_event_bins")
            return _represent.BY_EVENT_BINS, bins, 0
        if self.event_count is not None:
            count = _represent.positive(self.event_count, "event_count")
            return _represent.BY_EVENT_COUNT, 0, count
        return _represent.BY_TIME_WINDOW, 0, _represent.positive(self.time_window, "time_window")


@dataclass(frozen=True)
class ToVoxelGrid:
    """`evflux.dense.voxel_grid` in float64: (n_time_bins, 1, height, width)."""

    sensor_size: Sequence[int]
    n_time_bins: int
    _: KW_ONLY
    dtype: DTypeLike = np.float64
    threads: int | None = None

    def __call__(self, events: EventsLike) -> NDArray[Any]:
        height, width, polarities = _sensor(self.sensor_size)
        if polarities != 2:
            raise ArgumentError(f"a voxel grid needs a sensor of 2 polarities, not {polarities}")
        options = _represent.voxel_options(height, width, self.n_time_bins)
        source = _represent.source(events, self.threads)
        return _represent.tensor(source, options, self.dtype, None, self.threads)


@dataclass(frozen=True)
class ToTimesurface:
    """`evflux.dense.time_surface` in float64: (slices, polarities, height, width)."""

    sensor_size: Sequence[int]
    dt: float
    tau: float
    _: KW_ONLY
    dtype: DTypeLike = np.float64
    threads: int | None = None

    def __call__(self, events: EventsLike) -> NDArray[Any]:
        columns = _represent.fields(events, self.threads)
        height, width, polarities = _slice_shape(self.sensor_size, columns)
        options = _represent.surface_options(height, width, self.dt, self.tau)
        options = options._replace(polarities=polarities)
        return _represent.tensor(columns, options, self.dtype, None, self.threads)


@dataclass(frozen=True)
class Denoise(_stages.Stage):
    """Keeps events that follow one on any of the four neighbours by less than `filter_time`.

    As in tonic, every pixel counts as having fired at time 0. The result has the input's type.
    """

    filter_time: float

    def _build(self) -> object:
        return _named("denoise", filter_time=self.filter_time, like_tonic=True)

    def __call__(self, events: _Events) -> _Events:
        return _remove_noise(events, "background", self.filter_time)


@dataclass(frozen=True)
class RefractoryPeriod(_stages.Stage):
    """Keeps events that come more than `delta` after their pixel's previous one, kept or not.

    A pair (least, most) draws a period for each sample. As in tonic, events at time 0 are dropped.
    The result has the input's type.
    """

    delta: float | Sequence[float]

    def _build(self) -> object:
        return _named("refractory_period", delta=self.delta, like_tonic=True)

    @staticmethod
    def get_params(delta: float | Sequence[float]) -> float:
        if not isinstance(delta, (tuple, list)):
            return _represent.number(delta, "delta")
        least, most = delta
        # The global generator, which tonic's users and DataLoader workers seed.
        return int((most - least) * np.random.random_sample() + least)  # noqa: NPY002

    def __call__(self, events: _Events) -> _Events:
        return _remove_noise(events, "refractory", self.get_params(self.delta))


class Rectify(_stages.Stage):
    """Moves each event to the position that a map of (height, width, 2) gives for its pixel."""

    def __init__(self, map: ArrayLike | str | os.PathLike[str]) -> None:
        if isinstance(map, (str, os.PathLike)):
            memory, width, height = native.load_map(os.fsencode(map))
            map = _arrays.view(memory, np.float32).reshape(height, width, 2)
        self.map = np.array(map, np.float32, order="C")
        if self.map.ndim != 3 or self.map.shape[2] != 2:
            raise ArgumentError(f"a map has the shape (height, width, 2), not {self.map.shape}")
        self._build()

    def _build(self) -> object:
        return native.rectify(self.map, self.map.shape[1], self.map.shape[0])

    def __call__(self, events: EventsLike) -> Any:
        return _stages.Native([self]).apply(as_events(events), (0, 0, 0)).events


def _named(name: str, **arguments: ArrayLike) -> object:
    pairs = ((key, np.array(value, np.float64).ravel()) for key, value in arguments.items())
    return native.named(name, tuple(pairs))


def _remove_noise(events: _Events, method: str, period: float) -> _Events:
    kept: _Events = _masks.select(
        events, lambda all_: _masks.keep(all_, noise=method, period_us=period, like_tonic=True)
    )
    return kept


def _optional_number(value: float | None, name: str) -> float | None:
    return None if value is None else _represent.number(value, name)


def _sensor(size: Sequence[int]) -> tuple[int, int, int]:
    """(height, width, polarities) of tonic's (width, height, polarities)."""
    try:
        width, height, polarities = size
    except (TypeError, ValueError):
        raise ArgumentError(
            f"sensor_size must be (width, height, polarities), not {size}"
        ) from None
    return *_represent.sensor(height, width), _arrays.whole_number(polarities, "polarities", 1, 127)


def _slice_shape(size: Sequence[int], columns: _represent.Fields) -> tuple[int, int, int]:
    height, width, polarities = _sensor(size)
    p = columns[3]
    if polarities == 1 and p.size and p.min() != p.max():
        raise ArgumentError("the sensor has one polarity, but the events have more")
    return height, width, polarities


def _smallest_sensor(columns: _represent.Fields) -> tuple[int, int, int]:
    _, x, y, p = columns
    if not x.size:
        raise ArgumentError("a sample without events needs a sensor_size")
    return max(int(x.max()), 0) + 1, max(int(y.max()), 0) + 1, len(np.unique(p))
