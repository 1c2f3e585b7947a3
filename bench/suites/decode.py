"""Decoding: whole files into arrays, and RAW files batch by batch on one thread."""

import dataclasses
import importlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from bench.inputs import Inputs, Sample
from bench.model import Array, Blocks, Job, Row, Task
from bench.provenance import cpu_count

# Batches that stay in the cache were the fastest for every tool.
BATCH_EVENTS = 1 << 16
EVT3_BATCH_BYTES = 1 << 17

# Imports a tool, and returns its call for one file of one encoding.
Opener = Callable[[Path, str], Callable[[], Any]]


def columns(events: Any) -> dict[str, Array]:
    """Any tool's events in evflux's types. This is not timed."""
    t, x, y, p = raw_columns(events)
    if t.dtype.kind == "f":
        t = np.rint(t * 1e6)
    return {
        "t": t.astype(np.int64, copy=False),
        "x": x.astype(np.uint16, copy=False),
        "y": y.astype(np.uint16, copy=False),
        "p": (p > 0).view(np.int8) * np.int8(2) - np.int8(1),
    }


def raw_columns(events: Any) -> list[Array]:
    if isinstance(events, np.ndarray) and events.ndim == 2:  # eventcv
        return [events[:, index] for index in (2, 0, 1, 3)]
    if isinstance(events, (np.ndarray, dict)):
        return [events[name] for name in "txyp"]
    if hasattr(events, "get_column"):
        return [events[name].to_numpy() for name in ("t", "x", "y", "polarity")]
    return [np.asarray(getattr(events, name)) for name in "txyp"]


def whole(opener: Opener, path: Path, encoding: str, _: Path) -> Task:
    return Task(opener(path, encoding), lambda events: [columns(events)])


def streamed(opener: Opener, path: Path, encoding: str, _: Path) -> Task:
    """The timed pass only counts. A second pass, which must count the same, gives the output."""
    batches = opener(path, encoding)

    def output(count: int) -> Blocks:
        for batch in batches():
            count -= len(batch)
            yield columns(batch)
        if count:
            raise RuntimeError("two passes over the file gave different numbers of events")

    return Task(lambda: sum(map(len, batches())), output)


def source_events(sample: Sample, _: Path) -> Task:
    return Task(sample.load, lambda events: [columns(events)])


def evflux_read(path: Path, _: str) -> Callable[[], Any]:
    from evflux import read

    return partial(read, path, threads=cpu_count())


def evflux_batches(path: Path, _: str) -> Callable[[], Iterable[Any]]:
    from evflux import open as open_recording

    def batches() -> Iterator[Any]:
        with open_recording(path) as recording:
            yield from recording.batches(BATCH_EVENTS)

    return batches


def evt3_read(path: Path, _: str) -> Callable[[], Any]:
    return partial(importlib.import_module("evt3").decode_file, str(path))


def evt3_batches(path: Path, _: str) -> Callable[[], Iterable[Any]]:
    decode = importlib.import_module("evt3").decode_file_batches
    return partial(decode, str(path), batch_bytes=EVT3_BATCH_BYTES)


def evutils_read(path: Path, _: str) -> Callable[[], Any]:
    reader = importlib.import_module("evutils.io").EventReader
    return lambda: reader(path).read_all()


def evutils_batches(path: Path, _: str) -> Callable[[], Iterable[Any]]:
    """Its lowest level, which hands out views of one reused buffer."""
    streamer = importlib.import_module("evutils.io.stream").EventStreamer
    return partial(streamer, path, chunk_size=BATCH_EVENTS)


def expelliarmus_read(path: Path, encoding: str) -> Callable[[], Any]:
    wizard = importlib.import_module("expelliarmus").Wizard
    return lambda: wizard(encoding, path).read()


def expelliarmus_batches(path: Path, encoding: str) -> Callable[[], Iterable[Any]]:
    wizard = importlib.import_module("expelliarmus").Wizard
    return lambda: wizard(encoding, path, chunk_size=BATCH_EVENTS).read_chunk()


def faery_batches(path: Path, encoding: str) -> Callable[[], Iterable[Any]]:
    """Its decoder alone, without the stream that wraps it."""
    decoder = importlib.import_module("faery").evt.Decoder

    def batches() -> Iterator[Array]:
        with decoder(path, (2048, 2048), encoding) as packets:
            yield from (packet["events"] for packet in packets if "events" in packet)

    return batches


def faery_read(path: Path, encoding: str) -> Callable[[], Any]:
    batches = faery_batches(path, encoding)
    return lambda: np.concatenate(list(batches()))


def eventcv_read(path: Path, _: str) -> Callable[[], Any]:
    load = importlib.import_module("eventcv").load
    return lambda: load(str(path)).numpy()


def evlib_read(path: Path, _: str) -> Callable[[], Any]:
    load = importlib.import_module("evlib").load_events
    return lambda: load(str(path), sort=False).collect()


def h5py_read(path: Path, _: str, widen: bool = True, threaded: bool = False) -> Callable[[], Any]:
    os.environ["BLOSC_NTHREADS"] = str(cpu_count() if threaded else 1)

    def read() -> dict[str, Array]:
        with h5py.File(path) as file:
            times = file["events/t"].astype(np.int64) if widen else file["events/t"]
            return {"t": times[:]} | {name: file["events"][name][:] for name in "xyp"}

    return read


