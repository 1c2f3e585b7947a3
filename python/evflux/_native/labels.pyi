import numpy as np
from numpy.typing import NDArray

from evflux._native import Memory

def read(
    path: bytes,
    format: str,
    time_unit: int,
    frame_times: NDArray[np.int64] | None,
    first_frame: NDArray[np.int64] | None,
    sequence: bytes | None,
    width: int,
    height: int,
    /,
) -> Memory: ...
def save(path: bytes, boxes: NDArray[np.void], /) -> None: ...
def export(
    input: bytes,
    output: bytes,
    format: str,
    representation: bytes | None,
    class_names: tuple[bytes, ...],
    threads: int | None,
    /,
) -> int: ...
