"""Training straight from recordings, with no preprocessed copy. Needs PyTorch."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from evflux import _arrays
from evflux._keyword_sets import RvtSplitOptions, RvtWindowOptions
from evflux._native import rvt as native
from evflux.errors import ArgumentError, warn
from evflux.rvt._config import Job, list_jobs, rvt_settings
from evflux.rvt._results import Plan, plan_from
from evflux.rvt._windows import Windows

try:
    import torch
except ImportError as error:
    raise ImportError("evflux.torch needs PyTorch: pip install 'evflux[torch]'") from error

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from evflux._recording import PathLike

__all__ = ["Sample", "SequenceDataset"]

# Each open recording holds a file descriptor and buffers, and data sets have thousands.
_OPEN_RECORDINGS = 4


class Sample(TypedDict):
    """L windows, oldest first. Boxes are padded to one count N, so the default collation works."""

    windows: torch.Tensor  # (L, channels, height, width), uint8 or int8.
    timestamps_us: torch.Tensor  # (L,) int64: where each window ends, on the recording's clock.
    labelled: torch.Tensor  # (L,) bool: whether a labelled frame ends the window.
    boxes: torch.Tensor  # (L, N, 4) float32: left, top, width and height, in the window's pixels.
    classes: torch.Tensor  # (L, N) int64, with -1 for padding.
    sequence: str


@dataclass(frozen=True)
class _Sequence:
    name: str
    plan: Plan
    windows: bytes  # A pickle, which holds the block table and no open file.


class SequenceDataset(torch.utils.data.Dataset[Sample]):
    """Runs of consecutive windows with their boxes, from a folder of recordings and labels.

    As in RVT's random access, there is a sample for each labelled frame that has enough windows
    up to it, and that frame ends the sample. A recording without a label file is cut into runs
    that do not overlap. Construction reads each file's times once, on all CPUs, unless its block
    table is cached. It works in DataLoader workers of any start method.

    Args:
        split_dir: Such as `gen4/train`, whose name selects RVT's filters for that split.
        threads: For each sample.
    """

    def __init__(
        self,
        split_dir: PathLike,
        dataset: str = "gen4",
        *,
        sequence_length: int = 5,
        threads: int | None = 1,
        **options: Any,
    ) -> None:
        self.sequence_length = _arrays.whole_number(sequence_length, "sequence_length", 1)
        self._sequences: list[_Sequence] = []
        self._open: dict[int, Windows] = {}
        settings = rvt_settings(dataset, options, RvtSplitOptions)
        for_windows = {k: v for k, v in options.items() if k in RvtWindowOptions.__annotations__}
        for job in list_jobs(settings, split_dir, None):
            plan = plan_from(native.make_plan(settings.config(), job, None), settings.config())
            if len(self._last_windows(plan)) > 0:
                self._sequences.append(_prepare(job, plan, dataset, threads, for_windows))
            elif len(plan.timestamps_us) > 0:
                warn(f"{_name(job)}: too short for a sample of {sequence_length} windows")
        if not self._sequences:
            raise ArgumentError(
                f"{split_dir}: no sequence gives a sample of {sequence_length} windows"
            )

        plans = [sequence.plan for sequence in self._sequences]
        self.layout = plans[0].layout
        if odd := [s.name for s in self._sequences if s.plan.layout.shape != self.layout.shape]:
            raise ArgumentError(f"{odd[0]}: its sensor differs from the others; use fit=")
        self.max_boxes = max(_most_boxes(plan) for plan in plans)
        last_windows = [self._last_windows(plan) for plan in plans]
        self._last_window = np.concatenate(last_windows)
        self._sequence_of = np.repeat(np.arange(len(plans)), [len(ends) for ends in last_windows])

    def _last_windows(self, plan: Plan) -> NDArray[np.int64]:
        length = self.sequence_length
        if len(plan.frame_window) == 0:
            return np.arange(length - 1, len(plan.timestamps_us), length)
        return plan.frame_window[plan.frame_window >= length - 1]

    def __len__(self) -> int:
        return len(self._last_window)

    def __getitem__(self, index: int) -> Sample:
        number, end = int(self._sequence_of[index]), int(self._last_window[index]) + 1
        first = end - self.sequence_length
        plan = self._sequences[number].plan
        boxes = np.zeros((self.sequence_length, self.max_boxes, 4), np.float32)
        classes = np.full(boxes.shape[:2], -1, np.int64)
        for step, window in enumerate(range(first, end)):
            found = plan.boxes_at(window)
            boxes[step, : len(found)] = np.stack([found[side] for side in "xywh"], axis=1)
            classes[step, : len(found)] = found["class_id"]
        return {
            "windows": torch.from_numpy(self._windows(number)[first:end]),
            "timestamps_us": torch.from_numpy(plan.timestamps_us[first:end].copy()),
            "labelled": torch.from_numpy(np.isin(np.arange(first, end), plan.frame_window)),
            "boxes": torch.from_numpy(boxes * np.float32(plan.layout.box_scale)),
            "classes": torch.from_numpy(classes),
            "sequence": self._sequences[number].name,
        }

    def _windows(self, number: int) -> Windows:
        windows = self._open.pop(number, None)
        if windows is None:
            windows = pickle.loads(self._sequences[number].windows)
        self._open[number] = windows
        for stale in list(self._open)[:-_OPEN_RECORDINGS]:
            self._open.pop(stale, None)
        return windows

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_open": {}}


def _name(job: Job) -> str:
    return os.fsdecode(job.name or b"")


def _prepare(
    job: Job, plan: Plan, dataset: str, threads: int | None, options: dict[str, Any]
) -> _Sequence:
    path = os.fsdecode(job.events_path or b"")
    with Windows(path, plan.timestamps_us, dataset, threads=None, **options) as windows:
        windows.threads = threads
        return _Sequence(_name(job), plan, pickle.dumps(windows))


def _most_boxes(plan: Plan) -> int:
    return int(np.diff(plan.frame_first_box, append=len(plan.boxes)).max(initial=0))
