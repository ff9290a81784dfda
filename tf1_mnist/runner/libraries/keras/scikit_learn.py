"""The protocol that current scikit-learn requires of Keras' wrapper estimators."""

from typing import Any

from tf1_mnist.runner.patching.wrappers import Function


def get_tags(wrapper: object) -> Any:
    """Return generic tags. A classifier's tags would select stratified folds."""
    from sklearn.base import BaseEstimator

    return BaseEstimator().__sklearn_tags__()


def clone_wrapper(wrapper: Any) -> Any:
    """Clone `wrapper` directly: `sklearn.clone` rejects a `get_params` that returns copies."""
    return type(wrapper)(**wrapper.get_params())


def get_response(
    original: Function, cache: object, estimator: Any, method: object, *args: Any, **kwargs: Any
) -> Any:
    """Call `predict_proba` directly, which some releases allow only for tagged classifiers."""
    if type(estimator).__name__ != "KerasClassifier" or method != "predict_proba":
        return original(cache, estimator, method, *args, **kwargs)
    probabilities = estimator.predict_proba(*args)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities
