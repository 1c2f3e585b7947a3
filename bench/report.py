"""Records as Markdown tables and an SVG chart."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from bench.model import Json
from bench.targets import evaluate_all

NULL = "null"
# Stages that one thread runs at a time within a sequence, and those at its two ends.
SERIAL_STAGES, END_STAGES = ("plan", "write"), ("prepare", "finish")
LARGE_MACHINE_CORES = 64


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


def target_cells(target: Json) -> list[str]:
    is_time = target["figure"] == "p50_seconds"
    is_memory = target["figure"] in ("peak_resident_bytes", "read_bytes")
    show = duration if is_time else size

    def measure(value: float | None) -> str:
        return size(value) if is_memory or value is None else three_digits(value) + "×" * is_time

    return [
        target["label"],
        show(target["ours"]),
        f"{target['against']}: {show(target['theirs'])}" if target["against"] else "",
        ("≥ " if is_time else "≤ ") + measure(target["goal"]),
        measure(target["measured"]),
        {True: "yes", False: "**no**", None: NULL}[target["met"]],
    ]


def targets_table(jobs: Json) -> str:
    head = ("Job", "evflux", "Against", "Target", "Measured", "Met")
    return table(head, map(target_cells, evaluate_all(jobs)))


def rows_table(jobs: Json) -> str:
    head = ("Job", "Row", "Cores", "Runs", "p50", "p95", "Max", "Peak memory", "Payload", "Device")
    return table(
        head,
        (
            (
                *(name, row["name"], row["cores"], len(row["runs"])),
                *(duration(row[f"{key}_seconds"]) for key in ("p50", "p95", "max")),
                *(size(row[f"{key}_bytes"]) for key in ("peak_resident", "payload", "device_peak")),
            )
            for name, job in jobs.items()
            for row in job["rows"]
            if row["status"] == "ok"
        ),
    )


def null_rows_table(jobs: Json) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for name, job in jobs.items():
        for row in job["rows"]:
            if row["status"] not in ("ok", "untimed"):
                # Without the folders of the machine that ran it.
                reason = re.sub(r"(?<![\w.])/[^\s'\"]*/", "", row["reason"])
                groups.setdefault((row["name"], f"{row['status']}: {reason}"), []).append(name)
    rows = ((row, ", ".join(names), why) for (row, why), names in groups.items())
    return table(("Row", "Jobs", "Why it is null"), rows)


def stages_table(jobs: Json) -> str:
    """From the runs on one thread, where no stage's time includes waiting for another."""
    rows, names = [], []
    for name, job in jobs.items():
        runs = [run for row in job["rows"] if row["name"] == "evflux-1" for run in row["runs"]]
        if not (samples := [run["report"]["stage_seconds"] for run in runs if "report" in run]):
            continue
        stages = {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}
        serial, ends = (
            sum(stages[key] for key in keys) / sum(stages.values())
            for keys in (SERIAL_STAGES, END_STAGES)
        )
        bound = 1 / (serial + ends + (1 - serial - ends) / LARGE_MACHINE_CORES)
        names = list(stages)
        times = map(duration, stages.values())
        rows.append((name, *times, f"{serial:.1%}", f"{ends:.1%}", f"{bound:.0f}×"))
    return table(("Job", *names, "Serial", "Ends", f"Bound on {LARGE_MACHINE_CORES} cores"), rows)


def run_summary(record: Json) -> str:
    machine, code = record["machine"], record["repository"]
    versions = {name: version for name, version in record["versions"].items() if name != "evflux"}
    tools = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
    if record["rvt_repository"]:
        tools += f", RVT at {str(record['rvt_repository']['commit'])[:7]}"
    return (
        f"Measured on {record['started'][:10]} at commit {str(code['commit'])[:7]}"
        f"{' with changes' if code['dirty_sha256'] else ''}: {machine['cpu']}, "
        f"{record['cores']} cores, {machine['memory_bytes'] / 2**30:.0f} GiB, "
        f"{machine['gpu'] or 'no NVIDIA GPU'}, {machine['system'].split('-')[0]}; {tools}."
    )


def merge(records: Sequence[Json]) -> Json:
    """A later record's job replaces an earlier one's whole, so no ratio spans two runs."""
    return {name: job for record in records for name, job in record["jobs"].items()}


def sections(records: Sequence[Json]) -> dict[str, str]:
    jobs = merge(records)
    return {
        "run": "\n\n".join(dict.fromkeys(map(run_summary, records))),
        "targets": targets_table(jobs),
        "stages": stages_table(jobs),
        "rows": rows_table(jobs),
        "null-rows": null_rows_table(jobs),
    }


def chart(jobs: Json) -> str:
    """A dot for each speed-up over a peer and a tick for its target, on a logarithmic axis."""
    targets = [
        target
        for target in evaluate_all(jobs)
        if target["figure"] == "p50_seconds"
        and target["measured"]
        and not target["against"].startswith(("evflux", "rvt-file"))
    ]
    values = [1, 10, *(target[key] for target in targets for key in ("measured", "goal"))]
    low, high = math.log10(min(values)) - 0.25, math.log10(max(values)) + 0.25
    width, left, top, pitch = 760, 370, 44, 18
    bottom = top + pitch * len(targets)

    def place(value: float) -> int:
        return round(left + (math.log10(value) - low) / (high - low) * (width - left - 10))

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 24}" '
        f'width="{width}" font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="10" y="20" font-weight="bold">'
        "Speed-up over the peer: measured (dot) and target (tick)</text>",
    ]
    for mark in (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000):
        if low < math.log10(mark) < high:
            x, colour = place(mark), "#888" if mark == 1 else "#e2e2e2"
            parts.append(f'<path d="M{x} {top - 10}V{bottom}" stroke="{colour}"/>')
            parts.append(f'<text x="{x}" y="{bottom + 15}" text-anchor="middle">{mark}×</text>')
    for index, target in enumerate(targets):
        y, x, goal = top + pitch * index, place(target["measured"]), place(target["goal"])
        colour, side, anchor = ("#1664b0", 9, "start") if target["met"] else ("#c4400c", -9, "end")
        value = three_digits(target["measured"])
        label = escape(f"{target['label']} ({target['against']})")
        parts += [
            f'<text x="{left - 8}" y="{y + 4}" text-anchor="end">{label}</text>',
            f'<path d="M{goal} {y - 6}v12m0 -6H{x}" stroke="#555" fill="none"/>',
            f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>',
            f'<text x="{x + side}" y="{y + 4}" text-anchor="{anchor}">{value}×</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def update_page(page: Path, records: Sequence[Json]) -> None:
    """Replace what lies between each `<!-- NAME -->` and its `<!-- /NAME -->`, and the chart."""
    text = page.read_text()
    picture = page.with_suffix(".svg")
    image = {"chart": f"![Speed-up over each peer, beside its target]({picture.name})"}
    for name, content in (sections(records) | image).items():
        before, start, rest = text.partition(f"<!-- {name} -->")
        _, end, after = rest.partition(f"<!-- /{name} -->")
        if not end:
            raise ValueError(f"{page} lacks the markers of '{name}'")
        text = f"{before}{start}\n{content}\n\n{end}{after}"
    picture.write_text(chart(merge(records)))
    page.write_text(text)
