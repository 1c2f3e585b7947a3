"""The project's goals, each a comparison of rows of one job in one run."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase

from bench.model import Json

ANY_PEER = "*"


@dataclass(frozen=True)
class Target:
    label: str  # {} stands for the rest of the job's name, after the pattern's fixed start.
    job: str  # A pattern.
    row: str
    # Patterns, apart by |; the best of their rows counts. None: the figure is the measure.
    against: str | None
    goal: float
    figure: str = "p50_seconds"  # Times must reach the goal as a speed-up; bytes stay below it.


def rvt_targets(name: str, speed_up: float) -> list[Target]:
    job, reading = f"rvt/{name}", f"rvt/read-{name}"
    return [
        Target(f"RVT {name}, one thread", job, "evflux-1", "rvt", speed_up),
        Target(f"RVT {name}, two threads", job, "evflux-2", "evflux-1", 1.7),
        Target(
            f"RVT {name}, output size", reading, "evflux-file", "rvt-file", 0.85, "written_bytes"
        ),
        Target(f"RVT {name}, h5py reads the output", reading, "evflux-file", "rvt-file", 1),
    ]


def loader_targets() -> list[Target]:
    sources = {"evt3": ("EVT3", 6), "stored": ("our tree", 6), "blosc": ("Blosc HDF5", 2.5)}
    targets = []
    for kind, (source, speed_up) in sources.items():
        row, label, peak = f"evflux-{kind}", f"Loader from {source}", "peak_resident_bytes"
        targets += [
            Target(f"{label}, CPU time", "loader/busy", row, "rvt", speed_up),
            Target(f"{label}, against two workers", "loader/busy", row, "rvt-2-workers", 1),
            Target(f"{label}, 200 short sequences", "loader/short", row, "rvt", 1),
            Target(f"{label}, memory besides batches", "loader/memory", row, None, 200e6, peak),
            Target(f"{label}, growth over epochs", "loader/growth", row, None, 10e6, peak),
        ]
        if kind != "stored":  # 1% of 1 GB.
            targets.append(
                Target(f"{label}, read on opening", "loader/opening", row, None, 10e6, "read_bytes")
            )
    return targets


TARGETS = [
    *rvt_targets("busy", 9),
    *rvt_targets("quiet", 18),
    *rvt_targets("gen1", 3),
    Target("RVT busy, two threads", "rvt/busy", "evflux-2", "evlib-rust", 8),
    Target("RVT busy{}, peak memory", "rvt/busy*", "evflux-2", None, 150e6, "peak_resident_bytes"),
    Target("EVT{}, whole file", "decode/evt*", "evflux", ANY_PEER, 1.5),
    Target("Streaming {}, one thread", "decode/stream-*", "evflux", ANY_PEER, 1.25),
    Target("Blosc HDF5, whole file", "decode/blosc", "evflux", "h5py|h5py-threads", 2),
    Target("gzip HDF5, whole file", "decode/gzip", "evflux", "h5py", 3),
    Target("ECF HDF5, whole file", "decode/ecf", "evflux", "evlib", 3),
    Target("Text, whole file", "decode/text", "evflux", "polars", 1.5),
    Target("ROS bag, whole file", "bags/plain", "evflux", "eventcv|rosbags", 2),
    Target("info on a long bag", "bags/long", "evflux-info", None, 100e6, "peak_resident_bytes"),
    Target(
        "convert of a long bag", "bags/long", "evflux-convert", None, 100e6, "peak_resident_bytes"
    ),
    Target("load_events on EVT3", "decode/load-events", "evflux", "evlib", 10),
    Target("Sorted stream with stray times", "costs/stray-times", "evflux", "numpy", 1),
    Target(
        "Streamed query, peak memory",
        "costs/streamed-query",
        "evflux",
        None,
        400e6,
        "peak_resident_bytes",
    ),
    Target("Dense event frame", "represent/event_frame", "evflux", "tonic", 50),
    Target("Dense time surface", "represent/time_surface", "evflux", "tonic", 15),
    Target("Dense voxel grid", "represent/voxel_grid", "evflux", "tonic", 15),
    Target("E2VID's grid, one thread", "tensors/e2vid", "evflux", "e2vid", 12),
    Target("E2VID's grid, 9,000 events at 720p", "tensors/e2vid-sparse", "evflux", "e2vid", 1),
    Target("DSEC's grid, rectified and normalised", "tensors/dsec", "evflux", "dsec", 25),
    Target("ToFrame on records, one thread", "tensors/ToFrame", "evflux", "tonic", 50),
    Target("ToTimesurface on records, one thread", "tensors/ToTimesurface", "evflux", "tonic", 10),
    Target("ToVoxelGrid on records, one thread", "tensors/ToVoxelGrid", "evflux", "tonic", 15),
    Target("create_{}", "represent/create_*", "evflux", "evlib-in-memory|evlib-streaming", 5),
    Target("ToFrame on an N-MNIST sample", "represent/nmnist", "evflux", "tonic", 10),
    Target("Flip, crop, drop and ToFrame", "stages/compose", "evflux", "tonic", 10),
    Target("Random 5-window samples from EVT3", "windows/samples", "evflux", "h5py", 1),
    *loader_targets(),
]


def best_rival(target: Target, rows: list[Json]) -> Json | None:
    rivals = [
        row
        for row in rows
        if row["name"] != target.row
        and row[target.figure] is not None
        and any(fnmatchcase(row["name"], name) for name in (target.against or "").split("|"))
    ]
    return min(rivals, key=lambda row: row[target.figure], default=None)


def evaluate(target: Target, name: str, job: Json) -> Json:
    ours = next((row[target.figure] for row in job["rows"] if row["name"] == target.row), None)
    rival = best_rival(target, job["rows"])
    is_time = target.figure == "p50_seconds"
    measured = met = None
    if ours is not None and (rival or not target.against):
        measured = ours / rival[target.figure] if rival else ours
        measured = 1 / measured if is_time else measured
        met = measured >= target.goal if is_time else measured <= target.goal
    return {
        "label": target.label.format(name.removeprefix(target.job.removesuffix("*"))),
        "job": name,
        "figure": target.figure,
        "against": rival["name"] if rival else None,
        "ours": ours,
        "theirs": rival[target.figure] if rival else None,
        "goal": target.goal,
        "measured": measured,
        "met": met,
    }


def evaluate_all(jobs: Json) -> list[Json]:
    return [
        evaluate(target, name, job)
        for target in TARGETS
        for name, job in jobs.items()
        if fnmatchcase(name, target.job)
    ]
