"""Measured memory: the process, the machine and an NVIDIA card. What has no counter is None."""

from __future__ import annotations

import contextlib
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.model import Json

DEVICE_SAMPLE_MS = 20


def kernel_bytes(path: str, key: str) -> int | None:
    with contextlib.suppress(OSError):
        for line in Path(path).read_text().splitlines():
            if line.startswith(f"{key}:"):
                return int(line.split()[1]) * 1024
    return None


def machine_state() -> Json:
    swap, free_swap = (kernel_bytes("/proc/meminfo", key) for key in ("SwapTotal", "SwapFree"))
    pressure = None
    with contextlib.suppress(OSError):
        pressure = Path("/proc/pressure/memory").read_text().splitlines()[0]
    return {
        "available_bytes": kernel_bytes("/proc/meminfo", "MemAvailable"),
        "swap_used_bytes": None if swap is None or free_swap is None else swap - free_swap,
        "memory_pressure": pressure,
        "load_average": os.getloadavg()[0],
    }


def rusage_bytes(max_rss: int) -> int:
    return max_rss if sys.platform == "darwin" else max_rss * 1024


def card_query(fields: str) -> list[str]:
    card = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0] or "0"
    return ["nvidia-smi", f"--id={card}", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]


def ask_card(fields: str) -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    done = subprocess.run(card_query(fields), capture_output=True, text=True, check=False)
    return done.stdout.strip() if done.returncode == 0 else None


def occupied_bytes(samples: str | None) -> int | None:
    return max((int(mib) << 20 for mib in (samples or "").split() if mib.isdigit()), default=None)


@contextlib.contextmanager
def watch_card(figures: Json) -> Iterator[None]:
    """Sample the whole card's occupancy, which includes its other users."""
    before = occupied_bytes(ask_card("memory.used"))
    if before is None:
        yield
        return
    command = [*card_query("memory.used"), f"--loop-ms={DEVICE_SAMPLE_MS}"]
    # A file, because a full pipe would stop the sampler in a long run.
    with tempfile.TemporaryFile("w+") as samples:
        with subprocess.Popen(command, stdout=samples) as sampler:
            try:
                yield
            finally:
                sampler.terminate()
        samples.seek(0)
        peak = occupied_bytes(samples.read())
    figures["device"] = {
        "counter": f"nvidia-smi memory.used, whole card, every {DEVICE_SAMPLE_MS} ms",
        "before_bytes": before,
        "peak_bytes": peak,
        "after_bytes": occupied_bytes(ask_card("memory.used")),
    }


@contextlib.contextmanager
def watch(uses_device: bool) -> Iterator[Json]:
    """Yield a dictionary that is filled when the block ends."""
    figures: Json = {"device": None, "machine_before": machine_state()}
    figures["resident_before_bytes"] = kernel_bytes("/proc/self/status", "VmRSS")
    counter = "VmHWM, reset before the timed part"
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        counter = "the process's highest resident size, set-up included"
    with watch_card(figures) if uses_device else contextlib.nullcontext():
        yield figures
    peak = kernel_bytes("/proc/self/status", "VmHWM")
    peak = peak or rusage_bytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    figures.update(peak_resident_bytes=peak, peak_counter=counter, machine_after=machine_state())
