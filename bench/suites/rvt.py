"""RVT preprocessing, from event files and labels to files of stacked histograms."""

from __future__ import annotations

import ast
import dataclasses
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from bench import generate, trees
from bench.engines import ENGINES, GPU_ENGINES, make_engine
from bench.inputs import Inputs, Workload
from bench.model import Job, Json, Row, Task, UnavailableError
from bench.program import launch
from bench.provenance import cpu_count, has_avx2
from bench.runner import read_through, run_once

DEVICE_BACKENDS = ("cuda", "metal", "opencl")
CHECKED_WINDOWS_AT_TEN_TIMES = 64
TURN_SECONDS = 0.5


def written(split: Path, workload: Workload) -> Json:
    files = map(trees.tensor_file, trees.sequences_in(split, workload))
    return {"written_bytes": sum(path.stat().st_size for path in files)}


def remover(folder: Path) -> Callable[[], None]:
    """Every tool skips what an earlier call has written."""
    return partial(shutil.rmtree, folder, ignore_errors=True)


def linked(folder: Path, names: dict[str, Path]) -> Path:
    if not folder.exists():
        folder.mkdir(parents=True)
        for name, path in names.items():
            (folder / name).symlink_to(path)
    return folder


def as_evt3(inputs: Inputs, name: str) -> Workload:
    """The same events and labels, with a RAW file in place of the HDF5 file."""
    workload = inputs.workload(name)
    recording = inputs.converted(workload.events(), "evt3", workload.sensor)
    labels = workload.files()[-1]
    files = {f"{workload.sequences[0]}_td.raw": recording, labels.name: labels}
    folder = linked(inputs.scratch / name / "evt3" / workload.split, files)
    return dataclasses.replace(workload, folder=folder)


def preprocess_command(program: Path, workload: Workload, folder: Path) -> list[str]:
    root = workload.link_root(folder / "input")
    return [str(program), "rvt", str(root), str(folder / "tree"), "--dataset", workload.dataset]


def evflux_program(
    program: Path, workload: Workload, backend: str, limit: int | None, folder: Path
) -> Task:
    """The whole process is timed, with its start-up and its sync to the disk."""
    if backend != "cpu":
        # In another process, so that this one holds no memory on the device.
        probe = (
            f"import evflux; state = evflux.backends()['{backend}']; print('' if state else state)"
        )
        if reason := subprocess.check_output([sys.executable, "-c", probe], text=True).strip():
            raise UnavailableError(reason)
    command = preprocess_command(program, workload, folder)
    command += ["--threads", str(cpu_count()), "--backend", backend, "--json"]
    split = folder / "tree" / workload.split

    def figures(launched: Json) -> Json:
        report, result = launched["report"], launched | written(split, workload)
        if "shared_lock_seconds" in report:
            result["shared_lock_share"] = report["shared_lock_seconds"] / report["seconds"]
        return result

    return Task(
        partial(launch, command),
        lambda _: trees.read_tree(split, workload, limit),
        figures,
        remover(folder / "tree"),
    )


def process_sequences(
    tool: str, workload: Workload, grids: Path, backend: str, engine: str, folder: Path
) -> Task:
    """evlib's call, which evflux shares. It is handed the time grid, and writes no labels."""
    chosen_engine = make_engine(engine)
    importlib.import_module("polars")
    process = importlib.import_module(f"{tool}.rvt").process_sequence
    sequences = {path.name: trees.grid_of(path) for path in trees.sequences_in(grids, workload)}
    width, height = workload.sensor

    def run() -> None:
        for name, grid in sequences.items():
            shape = (workload.dataset, height, width, grid, workload.dataset == "gen4")
            process(
                workload.events(name), folder / name, *shape, backend=backend, engine=chosen_engine
            )

    return Task(
        run,
        lambda _: trees.read_tensors(folder, workload),
        lambda _: written(folder, workload),
        remover(folder),
    )


