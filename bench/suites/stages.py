"""Augmentation as a training loop does it: flip, crop, drop and ToFrame in one Compose."""

from __future__ import annotations

import importlib
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bench.inputs import Inputs, Sample, identity, save_events
from bench.model import Array, Blocks, Job, Row, Task

EVENTS, SIDE, SLICES, DROPPED = 360_000, 128, 10, 0.1


def write_sample(source: Path | None, folder: Path) -> None:
    """The start of a recording, or uniform events of a DVS128."""
    if source:
        import evflux

        events = evflux.read(source)[:EVENTS]
        columns = {name: getattr(events, name) for name in "txyp"}
    else:
        random = np.random.default_rng(0)
        limits = {"t": 10 * EVENTS, "x": SIDE, "y": SIDE, "p": 2}
        columns = {name: random.integers(0, limit, EVENTS) for name, limit in limits.items()}
        columns["t"].sort()
    save_events(folder / "events.npy", columns)
    (folder / "sensor.json").write_text(json.dumps([int(columns[c].max()) + 1 for c in "xy"]))


def compose(tool: str, sample: Sample, _: Path) -> Task:
    transforms = importlib.import_module(f"{tool}.transforms")
    events = np.array(sample.load())
    sensor, crop = (sample.width, sample.height, 2), (sample.width * 7 // 8, sample.height * 7 // 8)
    geometry = [transforms.RandomFlipLR(sensor, p=1), transforms.CenterCrop(sensor, crop)]
    to_frame = transforms.ToFrame((*crop, 2), n_event_bins=SLICES)
    run = partial(transforms.Compose([*geometry, transforms.DropEvent(DROPPED), to_frame]), events)

    def output(frames: Array) -> Blocks:
        """The tools drop different events, but as many; and without the drop all cells agree."""
        undropped = transforms.Compose([*geometry, to_frame])(events)
        return [{"counts": frames.sum((1, 2, 3), np.int64), "undropped": undropped}]

    return Task(run, output)


def augment(inputs: Inputs) -> Job:
    key = (inputs.augment and identity(inputs.augment), identity(Path(__file__)))
    folder = inputs.stored("augment", key, partial(write_sample, inputs.augment))
    sample = Sample(folder / "events.npy", *json.loads((folder / "sensor.json").read_text()))
    rows = [Row(tool, partial(compose, tool, sample), 1) for tool in ("evflux", "tonic")]
    parameters = {"events": len(sample.load()), "sensor": (sample.width, sample.height)}
    return Job([sample.path], parameters, rows, ["tonic"])


def jobs(inputs: Inputs) -> dict[str, Callable[[], Job]]:
    return {"compose": partial(augment, inputs)}
