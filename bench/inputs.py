"""The benchmark's inputs. Generated and converted files are made on first use, and kept."""

from __future__ import annotations

import functools
import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from bench import generate
from bench.model import Array
from bench.provenance import describe_file

SPLITS = ("train", "val", "test")
EVENT_DTYPE = np.dtype([("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "i1")])


@dataclass(frozen=True)
class Workload:
    """A split folder in the layout that RVT's script reads."""

    folder: Path
    dataset: str
    sequences: tuple[str, ...]

    @classmethod
    def find(cls, folder: Path) -> Workload:
        folder = folder / "val" if (folder / "val").is_dir() else folder
        for dataset, suffix in generate.EVENT_SUFFIXES.items():
            if names := sorted(
                path.name.removesuffix(suffix) for path in folder.glob(f"*{suffix}")
            ):
                return cls(folder, dataset, tuple(names))
        raise FileNotFoundError(f"{folder} holds no SEQ_td.h5 or SEQ_td.dat.h5")

    @property
    def split(self) -> str:
        return self.folder.name if self.folder.name in SPLITS else "val"

    @property
    def sensor(self) -> tuple[int, int]:
        return generate.SENSORS[self.dataset]

    def events(self, sequence: str | None = None) -> Path:
        name = sequence or self.sequences[0]
        return self.folder / (name + generate.EVENT_SUFFIXES[self.dataset])

    def files(self) -> list[Path]:
        labels = [self.folder / f"{name}_bbox.npy" for name in self.sequences]
        return [*map(self.events, self.sequences), *labels]

    def count(self) -> int:
        return sum(count_events(self.events(name)) for name in self.sequences)

    def link_root(self, root: Path) -> Path:
        """Make a data set of this split alone; RVT's script wants all three folders."""
        root.mkdir()
        (root / self.split).symlink_to(self.folder)
        for split in SPLITS:
            (root / split).mkdir(exist_ok=True)
        return root


def count_events(path: Path) -> int:
    with h5py.File(path) as file:
        return len(file["events/t"])


@dataclass(frozen=True)
class Sample:
    """Sorted events in a .npy file, with polarity 0/1."""

    path: Path
    width: int
    height: int

    def load(self) -> Array:
        events: Array = np.load(self.path, mmap_mode="r")
        return events


@dataclass(frozen=True)
class Inputs:
    program: Path
    store: Path  # Lasts from run to run.
    scratch: Path  # Lasts for this run.
    cores: int
    scale: float
    event_count: int
    data: Path | None = None
    orig_root: Path | None = None
    ref_root: Path | None = None
    raw: Path | None = None
    recordings: tuple[Path, ...] = ()
    nmnist: Path | None = None
    augment: Path | None = None
    rvt: Path | None = None
    rvt_python: Path | None = None
    baseline: Path | None = None
    other_program: Path | None = None
    e2vid: Path | None = None
    dsec: Path | None = None
    eraft: Path | None = None

    def stored(self, name: str, key: object, make: Callable[[Path], object]) -> Path:
        """A folder that `make` has filled, once for each `key` and version of the makers."""
        makers = [Path(__file__).read_bytes(), Path(generate.__file__).read_bytes()]
        digest = hashlib.sha256(repr((key, makers)).encode()).hexdigest()
        folder = self.store / f"{name}-{digest[:12]}"
        if not folder.exists():
            print(f"  making {folder}", file=sys.stderr, flush=True)
            unfinished = folder.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            make(unfinished)
            unfinished.rename(folder)
        return folder

    def workload(self, name: str) -> Workload:
        if name == "dataset" and self.orig_root:
            return Workload.find(self.orig_root)
        if name == "busy-x10":
            source = self.workload("busy").events()
            repeat = functools.partial(generate.write_repeated, source=source, times=10)
            return Workload.find(self.stored(name, identity(source), repeat))
        if self.data:
            return Workload.find(self.data / name)
        write = functools.partial(generate.write_sequence, name=name, scale=self.scale)
        return Workload.find(self.stored(name, self.scale, write))

    def sample(self) -> Sample:
        """The first events of `--raw`, or of `busy`."""
        source = self.raw or self.workload("busy").events()
        write = functools.partial(write_sample, source, self.event_count, bool(self.raw))
        folder = self.stored("sample", (identity(source), self.event_count), write)
        width, height = json.loads((folder / "sensor.json").read_text())
        return Sample(folder / "events.npy", width, height)

    def digit(self) -> Sample:
        write = functools.partial(write_digit, self.nmnist)
        folder = self.stored("digit", self.nmnist and identity(self.nmnist), write)
        return Sample(folder / "events.npy", 34, 34)

    def sample_as(self, kind: str) -> Path:
        sample = self.sample()
        if kind not in INDEPENDENT_WRITERS:
            return self.converted(sample.path, kind, (sample.width, sample.height))
        name, write = INDEPENDENT_WRITERS[kind]
        return self.stored(kind, sample, lambda folder: write(folder / name, sample.load())) / name

    def converted(self, source: Path, kind: str, sensor: tuple[int, int]) -> Path:
        """Written by evflux, and in this run, so that it is always today's encoding."""
        suffix, *flags = CONVERSIONS[kind]
        path = self.scratch / f"{identity(source)[:12]}-{kind}{suffix}"
        if not path.exists():
            options = [*flags, f"--width={sensor[0]}", f"--height={sensor[1]}"]
            command = [str(self.program), "convert", str(source), str(path), *options]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return path


def identity(path: Path) -> str:
    return str(describe_file(path)["sha256"])


def save_events(path: Path, columns: dict[str, Array]) -> None:
    events = np.empty(len(columns["t"]), EVENT_DTYPE)
    events["x"], events["y"], events["p"] = columns["x"], columns["y"], columns["p"] > 0
    events["t"] = np.maximum.accumulate(columns["t"])
    np.save(path, events)


def write_sample(source: Path, count: int, is_recording: bool, folder: Path) -> None:
    if is_recording:
        import evflux

        with evflux.open(source) as recording:
            first = next(iter(recording.batches(count)))
        columns = {name: getattr(first, name) for name in "txyp"}
        width, height = first.width or first.x.max() + 1, first.height or first.y.max() + 1
    else:
        with h5py.File(source) as file:
            columns = {name: file["events"][name][:count] for name in "txyp"}
        width, height = generate.SENSORS["gen4"]
    # evlib cannot read an ECF chunk that starts in the first quarter of a second.
    columns["t"] = columns["t"].astype(np.int64) + 1_000_000
    # tonic takes no event off the sensor.
    on_sensor = (columns["x"] < width) & (columns["y"] < height)
    save_events(folder / "events.npy", {name: columns[name][on_sensor] for name in columns})
    (folder / "sensor.json").write_text(json.dumps([int(width), int(height)]))


def write_digit(source: Path | None, folder: Path) -> None:
    if source:
        import evflux

        events = evflux.read(source)
        save_events(folder / "events.npy", {name: getattr(events, name) for name in "txyp"})
    else:
        save_events(folder / "events.npy", generate.digit_sample())


def write_blosc(path: Path, events: Array) -> None:
    fits_32_bits = int(events["t"][-1]) < 1 << 32
    generate.write_events(path, [{name: events[name] for name in "txyp"}], not fits_32_bits)


def write_gzip(path: Path, events: Array) -> None:
    options = {"compression": "gzip", "shuffle": True, "chunks": (min(len(events), 65536),)}
    with h5py.File(path, "w") as file:
        for name, dtype in {"t": "i8", "x": "u2", "y": "u2", "p": "u1"}.items():
            file.create_dataset(f"events/{name}", data=events[name].astype(dtype), **options)


def write_text(path: Path, events: Array) -> None:
    import polars as pl

    columns = {"t": events["t"] / 1e6} | {name: np.array(events[name]) for name in "xyp"}
    pl.DataFrame(columns).write_csv(path, separator=" ", include_header=False, float_precision=6)


INDEPENDENT_WRITERS = {
    "blosc": ("events.h5", write_blosc),
    "gzip": ("events.h5", write_gzip),
    "text": ("events.txt", write_text),
}
CONVERSIONS = {
    "evt2": (".raw", "--format=evt2"),
    "evt3": (".raw", "--format=evt3"),
    "ecf": (".hdf5", "--format=hdf5-ecf"),
    "zstd": (".h5", "--format=hdf5"),
    "lz4": (".h5", "--format=hdf5", "--compression=lz4"),
}