def load_script(script: Path) -> tuple[dict[str, Any], Callable[[], None]]:
    """Run the script's imports and definitions now. Return its names, and its main block."""
    *definitions, main_block = ast.parse(script.read_text()).body
    names = vars(sys.modules["__main__"]).copy()
    # This file's postponed annotations would break the script's dataclasses.
    build = partial(compile, filename=script, mode="exec", dont_inherit=True)
    exec(build(ast.Module(definitions, [])), names)
    return names, partial(exec, build(ast.Module([main_block], [])), names)


def count_on_cuda(names: dict[str, Any], downsampled: bool) -> None:
    """RVT's histogram runs where its inputs lie; the script itself never moves them."""
    if not names["torch"].cuda.is_available():
        raise UnavailableError("PyTorch finds no CUDA device")
    construct, downsample = names["StackedHistogram"].construct, names["downsample_ev_repr"]

    def construct_there(self: object, **columns: Any) -> Any:
        window = construct(self, **{name: column.cuda() for name, column in columns.items()})
        return window if downsampled else window.cpu()

    names["StackedHistogram"].construct = construct_there
    names["downsample_ev_repr"] = lambda x, scale_factor: downsample(x, scale_factor).cpu()


def rvt_script(checkout: Path | None, workload: Workload, on_cuda: bool, folder: Path) -> Task:
    if checkout is None:
        raise UnavailableError("no checkout of RVT was named with --rvt")
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(checkout))
    names, main = load_script(checkout / "scripts/genx/preprocess_dataset.py")
    torch = names["torch"]
    if on_cuda:
        count_on_cuda(names, workload.dataset == "gen4")

    # Compile the time repair for this file's type, and let PyTorch load its kernels.
    with h5py.File(workload.events()) as file:
        names["H5Reader"]._correct_time(np.zeros(2, file["events/t"].dtype))
    columns = dict.fromkeys(("x", "y", "pol", "time"), torch.zeros(2, dtype=torch.int64))
    window = names["StackedHistogram"](bins=10, height=4, width=4).construct(**columns)
    names["downsample_ev_repr"](x=window.unsqueeze(0), scale_factor=0.5)

    settings = checkout / "scripts/genx/conf_preprocess"
    files = (
        "representation/stacked_hist",
        "extraction/const_duration",
        f"filter_{workload.dataset}",
    )
    sys.argv = ["preprocess_dataset.py", str(workload.link_root(folder / "input"))]
    sys.argv += [str(folder / "tree"), *(f"{settings / name}.yaml" for name in files)]
    sys.argv += ["-ds", workload.dataset, "-np", "1"]
    split = folder / "tree" / workload.split

    def figures(_: None) -> Json:
        result = written(split, workload) | {"torch": torch.__version__}
        if on_cuda:
            result["torch_allocated_peak_bytes"] = torch.cuda.max_memory_allocated()
            result["torch_reserved_peak_bytes"] = torch.cuda.max_memory_reserved()
        return result

    return Task(main, lambda _: trees.read_tree(split, workload), figures, remover(folder / "tree"))


def stored_tree(split: Path, workload: Workload, has_labels: bool, _: Path) -> Task:
    read = trees.read_tree if has_labels else trees.read_tensors
    return Task(lambda: None, lambda _: read(split, workload))


def plain_reading(files: list[Path], _: Path) -> Task:
    def run() -> None:
        for path in files:
            read_through(path)

    return Task(run, lambda _: [])


def numpy_windows(workload: Workload, grids: Path, limit: int | None, folder: Path) -> Task:
    """Checks the tensors on evflux's own time grid; only RVT checks that grid and the labels."""
    split = folder / "tree" / workload.split

    def run() -> None:
        for sequence in trees.sequences_in(grids, workload):
            grid = trees.grid_of(sequence)
            grid = grid[trees.chosen_windows(len(grid), limit)]
            windows = trees.compute_windows(workload, sequence.name, grid)
            trees.write_like_rvt(split / sequence.name, grid, windows)

    return Task(run, lambda _: trees.read_tensors(split, workload))


