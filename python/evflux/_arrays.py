"""NumPy arrays on the library's memory, and checks of numeric arguments."""

from __future__ import annotations

import math
import operator
import sys
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from evflux._native import arrays
from evflux.errors import ArgumentError, ArgumentTypeError, OutOfMemoryError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    from evflux._native import Memory, TimeRange

EARLIEST = -(2**63)
LATEST = 2**63 - 1

# Below this size, evf_allocate offers neither huge pages nor a check, and NumPy is quicker.
_SMALL_BYTES = 4 << 20


def view(memory: Memory | bytes, dtype: DTypeLike) -> NDArray[Any]:
    """A 1-D array that shares `memory` and keeps it alive."""
    buffer: Any = memory  # Before Python 3.12, NumPy's stubs list the kinds of buffer.
    array: NDArray[Any] = np.frombuffer(buffer, dtype)
    return array


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like numpy.empty, but a size beyond the free memory is an error, not a kill at first use."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _SMALL_BYTES:
        return np.empty(shape, dtype)
    if size > sys.maxsize:
        raise OutOfMemoryError(f"an array of shape {shape} is too large for any memory")
    return view(arrays.allocate(size), dtype).reshape(shape)


def whole_number(value: SupportsIndex, name: str, least: int, most: int = LATEST) -> int:
    """`value` as an int from `least` to `most`, or an error that names the argument."""
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{name} must be a whole number, not {value!r}") from None
    if not least <= number <= most:
        allowed = f"at least {least}" if number < least else f"at most {most}"
        raise ArgumentError(f"{name} must be {allowed}, not {number}")
    return number


def time_edge(value: float, name: str) -> int:
    """The first whole microsecond that is not before `value`, within int64."""
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, (int, float)):
        raise ArgumentTypeError(f"{name} must be a number of microseconds, not {value!r}")
    if isinstance(value, float) and math.isnan(value):
        raise ArgumentError(f"{name} is NaN")
    return math.ceil(min(max(value, EARLIEST), LATEST))


def time_range(t_start_us: float | None, t_end_us: float | None) -> TimeRange:
    """The half-open range for the library, or None for all times."""
    if t_start_us is None and t_end_us is None:
        return None
    start = EARLIEST if t_start_us is None else time_edge(t_start_us, "t_start_us")
    end = LATEST if t_end_us is None else time_edge(t_end_us, "t_end_us")
    if end < start:
        raise ArgumentError(f"t_end_us ({t_end_us}) is before t_start_us ({t_start_us})")
    return start, end
