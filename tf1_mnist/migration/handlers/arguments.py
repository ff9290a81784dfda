"""Shortens the size arguments of layers."""

from collections.abc import Sequence

import numpy as np


def collapse_sizes(sizes: Sequence[int] | np.ndarray) -> int | tuple[int, ...]:
    """Return one integer if all of `sizes` are equal, and otherwise a tuple."""
    return int(sizes[0]) if len(set(sizes)) == 1 else tuple(map(int, sizes))


def collapse_margins(margins: np.ndarray) -> int | tuple[tuple[int, ...], ...]:
    """Return one integer if all (before, after) rows of `margins` are uniform, or else tuples."""
    return tuple(map(tuple, margins.tolist())) if np.ptp(margins) else int(margins.flat[0])
