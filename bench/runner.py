"""Runs a job's rows in rounds, each in a process of its own, and keeps times only after parity."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.model import Job, Json, Row
from bench.provenance import ROOT, describe_file
from bench.worker import Request, Turn

THREAD_VARIABLES = ("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS")
ROUNDS = 5
# Of these figures, a row reports the highest of its rounds.
HIGHEST = ("peak_resident_bytes", "written_bytes", "read_bytes", "shared_lock_share")


@dataclass(frozen=True)
class Schedule:
    scratch: Path
    rounds: int = ROUNDS
    drop_pages: bool = False


def variables(row: Row) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(row.cores)) | dict(row.variables)


class Worker:
    """A row's process, which sleeps between its turns."""

    def __init__(self, request: Request, scratch: Path) -> None:
        self.row, self.has_output = request.row, False
        self.folder = folder = Path(tempfile.mkdtemp(dir=scratch))
        (folder / "request.pickle").write_bytes(pickle.dumps(request))
        with (folder / "errors").open("w") as errors:
            self.process = subprocess.Popen(
                [self.row.python or sys.executable, "-m", "bench.worker", folder],
                cwd=ROOT,
                env=os.environ | variables(self.row) | {"XDG_CACHE_HOME": str(folder / "cache")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                bufsize=0,
            )

    def ask(self, turn: Turn) -> Json:
        """The turn's figures, or {"unavailable": why}, or {"failed": why}."""
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(turn).encode() + b"\n")
        line = self.process.stdout.readline()
        answer: Json = json.loads(line) if line else {"failed": self.last_words()}
        self.has_output = "seconds" in answer
        return answer

    def last_words(self) -> str:
        status, errors = self.process.wait(), (self.folder / "errors").read_text(errors="replace")
        unindented = [line for line in errors.splitlines() if line[:1].strip()]
        return f"exit status {status}: {unindented[-1] if unindented else 'no message'}"

    def close(self) -> None:
        self.process.communicate()
        if self.row.keep_as and self.has_output and not self.row.keep_as.exists():
            self.row.keep_as.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / "output", self.row.keep_as)
        shutil.rmtree(self.folder)


def run_once(row: Row, scratch: Path) -> Json:
    with contextlib.closing(Worker(Request(row), scratch)) as worker:
        return worker.ask(Turn(describes=False))


@dataclass
class Outcome:
    row: Row
    worker: Worker
    status: str = "ok"  # Or: unavailable, failed, differs, unchecked, untimed.
    reason: str | None = None
    output: Json | None = None
    turns: list[Json] = field(default_factory=list)  # The first call, and then the rounds.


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


def read_through(path: Path) -> None:
    buffer = bytearray(1 << 20)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def warm_pages(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())  # A new input must not be written back while a row is timed.
    read_through(path)


