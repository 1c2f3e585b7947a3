"""Streams denoised E2VID voxel grids from recordings. It needs neither labels nor PyTorch.

    evflux demo
    python examples/voxel_grids.py evflux-demo/input/val

This is the input of a recurrent network for reconstruction or optical flow: each row of a batch
plays one recording from start to end, and `first` says when to reset the row's state.
Windows follow each other without a gap; beside a label file, one ends at every label's time.
"""

from __future__ import annotations

import argparse
from collections import defaultdict

import numpy as np

from evflux import transforms
from evflux.loader import Loader


def main() -> None:
    parser = argparse.ArgumentParser(description="Stream voxel grids from a folder of recordings.")
    parser.add_argument("folder", help="recordings of one sensor, in any format")
    parser.add_argument("--bins", type=int, default=5)
    parser.add_argument("--window-ms", type=float, default=50)
    arguments = parser.parse_args()

    loader = Loader(
        arguments.folder,
        "custom",
        representation="e2vid_voxel_grid",
        bins=arguments.bins,
        normalize=True,
        window_ms=arguments.window_ms,
        transform=transforms.Denoise(filter_time=10_000),
        sampling="eval",
        batch_size=2,
        sequence_length=2,
    )
    print(f"{len(loader)} batches of {loader.dtype} grids of {loader.window_shape}")

    filled: dict[str, list[float]] = defaultdict(list)
    for batch in loader:
        for row, step in np.argwhere(~batch["padded"]):
            grid = batch["windows"][row, step]  # A network would take it from here.
            filled[batch["sequence"][row]].append(np.count_nonzero(grid) / grid.size)
    for name, shares in filled.items():
        print(f"{name}: {len(shares)} grids, with {np.mean(shares):.2%} of their cells filled")


if __name__ == "__main__":
    main()
