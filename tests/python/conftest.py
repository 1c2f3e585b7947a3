"""Fixtures for all tests. EVFLUX_BIN names the program, EVFLUX_TEST_DATA the reference data."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# These compare with tonic 1.7 and rosbags 0.11, which need Python 3.10.
if sys.version_info < (3, 10):
    collect_ignore_glob = ["*/test_bags*", "*/test_side_streams.py"]
    collect_ignore_glob += ["*/test_stages.py", "*/test_transforms.py"]


@pytest.fixture(scope="session")
def test_data():
    if not os.environ.get("EVFLUX_TEST_DATA"):
        pytest.skip("EVFLUX_TEST_DATA is not set")
    return Path(os.environ["EVFLUX_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def compare_trees(test_data):
    """The command that compares two trees through h5py. Postponed annotations let 3.9 run it."""
    source = (test_data / "tools/compare_trees.py").read_text()
    return [sys.executable, "-c", f"from __future__ import annotations\n{source}"]


@pytest.fixture(scope="session")
def program():
    return Path(os.environ.get("EVFLUX_BIN", ROOT / "build" / "evflux")).resolve()


@pytest.fixture(scope="session")
def cli(program):
    """Run the program, check its exit status, and return the completed process."""

    def run(*arguments, status=0, **options):
        command = [program, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", check=False, **options
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep cached block tables out of the user's own cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


def pytest_collection_modifyitems(config, items):
    if os.name == "nt":
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("posix")])
        items[:] = [item for item in items if not item.get_closest_marker("posix")]
