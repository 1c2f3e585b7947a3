"""Representations as NumPy arrays, in tonic's shapes.

Times are microseconds. Below, t0 is the first time and span the last minus t0. Events off the
sensor are dropped with a warning, and unsorted ones give the result of their sorted form.

Every function takes these keywords:
    dtype: The result's type. Counts saturate.
    out: An array of the result's shape, to be overwritten and returned.
    threads: By default, the CPUs that the process may run on. The result never depends on it.
    t_start_us, t_end_us: Replace t0 and t0 + span, and leave out the events outside that
        half-open range.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from evflux import _arrays, _represent
from evflux._build import build

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from evflux._adapter import EventsLike

__all__ = ["event_frame", "mixed_density_stack", "stacked_histogram", "time_surface", "voxel_grid"]


def voxel_grid(
    events: EventsLike,
    height: int,
    width: int,
    n_time_bins: int = 5,
    *,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    t_start_us: float | None = None,
    t_end_us: float | None = None,
) -> NDArray[Any]:
    """Polarities spread over the two nearest time bins: float32 (n_time_bins, 1, height, width).

    With u = n_time_bins * (t - t0) / span, i = floor(u) and f = u - i, an event adds p * (1 - f)
    to bin i and p * f to bin i + 1, where they exist.
    """
    edges = _arrays.time_range(t_start_us, t_end_us)
    options = _represent.voxel_options(height, width, n_time_bins, edges)
    return _represent.tensor(_represent.source(events, threads), options, dtype, out, threads)


def event_frame(
    events: EventsLike,
    height: int,
    width: int,
    n_time_bins: int = 10,
    *,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    t_start_us: float | None = None,
    t_end_us: float | None = None,
) -> NDArray[Any]:
    """Counts in equal time bins, OFF first: int16 (n_time_bins, 2, height, width).

    A bin is span // n_time_bins long, and the events after the last are left out. If that length
    is 0, all events go to bin 0.
    """
    edges = _arrays.time_range(t_start_us, t_end_us)
    options = _represent.frame_options(height, width, n_time_bins, edges)
    return _represent.tensor(_represent.source(events, threads), options, dtype, out, threads)


def time_surface(
    events: EventsLike,
    height: int,
    width: int,
    dt: float,
    tau: float,
    *,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    t_start_us: float | None = None,
    t_end_us: float | None = None,
) -> NDArray[Any]:
    """Each cell's latest event, decayed: float32 (max(span // dt, 1), 2, height, width).

    Slice i ends at e = t0 + (i + 1) * dt. A cell holds exp((m - e) / tau), with m its latest time
    below e, or 0 if there is none.
    """
    edges = _arrays.time_range(t_start_us, t_end_us)
    options = _represent.surface_options(height, width, dt, tau, edges)
    return _represent.tensor(_represent.source(events, threads), options, dtype, out, threads)


def stacked_histogram(
    events: EventsLike,
    height: int,
    width: int,
    bins: int = 10,
    cutoff: int | None = 10,
    *,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    t_start_us: float | None = None,
    t_end_us: float | None = None,
    backend: str = "auto",
) -> NDArray[Any]:
    """RVT's histogram of one window, OFF planes first: uint8 (2 * bins, height, width).

    Counts saturate at `cutoff`, and at 255. `backend` is a name of `evflux.backends()`.
    """
    parameters = {"bins": bins, "cutoff": cutoff, "backend": backend}
    times = _arrays.time_range(t_start_us, t_end_us)
    return build(
        events,
        "stacked_histogram",
        height,
        width,
        parameters,
        dtype=dtype,
        out=out,
        threads=threads,
        times=times,
    )


def mixed_density_stack(
    events: EventsLike,
    height: int,
    width: int,
    bins: int = 10,
    cutoff: int | None = 32,
    *,
    dtype: DTypeLike | None = None,
    out: NDArray[Any] | None = None,
    threads: int | None = None,
    t_start_us: float | None = None,
    t_end_us: float | None = None,
    backend: str = "auto",
) -> NDArray[Any]:
    """RVT's sums of polarity over ever longer parts of one window: int8 (bins, height, width).

    Sums saturate at +-`cutoff`. `backend` is a name of `evflux.backends()`.
    """
    parameters = {"bins": bins, "cutoff": cutoff, "backend": backend}
    times = _arrays.time_range(t_start_us, t_end_us)
    return build(
        events,
        "mixeddensity_stack",
        height,
        width,
        parameters,
        dtype=dtype,
        out=out,
        threads=threads,
        times=times,
    )
