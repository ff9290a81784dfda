"""Accepts the arguments that scikit-learn took before version 1.

Each key of `_ADAPTERS` is an attribute of this module; for a class it is the `__init__`. It is
built on first access, so that only the packages that the program imports are loaded.
"""

import functools
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tf1_mnist.runner.patching.wrappers import (
    Function,
    accept_old_keywords,
    accept_old_positions,
    wrap_function,
)

_Options = dict[str, Any]
_LOSS_RENAMES = {"log": "log_loss", "squared_loss": "squared_error"}


@dataclass(frozen=True)
class _Adapter:
    """How to convert the old arguments of one function.

    Attributes:
        target: The installed function, as `module:attribute`.
        old_positions: The parameters that are now keyword-only, in their old order.
        keyword_renames: The new name of each renamed parameter.
        adapt_options: Converts the other keyword arguments in place.
    """

    target: str
    old_positions: tuple[str, ...] = ()
    keyword_renames: Mapping[str, str] = field(default_factory=dict)
    adapt_options: Callable[[_Options], None] | None = None


def _adapt_sgd_options(options: _Options) -> None:
    if "n_iter" in options:
        options.update(max_iter=options.pop("n_iter"), tol=None)
    if (options.get("tol") or 0) < 0:
        options["tol"] = None  # Disables early stopping.
    if options.get("loss") in _LOSS_RENAMES:
        options["loss"] = _LOSS_RENAMES[options["loss"]]


def _adapt_one_hot_options(options: _Options) -> None:
    if (counts := options.pop("n_values", "auto")) != "auto":
        counts = counts if isinstance(counts, list) else [counts]
        options["categories"] = [list(range(count)) for count in counts]


def _adapt_logistic_options(options: _Options) -> None:
    if options.get("multi_class") in ("multinomial", "auto"):
        del options["multi_class"]  # Multinomial is now the only behavior.


def _adapt_k_means_options(options: _Options) -> None:
    options.setdefault("n_init", 10)
    for name in "n_jobs", "precompute_distances":  # These affected only speed.
        options.pop(name, None)


def _adapt_tsne_options(options: _Options) -> None:
    options.setdefault("init", "random")
    options.setdefault("learning_rate", 200.0)


def _adapt_scaler_options(options: _Options) -> None:
    if isinstance(options.get("feature_range"), list):
        options["feature_range"] = tuple(options["feature_range"])


_ADAPTERS = {
    "TSNE": _Adapter(
        "sklearn.manifold:TSNE.__init__",
        keyword_renames={"n_iter": "max_iter"},
        adapt_options=_adapt_tsne_options,
    ),
    "KMeans": _Adapter("sklearn.cluster:KMeans.__init__", adapt_options=_adapt_k_means_options),
    "MinMaxScaler": _Adapter(
        "sklearn.preprocessing:MinMaxScaler.__init__", adapt_options=_adapt_scaler_options
    ),
    "OneHotEncoder": _Adapter(
        "sklearn.preprocessing:OneHotEncoder.__init__",
        old_positions=("n_values",),
        keyword_renames={"sparse": "sparse_output"},
        adapt_options=_adapt_one_hot_options,
    ),
    "LogisticRegression": _Adapter(
        "sklearn.linear_model:LogisticRegression.__init__", adapt_options=_adapt_logistic_options
    ),
    "Perceptron": _Adapter(
        "sklearn.linear_model:Perceptron.__init__", adapt_options=_adapt_sgd_options
    ),
    "SGDClassifier": _Adapter(
        "sklearn.linear_model:SGDClassifier.__init__", adapt_options=_adapt_sgd_options
    ),
    "SGDRegressor": _Adapter(
        "sklearn.linear_model:SGDRegressor.__init__", adapt_options=_adapt_sgd_options
    ),
    "classification_report": _Adapter(
        "sklearn.metrics:classification_report",
        old_positions=("labels", "target_names", "sample_weight", "digits"),
    ),
    "compute_class_weight": _Adapter(
        "sklearn.utils.class_weight:compute_class_weight", old_positions=("classes", "y")
    ),
    "confusion_matrix": _Adapter(
        "sklearn.metrics:confusion_matrix", old_positions=("labels", "sample_weight")
    ),
    "label_binarize": _Adapter("sklearn.preprocessing:label_binarize", old_positions=("classes",)),
}


@functools.cache
def __getattr__(name: str) -> Function:
    if name not in _ADAPTERS:
        raise AttributeError(name)
    adapter = _ADAPTERS[name]

    def call_with_adapted_options(original: Function, /, *args: Any, **options: Any) -> Any:
        if adapter.adapt_options:
            adapter.adapt_options(options)
        return original(*args, **options)

    function = accept_old_keywords(pkgutil.resolve_name(adapter.target), **adapter.keyword_renames)
    function = wrap_function(function, call_with_adapted_options)
    return accept_old_positions(function, adapter.old_positions)
