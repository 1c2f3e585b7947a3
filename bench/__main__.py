"""Measure evflux beside its peers, or turn records into tables. See docs/performance.md."""

import argparse
import datetime
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from bench import generate, provenance, report
from bench.inputs import Inputs
from bench.model import Job, Json
from bench.runner import Schedule, run_job
from bench.suites import SUITES
from bench.targets import evaluate_all

USUAL_EVENTS = 20_000_000
QUICK_SCALE = 0.05


def existing(text: str) -> Path:
    """Links are kept, because a virtual environment's Python is one."""
    if not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(os.path.abspath(text))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to run").add_argument
    patterns: Json = {"nargs": "+", "default": ["*"], "metavar": "PATTERN"}
    add("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    add("--jobs", **patterns, help="such as rvt/busy or 'decode/evt*'")
    add("--rows", **patterns, help="such as 'evflux*' or tonic")
    add("--list", action="store_true", help="name the jobs, and stop")
    add("--quick", action="store_true", help="a twentieth of the size, and one run of each row")
    add("--repeats", type=positive, help="runs of each row (default: up to 5, by its length)")
    add("--cores", type=positive, default=provenance.cpu_count())
    add("--uncached", action="store_true", help="drop the inputs' pages before each run (Linux)")

    add = partial(parser.add_argument_group("your own files").add_argument, type=existing)
    add("--data", metavar="DIR", help="holds the workloads busy, quiet and gen1, a folder each")
    add("--orig-root", metavar="DIR", help="a split of Gen1 or 1Mpx, for the rvt suite")
    add("--ref-root", metavar="DIR", help="that split as RVT preprocessed it")
    add("--raw", metavar="FILE", help="a recording, to take the events to decode and represent")
    add("--n-events", type=positive, metavar="N", help=f"how many to take ({USUAL_EVENTS:,})")
    add("--recordings", metavar="FILE", nargs="+", default=[], help="EVT2 or EVT3, to stream")
    add("--nmnist", metavar="FILE", help="an N-MNIST sample")
    add("--augment", metavar="FILE", help="a recording to augment, such as one of a DVS128")
    add("--other-program", metavar="FILE", help="another build of evflux, such as a wheel's")
    add("--rvt", metavar="DIR", help="a checkout of RVT")
    add("--e2vid", metavar="DIR", help="a checkout of rpg_e2vid, which needs OpenCV and SciPy")
    add("--dsec", metavar="DIR", help="a checkout of DSEC's tools")
    add("--rvt-python", metavar="FILE", help="a Python with RVT's packages")

    add = parser.add_argument_group("places").add_argument
    add("--program", type=existing, default="build/evflux", metavar="FILE")
    add("--out", type=Path, default=Path("build/bench"), metavar="DIR", help="records and inputs")


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    add_run_options(commands.add_parser("run", help="measure, and write a JSON record"))
    tables = commands.add_parser("report", help="print records as Markdown")
    tables.add_argument("records", type=existing, nargs="+", help="a later one's jobs win")
    tables.add_argument("--page", type=existing, help="rewrite this page's tables and chart")
    options = parser.parse_args(words)
    if options.command == "run":
        if options.ref_root and not options.orig_root:
            parser.error("--ref-root needs --orig-root")
        if options.cores > provenance.cpu_count():
            parser.error(f"this process may use only {provenance.cpu_count()} cores")
        if options.uncached and not hasattr(os, "posix_fadvise"):
            parser.error("--uncached needs Linux")
    return options


def matches(patterns: list[str], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def choose_jobs(options: argparse.Namespace, scratch: Path) -> dict[str, Callable[[], Job]]:
    scale = QUICK_SCALE if options.quick else 1
    files = (
        "data",
        "orig_root",
        "ref_root",
        "raw",
        "nmnist",
        "augment",
        "rvt",
        "rvt_python",
        "other_program",
        "e2vid",
        "dsec",
    )
    inputs = Inputs(
        program=options.program,
        store=options.out.resolve() / "inputs",
        scratch=scratch,
        cores=options.cores,
        scale=scale,
        event_count=options.n_events or int(USUAL_EVENTS * scale),
        recordings=tuple(options.recordings),
        **{name: getattr(options, name) for name in files},
    )
    return {
        f"{suite}/{name}": build
        for suite in options.suites
        for name, build in SUITES[suite](inputs).items()
        if matches(options.jobs, f"{suite}/{name}")
    }


def new_record(options: argparse.Namespace) -> Json:
    return {
        "schema": 1,
        "started": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
        "command": ["python", "-m", "bench", *sys.argv[1:]],
        "environment": provenance.environment(),
        "seed": generate.SEED,
        "cores": options.cores,
        "repository": provenance.repository(provenance.ROOT),
        "rvt_repository": provenance.repository(options.rvt) if options.rvt else None,
        "program": provenance.build(options.program),
        "machine": provenance.machine(),
        "versions": provenance.versions(options.program),
        "jobs": {},
        "jobs_not_run": {},
        "targets": [],
    }


def add_job(
    record: Json, name: str, build: Callable[[], Job], schedule: Schedule, rows: list[str]
) -> None:
    print(name, file=sys.stderr, flush=True)
    start = time.monotonic()
    try:
        job = run_job(build(), schedule, partial(matches, rows))
    except (OSError, ValueError, RuntimeError, ImportError, subprocess.CalledProcessError) as error:
        record["jobs_not_run"][name] = f"{error} {getattr(error, 'stderr', None) or ''}".strip()
        print(f"  not run: {record['jobs_not_run'][name]}", file=sys.stderr)
        return
    record["jobs"][name] = job | {"elapsed_seconds": time.monotonic() - start}
    record["targets"] = evaluate_all(record["jobs"])
    for row in job["rows"]:
        result = f"{row['status']}: {row['reason']}"
        if row["status"] == "ok":
            result = f"{report.duration(row['p50_seconds']):>9}"
            result += f"{report.size(row['peak_resident_bytes']):>11}"
        print(f"  {row['name']:<28}{result}", file=sys.stderr, flush=True)


def run(options: argparse.Namespace) -> int:
    """Exit status 1 if a job could not run, or evflux failed or gave a wrong output."""
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=options.out.resolve(), prefix="scratch-") as scratch:
        jobs = choose_jobs(options, Path(scratch))
        if options.list or not jobs:
            print("\n".join(jobs) or "No job matches; --list names them.")
            return 0 if jobs else 2
        repeats = options.repeats or (1 if options.quick else None)
        counts: Json = {"most_runs": repeats, "row_seconds": math.inf} if repeats else {}
        schedule = Schedule(Path(scratch), drop_pages=options.uncached, **counts)
        record = new_record(options)
        path = options.out / f"{record['started'][:19].replace(':', '')}.json"
        for name, build in jobs.items():
            add_job(record, name, build, schedule, options.rows)
            path.write_text(json.dumps(record, indent=1) + "\n")
    table = report.targets_table if record["targets"] else report.rows_table
    print(f"\n{table(record['jobs'])}\n\nThe record is {path}")
    rows = [row for job in record["jobs"].values() for row in job["rows"]]
    statuses = {row["status"] for row in rows if row["name"].startswith("evflux")}
    return 1 if record["jobs_not_run"] or statuses & {"failed", "differs"} else 0


def main() -> int:
    options = parse(sys.argv[1:])
    if options.command == "run":
        return run(options)
    records = [json.loads(path.read_text()) for path in options.records]
    if options.page:
        report.update_page(options.page, records)
    else:
        print("\n\n".join(report.sections(records).values()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