def h5py_reading(split: Path, workload: Workload, _: Path) -> Task:
    def run() -> None:
        for _ in trees.read_tensors(split, workload):
            pass

    return Task(
        run, lambda _: trees.read_tensors(split, workload), lambda _: written(split, workload)
    )


def evflux_tree(inputs: Inputs, name: str) -> Path:
    """The split folder of one untimed run: a smoke test, and the time grid for other rows."""
    workload, folder = inputs.workload(name), inputs.scratch / name / "evflux"
    if not folder.exists():
        attempt = Path(tempfile.mkdtemp(dir=inputs.scratch))
        command = preprocess_command(inputs.program, workload, attempt)
        subprocess.run(command, capture_output=True, text=True, check=True)
        os.renames(attempt, folder)
    return folder / "tree" / workload.split


def script_row(inputs: Inputs, name: str, on_cuda: bool) -> Row:
    set_up = partial(rvt_script, inputs.rvt, inputs.workload(name), on_cuda)
    if on_cuda:
        return Row("rvt-cuda", set_up, 1, uses_device=True, python=inputs.rvt_python)
    return Row("rvt", set_up, 1, python=inputs.rvt_python, keep_as=inputs.scratch / name / "rvt")


def numpy_row(inputs: Inputs, name: str, limit: int | None = None) -> Row:
    set_up = partial(numpy_windows, inputs.workload(name), evflux_tree(inputs, name), limit)
    return Row("numpy", set_up, 1, timed=False, keep_as=inputs.scratch / name / "numpy")


def reference_tree(inputs: Inputs, name: str) -> tuple[Path, str]:
    """The split folder that RVT wrote, or the nearest thing to it; and which it is."""
    if name == "dataset" and inputs.ref_root:
        return inputs.ref_root, "--ref-root"
    row = script_row(inputs, name, on_cuda=False) if inputs.rvt else numpy_row(inputs, name)
    assert row.keep_as
    if not row.keep_as.exists():
        result = run_once(row, inputs.scratch)
        if "seconds" not in result:
            raise RuntimeError(f"{row.name} gave no tree: {result}")
    writer = "RVT's script" if inputs.rvt else "h5py, with the settings of RVT's script"
    return row.keep_as / "tree" / inputs.workload(name).split, writer


def stored_row(inputs: Inputs, name: str) -> Row:
    split, _ = reference_tree(inputs, name)
    has_labels = bool(inputs.rvt or (name == "dataset" and inputs.ref_root))
    return Row(
        "stored", partial(stored_tree, split, inputs.workload(name), has_labels), 1, timed=False
    )


def parameters(workload: Workload) -> Json:
    with h5py.File(workload.events()) as file:
        dtypes = {name: file["events"][name].dtype for name in "txyp"}
    count = workload.count()
    return {
        "events": count,
        "sensor": workload.sensor,
        "source_dtypes": {name: str(dtype) for name, dtype in dtypes.items()},
        "decoded_bytes": count * sum(dtype.itemsize for dtype in dtypes.values()),
        "window_us": trees.WINDOW_US,
        "bins": trees.BINS,
        "cutoff": trees.CUTOFF,
        "downsampled": workload.dataset == "gen4",
    }


def program_row(inputs: Inputs, name: str, workload: Workload, cores: int) -> Row:
    return Row(name, partial(evflux_program, inputs.program, workload, "cpu", None), cores)


def preprocessing(inputs: Inputs, name: str) -> Job:
    workload = inputs.workload(name)
    counts = sorted({1, min(2, inputs.cores), inputs.cores})
    rows = [program_row(inputs, f"evflux-{count}", workload, count) for count in counts]
    avx2 = dataclasses.replace(rows[0], name="evflux-avx2", variables=(("EVFLUX_SIMD", "avx2"),))
    rows += [script_row(inputs, name, on_cuda=False), *([avx2] if has_avx2() else [])]
    if name == "busy":
        rows.append(program_row(inputs, "evflux-evt3", as_evt3(inputs, name), 1))
    if inputs.other_program:
        other = partial(evflux_program, inputs.other_program, workload, "cpu", None)
        rows.append(Row("evflux-other", other, 1))
    is_stored = name == "dataset" and inputs.ref_root
    rows.append(stored_row(inputs, name) if is_stored else numpy_row(inputs, name))
    references = ["stored"] if is_stored else ["rvt", "numpy"]
    return Job(workload.files(), parameters(workload), rows, references, turn_seconds=TURN_SECONDS)


