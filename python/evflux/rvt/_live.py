"""RVT's windows from events as they arrive."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evflux import _arrays
from evflux._adapter import EventsLike, as_events
from evflux._decoder import as_bytes
from evflux._keyword_sets import RVT_KEYWORDS, RvtLiveOptions
from evflux._native import windows as native
from evflux._options import typed
from evflux.errors import ArgumentError, OutOfMemoryError
from evflux.rvt._config import as_grid, rvt_settings
from evflux.rvt._results import Oddities, layout_from

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

    from evflux._recording import PathLike


class Window(NamedTuple):
    end_us: int
    data: NDArray[Any]


class LiveWindows:
    """Takes bytes or events, and returns each window as it closes.

    Args:
        start_us: Windows end at start_us + k * stride for k >= 1. By default it is the first time
            that is seen.
        ev_repr_timestamps_us: Or they end at these times.
        threads: For reading and converting what is pushed. Counting takes one.
        options: `input_format` names the format of bytes that come without a header. A custom
            data set needs `width` and `height`.
    """

    @typed(RvtLiveOptions, tolerated=RVT_KEYWORDS)
    def __init__(
        self,
        dataset: str = "gen4",
        *,
        start_us: float | None = None,
        ev_repr_timestamps_us: ArrayLike | PathLike | None = None,
        threads: int | None = 1,
        **options: Unpack[RvtLiveOptions],
    ) -> None:
        grid = None if ev_repr_timestamps_us is None else as_grid(ev_repr_timestamps_us)
        if grid is not None and (start_us is not None or len(grid) == 0):
            raise ArgumentError("ev_repr_timestamps_us must not be empty, or come with start_us")
        start = 0 if start_us is None else _time(start_us, "start_us")
        config = rvt_settings(dataset, options, RvtLiveOptions).config()
        self._live, layout = native.create_live(config, start_us is not None, start, grid)
        self.layout = layout_from(layout)
        self._threads = threads
        self._lock = threading.Lock()

    def push(self, data: bytes | bytearray | memoryview | EventsLike) -> list[Window]:
        """Add events, or bytes of a Prophesee stream. A later event closes a window."""
        source: Any = data
        with self._lock:
            if _holds_bytes(source):
                native.push_bytes(self._live, as_bytes(source))
            else:
                native.push_events(self._live, as_events(source, threads=self._threads))
            return self._take(None)

    def advance(self, t_us: float) -> list[Window]:
        """Say that all events up to and including `t_us` have come, to close windows in silence."""
        with self._lock:
            native.advance(self._live, _time(t_us, "t_us"))
            return self._take(None)

    def flush(self) -> list[Window]:
        """Close the rest of a given grid, or else the windows up to that of the last event."""
        with self._lock:
            native.flush(self._live)
            return self._take(None)

    def take(self, limit: int) -> list[Window]:
        """Up to `limit` windows that are still waiting, after an `OutOfMemoryError`."""
        with self._lock:
            return self._take(_arrays.whole_number(limit, "limit", 0))

    @property
    def oddities(self) -> Oddities:
        """The counts so far. `late` events came after a window that would hold them had closed."""
        with self._lock:
            return Oddities(**native.oddities(self._live))

    def _take(self, limit: int | None) -> list[Window]:
        ready = native.ready(self._live)
        count = ready if limit is None else min(ready, limit)
        if count == 0:
            return []
        try:
            block = _arrays.empty((count, *self.layout.shape), self.layout.dtype)
        except OutOfMemoryError as error:
            raise OutOfMemoryError(
                f"{count} windows closed at once, as after a jump in time: {error}; "
                "they wait for take(limit)"
            ) from None
        return [Window(native.take(self._live, data), data) for data in block]


def _time(value: float, name: str) -> int:
    """The last whole microsecond that is not after `value`."""
    edge = _arrays.time_edge(value, name)
    return edge - 1 if edge > max(value, _arrays.EARLIEST) else edge


def _holds_bytes(data: object) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim == 1 and data.dtype.kind == "u"
    return isinstance(data, (bytes, bytearray, memoryview))
