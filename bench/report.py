"""A record as Markdown: its targets with their misses, and its detailed rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from bench.model import Json
from bench.runner import ROUNDS
from bench.targets import TIME

NULL = "null"
# How the table names a row, where its own name would not do.
RIVALS = {
    "rvt": "RVT",
    "rvt-2-workers": "RVT with two workers",
    "rvt-file": "RVT's file",
    "evflux-1": "One thread",
    "baseline": "The earlier release",
    "read": "A sequential read",
    "e2vid": "E2VID",
    "dsec": "DSEC",
    "evutils-reusing": "evutils",
    "rosbags": "NumPy over rosbags",
}
# What profiles show to bound the jobs whose targets are hard to reach.
BOUNDS = {
    "rvt/": "libzstd takes half of `gen1` and two thirds of `busy`. Starting, opening and the last "
    "sync take about 15 ms on one thread, and libhdf5 holds its lock for 3 ms.",
    "baseline/rvt-evt3": "Encoding takes a quarter, and decoding a fifth. So does the system's "
    "copying, as the file is read twice: first to count its events.",
    "baseline/dsec": "The grid of 18 MB is written, spread and normalised, and each pass waits for "
    "memory. Spreading takes two fifths.",
    "represent/To": "The kernels wait for memory, as events scatter over several megabytes. The "
    "system also zeroes the result's new pages.",
    "decode/evt2": "The system takes over half, to copy the file and to zero the result's pages.",
    "decode/lz4": "liblz4 takes a third, and the system as much, mostly to zero the result.",
    "decode/blosc": "libzstd takes two thirds.",
    "engine/events": "The file is read twice, first for its block table, and each event is copied.",
}


def three_digits(value: float) -> str:
    return f"{value:.3g}" if value < 999.5 else f"{value:,.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NULL
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{three_digits(seconds * scale)} {unit}"


def size(count: float | None) -> str:
    return NULL if count is None else f"{three_digits(count / 1e6)} MB"


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(" ".join(str(c).split()).replace("|", "\\|") for c in cells) + " |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


def speed_up(value: float) -> str:
    """Rounded down, so that a miss never reads as its target."""
    step = 10.0 ** (math.floor(math.log10(value)) - 2)
    return three_digits(math.floor(value / step + 1e-9) * step) + "×"


def amount(target: Json, value: float) -> str:
    if target["figure"] == "shared_lock_share":
        return three_digits(100 * value) + "%"
    return three_digits(value) if target["figure"] == "written_bytes" else size(value)


def measured_cell(target: Json) -> str:
    if target["measured"] is None:
        return "not measured"
    if target["figure"] != TIME:
        text = amount(target, target["measured"])
    else:
        text = f"**{speed_up(target['low'])}** to {speed_up(target['high'])}"
        text += f"; best calls {speed_up(target['best'])}" if target["best"] else ""
        text += f" (rounds: {target['rounds']})" if target["rounds"] < ROUNDS else ""
    return text + (", **missed**" if target["met"] is False else "")


def rival_cell(target: Json) -> str:
    if not target["against"]:
        return ""
    show = duration if target["figure"] == TIME else size
    return f"{RIVALS.get(target['against'], target['against'])}, {show(target['theirs'])}"


def target_cells(target: Json) -> list[str]:
    goal = target["goal"]
    if goal is not None:
        goal = f"≥ {speed_up(goal)}" if target["figure"] == TIME else f"≤ {amount(target, goal)}"
    return [target["label"], rival_cell(target), measured_cell(target), goal or ""]


def targets_table(record: Json) -> str:
    targets = record["targets"]
    missed = [target["job"] for target in targets if target["met"] is False]
    bounds = (
        f"What bounds `{start}*`: {text}"
        for start, text in BOUNDS.items()
        if any(job.startswith(start) for job in missed)
    )
    rows = table(("Job", "Against", "Measured", "Target"), map(target_cells, targets))
    return "\n\n".join([rows, *bounds])


def row_cells(label: str, rounds: int, seconds: float | None, figures: Json) -> list[object]:
    times = (seconds, figures["user_seconds"], figures["system_seconds"])
    return [label, rounds, *map(duration, times), size(figures["peak_resident_bytes"])]


def rows_table(record: Json) -> str:
    lines = []
    for name, job in record["jobs"].items():
        for row in job["rows"]:
            label = row["name"] + (f" ({row['status']}: {row['reason']})" if row["reason"] else "")
            lines.append([name, *row_cells(label, len(row["rounds"]), row["p50_seconds"], row)])
        for call in job["first_calls"]:
            label = f"{call['name']}, first call"
            lines.append([name, *row_cells(label, 1, call["seconds"], call)])
    return table(("Job", "Row", "Rounds", "Median", "User", "System", "Peak memory"), lines)


def origin(started: str, run: Json) -> str:
    """The day, the commit and the machine of a run."""
    machine, code = run["machine"], run["repository"]
    return (
        f"{started[:10]}, commit {str(code['commit'])[:7]}"
        f"{' with changes' if code['dirty_sha256'] else ''}"
        f"{', at a fraction of the size' if run['quick'] else ''}, on {machine['cpu']}"
        f"{' with AVX-512' if machine['avx512'] else ''}, "
        f"{run['cores']} cores, {machine['memory_bytes'] / 2**30:.0f} GiB, "
        f"{machine['gpu'] + ', ' if machine['gpu'] else ''}{machine['system'].split('-')[0]}"
    )


def run_summary(started: str, run: Json) -> str:
    versions = {name: version for name, version in run["versions"].items() if name != "evflux"}
    tools = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
    if run["rvt_repository"]:
        tools += f", RVT at {str(run['rvt_repository']['commit'])[:7]}"
    return f"Measured on {origin(started, run)}; {tools}."


def results(record: Json) -> str:
    summaries = (run_summary(*run) for run in record["runs"].items())
    return "\n\n".join([targets_table(record), *dict.fromkeys(summaries)])
