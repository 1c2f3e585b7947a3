"""A run of the evflux program as a task. The whole process counts, with its start-up."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from bench import memory
from bench.model import Json

LAUNCHER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("launch.py")))


def launch(command: list[str]) -> Json:
    """Its figures, and with --json its report, without the part for each sequence."""
    done = subprocess.run([*LAUNCHER, *command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())
    figures: Json = json.loads(done.stdout)
    printed = figures.pop("stdout")
    if "--json" in command:
        figures["report"] = json.loads(printed)
        figures["report"].pop("sequences", None)
    figures["peak_resident_bytes"] = memory.rusage_bytes(figures.pop("max_rss"))
    return figures | {"resident_before_bytes": None, "peak_counter": "ru_maxrss of the program"}
