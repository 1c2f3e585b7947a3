"""Runs a job's rows in turn, each time in a fresh process, and keeps times only after parity."""

from __future__ import annotations

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.model import Job, Json, Row
from bench.provenance import ROOT, describe_file
from bench.worker import Request

THREAD_VARIABLES = ("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS")


@dataclass(frozen=True)
class Schedule:
    scratch: Path
    least_runs: int = 3
    most_runs: int = 5
    row_seconds: float = 4.0  # After `least_runs`, a row stops once its processes took this long.
    drop_pages: bool = False


@dataclass
class Outcome:
    row: Row
    status: str = "ok"  # Or: unavailable, failed, differs, unchecked, untimed.
    reason: str | None = None
    runs: list[Json] = field(default_factory=list)
    spent: float = 0.0


def variables(row: Row) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(row.cores))


def run_once(request: Request, scratch: Path) -> Json:
    """The worker's result, or {"failed": why}."""
    row = request.row
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        (folder / "request.pickle").write_bytes(pickle.dumps(request))
        # An empty cache, so that no run profits from the block tables of an earlier one.
        environment = os.environ | variables(row) | {"XDG_CACHE_HOME": str(folder / "cache")}
        done = subprocess.run(
            [row.python or sys.executable, "-m", "bench.worker", folder],
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode != 0:
            last_line = done.stderr.strip().rpartition("\n")[2]
            return {"failed": f"exit status {done.returncode}: {last_line}"}
        result: Json = json.loads((folder / "result.json").read_text())
        if row.keep_as and "output" in result and not row.keep_as.exists():
            row.keep_as.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / "output", row.keep_as)
        return result


def difference(output: Json, reference: Json, tolerance: float) -> str | None:
    """Compare the parts that both have: a peer may give the tensors and no labels."""
    common = [name for name in reference if name in output]
    if not common:
        return "no output in common with the reference"
    for name in common:
        ours, theirs = output[name], reference[name]
        for key in ("dtype", "shape"):
            if ours[key] != theirs[key]:
                return f"{name}: {key} {ours[key]}, expected {theirs[key]}"
        if ours["sha256"] == theirs["sha256"]:
            continue
        largest = ours.get("largest_difference")
        if not tolerance or largest is None:
            return f"{name}: values differ"
        if largest > tolerance:
            return f"{name}: values differ by {largest:.3g}, more than {tolerance:g}"
    return None


def prepare_pages(path: Path, drop: bool) -> None:
    with path.open("rb", buffering=0) as file:
        # A new input must not be written back while a row is timed.
        os.fsync(file.fileno())
        if drop:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return
        buffer = bytearray(1 << 20)
        while file.readinto(buffer):
            pass


class JobRun:
    def __init__(self, job: Job, schedule: Schedule, arrays: Path) -> None:
        self.job, self.schedule = job, schedule
        self.arrays = arrays if job.tolerance else None
        self.outcomes: dict[str, Outcome] = {}
        self.reference: Outcome | None = None

    def measure(self, row: Row, as_reference: bool = False) -> Outcome:
        outcome = self.outcomes.setdefault(row.name, Outcome(row))
        if self.schedule.drop_pages:
            for path in self.job.inputs:
                prepare_pages(path, drop=True)
        start = time.monotonic()
        arrays = self.arrays if as_reference or self.reference else None
        request = Request(row, self.job.loop_seconds, arrays, as_reference)
        result = run_once(request, self.schedule.scratch)
        outcome.spent += time.monotonic() - start
        for status in ("failed", "unavailable"):
            if status in result:
                outcome.status, outcome.reason = status, result[status]
                return outcome
        outcome.runs.append(result)
        if as_reference:
            self.reference = outcome
        elif not self.reference:
            outcome.status, outcome.reason = "unchecked", "no reference could run"
        elif why := difference(
            result["output"], self.reference.runs[0]["output"], self.job.tolerance
        ):
            outcome.status, outcome.reason = "differs", why
        return outcome

    def find_reference(self) -> None:
        rows = {row.name: row for row in self.job.rows}
        for name in self.job.references or [self.job.rows[0].name]:
            if self.measure(rows[name], as_reference=True).runs:
                return

    def confirm_reference(self) -> None:
        """Where the right output is not known, one tool's word is not enough."""
        if self.job.references or not self.reference:
            return
        tool = self.reference.row.tool
        for row in self.job.rows:
            if (
                row.tool != tool
                and (self.outcomes.get(row.name) or self.measure(row)).status == "ok"
            ):
                return
        for outcome in self.outcomes.values():
            if outcome.status == "ok":
                outcome.status, outcome.reason = "unchecked", "no other tool gives this output"

    def wants_more(self, row: Row) -> bool:
        outcome = self.outcomes.get(row.name, Outcome(row))
        count = len(outcome.runs)
        if outcome.status != "ok" or count >= self.schedule.most_runs:
            return False
        least = 1 if row.brief else self.schedule.least_runs
        return count < least or outcome.spent < self.schedule.row_seconds


