import numpy as np
from numpy.typing import NDArray

from evflux._native import Memory, TimeRange
from evflux._native.read import Reader

def list_streams(reader: Reader, threads: int | None, /) -> list[tuple[str, str, str, int]]: ...
def read_frames(
    reader: Reader, name: bytes | None, times: TimeRange, threads: int | None, /
) -> Memory: ...
def read_imu(
    reader: Reader, name: bytes | None, times: TimeRange, threads: int | None, /
) -> Memory: ...
def read_pixels(reader: Reader, frame: bytes, pixels: NDArray[np.generic], /) -> None: ...
