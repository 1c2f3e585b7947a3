"""The stored windows, straight from a recording."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from evflux import _arrays
from evflux._keyword_sets import RVT_KEYWORDS, RvtWindowOptions
from evflux._native import read
from evflux._native import windows as native
from evflux._options import typed
from evflux.rvt._config import as_grid, open_recording, rvt_settings
from evflux.rvt._results import layout_from

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self, Unpack

    from evflux._recording import PathLike


class Windows:
    """Random access to the arrays that preprocessing would store, from a recording of any format.

    `windows[i]` is (channels, height, width); a slice or an array of indices adds a first axis.
    Construction reads the file's times once, unless its block table is cached. Pickles and forked
    workers share that table. Several threads may read at once.

    Args:
        ev_repr_timestamps_us: Where the windows end, on the recording's clock; or a .npy file.
        threads: For each read; None means all CPUs.
    """

    @typed(RvtWindowOptions, tolerated=RVT_KEYWORDS)
    def __init__(
        self,
        path: PathLike,
        ev_repr_timestamps_us: ArrayLike | PathLike,
        dataset: str = "gen4",
        *,
        threads: int | None = 1,
        **options: Unpack[RvtWindowOptions],
    ) -> None:
        self.timestamps_us = as_grid(ev_repr_timestamps_us)
        self.threads = threads
        self._settings = rvt_settings(dataset, options, RvtWindowOptions)
        self._recording = open_recording(self._settings, path, threads)
        reader, layout = native.open_windows(self._settings.config(), self._recording.handle)
        self.layout = layout_from(layout)
        # A read borrows one of these. Unlike a lock, the list is sound whenever a fork happens.
        self._idle = [reader]
        read.export_table(self._recording.handle, threads)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self), *self.layout.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layout.dtype

    def __len__(self) -> int:
        return len(self.timestamps_us)

    def __getitem__(self, index: SupportsIndex | slice | ArrayLike) -> NDArray[Any]:
        selector: Any = index
        ends = np.asarray(self.timestamps_us[selector])
        out = _arrays.empty((*ends.shape, *self.layout.shape), self.dtype)
        try:
            reader = self._idle.pop()
        except IndexError:
            reader, _ = native.open_windows(self._settings.config(), self._recording.handle)
        native.read_windows(reader, ends.ravel(), out, self.threads)
        self._idle.append(reader)
        return out

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self[index] for index in range(len(self)))

    def close(self) -> None:
        """Release the file and the buffers."""
        self._recording.close()
        self._idle.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle": []}

    def __repr__(self) -> str:
        return f"<evflux.rvt.Windows {self._recording.path!r}: {self.shape} {self.dtype}>"
