"""A recording as the source of a lazy Polars query."""

from __future__ import annotations

import copy
import datetime
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl
from polars.io.plugins import register_io_source

from evflux import _arrays, _columns, _frames, filtering
from evflux._arrays import EARLIEST, LATEST
from evflux._keyword_sets import OpenOptions
from evflux._native import read as native
from evflux._options import typed
from evflux._predicates import Bounds, time_bounds
from evflux._recording import PathLike, Recording, stream_columns
from evflux.errors import ArgumentError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from evflux._native import Columns, TimeRange

_NAMES = ("t", "x", "y", "polarity")  # In the order of the library's columns and their bits.

# These have fewer than 16 bits for a coordinate, so no event is dropped from a frame.
_NARROW_FORMATS = frozenset({"evt2", "evt21", "evt21-legacy", "dat", "aedat3", "nmnist"})

# One piece is quickest and crosses to NumPy without a copy; batches let queries stream.
_LARGEST_FILE_IN_ONE_PIECE = 512 << 20
_BATCH_EVENTS = 1 << 21


@dataclass(frozen=True)
class _Source:
    recording: Recording
    times: TimeRange
    sort: bool
    threads: int | None
    large: bool

    def __call__(
        self,
        with_columns: list[str] | None,
        predicate: pl.Expr | None,
        n_rows: int | None,
        batch_size: int | None,
    ) -> Iterator[pl.DataFrame]:
        wanted = list(_frames.SCHEMA) if with_columns is None else with_columns
        # `n_rows` counts rows before the predicate, which then must not narrow the read.
        bounds = time_bounds(predicate) if n_rows is None else Bounds()
        if bounds.exact:
            predicate = None
        needed = {*wanted, *([] if predicate is None else predicate.meta.root_names())}
        in_one_piece = bounds.exact and not self.large
        batch_events = None if in_one_piece else max(min(n_rows or LATEST, _BATCH_EVENTS), 1)

        found = False
        for frame in _head(self._frames(needed, bounds, batch_events), n_rows):
            found = True
            yield (frame if predicate is None else frame.filter(predicate))[wanted]
        if not found:
            yield pl.DataFrame(schema={name: _frames.SCHEMA[name] for name in wanted})

    def _frames(self, names: set[str], bounds: Bounds, size: int | None) -> Iterator[pl.DataFrame]:
        start, end = self.times or (EARLIEST, LATEST)
        start, end = max(start, bounds.start), min(end, bounds.end)
        if start >= end:
            return
        narrow = self.recording.format in _NARROW_FORMATS
        if not narrow:
            names = names | {"x", "y"}  # Which rows exist depends on them.
        bits = sum(1 << place for place, name in enumerate(_NAMES) if name in names)
        selection = None if (start, end) == (EARLIEST, LATEST) else (start, end), bits, self.sort
        reader = self.recording.handle
        batches: Iterable[Columns] = (
            [native.read_events(reader, selection, self.threads)]
            if size is None
            else stream_columns(reader, selection, size, self.threads)
        )
        for batch in batches:
            columns = {
                name: _arrays.view(memory or b"", dtype)
                for name, memory, dtype in zip(_NAMES, batch, _columns.DTYPES)
                if name in names
            }
            yield _frames.from_columns(columns, known_to_fit=narrow)


def _head(frames: Iterator[pl.DataFrame], rows: int | None) -> Iterator[pl.DataFrame]:
    for frame in frames:
        if rows is None:
            yield frame
            continue
        yield frame.head(rows)
        rows -= frame.height
        if rows <= 0:
            return


@typed(OpenOptions)
def load_events(
    path: PathLike | Recording,
    t_start: float | datetime.timedelta | None = None,
    t_end: float | datetime.timedelta | None = None,
    min_x: int | None = None,
    max_x: int | None = None,
    min_y: int | None = None,
    max_y: int | None = None,
    polarity: int | Iterable[int] | None = None,
    sort: bool = True,
    *,
    threads: int | None = None,
    **options: Unpack[OpenOptions],
) -> pl.LazyFrame:
    """A LazyFrame of x and y (Int16), t (Duration in microseconds) and polarity (Int8, -1/+1).

    The header is checked now, and events are decoded at `collect`. Time bounds and projections,
    also those added to the frame later, reach the reader. Bounds are inclusive, and times are
    seconds on the file's clock. The sort is stable. `options` are those of `evflux.open`.
    """
    times = _frames.inclusive_range(t_start, t_end)
    if threads is not None:
        _arrays.whole_number(threads, "threads", 1)
    if not isinstance(path, Recording):
        recording = Recording(path, **options)
    elif options:
        raise ArgumentError("an open recording takes no options; give them to evflux.open")
    else:
        recording = copy.copy(path)
    large = os.path.getsize(recording.path) > _LARGEST_FILE_IN_ONE_PIECE
    source = _Source(recording, times, sort, threads, large)
    frame = register_io_source(source, schema=_frames.SCHEMA)
    if (min_x, max_x, min_y, max_y) != (None, None, None, None):
        frame = filtering.filter_by_roi(frame, min_x, max_x, min_y, max_y)
    return frame if polarity is None else filtering.filter_by_polarity(frame, polarity)
