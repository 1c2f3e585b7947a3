"""ROS bags of dvs_msgs events, written by `rosbags`: whole reads, and the commands' memory."""

from __future__ import annotations

import importlib
import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.inputs import Inputs, Sample
from bench.model import Array, Job, Json, Row, Task
from bench.program import launch
from bench.suites import decode

TOPIC = "/davis/left/events"
TYPE = "dvs_msgs/msg/EventArray"
DEFINITION = "Header header\nuint32 height\nuint32 width\nEvent[] events\n"
CHECKSUM = "5e8beee5a6c107e504c2e78903c224b8"
EVENT = np.dtype([("x", "<u2"), ("y", "<u2"), ("sec", "<u4"), ("nsec", "<u4"), ("p", "u1")])
HEAD = struct.Struct("<7I")  # The header with an empty name, the sensor's size, and the count.
MESSAGE_EVENTS = 10_000
LONG_BAG_TIMES = 25


def write_bag(sample: Sample, compression: str, times: int, path: Path) -> None:
    """The sample, so many times in a row."""
    writer = importlib.import_module("rosbags.rosbag1").Writer(path)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    events = sample.load()
    records = np.empty(len(events), EVENT)
    records["x"], records["y"], records["p"] = events["x"], events["y"], events["p"]
    seconds, microseconds = np.divmod(events["t"], 10**6)
    records["sec"], records["nsec"] = seconds, microseconds * 1000
    with writer:
        connection = writer.add_connection(TOPIC, TYPE, msgdef=DEFINITION, md5sum=CHECKSUM)
        for _ in range(times):
            for first in range(0, len(records), MESSAGE_EVENTS):
                part = records[first : first + MESSAGE_EVENTS]
                sec, nsec = int(part["sec"][-1]), int(part["nsec"][-1])
                head = HEAD.pack(0, sec, nsec, 0, sample.height, sample.width, len(part))
                writer.write(connection, sec * 10**9 + nsec, head + part.tobytes())
            records["sec"] += np.uint32(seconds[-1] + 1)


def bag_of(inputs: Inputs, compression: str) -> Path:
    sample = inputs.sample()
    write = partial(write_bag, sample, compression, 1)
    key = sample, compression, MESSAGE_EVENTS
    return inputs.stored("bag", key, lambda folder: write(folder / "events.bag")) / "events.bag"


def rosbags_read(path: Path, _: str) -> Callable[[], Any]:
    """NumPy views of the messages' bytes, with no Python object for an event."""
    reader = importlib.import_module("rosbags.rosbag1").Reader

    def read() -> dict[str, Array]:
        with reader(path) as bag:
            parts = [np.frombuffer(data, EVENT, offset=HEAD.size) for _, _, data in bag.messages()]
        return {
            "t": np.concatenate([p["sec"] * np.int64(10**6) + p["nsec"] // 1000 for p in parts]),
            **{name: np.concatenate([part[name] for part in parts]) for name in "xyp"},
        }

    return read


def eventcv_load(path: Path, _: Path) -> Task:
    """Only the loading is timed, not the copy into an array."""
    load = partial(importlib.import_module("eventcv").load, str(path))
    return Task(load, lambda events: [decode.columns(events.numpy())])


def whole_bag(inputs: Inputs, compression: str) -> Job:
    path = bag_of(inputs, compression)
    rows = [
        Row(name, partial(decode.whole, read, path, ""), inputs.cores)
        for name, read in {"evflux": decode.evflux_read, "rosbags": rosbags_read}.items()
    ]
    rows.append(Row("eventcv", partial(eventcv_load, path), inputs.cores))
    return decode.sample_job(inputs.sample(), path, rows, decode.source_events)


def command(program: Path, name: str, path: Path, folder: Path) -> Task:
    """Its output is the number of events in the bag, or in the file that it wrote."""
    counted = folder / "events.raw" if name == "convert" else path
    words = [str(program), name, str(path), *([str(counted)] if name == "convert" else [])]

    def count(_: Json) -> list[dict[str, Array]]:
        info = launch([str(program), "info", "--json", str(counted)])["report"]
        return [{"events": np.array([info["events"]])}]

    return Task(partial(launch, words), count, dict)


def known_count(count: int, _: Path) -> Task:
    return Task(lambda: count, lambda events: [{"events": np.array([events])}])


def long_bag(inputs: Inputs) -> Job:
    sample, path = inputs.sample(), inputs.scratch / "long.bag"
    write_bag(sample, "", LONG_BAG_TIMES, path)
    count = len(sample.load()) * LONG_BAG_TIMES
    rows = [
        Row(f"evflux-{name}", partial(command, inputs.program, name, path), inputs.cores)
        for name in ("info", "convert")
    ]
    rows.append(Row("source", partial(known_count, count), 1, timed=False))
    return Job([path], {"events": count}, rows, ["source"], once=True)


def jobs(inputs: Inputs) -> dict[str, Callable[[], Job]]:
    return {
        "plain": partial(whole_bag, inputs, ""),
        "lz4": partial(whole_bag, inputs, "lz4"),
        "long": partial(long_bag, inputs),
    }
