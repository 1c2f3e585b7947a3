"""Representations of events that are already in memory: dense, in long format, and of one digit."""

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.engines import CPU_ENGINES, ENGINES, GPU_ENGINES, make_engine
from bench.inputs import Inputs, Sample
from bench.model import Array, Blocks, Job, Json, Row, Task

FRAME_BINS, SURFACE_SLICES, VOXEL_BINS = 10, 20, 5
TOLERANCE = 1e-9

# tonic's transform and its dtype.
DENSE = {
    "event_frame": ("ToFrame", np.int16),
    "time_surface": ("ToTimesurface", np.float64),
    "voxel_grid": ("ToVoxelGrid", np.float64),
}
# The columns that place a cell, and the one that holds its value.
LONG = {
    "event_frame": (("time_bin", "polarity", "y", "x"), "count"),
    "time_surface": (("slice", "polarity", "y", "x"), "last_t"),
    "voxel_grid": (("time_bin", "y", "x"), "contribution"),
}


def settings(kind: str, sample: Sample) -> Json:
    if kind != "time_surface":
        return {"n_time_bins": FRAME_BINS if kind == "event_frame" else VOXEL_BINS}
    times = sample.load()["t"]
    dt = int(times[-1] - times[0]) // SURFACE_SLICES
    return {"dt": dt, "tau": dt}


def as_tensor(tensor: Array) -> Blocks:
    return [{"tensor": tensor}]


def transform(tool: str, name: str, sample: Sample, options: Json, _: Path) -> Task:
    """tonic's call, which evflux shares, on tonic's structured array."""
    events = np.array(sample.load())
    make = getattr(importlib.import_module(f"{tool}.transforms"), name)
    apply = make(sensor_size=(sample.width, sample.height, 2), **options)
    return Task(partial(apply, events), as_tensor)


def evflux_dense(kind: str, sample: Sample, _: Path) -> Task:
    """On columns, as `evflux.read` returns them."""
    import evflux.dense

    options = settings(kind, sample) | {"dtype": DENSE[kind][1]}
    build = getattr(evflux.dense, kind)
    return Task(
        partial(build, evflux.read(sample.path), sample.height, sample.width, **options), as_tensor
    )


def long_format(tool: str, kind: str, engine: str, sample: Sample, _: Path) -> Task:
    import polars as pl

    events = sample.load()
    columns = {
        "x": events["x"],
        "y": events["y"],
        "t": events["t"],
        "polarity": events["p"] * 2 - 1,
    }
    frame = pl.DataFrame({name: np.array(column) for name, column in columns.items()})
    # As `load_events` leaves it, so that no tool sorts again.
    frame = frame.with_columns(pl.col("t").cast(pl.Duration("us")).set_sorted())
    create = partial(
        getattr(importlib.import_module(f"{tool}.representations"), f"create_{kind}"),
        height=sample.height,
        width=sample.width,
        engine=make_engine(engine),
        **settings(kind, sample),
    )
    return Task(partial(create, frame), partial(cells, kind, sample))


def cells(kind: str, sample: Sample, frame: Any) -> Blocks:
    """Tools may order their rows differently, and keep or drop cells that sum to zero."""
    keys, value = LONG[kind]
    places = [frame[key].to_numpy() for key in keys]
    shape = (*(int(place.max()) + 1 for place in places[:-2]), sample.height, sample.width)
    index = np.ravel_multi_index(places, shape)
    values = frame[value].to_numpy()
    if kind == "voxel_grid":
        return as_tensor(np.bincount(index, values, np.prod(shape)).reshape(shape))
    order = np.argsort(index, kind="stable")
    return [{"cells": index[order], value: values[order]}]


def exact_frame_cells(sample: Sample, _: Path) -> Task:
    """In integers: evlib divides in floats, and its two engines can disagree at a bin's edge."""

    def run() -> Blocks:
        events = sample.load()
        elapsed = events["t"] - events["t"][0]
        bins = elapsed // (elapsed[-1] // FRAME_BINS)
        index = ((bins * 2 + events["p"]) * sample.height + events["y"]) * sample.width + events[
            "x"
        ]
        touched, counts = np.unique(index[bins < FRAME_BINS], return_counts=True)
        return [{"cells": touched, "count": counts.astype(np.uint32)}]

    return Task(run, list)


def parameters(sample: Sample, options: Json) -> Json:
    events = sample.load()
    source = {"events": len(events), "source_dtypes": str(events.dtype)}
    return source | {"sensor": (sample.width, sample.height)} | options


def dense(inputs: Inputs, kind: str) -> Job:
    """`evflux` and `tonic` make the same call on the same array, on one core."""
    sample = inputs.sample()
    options, name = settings(kind, sample), DENSE[kind][0]
    ours, theirs = (partial(transform, tool, name, sample, options) for tool in ("evflux", "tonic"))
    rows = [
        Row("evflux", ours, 1),
        Row("tonic", theirs, 1),
        Row("evflux-threads", ours, inputs.cores),
        Row("evflux-columns", partial(evflux_dense, kind, sample), 1),
    ]
    tolerance = 0 if kind == "event_frame" else TOLERANCE
    return Job([sample.path], parameters(sample, options), rows, ["tonic"], tolerance, turn_calls=2)


def create(inputs: Inputs, kind: str) -> Job:
    sample = inputs.sample()
    engines = {"evflux": ("auto", *ENGINES), "evlib": (*CPU_ENGINES, "gpu")}
    rows = [
        Row(
            f"{tool}-{engine}".removesuffix("-auto"),
            partial(long_format, tool, kind, engine, sample),
            inputs.cores,
            uses_device=engine in GPU_ENGINES,
            brief=tool == "evflux" and engine != "auto",
        )
        for tool in engines
        for engine in engines[tool]
    ]
    options, tolerance = settings(kind, sample), TOLERANCE if kind == "voxel_grid" else 0
    if kind == "event_frame":
        rows.append(Row("numpy", partial(exact_frame_cells, sample), 1, timed=False))
    reference = "numpy" if kind == "event_frame" else "evlib-streaming"
    return Job([sample.path], parameters(sample, options), rows, [reference], tolerance)


def digit(inputs: Inputs, options: Json) -> Job:
    sample = inputs.digit()
    tools = ("evflux", "tonic")
    rows = [Row(tool, partial(transform, tool, "ToFrame", sample, options), 1) for tool in tools]
    return Job([sample.path], parameters(sample, options), rows, ["tonic"])


def jobs(inputs: Inputs) -> dict[str, Callable[[], Job]]:
    found: dict[str, Callable[[], Job]] = {}
    found |= {name: partial(dense, inputs, kind) for kind, (name, _) in DENSE.items()}
    found |= {f"create_{kind}": partial(create, inputs, kind) for kind in LONG}
    found["nmnist"] = partial(digit, inputs, {"n_time_bins": FRAME_BINS})
    found["nmnist-1ms"] = partial(digit, inputs, {"time_window": 1000})
    return found
