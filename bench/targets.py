"""The project's goals, each a comparison of rows of one job in one run."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bench.model import Json, Row

ANY_PEER = "*"
TIME, USER_TIME, PEAK = "seconds", "user_seconds", "peak_resident_bytes"


@dataclass(frozen=True)
class Target:
    label: str  # {} stands for the rest of the job's name, after the pattern's fixed start.
    job: str  # A pattern.
    row: str
    # Patterns, apart by |; the best of their rows counts. None: the figure is the measure.
    against: str | None
    goal: float | None  # None: it is only reported.
    figure: str = TIME  # Times must reach the goal as a speed-up; the others stay below it.
    # The goal is for the best call against the best call, and not for the lowest round.
    by_best: bool = False
    rival_time: str = TIME  # Of a round.

    def is_rival(self, name: str) -> bool:
        patterns = (self.against or "").split("|")
        return name != self.row and any(fnmatchcase(name, pattern) for pattern in patterns)

    def needs(self, job: str, row: Row) -> bool:
        is_ours = row.name == self.row
        return fnmatchcase(job, self.job) and (
            is_ours or (self.is_rival(row.name) and not row.brief)
        )


def against_user_time(label: str, job: str, row: str) -> Target:
    return Target(f"{label}, against user time", job, row, "rvt", None, rival_time=USER_TIME)


def against_baseline(label: str, job: str, goal: float | None) -> Target:
    label += ", against the earlier release"
    return Target(label, f"baseline/{job}", "evflux", "baseline", goal, by_best=True)


def rvt_targets(name: str, speed_up: float) -> list[Target]:
    label, job = f"RVT `{name}`", f"rvt/{name}"
    return [
        Target(label, job, "evflux-1", "rvt", speed_up, by_best=True),
        against_user_time(label, job, "evflux-1"),
        Target(f"{label}, AVX2 only", job, "evflux-avx2", "rvt", None, by_best=True),
        Target(f"{label}, two threads", job, "evflux-2", "evflux-1", 1.75, by_best=True),
        Target(f"{label}, output size", job, "evflux-1", "rvt", 0.67, "written_bytes"),
        Target(
            f"{label}, time under shared locks", job, "evflux-1", None, 0.01, "shared_lock_share"
        ),
    ]


def loader_targets(
    label: str, job: str, against: str | None, goals: list[float | None], figure: str = TIME
) -> list[Target]:
    sources = {"evt3": "EVT3", "blosc": "Blosc HDF5", "stored": "evflux's tree"}
    return [
        Target(
            f"Loader from {source}, {label}",
            f"loader/{job}",
            f"evflux-{kind}",
            against,
            goal,
            figure,
        )
        for (kind, source), goal in zip(sources.items(), goals)
    ]


# Jobs run in this order. Those that measure bytes come last, as they need no quiet machine.
HEADLINES = [
    *rvt_targets("busy", 11),
    Target(
        "RVT `busy` from EVT3, no cached table", "rvt/busy", "evflux-evt3", "rvt", 20, by_best=True
    ),
    against_user_time("RVT `busy` from EVT3", "rvt/busy", "evflux-evt3"),
    *rvt_targets("quiet", 30),
    *rvt_targets("gen1", 8),
    Target("`ToFrame`", "represent/ToFrame", "evflux", "tonic", 50),
    Target("`ToTimesurface`", "represent/ToTimesurface", "evflux", "tonic", 10),
    Target("`ToVoxelGrid`", "represent/ToVoxelGrid", "evflux", "tonic", 15),
    Target("Reading EVT2, two threads", "decode/evt2", "evflux", ANY_PEER, 2.5),
    Target("Reading EVT3, two threads", "decode/evt3", "evflux", ANY_PEER, 1.5),
    Target("E2VID's grid, 1 M events", "tensors/e2vid", "evflux", "e2vid", 12),
    Target("E2VID's grid, 9,000 events at 720p", "tensors/e2vid-sparse", "evflux", "e2vid", 1),
    Target("DSEC's grid, rectified and normalised", "tensors/dsec", "evflux", "dsec", 25),
    Target("Flip, crop, drop and `ToFrame`", "stages/compose", "evflux", "tonic", 10),
    Target("All 1 ms windows as `Events`", "engine/events", "evflux", "evutils*", 3),
    Target("Reading a ROS bag, two threads", "bags/plain", "evflux", "eventcv|rosbags", 2),
    Target("RVT `busy`, uncached", "rvt/uncached", "evflux", "read", None),
    *loader_targets("CPU time", "busy", "rvt", [6, 2.5, 6]),
    *loader_targets("against workers", "busy", "rvt-2-workers", [None] * 3),
    *loader_targets("200 short recordings", "short", "rvt", [None] * 3),
    Target("RVT `busy`, memory", "rvt/busy", "evflux-2", None, 150e6, PEAK),
    Target("RVT `busy` ×10, memory", "rvt/busy-x10", "evflux-2", None, 150e6, PEAK),
    Target("`evflux tensors` on `busy`, memory", "engine/grids", "evflux", None, 150e6, PEAK),
    Target(
        "`evflux tensors` on `busy` ×10, memory", "engine/grids-x10", "evflux", None, 150e6, PEAK
    ),
    *loader_targets("memory besides batches", "memory", None, [200e6] * 3, PEAK),
    *loader_targets("growth over epochs", "growth", None, [10e6] * 3, PEAK),
    # 1% of 1 GB.
    *loader_targets("read on opening `busy` ×10", "opening", None, [10e6] * 2, "read_bytes"),
    Target("`info` on a long bag, memory", "bags/long", "evflux-info", None, 100e6, PEAK),
    Target("`convert` of a long bag, memory", "bags/long", "evflux-convert", None, 100e6, PEAK),
]
TARGETS = [
    *HEADLINES,
    Target("N-MNIST, from files to batches", "samples/nmnist", "evflux", "tonic", 25),
    Target("N-MNIST, from the archive", "samples/nmnist", "evflux-zip", "tonic", None),
    Target("DVS Gesture, from files to batches", "samples/gesture", "evflux", "tonic", 25),
    Target("DVS Gesture, against a warm cache", "samples/gesture", "evflux", "tonic-cached", 2),
    Target("DSEC's flow, from files to batches", "samples/flow", "evflux", "eraft", 14),
    Target("DSEC's flow, cropped and flipped", "samples/flow-augmented", "evflux", "eraft", None),
    Target("Batches of `{}`, two threads", "samples/*", "evflux-2", "evflux", None),
    Target("A million samples, memory", "samples/million", "evflux", None, 500e6, PEAK),
    Target("Opening a tenth as many, per sample", "samples/million", "evflux", "evflux-tenth", 0.5),
    Target("Batches of samples, growth over epochs", "samples/growth", "evflux", None, 10e6, PEAK),
    Target("Streaming {}", "decode/stream-*", "evflux", ANY_PEER, 1.25),
    Target("Reading Blosc HDF5, two threads", "decode/blosc", "evflux", "h5py|h5py-threads", 2),
    Target("Reading gzip HDF5, two threads", "decode/gzip", "evflux", "h5py", 3),
    Target("Reading HDF5 with LZ4, against zstd", "decode/lz4", "evflux", "evflux-zstd", 2),
    Target("Reading text, two threads", "decode/text", "evflux", "polars", 1.5),
    Target("`ToFrame` on an N-MNIST sample", "represent/nmnist", "evflux", "tonic", 10),
    Target("Random 5-window samples from EVT3", "windows/samples", "evflux", "h5py", 1),
    Target("h5py reading the tensors of `{}`", "rvt/read-*", "evflux-file", "rvt-file", 1),
    Target("RVT `busy`, all cores", "rvt/backends", "evflux", "evlib-rust", 8),
    Target("Reading ECF HDF5, two threads", "decode/ecf", "evflux", "evlib", 3),
    Target("`load_events` on EVT3, two threads", "decode/load-events", "evflux", "evlib", 10),
    Target(
        "`create_{}`, two threads",
        "represent/create_*",
        "evflux",
        "evlib-in-memory|evlib-streaming",
        5,
    ),
    Target(
        "`evflux tensors`, all counts of `busy` ×10, memory",
        "engine/counts-x10",
        "evflux",
        None,
        150e6,
        PEAK,
    ),
    Target("Scoring 2,000 frames", "scores/speed", "evflux", "rvt", 50),
    Target("Scoring 2,000 frames, ready-made for COCO", "scores/speed", "evflux", "hotcoco", 1),
    Target("Scoring 100,000 frames, memory", "scores/memory", "evflux", None, 300e6, PEAK),
    Target("Sorted stream with stray times", "costs/stray-times", "evflux", "numpy", 1),
    Target("`inspect` of `busy`, {}", "costs/inspect-*", "evflux-inspect", "evflux-info", 1 / 3),
    Target("Small compressed `.npz` files", "costs/small-npz", "evflux", "numpy", 1),
    Target("Streamed Polars query, memory", "costs/streamed-query", "evflux", None, 400e6, PEAK),
    Target("RVT `busy`, another build", "rvt/busy", "evflux-other", "evflux-1", 1, by_best=True),
    against_baseline("RVT `busy` from EVT3", "rvt-evt3", 1.4),
    against_baseline("RVT `busy`", "rvt-busy", 1),
    against_baseline("RVT `gen1`", "rvt-gen1", 1),
    against_baseline("`evflux tensors`, E2VID's grid from EVT3", "e2vid-file", 2),
    Target("Batches from `{}`, at 1 ms a read", "network/batch-*", "evflux", "baseline", None),
    Target("Opening `{}`, at 1 ms a read", "network/open-*", "evflux", "baseline", None),
    against_baseline("DSEC's grid, 1.2 M events", "dsec", 2),
    against_baseline("Loader from EVT3", "loader-evt3", 1.7),
    against_baseline("Loader from a stored tree", "loader-stored", 1.7),
    against_baseline("Loader, E2VID's grid", "loader-e2vid", 3),
    against_baseline("Loader, DSEC's grid", "loader-dsec", 5),
    against_baseline("Loader, TORE", "loader-tore", 3.5),
]


def speed_ups(target: Target, ours: Json, rival: Json) -> Json:
    """One for each round, from two turns that lay close together."""
    pairs = zip(ours["rounds"], rival["rounds"])
    ratios = [theirs[target.rival_time] / own["seconds"] for own, theirs in pairs]
    best = rival["best_seconds"] / ours["best_seconds"] if target.by_best else None
    figures = {"low": min(ratios), "high": max(ratios), "best": best, "rounds": len(ratios)}
    theirs = statistics.median(entry[target.rival_time] for entry in rival["rounds"])
    return figures | {"measured": best or min(ratios), "theirs": theirs}


def evaluate(target: Target, name: str, job: Json) -> Json:
    key = "p50_seconds" if target.figure == TIME else target.figure
    rows = [row for row in job["rows"] if row[key] is not None]
    ours = next((row for row in rows if row["name"] == target.row), None)
    rivals = (row for row in rows if target.is_rival(row["name"]))
    rival = min(rivals, key=lambda row: row[key], default=None)
    result: Json = {
        "label": target.label.format(name.removeprefix(target.job.removesuffix("*"))),
        "job": name,
        "figure": target.figure,
        "against": rival and rival["name"],
        "ours": ours and ours[key],
        "theirs": rival and rival[key],
        "goal": target.goal,
        "measured": None,
        "met": None,
    }
    if not ours or (target.against and not rival):
        return result
    if rival and target.figure == TIME:
        result |= speed_ups(target, ours, rival)
    else:
        result["measured"] = ours[key] / rival[key] if rival else ours[key]
    if target.goal is not None:
        excess = result["measured"] - target.goal
        result["met"] = excess >= 0 if target.figure == TIME else excess <= 0
    return result


def evaluate_all(jobs: Json) -> list[Json]:
    """A headline that could not be measured keeps its place, so that the gap shows."""
    results = (
        (target, evaluate(target, name, job))
        for target in TARGETS
        for name, job in jobs.items()
        if fnmatchcase(name, target.job)
    )
    return [
        result
        for target, result in results
        if target in HEADLINES or result["measured"] is not None
    ]
