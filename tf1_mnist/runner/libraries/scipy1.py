"""`scipy.stats` functions as they were until SciPy 1.10."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from tf1_mnist.runner.patching.wrappers import Function, wrap


@wrap(stats.mode)
def mode(original: Function, *args: Any, keepdims: bool = True, **options: Any) -> Any:
    """Keep the reduced axis by default."""
    return original(*args, keepdims=keepdims, **options)


def itemfreq(a: ArrayLike) -> np.ndarray:
    """Return one row of value and count for each distinct value of `a`."""
    return np.transpose(np.unique(a, return_counts=True))
