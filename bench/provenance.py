"""Labels that say what was measured: the code, the machine, the versions and the inputs."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import platform
import subprocess
from pathlib import Path

from bench import memory
from bench.model import Json

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = (
    *("numpy", "polars", "h5py", "hdf5plugin", "numba", "torch", "cudf-polars-cu12"),
    *("evlib", "tonic", "evt3", "evutils", "expelliarmus", "faery", "eventcv", "rosbags"),
)
VARIABLE_PREFIXES = (
    "EVFLUX_",
    "OPENBLAS_",
    "MALLOC_",
    "CUDA_VISIBLE",
    "BLOSC_",
    "POLARS_",
    "POCL_",
)


def cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def output_of(*command: str | Path) -> str | None:
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        done = subprocess.run(command, capture_output=True, check=True)
        return done.stdout.decode(errors="replace").strip()
    return None


@functools.cache
def describe_file(path: Path) -> Json:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return {"path": str(path), "bytes": path.stat().st_size, "sha256": digest.hexdigest()}


def repository(folder: Path) -> Json:
    """`dirty_sha256` covers changed and untracked files, and is None for a clean tree."""
    git = functools.partial(output_of, "git", "-C", folder)
    changes = git("diff", "--binary", "HEAD") or ""
    for name in (git("ls-files", "-z", "--others", "--exclude-standard") or "").split("\0"):
        if (folder / name).is_file():
            changes += name + describe_file(folder / name)["sha256"]
    return {
        "path": str(folder),
        "branch": git("rev-parse", "--abbrev-ref", "HEAD"),
        "commit": git("rev-parse", "HEAD"),
        "dirty_sha256": hashlib.sha256(changes.encode()).hexdigest() if changes else None,
    }


def first_line(path: str | Path, start: str = "") -> str | None:
    with contextlib.suppress(OSError):
        lines = Path(path).read_text().splitlines()
        return next((line for line in lines if line.startswith(start)), None)
    return None


def cpu_flags() -> list[str]:
    return (first_line("/proc/cpuinfo", "flags") or "").split()


def has_avx2() -> bool:
    return "avx2" in cpu_flags()


def machine() -> Json:
    model = (first_line("/proc/cpuinfo", "model name") or "").partition(": ")[2]
    return {
        "system": platform.platform(),
        "cpu": model or output_of("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine(),
        "cores": cpu_count(),
        "avx2": has_avx2(),
        "avx512": "avx512_vbmi2" in cpu_flags(),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "huge_pages": first_line("/sys/kernel/mm/transparent_hugepage/enabled"),
        "gpu": memory.ask_card("name"),
        "gpu_driver": memory.ask_card("driver_version"),
    }


def versions(program: Path) -> Json:
    found: Json = {"python": platform.python_version(), "evflux": output_of(program, "--version")}
    for name in PACKAGES:
        try:
            found[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            found[name] = None
    return found


def build(program: Path) -> Json:
    """How the program was compiled, where it lies in a build folder."""
    cache = program.parent / "CMakeCache.txt"
    names = ("CMAKE_BUILD_TYPE", "CMAKE_C_COMPILER", "CMAKE_C_FLAGS", "EVFLUX_SANITIZE")
    lines = {name: first_line(cache, f"{name}:") for name in names}
    settings = {name: line and line.partition("=")[2] for name, line in lines.items()}
    compiler = settings["CMAKE_C_COMPILER"] and output_of(settings["CMAKE_C_COMPILER"], "--version")
    return describe_file(program) | settings | {"compiler": compiler and compiler.splitlines()[0]}


def environment() -> Json:
    return {name: value for name, value in os.environ.items() if name.startswith(VARIABLE_PREFIXES)}
