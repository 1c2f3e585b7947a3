"""Reading recordings of any format."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from evflux import _arrays
from evflux._events import TRIGGER_DTYPE, Events, from_native
from evflux._keyword_sets import OpenOptions
from evflux._native import read as native
from evflux._options import Settings, refuse_unknown, typed
from evflux.errors import ArgumentError, ArgumentTypeError, FileError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Self, TypeAlias, Unpack

    from evflux._native import Columns, TimeRange
    from evflux._native.options import Config

PathLike: TypeAlias = Union[str, os.PathLike[str]]

ALL_COLUMNS = 15

# Finding triggers means decoding every block that has one. Beyond this many, they wait until
# someone asks, so that a slice costs only its own blocks.
_TRIGGER_BLOCKS_AT_ONCE = 16


class Detection(NamedTuple):
    name: str
    confidence: float
    details: str


def absolute_path(path: PathLike) -> str:
    """A path that still holds in a worker with another working directory."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise ArgumentTypeError(f"expected a path, not {type(path).__name__}")
    name = os.fsdecode(path)
    # Unlike abspath, this leaves "link/.." to the system.
    return name if os.path.isabs(name) or not name else os.path.join(os.getcwd(), name)


def checked_options(options: Mapping[str, object]) -> Config:
    refuse_unknown(options, OpenOptions.__annotations__, "open")
    # A size of 0 is an unknown one.
    given = {k: v for k, v in options.items() if v or k not in ("width", "height")}
    return Settings.of(given).config()


