"""The tensors of published networks beside their authors' code, on one core."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from bench import generate
from bench.inputs import Inputs, Sample, save_events
from bench.model import Array, Job, Json, Row, Task, UnavailableError
from bench.suites import represent

E2VID_BINS, DSEC_BINS = 5, 15
WINDOW_US = 100_000
# The originals add in float32, which is good to a thousandth of the largest cell.
TOLERANCE = 2e-3


def scattered(inputs: Inputs, count: int, width: int, height: int) -> Sample:
    """Events spread evenly over the sensor, so that no cache helps."""

    def write(folder: Path) -> None:
        rng = np.random.default_rng(generate.SEED)
        limits = {"t": WINDOW_US, "x": width, "y": height, "p": 2}
        columns = {name: rng.integers(0, limit, count) for name, limit in limits.items()}
        columns["t"].sort()
        save_events(folder / "events.npy", columns)

    folder = inputs.stored("scattered", (count, width, height), write)
    return Sample(folder / "events.npy", width, height)


def barrel_map(sample: Sample) -> Array:
    """A mild lens, in the form of DSEC's rectify_map."""
    centre = np.array([sample.width, sample.height]) / 2
    offsets = np.stack(np.meshgrid(np.arange(sample.width), np.arange(sample.height)), -1) - centre
    stretch = 1 + 0.15 * ((offsets / sample.width) ** 2).sum(axis=-1, keepdims=True)
    moved: Array = (centre + 0.3 + offsets * stretch).astype(np.float32)
    return moved


def tensor_task(run: Callable[[], Any]) -> Task:
    return Task(run, lambda tensor: represent.as_tensor(np.asarray(tensor)))


def import_from(checkout: Path | None, flag: str, module: str) -> ModuleType:
    if not checkout:
        raise UnavailableError(f"no checkout was named with {flag}")
    sys.path.insert(0, str(checkout))
    return importlib.import_module(module)


def evflux_e2vid(sample: Sample, _: Path) -> Task:
    import evflux.dense

    events = evflux.read(sample.path)
    build = evflux.dense.e2vid_voxel_grid
    return tensor_task(partial(build, events, sample.height, sample.width, E2VID_BINS))


def e2vid(checkout: Path | None, sample: Sample, _: Path) -> Task:
    """It rescales its input's times in place, which changes nothing for the next call."""
    module = import_from(checkout, "--e2vid", "utils.inference_utils")
    table = np.stack([sample.load()[name] for name in "txyp"], axis=1).astype(np.float64)
    size = (E2VID_BINS, sample.width, sample.height)
    return tensor_task(
        partial(module.events_to_voxel_grid_pytorch, table, *size, module.torch.device("cpu"))
    )


def evflux_dsec(sample: Sample, _: Path) -> Task:
    import evflux.dense

    events, lens = evflux.read(sample.path), barrel_map(sample)
    build = partial(evflux.dense.dsec_voxel_grid, bins=DSEC_BINS, normalize=True, rectify_map=lens)
    return tensor_task(partial(build, events))


def dsec(checkout: Path | None, sample: Sample, _: Path) -> Task:
    module = import_from(checkout, "--dsec", "scripts.dataset.representations")
    grid = module.VoxelGrid(DSEC_BINS, sample.height, sample.width, normalize=True)
    t, x, y, p = (np.array(sample.load()[name]) for name in "txyp")
    lens = barrel_map(sample)

    def run() -> Any:
        columns = (*lens[y, x].T, p, t - t[0])
        return grid.convert(*(module.torch.from_numpy(c.astype(np.float32)) for c in columns))

    return tensor_task(run)


def grid_job(sample: Sample, options: Json, ours: Callable[..., Task], theirs: Row) -> Job:
    rows = [Row("evflux", partial(ours, sample), 1), theirs]
    parameters = represent.parameters(sample, options)
    return Job([sample.path], parameters, rows, [theirs.name], TOLERANCE, turn_calls=2)


def e2vid_job(inputs: Inputs, count: int, width: int, height: int) -> Job:
    sample = scattered(inputs, count, width, height)
    theirs = Row("e2vid", partial(e2vid, inputs.e2vid, sample), 1)
    return grid_job(sample, {"bins": E2VID_BINS}, evflux_e2vid, theirs)


def dsec_job(inputs: Inputs) -> Job:
    sample = scattered(inputs, 1_000_000, 640, 480)
    theirs = Row("dsec", partial(dsec, inputs.dsec, sample), 1)
    options = {"bins": DSEC_BINS, "normalize": True, "rectified": True}
    return grid_job(sample, options, evflux_dsec, theirs)


def jobs(inputs: Inputs) -> dict[str, Callable[[], Job]]:
    return {
        "e2vid": partial(e2vid_job, inputs, 1_000_000, 640, 480),
        "e2vid-sparse": partial(e2vid_job, inputs, 9000, 1280, 720),
        "dsec": partial(dsec_job, inputs),
    }
