"""Any windows of any recording: short ones as events, and the memory of `evflux tensors`."""

from __future__ import annotations

import bisect
import importlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from bench import trees
from bench.inputs import Inputs, Sample, Workload
from bench.model import Array, Blocks, Job, Row, Task
from bench.program import launch
from bench.suites import decode

SHORT_US = 1000
WINDOW_MS, BINS, CHECKED_WINDOWS = 50, 5, 4
TOLERANCE = 2e-3  # The file holds float32.


def evflux_windows(path: Path) -> Callable[[], Iterable[Any]]:
    from evflux import Windows

    return partial(Windows, path, "events", window_ms=SHORT_US / 1000, include_incomplete=True)


def evutils_windows(path: Path, reuse_buffers: bool) -> Callable[[], Iterable[Any]]:
    reader = importlib.import_module("evutils.io").EventReader
    return partial(reader, path, delta_t=SHORT_US, reuse_buffers=reuse_buffers)


def as_blocks(windows: Iterable[Any]) -> Blocks:
    for window in windows:
        yield decode.columns(window) | {"lengths": np.array([len(window)])}


def all_windows(opener: Callable[[], Callable[[], Iterable[Any]]], _: Path) -> Task:
    """The timed pass opens the file and counts. A second pass gives the output."""
    windows = opener()
    return Task(lambda: sum(map(len, windows())), lambda _: as_blocks(windows()))


def numpy_windows(sample: Sample, _: Path) -> Task:
    events = sample.load()
    times = np.array(events["t"])
    cuts = times.searchsorted(np.arange(times[0] + SHORT_US, times[-1] + 1, SHORT_US))
    return Task(lambda: np.split(events, cuts), as_blocks)


def short_windows(inputs: Inputs) -> Job:
    sample, path = inputs.sample(), inputs.sample_as("evt3")
    openers = {
        "evflux": partial(evflux_windows, path),
        "evutils": partial(evutils_windows, path, reuse_buffers=False),
        "evutils-reusing": partial(evutils_windows, path, reuse_buffers=True),
    }
    rows = [Row(name, partial(all_windows, opener), 1) for name, opener in openers.items()]
    rows.append(Row("numpy", partial(numpy_windows, sample), 1, timed=False))
    return Job([path], {"events": len(sample.load()), "window_us": SHORT_US}, rows, ["numpy"])


def evflux_file(program: Path, workload: Workload, kind: str, stride_ms: int, folder: Path) -> Task:
    path, (width, height) = folder / "tensors.h5", workload.sensor
    command = [str(program), "tensors", str(workload.events()), str(path), "--json"]
    command += [f"--representation={kind}", f"--width={width}", f"--height={height}"]
    command += [f"--window-ms={WINDOW_MS}", f"--stride-ms={stride_ms}"]

    def output(_: object) -> Blocks:
        with h5py.File(path) as file:
            chosen = trees.chosen_windows(len(file["data"]), CHECKED_WINDOWS)
            tensors = np.stack([file["data"][index] for index in chosen]).astype(np.float64)
            return [{"tensors": tensors, "spans": file["spans_us"][:]}]

    return Task(partial(launch, command), output, dict)


def e2vid_voxel_grid(t: Array, x: Array, y: Array, p: Array, width: int, height: int) -> Array:
    places = (BINS - 1) * (t - t[0]) / (t[-1] - t[0])
    weights = (np.where(p > 0, 1, -1) * (1 - abs(places - i)).clip(0) for i in range(BINS))
    planes = [np.bincount(y * width + x, plane, width * height) for plane in weights]
    return np.reshape(planes, (BINS, height, width))


def event_counts(_: Array, x: Array, y: Array, p: Array, width: int, height: int) -> Array:
    cells = ((p > 0) * height + y) * width + x
    return np.bincount(cells, minlength=2 * height * width).reshape(1, 2, height, width)


MODELS = {"e2vid_voxel_grid": e2vid_voxel_grid, "event_counts": event_counts}


def numpy_file(workload: Workload, kind: str, stride_ms: int, _: Path) -> Task:
    def run() -> Blocks:
        with h5py.File(workload.events()) as file:
            events, times, length = file["events"], file["events/t"], WINDOW_MS * 1000
            starts = np.arange(int(times[0]), int(times[-1]) - length + 1, stride_ms * 1000)
            spans, tensors = np.stack([starts, starts + length], axis=1), []
            for span in spans[trees.chosen_windows(len(spans), CHECKED_WINDOWS)]:
                first, end = (bisect.bisect_left(times, edge) for edge in span)
                t, x, y, p = (events[name][first:end].astype(np.int64) for name in "txyp")
                tensors.append(MODELS[kind](t, x, y, p, *workload.sensor))
        return [{"tensors": np.stack(tensors).astype(np.float64), "spans": spans}]

    return Task(run, list)


def tensor_file(inputs: Inputs, name: str, kind: str, stride_ms: int) -> Job:
    workload = inputs.workload(name)
    arguments = (workload, kind, stride_ms)
    rows = [
        Row("evflux", partial(evflux_file, inputs.program, *arguments), min(2, inputs.cores)),
        Row("numpy", partial(numpy_file, *arguments), 1, timed=False),
    ]
    parameters = {"events": workload.count(), "representation": kind, "stride_ms": stride_ms}
    return Job([workload.events()], parameters, rows, ["numpy"], TOLERANCE, once=True)


def jobs(inputs: Inputs) -> dict[str, Callable[[], Job]]:
    return {
        "events": partial(short_windows, inputs),
        "grids": partial(tensor_file, inputs, "busy", "e2vid_voxel_grid", WINDOW_MS),
        # Every tenth window, since all of them would take 10 GB.
        "grids-x10": partial(tensor_file, inputs, "busy-x10", "e2vid_voxel_grid", 10 * WINDOW_MS),
        "counts-x10": partial(tensor_file, inputs, "busy-x10", "event_counts", WINDOW_MS),
    }