class JobRun:
    def __init__(self, job: Job, schedule: Schedule, stack: contextlib.ExitStack) -> None:
        self.job, self.schedule, self.stack = job, schedule, stack
        self.uncached = tuple(job.inputs) if job.uncached or schedule.drop_pages else ()
        self.arrays = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=schedule.scratch)))
        self.outcomes: dict[str, Outcome] = {}
        self.reference: Outcome | None = None

    def start(self, row: Row, as_reference: bool = False) -> Outcome:
        """Make the row's first call, unless it has been made."""
        if row.name not in self.outcomes:
            compares = self.job.tolerance and (as_reference or self.reference)
            request = Request(row, self.uncached, self.arrays if compares else None)
            worker = Worker(request, self.schedule.scratch)
            self.stack.callback(worker.close)
            self.outcomes[row.name] = Outcome(row, worker)
            self.take(self.outcomes[row.name], Turn(saves=as_reference))
        return self.outcomes[row.name]

    def take(self, outcome: Outcome, turn: Turn) -> None:
        answer = outcome.worker.ask(turn)
        for status in ("failed", "unavailable"):
            if status in answer:
                outcome.status, outcome.reason = status, answer[status]
                return
        output = answer.pop("output", None)
        outcome.turns.append(answer)
        if output is None or not outcome.row.checked:
            return
        outcome.output = outcome.output or output
        if turn.saves:
            self.reference = outcome
        elif not self.reference or not self.reference.output:
            outcome.status, outcome.reason = "unchecked", "no reference could run"
        elif why := difference(output, self.reference.output, self.job.tolerance):
            outcome.status, outcome.reason = "differs", why

    def find_reference(self) -> None:
        rows = {row.name: row for row in self.job.rows}
        for name in self.job.references or [self.job.rows[0].name]:
            if self.start(rows[name], as_reference=True).turns:
                return

    def take_rounds(self, outcomes: list[Outcome]) -> None:
        """Rows take turns, so that a slow spell of the machine falls on all of them alike."""
        for number in range(1, self.schedule.rounds + 1):
            for outcome in outcomes:
                last = 1 if outcome.row.brief else self.schedule.rounds
                if outcome.status == "ok" and number <= last:
                    turn = Turn(self.job.turn_calls, self.job.turn_seconds, number == last)
                    self.take(outcome, turn)

    def confirm_reference(self) -> None:
        """Where the right output is not known, one tool's word is not enough."""
        if self.job.references or not self.reference:
            return
        tool = self.reference.row.tool
        for row in self.job.rows:
            if row.tool != tool and self.start(row).status == "ok":
                return
        for outcome in self.outcomes.values():
            if outcome.status == "ok":
                outcome.status, outcome.reason = "unchecked", "no other tool gives this output"


def median(rounds: list[Json], key: str) -> float | None:
    return statistics.median(entry[key] for entry in rounds) if rounds else None


def summarise(outcome: Outcome, run: JobRun) -> Json:
    """Whatever is not a checked measurement is null, in the single rounds too."""
    turns = outcome.turns if outcome.status == "ok" else []
    rounds = turns if run.job.once else turns[1:]
    seconds, output = [entry["seconds"] for entry in rounds], outcome.output
    device_peaks = [entry["device"]["peak_bytes"] or 0 for entry in rounds if entry["device"]]
    highest = {
        key: max((entry[key] for entry in rounds if key in entry), default=None) for key in HIGHEST
    }
    return {
        "name": outcome.row.name,
        "status": outcome.status,
        "reason": outcome.reason,
        "cores": outcome.row.cores,
        "call": describe_call(outcome.row),
        "variables": variables(outcome.row),
        "cache": {
            "source": "controlled uncached source pages" if run.uncached else "warm source",
            "process": "first process" if run.job.once else "warm process",
            "saved_result_reopen": outcome.row.saved_state,
        },
        "output": output,
        "payload_bytes": sum(part["payload_bytes"] for part in output.values()) if output else None,
        "best_seconds": min((entry["best_seconds"] for entry in rounds), default=None),
        "p50_seconds": median(rounds, "seconds"),
        "p95_seconds": float(np.percentile(seconds, 95)) if rounds else None,
        "max_seconds": max(seconds, default=None),
        "user_seconds": median(rounds, "user_seconds"),
        "system_seconds": median(rounds, "system_seconds"),
        **highest,
        "device_peak_bytes": max(device_peaks, default=0) or None,
        "rounds": rounds,
    }


def first_call(outcome: Outcome) -> Json:
    return {"name": outcome.row.name, "process": "first process", **outcome.turns[0]}


def describe_call(row: Row) -> str:
    function = getattr(row.set_up, "func", row.set_up)
    arguments = ", ".join(map(repr, getattr(row.set_up, "args", ())))
    return f"{function.__module__}.{function.__name__}({arguments})"


def run_job(job: Job, schedule: Schedule, wanted: Callable[[Row], bool]) -> Json:
    """Time the rows that are `wanted`. Others run once if the check of those needs them."""
    inputs = [describe_file(path) for path in job.inputs]
    for path in job.inputs:
        warm_pages(path)
    timed = [row for row in job.rows if row.timed and wanted(row)]
    with contextlib.ExitStack() as stack:
        run = JobRun(job, schedule, stack)
        run.find_reference()
        started = [run.start(row) for row in timed]
        if not job.once:
            run.take_rounds(started)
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
        "first_calls": [first_call(outcome) for outcome in outcomes if outcome.status == "ok"],
    }
