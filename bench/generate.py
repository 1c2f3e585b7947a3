"""Synthetic recordings: boxes that drift over a noisy sensor, read out in short runs along rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

from bench.model import Array

SEED = 2024
OBJECTS = 12
BLOCK_US = 50_000
MEAN_RUN = 3
NOISE_SHARE = 0.3
SENSORS = {"gen4": (1280, 720), "gen1": (304, 240)}
EVENT_SUFFIXES = {"gen4": "_td.h5", "gen1": "_td.dat.h5"}


@dataclass(frozen=True)
class Profile:
    dataset: str
    events_per_second: int
    seconds: float
    label_period_us: int
    # Nothing says how the real sets are chunked, so the profiles take both extremes.
    small_chunks: bool


PROFILES = {
    "busy": Profile("gen4", 9_000_000, 10, 16_667, small_chunks=False),
    "quiet": Profile("gen4", 1_000_000, 10, 16_667, small_chunks=True),
    "gen1": Profile("gen1", 630_000, 60, 250_000, small_chunks=True),
}


def boxes_at(time_us: float, width: int, height: int) -> tuple[Array, Array]:
    """The corner and size of each object, as (x, y) pairs. They bounce off the borders."""
    random = np.random.default_rng(SEED)
    sensor = np.array([width, height])
    size = random.uniform(0.12, 0.3, (OBJECTS, 2)) * sensor
    phase = random.uniform(0, 2, (OBJECTS, 2)) + random.uniform(-1, 1, (OBJECTS, 2)) * time_us / 3e6
    return np.abs(phase % 2 - 1) * (sensor - size), size


def scene(rate: int, duration_us: int, width: int, height: int) -> Iterator[dict[str, Array]]:
    """Yield sorted events, with polarity 0/1, in blocks."""
    random = np.random.default_rng(SEED)
    for start in range(0, duration_us, BLOCK_US):
        runs = rate * BLOCK_US // 1_000_000 // MEAN_RUN
        corner, size = boxes_at(start, width, height)
        owner = random.integers(OBJECTS, size=runs)
        on_right_edge = random.integers(2, size=runs)
        x = corner[owner, 0] + on_right_edge * size[owner, 0] + random.normal(0, width / 100, runs)
        y = corner[owner, 1] + random.random(runs) * size[owner, 1]
        noise = random.random(runs) < NOISE_SHARE
        x[noise], y[noise] = random.random((2, noise.sum())) * [[width], [height]]
        t = start + np.sort(random.integers(BLOCK_US, size=runs))

        lengths = random.geometric(1 / MEAN_RUN, runs)
        steps = np.cumsum(random.integers(1, 5, lengths.sum()))
        first_steps = steps[np.cumsum(lengths) - lengths]
        yield {
            "t": t.repeat(lengths),
            "x": ((x.astype(np.int64) - first_steps).repeat(lengths) + steps) % width,
            "y": y.astype(np.int64).repeat(lengths),
            "p": on_right_edge.repeat(lengths),
        }


def write_events(path: Path, blocks: Iterable[Mapping[str, Array]], small_chunks: bool) -> None:
    if small_chunks:
        layout = {"t": ("i8", 2048), "x": ("u2", 4096), "y": ("u2", 4096), "p": ("i1", 8192)}
    else:
        layout = {"t": ("u4", 65536), "x": ("u2", 65536), "y": ("u2", 65536), "p": ("u1", 65536)}
    shuffle = hdf5plugin.Blosc.BITSHUFFLE if small_chunks else hdf5plugin.Blosc.SHUFFLE
    codec = hdf5plugin.Blosc("zstd", 1, shuffle)
    with h5py.File(path, "w") as file:
        columns = {
            name: file.create_dataset(
                f"events/{name}", (0,), dtype, maxshape=(None,), chunks=(chunk,), **codec
            )
            for name, (dtype, chunk) in layout.items()
        }
        for block in blocks:
            for name, column in columns.items():
                end = len(column)
                column.resize((end + len(block[name]),))
                column[end:] = block[name].astype(column.dtype, copy=False)


def write_labels(path: Path, profile: Profile, duration_us: int) -> None:
    times = np.arange(profile.label_period_us, duration_us, profile.label_period_us)
    fields = [("t", "i8"), *((name, "f4") for name in "xywh"), ("class_id", "u4")]
    labels = np.zeros(
        (len(times), OBJECTS), [*fields, ("track_id", "u4"), ("class_confidence", "f4")]
    )
    for row, time in zip(labels, times):
        corner, size = boxes_at(float(time), *SENSORS[profile.dataset])
        row["t"], (row["x"], row["y"]), (row["w"], row["h"]) = time, corner.T, size.T
    labels["track_id"], labels["class_confidence"] = np.arange(OBJECTS), 1
    np.save(path, labels.ravel())


def write_sequence(folder: Path, name: str, scale: float) -> None:
    """Write the events and labels of a profile, at `scale` times its usual length."""
    profile = PROFILES[name]
    duration_us = int(profile.seconds * scale * 1e6)
    blocks = scene(profile.events_per_second, duration_us, *SENSORS[profile.dataset])
    write_events(folder / (name + EVENT_SUFFIXES[profile.dataset]), blocks, profile.small_chunks)
    write_labels(folder / f"{name}_bbox.npy", profile, duration_us)


def write_repeated(folder: Path, source: Path, times: int) -> None:
    """Write a sequence like `busy` that plays the events of `source` several times over."""
    with h5py.File(source) as file:
        events = {name: file["events"][name][:] for name in "txyp"}
    period = int(events["t"].max()) + 1
    if period * times >= 1 << 32:
        raise ValueError(f"{source} is too long to repeat {times} times in 32-bit microseconds")
    events["t"], events["p"] = events["t"].astype(np.uint32), np.maximum(events["p"], 0)
    blocks = (events | {"t": events["t"] + np.uint32(i * period)} for i in range(times))
    write_events(folder / "repeated_td.h5", blocks, small_chunks=False)
    write_labels(folder / "repeated_bbox.npy", PROFILES["busy"], period * times)


def digit_sample() -> dict[str, Array]:
    """About the size of an N-MNIST sample: 4,300 events on 34 by 34 pixels in 300 ms."""
    blocks = list(scene(14_400, 300_000, 34, 34))
    return {name: np.concatenate([block[name] for block in blocks]) for name in "txyp"}
