"""`sklearn.cross_validation`, whose splitters took the data's size or labels and were iterable."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import model_selection
from sklearn.model_selection import cross_val_predict, cross_val_score, train_test_split
from sklearn.utils import check_random_state

__all__ = [
    "KFold",
    "ShuffleSplit",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "cross_val_predict",
    "cross_val_score",
    "train_test_split",
]

_Splits = list[tuple[np.ndarray, np.ndarray]]


def KFold(n: int, n_folds: int = 3, *args: Any, **options: Any) -> _Splits:
    """Return the train and test indices of each fold of `n` examples."""
    return list(model_selection.KFold(n_folds, *args, **options).split(np.arange(n)))


def StratifiedKFold(
    y: ArrayLike,
    n_folds: int = 3,
    shuffle: bool = False,
    random_state: int | np.random.RandomState | None = None,
) -> _Splits:
    """Return the train and test indices of each fold, stratified by the labels `y`."""
    # One generator shuffled all the classes.
    splitter = model_selection.StratifiedKFold(n_folds, shuffle, check_random_state(random_state))
    return list(splitter.split(y, y))


def ShuffleSplit(n: int, n_iter: int = 10, test_size: float = 0.1, **options: Any) -> _Splits:
    """Return the train and test indices of `n_iter` random splits of `n` examples."""
    splitter = model_selection.ShuffleSplit(n_iter, test_size=test_size, **options)
    return list(splitter.split(np.arange(n)))


def StratifiedShuffleSplit(
    y: ArrayLike, n_iter: int = 10, test_size: float = 0.1, **options: Any
) -> _Splits:
    """Return the train and test indices of `n_iter` random splits, stratified by `y`."""
    splitter = model_selection.StratifiedShuffleSplit(n_iter, test_size=test_size, **options)
    return list(splitter.split(y, y))
