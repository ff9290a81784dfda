"""`sklearn.utils.linear_assignment_`, with which programs match clusters to classes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment


def linear_assignment(X: ArrayLike) -> np.ndarray:
    """Return the (row, column) pairs of the minimum-cost assignment for the cost matrix `X`."""
    return np.transpose(linear_sum_assignment(X))