def cache_state(job: Job, row: Row, schedule: Schedule) -> Json:
    uncached = schedule.drop_pages and not job.loop_seconds
    return {
        "source": "controlled uncached source pages" if uncached else "warm source",
        "process": "warm process" if job.loop_seconds else "first process",
        "saved_result_reopen": row.saved_state,
    }


def summarise(outcome: Outcome, run: JobRun) -> Json:
    """Whatever is not a checked measurement is null, in the single runs too."""
    runs = outcome.runs if outcome.status == "ok" else []
    seconds = [entry["seconds"] for entry in runs]
    output = outcome.runs[-1]["output"] if outcome.runs else None
    device_peaks = [entry["device"]["peak_bytes"] or 0 for entry in runs if entry["device"]]
    return {
        "name": outcome.row.name,
        "status": outcome.status,
        "reason": outcome.reason,
        "cores": outcome.row.cores,
        "call": describe_call(outcome.row),
        "variables": variables(outcome.row),
        "cache": cache_state(run.job, outcome.row, run.schedule),
        "output": output,
        "payload_bytes": sum(part["payload_bytes"] for part in output.values()) if output else None,
        "p50_seconds": float(np.percentile(seconds, 50)) if runs else None,
        "p95_seconds": float(np.percentile(seconds, 95)) if runs else None,
        "max_seconds": max(seconds, default=None),
        "peak_resident_bytes": max((entry["peak_resident_bytes"] for entry in runs), default=None),
        "device_peak_bytes": max(device_peaks, default=0) or None,
        "written_bytes": runs[0].get("written_bytes") if runs else None,
        "read_bytes": runs[0].get("read_bytes") if runs else None,
        "runs": [{key: entry[key] for key in entry if key != "output"} for entry in runs],
    }


def describe_call(row: Row) -> str:
    function = getattr(row.set_up, "func", row.set_up)
    arguments = ", ".join(map(repr, getattr(row.set_up, "args", ())))
    return f"{function.__module__}.{function.__name__}({arguments})"


def run_job(job: Job, schedule: Schedule, wanted: Callable[[str], bool]) -> Json:
    """Time the rows that are `wanted`. Others run once if the check of those needs them."""
    inputs = [describe_file(path) for path in job.inputs]
    for path in job.inputs:
        prepare_pages(path, drop=False)
    timed = [row for row in job.rows if row.timed and wanted(row.name)]
    with tempfile.TemporaryDirectory(dir=schedule.scratch) as arrays:
        run = JobRun(job, schedule, Path(arrays))
        run.find_reference()
        # In rounds, so that a slow spell of the machine falls on all rows alike.
        while pending := [row for row in timed if run.wants_more(row)]:
            for row in pending:
                run.measure(row)
        run.confirm_reference()
    outcomes = [run.outcomes[row.name] for row in job.rows if row.name in run.outcomes]
    for outcome in outcomes:
        if outcome.status == "ok" and outcome.row not in timed:
            outcome.status, outcome.reason = "untimed", "run for the check alone"
    return {
        "inputs": inputs,
        "parameters": job.parameters,
        "reference": run.reference.row.name if run.reference else None,
        "parity": f"absolute difference at most {job.tolerance:g}" if job.tolerance else "SHA-256",
        "rows": [summarise(outcome, run) for outcome in outcomes],
    }
