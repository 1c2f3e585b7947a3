"""Reading RVT's output trees through stock h5py, and RVT's histogram in plain NumPy."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

from bench.inputs import Workload
from bench.model import Array, Blocks

NAME = "event_representations_v2/stacked_histogram_dt=50_nbins=10"
# RVT's published data sets and evlib spell the folder without the equals signs.
NAME_PATTERN = "event_representations_v2/stacked_histogram_dt*50_nbins*10"
WINDOW_US, BINS, CUTOFF = 50_000, 10, 10
BLOCK_EVENTS = 1 << 22


def tensor_file(sequence: Path) -> Path:
    for path in sequence.glob(f"{NAME_PATTERN}/event_representations*.h5"):
        return path
    raise FileNotFoundError(f"{sequence} holds no stacked histogram")


def grid_of(sequence: Path) -> Array:
    grid: Array = np.load(tensor_file(sequence).with_name("timestamps_us.npy"))
    return grid


def sequences_in(split: Path, workload: Workload) -> list[Path]:
    """A sequence without usable labels has no folder."""
    return [split / name for name in workload.sequences if (split / name).is_dir()]


def chosen_windows(count: int, limit: int | None) -> Array:
    """All windows, or `limit` of them spread evenly from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(limit or count, count)).round().astype(int))


def read_tensors(split: Path, workload: Workload, limit: int | None = None) -> Blocks:
    for sequence in sequences_in(split, workload):
        with h5py.File(tensor_file(sequence)) as file:
            for index in chosen_windows(len(file["data"]), limit):
                yield {"windows": file["data"][index : index + 1]}


def read_labels(split: Path, workload: Workload) -> Blocks:
    for sequence in sequences_in(split, workload):
        archive = np.load(sequence / "labels_v2/labels.npz")
        boxes = archive["labels"]
        yield {f"labels.{field}": boxes[field] for field in boxes.dtype.names}
        yield {
            "first_labels": archive["objframe_idx_2_label_idx"],
            "frame_times": np.load(sequence / "labels_v2/timestamps_us.npy"),
            "frame_windows": np.load(
                tensor_file(sequence).with_name("objframe_idx_2_repr_idx.npy")
            ),
            "grid": grid_of(sequence),
        }


def read_tree(split: Path, workload: Workload, limit: int | None = None) -> Blocks:
    yield from read_tensors(split, workload, limit)
    yield from read_labels(split, workload)


def window_bounds(times: h5py.Dataset, grid: Array) -> tuple[Array, Array]:
    """Positions in the running maximum of the times, found without holding them all."""
    starts, ends, latest = np.zeros_like(grid), np.zeros_like(grid), 0
    for first in range(0, len(times), BLOCK_EVENTS):
        block = times[first : first + BLOCK_EVENTS].astype(np.int64)
        block[0] = max(block[0], latest)
        latest = np.maximum.accumulate(block, out=block)[-1]
        starts += block.searchsorted(grid - WINDOW_US, "left")
        ends += block.searchsorted(grid, "right")
    return starts, ends


def histogram(t: Array, x: Array, y: Array, p: Array, width: int, height: int) -> Array:
    counts = np.zeros(2 * BINS * height * width, np.uint8)
    if len(t):
        t = np.maximum.accumulate(t)
        position = (t - t[0]).astype(np.float32) / np.float32(max(t[-1] - t[0], 1))
        bins = np.minimum((position * np.float32(BINS)).astype(np.int64), BINS - 1)
        cells = x + width * (y + height * (bins + BINS * (p > 0)))
        cells, hits = np.unique(cells[cells < len(counts)], return_counts=True)
        counts[cells] = np.minimum(hits % 256, CUTOFF)
    return counts.reshape(2 * BINS, height, width)


def compute_windows(workload: Workload, sequence: str, grid: Array) -> Iterator[Array]:
    with h5py.File(workload.events(sequence)) as file:
        events = file["events"]
        for start, end in zip(*window_bounds(events["t"], grid)):
            t, x, y, p = (events[name][start:end].astype(np.int64) for name in "txyp")
            window = histogram(t, x, y, p, *workload.sensor)
            yield window[:, 1::2, 1::2] if workload.dataset == "gen4" else window


def write_like_rvt(sequence: Path, grid: Array, windows: Iterator[Array]) -> None:
    """Store windows with the chunks and the codec of RVT's script."""
    (sequence / NAME).mkdir(parents=True)
    np.save(sequence / NAME / "timestamps_us.npy", grid)
    codec = hdf5plugin.Blosc("zstd", 1, hdf5plugin.Blosc.SHUFFLE)
    with h5py.File(sequence / NAME / "event_representations.h5", "w") as file:
        for index, window in enumerate(windows):
            if index == 0:
                layout = {"chunks": (1, *window.shape), "maxshape": (None, *window.shape)}
                data = file.create_dataset("data", (0, *window.shape), "u1", **layout, **codec)
            data.resize(index + 1, axis=0)
            data[index] = window