def backends(inputs: Inputs, name: str) -> Job:
    """The other ways to the same tensors: evlib, Polars and the GPUs."""
    workload, grids = inputs.workload(name), evflux_tree(inputs, name)
    evlib = partial(process_sequences, "evlib", workload, grids, "rust", "auto")
    rows = [
        program_row(inputs, "evflux", workload, inputs.cores),
        Row("evlib-rust", evlib, inputs.cores),
        script_row(inputs, name, on_cuda=True),
    ]
    for backend in DEVICE_BACKENDS:
        set_up = partial(evflux_program, inputs.program, workload, backend, None)
        rows.append(Row(f"evflux-{backend}", set_up, inputs.cores, uses_device=True, brief=True))
    for engine in ENGINES:
        set_up = partial(process_sequences, "evflux", workload, grids, "polars", engine)
        row, on_gpu = f"evflux-polars-{engine}", engine in GPU_ENGINES
        rows.append(Row(row, set_up, inputs.cores, uses_device=on_gpu, brief=True))
    rows.append(stored_row(inputs, name))
    return Job(workload.files(), parameters(workload), rows, ["stored"])


def uncached(inputs: Inputs, name: str) -> Job:
    """From the disk, beside the time that it takes to read the same files from end to end."""
    if not hasattr(os, "posix_fadvise"):
        raise UnavailableError("this system cannot drop a file's pages")
    workload = inputs.workload(name)
    rows = [
        program_row(inputs, "evflux", workload, 1),
        Row("read", partial(plain_reading, workload.files()), 1, checked=False),
        stored_row(inputs, name),
    ]
    return Job(workload.files(), parameters(workload), rows, ["stored"], uncached=True)


def ten_times(inputs: Inputs) -> Job:
    workload, limit = inputs.workload("busy-x10"), CHECKED_WINDOWS_AT_TEN_TIMES
    cores = min(2, inputs.cores)
    set_up = partial(evflux_program, inputs.program, workload, "cpu", limit)
    rows = [Row(f"evflux-{cores}", set_up, cores), numpy_row(inputs, "busy-x10", limit)]
    about = parameters(workload) | {"checked_windows": limit}
    return Job(workload.files(), about, rows, ["numpy"], once=True)


def reading_back(inputs: Inputs, name: str) -> Job:
    """h5py reads every window, from evflux's file and from RVT's."""
    workload = inputs.workload(name)
    theirs, writer = reference_tree(inputs, name)
    splits = {"evflux-file": evflux_tree(inputs, name), "rvt-file": theirs}
    rows = [
        Row(row, partial(h5py_reading, split, workload), 1, saved_state="the preprocessed tensors")
        for row, split in splits.items()
    ]
    sequences = [path for split in splits.values() for path in trees.sequences_in(split, workload)]
    files = [trees.tensor_file(sequence) for sequence in sequences]
    return Job(files, {"rvt_file_written_by": writer}, rows, ["rvt-file"])


def jobs(inputs: Inputs) -> dict[str, Callable[[], Job]]:
    found: dict[str, Callable[[], Job]] = {}
    for name in ["dataset"] if inputs.orig_root else generate.PROFILES:
        found[name] = partial(preprocessing, inputs, name)
        found[f"read-{name}"] = partial(reading_back, inputs, name)
    largest = "dataset" if inputs.orig_root else "busy"
    found["uncached"] = partial(uncached, inputs, largest)
    found["backends"] = partial(backends, inputs, largest)
    if not inputs.orig_root:
        found["busy-x10"] = partial(ten_times, inputs)
    return found
