"""Turns a `transform=` into lists of stages that run in C, and the callables between them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evflux import _arrays
from evflux._events import Events, from_native
from evflux._native import stages as native
from evflux.errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    from typing import TypeAlias

    from numpy.typing import NDArray

Transform: TypeAlias = "Callable[[Any], Any] | Iterable[Callable[[Any], Any]] | None"
Step: TypeAlias = "Native | Callable[[Any], Any]"
Key: TypeAlias = "tuple[int, int, int]"  # The seed, the epoch and the window's index.


class Stage:
    """A transform that is one row of the library's table."""

    def _build(self) -> object:
        """A capsule of evf_stages with this stage alone."""
        raise NotImplementedError


class Group:
    """A transform that stands for several in a row."""

    transforms: Iterable[Callable[[Any], Any]]


class Result(NamedTuple):
    events: Events
    points: NDArray[np.float32] | None  # (n, 2), where a stage gave fractions.
    rows: NDArray[np.int64] | None  # Where each event was in the input; -1 if it is new.
    changed_columns: str  # Such as "xy".


class Native:
    """Consecutive stages. `handle` is their evf_stages, for `py_as_stages`. It pickles."""

    def __init__(self, stages: Sequence[Stage], position: int = 0) -> None:
        self.stages = tuple(stages)
        self.position = position
        self.handle = native.join(tuple(stage._build() for stage in self.stages), position)

    def __reduce__(self) -> tuple[Any, ...]:
        return Native, (self.stages, self.position)

    def apply(
        self,
        events: Events,
        key: Key,
        *,
        with_points: bool = False,
        with_rows: bool = False,
        threads: int | None = 1,
    ) -> Result:
        """Passes `events` through, as one window. The result has the new width and height."""
        size = events.width or 0, events.height or 0
        columns, points, rows, changed, width, height = native.apply(
            self.handle, events, *size, key, with_points, with_rows, threads
        )
        return Result(
            from_native(columns, width or None, height or None, events._triggers),
            None if points is None else _arrays.view(points, np.float32).reshape(-1, 2),
            None if rows is None else _arrays.view(rows, np.int64),
            "".join(name for bit, name in enumerate("txyp") if changed >> bit & 1),
        )


def _flatten(transform: Transform) -> Iterator[Callable[[Any], Any]]:
    if isinstance(transform, type) and issubclass(transform, (Stage, Group)):
        raise ArgumentTypeError(f"{transform.__name__} is a class; call it to make a transform")
    if isinstance(transform, Group):
        transform = transform.transforms
    if callable(transform):
        yield transform
    elif isinstance(transform, Iterable) and not isinstance(transform, (str, bytes)):
        for part in transform:
            yield from _flatten(part)
    elif transform is not None:
        raise ArgumentTypeError(
            f"a transform is a callable, or a list of them, not {type(transform).__name__}"
        )


def split(transform: Transform) -> list[Step]:
    """The steps of `transform`, in order. No two `Native` follow each other."""
    steps: list[Step] = []
    waiting: list[Stage] = []
    position = 0
    for part in (*_flatten(transform), None):
        if isinstance(part, Stage):
            waiting.append(part)
            continue
        if waiting:
            steps.append(Native(waiting, position))
            position += len(waiting)
            waiting = []
        if part is not None:
            steps.append(part)
    return steps


def split_head(transform: Transform) -> tuple[Native | None, list[Step]]:
    """The stages before the first other callable, and the steps from there on."""
    steps = split(transform)
    head = steps[0] if steps else None
    return (head, steps[1:]) if isinstance(head, Native) else (None, steps)


def only_native(transform: Transform, user: str) -> Native | None:
    """For a `user` that cannot call back into Python."""
    head, rest = split_head(transform)
    if rest:
        raise ArgumentError(f"{user} takes only the stages of evflux.transforms, not {rest[0]!r}")
    return head


def run(steps: Sequence[Step], events: Any, key: Key) -> Any:
    """Passes one window through `steps`. Each callable gets what the step before it gave."""
    from evflux._adapter import as_events

    for step in steps:
        if isinstance(step, Native):
            events = step.apply(as_events(events), key).events
        else:
            events = step(events)
    return events
