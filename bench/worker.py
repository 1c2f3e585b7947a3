"""One measurement, in a process of its own: `python -m bench.worker FOLDER`.

Reads FOLDER/request.pickle and writes FOLDER/result.json.
"""

from __future__ import annotations

import hashlib
import json
import os
import pickle
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import memory
from bench.model import Array, Blocks, Json, Row, UnavailableError


@dataclass(frozen=True)
class Request:
    row: Row
    loop_seconds: float
    # For a comparison with a tolerance: the reference's arrays, which it saves and others read.
    arrays: Path | None
    is_reference: bool


def time_call(run: Callable[[], Any], loop_seconds: float) -> tuple[Any, Json]:
    """Time one call, or take the median of as many as fit in `loop_seconds`."""
    times: list[float] = []
    cpu_before = time.process_time()
    deadline = time.perf_counter() + loop_seconds
    while True:
        start = time.perf_counter()
        result = run()
        end = time.perf_counter()
        times.append(end - start)
        if end >= deadline:
            break
        del result
    cpu_seconds = (time.process_time() - cpu_before) / len(times)
    figures = {"seconds": statistics.median(times), "cpu_seconds": cpu_seconds}
    return result, figures | {"calls": len(times)}


def largest_difference(array: Array, saved: Path) -> float | None:
    """None where no number describes it: another shape, or a NaN on one side."""
    reference = np.load(saved, mmap_mode="r")
    if reference.shape != array.shape:
        return None
    pairs = zip(array, reference)
    largest = float(np.max([np.abs(ours - theirs).max() for ours, theirs in pairs]))
    return largest if np.isfinite(largest) else None


def describe_output(blocks: Blocks, request: Request) -> Json:
    parts: Json = {}
    hashes: Json = {}
    for block in blocks:
        for name, array in block.items():
            if name not in parts:
                shape = [0, *array.shape[1:]]
                parts[name] = {"dtype": str(array.dtype), "shape": shape, "payload_bytes": 0}
                hashes[name] = hashlib.sha256()
            parts[name]["shape"][0] += len(array)
            parts[name]["payload_bytes"] += array.nbytes
            hashes[name].update(np.ascontiguousarray(array).reshape(-1).view(np.uint8))
            if request.arrays and request.is_reference:
                np.save(request.arrays / f"{name}.npy", array)
            elif request.arrays:
                difference = largest_difference(array, request.arrays / f"{name}.npy")
                parts[name]["largest_difference"] = difference
    return {name: part | {"sha256": hashes[name].hexdigest()} for name, part in parts.items()}


def measure(request: Request, folder: Path) -> Json:
    try:
        task = request.row.set_up(folder)
    except (ImportError, UnavailableError) as error:
        if (getattr(error, "name", None) or "").startswith("evflux"):
            raise
        return {"unavailable": str(error)}
    with memory.watch(request.row.uses_device) as used:
        result, timing = time_call(task.run, request.loop_seconds)
    figures = timing | used | task.figures(result)
    return figures | {"output": describe_output(task.output(result), request)}


def main(folder: Path) -> None:
    request: Request = pickle.loads((folder / "request.pickle").read_bytes())
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: request.row.cores])
    (folder / "output").mkdir()
    (folder / "result.json").write_text(json.dumps(measure(request, folder / "output")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