class Recording:
    """An open file, from `evflux.open`.

    It may be used from several threads at once and in a forked child. A pickle holds the path and
    the block table, so that workers need not scan the file again.

    Attributes:
        path: Absolute.
        format: Its name, such as "evt3".
        details: One line on the layout and the encoding.
        confidence: Of the detection; 1 for a signature or a stated format.
        width, height: None when neither the file nor the options say.
    """

    def __init__(
        self, path: PathLike, *, threads: int | None = None, **options: Unpack[OpenOptions]
    ) -> None:
        self.path = absolute_path(path)
        self._threads = threads
        self._options = options
        reader, self.format, width, height, self.confidence, self.details = native.open_reader(
            os.fsencode(self.path), checked_options(options)
        )
        self._reader: native.Reader | None = reader
        self.width = width or None
        self.height = height or None
        self._trigger_blocks: int | None = None
        self._later_triggers: _LaterTriggers | None = None

    def slice(
        self,
        t_start_us: float | None = None,
        t_end_us: float | None = None,
        *,
        sort: bool = False,
        threads: int | None = None,
    ) -> Events:
        """The events and triggers of [start, end), in file order or stably sorted by time."""
        times, threads = _arrays.time_range(t_start_us, t_end_us), self._count(threads)
        columns = native.read_events(self.handle, (times, ALL_COLUMNS, sort), threads)
        if self._trigger_blocks is None:
            self._trigger_blocks = native.count_trigger_blocks(self.handle, threads)
        if self._trigger_blocks <= _TRIGGER_BLOCKS_AT_ONCE:
            triggers = self.triggers(t_start_us, t_end_us, threads=threads)
            return from_native(columns, self.width, self.height, triggers)
        later = self._later_triggers or _LaterTriggers(self.path, self._threads, self._options)
        self._later_triggers = later
        return from_native(columns, self.width, self.height, functools.partial(later.within, times))

    def batches(
        self,
        size: int = 1 << 16,
        t_start_us: float | None = None,
        t_end_us: float | None = None,
        *,
        sort: bool = False,
        threads: int | None = None,
    ) -> Iterator[Events]:
        """The same events, `size` at a time and then the rest. They hold no triggers."""
        size = _arrays.whole_number(size, "size", 1)
        selection = _arrays.time_range(t_start_us, t_end_us), ALL_COLUMNS, sort
        batches = stream_columns(self.handle, selection, size, self._count(threads))
        return (from_native(columns, self.width, self.height) for columns in batches)

    def triggers(
        self,
        t_start_us: float | None = None,
        t_end_us: float | None = None,
        *,
        threads: int | None = None,
    ) -> NDArray[np.void]:
        """The external edges of [start, end), as records of `t`, `channel` and `level`."""
        times = _arrays.time_range(t_start_us, t_end_us)
        memory = native.read_triggers(self.handle, times, self._count(threads))
        return _arrays.view(memory, TRIGGER_DTYPE)

    def summary(self) -> dict[str, int]:
        """Counts, extents and oddities, from one pass over the whole file."""
        return native.summarize(self.handle, self._threads)

    def close(self) -> None:
        """Release the file, once the calls and batches that are under way have ended."""
        self._reader = None

    def __copy__(self) -> Self:
        """The same open file, with a `close` of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _reader=self.handle)
        return twin

    @property
    def handle(self) -> native.Reader:
        """The C reader, for the rest of the package."""
        reader = self._reader
        if reader is None:
            raise ArgumentError(f"{self.path}: the recording is closed")
        return reader

    def _count(self, threads: int | None) -> int | None:
        return self._threads if threads is None else threads

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        table = bytes(native.export_table(self.handle, self._threads))
        return _reopen, (self.path, self._threads, self._options, table)

    def __repr__(self) -> str:
        sensor = f", {self.width}x{self.height}" if self.width else ""
        return f"<evflux.Recording {self.path!r}: {self.format}{sensor}>"


class _LaterTriggers:
    """A file's triggers, read once on first need. Events share this, and so keep no file open."""

    def __init__(self, path: str, threads: int | None, options: OpenOptions) -> None:
        self._path, self._threads, self._options = path, threads, options
        self._version = self._current_version()
        self._all: NDArray[np.void] | None = None

    def _current_version(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def within(self, times: TimeRange) -> NDArray[np.void]:
        if self._all is None:
            if self._current_version() != self._version:
                raise FileError(f"{self._path}: changed or removed before its triggers were read")
            with Recording(self._path, threads=self._threads, **self._options) as recording:
                self._all = recording.triggers()
        start, end = times or (_arrays.EARLIEST, _arrays.LATEST)
        return self._all.compress((self._all["t"] >= start) & (self._all["t"] < end))


def _reopen(path: str, threads: int | None, options: OpenOptions, table: bytes) -> Recording:
    recording = Recording(path, threads=threads, **options)
    # The table of a file that has changed since is refused, and a new one is built on first need.
    with contextlib.suppress(ArgumentError):
        native.import_table(recording.handle, table)
    return recording


def stream_columns(
    reader: native.Reader, selection: native.Selection, size: int, threads: int | None
) -> Iterator[Columns]:
    """Batches of the selected columns, none of them empty."""
    stream = native.open_stream(reader, selection)
    # glibc returns freed memory to the kernel beyond twice the largest block that it has freed, of
    # up to 32 MiB. Without this untouched block, every batch faults its pages in anew, which takes
    # longer than decoding it. An event has 13 bytes, and two batches are alive at a time.
    bytes(min(2 * 13 * size, 30 << 20))
    while True:
        columns = native.next_batch(stream, selection[1], size, threads)
        if not any(column and memoryview(column).nbytes for column in columns):
            return
        yield columns


@typed(OpenOptions)
def open(
    path: PathLike, *, threads: int | None = None, **options: Unpack[OpenOptions]
) -> Recording:
    """Open a recording for slices and batches. Reads its header, and decodes no events."""
    return Recording(path, threads=threads, **options)


@typed(OpenOptions)
def read(
    path: PathLike,
    t_start_us: float | None = None,
    t_end_us: float | None = None,
    threads: int | None = None,
    *,
    sort: bool = False,
    **options: Unpack[OpenOptions],
) -> Events:
    """The events of [start, end), in file order, or stably sorted by time with `sort`."""
    with Recording(path, threads=threads, **options) as recording:
        return recording.slice(t_start_us, t_end_us, sort=sort)


def detect_format(path: PathLike) -> Detection:
    """The format's name, a confidence from 0 to 1, and a line on the layout, from the content."""
    with Recording(path) as recording:
        return Detection(recording.format, recording.confidence, recording.details)
