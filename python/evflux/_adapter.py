"""Turns every accepted kind of events into `Events`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from evflux import _columns
from evflux._events import Events, Origin, from_arrays
from evflux._recording import Recording, read
from evflux.errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import TypeAlias


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


EventsLike: TypeAlias = """(
    Events | Recording | str | os.PathLike[str] | NDArray[np.void] | Mapping[str, ArrayLike]
    | pl.DataFrame | pl.LazyFrame | ArrowStream
)"""


def as_events(
    source: EventsLike, *, threads: int | None = None, exact: bool = False, optional: str = ""
) -> Events:
    """`source` as `Events`, sharing the columns that need no change. Never write to the result.

    Args:
        threads: For reading and converting.
        exact: Make a coordinate outside uint16 an error. Otherwise it becomes 65535, which is
            off every sensor.
        optional: The columns, such as "yp", that may be absent. They are then 0.
    """
    if isinstance(source, Events):
        return source
    if isinstance(source, (str, os.PathLike)):
        return read(source, threads=threads)
    if isinstance(source, Recording):
        return source.slice(threads=threads)
    return _with_origin(_from_table(*_table_of(source), threads, exact, optional), source)


def with_fractions(
    source: EventsLike, threads: int | None
) -> tuple[EventsLike, tuple[NDArray[np.float32], NDArray[np.float32]] | None]:
    """The events, and their x and y if either is a column of floats. The events' own are then 0."""
    if isinstance(source, (Events, Recording, str, os.PathLike)):
        return source, None
    names, fetch = _table_of(source)
    x_name, y_name = (_columns.require_name(column, names) for column in "xy")
    x, y = np.asarray(fetch(x_name)), np.asarray(fetch(y_name))
    if "f" not in (x.dtype.kind, y.dtype.kind):
        return _with_origin(_from_table(names, fetch, threads, False, ""), source), None
    zeros = {x_name: np.zeros(x.shape, np.uint16), y_name: np.zeros(y.shape, np.uint16)}
    events = _from_table(
        names, lambda name: zeros[name] if name in zeros else fetch(name), threads, False, ""
    )
    exact = np.ascontiguousarray(x, np.float32), np.ascontiguousarray(y, np.float32)
    return _with_origin(events, source), exact


def _table_of(source: Any) -> tuple[Collection[str], Callable[[str], ArrayLike]]:
    """The names of the columns, and a function that fetches one."""
    if isinstance(source, np.ndarray) and source.dtype.names:
        return source.dtype.names, source.__getitem__
    if isinstance(source, Mapping):
        return source.keys(), source.__getitem__
    names, fetch = _frame_columns(source)
    return names, _with_seconds(fetch, names)


def _with_origin(events: Events, source: object) -> Events:
    origin = Origin.of(source)
    return from_arrays((events.t, events.x, events.y, events.p), *origin) if origin else events


def _from_table(
    names: Collection[str],
    fetch: Callable[[str], ArrayLike],
    threads: int | None,
    exact: bool,
    optional: str,
) -> Events:
    t = fetch(_columns.require_name("t", names))
    x, y, p = [
        np.broadcast_to(np.uint8(0), np.shape(t))
        if column in optional and _columns.find_name(column, names) is None
        else fetch(_columns.require_name(column, names))
        for column in "xyp"
    ]
    return from_arrays(_columns.convert(t, x, y, p, exact=exact, threads=threads))


def _frame_columns(source: Any) -> tuple[list[str], Callable[[str], NDArray[Any]]]:
    # Polars hangs in a forked child, so neither import nor use it for another library's table.
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(source, (arrow.Table, arrow.RecordBatch)):
        return source.schema.names, lambda name: _from_arrow(source.column(name), name)
    polars = sys.modules.get("polars")
    if polars and isinstance(source, polars.LazyFrame):
        frame = source.collect()
    elif polars and isinstance(source, polars.DataFrame):
        frame = source
    elif hasattr(source, "__arrow_c_stream__"):
        import polars as pl

        frame = pl.DataFrame(source)
    else:
        kind = "an array without field names" if isinstance(source, np.ndarray) else type(source)
        raise ArgumentTypeError(
            "events must be evflux.Events, a path, a structured array, a mapping of columns, "
            f"a Polars frame or an Arrow table, not {kind}"
        )
    return frame.columns, lambda name: _from_polars(frame.get_column(name))


def _from_arrow(column: Any, name: str) -> NDArray[Any]:
    _refuse_nulls(column.null_count, name)
    values: NDArray[Any] = column.to_numpy(zero_copy_only=False)
    return values


def _from_polars(column: pl.Series) -> NDArray[Any]:
    _refuse_nulls(column.null_count(), column.name)
    return column.to_numpy()


def _refuse_nulls(count: int, name: str) -> None:
    if count:
        raise ArgumentError(f"column {name} has {count} missing values")


def _with_seconds(
    fetch: Callable[[str], NDArray[Any]], names: Collection[str]
) -> Callable[[str], NDArray[Any]]:
    """In frames, as in files, a time with a fraction is in seconds."""

    def fetch_column(name: str) -> NDArray[Any]:
        values = fetch(name)
        if name != _columns.find_name("t", names):
            return values
        if values.dtype == "m8[us]":
            return values.view(np.int64)  # Spares the search for NaT, as there are no nulls.
        if values.dtype.kind != "f":
            return values
        _columns.doubt_seconds(values)
        return _columns.from_seconds(values)

    return fetch_column