def polars_read(path: Path, _: str) -> Callable[[], Any]:
    """With the schema given. Its times stay in seconds."""
    import polars as pl

    schema = pl.Schema(
        {"t": pl.Float64(), "x": pl.UInt16(), "y": pl.UInt16(), "polarity": pl.Int8()}
    )
    return partial(
        pl.read_csv, path, has_header=False, separator=" ", schema=schema, quote_char=None
    )


def load_events(tool: str, path: Path, _: Path) -> Task:
    """evlib's sort is not stable, so events of one time may come in any order."""
    load = importlib.import_module(tool).load_events
    return Task(lambda: load(str(path)).collect(), lambda frame: [in_any_order(columns(frame))])


def source_events_in_any_order(sample: Sample, _: Path) -> Task:
    return Task(sample.load, lambda events: [in_any_order(columns(events))])


def in_any_order(events: dict[str, Array]) -> dict[str, Array]:
    t, x, y = events["t"], events["x"].astype(np.int64), events["y"].astype(np.int64)
    return {"t": t, "events": np.sort((t - t[0]) << 31 | x << 16 | y << 1 | (events["p"] > 0))}


RAW_READERS: dict[str, Opener] = {
    "evutils": evutils_read,
    "expelliarmus": expelliarmus_read,
    "faery": faery_read,
    "eventcv": eventcv_read,
    "evlib": evlib_read,
}
RAW_STREAMERS: dict[str, Opener] = {
    "evutils": evutils_batches,
    "expelliarmus": expelliarmus_batches,
    "faery": faery_batches,
}
READERS: dict[str, dict[str, Opener]] = {
    "evt2": RAW_READERS,
    "evt3": {"evt3": evt3_read} | RAW_READERS,
    "blosc": {
        "h5py": h5py_read,
        "h5py-threads": partial(h5py_read, threaded=True),
        "h5py-narrow": partial(h5py_read, widen=False),
    },
    "gzip": {"h5py": h5py_read},
    "ecf": {"evlib": evlib_read},
    "text": {"polars": polars_read},
}
STREAMERS = {"evt2": RAW_STREAMERS, "evt3": {"evt3": evt3_batches} | RAW_STREAMERS}


def stream_rows(path: Path, kind: str) -> list[Row]:
    openers = {"evflux": evflux_batches} | STREAMERS[kind]
    return [Row(name, partial(streamed, read, path, kind), 1) for name, read in openers.items()]


def sample_job(
    sample: Sample, path: Path, rows: list[Row], source: Callable[[Sample, Path], Task]
) -> Job:
    """The right output is the events that the file was written from."""
    reference = Row("source", partial(source, sample), 1, timed=False)
    count = len(sample.load())
    parameters = {"events": count, "sensor": (sample.width, sample.height)}
    # evlib's calls take ten seconds, against which a page fault is nothing.
    calls = 1 if any(row.tool == "evlib" and not row.brief for row in rows) else 2
    return Job([path], parameters, [*rows, reference], ["source"], turn_calls=calls)


def whole_file(inputs: Inputs, kind: str) -> Job:
    path = inputs.sample_as(kind)
    openers = {"evflux": evflux_read} | READERS[kind]
    brief = ("faery", "eventcv", "evlib") if kind in STREAMERS else ()  # Many times slower.
    rows = [
        Row(name, partial(whole, read, path, kind), inputs.cores, brief=name in brief)
        for name, read in openers.items()
    ]
    return sample_job(inputs.sample(), path, rows, source_events)


def stream(inputs: Inputs, kind: str) -> Job:
    path = inputs.sample_as(kind)
    return sample_job(inputs.sample(), path, stream_rows(path, kind), source_events)


def compressions(inputs: Inputs) -> Job:
    """evflux's own HDF5 files on one core, with LZ4 and with the default, zstd."""
    paths = {"evflux": inputs.sample_as("lz4"), "evflux-zstd": inputs.sample_as("zstd")}
    rows = [Row(name, partial(whole, evflux_read, path, "hdf5"), 1) for name, path in paths.items()]
    job = sample_job(inputs.sample(), paths["evflux"], rows, source_events)
    return dataclasses.replace(job, inputs=list(paths.values()))


def polars_frame(inputs: Inputs) -> Job:
    path = inputs.sample_as("evt3")
    rows = [
        Row(tool, partial(load_events, tool, path), inputs.cores) for tool in ("evflux", "evlib")
    ]
    return sample_job(inputs.sample(), path, rows, source_events_in_any_order)


def recording(inputs: Inputs, path: Path) -> Job:
    import evflux

    kind = evflux.detect_format(path)[0].lower()
    if kind not in STREAMERS:
        raise ValueError(f"{path} is {kind}; --recordings takes EVT2 and EVT3")
    return Job([path], {"format": kind}, stream_rows(path, kind))


def jobs(inputs: Inputs) -> dict[str, Callable[[], Job]]:
    found: dict[str, Callable[[], Job]] = {}
    found |= {kind: partial(whole_file, inputs, kind) for kind in READERS}
    found |= {f"stream-{kind}": partial(stream, inputs, kind) for kind in STREAMERS}
    found |= {f"stream-{path.name}": partial(recording, inputs, path) for path in inputs.recordings}
    return found | {
        "lz4": partial(compressions, inputs),
        "load-events": partial(polars_frame, inputs),
    }
