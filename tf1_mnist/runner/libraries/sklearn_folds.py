"""Cross-validation as until scikit-learn 0.21: three folds, and each class split separately."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tf1_mnist.runner.patching.patches import Patch
from tf1_mnist.runner.patching.wrappers import Function, accept_old_positions, wrap_function

_DEFAULT_FOLD_COUNT = 3


def _check_cv(original: Function, cv: object = None, *args: Any, **kwargs: Any) -> Any:
    return original(_DEFAULT_FOLD_COUNT if cv is None else cv, *args, **kwargs)


def _make_test_folds(splitter: Any, _: object, y: ArrayLike) -> np.ndarray:
    from sklearn.model_selection import KFold

    labels = np.ravel(y)
    folds = np.zeros(len(labels), int)
    k_fold = KFold(splitter.n_splits, shuffle=splitter.shuffle, random_state=splitter.random_state)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        padded_rows = np.zeros(max(len(rows), splitter.n_splits))
        for fold, (_, test_indices) in enumerate(k_fold.split(padded_rows)):
            folds[rows[test_indices[test_indices < len(rows)]]] = fold
    return folds


def _drop_unused_seed(original: Function, *args: Any, **options: Any) -> None:
    if not options.get("shuffle"):
        options["random_state"] = None
    original(*args, **options)


def _adapt_k_fold_init(original: Function) -> Function:
    original.__defaults__ = (_DEFAULT_FOLD_COUNT,)
    init = wrap_function(original, _drop_unused_seed)
    return accept_old_positions(init, ("shuffle", "random_state"))


_adapt_shuffle_split_init = functools.partial(
    accept_old_positions, names=("test_size", "train_size", "random_state")
)

# These apply before other modules of scikit-learn import the names from `_split`.
PATCHES = [
    Patch.wrap_calls("sklearn.model_selection._split:check_cv", _check_cv),
    Patch.replace_value(
        "sklearn.model_selection._split:StratifiedKFold._make_test_folds", _make_test_folds
    ),
    Patch("sklearn.model_selection._split:KFold.__init__", _adapt_k_fold_init),
    Patch("sklearn.model_selection._split:StratifiedKFold.__init__", _adapt_k_fold_init),
    Patch("sklearn.model_selection._split:ShuffleSplit.__init__", _adapt_shuffle_split_init),
    Patch(
        "sklearn.model_selection._split:StratifiedShuffleSplit.__init__", _adapt_shuffle_split_init
    ),
]
