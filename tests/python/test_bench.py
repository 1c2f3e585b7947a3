"""The benchmark's harness: what may get a time, and what the record and the page then say."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import bench_rows
from bench import memory, report, trees
from bench.inputs import Workload
from bench.model import Job, Row
from bench.runner import Schedule, run_job
from bench.targets import evaluate_all

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)

    def run_rows(set_ups, runs=1, **options):
        job = Job([], {}, [Row(name, set_up, 1) for name, set_up in set_ups.items()], **options)
        result = run_job(job, Schedule(tmp_path, runs, runs), lambda _: True)
        return {row["name"]: row for row in result["rows"]}

    return run_rows


def gives(values, dtype="f8"):
    return partial(bench_rows.gives, values, dtype)


def statuses(rows):
    for row in rows.values():
        figures = [row[key] for key in ("p50_seconds", "p95_seconds", "max_seconds")]
        if row["status"] == "ok":
            assert 0 < figures[0] <= figures[1] <= figures[2]
        else:
            assert (figures, row["runs"], row["peak_resident_bytes"]) == ([None] * 3, [], None)
    return {name: row["status"] for name, row in rows.items()}


def test_only_equal_output_gets_a_time(run, tmp_path):
    set_ups = {
        "right": gives([1, 2, 3]),
        "value": gives([1, 2, 4]),
        "dtype": gives(np.array([1.0, 2, 3]).view("i8"), "i8"),
        "later": partial(bench_rows.gives_then_errs, tmp_path / "marker"),
        "crash": bench_rows.crashes,
        "device": bench_rows.lacks_device,
    }
    rows = run(set_ups, runs=2, references=["device", "right"])
    assert statuses(rows) == {
        "right": "ok",
        "value": "differs",
        "dtype": "differs",
        "later": "differs",
        "crash": "failed",
        "device": "unavailable",
    }
    assert "ZeroDivisionError" in rows["crash"]["reason"]
    assert len({entry["pid"] for entry in rows["right"]["runs"]} - {os.getpid()}) == 2


def test_tolerance(run):
    offsets = {"right": 0, "near": 1e-12, "far": 1e-6, "nan": np.nan}
    set_ups = {name: gives([1, 2 + offset]) for name, offset in offsets.items()}
    rows = run(set_ups, references=["right"], tolerance=1e-9)
    assert statuses(rows) == {"right": "ok", "near": "ok", "far": "differs", "nan": "differs"}


def test_a_tool_cannot_vouch_for_itself(run):
    rows = run({"evflux": gives([1]), "evflux-2": gives([1]), "peer": gives([2])})
    assert statuses(rows) == {"evflux": "unchecked", "evflux-2": "unchecked", "peer": "differs"}
    rows = run({"evflux": gives([1]), "peer": bench_rows.lacks_device}, references=["peer"])
    assert statuses(rows) == {"evflux": "unchecked", "peer": "unavailable"}


def test_peak_memory_is_measured_apart_from_the_payload(run):
    row = run({"only": partial(bench_rows.allocates, 100 << 20)}, references=["only"])["only"]
    assert row["payload_bytes"] == 3
    assert row["peak_resident_bytes"] > 100 << 20


def test_a_target_counts_the_fastest_peer_that_has_a_time():
    times = {"evflux": 1.0, "slow": 4.0, "fast": 1.4, "wrong": None}
    rows = [{"name": name, "p50_seconds": seconds} for name, seconds in times.items()]
    whole, streamed = evaluate_all(
        {"decode/evt3": {"rows": rows}, "decode/stream-a": {"rows": rows}}
    )
    assert (whole["against"], whole["measured"]) == ("fast", pytest.approx(1.4))
    assert (whole["met"], streamed["met"]) == (False, True)
    (alone,) = evaluate_all({"decode/evt3": {"rows": [rows[0], rows[3]]}})
    assert (alone["measured"], alone["met"]) == (None, None)


@pytest.mark.parametrize("dataset", ["gen1", "gen4"])
def test_numpy_reference_equals_rvt(test_data, dataset, monkeypatch):
    monkeypatch.setattr(trees, "BLOCK_EVENTS", 9973)
    cases = test_data / "rvt-cases" / dataset
    workload = Workload.find(cases / "input" / "train")
    expected = list(trees.read_tensors(cases / "expected" / "train", workload))
    computed = [
        window
        for sequence in trees.sequences_in(cases / "expected" / "train", workload)
        for window in trees.compute_windows(workload, sequence.name, trees.grid_of(sequence))
    ]
    assert len(computed) == len(expected) > 0
    for window, block in zip(computed, expected):
        assert np.array_equal(window, block["windows"][0])


def test_from_generated_data_to_the_page(program, tmp_path):
    command = [sys.executable, "-m", "bench", "run", "--quick", "--n-events=20000"]
    command += ["--program", program, "--out", tmp_path, "--rows", "evflux", "evflux-1", "h5py"]
    subprocess.run([*command, "--jobs", "rvt/quiet", "decode/gzip"], cwd=ROOT, check=True)
    (path,) = tmp_path.glob("*.json")
    record = json.loads(path.read_text())
    measured = [target["label"] for target in record["targets"] if target["measured"]]
    assert measured == ["gzip HDF5, whole file"]

    page = Path(shutil.copy(ROOT / "docs" / "performance.md", tmp_path))
    report.update_page(page, [record])
    text = page.read_text()
    assert "| rvt/quiet | evflux-1 | 1 | 1 |" in text
    assert "| rvt | rvt/quiet | unavailable: no checkout" in text
    assert len(ElementTree.parse(page.with_suffix(".svg")).findall("{*}circle")) == 1
    report.update_page(page, [record])
    assert page.read_text() == text


def test_device_memory_comes_from_the_card_s_samples(tmp_path, monkeypatch):
    """Against a stand-in for nvidia-smi, which reports 100 MiB at rest and 300 MiB at most."""
    sampling = tmp_path / "sampling"
    loop = f'echo 120 300 110; : >"{sampling}"; exec sleep 60'
    script = f'case "$*" in *loop*) {loop};; esac; echo 100'
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with memory.watch(uses_device=True) as figures:
        deadline = time.monotonic() + 30
        while not sampling.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
    sizes = [figures["device"][f"{when}_bytes"] >> 20 for when in ("before", "peak", "after")]
    assert sizes == [100, 300, 100]
