"""Keyword options, paths and grids as the library takes them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evflux import _arrays
from evflux._native import rvt as native
from evflux._recording import TIME_UNITS, PathLike, Recording, absolute_path
from evflux.errors import ArgumentError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Job(NamedTuple):
    """An evf_rvt_sequence. Names are bytes, as from os.fsencode."""

    events_path: bytes | None
    labels_path: bytes | None = None
    split: bytes | None = None
    name: bytes | None = None
    out_dir: bytes | None = None
    target_dir: bytes | None = None
    grid: bytes | None = None
    input_bytes: int = 0


@dataclass(frozen=True)
class Settings:
    """Flags and their values as text: a configuration that can be pickled."""

    flags: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, dataset: str, options: Mapping[str, object]) -> Settings:
        """Checks the options. None means the default, but for `cutoff`, where it means none."""
        given = {name: value for name, value in options.items() if value is not None}
        if options.get("cutoff", 0) is None:
            given["cutoff"] = "none"
        flags = (("dataset", _text(dataset)), *((k, _text(v)) for k, v in given.items()))
        native.configure(flags)
        return cls(flags)

    def config(self) -> native.Config:
        return native.configure(self.flags)

    def jobs(self, input_dir: PathLike, target_dir: PathLike | None) -> list[Job]:
        found = native.list_sequences(
            self.config(), os.fsencode(absolute_path(input_dir)), encoded(target_dir)
        )
        return [Job(*fields) for fields in found]

    def open(self, path: PathLike, threads: int | None) -> Recording:
        """The recording, opened as preprocessing opens it."""
        name, stream, columns, unit, shift, mirror_x, mirror_y = native.open_options(self.config())
        return Recording(
            path,
            threads=threads,
            format=None if name == "auto" else name,
            stream=stream,
            columns=columns,
            time_unit=TIME_UNITS[unit],
            shift_time=bool(shift),
            mirror_x=bool(mirror_x),
            mirror_y=bool(mirror_y),
        )


def _text(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-")
    if isinstance(value, Mapping):
        return ",".join(f"{source}:{target}" for source, target in value.items())
    if isinstance(value, (tuple, list)) and len(value) == 2:
        return f"{value[0]}/{value[1]}"
    return str(value)


def encoded(path: PathLike | None) -> bytes | None:
    return None if path is None else os.fsencode(absolute_path(path))


def as_grid(times: ArrayLike | PathLike) -> NDArray[np.int64]:
    """A read-only copy of window ends, which may also come as the path of a .npy file."""
    if isinstance(times, (str, os.PathLike)):
        grid = _arrays.view(native.load_grid(os.fsencode(absolute_path(times))), np.int64)
    else:
        given = np.asarray(times)
        if given.ndim != 1 or given.dtype.kind not in "iuf":
            raise ArgumentError("ev_repr_timestamps_us must be a 1-D array of microseconds")
        with np.errstate(invalid="ignore"):
            grid = given.astype(np.int64)
        if (grid != given).any():
            raise ArgumentError("ev_repr_timestamps_us must be whole microseconds within int64")
    grid.flags.writeable = False
    return grid
