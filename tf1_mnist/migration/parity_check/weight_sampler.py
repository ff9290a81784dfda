"""Draws other weights than the given ones, at which to compare two models."""

import math
from collections.abc import Callable, Collection, Iterator

import numpy as np

from tf1_mnist.migration.ir.saved_graph import Values
from tf1_mnist.tolerances import perturb_by_one_ulp

_NOISE_SAMPLE_COUNT = 8
_JITTER_STDDEV = 1e-4


class WeightSampler:
    """A seeded source of weights. `trainable` names the variables that it may change freely."""

    def __init__(self, trainable: Collection[str]) -> None:
        self._trainable = set(trainable)
        self._rng = np.random.RandomState(0)

    def draw_random(self, weights: Values, gain: float) -> Values:
        """Return random weights of the same shapes. With `gain=1`, layers keep a signal's scale."""

        def draw_weight(weight: np.ndarray) -> np.ndarray:
            if weight.ndim < 2:
                return gain * self._rng.normal(0.1, 0.3, weight.shape)
            return self._rng.normal(0, gain / math.sqrt(weight[..., 0].size), weight.shape)

        # A non-trainable vector may be a variance, which must stay positive.
        statistics = {
            name: np.asarray(value + self._rng.uniform(0, 0.5, value.shape), value.dtype)
            for name, value in weights.items()
            if value.ndim == 1 and value.dtype.kind == "f" and name not in self._trainable
        }
        return self._map_trainable({**weights, **statistics}, draw_weight)

    def add_jitter(self, weights: Values) -> Values:
        """Scale each weight by enough to move a unit off ReLU's kink. Zeros stay zeros."""
        return self._map_trainable(
            weights, lambda weight: weight * self._rng.normal(1, _JITTER_STDDEV, weight.shape)
        )

    def iterate_ulp_perturbations(self, weights: Values) -> Iterator[Values]:
        """Yield copies of `weights` in which each trainable number is one ULP away."""
        for _ in range(_NOISE_SAMPLE_COUNT):
            yield {**weights, **perturb_by_one_ulp(self._select_trainable(weights), self._rng)}

    def _map_trainable(
        self, weights: Values, transform: Callable[[np.ndarray], np.ndarray]
    ) -> Values:
        transformed = {
            name: np.asarray(transform(weight), weight.dtype)
            for name, weight in self._select_trainable(weights).items()
        }
        return {**weights, **transformed}

    def _select_trainable(self, weights: Values) -> Values:
        return {name: value for name, value in weights.items() if name in self._trainable}
